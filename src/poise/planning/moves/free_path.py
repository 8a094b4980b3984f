"""Finds a quick collision-free route: the straight line, or else the best of several by RRT-Connect."""

import math
from typing import NamedTuple

import numpy as np

from poise.collision.batch import Cell
from poise.collision.cells import cell_of
from poise.collision.continuous import CONTACT, Proof, first_contacts
from poise.collision.queries import least_gaps, pair_names
from poise.compute.driver import borrow_floats, float_scratch, give_back
from poise.compute.kernel import Kernel
from poise.compute.lanes import WIDTH, Span, shared, subroutine
from poise.compute.random import first_counter, strides
from poise.ik.tasks import SAFETY_MARGIN
from poise.model.checks import Floats, frozen
from poise.model.held import WORKPIECE
from poise.model.robot import Robot
from poise.model.scene import Scene
from poise.planning.moves.rrt_connect import MAX_CHECKS, MAX_CORNERS, rrt_connect
from poise.planning.moves.search_space import (
    CHECK_COUNT,
    SAMPLE_COUNT,
    STREAMS,
    SearchSpace,
    copy,
    count_free_steps,
    is_proven_free,
    route_cost,
    squared_travel,
)
from poise.planning.moves.shortcutting import prune_corners, shortcut
from poise.planning.timing.limits import motion_limits

#: How far beyond the ends to sample: for a revolute joint (rad), and at first for an unlimited prismatic one
#: (m).
_REVOLUTE_MARGIN, _PRISMATIC_MARGIN = 1.5 * math.pi, 2.0
#: For each unit of effort: the collision checks for finding other routes, and the shortcuts tried on the
#: best.
_CHECKS, _FINAL_TRIES = 550, 150
#: The shortcuts tried on each route before it is compared with the others.
_FIRST_TRIES = 24


class Sampling(NamedTuple):
    """For each joint: its limits, how far beyond the ends to sample, and fields of `SearchSpace`."""

    lower: Span
    upper: Span
    margin: Span
    growth: Span
    pace: Span
    strides: Span


class Search(NamedTuple):
    """How hard to search: as `plan_move` says, and the collision checks after which to give up."""

    seed: int = 0
    effort: float = 1.0
    max_checks: int = MAX_CHECKS


def find_route(
    robot: Robot, cell: Cell, proof: Proof, starts: Floats, goals: Floats, search: Search
) -> Floats | None:
    """The corners of a free route from any start to any goal, if one is found.

    The straight line from the first start to the first goal is tried first.
    """
    corners, counter = np.empty((MAX_CORNERS, starts.shape[1])), first_counter(search.seed)
    sampling = robot.derived(_sampling)
    count = _route_kernel.run(
        cell, proof, sampling, starts, goals, counter, search.effort, search.max_checks, corners
    )
    return corners[:count] if count else None


def explain_blocked(robot: Robot, scene: Scene | None, line: Floats) -> str:
    """The reason for a failed search, which names what blocks the straight line."""
    return f"no free path was found; {first_obstacle(robot, scene, line)}"


def first_obstacle(robot: Robot, scene: Scene | None, line: Floats) -> str:
    cell = cell_of(robot, scene)
    if math.isnan(share := float(first_contacts(cell, line)[0])):
        return "the straight line is free, but tilts the tool by more than upright allows"
    _, closest_pair = least_gaps(cell, line[0] + share * (line[1] - line[0]))
    body, other, outside = pair_names(robot, scene, closest_pair)
    met = f"obstacle {other!r}" if outside else f"{other} (self-collision)"
    met = other if WORKPIECE in f"{body} {other}" else met
    return f"{share:.0%} along the straight line, {body} meets {met}"


def proof_for_gap(gap: float) -> Proof:
    """The clearance to prove along a path whose ends have this gap: SAFETY_MARGIN, or else half the gap."""
    keep = min(SAFETY_MARGIN, gap - 2 * CONTACT.slack) if gap > 0.99 * SAFETY_MARGIN else gap / 2
    return Proof(keep, min((gap - keep) / 2, SAFETY_MARGIN), 1.0)


