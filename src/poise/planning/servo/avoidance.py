"""Turns the bodies that are near each other into inequalities on the velocity, so that the arm slides.

The lanes hold postures on the line along which the arm is heading. Each part of the collision model gives its
nearest contact there. A contact is remembered for as long as it holds, since a flat hand on a table has
several, and one alone would make the hand rock.
"""

import math
from typing import NamedTuple

from poise.collision.batch import Cell
from poise.collision.contacts import Contact, carriers_of, contact_of, frame_in_lane
from poise.collision.distance import Obstacles, gap_bound, least_gap, part_count, part_of
from poise.collision.motion_bounds import bound_speeds, part_speed, speed_scratch_size
from poise.compute.driver import borrow_lanes, first_lane, give_back, lane_numbers, lane_scratch, least
from poise.compute.lanes import (
    WIDTH,
    Real,
    Row,
    Span,
    any_lane,
    like,
    pick,
    shared,
    subroutine,
    where,
)
from poise.compute.quadratic import Inequalities, inner
from poise.compute.vectors import (
    Vec,
    cross,
    dot,
    load_frame,
    locate,
    place,
    rotate,
    squared_distance,
    sub,
    unrotate,
)
from poise.model.chain import Chain
from poise.model.kinematics import frame_scratch_size, link_frames
from poise.planning.servo.escape import update_escape
from poise.planning.servo.state import (
    BACKING_AWAY,
    IN_COLLISION,
    MAX_CONTACTS,
    TRACKING,
    ServoModel,
    ServoState,
    is_scene_moving,
    look_ahead,
)

#: The gaps (m) that the arm keeps: from obstacles, beyond the scene's margin; and from itself.
STANDOFF, OWN_STANDOFF = 0.002, 0.0005
#: A body within this share of its standoff counts as pushed.
_PUSHED = 0.6
#: In a scene that moves, obstacles are watched from this much farther off (m).
LOOKOUT = 0.02
#: A gap (m) from which no motion can be proven free.
_TOUCHING = 5e-6
#: No contact is sought farther (m) past its standoff. The postures on the line are about this far (m) apart.
_WIDEST, SPACING = 0.02, 0.008
_MAX_STEPS = 4
#: A contact holds until it has slid this far (m), or is this much (m) nearer than its part is measured to be.
_SLIDE, _STALE = 0.005, 3e-5
#: The cosine between normals that count as the same.
_SAME_FACE = 1 - 1e-6
#: A contact with an obstacle is forgotten so long (s) after the scene changes.
_MEMORY = 0.05
#: The arm keeps clear of where an obstacle will be after so many of its own horizons.
_CAUTION = 2.0
#: An obstacle that seems to come on faster (m/s) has been put there, and has not moved there.
_FASTEST = 2.0
#: So many pairs that collide are let past.
_MAX_COLLIDING = 32


class Line(NamedTuple):
    """Postures on the line ahead: their frames, and their times (s). Spare lanes have a negative time."""

    frames: Span
    times: Real
    horizon: float


@shared
def lanes_for(model: ServoModel, velocity: Span, seconds: float) -> int:
    """How many postures it takes to sample a line at the spacing."""
    squares = 0.0
    for j in range(len(velocity)):
        squares += (velocity[j] / model.task.joints[j].unit) ** 2
    return int(min(2.0 * model.task.length * math.sqrt(squares) * seconds / SPACING, WIDTH - 1.0)) + 1


