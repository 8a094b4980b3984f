"""The postures at which a move may start and end."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from poise.collision.batch import Cell, gaps_kernel
from poise.collision.cells import cell_of
from poise.collision.overlaps import spread_postures
from poise.errors import PoiseError
from poise.ik.all_ik import all_ik, by_travel
from poise.ik.diagnose import collision
from poise.ik.solve import solve_ik
from poise.ik.tasks import SAFETY_MARGIN
from poise.model.batches import fill_nan_rows, map_joints
from poise.model.checks import Floats, finite, floats
from poise.model.joint_values import READING_ERROR, off_chain_values, split_by_name
from poise.model.poses import check_poses, one_pose
from poise.model.robot import Robot
from poise.model.scene import Scene

#: The continuous collision check can't prove any motion free from a posture with a smaller gap (m).
_MIN_GAP = 1e-6
#: Bounds the roots of a search tree, since a redundant arm has any number of solutions.
_MAX_BRANCHES, _SAMPLED_BRANCHES = 64, 16
MAX_GOALS = 100_000


class Postures(NamedTuple):
    """(k, n) free postures, any of which will do as a goal."""

    q: Floats


def by_name(robot: Robot, postures: dict[str, Any]) -> tuple[Robot, list[Any]]:
    """`Robot.by_name` for each posture of a move. They must agree on the joints off the chain."""
    given, stated = [], dict[str, float]()
    for argument, posture in postures.items():
        if type(posture) is not np.ndarray:
            posture, others = split_by_name(posture, robot.joint_names, argument)
            for name, value in off_chain_values(robot.description, others, argument).items():
                if abs(stated.setdefault(name, value) - value) > READING_ERROR:
                    raise PoiseError(
                        f"{argument} has {name!r} at {value:g}, after {stated[name]:g}, but that joint is "
                        f"off the "
                        "chain and stays still. To move it, load the robot with a tip beyond it too."
                    )
        given.append(posture)
    return robot.with_joint_values(stated) if stated else robot, given


def checked_end(robot: Robot, value: ArrayLike, name: str) -> Floats:
    """A caller's start or goal: (n,) joints, or a pose for each tip."""
    end = floats(value, name)
    if end.shape == robot.pose_shape or (end.shape == (1, 4, 4) and robot.pose_shape == (4, 4)):
        return np.reshape([one_pose(pose, name) for pose in end.reshape(-1, 4, 4)], robot.pose_shape)
    if end.shape != robot.lower.shape:
        poses = f"a 4x4 pose for each of its {len(robot.tips)} tips" if robot.other_tools else "one 4x4 pose"
        raise PoiseError(f"{name} has shape {end.shape}; give the {len(robot.lower)} joints, or {poses}.")
    return finite(end, name)


def checked_goals(robot: Robot, value: ArrayLike) -> Floats:
    """A caller's goal or goals, with a first axis that counts them. One that holds NaN is passed over."""
    goals = floats(value, "goal")
    if goals.shape == robot.pose_shape or goals.shape[1:] not in (robot.pose_shape, robot.lower.shape):
        return checked_end(robot, goals, "goal")[None]
    if not 0 < len(goals) <= MAX_GOALS:
        raise PoiseError(f"goal has {len(goals):,} alternatives; give 1 to {MAX_GOALS:,}.")
    filled, missing = fill_nan_rows(goals, np.zeros(goals.shape[1:]) + (np.eye(4) if goals.ndim > 2 else 0))
    finite(goals if missing.all() else filled, "goal")
    if goals.ndim > 2:
        check_poses(filled, "goal")
    return goals


def checked_via(robot: Robot, via: Any) -> dict[str, Any]:
    """A caller's postures to pass through, each by its name in messages. One alone needs no list."""
    if type(via) is tuple and not via:
        return {}
    if isinstance(via, Mapping) or not isinstance(via, Iterable) or isinstance(via, str):
        via = [] if via is None else [via]
    listed = list(via)
    is_one = listed and not isinstance(listed[0], Mapping | Iterable) and not hasattr(listed[0], "position")
    if is_one or (len(robot.lower) != 4 and isinstance(via, np.ndarray) and via.shape == robot.pose_shape):
        listed = [via]
    return {f"via[{index}]": posture for index, posture in enumerate(listed)}


