"""RRT-Connect (Kuffner and LaValle, 2000): two trees of lines grow until they meet.

Most random steps end in an obstacle, so each lane tries a step of its own, and only a free end has its line
checked. Every other round, the steps shift a tool, which is how an arm leaves a shelf or a cage. The
lines' check is a discrete one. The lines of a route that joins the trees are then proven, and one that is
not free is cut off with all that grew from it.
"""

import math
from typing import NamedTuple

from poise.compute.driver import (
    borrow_floats,
    float_scratch,
    give_back,
    lane_numbers,
    lane_scratch,
)
from poise.compute.lanes import WIDTH, Real, Span, like, pick, put, shared, subroutine, where
from poise.compute.random import scatter
from poise.compute.rows import store_row
from poise.planning.moves.search_space import (
    CHECK_COUNT,
    SAMPLE_COUNT,
    SearchSpace,
    are_free,
    copy,
    count_free_steps,
    interpolate,
    is_proven_free,
    point,
    squared_travel,
)
from poise.planning.moves.tool_steps import shift_tool
from poise.planning.moves.upright import longest_step, make_upright

#: The search gives up after this many rounds of collision checks, or nodes in one tree.
MAX_CHECKS, MAX_NODES = 100_000, 8192
#: The most corners of a route.
MAX_CORNERS = 400
#: Each node has its own step length (rad or m), which shrinks on each failure and resets at the minimum.
_MAX_STEP, _SHRINK, _MIN_STEP = 1.5, 0.96, 0.03
#: A shorter step (rad or m) is not worth a node.
_NEGLIGIBLE = 0.005
#: A blocked step is kept in part if this many of its WIDTH parts are free.
_MIN_FREE_PARTS = 4
#: The bounds on random postures have widened by their `growth` after so many checks.
_CHECKS_TO_GROW = 500.0
#: The states of the line from a node to its parent.
_CUT_OFF, _UNPROVEN, _PROVEN = -1.0, 0.0, 1.0


class RRTree(NamedTuple):
    """Postures, each with its parent (-1 for a root), its line's state and its next step's length."""

    points: Span
    parents: Span
    states: Span
    steps: Span
    #: One number.
    count: Span


