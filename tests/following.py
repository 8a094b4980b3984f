"""Follows a plan as a user would check it, with none of Poise's geometry."""

import itertools

import numpy as np


def along(rows, step):
    """Postures on the lines between rows, no more than a step apart in joint space."""
    lines = (
        np.linspace(a, b, int(np.linalg.norm(b - a) / step) + 1, endpoint=False)
        for a, b in itertools.pairwise(rows)
    )
    return np.concatenate([*lines, rows[-1:]])


def sampled(plan, step=1e-3):
    """Times a step apart, from before the plan to after it, and the joints at them."""
    times = np.arange(-3.3 * step, plan.duration + 4 * step, step)
    return times, plan.sample(times).q


def peak_shares(plan, step=1e-3):
    """The greatest shares of the limits on speed, acceleration and jerk, by finite differences."""
    q, limits = sampled(plan, step)[1], (plan.max_velocity, plan.max_acceleration, plan.max_jerk)
    return np.array([(np.abs(np.diff(q, k, axis=0)) / step**k / limits[k - 1]).max() for k in (1, 2, 3)])


def timing_fault(plan, step=1e-3):
    """Why a plan is no smooth trajectory within its limits that passes through its rows, or None."""
    if (
        plan.time[0] != 0
        or not (np.diff(plan.time) > 0).all()
        or np.abs(plan.sample(plan.time).q - plan.q).max() > 1e-9
    ):
        return "its rows are not samples of it"
    if (np.abs(np.diff(plan.q, axis=0)) > plan.max_velocity * np.diff(plan.time)[:, None] * (1 + 1e-6)).any():
        return "its rows are too fast"
    step = max(step, plan.duration / 200_000)
    rounding = 1e-15 * (1 + plan.duration) * 2.0 ** np.arange(1, 4) / step ** np.arange(1, 4)
    if ((shares := peak_shares(plan, step)) > 1 + 1e-6 + rounding).any():
        return f"it takes {shares} of its limits"
    return None


def move_fault(oracle, plan, start, goal, scene, step=0.002):
    """Why a plan is no move from a start to a goal, on its curve or between its rows; or None."""
    if not (np.array_equal(plan.q[0], start) and np.array_equal(plan.q[-1], goal)):
        return "it has other ends"
    curve = plan.sample(np.arange(0, plan.duration, step / np.linalg.norm(plan.max_velocity))).q
    curve = (
        curve[np.diff(np.linalg.norm(np.diff(curve, axis=0), axis=1).cumsum() // step, prepend=[-2, -1]) > 0]
        if len(curve)
        else plan.q
    )
    postures = np.concatenate([along(plan.q, step), curve])
    if not ((oracle.lower <= postures) & (postures <= oracle.upper)).all():
        return "it passes a limit"
    return timing_fault(plan) or ("it collides" if oracle.contacts(postures, scene).any() else None)


def dense_postures(plan, count=400):
    """Postures on the curve, and on the lines between the rows."""
    return np.concatenate([plan.sample(np.linspace(0, plan.duration, count)).q, along(plan.q, 0.01)])


def largest_tilt(oracle, plan):
    """How far what the tool holds vertical at the start leaves the vertical."""
    rotations = np.array([oracle.fk(q)[:3, :3] for q in dense_postures(plan)])
    return np.arccos((rotations @ rotations[0, 2])[:, 2].clip(-1, 1)).max()
