"""`plan_move`: the public function that plans a point-to-point move."""

import dataclasses
import functools
import math
import operator
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from poise.collision.cells import cell_of
from poise.errors import PoiseError
from poise.model.checks import LARGEST, Floats, check_seed, finite, number, per_joint
from poise.model.robot import Robot, one_tip, require_robot
from poise.model.scene import Scene
from poise.planning.moves.blending import Motion
from poise.planning.moves.colonies import COLONIES, make_colony, run_colony
from poise.planning.moves.corridor import (
    MAX_POINTS,
    POINTS,
    Corridor,
    StiffnessMetric,
    corridor_around,
    make_metric,
)
from poise.planning.moves.endpoints import by_name, checked_end, checked_goals, checked_via
from poise.planning.moves.free_path import Search
from poise.planning.moves.gradient_ascent import gradient_ascent
from poise.planning.moves.job import MoveJob
from poise.planning.moves.legs import START, free_legs, linear_legs
from poise.planning.moves.linear import LinearLeg
from poise.planning.moves.resting import Resting
from poise.planning.moves.route import FreeRoute
from poise.planning.moves.stiffening import StiffnessGoal, stiffen, stiffness_profile
from poise.planning.moves.upright import checked_angle, with_tilt_limits
from poise.planning.plan import Plan
from poise.planning.programs.stretches import FreeStretch
from poise.planning.timing.limits import assumed_limits, motion_limits
from poise.stiffness.queries import tip_stiffness
from poise.swarm.methods import whole_number
from poise.swarm.state import Swarm

#: A detour must raise the stiffness by this share to be worth taking.
_MIN_GAIN = 1e-3
#: The radius (m) within which a controller may round a row.
_BLEND = 1e-3
MAX_EFFORT = 10_000
_LONGEST_APPROACH = 4.0
#: How far (rad or m) a program's joint moves may leave a stiff move, and a linear one.
_STIFF_TOLERANCE, _LINEAR_TOLERANCE = 0.02, 1e-4


