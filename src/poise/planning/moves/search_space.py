"""The joint space that RRT-Connect and shortcutting search, and collision checks of straight lines in it."""

import math
from typing import NamedTuple

from poise.collision.batch import Cell
from poise.collision.continuous import UNLIMITED, Proof, prove_lines
from poise.collision.distance import least_gap
from poise.collision.tilt import tilt_of
from poise.compute.driver import first_lane, float_scratch, lane_numbers, lane_scratch
from poise.compute.lanes import WIDTH, Mask, Span, like, negate, shared, subroutine, where
from poise.compute.random import scatter
from poise.model.kinematics import frame_scratch_size, link_frames


class SearchSpace(NamedTuple):
    """The collision model, the clearance that lines must keep, and the bounds for random postures."""

    cell: Cell
    proof: Proof
    lower: Span
    upper: Span
    #: How fast those bounds widen as a search goes on. It is 0 but for a slide with no limits.
    growth: Span
    #: The seconds that each joint needs for a radian or a metre.
    pace: Span
    strides: Span
    #: The random counter and the number of collision checks so far. Only these change during a search.
    counters: Span


#: The indices into `SearchSpace.counters`.
SAMPLE_COUNT, CHECK_COUNT = 0, 1
#: The random streams that a search uses, besides one for each joint.
STREAMS = 3
#: The weight of all the joints' motion in a leg's cost, beside that of the slowest.
_TIDINESS = 0.05


@shared
def random_unit(space: SearchSpace, stream: int) -> float:
    """A random number in [0, 1). Each stream's number changes only when the sample count does."""
    return 0.5 + 0.5 * scatter(space.counters[SAMPLE_COUNT], space.strides[stream])


@shared
def point(points: Span, index: int, size: int) -> Span:
    return points[index * size : (index + 1) * size]


@shared
def copy(source: Span, out: Span) -> None:
    for j in range(len(source)):
        out[j] = source[j]


@shared
def interpolate(a: Span, b: Span, share: float, out: Span) -> None:
    for j in range(len(a)):
        out[j] = a[j] + share * (b[j] - a[j])


@shared
def squared_travel(a: Span, b: Span) -> float:
    total = 0.0
    for j in range(len(a)):
        total += (a[j] - b[j]) * (a[j] - b[j])
    return total


@shared
def leg_cost(space: SearchSpace, a: Span, b: Span) -> float:
    """The slowest joint's time. A little is added for the others, so that they don't move for nothing."""
    slowest, squares = 0.0, 0.0
    for j in range(len(a)):
        seconds = abs(b[j] - a[j]) * space.pace[j]
        slowest, squares = max(slowest, seconds), squares + seconds * seconds
    return slowest + _TIDINESS * math.sqrt(squares)


@shared
def route_cost(space: SearchSpace, corners: Span, count: int) -> float:
    size, total = len(space.lower), 0.0
    for index in range(count - 1):
        total += leg_cost(space, point(corners, index, size), point(corners, index + 1, size))
    return total


@subroutine
def are_free(space: SearchSpace, q: Span) -> Mask:
    """Which lanes' postures keep the clearance, and any limits on tilt."""
    chain, arm, obstacles = space.cell
    frames, floor = lane_scratch(frame_scratch_size(chain)), space.proof.keep + space.proof.slack
    link_frames(chain, q, frames)
    space.counters[CHECK_COUNT] += 1.0
    asked = like(q[0], 1.001 * floor)
    for index in range(len(obstacles.tilt_limits)):
        limit = obstacles.tilt_limits[index]
        asked = where(tilt_of(limit, frames)[0] < limit.angle, asked, 0.0)
    return least_gap(arm, obstacles, frames, asked, floor)[0] > floor


@subroutine
def count_free_steps(space: SearchSpace, a: Span, b: Span) -> int:
    """How many of WIDTH even steps from a to b are free. This discrete check rejects lines cheaply."""
    q, shares = lane_scratch(len(a)), (lane_numbers() + 1.0) / WIDTH
    for j in range(len(a)):
        q[j] = a[j] + shares * (b[j] - a[j])
    return first_lane(negate(are_free(space, q)))


@subroutine
def is_proven_free(space: SearchSpace, a: Span, b: Span) -> bool:
    """Whether the continuous collision check proves the whole line free."""
    contact = float_scratch(1)
    space.counters[CHECK_COUNT] += prove_lines(space.cell, space.proof, a, b, a[:0], contact, UNLIMITED)
    return bool(contact[0] == math.inf)


@shared
def is_free(space: SearchSpace, a: Span, b: Span) -> bool:
    return count_free_steps(space, a, b) == WIDTH and is_proven_free(space, a, b)
