"""A linear leg of a move as a controller's own linear moves, which follow the same line."""

import itertools
import math

import numpy as np

from poise.planning.moves.line_following import ToolLine
from poise.planning.plan import Plan
from poise.planning.programs.linear_moves import MAX_TURN, PER_RADIAN, TOP_SPEED
from poise.planning.programs.program import Moves
from poise.planning.programs.stretches import FreeStretch


def line_moves(plan: Plan, stretch: FreeStretch) -> Moves:
    """The line is cut so that nothing turns far in a move. Each runs at the plan's mean speed on it."""
    rows = np.arange(stretch.first_row, stretch.last_row + 1)
    q, poses = plan.q[rows], stretch.robot.fk(plan.q[rows]).reshape(-1, 1, 4, 4)
    turned = np.r_[0, np.abs(np.diff(q, axis=0)).sum(axis=1).cumsum()]
    count = math.ceil(turned[-1] / MAX_TURN)
    ends = np.unique(np.r_[np.searchsorted(turned, turned[-1] * np.arange(count) / count), len(rows) - 1])
    lines = [ToolLine.between(poses[a], poses[b]) for a, b in itertools.pairwise(ends)]
    lengths, angles = np.array([(line.length, line.angle) for line in lines]).T

    # At a steady speed, the step in which a joint moves most must keep that joint's limit too.
    steps = np.maximum(
        np.linalg.norm(np.diff(poses[:, 0, :3, 3], axis=0), axis=1),
        PER_RADIAN * np.diff(turned) * (lengths.sum() < PER_RADIAN * angles.sum()),
    )
    paces = (np.abs(np.diff(q, axis=0)) / plan.max_velocity).max(axis=1) / (steps + 1e-12)
    least = np.maximum.reduceat(paces, ends[:-1]) * np.add.reduceat(steps, ends[:-1])
    seconds = np.max([np.diff(plan.time[rows[ends]]), least, lengths / TOP_SPEED], axis=0)
    none = np.zeros(len(lines))
    return Moves(
        rows[ends[1:]],
        none == 0,
        seconds,
        lengths < PER_RADIAN * angles,
        (lengths + 1e-12) / seconds,
        none,
        none,
    )
