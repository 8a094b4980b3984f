"""The ways to end a move: the postures of its goals, each with the linear leg that leads into it, if any."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from poise.ik.solve import solve_ik
from poise.model.checks import Floats
from poise.planning.moves.endpoints import branches, least_gap_of
from poise.planning.moves.job import MoveJob
from poise.planning.moves.linear import Blocked, LinearLeg, end_fault, linear_leg
from poise.planning.moves.upright import are_upright, poses_of, tilts_at, vertical_of
from poise.planning.timing.limits import motion_limits

#: The other branches of so many of the nearest goals are tried, once every goal has been.
_WITH_BRANCHES = 8
#: A resting object is lifted by one of these multiples of what it needs on a level.
_HEIGHT_FACTORS = (1, 2, 4, 8, 16)


class Arrival(NamedTuple):
    goal_index: int
    #: Where the free part of the move ends.
    entry: Floats
    #: The leg from the goal back to there.
    retreat: LinearLeg | None


def arrivals(job: MoveJob, near: Floats, goals: Floats, approach: Floats | None) -> Iterator[Arrival]:
    """The goals that can be reached from a free posture before them, the quickest from a posture first."""
    for index, q in goal_postures(job, near, goals):
        if approach is None and least_gap_of(job.robot, job.cell, q[None]):
            yield Arrival(index, q, None)
        elif isinstance(leg := _retreat(job, q, approach), LinearLeg):
            yield Arrival(index, leg.end, leg)


def goal_postures(job: MoveJob, near: Floats, goals: Floats) -> Iterator[tuple[int, Floats]]:
    """Each goal's index and a posture that is free or resting: the nearest ones, and then other branches."""
    robot, scene = job.robot, job.scene
    indices = np.flatnonzero(are_upright(robot, job.cell, robot.fk(goals) if goals.ndim == 2 else goals))
    postures = goals[indices] if goals.ndim == 2 else nearest_postures(job, goals[indices], near)
    seconds = (np.abs(postures - near) * motion_limits(robot).pace).max(axis=1)
    ranked = [
        (int(indices[k]), postures[k]) for k in seconds.argsort(kind="stable") if np.isfinite(seconds[k])
    ]
    yield from (each for each in ranked if is_valid_end(job, each[1]))
    robot, scene = job.resting.empty_handed if job.resting else (robot, scene)
    for index, tried in ranked[: _WITH_BRANCHES * (goals.ndim > 2)]:
        others = branches(robot, scene, goals[index], tried, near)[:-1]
        yield from ((index, q) for q in others if is_valid_end(job, q))


def nearest_postures(job: MoveJob, poses: Floats, near: Floats | None) -> Floats:
    """For a batch of poses, the free postures of least travel; else ones that may rest; else NaN."""
    found = solve_ik(job.robot, poses, near, scene=job.scene, seed=job.search.seed)
    postures = found.q.copy()
    if job.resting and not found:
        robot, scene = job.resting.empty_handed
        postures[~found.ok] = solve_ik(robot, poses[~found.ok], near, scene=scene, seed=job.search.seed).q
    return postures


def is_valid_end(job: MoveJob, q: Floats) -> bool:
    return bool(least_gap_of(job.robot, job.cell, q[None])) or job.rests_in(q)


def lift(job: MoveJob, q: Floats) -> LinearLeg | Blocked:
    """A short leg that frees a resting object: upwards, or else along the first tool's axis."""
    assert job.resting
    poses, failures = poses_of(job.robot, q), []
    directions = vertical_of(job.robot), -poses[0, :3, 2], poses[0, :3, 2]
    for direction, factor in itertools.product(directions, _HEIGHT_FACTORS):
        shift = factor * job.resting.height * direction
        if isinstance(leg := _shifted(job, q, poses, shift), LinearLeg):
            return leg
        failures.append(leg)
    return failures[0]


def _retreat(job: MoveJob, q: Floats, approach: Floats | None) -> LinearLeg | Blocked:
    if approach is None:
        return lift(job, q)
    poses = poses_of(job.robot, q)
    return _shifted(job, q, poses, -poses[:, :3, :3] @ approach)


def _shifted(job: MoveJob, q: Floats, poses: Floats, shifts: Floats) -> LinearLeg | Blocked:
    """The leg that shifts each tool, if it ends in a free posture."""
    moved = poses.copy()
    moved[:, :3, 3] += shifts
    leg = linear_leg(job, q, moved.reshape(job.robot.pose_shape), thorough=False)
    if isinstance(leg, LinearLeg) and not least_gap_of(job.robot, job.cell, leg.end[None]):
        return Blocked(1.0, leg.end, collides=True)
    return leg


def why_no_arrival(job: MoveJob, near: Floats, goals: Floats, approach: Floats | None) -> str:
    """The reason for the goal that comes nearest to being reached."""
    index, q = next(goal_postures(job, near, goals), (0, None))
    if q is not None and isinstance(leg := _retreat(job, q, approach), Blocked):
        return among(goals, index, f"going back from it, {leg.reason(job)}")
    return fault_of_first(job, near, goals)


def fault_of_first(job: MoveJob, near: Floats, goals: Floats) -> str:
    index = int(np.isnan(goals.reshape(len(goals), -1)).any(axis=1).argmin())
    return among(goals, index, goal_fault(job, near, goals[index]))


def among(goals: Floats, index: int, cause: str) -> str:
    if len(goals) == 1:
        return f"at the goal, {cause}"
    return f"none of the {len(goals)} goals can be reached; at goal[{index}], {cause}"


def goal_fault(job: MoveJob, near: Floats | None, goal: Floats) -> str:
    """Why a posture or a pose is no end for a move, or ""."""
    poses = poses_of(job.robot, goal)[None]
    if not are_upright(job.robot, job.cell, poses)[0]:
        tilt, limit = tilts_at(job.robot, job.cell, poses)[0], job.cell.obstacles.tilt_limits[0].angle
        return f"the tool is tilted by {tilt:.3g} rad, and upright allows {limit:.3g}"
    if goal.ndim == 1:
        return end_fault(job, goal)
    found = solve_ik(job.robot, goal, near, scene=job.scene, seed=job.search.seed)
    return found.reason or end_fault(job, found.q)
