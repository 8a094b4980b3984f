"""The solver's step: Levenberg-Marquardt on the tools' errors, within the joint limits.

It works in each target's own frame, where the error is the tool's pose, and where a goal that leaves spin or
all of rotation free just drops rows. With W the joints' weights, a step is

    dq = inv(W) J.T inv(J inv(W) J.T + damping) error,

and a joint that presses on a limit has an inverse weight of zero until it pulls away again.

Several tips share joints, which couples their rows of J. Gram-Schmidt makes each tip's six rows orthogonal to
those of the tips before it. Each tip is then a 6 x 6 system of its own, and the steps add up.
"""

import math
from typing import NamedTuple

from poise.compute.lanes import (
    Mask,
    Real,
    Row,
    Span,
    any_lane,
    like,
    linked,
    negate,
    shared,
    subroutine,
    where,
)
from poise.compute.linear import (
    Factors,
    add_outer,
    diagonal,
    factorise,
    load_twist,
    solve,
    store_twist,
    twist_advance,
    twist_dot,
)
from poise.compute.vectors import (
    IDENTITY,
    ZERO,
    Frame,
    Vec,
    compose,
    dot,
    load_frame,
    rotate,
    scale,
    squared_distance,
)
from poise.ik.joint_bounds import JointBounds, clamp, nearest_turn
from poise.ik.tasks import Task
from poise.model.chain import Chain
from poise.model.kinematics import forward, frame_scratch_size, jacobian, tool_frame

#: The damping is this times the residual, which keeps convergence quadratic, even at singularities.
DAMPING = 0.03
#: Keeps the system definite at a singularity, once the residual is zero.
_LEAST_DAMPING = 1e-14
#: Only a prismatic joint can close a larger residual than this, and more damping would make it crawl.
_FAR = 100.0
#: A row with this much damping has no effect.
_DROPPED = 1e30
#: Below this residual, slow progress is taken for a nearly singular valley and not for a local minimum.
_VALLEY = 1e-5


class Work(NamedTuple):
    """The reals that a step works on."""

    q: Span
    #: Each joint's inverse weight in this step, and what it is multiplied by to give the joint's move.
    inverse_weight: Span
    push: Span
    #: For each tip, a twist for each joint and then the tip's error.
    columns: Span
    #: The links' frames as the first target sees them, so frame 0 is the inverse of that target.
    frames: Span
    #: For each tip after the first, the first target as its own target sees it.
    other_targets: Span


class LMOptions(NamedTuple):
    #: How often a lane may fail to make progress before it is given up.
    max_stalls: float
    #: Whether a joint may pass a limit by a whole turn, or else stays on its side.
    wrap_angles: bool
    #: The residual that will do, where the task's precision isn't needed yet.
    enough: float


@shared
def work_scratch_size(chain: Chain) -> int:
    return 3 * chain.size + len(chain.tips) * (6 * chain.size + 18) - 12 + frame_scratch_size(chain)


@shared
def work_from_scratch(scratch: Span, chain: Chain) -> Work:
    size = chain.size
    frames = 3 * size + len(chain.tips) * (6 * size + 6)
    targets = frames + frame_scratch_size(chain)
    return Work(
        scratch[:size],
        scratch[size : 2 * size],
        scratch[2 * size : 3 * size],
        scratch[3 * size : frames],
        scratch[frames:targets],
        scratch[targets:],
    )


@shared
def columns_offset(work: Work, tip: int) -> int:
    return tip * (6 * len(work.q) + 6)


@shared
def squared_chord(goal: Row, T_target_tool: Frame) -> Real:
    """(2 sin(angle / 2)) ** 2, for the angle by which a tool misses its goal."""
    tilt = squared_distance(T_target_tool[2], IDENTITY[2])
    if goal.spin:
        return 0.5 * (
            tilt
            + squared_distance(T_target_tool[0], IDENTITY[0])
            + squared_distance(T_target_tool[1], IDENTITY[1])
        )
    return goal.tilt * tilt