@subroutine
def avoid(model: ServoModel, state: ServoState, out: Inequalities) -> tuple[int, bool]:
    """Renew the contacts, and write an inequality for each.

    Returns a status, and whether the model's `allowed` now holds the pairs that the arm may move in.
    """
    (chain, arm, obstacles), escapes = model.cell, state.progress[0].escapes != 0
    if escapes:  # what was let past stays so until the arm is out
        obstacles = with_allowed(obstacles, model.allowed, obstacles.margin)
    line = _line_ahead(model, state, lane_scratch(frame_scratch_size(chain)))
    rates, speeds = lane_scratch(chain.size), borrow_lanes(speed_scratch_size(chain, arm))
    for j in range(chain.size):
        rates[j] = like(line.times, state.velocity[j])
    bound_speeds(chain, arm, line.frames, rates, like(line.times, line.horizon), speeds)
    _forget_old(state, part_count(arm), arm.exposed)
    colliding, cluster, is_trapped, spacing = 0, 0, False, pick(line.times, 1)
    for index in range(part_count(arm)):
        speed = part_speed(chain, arm, line.frames, rates, speeds, index)
        far = _standoff(model.cell, index) + min(
            speed * (0.5 * spacing + 2.0 * model.dt) + _swerve(model, line), _WIDEST
        )
        far += LOOKOUT * (index < arm.exposed and is_scene_moving(state))
        exact = like(far, 2.0 * _standoff(model.cell, index))
        while True:
            asked = where(line.times >= 0.0, far, -1.0)
            gaps, pairs = gap_bound(part_of(arm, index), obstacles, line.frames, asked, _TOUCHING, exact)
            pair = int(pick(pairs, 0))
            if pick(gaps, 0) > _TOUCHING or pair < len(arm.pairs) or colliding == _MAX_COLLIDING:
                break
            obstacles = _let_past(model, obstacles, pair - len(arm.pairs), colliding == 0 and not escapes)
            cluster = index if colliding == 0 else cluster
            colliding += 1
        if index < min(arm.exposed, len(state.oncoming)):
            _watch(model, state, line, index, pick(gaps < far, 0), pick(far, 0))
        is_trapped |= pick(gaps, 0) <= 0.0
        _renew_part(Cell(chain, arm, obstacles), state, line, index, (gaps, pairs), far)
    give_back(speeds)
    if colliding or escapes:
        update_escape(model, state, Cell(chain, arm, obstacles), cluster)
    is_pushed = _write_inequalities(model, state, line, out)
    return (
        IN_COLLISION if colliding or escapes or is_trapped else BACKING_AWAY if is_pushed else TRACKING,
        colliding > 0 or escapes,
    )


@shared
def _watch(model: ServoModel, state: ServoState, line: Line, cluster: int, is_near: bool, far: float) -> None:
    """Estimate how fast obstacles come on, from the gap that the same posture had in the earlier scene."""
    progress = state.progress[0]
    if not (is_near and is_scene_moving(state)):
        state.oncoming[cluster] = 0.0
    elif progress.scene_changed:
        part, lanes = part_of(model.cell.arm, cluster), line.times == 0.0
        gap = pick(
            least_gap(part, model.cell.obstacles, line.frames, where(lanes, far, -1.0), _TOUCHING)[0], 0
        )
        farthest = gap + _FASTEST * progress.scene_age
        before = pick(
            least_gap(part, model.earlier, line.frames, where(lanes, farthest, -1.0), _TOUCHING)[0], 0
        )
        speed = max(before - gap, 0.0) / progress.scene_age if before < farthest else 0.0
        speed = speed if gap > _TOUCHING else state.oncoming[cluster]
        state.oncoming[cluster] += (speed - state.oncoming[cluster]) * min(
            progress.scene_age / model.response, 0.5
        )


@shared
def _line_ahead(model: ServoModel, state: ServoState, frames: Span) -> Line:
    horizon, lanes, q = look_ahead(model, state.velocity), lane_numbers(), lane_scratch(len(state.q))
    last = min(lanes_for(model, state.velocity, horizon), _MAX_STEPS)
    times = where(lanes <= last, lanes * (horizon / last), -1.0)
    for j in range(len(q)):
        q[j] = state.q[j] + max(times, 0.0) * state.velocity[j]
    link_frames(model.cell.chain, q, frames)
    return Line(frames, times, horizon)


@shared
def _swerve(model: ServoModel, line: Line) -> float:
    """About how far (m) one tick's acceleration can move the end of the line."""
    largest = 0.0
    for j in range(len(model.task.joints)):
        largest = max(largest, model.limits.max_acceleration[j] / model.task.joints[j].unit)
    return 4.0 * model.task.length * largest * model.dt * line.horizon


@shared
def _standoff(cell: Cell, part: int) -> float:
    return STANDOFF if part < cell.arm.exposed else OWN_STANDOFF


