"""A linear leg of a move: its path, proven free, or why there is none."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from poise.collision.continuous import CONTACT, line_contacts
from poise.ik.diagnose import collision
from poise.ik.solve import solve_ik
from poise.ik.tasks import SAFETY_MARGIN, default_task
from poise.model.checks import Floats
from poise.planning.moves.blending import BlendedPath, Motion
from poise.planning.moves.endpoints import end_gaps, posture_fault
from poise.planning.moves.job import MoveJob
from poise.planning.moves.line_following import (
    ANY_END,
    FEWEST_STEPS,
    Followed,
    Stopped,
    ToolLine,
    follow_line,
)
from poise.planning.moves.resting import Resting
from poise.planning.moves.upright import are_upright, poses_of, vertical_of
from poise.planning.timing.limits import motion_limits
from poise.planning.timing.proof import tubes_of
from poise.planning.timing.spline import Spline, interpolating
from poise.planning.timing.time_law import PASS

_ANY_CONTACT = CONTACT._replace(resolution=1.0)
#: With spare joints, so many other end postures are tried. They are solved from this far (rad) round the
#: start.
_OTHER_ENDS, _SPREAD = 12, 0.4
#: A piece whose ends are free may be blocked only by its tube. It is then tried in so many steps.
_FINE_STEPS = 256
#: The sine of the least slope at which a line lifts an object, and doesn't drag it.
_STEEP = 0.5
#: A line shorter than this (m and rad) is no move.
_NO_MOVE = 1e-9


class LinearLeg(NamedTuple):
    path: Spline
    line: ToolLine
    #: The farthest (m) that a tool is from its place on the line.
    deviation: float = 0.0

    @property
    def end(self) -> Floats:
        return self.path.points[-1].copy()

    def reversed(self) -> "LinearLeg":
        knots, ends = self.path.knots, self.line.at(np.array([1.0, 0.0]))
        path = interpolating(knots, self.path.points[::-1], np.zeros(len(knots), bool))
        return LinearLeg(path, ToolLine.between(*ends), self.deviation)

    def motion(self, job: MoveJob) -> Motion:
        count = len(self.path.knots)
        waits = np.full(count, PASS)
        waits[[0, -1]] = 0.0
        longest = self.line.length + 8 * self.deviation * count + 1e-12  # the deviation adds to the speed
        return BlendedPath(self.path, waits).motion(
            motion_limits(job.robot), np.full(count, job.speed / longest)
        )


class Blocked(NamedTuple):
    """Where a line ends, and whether for a collision. `reason` takes some time, so it is worked out late."""

    share: float
    q: Floats
    collides: bool

    def reason(self, job: MoveJob) -> str:
        robot, where = job.robot, f"{self.share:.0%} along the tool's line"
        if not are_upright(robot, job.cell, robot.fk(self.q[None]))[0]:
            return f"{where}, the tool tilts by more than upright allows"
        if self.collides:
            return f"{where}, {collision(robot, job.scene, self.q, near=True)}"
        if self.share == 1:
            return "the tool's line ends in another posture than the goal's; give the goal as a pose"
        room = np.minimum(self.q - robot.lower, robot.upper - self.q) + (robot.lower == robot.upper)
        if room.min() < 0.01:
            return f"{where}, {robot.joint_names[room.argmin()]} reaches its limit"
        if robot.derived(default_task).spare < 0:
            return f"{where}, the arm has too few joints to keep the tool on it and turn it evenly"
        return f"{where}, the arm is at a singularity or at the end of its reach"


def linear_leg(job: MoveJob, start: Floats, goal: Floats, *, thorough: bool = True) -> LinearLeg | Blocked:
    """From a posture that is free or resting, to a posture or to poses.

    With spare joints and `thorough`, other postures for the poses are tried if the nearest is blocked.
    """
    line = ToolLine.between(poses_of(job.robot, start), poses_of(job.robot, goal))
    if max(line.length, line.angle) < _NO_MOVE and (goal.ndim > 1 or np.array_equal(start, goal)):
        return LinearLeg(Spline(np.zeros(1), np.array([[start, *np.zeros((3, len(start)))]])), line)
    first = _attempt(job, line, start, goal if goal.ndim == 1 else ANY_END)
    if (
        isinstance(first, Blocked)
        and thorough
        and goal.ndim > 1
        and job.robot.derived(default_task).spare > 0
    ):
        others = (_attempt(job, line, start, end) for end in _other_ends(job, start, goal))
        return next((leg for leg in others if isinstance(leg, LinearLeg)), first)
    return first


def _other_ends(job: MoveJob, start: Floats, goal: Floats) -> Iterator[Floats]:
    """Postures on the goal that are free but for held objects, the nearest first."""
    robot, scene = job.resting.empty_handed if job.resting else (job.robot, job.scene)
    if not solve_ik(robot, goal, scene=scene, seed=job.search.seed):
        return
    spreads = (
        np.random.default_rng(0).normal(size=(_OTHER_ENDS, len(start)))
        * np.linspace(0, 2 * _SPREAD, _OTHER_ENDS)[:, None]
    )
    found = solve_ik(robot, goal, start + spreads, scene=scene, seed=job.search.seed)
    yield from sorted(found.q[found.ok], key=lambda q: float(np.linalg.norm(q - start)))


def _attempt(job: MoveJob, line: ToolLine, start: Floats, end: Floats) -> LinearLeg | Blocked:
    for steps in (FEWEST_STEPS, _FINE_STEPS):
        followed = follow_line(job.robot, line, start, end, steps)
        if isinstance(followed, Stopped):
            return Blocked(*followed, collides=False)
        blocked, is_certain = _blockage(job, line, followed)
        if blocked is None:
            return LinearLeg(followed.path, line, followed.deviation)
        if is_certain:
            break
    assert blocked is not None
    return blocked


def _blockage(job: MoveJob, line: ToolLine, followed: Followed) -> tuple[Blocked | None, bool]:
    """Where a path is first blocked, and whether one of its knots shows that.

    From a resting end up to the first knot that is free, objects may rest. They must be free somewhere.
    """
    knots, points = followed.path.knots, np.ascontiguousarray(followed.path.points)
    gaps = end_gaps(job.cell, points)
    free, rests = gaps > SAFETY_MARGIN, np.zeros(len(knots), bool)
    if job.resting and free.any() and not free[[0, -1]].all():
        rests = ~np.logical_or.accumulate(free) | ~np.logical_or.accumulate(free[::-1])[::-1]
        rests[rests] = np.min([end_gaps(cell, points[rests]) for cell in job.resting.cells], axis=0) > 0
    valid = (rests | (gaps > 0)) & are_upright(job.robot, job.cell, job.robot.fk(points))
    if not valid.all():
        return Blocked(knots[valid.argmin()], points[valid.argmin()], collides=True), True
    if job.resting and _drags(job.resting, line, rests):
        knot = int(np.where(rests[0], rests.argmin() - 1, len(rests) - rests[::-1].argmin()))
        return Blocked(knots[knot], points[knot], collides=True), False
    tubes, inside = tubes_of(followed.path, motion_limits(job.robot))
    if not inside.all():
        return Blocked(knots[inside.argmin()], points[inside.argmin()], collides=False), False
    resting: Any = rests[:-1] | rests[1:]
    contacts = np.full(len(tubes), np.nan)
    groups = [
        (job.cell, ~resting),
        *((cell, resting) for cell in (job.resting.cells if job.resting and resting.any() else ())),
    ]
    for cell, pieces in groups:
        found = line_contacts(cell, points[:-1][pieces], points[1:][pieces], _ANY_CONTACT, tubes[pieces])
        contacts[pieces] = np.fmin(contacts[pieces], found)
    if np.isnan(contacts).all():
        return None, True
    piece = int(np.isfinite(contacts).argmax())
    q = points[piece] + contacts[piece] * (points[piece + 1] - points[piece])
    return Blocked(knots[piece], q, collides=True), bool(end_gaps(job.cell, q) <= 0 and not resting[piece])


def _drags(resting: Resting, line: ToolLine, rests: Any) -> bool:
    """Whether an object rests for longer than a lift would take, on a line that is not steep."""
    is_steep = (np.abs(line.shifts @ vertical_of(resting.robot)) >= _STEEP * line.length).all()
    return bool(not is_steep and rests.sum() / (len(rests) - 1) * line.length > resting.height)


def end_fault(job: MoveJob, q: Floats) -> str:
    """Why no leg can begin or end in a posture, or ""."""
    return "" if job.rests_in(q) else posture_fault(job.robot, job.scene, q)