@shared
def _rotation_error(goal: Row, T_target_tool: Frame, chord: Real) -> Vec:
    """The axis that turns the tool towards its goal, as long as the chord."""
    x, y, z = T_target_tool[0], T_target_tool[1], T_target_tool[2]
    twice_sine = (
        (z[1] - y[2], x[2] - z[0], y[0] - x[1]) if goal.spin else (2.0 * z[1], -2.0 * z[0], 0.0 * z[2])
    )
    return scale(twice_sine, goal.tilt / math.sqrt(max(4.0 - chord, 1e-12)))


@linked()
def linearise(chain: Chain, task: Task, work: Work) -> tuple[tuple[Real, Real], Real]:
    """Fill in the Jacobians and errors at `work.q`.

    Returns the squares of the largest distance and chord, and the residual: the sum of all the squares, with
    distances in units of the arm's typical length.
    """
    forward(chain, work.q, work.frames)
    farthest, widest, residual = like(work.q[0], (0.0, 0.0, 0.0))
    for tip in range(len(task.goals)):
        goal, columns = task.goals[tip], work.columns[columns_offset(work, tip) :]
        tool = tool_frame(chain, work.frames, tip)
        jacobian(chain, work.frames, tip, tool[3], columns)
        if tip:
            T_own_first = load_frame(work.other_targets, tip - 1)
            tool = compose(T_own_first, tool)
            for j in range(goal.first, goal.last):
                linear, angular = load_twist(columns, j)
                store_twist(columns, j, (rotate(T_own_first, linear), rotate(T_own_first, angular)))
        distance, chord = dot(tool[3], tool[3]), squared_chord(goal, tool)
        rotation = _rotation_error(goal, tool, chord)
        store_twist(columns, len(work.q), (scale(tool[3], -1.0), rotation))
        farthest, widest = max(farthest, distance), max(widest, dot(rotation, rotation))
        residual += distance * (1.0 / (task.length * task.length)) + chord
    return (farthest, widest), residual


@shared
def gram_factors(task: Task, work: Work, tip: int, damping: Real) -> Factors:
    """The factors of J inv(W) J.T + damping, for one tip's rows."""
    goal, columns = task.goals[tip], work.columns[columns_offset(work, tip) :]
    linear = (damping + _LEAST_DAMPING) * (task.length * task.length)
    angular = damping + (_LEAST_DAMPING + task.rotation_damping)
    tilt = angular + (1.0 - goal.tilt) * _DROPPED
    matrix = diagonal(((linear, linear, linear), (tilt, tilt, angular + (1.0 - goal.spin) * _DROPPED)))
    for j in range(goal.first, goal.last):
        matrix = add_outer(matrix, load_twist(columns, j), work.inverse_weight[j])
    return factorise(matrix)


@shared
def least_squares(task: Task, work: Work, damping: Real, motion: Span, mobility: Span) -> None:
    """Fill in `work.push`, and project a motion of the joints, unless it is empty, into the null space.

    A joint whose inverse weight is zero takes no part in the motion. It has its `mobility` all the same, so
    that what is left of its motion tells whether it would leave its limit.
    """
    size = len(work.q)
    for j in range(size):
        work.push[j] = like(damping, 0.0)
    for tip in range(len(task.goals)):
        goal, columns = task.goals[tip], work.columns[columns_offset(work, tip) :]
        factors = gram_factors(task, work, tip, damping)
        force = solve(factors, load_twist(columns, size))
        for j in range(goal.first, goal.last):
            work.push[j] += twist_dot(load_twist(columns, j), force)
        if len(motion):
            twist = like(damping, (ZERO, ZERO))
            for j in range(goal.first, goal.last):
                moving = where(work.inverse_weight[j] > 0.0, motion[j], 0.0)
                twist = twist_advance(twist, load_twist(columns, j), moving)
            force = solve(factors, twist)
            for j in range(goal.first, goal.last):
                motion[j] -= mobility[j] * twist_dot(load_twist(columns, j), force)
        for later in range(tip + 1, len(task.goals)):
            if task.goals[later].first < goal.last:
                _orthogonalise(work, goal, columns, factors, work.columns[columns_offset(work, later) :])


