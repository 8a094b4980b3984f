"""Every public function and command: time and memory at the usual size and at ten times it."""

import json
import os
import subprocess
import sys
import tempfile
import time
import timeit
import tracemalloc
from contextlib import chdir

import numpy as np

from benchmarks import ROOT
from benchmarks.report import figure, table
from benchmarks.workloads import COMMANDS, NEW_FUNCTIONS
from benchmarks.workloads import FUNCTIONS as OLD_FUNCTIONS

FUNCTIONS = OLD_FUNCTIONS | NEW_FUNCTIONS
FUNCTION_HEADER = [
    "Function",
    "One (µs)",
    "Usual size",
    "Time (ms)",
    "Ten times (ms)",
    "Its memory (MB)",
    "Compiling (s)",
]
COMMAND_HEADER = ["Command", "Usual size", "Time (s)", "Ten times (s)", "Peak memory (MB)"]

_COMMAND = """
import re, sys
from poise.cli import main
code = main(sys.argv[1:])
print(re.search("VmHWM:(.*)kB", open("/proc/self/status").read())[1], file=sys.stderr)
sys.exit(code)
"""


def seconds(call, budget=0.2):
    """The best time of a call, over about so many seconds."""
    first = timeit.timeit(call, number=1)
    number = max(int(0.01 / first), 1)
    return (
        min(timeit.repeat(call, number=number, repeat=max(min(int(budget / first / number), 20), 1))) / number
    )


def measure(name, factor):
    """In a process of its own, with an empty cache of kernels."""
    size, _, single, workload = FUNCTIONS[name]
    call = workload(size)
    first = timeit.timeit(call, number=1)
    assert np.all(getattr(call(), "ok", True)), f"{name} found no solution."
    usual, large = seconds(call), workload(size * factor)
    larger = seconds(large)
    tracemalloc.start()
    large()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    one = None
    if single:
        (call := workload(None))()  # it may have a kernel of its own to compile
        one = seconds(call)
    return one, usual, larger, peak, max(first - usual, 0)


def function_row(name, factor):
    size, unit, *_ = FUNCTIONS[name]
    script = f"import json, benchmarks.inventory as it; print(json.dumps(it.measure({name!r}, {factor})))"
    with tempfile.TemporaryDirectory() as folder:
        found = python(["-c", script], folder, NUMBA_CACHE_DIR=folder).stdout
    one, usual, larger, peak, compiling = json.loads(found)
    times = figure(usual * 1e3), figure(larger * 1e3)
    return [
        name,
        figure(one * 1e6) if one else "",
        f"{size:,} {unit}",
        *times,
        f"{peak / 1e6:.1f}",
        f"{compiling:.1f}",
    ]


def command_row(name, factor):
    size, unit, arguments = COMMANDS[name]
    times = []
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for count in (size, size, *([size * factor] if size else [])):  # the first run fills the cache
            line = arguments(count).split()
            began = time.perf_counter()
            peak = int(python(["-c", _COMMAND, *line], folder).stderr.split()[-1]) / 1e3
            times.append(figure(time.perf_counter() - began))
    return [name, f"{size:,} {unit}" if size else "", times[1], times[2] if size else "", figure(peak)]


def python(arguments, folder, **environment):
    paths = os.pathsep.join([str(ROOT), *(os.path.abspath(path) for path in sys.path)])
    environment = os.environ | {"PYTHONPATH": paths} | environment
    run = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    return run


def run(folder, quick):
    every, factor = (9, 2) if quick else (1, 10)
    functions = [function_row(name, factor) for name in list(FUNCTIONS)[::every]]
    commands = [command_row(name, factor) for name in list(COMMANDS)[::every]]
    return (
        "Built-in arms with self-collision, and ten obstacles where a function takes a scene. Memory is what "
        "the call allocates. Compiling is the first call's extra time with an empty cache, beyond the "
        f"kernels that made its input. Every call must succeed.\n\n{table(FUNCTION_HEADER, functions)}\n\n"
        "Whole commands, from start-up to exit, with the kernels compiled."
        f"\n\n{table(COMMAND_HEADER, commands)}"
    )
