"""The step of the joints that would close the tools' errors, as the cost of a quadratic program.

It is a Levenberg-Marquardt step. Its damping is the error times the arm's length, which is about the
curvature that the Jacobian leaves out. So the arm comes to rest at a singularity, where a plain step would
swing through it.
"""

import math
from typing import NamedTuple

from poise.compute.lanes import Span, like, pick, shared, subroutine
from poise.compute.linear import load_twist
from poise.compute.quadratic import Quadratic, inner
from poise.compute.vectors import advance, norm, scale, store_frame, unrotate
from poise.ik.numeric.levenberg_marquardt import Work, columns_offset, linearise
from poise.ik.search_state import aim_at
from poise.planning.servo.state import ServoModel, ServoState

#: In units of the arm's typical length: the largest error that a step aims to close, and the least damping.
_LARGEST_ERROR, _LEAST_DAMPING = 2.0, 1e-6


class Errors(NamedTuple):
    """The largest distance (m) and angle (rad) from a target, and the weighted length of all errors."""

    distance: float
    angle: float
    length: float
    damping: float


@subroutine
def write_objective(
    model: ServoModel, state: ServoState, work: Work, targets: Span, cost: Quadratic
) -> Errors:
    """Write the cost's A and b. The step aims at where the targets will be after the arm's horizon."""
    task, n, lead = model.task, len(state.q), max(state.progress[0].horizon, model.response) - model.dt
    for tip in range(len(task.goals)):
        store_frame(targets, tip, state.targets[tip].pose)
    for j in range(n):
        work.q[j], cost.b[j] = like(work.q[j], state.q[j]), 0.0
    for at in range(n * n):
        cost.A[at] = 0.0
    aim_at(task, work, targets)
    linearise(model.cell.chain, task, work)
    distance = angle = squares = 0.0
    weight = model.rotation_weight * model.rotation_weight
    for tip in range(len(task.goals)):
        goal, target, columns = task.goals[tip], state.targets[tip], work.columns[columns_offset(work, tip) :]
        shift, turn = pick(load_twist(columns, n), 0)
        distance, angle = max(distance, norm(shift)), max(angle, norm(turn))
        shift = scale(shift, min(_LARGEST_ERROR * task.length / max(norm(shift), 1e-100), 1.0))
        squares += norm(shift) ** 2 + weight * norm(turn) ** 2
        shift = advance(shift, unrotate(target.pose, target.twist[0]), lead)
        turn = advance(turn, unrotate(target.pose, target.twist[1]), lead)
        errors = shift[0], shift[1], shift[2], turn[0], turn[1], turn[2]
        weights = 1.0, 1.0, 1.0, weight * goal.tilt, weight * goal.tilt, weight * goal.spin
        for row in range(6):
            for j in range(goal.first, goal.last):
                weighted = weights[row] * pick(columns[6 * j + row], 0)
                cost.b[j] += weighted * errors[row]
                for k in range(goal.first, goal.last):
                    cost.A[j * n + k] += weighted * pick(columns[6 * k + row], 0)
    damping = task.length * (min(distance, _LARGEST_ERROR * task.length) + _LEAST_DAMPING * task.length)
    damping += 0.25 * weight * angle
    for j in range(n):
        cost.A[j * n + j] += damping / (task.joints[j].unit * task.joints[j].unit)
    return Errors(distance, angle, math.sqrt(squares), damping)


@shared
def tool_motion(model: ServoModel, cost: Quadratic, errors: Errors, step: Span) -> float:
    """How far a step moves the tools, weighted as their errors are."""
    total = 0.0
    for j in range(len(step)):
        damped = errors.damping * step[j] / (model.task.joints[j].unit * model.task.joints[j].unit)
        total += step[j] * (inner(cost.A[j * len(step) :], step) - damped)
    return math.sqrt(max(total, 0.0))


@shared
def write_nearness(model: ServoModel, wanted: Span, cost: Quadratic) -> None:
    """Write the cost of being far from some wanted joint values."""
    n = len(wanted)
    for j in range(n):
        weight = (model.task.length / model.task.joints[j].unit) ** 2
        for k in range(n):
            cost.A[j * n + k] = weight * (j == k)
        cost.b[j] = weight * wanted[j]
