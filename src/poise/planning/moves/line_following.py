"""The joint path on which each tool goes straight from one pose to another, and turns evenly."""

import math
from typing import NamedTuple

import numpy as np

from poise.compute.driver import float_scratch, lane_numbers, lane_scratch
from poise.compute.kernel import Kernel
from poise.compute.lanes import Span, any_lane, like, pick
from poise.compute.rows import store_row
from poise.ik.joint_bounds import bounds_from_scratch, clamp, set_bounds
from poise.ik.numeric.levenberg_marquardt import LMOptions, solve_lm, work_from_scratch, work_scratch_size
from poise.ik.search_state import load_targets
from poise.ik.tasks import Task, default_task
from poise.model.chain import Chain
from poise.model.checks import Floats
from poise.model.poses import rotation_vector
from poise.model.robot import Robot
from poise.planning.timing.spline import Spline, interpolating

#: How far (m, rad) a tool may be from its line and from its even turn.
LINE_TOLERANCE = 1e-5
#: A line is followed in so many equal steps, at least and at most.
FEWEST_STEPS, _MOST_STEPS = 16, 8192
#: A step that moves a joint by more (rad) may have jumped to another branch.
_LONGEST_STEP = 0.25
ANY_END = np.empty(0)


class ToolLine(NamedTuple):
    """For each tool: its first pose, its shift, and its turn in its own frame as a rotation vector."""

    first: Floats
    shifts: Floats
    turns: Floats

    @classmethod
    def between(cls, first: Floats, last: Floats) -> "ToolLine":
        """From (tips, 4, 4) poses to others."""
        turns = [rotation_vector(a[:3, :3].T @ b[:3, :3]) for a, b in zip(first, last, strict=True)]
        return cls(first, last[:, :3, 3] - first[:, :3, 3], np.array(turns))

    @property
    def length(self) -> float:
        return math.sqrt((self.shifts**2).sum(axis=1).max())

    @property
    def angle(self) -> float:
        return math.sqrt((self.turns**2).sum(axis=1).max())

    def at(self, shares: Floats) -> Floats:
        """(k, tips, 4, 4) poses, by Rodrigues' formula."""
        poses = np.repeat(self.first[None], len(shares), axis=0)
        poses[..., :3, 3] += shares[:, None, None] * self.shifts
        for tip, (x, y, z) in enumerate(self.turns.tolist()):
            if angle := math.hypot(x, y, z):
                skew, angles = (
                    np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]) / angle,
                    angle * shares[:, None, None],
                )
                across = self.first[tip, :3, :3] @ skew
                poses[:, tip, :3, :3] += np.sin(angles) * across + (1 - np.cos(angles)) * (across @ skew)
        return poses


class Followed(NamedTuple):
    """A path over the line's shares, and the farthest (m) that a tool is from its place on the line."""

    path: Spline
    deviation: float


class Stopped(NamedTuple):
    """The share of a line up to which it could be followed, and the posture there."""

    share: float
    q: Floats


def follow_line(robot: Robot, line: ToolLine, start: Floats, end: Floats, steps: int) -> Followed | Stopped:
    """Follow a line from a posture, in at least so many steps.

    Spare joints move as little as they can or, where an end posture is given, evenly towards it.
    """
    task = robot.derived(default_task)
    while True:
        shares, rows = np.arange(2 * steps + 1) / (2 * steps), np.empty((steps + 1, len(start)))
        poses = line.at(shares)
        count = _follow_kernel.run(robot.chain, task, np.ascontiguousarray(poses[::2]), start, end, rows)
        stopped, finer = Stopped((abs(count) - 1) / steps, rows[abs(count) - 1]), 8
        if count < 0 and steps > FEWEST_STEPS:
            return stopped
        if count > steps and len(end) and np.abs(rows[-1] - end).max() > 1e-6:
            return stopped
        if count > steps:
            rows[-1] = end if len(end) else rows[-1]
            path = interpolating(shares[::2].copy(), rows, np.zeros(steps + 1, bool))
            errors = robot.fk(path.at(shares[1::2])).reshape(poses[1::2].shape) - poses[1::2]
            distances, angles = (
                np.linalg.norm(errors[..., :3, 3], axis=-1),
                np.abs(errors[..., :3, :3]).max(axis=(2, 3)),
            )
            excess = np.maximum(distances - task.position_tolerance, angles - task.rotation_tolerance).max(
                axis=1
            )
            if excess.max() < 0.4 * LINE_TOLERANCE:
                return Followed(path, float(distances.max()))
            stopped, finer = Stopped(shares[2 * excess.argmax()], rows[excess.argmax()]), 2
        if (steps := finer * steps) > _MOST_STEPS:
            return stopped


@Kernel
def _follow_kernel(chain: Chain, task: Task, poses: Span, start: Span, end: Span, rows: Span) -> int:
    """Write the start, and then a posture on each later pose. Returns how many rows it could write.

    The count is negative if the next pose has no solution near, and not merely one that is a long step off.
    """
    size, targets = chain.size, float_scratch(12 * len(chain.tips))
    work = work_from_scratch(lane_scratch(work_scratch_size(chain)), chain)
    bounds, count = bounds_from_scratch(float_scratch(4 * size)), len(rows) // size
    set_bounds(task.joints, start, bounds)
    for j in range(size):
        rows[j] = start[j]
    for index in range(1, count):
        before = rows[(index - 1) * size :]
        for j in range(size):
            drift = (end[j] - before[j]) / (count - index) if len(end) and task.spare > 0 else 0.0
            work.q[j] = like(lane_numbers(), clamp(bounds, j, before[j] + drift))
        load_targets(task, work, poses, index, targets)
        if not any_lane(
            solve_lm(chain, task, bounds, work, lane_numbers() == 0.0, LMOptions(3.0, False, 0.0))
        ):
            return -index
        for j in range(size):
            if abs(pick(work.q[j], 0) - before[j]) > _LONGEST_STEP * task.joints[j].unit:
                return index
        store_row(work.q, 0, rows[index * size :])
    return count
