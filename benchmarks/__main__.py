"""Runs Poise beside its peers on one core, judges both with Pinocchio, and prints Markdown tables."""

import argparse
import importlib
import os
from pathlib import Path

from benchmarks import ROOT
from benchmarks.report import hardware, rewrite

#: Each is a module here whose `run(folder, quick)` returns Markdown, or None where it has no data.
SECTIONS = (
    "speed",
    "success",
    "branches",
    "nearest",
    "hard_cases",
    "scenes",
    "two_arms",
    "changing_cells",
    "verdicts",
    "meshes",
    "moves",
    "clouds",
    "servo",
    "stiff_moves",
    "stewart",
    "modes",
    "paths",
    "cycles",
    "machining",
    "placement",
    "programs",
    "identification",
    "swarm",
    "cores",
    "gpu",
    "cam_files",
    "robot_files",
    "startup",
    "inventory",
    "release",
)
PAGE = ROOT / "docs" / "performance.md"


def parse():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; all by default")
    parser.add_argument(
        "--data",
        type=Path,
        default=ROOT.parent / "shared",
        help="a folder with robots/index.json and scenes/ (default ../shared); else the built-in arms run",
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--quick", action="store_true", help="few targets: a check that it runs, not figures")
    mode.add_argument("--write", action="store_true", help="rewrite the tables in docs/performance.md")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no section {min(unknown)!r}; choose from {', '.join(SECTIONS)}")
    return options


def use_one_core():
    """Call before NumPy is imported."""
    os.environ.update(NUMBA_NUM_THREADS="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def main():
    options = parse()
    use_one_core()
    for name in options.sections or SECTIONS:
        tables = importlib.import_module(f"benchmarks.{name}").run(options.data, options.quick)
        if tables is None:
            print(f"## {name}\n\nSkipped: {options.data} holds no data for it, or the hardware is missing.\n")
            continue
        text = f"{tables}\n\n{hardware()}"
        print(f"## {name}\n\n{text}\n", flush=True)
        if options.write:
            rewrite(PAGE, name, text)


if __name__ == "__main__":
    main()
