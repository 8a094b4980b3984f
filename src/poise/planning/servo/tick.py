"""One tick of a servo: the velocity that it would like, and the one that it can prove safe."""

import math

from poise.collision.batch import Cell
from poise.collision.continuous import CONTACT, Budget, Proof, prove_lines
from poise.collision.distance import TOUCH, least_gap
from poise.compute.driver import float_scratch, lane_numbers, lane_scratch
from poise.compute.kernel import Kernel
from poise.compute.lanes import Span, any_lane, shared, subroutine, where
from poise.compute.quadratic import Inequalities, Quadratic, inner, minimise
from poise.compute.rows import load_rows
from poise.ik.numeric.levenberg_marquardt import work_from_scratch, work_scratch_size
from poise.model.kinematics import frame_scratch_size, link_frames
from poise.model.poses import is_pose
from poise.planning.moves.search_space import squared_travel
from poise.planning.servo.avoidance import LOOKOUT, OWN_STANDOFF, STANDOFF, avoid, lanes_for, with_allowed
from poise.planning.servo.detour import update_detour
from poise.planning.servo.objective import Errors, tool_motion, write_nearness, write_objective
from poise.planning.servo.state import (
    BACKING_AWAY,
    BLOCKED,
    BRAKING,
    IN_COLLISION,
    MAX_CONTACTS,
    MOVING,
    NO_TARGET,
    OUT_OF_REACH,
    TRACKING,
    ServoModel,
    ServoState,
    is_scene_moving,
    longest_share,
    look_ahead,
)
from poise.planning.servo.target_motion import is_target_moving, observe_targets

#: A tool this near (m, rad) is on its target.
_ON_TARGET, _ALIGNED = 0.002, 0.02
#: The arm is stuck if a step would close less than this share of its error. At the second, it stops.
_STUCK, _AT_REST = 0.03, 2e-3
#: With a still target and scene, the arm also stops once it has crept for so long (s) and gained no more.
_PATIENCE = 0.4
#: A detour is sought so often (s).
_SEARCH_PERIOD = 0.02
#: A line must be proven with so many postures, or fewer near a body, where each test takes longer. An arm
#: that needs more slows down, which bounds the time of a tick.
_POSTURES, _NEAR_POSTURES = 24, 12
#: After a line has failed, the braking time is held to this share of what it was, and grows at this rate.
_SLOWING, _RECOVERY = 0.9, 0.25
#: A smaller step (rad or m) is no motion.
_NEGLIGIBLE = 1e-9


