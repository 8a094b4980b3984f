"""Every assembly mode: whether planted poses are listed, and the time beside one `fsolve`."""

import time
from collections import Counter

import numpy as np
import planting
from scipy.optimize import fsolve

import poise
from benchmarks.report import best_times, figure, table
from benchmarks.stewart import AMPLITUDES, FREQUENCIES, HOME, jacobian, residual, simulator
from poise.stewart.modes.parameter_homotopy import solve_geometry

COUNTS = {
    "Queries": "queries",
    "`complete`": "complete",
    "Missed while `complete`": "missed while complete",
    "Missed otherwise": "missed otherwise",
    "With a wrong pose": "wrong",
}
TIMES = ["Set-up, median (ms)", "Set-up, most (ms)", "Query, median (µs)"]


def seconds(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def times_of(kind, geometries):
    rng, set_up, queries = np.random.default_rng(0), [], []
    for _ in range(geometries):
        hexapod = poise.Stewart(*planting.random_joints(kind, rng))
        set_up.append(seconds(hexapod.derived, solve_geometry))
        lengths = hexapod.leg_lengths(planting.random_poses(20, rng))
        queries += [seconds(hexapod.assembly_modes, row) for row in lengths]
    return figure(np.median(set_up) * 1e3), figure(max(set_up) * 1e3), figure(np.median(queries) * 1e6)


def race(count, rounds):
    """Mean seconds for `fsolve` from the pose of a millisecond before, and for all modes."""
    hexapod, moments = simulator(), np.linspace(0, 10, count)[:, None]
    now, before = (HOME + AMPLITUDES * np.sin(2 * np.pi * FREQUENCIES * t) for t in (moments, moments - 1e-3))
    lengths = hexapod.leg_lengths(poise.pose(now[:, :3], rpy=now[:, 3:]))

    def peer():
        for guess, row in zip(before, lengths, strict=True):
            fsolve(residual, guess, (hexapod.base, hexapod.platform, row), jacobian)

    def ours():
        assert all(hexapod.assembly_modes(row).complete for row in lengths)

    peer()
    ours()
    return [best / count for best in best_times([peer, ours], rounds)]


def run(folder, quick):
    geometries, queries, rounds = (2, 20, 1) if quick else (30, 480, 5)
    theirs, ours = race(queries, rounds)
    rows, total = [], Counter()
    for kind in planting.KINDS:
        counts = planting.survey_kind(kind, geometries, queries, seed=0)
        total.update(counts)
        rows.append([kind, *(f"{counts[key]:,}" for key in COUNTS.values()), *times_of(kind, geometries)])
    rows.append(["All", *(f"{total[key]:,}" for key in COUNTS.values()), "", "", ""])
    return (
        f"All the modes of a moving simulator hexapod take {figure(ours * 1e6)} µs a call: the time of "
        f"{ours / theirs:.1f} warm-started calls of `fsolve` at {figure(theirs * 1e6)} µs, each of which "
        f"finds one pose. Mean of {queries} samples, best of {rounds}.\n\n"
        f"Poses are planted in {geometries} random platforms of each kind: half like a simulator's, half "
        "turned any way. One is missed if no listed pose is within 1e-6, in its rotation matrix and in its "
        "position over the platform's scale. A pose is wrong if a leg is off by 1e-8 of that scale.\n\n"
        f"{table(['Kind', *COUNTS, *TIMES], rows)}"
    )
