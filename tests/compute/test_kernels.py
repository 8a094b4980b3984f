import os
import subprocess
import sys
import threading

import numpy as np
import pytest

import poise
from poise.compute import sources
from poise.compute.kernel import Kernel
from poise.compute.threads import over_slices


@Kernel
def total(values):
    found = 0.0
    for index in range(len(values)):
        found += values[index]
    return found


def test_an_array_of_any_shape_arrives_flat():
    assert total.run(np.arange(24.0).reshape(2, 3, 4)) == 276
    assert total.run(np.empty((3, 0))) == 0


@pytest.mark.parametrize("unfit", [np.ones(8)[::2], np.ones(4, np.float32), np.ones((3, 2)).T])
def test_a_kernel_refuses_memory_that_it_would_misread(unfit):
    total.run(np.ones(1))
    with pytest.raises(TypeError, match="C-contiguous array of float64"):
        total.run(unfit)


def test_bounds_checks_cover_lanes(tmp_path):
    script = tmp_path / "overrun.py"
    script.write_text(
        "from poise.compute.driver import lane_scratch\n"
        "from poise.compute.kernel import Kernel\n"
        "@Kernel\n"
        "def overrun(index):\n"
        "    lane_scratch(4)[index] = 1.0\n"
        "overrun.run(3)\n"
        "overrun.run(4)\n"
    )
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    run = subprocess.run(
        [sys.executable, script], env=environment, capture_output=True, text=True, check=False
    )
    assert "overrun.run(4)" in run.stderr
    assert "IndexError" in run.stderr


def test_the_cache_key_follows_imports(tmp_path, monkeypatch):
    package = tmp_path / "poise"
    package.mkdir()
    (package / "top.py").write_text("from poise.middle import (\n    a,\n)\n")
    (package / "middle.py").write_text("from poise import bottom\n")
    (package / "bottom.py").write_text("x = 1\n")
    (package / "aside.py").write_text("x = 1\n")
    monkeypatch.setattr(sources, "_ROOT", tmp_path)
    before = sources.source_digest(package / "top.py")
    (package / "aside.py").write_text("x = 2\n")
    assert sources.source_digest(package / "top.py") == before
    (package / "bottom.py").write_text("x = 2\n")
    assert sources.source_digest(package / "top.py") != before


@pytest.mark.parametrize("count", [0, 1, 10, 11, 5000])
@pytest.mark.parametrize("threads", ["1", "3"])
def test_slices_cover_each_row_once(count, threads, monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
    parts = over_slices(count, 10, lambda part: list(range(count))[part])
    assert [row for part in parts for row in part] == list(range(count))


def test_a_batch_runs_on_several_threads_at_once(monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "2")
    both = threading.Barrier(2, timeout=30)
    assert sorted(over_slices(4, 2, lambda part: both.wait())) == [0, 0, 1, 1]


def test_a_bad_thread_count_is_named(monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "many")
    with pytest.raises(poise.PoiseError, match="NUMBA_NUM_THREADS"):
        over_slices(100, 1, str)
