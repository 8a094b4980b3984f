"""The legs of a move, between which the robot stops: linear ones, and a free route."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from poise.model.checks import Floats
from poise.planning.moves.arrivals import (
    among,
    arrivals,
    fault_of_first,
    goal_fault,
    goal_postures,
    is_valid_end,
    lift,
    nearest_postures,
    why_no_arrival,
)
from poise.planning.moves.endpoints import Postures, branches
from poise.planning.moves.job import MoveJob
from poise.planning.moves.linear import Blocked, LinearLeg, linear_leg
from poise.planning.moves.route import FreeRoute, plain_route

START, GOAL = "the start", "the goal"
#: The nearest so many arrivals are searched for first, for so many collision checks. Then more are, in full.
_FEW_ARRIVALS, _FIRST_CHECKS, _MANY_ARRIVALS = 6, 2000, 250


class Legs(NamedTuple):
    legs: list[FreeRoute | LinearLeg]
    goal_index: int = 0
    notes: tuple[str, ...] = ()


def free_legs(job: MoveJob, stops: dict[str, Floats], goals: Floats, approach: Floats | None) -> Legs | str:
    """A route from the start through the other stops to one of some goals, or why there is none.

    An object that rests at the start is lifted first, and one that rests at the goal is set down.
    """
    robot, scene, cell = job.robot, job.scene, job.cell
    is_upright = len(cell.obstacles.tilt_limits) > 0
    if len(goals) == 1 and approach is None and not is_upright and not _may_rest(job, stops[START], goals[0]):
        route = plain_route(robot, scene, cell, stops | {GOAL: goals[0]}, job.search)
        return route if isinstance(route, str) else Legs([route])

    if isinstance(postures := _as_postures(job, stops), str):
        return postures
    first: list[FreeRoute | LinearLeg] = []
    notes = []
    if job.rests_in(postures[START]):
        if isinstance(leg := lift(job, postures[START]), Blocked):
            return f"at the start, a held object rests on an obstacle and can't be lifted: {leg.reason(job)}"
        first, postures[START] = [leg], leg.end
        notes.append(
            f"An object rests at the start, so the move begins with a lift of {leg.line.length:.3g} m."
        )

    near = [*postures.values()][-1]
    waiting, route = arrivals(job, near, goals, approach), ""
    group = [*itertools.islice(waiting, _FEW_ARRIVALS if len(goals) > 1 else 1)]
    if not group:
        return why_no_arrival(job, near, goals, approach)
    for search in (job.search._replace(max_checks=_FIRST_CHECKS), job.search):
        entries = Postures(np.array([arrival.entry for arrival in group]))
        if not isinstance(route := plain_route(robot, scene, cell, {**postures, GOAL: entries}, search), str):
            break
        group += itertools.islice(waiting, _MANY_ARRIVALS if search is not job.search else 0)
    if isinstance(route, str):
        return route
    index, _, retreat = next(arrival for arrival in group if np.array_equal(arrival.entry, route.corners[-1]))
    if retreat and approach is None:
        notes.append(
            f"An object rests at the goal, so the move ends with a descent of {retreat.line.length:.3g} m."
        )
    return Legs([*first, route, *([retreat.reversed()] if retreat else [])], index, tuple(notes))


def linear_legs(job: MoveJob, stops: dict[str, Floats], goals: Floats) -> Legs | str:
    """Linear legs from the start through the other stops to the nearest goal that allows it."""
    reasons = []
    for start in _starts(job, stops[START]):
        if not isinstance(legs := _linear_from(job, start, stops, goals), str):
            return legs
        reasons.append(legs)
    return reasons[0] if reasons else f"at the start, {goal_fault(job, None, stops[START])}"


def _starts(job: MoveJob, start: Floats) -> Iterator[Floats]:
    """A posture itself, or the branches of a pose."""
    q = start if start.ndim == 1 else nearest_postures(job, start[None], None)[0]
    if np.isfinite(q).all():
        robot, scene = job.resting.empty_handed if job.resting else (job.robot, job.scene)
        yield from (each for each in branches(robot, scene, start, q, q)[::-1] if is_valid_end(job, each))


def _linear_from(job: MoveJob, q: Floats, stops: dict[str, Floats], goals: Floats) -> Legs | str:
    legs: list[FreeRoute | LinearLeg] = []
    for name, stop in [*stops.items()][1:]:
        if isinstance(leg := _linear_to(job, q, stop), Blocked):
            return _linear_fault(job, q, stop, leg, name)
        legs, q = [*legs, leg], leg.end
    order = [0] if len(goals) == 1 else [*dict.fromkeys(index for index, _ in goal_postures(job, q, goals))]
    failures = []
    for index in order:
        if isinstance(leg := _linear_to(job, q, goals[index]), LinearLeg):
            return Legs([*legs, leg], index)
        failures.append(leg)
    if len(goals) == 1:
        return _linear_fault(job, q, goals[0], failures[0], GOAL)
    return among(goals, order[0], failures[0].reason(job)) if order else fault_of_first(job, q, goals)


def _linear_to(job: MoveJob, q: Floats, stop: Floats) -> LinearLeg | Blocked:
    return (
        Blocked(1.0, stop, collides=True)
        if stop.ndim == 1 and not is_valid_end(job, stop)
        else linear_leg(job, q, stop)
    )


def _linear_fault(job: MoveJob, q: Floats, stop: Floats, blocked: Blocked, name: str) -> str:
    """A fault of the stop itself comes before one on the way to it."""
    fault = "" if _may_rest(job, stop) else goal_fault(job, q, stop)
    return f"at {name}, {fault}" if fault else f"on the way to {name}, {blocked.reason(job)}"


def _may_rest(job: MoveJob, *ends: Floats) -> bool:
    postures = (end if end.ndim == 1 else nearest_postures(job, end[None], None)[0] for end in ends)
    return job.resting is not None and any(np.isfinite(q).all() and job.rests_in(q) for q in postures)


def _as_postures(job: MoveJob, stops: dict[str, Floats]) -> dict[str, Floats] | str:
    """Each pose takes its posture of least travel from the stop before it."""
    postures, near = {}, None
    for name, stop in stops.items():
        q = stop if stop.ndim == 1 else nearest_postures(job, stop[None], near)[0]
        if not (np.isfinite(q).all() and is_valid_end(job, q)) or (
            near is not None and goal_fault(job, near, q)
        ):
            return f"at {name}, {goal_fault(job, near, stop)}"
        postures[name] = near = q
    return postures