def end_gaps(cell: Cell, postures: Floats) -> Floats:
    """Each posture's clearance (m) beyond the scene's margin, resolved up to three safety margins."""
    return map_joints(gaps_kernel, (cell, 3 * SAFETY_MARGIN, 0.0), postures, cell.chain.size, (2,), 1000)[
        ..., 0
    ]


def least_gap_of(robot: Robot, cell: Cell, postures: Floats) -> float:
    """The least gap of some postures; 0 if no move can begin or end in one of them."""
    if ((postures < robot.lower) | (postures > robot.upper)).any():
        return 0.0
    gaps = np.empty((len(postures), 2))
    gaps_kernel.run((cell, 3 * SAFETY_MARGIN, 0.0), postures, gaps)
    return gap if (gap := min(gaps[:, 0].tolist())) >= _MIN_GAP else 0.0


def nearest_ends(robot: Robot, scene: Scene | None, given: dict[str, Floats], seed: int) -> Floats | str:
    """The (2, n) free postures of least travel for two named ends, or why there are none."""
    start, goal = given.values()
    for name, end in given.items():
        if end.ndim == 1 and (fault := posture_fault(robot, scene, end)):
            return f"at {name}, {fault}"
    if start.ndim == goal.ndim > 1:
        start = _best_start(robot, scene, start, goal, seed)
    ends = [start, goal]
    for index, name in enumerate(given):
        if ends[index].ndim > 1:
            other = ends[1 - index]
            found = solve_ik(robot, ends[index], other if other.ndim == 1 else None, scene=scene, seed=seed)
            if fault := found.reason or posture_fault(robot, scene, found.q):
                return f"at {name}, {fault}"
            ends[index] = found.q
    return np.array(ends)


def endpoint_candidates(
    robot: Robot, scene: Scene | None, start: Floats, goal: Floats, nearest: Floats
) -> Iterator[tuple[Floats, Floats]]:
    """The starts and goals to search between: the nearest two, and then the other branches of any pose."""
    yield nearest[:1], nearest[1:]
    starts = branches(robot, scene, start, nearest[0], nearest[1])
    goals = branches(robot, scene, goal, nearest[1], nearest[0])
    if len(starts) + len(goals) > 2:
        yield starts, goals


def branches(robot: Robot, scene: Scene | None, end: Floats, tried: Floats, other: Floats) -> Floats:
    """An end's IK solutions, nearest to the other end first. The one already tried comes last."""
    if end.ndim == 1:
        return end[None]
    ranked = (q for _, q in by_travel(robot, _solutions(robot, scene, end), other))
    fresh = [q for q in ranked if np.abs(q - tried).max() > 1e-6 and not posture_fault(robot, scene, q)]
    return np.array([*fresh[:_MAX_BRANCHES], tried])


def _solutions(robot: Robot, scene: Scene | None, poses: Floats) -> Floats:
    """Every IK solution; or for several tips, those nearest to some postures all over the joints' ranges."""
    if not robot.other_tools:
        return all_ik(robot, poses, scene=scene)
    found = solve_ik(robot, poses, robot.derived(spread_postures)[:_SAMPLED_BRANCHES], scene=scene)
    return found.q[found.ok]


def _best_start(robot: Robot, scene: Scene | None, start: Floats, goal: Floats, seed: int) -> Floats:
    """The start pose's IK solution nearest to the goal pose; the pose itself if either has none."""
    branches = _solutions(robot, scene, start)
    if not len(branches):
        return start
    travels = solve_ik(robot, goal, branches, scene=scene, seed=seed).travel
    if np.isnan(travels).all():
        return start
    with_margin = solve_ik(robot, start, branches[np.nanargmin(travels)], scene=scene, seed=seed)
    return with_margin.q if with_margin.ok and not posture_fault(robot, scene, with_margin.q) else start


def posture_fault(robot: Robot, scene: Scene | None, q: Floats) -> str:
    """Why no move can begin or end in a posture, or ""."""
    for j in np.flatnonzero((q < robot.lower) | (q > robot.upper)):
        unit, limit = "m" if robot.prismatic[j] else "rad", min(max(q[j], robot.lower[j]), robot.upper[j])
        return (
            f"{robot.joint_names[j]} is {abs(q[j] - limit):.4g} {unit} past its limit of {limit:.6g} {unit}"
        )
    gap = end_gaps(cell_of(robot, scene), q)
    if gap <= 0:
        return collision(robot, scene, q)
    return f"the robot is only {gap:.2g} m from a collision, too near to move" if gap < _MIN_GAP else ""