@shared
def with_allowed(obstacles: Obstacles, allowed: Span, margin: float) -> Obstacles:
    solids, nodes, clouds, tree, _, _, tilt_limits = obstacles
    return Obstacles(solids, nodes, clouds, tree, allowed, margin, tilt_limits)


@shared
def _let_past(model: ServoModel, obstacles: Obstacles, entry: int, is_first: bool) -> Obstacles:
    """The obstacles, of which one may now touch a body, and the bodies beyond it, which may have
    gone through.
    """
    for at in range(len(model.allowed) if is_first else 0):
        model.allowed[at] = len(obstacles.allowed) > 0 and obstacles.allowed[at]
    (chain, arm, _), (body, obstacle) = model.cell, divmod(entry, len(obstacles.solids))
    for other in range(len(arm.bodies)):
        frame = arm.bodies[other].carrier
        while frame > arm.bodies[body].carrier:
            frame = chain.stages[frame - 1].parent
        model.allowed[other * len(obstacles.solids) + obstacle] |= frame == arm.bodies[body].carrier
    return with_allowed(obstacles, model.allowed, obstacles.margin)


@shared
def _forget(state: ServoState, index: int) -> None:
    state.progress[0].contacts -= 1
    state.contacts[index] = state.contacts[state.progress[0].contacts]


@shared
def _forget_old(state: ServoState, parts: int, exposed: int) -> None:
    progress = state.progress[0]
    for index in range(progress.contacts - 1, -1, -1):
        contact = state.contacts[index]
        if progress.scene_changed and contact.part < exposed:
            contact.expires = min(contact.expires, progress.time + _MEMORY)
        if contact.expires < progress.time or contact.part >= parts:
            _forget(state, index)


@subroutine
def _predicted(contact: Row, line: Line, slide: float) -> Real:
    """The contact's gap in each posture in which it has slid less than so far, and else infinity."""
    point = place(load_frame(line.frames, contact.first), contact.point)
    moved = sub(locate(load_frame(line.frames, contact.second), point), contact.anchor)
    parted = dot(moved, contact.normal)
    holds = (
        (line.times >= 0.0)
        & (dot(moved, moved) - parted * parted < slide * slide)
        & (parted < _WIDEST + LOOKOUT)
    )
    return where(holds, contact.gap + parted, math.inf)


@subroutine
def _renew_part(
    cell: Cell, state: ServoState, line: Line, part: int, measured: tuple[Real, Real], far: Real
) -> None:
    """Forget the contacts of a part that its measured gaps belie, and add its nearest if that is new."""
    (gaps, pairs), lanes = measured, lane_numbers()
    seen = lanes < first_lane(gaps <= _TOUCHING)  # what lies past a collision, or past the line, is of no use
    nearest = where(seen & (gaps < far), gaps - 1e-9 * lanes, math.inf)
    lane, is_new = first_lane(nearest == least(nearest)), least(nearest) < math.inf
    for index in range(state.progress[0].contacts - 1, -1, -1):
        if state.contacts[index].part == part:
            predicted = _predicted(state.contacts[index], line, _SLIDE)
            if any_lane(seen & (predicted < gaps - _STALE)) or not any_lane(predicted < far):
                _forget(state, index)
            elif pick(_predicted(state.contacts[index], line, 0.5 * _SLIDE) < gaps + _STALE, lane):
                is_new = False
    if is_new:
        pair = int(pick(pairs, lane))
        first, second = carriers_of(cell.arm, cell.obstacles, pair)
        T_base_first, T_base_second = (
            frame_in_lane(line.frames, first, lane),
            frame_in_lane(line.frames, second, lane),
        )
        contact = contact_of(cell.arm, cell.obstacles, pair, T_base_first, T_base_second, pick(far, lane))
        _slide_along(state, line, lane, contact, (first, second, part))
        _remember(state, line, lane, contact, (first, second, part))