@subroutine
def rrt_connect(space: SearchSpace, starts: Span, goals: Span, max_checks: float, corners: Span) -> int:
    """Write the corners of a free route from one of the starts to one of the goals.

    Returns how many, or 0.
    """
    size, count, last_check = len(space.lower), 0, space.counters[CHECK_COUNT] + max_checks
    room = borrow_floats(2 * (MAX_NODES * (size + 3) + 1))
    forward, backward = _planted(room, starts, size), _planted(room[len(room) // 2 :], goals, size)
    while not count and space.counters[CHECK_COUNT] < last_check:
        if max(forward.count[0], backward.count[0]) + 2 * WIDTH > MAX_NODES:
            break
        smaller, larger = (forward, backward) if forward.count[0] < backward.count[0] else (backward, forward)
        if _grow(space, smaller, larger) and _prove_branch(space, backward) and _prove_branch(space, forward):
            count = _write_route(forward, backward, size, corners)
    give_back(room)
    return count


@shared
def _planted(room: Span, roots: Span, size: int) -> RRTree:
    tables = room[MAX_NODES * size :]
    tree = RRTree(room, tables, tables[MAX_NODES:], tables[2 * MAX_NODES :], tables[3 * MAX_NODES :])
    copy(roots, tree.points)
    tree.count[0] = float(len(roots) // size)
    for node in range(len(roots) // size):
        tree.parents[node], tree.states[node], tree.steps[node] = -1.0, _PROVEN, _MAX_STEP
    return tree


@subroutine
def _grow(space: SearchSpace, tree: RRTree, other: RRTree) -> bool:
    """Try a random step in each lane.

    Returns whether the trees met: then their newest postures are the same.
    """
    size, counters = len(space.lower), space.counters[SAMPLE_COUNT] + 1.0 + lane_numbers()
    samples, ends, end = lane_scratch(size), lane_scratch(size), float_scratch(size)
    space.counters[SAMPLE_COUNT] += WIDTH
    _random_postures(space, counters, samples)
    nodes, distances = _nearest_in_lanes(tree, samples)
    steps, turn = like(counters, 0.0), int(space.counters[SAMPLE_COUNT]) // WIDTH
    for lane in range(WIDTH):
        node = int(pick(nodes, lane))
        steps = put(steps, lane, min(tree.steps[node], longest_step(space)))
        for j in range(size):
            ends[j] = put(ends[j], lane, tree.points[node * size + j])
    if turn % 2:
        for j in range(size):
            ends[j] = ends[j] + steps / max(distances, steps) * (samples[j] - ends[j])
    else:
        distances = shift_tool(space, turn // 2 % len(space.cell.chain.tips), counters, ends)
    if len(space.cell.obstacles.tilt_limits):
        make_upright(space, ends)
    free = are_free(space, ends) & (distances > _NEGLIGIBLE)
    for lane in range(WIDTH):
        node = int(pick(nodes, lane))
        store_row(ends, lane, end)
        if pick(free, lane) and _extend(space, tree, node, end):
            newest = point(tree.points, int(tree.count[0]) - 1, size)
            if _connect(space, other, newest):
                return True
        else:
            tree.steps[node] = tree.steps[node] * _SHRINK if tree.steps[node] > _MIN_STEP else _MAX_STEP
    return False


@subroutine
def _connect(space: SearchSpace, tree: RRTree, target: Span) -> bool:
    """Grow a tree towards a posture: in one line or, with limits on tilt, in steps that are made upright."""
    size, node, step = len(target), _nearest(tree, target), 0.7 * longest_step(space)
    q, end, before = lane_scratch(size), float_scratch(size), math.inf
    while tree.count[0] + 2 * WIDTH < MAX_NODES:
        near = point(tree.points, node, size)
        distance = math.sqrt(squared_travel(near, target))
        if distance <= step:
            return _extend(space, tree, node, target) == WIDTH
        for j in range(size):
            q[j] = like(lane_numbers(), near[j] + step / distance * (target[j] - near[j]))
        make_upright(space, q)
        store_row(q, 0, end)
        if distance > before - 0.2 * step or _extend(space, tree, node, end) < WIDTH:
            break
        node, before = int(tree.count[0]) - 1, distance
    return False


@shared
def _random_postures(space: SearchSpace, counters: Real, q: Span) -> None:
    grown = math.sqrt(space.counters[CHECK_COUNT] / _CHECKS_TO_GROW)
    for j in range(len(q)):
        middle, half = 0.5 * (space.lower[j] + space.upper[j]), 0.5 * (space.upper[j] - space.lower[j])
        q[j] = middle + scatter(counters, space.strides[j]) * (half + grown * space.growth[j])


@shared
def _nearest_in_lanes(tree: RRTree, q: Span) -> tuple[Real, Real]:
    """The node that is nearest to each lane's posture, and its distance."""
    nodes, nearest = like(q[0], (0.0, math.inf))
    for node in range(int(tree.count[0])):
        squared, near = (
            like(q[0], 0.0 if tree.states[node] > _CUT_OFF else math.inf),
            point(tree.points, node, len(q)),
        )
        for j in range(len(q)):
            squared = squared + (q[j] - near[j]) * (q[j] - near[j])
        nodes, nearest = where(squared < nearest, (like(q[0], float(node)), squared), (nodes, nearest))
    return nodes, math.sqrt(nearest)


@subroutine
def _extend(space: SearchSpace, tree: RRTree, node: int, target: Span) -> int:
    """Add the line from a node to the target, or its free first part. Returns how many of WIDTH parts."""
    added = int(tree.count[0])
    near, end = point(tree.points, node, len(target)), point(tree.points, added, len(target))
    parts = count_free_steps(space, near, target)
    if parts < _MIN_FREE_PARTS:
        return 0
    if parts == WIDTH:
        copy(target, end)
    else:
        parts -= 1  # a posture right by an obstacle is a poor place to go on from
        interpolate(near, target, parts / WIDTH, end)
    tree.parents[added], tree.states[added] = float(node), _UNPROVEN
    tree.steps[added], tree.count[0] = min(2.0 * tree.steps[node], _MAX_STEP), added + 1.0
    return parts


@subroutine
def _nearest(tree: RRTree, target: Span) -> int:
    best, shortest = 0, math.inf
    for node in range(int(tree.count[0])):
        distance = squared_travel(target, point(tree.points, node, len(target)))
        if distance < shortest and tree.states[node] > _CUT_OFF:
            best, shortest = node, distance
    return best


@subroutine
def _prove_branch(space: SearchSpace, tree: RRTree) -> bool:
    """Prove the lines from the root to the newest posture. The first that is not free is cut off."""
    size = len(space.lower)
    while tree.states[int(tree.count[0]) - 1] == _UNPROVEN:
        node = int(tree.count[0]) - 1
        while tree.states[int(tree.parents[node])] == _UNPROVEN:
            node = int(tree.parents[node])
        if is_proven_free(
            space, point(tree.points, int(tree.parents[node]), size), point(tree.points, node, size)
        ):
            tree.states[node] = _PROVEN
            continue
        tree.states[node] = _CUT_OFF
        for later in range(node + 1, int(tree.count[0])):
            if tree.states[int(tree.parents[later])] == _CUT_OFF:
                tree.states[later] = _CUT_OFF
    return bool(tree.states[int(tree.count[0]) - 1] == _PROVEN)


@shared
def _write_route(forward: RRTree, backward: RRTree, size: int, corners: Span) -> int:
    before, after = _depth(forward), _depth(backward)
    if before + after >= MAX_CORNERS:
        return 0
    for tree, depth, sense in ((forward, before, -1), (backward, after, 1)):
        node = int(tree.count[0]) - 1
        for step in range(depth + 1):
            copy(point(tree.points, node, size), point(corners, before + sense * step, size))
            node = int(tree.parents[node])
    return before + after + 1


@shared
def _depth(tree: RRTree) -> int:
    """The number of lines from the newest posture to its root."""
    node, depth = int(tree.count[0]) - 1, 0
    while tree.parents[node] >= 0.0:
        node, depth = int(tree.parents[node]), depth + 1
    return depth
