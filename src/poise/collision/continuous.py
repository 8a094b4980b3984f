"""The one motion test: proves straight lines in joint space free, however thin the obstacle.

A posture whose gaps exceed what its bodies can move frees a stretch of the line on either side. Each lane
takes the middle of a stretch that is not yet proven, of any line, and what it leaves goes back on a stack.
A line may have a tube round it, a width for each joint, which is then proven free with it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from poise.collision.batch import Cell
from poise.collision.distance import TOUCH, Arm, Obstacles, gap_bound, part_count, part_of
from poise.collision.motion_bounds import (
    bound_offsets,
    bound_speeds,
    part_offset,
    part_speed,
    speed_scratch_size,
)
from poise.collision.tilt import upright_share
from poise.compute.driver import borrow_lanes, float_scratch, give_back, lane_scratch
from poise.compute.kernel import Kernel
from poise.compute.lanes import WIDTH, Real, Span, any_lane, like, pick, put, shared, subroutine, where
from poise.compute.threads import over_slices
from poise.compute.vectors import load_vec, store_vec
from poise.model.checks import Floats, finite, frozen, joint_rows
from poise.model.kinematics import frame_scratch_size, link_frames

#: No gap (m) is measured beyond this: two short looks at a mesh cost less than a long one.
_HORIZON = 0.08
#: Stretches on the stack. A round adds at most WIDTH and halves them, which a double bears 53 times.
_STACK = 128 * WIDTH
_GRAIN = 1000


class Proof(NamedTuple):
    """What is asked of a line."""

    #: The gap (m) that a free line keeps everywhere, beyond the margin.
    keep: float
    #: A line is given up where it is seen to come within this much more. It bounds the shortest step.
    slack: float
    #: The share of a blocked line within which its first contact is sought. With 1, any contact will do.
    resolution: float


class Budget(NamedTuple):
    """A line that is not proven with so many `postures` counts as blocked. The `first` round has so many."""

    postures: int
    first: int


UNLIMITED = Budget(2**62, WIDTH)
CONTACT = Proof(TOUCH, 1e-6, 1e-3)
NO_TUBES = frozen(np.empty(0))


def first_contacts(cell: Cell, rows: ArrayLike, proof: Proof = CONTACT) -> Floats:
    """For each line between (m, n) rows: NaN if it is free, else the share of it at which the proof ends."""
    joints = finite(joint_rows(rows, cell.chain.size, "rows"), "rows").reshape(-1, cell.chain.size)
    return line_contacts(cell, joints[:-1], joints[1:], proof)


def line_contacts(cell: Cell, starts: Floats, ends: Floats, proof: Proof, tubes: Floats = NO_TUBES) -> Floats:
    """The same for any lines, each with its tube if there are some."""
    shares = np.empty(len(ends))
    over_slices(
        len(ends),
        _GRAIN,
        lambda part: _contacts_kernel.run(cell, proof, starts[part], ends[part], tubes[part], shares[part]),
    )
    return np.where(shares == math.inf, np.nan, shares)


@Kernel
def _contacts_kernel(cell: Cell, proof: Proof, starts: Span, ends: Span, tubes: Span, contacts: Span) -> None:
    prove_lines(cell, proof, starts, ends, tubes, contacts, UNLIMITED)


@subroutine
def prove_lines(
    cell: Cell, proof: Proof, starts: Span, ends: Span, tubes: Span, contacts: Span, budget: Budget
) -> int:
    """Write the share at which each line is blocked, or infinity. Returns the rounds of work that it took."""
    chain = cell.chain
    q, rates, widths = lane_scratch(chain.size), lane_scratch(chain.size), lane_scratch(chain.size)
    frames, room = lane_scratch(frame_scratch_size(chain)), speed_scratch_size(chain, cell.arm)
    speeds = borrow_lanes(2 * room)
    offsets = speeds[room : 2 * room if len(tubes) else room]
    stack, batch = float_scratch(3 * _STACK), float_scratch(3 * WIDTH)  # a stretch is (line, middle, half)
    top, begun, rounds, postures = 0, 0, 0, 0
    while True:
        top, count = _resume(stack, top, contacts, proof.resolution, batch)
        while count < WIDTH and begun < len(contacts):
            store_vec(batch, count, (float(begun), 0.5, 0.5))
            contacts[begun] = math.inf
            count, begun = count + 1, begun + 1
        count = _divide(batch, count, WIDTH if rounds else budget.first) if count else 0
        postures += count
        if count == 0 or postures > budget.postures:
            for line in range(len(contacts) if count else 0):
                contacts[line] = 0.0
            give_back(speeds)
            return rounds
        wanted = _load(batch, count, starts, ends, q, rates)
        link_frames(chain, q, frames)
        bound_speeds(chain, cell.arm, frames, rates, max(wanted, 0.0), speeds)
        if len(tubes):
            _load_tubes(batch, count, tubes, widths)
            for j in range(chain.size):
                q[j] = abs(q[j]) + abs(rates[j] * wanted) + widths[j]
            bound_offsets(chain, cell.arm, q, widths, offsets)
        if len(cell.obstacles.tilt_limits):
            tube = widths if len(tubes) else widths[:0]
            wanted = upright_share(chain, cell.obstacles.tilt_limits, frames, rates, tube, wanted)
        proven = _free_share(cell, proof, frames, rates, speeds, offsets, wanted)
        for lane in range(count):
            top = _leave(stack, top, load_vec(batch, lane), pick(proven, lane), contacts)
        rounds += 1


@shared
def _resume(stack: Span, top: int, contacts: Span, resolution: float, batch: Span) -> tuple[int, int]:
    """Move the stretches that still matter from the stack to the batch. Gives the new sizes of both."""
    count = 0
    while top > 0 and count < WIDTH:
        top -= 1
        line, middle, half = load_vec(stack, top)
        contact = contacts[int(line)]
        if contact == math.inf or middle - half < contact - resolution:
            store_vec(batch, count, (line, middle, half))
            count += 1
    return top, count


@shared
def _divide(batch: Span, count: int, lanes: int) -> int:
    """Cut a few stretches into equal parts, so that no lane idles."""
    parts = max(lanes // count, 1)
    for index in range(count - 1, -1, -1):
        line, middle, half = load_vec(batch, index)
        for part in range(parts):
            offset = (2 * part + 1 - parts) * half / parts
            store_vec(batch, index * parts + part, (line, middle + offset, half / parts))
    return count * parts


@shared
def _load(batch: Span, count: int, starts: Span, ends: Span, q: Span, rates: Span) -> Real:
    """Give each lane the middle of a stretch. Returns half their lengths, and -1 for a spare lane."""
    size, halves = len(q), like(q[0], -1.0)
    for lane in range(WIDTH):
        line, middle, half = load_vec(batch, min(lane, count - 1))
        halves = put(halves, lane, half if lane < count else -1.0)
        for j in range(size):
            start, end = starts[int(line) * size + j], ends[int(line) * size + j]
            q[j], rates[j] = put(q[j], lane, start + middle * (end - start)), put(rates[j], lane, end - start)
    return halves


@shared
def _load_tubes(batch: Span, count: int, tubes: Span, widths: Span) -> None:
    for lane in range(WIDTH):
        line = int(load_vec(batch, min(lane, count - 1))[0])
        for j in range(len(widths)):
            widths[j] = put(widths[j], lane, tubes[line * len(widths) + j])


@shared
def _leave(stack: Span, top: int, stretch: tuple[float, ...], proven: float, contacts: Span) -> int:
    """Note a contact, and stack what is left on either side of a stretch's middle."""
    line, middle, half = stretch
    if proven >= half:
        return top
    full = top + 2 > _STACK
    if full or not proven >= 0.0:
        contacts[int(line)], proven = min(contacts[int(line)], middle), 0.0
    if full:
        return top
    store_vec(stack, top, (line, middle + 0.5 * (half + proven), 0.5 * (half - proven)))
    store_vec(stack, top + 1, (line, middle - 0.5 * (half + proven), 0.5 * (half - proven)))
    return top + 2


