"""Why a target has no answer. The constraints are relaxed in turn, until that helps."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from poise.collision.batch import Cell
from poise.collision.cells import cell_of
from poise.collision.frequent_pairs import frequent_pair
from poise.collision.obstacles import NO_OBSTACLES
from poise.collision.pairs import NO_ARM
from poise.collision.queries import clearance, least_gaps, pair_names
from poise.ik.arguments import NO_START, Batch
from poise.ik.methods import solve_rows
from poise.ik.numeric.closest_pose import closest_pose_kernel
from poise.ik.tasks import Problem, Task
from poise.ik.turns import nearest_turns
from poise.ik.validate import FOUND, JOINTS, STATUS
from poise.model.checks import Floats
from poise.model.held import WORKPIECE
from poise.model.robot import Robot
from poise.model.scene import Scene

_MISSED = "nothing is wrong, but the search missed it; try another seed"
_ROUNDING = 1e-13


def explain(robot: Robot, scene: Scene | None, task: Task, failed: Batch) -> list[str]:
    """A reason for each target of a batch that has no answer."""
    reasons, left = np.full(len(failed.targets), "", object), np.arange(len(failed.targets))
    for problem, describe in _relaxations(robot, scene, task):
        if not len(left):
            break
        rows = solve_rows(problem, failed.subset(left))
        solved = rows[:, STATUS] >= FOUND
        for index, row in zip(left[solved], rows[solved], strict=True):
            reasons[index] = describe(row[JOINTS:], failed.starts[index] if len(failed.starts) else None)
        left = left[~solved]
    reasons[left] = _out_of_reach(robot, task, failed.targets[left]) if len(left) else ""
    return reasons.tolist()


def ready_to_explain(robot: Robot, task: Task) -> None:
    """Compile the kernels that only a reason needs."""
    closest_pose_kernel.run(robot.chain, task, NO_START, NO_START)


def _relaxations(robot: Robot, scene: Scene | None, task: Task) -> Iterator[tuple[Problem, Any]]:
    """Ever easier problems, each with what to say of a posture that solves it."""

    def blocked(q: Floats, start: Floats | None) -> str:
        return f"no free solution was found: {_one(start)}, {collision(robot, scene, q)}"

    def limited(q: Floats, start: Floats | None) -> str:
        cause = past_limits(robot, task, q)[1] or _MISSED
        return f"no solution was found within the joint limits: {_one(start)}, {cause}"

    cell, unchecked = cell_of(robot, scene), without_collisions(robot)
    if len(cell.arm.pairs) or len(cell.obstacles.solids):
        yield Problem(unchecked, task), blocked
    if np.isfinite(task.joints["max_step"]).any():
        yield Problem(unchecked, task.with_joints(max_step=np.inf)), functools.partial(_too_far, robot, task)
    if np.isfinite([robot.lower, robot.upper]).any():
        yield Problem(unchecked, without_limits(robot, task)), limited


def without_collisions(robot: Robot) -> Cell:
    """The robot, with nothing to collide."""
    return Cell(robot.chain, NO_ARM, NO_OBSTACLES)


def without_limits(robot: Robot, task: Task) -> Task:
    """A slide with no limits reaches anywhere, but a target far off is out of reach, not past a limit."""
    reach = task.goals["reach"] * (2 if any(robot.prismatic) else 1)
    return task.with_joints(max_step=np.inf, lower=-np.inf, upper=np.inf).with_goals(reach=reach)


def _one(start: Floats | None) -> str:
    return "in the first one found" if start is None else "in the nearest one"


def collision(robot: Robot, scene: Scene | None, q: Floats, *, near: bool = False) -> str:
    """What collides in a posture or, with `near`, comes nearest to that."""
    gap, closest_pair = least_gaps(cell_of(robot, scene), q)
    if gap > 0 and not near:
        return _MISSED
    body, other, outside = pair_names(robot, scene, closest_pair)
    body, other = (other, body) if body.startswith(WORKPIECE) and not outside else (body, other)
    if not (outside or other.startswith(WORKPIECE)):
        cause = f"{body} collides with {other} (self-collision)"
        if pair := frequent_pair(robot, body, other):
            cause += (
                f"; they touch in {pair.share:.0%} of all postures, so if their hulls overlap by design, "
                f"load the robot with ignore={[pair[:2]]}"
            )
        return cause
    other = other if other.startswith(WORKPIECE) else f"obstacle {other!r}"
    if scene is not None and scene.margin and (distance := _distance(robot, scene, q, gap, outside)) > 0:
        return f"{body} comes within {distance:.4g} m of {other}, inside the margin"
    return f"{body} collides with {other}"


def _distance(robot: Robot, scene: Scene, q: Floats, gap: float, outside: bool) -> float:
    """The closest pair's distance. Of the robot's own pairs, only some have the margin in their gap."""
    return gap + scene.margin if outside or clearance(robot, q, scene) > 0 else gap


def past_limits(robot: Robot, task: Task, q: Floats) -> tuple[Floats, str]:
    """A posture in its turn nearest to the limits, and which joints are then past them, or ""."""
    q = nearest_turns(task.with_joints(max_step=np.inf).joints, q, q)
    parts = [
        f"{robot.joint_names[j]} is at {q[j]:.6g} {_unit(robot, j)}, past its limit of "
        f"{q[j].clip(robot.lower[j], robot.upper[j]):.6g}"
        for j in np.flatnonzero((q < robot.lower) | (q > robot.upper)).tolist()
    ]
    return q, " and ".join(parts)


def _too_far(robot: Robot, task: Task, q: Floats, start: Floats) -> str:
    moves, allowed = np.abs(q - start), task.joints["max_step"]
    j = int(np.argmax(moves - allowed))
    return (
        f"no solution was found within max_step: in the nearest one, {robot.joint_names[j]} moves "
        f"{moves[j]:.4g} {_unit(robot, j)}, where {allowed[j]:.4g} is allowed"
    )


def _unit(robot: Robot, j: int) -> str:
    return "m" if robot.prismatic[j] else "rad"


def _out_of_reach(robot: Robot, task: Task, targets: Floats) -> list[str]:
    task = task.with_joints(max_step=np.inf)
    points, poses = np.empty((2, len(targets), 2))
    closest_pose_kernel.run(robot.chain, task.with_goals(tilt=0.0, spin=0.0), targets, points)
    closest_pose_kernel.run(robot.chain, task, targets, poses)
    shoulders, reaches, reasons = task.goals["shoulder"], task.goals["reach"], []
    several = len(reaches) > 1
    for wanted, (distance, _), (offset, chord) in zip(targets[..., :3, 3], points, poses, strict=True):
        far = np.linalg.norm(wanted - shoulders, axis=1)
        if (far > reaches).any():
            tip, in_metres = int(np.argmax(far - reaches)), np.linalg.norm(wanted / 1000 - shoulders, axis=1)
            mistaken = far[tip] > 20 * reaches[tip] and in_metres[tip] <= 2 * reaches[tip]
            hint = "; Poise works in metres, so is the target in millimetres?" if mistaken else ""
            whose = f" of {robot.tips[tip]}" * several
            reasons.append(f"the target{whose} is out of reach by {distance:.4g} m{hint}")
        elif distance > max(task.position_tolerance, 1e-4 * task.length):
            what = "targets seem out of reach together" if several else "target seems out of reach"
            reasons.append(
                f"the {what}: the nearest posture found misses {'one' if several else 'it'} by "
                f"{distance:.4g} m"
            )
        elif max(offset / task.length, chord, math.sqrt(task.precision)) < _ROUNDING:
            reasons.append("no solution was found: the tolerances are finer than rounding errors allow")
        else:
            angle = 2 * math.asin(min(chord / 2, 1.0))
            reasons.append(
                f"the target seems out of reach in this orientation: the nearest posture found misses it by "
                f"{offset:.3g} m and {angle:.3g} rad{_goal_hint(robot, task)}"
            )
    return reasons


def _goal_hint(robot: Robot, task: Task) -> str:
    if task.spare >= 0 or not task.goals["tilt"].any():
        return ""
    goals = 'goal="axis" or goal="position"' if task.spin else 'goal="position"'
    return f"; an arm of {robot.chain.size} joints can't meet every such goal, so try {goals}"
