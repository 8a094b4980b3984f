"""The collision test over a batch of postures."""

from typing import NamedTuple

from poise.collision.distance import TOUCH, Arm, Obstacles, least_gap
from poise.compute.driver import lane_numbers, lane_scratch
from poise.compute.kernel import Kernel
from poise.compute.lanes import WIDTH, Span, any_lane, like, pick, shared, where
from poise.model.chain import Chain
from poise.model.kinematics import frame_scratch_size, link_frames_of_rows

#: A distance to a mesh costs far more than finding that it is beyond a horizon (m), so that is widened in
#: steps.
_FIRST_HORIZON, _LAST_HORIZON = 0.004, 1.0


class Cell(NamedTuple):
    """A robot among its obstacles."""

    chain: Chain
    arm: Arm
    obstacles: Obstacles


@Kernel
def gaps_kernel(model: tuple[Cell, float, float], rows: Span, out: Span) -> bool:
    """Write each posture's least gap and its closest pair.

    The search runs from a first gap down to one that is enough. Returns whether the rows were valid.
    """
    (chain, arm, obstacles), farthest, enough = model
    q, frames = lane_scratch(chain.size), lane_scratch(frame_scratch_size(chain))
    for first in range(0, len(rows) // chain.size, WIDTH):
        count = link_frames_of_rows(chain, rows, first, q, frames)
        if count == 0:
            return False
        horizon = (
            min(farthest, _FIRST_HORIZON)
            if len(arm.nodes) + len(obstacles.nodes) + len(obstacles.clouds.rows)
            else farthest
        )
        unknown = lane_numbers() < count
        gap, closest_pair = like(q[0], (0.0, 0.0))
        while any_lane(unknown):
            found = least_gap(arm, obstacles, frames, where(unknown, horizon, enough), enough)
            gap, closest_pair = where(unknown, found, (gap, closest_pair))
            unknown &= (gap >= horizon) & (horizon < farthest)
            horizon = min(2.0 * horizon, farthest) if horizon < _LAST_HORIZON else farthest
        for lane in range(count):
            out[2 * (first + lane)], out[2 * (first + lane) + 1] = pick((gap, closest_pair), lane)
    return True


@shared
def gap_body(index: int, room: Span, arguments: tuple[Cell, Span, Span]) -> int:
    """On a GPU, write one posture's gap, as far as a verdict needs it."""
    (chain, arm, obstacles), rows, out = arguments
    if not link_frames_of_rows(chain, rows, index, room[: chain.size], room[chain.size :]):
        return index
    out[index] = least_gap(arm, obstacles, room[chain.size :], TOUCH, 0.0)[0]
    return -1
