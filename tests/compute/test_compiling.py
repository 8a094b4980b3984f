"""First calls: racing, forked, interrupted, and with a cache that is damaged or can't be written."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pytest
from numba.core import config

from poise.compute import compiling
from poise.compute.kernel import Kernel
from poise.compute.threads import over_slices


class Line(NamedTuple):
    slope: float
    steps: int


def new_kernel():
    """One that this process has not loaded."""

    def height(line: Line, offset: float, scale):
        return (line.slope * line.steps + offset) * scale

    return Kernel(height)


def first_call():
    return new_kernel().run(Line(0.5, 3), 0.25, 2.0)


@pytest.fixture(autouse=True)
def compiles(tmp_path, monkeypatch, caplog):
    """Starts with a cold cache, and counts the compiles."""
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    caplog.set_level("INFO", "poise.compile")
    return lambda: caplog.messages.count("compiling new_kernel.<locals>.height")


@pytest.fixture
def keyboard():
    """A job in the background ignores SIGINT, and so would its children."""
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, usual)


def test_the_first_calls_kinds_of_number_do_not_round_later_ones():
    kernel = new_kernel()
    assert kernel.run(Line(1, np.int8(2)), True, np.float32(2)) == 6
    assert kernel.run(Line(0.5, 1001), 0.25, 0.1) == (0.5 * 1001 + 0.25) * 0.1


def test_racing_threads_compile_once(compiles):
    kernel = new_kernel()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda x: kernel.run(Line(0.0, 0), x, 1.0), range(4))) == [0, 1, 2, 3]
    assert compiles() == 1


@pytest.mark.filterwarnings("ignore:.*fork")
def test_children_forked_during_a_compile_fill_one_cache(compiles):
    begun = threading.Event()
    with ThreadPoolExecutor(1) as threads:
        threads.submit(compiling.on_compiler_thread, lambda: (begun.set(), time.sleep(0.2)))
        begun.wait()
        with multiprocessing.get_context("fork").Pool(3) as pool:
            assert pool.starmap_async(first_call, [()] * 3, 1).get(timeout=120) == [3.5] * 3
    assert (first_call(), compiles()) == (3.5, 0)


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda was: was[:-9], lambda was: was.replace(b"ELF", b"elf")]
)
def test_a_damaged_cache_file_is_replaced(damage, tmp_path, compiles):
    first_call()
    (file,) = tmp_path.rglob("*.nbc")
    file.write_bytes(damage(file.read_bytes()) + b"\0")
    assert (first_call(), compiles()) == (3.5, 2)
    assert (first_call(), compiles()) == (3.5, 2)


@pytest.mark.parametrize(("blocked", "needed"), [(["cache"], 1), (["cache", "home"], 2)])
def test_a_cache_that_cannot_be_written_is_passed_over(blocked, needed, tmp_path, compiles):
    for name in blocked:
        (tmp_path / name).touch()  # a file in a folder's place stops even root
    assert (first_call(), first_call(), compiles()) == (3.5, 3.5, needed)


def test_ctrl_c_abandons_a_compile_and_the_next_call_works(keyboard):
    resume, finished = threading.Event(), []

    def work():
        time.sleep(0.05)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        resume.wait(60)
        compiling.stop_if_abandoned()
        finished.append(True)

    with pytest.raises(KeyboardInterrupt):
        compiling.on_compiler_thread(work)
    resume.set()
    assert (first_call(), finished) == (3.5, [])


def test_ctrl_c_ends_a_command_that_is_compiling(keyboard):
    command = [sys.executable, "-m", "poise", "demo"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        assert "ompil" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == ("Interrupted.\n", 130)


def test_ctrl_c_leaves_the_rest_of_a_batch_undone(keyboard, monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")
    done, before = [], set(threading.enumerate())

    def work(rows):
        if rows.start == 40:
            os.kill(os.getpid(), signal.SIGINT)
        done.append(time.sleep(0.001))

    with pytest.raises(KeyboardInterrupt):
        over_slices(100_000, 1, work)
    assert len(done) < 10_000
    assert set(threading.enumerate()) <= before


def test_a_thread_that_outlives_the_main_one_can_run_a_batch(monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "2")
    script = (
        "import threading\n"
        "from poise.compute.threads import over_slices\n"
        "def late():\n"
        "    threading.main_thread().join()\n"
        "    print(len(over_slices(4, 2, str)))\n"
        "threading.Thread(target=late).start()\n"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "4\n"
