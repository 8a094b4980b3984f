"""Finds the way out for an arm that an obstacle has been put on.

Each tick tries eight postures that shift the colliding link, farther from tick to tick. One will do if the
whole arm is free in it, and if nothing touches on the way there that isn't in or past that obstacle already.
With none, the arm stays.
"""

import math

from poise.collision.batch import Cell
from poise.collision.contacts import along_axes
from poise.collision.continuous import CONTACT, Budget, Proof, prove_lines
from poise.collision.distance import TOUCH, least_gap
from poise.compute.driver import first_lane, float_scratch, lane_numbers, lane_scratch, least
from poise.compute.lanes import WIDTH, Real, Row, Span, any_lane, like, shared, subroutine, where
from poise.compute.linear import (
    add_outer,
    diagonal,
    factorise,
    load_twist,
    solve,
    store_twist,
    twist_advance,
    twist_dot,
)
from poise.compute.rows import store_row
from poise.compute.vectors import ZERO, Vec, cross, load_frame, load_vec, place, scale, sub
from poise.ik.numeric.levenberg_marquardt import default_inverse_weight
from poise.model.kinematics import frame_scratch_size, link_frames
from poise.planning.moves.search_space import squared_travel
from poise.planning.servo.state import ServoModel, ServoState

#: The first shift (m). It doubles every other tick, so many times.
_FIRST_SHIFT, _DOUBLINGS = 0.002, 8
#: The gap (m) that the arm must have there.
_CLEAR = 0.0004
#: Keeps the joints' moves small where the link can hardly go that way, in units of the arm's typical length.
_DAMPING = 0.02
#: The link's speed (m/s) on its way out.
_SPEED = 0.25
_BUDGET = Budget(40, WIDTH)


@subroutine
def update_escape(model: ServoModel, state: ServoState, lenient: Cell, cluster: int) -> None:
    """Seek the posture to back away to, or see that it is still free. The lenient cell lets the
    contacts pass.
    """
    (chain, arm, obstacles), progress, n = model.cell, state.progress[0], len(state.q)
    q, frames, lanes = lane_scratch(n), lane_scratch(frame_scratch_size(chain)), lane_numbers()
    if progress.escapes:
        for j in range(n):
            q[j] = like(lanes, state.detour_end[j])
        link_frames(chain, q, frames)
        progress.escapes = any_lane(
            least_gap(arm, obstacles, frames, where(lanes == 0.0, TOUCH, -1.0), 0.0)[0] > 0.0
        )
        progress.escape_tries *= progress.escapes
        return
    tries, progress.escape_tries = progress.escape_tries, (progress.escape_tries + 1) % (2 * _DOUBLINGS)
    distance = _FIRST_SHIFT * (1 << tries // 2)
    shifts = scale(_along_diagonals(lanes) if tries % 2 else along_axes(lanes), distance)
    _shift(model, state, arm.clusters[cluster], shifts, q, frames)
    link_frames(chain, q, frames)
    gaps = least_gap(arm, obstacles, frames, like(lanes, min(distance, 10 * _CLEAR)), _CLEAR)[0]
    contact = float_scratch(1)
    for _ in range(2):
        if any_lane(gaps > _CLEAR) and not progress.escapes:
            lane = first_lane(gaps == -least(-gaps))
            store_row(q, lane, state.detour_end)
            prove_lines(
                lenient,
                Proof(CONTACT.keep, CONTACT.slack, 1.0),
                state.q,
                state.detour_end,
                state.q[:0],
                contact,
                _BUDGET,
            )
            progress.escape_speed = _SPEED / distance * math.sqrt(squared_travel(state.q, state.detour_end))
            progress.escapes, gaps = contact[0] == math.inf, where(lanes == lane, 0.0, gaps)


@shared
def _shift(model: ServoModel, state: ServoState, cluster: Row, shifts: Vec, q: Span, frames: Span) -> None:
    """Write the postures that shift a cluster's centre, by a step of damped least squares."""
    chain, joints, zero = model.cell.chain, model.task.joints, like(shifts[0], ZERO)
    columns, frame = lane_scratch(6 * len(q)), cluster.carrier
    for j in range(len(q)):
        q[j] = like(shifts[0], state.q[j])
        store_twist(columns, j, (zero, zero))
    link_frames(chain, q, frames)
    centre = place(load_frame(frames, frame), model.cell.arm.solids[cluster.envelope].frame[3])
    while frame > 0:
        stage, axis = chain.stages[frame - 1], load_vec(frames, 4 * frame + 2)
        motion = axis if stage.prismatic else cross(axis, sub(centre, load_vec(frames, 4 * frame + 3)))
        store_twist(
            columns,
            stage.variable,
            twist_advance(load_twist(columns, stage.variable), (motion, zero), stage.ratio),
        )
        frame = stage.parent
    damping = like(shifts[0], _DAMPING * model.task.length * model.task.length)
    gram = diagonal(((damping, damping, damping), (damping, damping, damping)))
    for j in range(len(q)):
        gram = add_outer(gram, load_twist(columns, j), like(damping, default_inverse_weight(model.task, j)))
    force = solve(factorise(gram), (shifts, zero))
    for j in range(len(q)):
        value = q[j] + default_inverse_weight(model.task, j) * twist_dot(load_twist(columns, j), force)
        q[j] = min(max(value, joints[j].lower), joints[j].upper)


@shared
def _along_diagonals(lanes: Real) -> Vec:
    x, y, z = along_axes(lanes)
    size = 3.0**-0.5
    return (
        size * (x + y + z),
        where((abs(lanes - 2.5) < 1.0) | (lanes > 5.0), size, -size),
        where(lanes > 3.0, size, -size),
    )
