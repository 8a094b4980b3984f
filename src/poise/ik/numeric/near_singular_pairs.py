"""Near a singularity solutions come in close pairs, and seeds tend to find the same one of the two."""

import math

from poise.compute.driver import lane_scratch
from poise.compute.lanes import Mask, Real, Span, any_lane, like, shared, subroutine, where
from poise.compute.linear import Twist, load_twist, solve, twist_dot
from poise.compute.vectors import dot, scale
from poise.ik.numeric.levenberg_marquardt import Work, default_inverse_weight, gram_factors, linearise
from poise.ik.tasks import Task
from poise.model.chain import Chain

#: The step (rad) that measures the curvature of the error.
_PROBE = 0.02
#: No arm's Jacobian changes faster than this, in its typical lengths for each radian.
_STEEPEST = 8.0


@shared
def find_near_singular_pairs(
    chain: Chain, task: Task, work: Work, solved: Mask, farthest: Real
) -> tuple[Mask, Real]:
    """Move solutions to where the other of each pair should be, if that is no farther than `farthest`.

    Along the Jacobian's weakest direction the error is about sigma t + curvature t^2 / 2, whose other root
    is the second solution. Returns the lanes that moved, and sigma.
    """
    linearise(chain, task, work)
    return move_to_pairs(chain, task, work, solved, farthest)


@subroutine
def move_to_pairs(chain: Chain, task: Task, work: Work, solved: Mask, farthest: Real) -> tuple[Mask, Real]:
    """The same, where the work already holds the Jacobian."""
    size = len(work.q)
    origin, direction = lane_scratch(size), lane_scratch(size)
    weakest, sigma = _weakest(task, work, direction)
    if not any_lane(solved & (2.0 * sigma < _STEEPEST * farthest)):
        return sigma < 0.0, sigma
    for j in range(size):
        origin[j] = work.q[j]
        work.q[j] += _PROBE * direction[j]
    linearise(chain, task, work)
    probed = -twist_dot(weakest, load_twist(work.columns, size))
    distance = -sigma * _PROBE * _PROBE / (probed - sigma * _PROBE)
    moved = solved & (abs(distance) < farthest)
    for j in range(size):
        work.q[j] = origin[j] + where(moved, distance * direction[j], 0.0)
    return moved, sigma


@shared
def _weakest(task: Task, work: Work, direction: Span) -> tuple[Twist, Real]:
    """The least singular value and its wrench, by inverse iteration. Fills in its motion of the joints."""
    zero = like(work.q[0], 0.0)
    for j in range(len(work.q)):
        work.inverse_weight[j] = like(zero, default_inverse_weight(task, j))
    factors = gram_factors(task, work, 0, zero)
    wrench, area = like(zero, ((0.31, 0.53, -0.47), (0.59, -0.37, 0.41))), task.length * task.length
    for _ in range(3):
        force, torque = solve(factors, (scale(wrench[0], area), wrench[1]))
        share = 1.0 / math.sqrt(area * dot(force, force) + dot(torque, torque))
        wrench = scale(force, share), scale(torque, share)
    squared = like(zero, 1e-300)
    for j in range(len(work.q)):
        push = twist_dot(load_twist(work.columns, j), wrench)
        direction[j] = work.inverse_weight[j] * push
        squared += direction[j] * push
    sigma = math.sqrt(squared)
    for j in range(len(work.q)):
        direction[j] = direction[j] / sigma
    return wrench, sigma