def plan_move(
    robot: Robot,
    start: Any,
    goal: Any,
    *,
    via: Any = (),
    linear: bool = False,
    speed: float | None = None,
    upright: float | None = None,
    approach: ArrayLike | None = None,
    scene: Scene | None = None,
    effort: float = 1.0,
    objective: str = "travel",
    method: str = "auto",
    seed: int = 0,
    index: str | None = None,
    force: ArrayLike | None = None,
    corridor: ArrayLike | None = None,
    points: int = POINTS,
    settings: Mapping[str, float] | None = None,
) -> Plan:
    """A smooth move from rest to rest that is free of collisions and within the limits all the way.

    The plain move is the straight line in joint space where that is free, and else a quick path round the
    obstacles. A stiffness objective bends it, within a corridor, and never makes it softer. A held object
    that rests on an obstacle at the start is lifted off it, and one that rests at the goal is set down.

    Args:
        robot: The arm.
        start, goal: (n,) joints, or the tool's (4, 4) pose in the base frame. A pose takes its free solution
            of least travel, or another branch if no path leads to that one. The goal may be (k, 4, 4) or (k,
            n) alternatives, which are searched together; `goal_index` says which one the plan ends in.
        via: Postures or poses to pass through, in order.
        linear: Whether the tool goes along a straight line and turns evenly. It stops at each `via`.
        speed: The tool's greatest speed (m/s) on straight lines. By default only the joints limit it.
        upright: An angle (rad). What the tool holds vertical at the start stays within it of vertical.
        approach: The move ends with a straight line: a distance (m) along the tool's z axis, or a vector in
            the tool's frame. Only goals that allow it are taken.
        effort: 0 takes the first route that is found. More spends longer on finding a quicker one.
        scene: Obstacles. The robot is always checked against itself.
        objective: "travel" for the plain move, "mean" for the greatest mean stiffness, or "worst" for the
            stiffest softest point and then the greatest mean.
        method: "auto"; or the published "multi-abc", or its baselines "abc" and "bat". These three seek
            stiffness, so they take "travel" as "mean".
        seed: Chooses the random tries. The same input and seed give the same plan.
        index, force: As in `tip_stiffness`, with one force. They hold for `plan.stiffness` too. The
            default index is "compliance", but "block" for a published method on six joints or more.
        corridor: How far a joint may leave the plain move at its middle (rad or m): one number, or one for
            each. By default 0.3 rad or 0.1 m, times the move's travel where that is under 1.
        points: How many points between the ends shape a stiff move.
        settings: For a published method: `population`, `generations` and its parameters in `swarm.minimize`.

    Returns:
        The plan. No path is a result, with `ok` false and a `reason`; bad input is a `PoiseError`.
    """
    given = {"start": start, **checked_via(require_robot(robot), via), "goal": goal}
    robot, postures = by_name(robot, given)
    robot = robot if robot.other_tools else one_tip(robot, "plan_move")
    cell = cell_of(robot, scene)
    _check_choice("objective", objective, ("travel", "worst", "mean"))
    _check_choice("method", method, ("auto", *COLONIES))
    check_seed(seed)
    search = Search(seed, number(effort, "effort", zero=True))
    if search.effort > MAX_EFFORT:
        raise PoiseError(f"effort must be at most {MAX_EFFORT}, not {effort!r}.")
    if method == "auto" and settings is not None:
        raise PoiseError(f"settings needs one of the methods {', '.join(COLONIES)}.")
    swarm = None if method == "auto" else make_colony(method, robot.chain.size, settings)
    objective = "mean" if swarm and objective == "travel" else objective
    width = _checked_width(robot, corridor, points, objective)
    measured = objective != "travel" or force is not None or index is not None
    index = default_index(robot, method) if index is None else index
    metric = make_metric(robot, index, force) if measured else None

    approach = _checked_lines(linear, speed, approach, objective)

    *ends, goal = postures
    stops = {
        START if name == "start" else name: checked_end(robot, end, name)
        for name, end in zip(given, ends, strict=False)
    }
    goals = checked_goals(robot, goal)
    if upright is not None:
        cell = with_tilt_limits(robot, cell, stops[START], checked_angle(upright))
    job = MoveJob(
        robot,
        scene,
        cell,
        Resting.of(robot, scene, cell),
        search,
        math.inf if speed is None else number(speed, "speed"),
    )
    found = linear_legs(job, stops, goals) if linear else free_legs(job, stops, goals, approach)
    if isinstance(found, str):
        return Plan.failure(robot, job.resting.hinted(found) if job.resting else found, objective=objective)
    plans = []
    for leg in found.legs:
        if isinstance(leg, LinearLeg):
            motion, via_postures, tolerance = leg.motion(job), [], _LINEAR_TOLERANCE
        else:
            motion = leg.blended(cell, limits := motion_limits(robot)).motion(limits)
            via_postures, tolerance = [leg.corners[corner] for corner in leg.fixed], math.inf
            if metric and objective != "travel":
                tolerance = _STIFF_TOLERANCE
                if (
                    stiff := _stiffened(
                        job, leg, motion, _Stiffening(metric, objective, swarm, width, points)
                    )
                ) is None:
                    reason = (
                        f"{method} found no free move as stiff as the plain one; try another seed or corridor"
                    )
                    return Plan.failure(robot, reason, objective=objective)
                motion = stiff
        stretch = FreeStretch(
            0, len(motion.q) - 1, robot, (cell,), via_postures, tolerance, isinstance(leg, LinearLeg)
        )
        plans.append(_plan(robot, motion, objective, stretch, found.goal_index, index=index, force=force))
    plan: Plan = functools.reduce(operator.add, plans)
    return dataclasses.replace(plan, notes=found.notes) if found.notes else plan


class _Stiffening(NamedTuple):
    metric: StiffnessMetric
    objective: str
    swarm: Swarm | None
    width: Floats | None
    points: int