def _sampling(robot: Robot) -> Sampling:
    prismatic, spans = np.array(robot.prismatic), robot.upper - robot.lower
    margin = np.where(prismatic, np.where(np.isfinite(spans), math.inf, _PRISMATIC_MARGIN), _REVOLUTE_MARGIN)
    growth = _PRISMATIC_MARGIN * (prismatic & np.isinf(robot.lower) & np.isinf(robot.upper))
    pace = motion_limits(robot).pace
    return Sampling(
        robot.lower, robot.upper, *map(frozen, (margin, growth, pace, strides(len(pace) + STREAMS)))
    )


@Kernel
def _route_kernel(
    cell: Cell,
    proof: Proof,
    sampling: Sampling,
    starts: Span,
    goals: Span,
    counter: float,
    effort: float,
    max_checks: float,
    corners: Span,
) -> int:
    """Write the route's corners. Returns how many, or 0."""
    size, counters = cell.chain.size, float_scratch(2)
    lower, upper = float_scratch(size), float_scratch(size)
    counters[SAMPLE_COUNT], counters[CHECK_COUNT] = counter, 0.0
    space = SearchSpace(cell, proof, lower, upper, sampling.growth, sampling.pace, sampling.strides, counters)
    count = _straight(space, Proof(proof.keep, min(proof.slack, CONTACT.slack), 1.0), starts, goals, corners)
    if count:
        return count
    _bound_samples(space, sampling, starts, goals, math.inf)
    count = rrt_connect(space, starts, goals, max_checks, corners)
    if not count:
        return _straight(space, Proof(CONTACT.keep, CONTACT.slack, 1.0), starts, goals, corners)
    count = prune_corners(space, corners, count)
    return _improve(space, sampling, starts, goals, effort, corners, count) if effort else count


@subroutine
def _straight(space: SearchSpace, proof: Proof, starts: Span, goals: Span, corners: Span) -> int:
    """Write the straight line, and return the number of its corners if it keeps this clearance."""
    cell, _, lower, upper, growth, pace, strides, counters = space
    start, goal, space = (
        starts[: len(lower)],
        goals[: len(lower)],
        SearchSpace(cell, proof, lower, upper, growth, pace, strides, counters),
    )
    copy(start, corners)
    copy(goal, corners[len(lower) :])
    if squared_travel(start, goal) == 0.0:
        return 1
    return 2 if count_free_steps(space, start, goal) == WIDTH and is_proven_free(space, start, goal) else 0


@subroutine
def _improve(
    space: SearchSpace,
    sampling: Sampling,
    starts: Span,
    goals: Span,
    effort: float,
    corners: Span,
    count: int,
) -> int:
    """Search again where a quicker route could lie, and then shorten the quickest. Returns its count."""
    other, last_check = borrow_floats(len(corners)), space.counters[CHECK_COUNT] + effort * _CHECKS
    count = shortcut(space, corners, count, _FIRST_TRIES)
    best = route_cost(space, corners, count)
    while space.counters[CHECK_COUNT] < last_check:
        _bound_samples(space, sampling, starts, goals, best)
        found = rrt_connect(space, starts, goals, last_check - space.counters[CHECK_COUNT] + 1.0, other)
        if not found:
            break
        found = shortcut(space, other, prune_corners(space, other, found), _FIRST_TRIES)
        if route_cost(space, other, found) < best:
            best, count = route_cost(space, other, found), found
            copy(other[: found * len(space.lower)], corners)
    give_back(other)
    _bound_samples(space, sampling, starts, goals, math.inf)
    return shortcut(space, corners, count, int(effort * _FINAL_TRIES))


@shared
def _bound_samples(space: SearchSpace, sampling: Sampling, starts: Span, goals: Span, seconds: float) -> None:
    """Set the space's bounds: round the ends, and where each joint can go on a route of so many seconds."""
    size = len(space.lower)
    for j in range(size):
        low, high = math.inf, -math.inf
        for ends in (starts, goals):
            for at in range(j, len(ends), size):
                low, high = min(low, ends[at]), max(high, ends[at])
        margin = min(
            sampling.margin[j], max(0.5 * (seconds / space.pace[j] - abs(goals[j] - starts[j])), 0.0)
        )
        space.lower[j], space.upper[j] = (
            max(low - margin, sampling.lower[j]),
            min(high + margin, sampling.upper[j]),
        )
