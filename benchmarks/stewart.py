"""A Stewart platform's pose from its leg lengths, against SciPy's `fsolve` from the same guess."""

import math

import numba
import numpy as np
import scipy
from scipy.optimize import fsolve

import poise
from benchmarks.report import best_times, figure, table

HEADER = ["Samples", "`fsolve` (µs)", "`solve_fk`, one call (µs)", "`solve_fk`, batch (µs)", "`track` (µs)"]
#: Of x, y, z (m) and roll, pitch, yaw (rad), with their frequencies in Hz.
AMPLITUDES = np.array([0.15, 0.15, 0.1, 0.25, 0.25, 0.3])
FREQUENCIES = np.array([0.31, 0.43, 0.59, 0.37, 0.53, 0.23])
HOME = np.array([0.0, 0.0, 1.2, 0.0, 0.0, 0.0])


def simulator():
    return poise.Stewart.symmetric(1.0, 0.7, math.radians(15), math.radians(20), home=poise.pose(HOME[:3]))


@numba.njit
def legs_at(x, base, platform):
    """From a position and roll, pitch and yaw: the legs, the platform's arms, and the axes of turning."""
    (sr, sp, sy), (cr, cp, cy) = np.sin(x[3:]), np.cos(x[3:])
    rotation = np.array(
        [
            [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
            [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
            [-sp, cp * sr, cp * cr],
        ]
    )
    arms = platform @ rotation.T
    return arms + x[:3] - base, arms, np.array([[cy * cp, -sy, 0.0], [sy * cp, cy, 0.0], [-sp, 0.0, 1.0]])


@numba.njit
def residual(x, base, platform, lengths):
    return np.sqrt((legs_at(x, base, platform)[0] ** 2).sum(axis=1)) - lengths


@numba.njit
def jacobian(x, base, platform, lengths):
    legs, arms, axes = legs_at(x, base, platform)
    directions = legs / np.sqrt((legs**2).sum(axis=1)).reshape(6, 1)
    return np.hstack((directions, np.cross(arms, directions) @ axes))


def race(name, rate, count, rounds):
    """A row of the table. With no rate, every sample is solved from home."""
    hexapod = simulator()
    times = 1.0 + np.arange(count + 1) / (rate or 10)
    motion = HOME + AMPLITUDES * np.sin(2 * np.pi * np.outer(times, FREQUENCIES))
    before = motion[:-1] if rate else np.tile(HOME, (count, 1))
    truth, guesses = (poise.pose(x[:, :3], x[:, 3:]) for x in (motion[1:], before))
    lengths = hexapod.leg_lengths(truth)
    queries, few = list(zip(lengths, guesses, strict=True)), count // 20

    def peer():
        joints = hexapod.base, hexapod.platform
        return [fsolve(residual, before[i], (*joints, lengths[i]), jacobian) for i in range(few)]

    def single():
        for row, guess in queries:
            _ = hexapod.solve_fk(row, guess).pose

    calls = [single, lambda: hexapod.solve_fk(lengths, guesses)]
    calls += [lambda: hexapod.track(lengths, guesses[0])] if rate else []
    np.testing.assert_allclose(peer(), motion[1 : few + 1], atol=1e-6)
    for poses in ([hexapod.solve_fk(*query).pose for query in queries], *(call().pose for call in calls[1:])):
        np.testing.assert_allclose(poses, truth, rtol=0, atol=1e-10)
    theirs, *ours = best_times([peer, *calls], rounds)
    theirs *= 1e6 / few
    compared = [f"{figure(time * 1e6 / count)} ({theirs * count / time / 1e6:,.0f}x)" for time in ours]
    return [name, figure(theirs), *compared, *([] if rate else [""])]


def run(folder, quick):
    count, rounds = (200, 1) if quick else (10_000, 5)
    rates = {"At 1 kHz": 1000, "At 100 Hz": 100, "At 30 Hz": 30, "Each from home": None}
    rows = [race(name, rate, count, rounds) for name, rate in rates.items()]
    return (
        f"Mean time a sample over {count:,} samples of a simulator hexapod that moves on all six axes, by up "
        f"to 0.15 m and 17 degrees at 0.2 to 0.6 Hz; best of {rounds}. The guess is the previous sample's "
        f"pose. In brackets, the speed-up over `fsolve` of SciPy {scipy.__version__}, with a compiled "
        f"residual and Jacobian. It is timed on the first twentieth. Each of Poise's poses is within 1e-10 "
        f"of the true one.\n\n{table(HEADER, rows)}"
    )