def _stiffened(job: MoveJob, route: FreeRoute, plain: Motion, options: _Stiffening) -> Motion | None:
    """A stiffer motion, or else the plain one; but None if a published method finds none."""
    metric, objective, swarm, width, points = options
    if len(plain.q) == 1 or (width is not None and not width.any()):
        return plain
    stiffness_goal = StiffnessGoal(
        metric, stiffness_profile(metric, plain), objective == "worst", 0.0 if swarm else _MIN_GAIN
    )
    solve = functools.partial(_offsets, stiffness_goal, swarm, job.search.seed)
    around = corridor_around(job.robot, route.corners, width, points)
    return stiffen(job.robot, job.cell, route, around, stiffness_goal, solve) or (None if swarm else plain)


def _checked_lines(linear: Any, speed: Any, approach: ArrayLike | None, objective: str) -> Floats | None:
    """Check the options for straight lines. Returns the approach as a vector in the tool's frame."""
    if not isinstance(linear, bool | np.bool_):
        raise PoiseError(f"linear must be True or False, not {linear!r:.80}.")
    if linear and (approach is not None or objective != "travel"):
        raise PoiseError(
            "A linear move has only one path, so it takes no approach and no stiffness objective."
        )
    if speed is not None and not linear and approach is None:
        raise PoiseError(
            "speed is that of the tool on a straight line, so it needs linear=True or an approach."
        )
    if approach is None:
        return None
    if (vector := finite(approach, "approach")).shape not in ((), (3,)):
        raise PoiseError(f"approach must be a distance or a vector of three, not {approach!r:.80}.")
    if np.abs(vector).max() > _LONGEST_APPROACH:
        raise PoiseError(f"approach is {np.abs(vector).max():g} m long. Is it in millimetres?")
    return vector * (1 if vector.ndim else np.array([0.0, 0.0, 1.0]))


def default_index(robot: Robot, method: str) -> str:
    """The published methods default to the published block index, which needs six joints or more."""
    return "block" if method in COLONIES and robot.chain.size >= 6 else "compliance"


def _offsets(stiffness_goal: StiffnessGoal, swarm: Swarm | None, seed: int, corridor: Corridor) -> Floats:
    if swarm is None:
        return gradient_ascent(stiffness_goal.metric, corridor, stiffness_goal.worst)
    return run_colony(stiffness_goal.metric, swarm, seed, corridor).offsets


def _checked_width(robot: Robot, corridor: ArrayLike | None, points: Any, objective: str) -> Floats | None:
    whole_number(points, "points", 1, MAX_POINTS)
    if corridor is None:
        return None
    if objective == "travel":
        raise PoiseError('corridor needs objective="worst" or objective="mean".')
    return per_joint(corridor, robot.chain.size, "corridor", zero=True, largest=LARGEST)


def _check_choice(name: str, value: Any, known: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in known:
        raise PoiseError(f"{name} must be one of {', '.join(map(repr, known))}, not {value!r}.")


def _plan(
    robot: Robot,
    motion: Motion,
    objective: str,
    stretch: FreeStretch,
    goal_index: int,
    **stiffness_index: Any,
) -> Plan:
    trajectory, time, q, halts = motion
    count, limits = len(q), motion_limits(robot)
    unscored = robot.joint_stiffness is None or robot.other_tools
    stiffness = np.full(count, np.nan) if unscored else tip_stiffness(robot, q, **stiffness_index)
    rows = q, time, stiffness, np.full(count, -1), np.ones(count, bool), np.ones(count)
    return Plan(
        True,
        "",
        robot.joint_names,
        robot.prismatic,
        *rows,
        objective=objective,
        blend=_BLEND,
        max_velocity=limits.max_velocity,
        max_acceleration=limits.max_acceleration,
        max_jerk=limits.max_jerk,
        assumed=robot.derived(assumed_limits),
        tips=robot.fk(q).reshape(count, -1, 4, 4)[:, 0, :3, 3],
        halts=halts,
        trajectory=trajectory,
        goal_index=goal_index,
        stretches=(stretch,),
    )