@shared
def _free_share(
    cell: Cell, proof: Proof, frames: Span, rates: Span, speeds: Span, offsets: Span, share: Real
) -> Real:
    """Lower each lane's share of its line to what is free on both sides of its posture; to -1 on contact."""
    chain, arm, obstacles = cell
    for index in range(0 if len(obstacles.solids) else arm.exposed, part_count(arm)):
        speed = part_speed(chain, arm, frames, rates, speeds, index)
        offset = part_offset(chain, arm, offsets, index) if len(offsets) else like(share, 0.0)
        share = _narrow(part_of(arm, index), obstacles, proof, frames, speed, offset, share)
    return share


@shared
def _narrow(
    part: Arm, obstacles: Obstacles, proof: Proof, frames: Span, speed: Real, offset: Real, share: Real
) -> Real:
    """The same for bodies with one bound on their speed, asking only for the gap that the share needs."""
    if not any_lane(share >= 0.0):
        return share
    floor = proof.keep + proof.slack
    needed = where(share >= 0.0, min(share * speed, _HORIZON) + offset + (floor + TOUCH), floor)
    gap = gap_bound(part, obstacles, frames, needed, floor, offset + floor)[0] - offset
    return where(gap > floor, min(share, (gap - proof.keep) / max(speed, 1e-100)), -1.0)