@subroutine
def _slide_along(
    state: ServoState, line: Line, lane: int, new: Contact, owners: tuple[int, int, int]
) -> None:
    """Contacts with a new one's normal lie on its face. Anchor them afresh, or forget one that it repeats."""
    T_base_first, T_base_second = (
        frame_in_lane(line.frames, owners[0], lane),
        frame_in_lane(line.frames, owners[1], lane),
    )
    for index in range(state.progress[0].contacts - 1, -1, -1):
        old = state.contacts[index]
        if (old.first, old.second, old.part) == owners and dot(
            rotate(T_base_second, old.normal), new[2]
        ) > _SAME_FACE:
            point = place(T_base_first, old.point)
            anchor = locate(T_base_second, point)
            old.gap, old.anchor = old.gap + dot(sub(anchor, old.anchor), old.normal), anchor
            if squared_distance(point, new[1]) < _SLIDE * _SLIDE:
                _forget(state, index)


@subroutine
def _remember(
    state: ServoState, line: Line, lane: int, contact: Contact, owners: tuple[int, int, int]
) -> None:
    """Add a contact of two frames and a part. Where there is no room, it replaces the widest."""
    (gap, point, normal), progress = contact, state.progress[0]
    index, widest = progress.contacts, gap
    for other in range(MAX_CONTACTS if index == MAX_CONTACTS else 0):
        own = least(_predicted(state.contacts[other], line, _SLIDE))
        index, widest = (other, own) if own > widest - _STALE else (index, widest)
    if gap < math.inf and dot(normal, normal) > 0.5 and index < MAX_CONTACTS:
        row, progress.contacts = state.contacts[index], max(progress.contacts, index + 1)
        row.first, row.second, row.part = owners
        T_base_first, T_base_second = (
            frame_in_lane(line.frames, row.first, lane),
            frame_in_lane(line.frames, row.second, lane),
        )
        row.point, row.anchor = locate(T_base_first, point), locate(T_base_second, point)
        row.normal, row.gap, row.expires = unrotate(T_base_second, normal), gap, math.inf


@subroutine
def _write_inequalities(model: ServoModel, state: ServoState, line: Line, out: Inequalities) -> bool:
    """Each contact, in the posture in which it is nearest, keeps its standoff. Returns whether one pushes."""
    n, is_pushed = len(state.q), False
    for index in range(state.progress[0].contacts):
        contact, gradient = state.contacts[index], out.gradients[index * n : (index + 1) * n]
        gaps = _predicted(contact, line, _SLIDE) - 1e-9 * lane_numbers()
        lane, standoff = first_lane(gaps == least(gaps)), _standoff(model.cell, contact.part)
        point = place(frame_in_lane(line.frames, contact.first, lane), contact.point)
        normal = rotate(frame_in_lane(line.frames, contact.second, lane), contact.normal)
        for j in range(n):
            gradient[j] = 0.0
        for frame, sense in ((contact.first, 1.0), (contact.second, -1.0)):
            _add_gradient(model.cell.chain, line.frames, lane, frame, (point, normal, sense), gradient)
        oncoming = (
            state.oncoming[contact.part]
            if contact.part < min(model.cell.arm.exposed, len(state.oncoming))
            else 0.0
        )
        room = min(pick(gaps, lane), 1.0) - standoff - _CAUTION * oncoming * line.horizon
        floor = inner(gradient, state.velocity) - room / max(pick(line.times, lane), model.response)
        out.floors[index] = min(floor, max(-room, 0.0) / line.horizon)
        is_near = pick(gaps, 0) < _PUSHED * standoff or (oncoming > 0.0 and out.floors[index] > 0.0)
        is_pushed |= contact.second == 0 and is_near
    return is_pushed


@shared
def _add_gradient(
    chain: Chain, frames: Span, lane: int, frame: int, push: tuple[Vec, Vec, float], gradient: Span
) -> None:
    """Add how fast each joint moves a point on a frame along a normal, times a sense."""
    point, normal, sense = push
    while frame > 0:
        stage, (_, _, axis, origin) = chain.stages[frame - 1], frame_in_lane(frames, frame, lane)
        motion = axis if stage.prismatic else cross(axis, sub(point, origin))
        gradient[stage.variable] += sense * stage.ratio * dot(motion, normal)
        frame = stage.parent