@Kernel
def tick_kernel(model: ServoModel, state: ServoState, poses: Span, q: Span) -> bool:
    """Advance the state, and write the posture. No poses mean no target. Returns whether they were valid."""
    n, progress = len(state.q), state.progress[0]
    for tip in range(len(poses) // 16):
        if not is_pose(poses, tip):
            return False
    progress.time, progress.scene_age = progress.time + model.dt, progress.scene_age + model.dt
    if len(poses):
        observe_targets(state, poses, model.dt)
    else:
        progress.age, progress.detour = math.inf, 0
    velocity, floors = float_scratch(n), float_scratch(MAX_CONTACTS)
    inequalities, (chain, arm, obstacles) = (
        Inequalities(float_scratch(MAX_CONTACTS * n), floors[:0]),
        model.cell,
    )

    status, is_safe = TRACKING, False
    if not (progress.contacts or progress.escapes):
        status = _propose(model, state, inequalities, len(poses) > 0, velocity)
        wider = Cell(
            chain,
            arm,
            with_allowed(
                obstacles,
                obstacles.allowed,
                obstacles.margin + STANDOFF - OWN_STANDOFF + LOOKOUT * is_scene_moving(state),
            ),
        )
        is_safe = _is_line_free(
            model, wider, state.q, velocity, look_ahead(model, velocity), OWN_STANDOFF, _NEAR_POSTURES
        )
    if is_safe:
        progress.longest_stop = math.inf
        for cluster in range(min(arm.exposed, len(state.oncoming))):
            state.oncoming[cluster] = 0.0
    else:
        status, colliding = avoid(model, state, Inequalities(inequalities.gradients, floors))
        progress.detour &= not colliding
        inequalities = Inequalities(inequalities.gradients, floors[: progress.contacts])
        status = max(
            status, _propose(model, state, inequalities, len(poses) > 0 and status != IN_COLLISION, velocity)
        )
        cell = Cell(
            chain,
            arm,
            with_allowed(obstacles, model.allowed if colliding else obstacles.allowed, obstacles.margin),
        )
        is_safe = _is_line_free(
            model,
            cell,
            state.q,
            velocity,
            _braking_span(model, velocity),
            CONTACT.keep,
            _NEAR_POSTURES if progress.contacts else _POSTURES,
        )
        progress.longest_stop += _RECOVERY * model.dt
    if not is_safe:
        stop = longest_share(state.velocity, model.limits.max_acceleration)
        progress.longest_stop = max(_SLOWING * min(stop, progress.longest_stop), 0.1 * model.dt)
        status = max(status, BLOCKED if stop <= model.dt else MOVING)
        for j in range(n):
            velocity[j] = state.velocity[j] * (1.0 - model.dt / max(stop, model.dt))
    if progress.scene_changed:
        progress.scene_changed, progress.scene_age = 0, 0.0
    if status != IN_COLLISION:
        progress.escape_tries = 0
    for j in range(n):
        state.velocity[j] = velocity[j]
        q[j] = state.q[j] = min(
            max(state.q[j] + model.dt * velocity[j], model.limits.lower[j]), model.limits.upper[j]
        )
    if not is_safe or status == IN_COLLISION:  # the old line was proven in the scene of its own time
        status = IN_COLLISION if _collides(model, state.q) else min(status, BACKING_AWAY)
    if status != IN_COLLISION and math.sqrt(inner(velocity, velocity)) < 0.1 * progress.escape_speed:
        progress.escapes = 0
    progress.status = status
    return True


@subroutine
def _collides(model: ServoModel, posture: Span) -> bool:
    (chain, arm, obstacles), lanes = model.cell, lane_numbers()
    q, frames = lane_scratch(len(posture)), lane_scratch(frame_scratch_size(chain))
    load_rows(posture, 0, q)
    link_frames(chain, q, frames)
    return not any_lane(least_gap(arm, obstacles, frames, where(lanes == 0.0, TOUCH, -1.0), 0.0)[0] > 0.0)


@shared
def _braking_span(model: ServoModel, velocity: Span) -> float:
    """One tick at a velocity, and then braking to rest, go as far as the velocity does in this time."""
    stop = max(longest_share(velocity, model.limits.max_acceleration), 1e-300)
    ticks = float(int(stop / model.dt))
    return model.dt * (ticks + 1.0) * (1.0 - 0.5 * ticks * model.dt / stop)


@subroutine
def _is_line_free(
    model: ServoModel, cell: Cell, q: Span, velocity: Span, seconds: float, keep: float, postures: int
) -> bool:
    """Whether the arm can brake within its limits, and keep a velocity for a time without a collision."""
    end, contact, span = float_scratch(len(q)), float_scratch(1), _braking_span(model, velocity)
    for j in range(len(q)):
        if not model.limits.lower[j] - 1e-15 <= q[j] + span * velocity[j] <= model.limits.upper[j] + 1e-15:
            return False
        end[j] = q[j] + seconds * velocity[j]
    budget = Budget(postures, lanes_for(model, velocity, seconds))
    prove_lines(cell, Proof(keep, CONTACT.slack, 1.0), q, end, q[:0], contact, budget)
    return contact[0] == math.inf


@subroutine
def _propose(
    model: ServoModel, state: ServoState, inequalities: Inequalities, follows: bool, velocity: Span
) -> int:
    """Write a velocity that one tick's acceleration can reach. Returns a status."""
    n, limits, status = len(state.q), model.limits, NO_TARGET
    cost, wanted = (
        Quadratic(float_scratch(n * n), float_scratch(n), float_scratch(n), float_scratch(n)),
        float_scratch(n),
    )
    for j in range(n):
        wanted[j] = 0.0
    if follows:
        status = _wanted_velocity(model, state, inequalities, cost, wanted)
    elif state.progress[0].escapes:
        _escape_velocity(model, state, wanted)
    for j in range(n):
        wanted[j] -= state.velocity[j]
    share = model.dt / max(longest_share(wanted, limits.max_acceleration), model.dt)
    horizon = look_ahead(model, state.velocity)
    for j in range(n):
        velocity[j], change = state.velocity[j] + share * wanted[j], limits.max_acceleration[j] * model.dt
        slowest, fastest = state.velocity[j] - change, state.velocity[j] + change
        down, up = (limits.lower[j] - state.q[j]) / horizon, (limits.upper[j] - state.q[j]) / horizon
        cost.lower[j] = min(max(max(down, -limits.max_velocity[j]), slowest), fastest)
        cost.upper[j] = max(min(min(up, limits.max_velocity[j]), fastest), slowest)
    write_nearness(model, velocity, cost)
    minimise(cost, inequalities, velocity)
    for j in range(n):
        is_still = abs(velocity[j]) < _NEGLIGIBLE and cost.lower[j] <= 0.0 <= cost.upper[j]
        velocity[j] = 0.0 if is_still else velocity[j]
    return status


@shared
def _horizon_of(model: ServoModel, step: Span) -> float:
    """The time h in which to make a step, so that h = look_ahead(step / h)."""
    half = 0.5 * model.response
    return half + math.sqrt(
        half * half + longest_share(step, model.limits.max_acceleration) / (2.0 * BRAKING)
    )


@shared
def _seconds_for(model: ServoModel, state: ServoState, step: Span) -> float:
    """The horizon, or more if a speed limit or the longest stop says so."""
    braking = longest_share(step, model.limits.max_acceleration) / state.progress[0].longest_stop
    return max(_horizon_of(model, step), longest_share(step, model.limits.max_velocity), braking)


@shared
def _escape_velocity(model: ServoModel, state: ServoState, velocity: Span) -> None:
    for j in range(len(velocity)):
        velocity[j] = state.detour_end[j] - state.q[j]
    seconds = max(
        _seconds_for(model, state, velocity),
        math.sqrt(squared_travel(state.q, state.detour_end)) / state.progress[0].escape_speed,
    )
    for j in range(len(velocity)):
        velocity[j] /= seconds


@shared
def _wanted_velocity(
    model: ServoModel, state: ServoState, inequalities: Inequalities, cost: Quadratic, velocity: Span
) -> int:
    """Write the velocity from which the arm could just brake on its target. Returns a status."""
    n, limits, progress, chain = len(state.q), model.limits, state.progress[0], model.cell.chain
    work, targets = (
        work_from_scratch(lane_scratch(work_scratch_size(chain)), chain),
        float_scratch(12 * len(chain.tips)),
    )
    errors, step, floors = (
        write_objective(model, state, work, targets, cost),
        velocity,
        float_scratch(len(inequalities.floors)),
    )
    was_on_detour = progress.detour
    if progress.detour:
        progress.detour = update_detour(model, state, work, targets)
    if progress.detour:
        for j in range(n):
            step[j] = state.detour_end[j] - state.q[j]
        write_nearness(model, step, cost)
    for j in range(n):
        cost.lower[j], cost.upper[j] = limits.lower[j] - state.q[j], limits.upper[j] - state.q[j]
    for i in range(len(floors)):
        floors[i] = inequalities.floors[i] * look_ahead(model, state.velocity)
    is_blocked = minimise(cost, Inequalities(inequalities.gradients, floors), step)

    closed = tool_motion(model, cost, Errors(0.0, 0.0, 0.0, 0.0) if progress.detour else errors, step)
    is_stuck, is_near = closed < _STUCK * errors.length, errors.distance < _ON_TARGET
    is_on_target = is_near and (errors.angle < _ALIGNED or model.rotation_weight < model.task.length)
    if is_on_target:
        for j in range(n if errors.distance < 0.1 * _ON_TARGET else 0):
            state.tracked[j] = state.q[j]
    elif is_stuck and is_blocked:
        progress.detour &= not is_target_moving(state)
    elif is_stuck and progress.time >= progress.next_search:
        progress.detour, progress.next_search = (
            update_detour(model, state, work, targets),
            progress.time + _SEARCH_PERIOD,
        )

    if progress.detour != was_on_detour:
        progress.least_error = math.inf

    progress.horizon, seconds = _horizon_of(model, step), _seconds_for(model, state, step)
    rests = closed < _AT_REST * errors.length + _NEGLIGIBLE and not is_target_moving(state)
    rests |= _has_stalled(model, state, _distance_left(model, state) if progress.detour else errors.length)
    for j in range(n):
        velocity[j] = 0.0 if rests else step[j] / seconds
    return (
        TRACKING
        if is_on_target
        else BLOCKED
        if is_blocked
        else OUT_OF_REACH
        if is_stuck and not progress.detour
        else MOVING
    )


@shared
def _has_stalled(model: ServoModel, state: ServoState, error: float) -> bool:
    """Between curved bodies, an arm that is pressed on could otherwise tremble for ever."""
    progress = state.progress[0]
    if progress.age == 0.0 or progress.scene_changed or error < (1.0 - _AT_REST) * progress.least_error:
        progress.least_error, progress.stalled = error, 0.0
    elif longest_share(state.velocity, model.limits.max_acceleration) < 2.0 * model.response:
        progress.stalled += model.dt
    return progress.stalled > _PATIENCE + 4.0 * model.response


@shared
def _distance_left(model: ServoModel, state: ServoState) -> float:
    return model.task.length * math.sqrt(squared_travel(state.q, state.detour_end))