@shared
def _orthogonalise(work: Work, goal: Row, columns: Span, factors: Factors, later: Span) -> None:
    """Take out of each of a later tip's rows, and its error, the part that this tip's rows account for."""
    size = len(work.q)
    for row in range(6):
        coupling = like(work.q[0], (ZERO, ZERO))
        for j in range(goal.first, goal.last):
            coupling = twist_advance(
                coupling, load_twist(columns, j), work.inverse_weight[j] * later[6 * j + row]
            )
        shares = solve(factors, coupling)
        for j in range(goal.first, goal.last):
            later[6 * j + row] -= twist_dot(load_twist(columns, j), shares)
        later[6 * size + row] -= twist_dot(load_twist(columns, size), shares)


@shared
def presses_on_limit(bounds: JointBounds, j: int, value: Real, push: Real) -> Mask:
    """Whether a joint is at a limit, and pushed against it."""
    return ((value <= bounds.lower[j]) & (push <= 0.0)) | ((value >= bounds.upper[j]) & (push >= 0.0))


@linked()
def step(task: Task, bounds: JointBounds, work: Work, damping: Real, moving: Mask, wrap_angles: bool) -> None:
    """Move the joints of some lanes towards the target. With `wrap_angles`, past a limit by a whole turn."""
    least_squares(task, work, damping, work.q[:0], work.q[:0])
    for j in range(len(work.q)):
        value = work.q[j] + work.inverse_weight[j] * work.push[j]
        value = clamp(bounds, j, nearest_turn(task.joints, bounds, j, value) if wrap_angles else value)
        work.q[j] = where(moving, value, work.q[j])
        pressing = presses_on_limit(bounds, j, value, work.push[j])
        work.inverse_weight[j] = where(pressing, 0.0, default_inverse_weight(task, j))


@shared
def damping_of(residual: Real) -> Real:
    return DAMPING * min(residual, _FAR)


@shared
def default_inverse_weight(task: Task, j: int) -> float:
    """Every joint moves alike in its own unit, unless it is locked."""
    joint = task.joints[j]
    return joint.unit * joint.unit * (joint.lower < joint.upper)


@shared
def progress(
    task: Task, errors: tuple[Real, Real], residual: Real, lowest: Real, stalls_left: Real
) -> tuple[Mask, Real, Real]:
    """Whether a lane has converged, its lowest residual so far, and the stalls that it has left.

    A step that fails to halve the lowest residual is a stall, or a quarter of one in a valley, where progress
    is not steady. A lane that runs out of them within the tolerances has converged too: that is as near as
    the arm gets.
    """
    stalls_left = stalls_left - where(residual < 0.5 * lowest, 0.0, where(lowest < _VALLEY, 0.25, 1.0))
    near = errors[0] < task.position_tolerance * task.position_tolerance
    aligned = errors[1] < task.rotation_tolerance * task.rotation_tolerance
    converged = (residual <= task.precision) | ((stalls_left < 0.0) & near & aligned)
    return converged, min(lowest, residual), stalls_left


@subroutine
def solve_lm(
    chain: Chain, task: Task, bounds: JointBounds, work: Work, active: Mask, options: LMOptions
) -> Mask:
    """Step the active lanes until each converges, or stalls too many times. Returns those that converged."""
    lowest, stalls_left = like(work.q[0], (math.inf, options.max_stalls))
    converged = active & negate(active)
    for j in range(len(work.q)):
        work.inverse_weight[j] = like(lowest, default_inverse_weight(task, j))
    while any_lane(active):
        errors, residual = linearise(chain, task, work)
        done, lowest, stalls_left = progress(task, errors, residual, lowest, stalls_left)
        done |= residual < options.enough
        converged |= active & done
        active &= negate(done) & (stalls_left >= 0.0)
        if any_lane(active):
            step(task, bounds, work, damping_of(residual), active, options.wrap_angles)
    return converged
