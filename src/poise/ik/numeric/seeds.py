"""Where a search begins its tries."""

import math

from poise.compute.lanes import WIDTH, Mask, Real, shared, where
from poise.ik.joint_bounds import JointBounds, clamp, random_value, travel
from poise.ik.numeric.levenberg_marquardt import Work, default_inverse_weight
from poise.ik.search_state import SearchState
from poise.ik.tasks import Task

#: A move under this (rad) needs only the first round of seeds.
NEAR = 0.25


@shared
def radius_of(task: Task, distance: float) -> float:
    """The most that a joint can move (rad) within some travel."""
    radius = 0.0
    for j in range(len(task.joints)):
        radius = max(radius, distance / (task.joints[j].unit * math.sqrt(task.joints[j].weight) + 1e-300))
    return radius


@shared
def sample_seeds(task: Task, state: SearchState, rounds: int, lanes: Real, bound: float) -> None:
    """Random seeds within a travel of `bound`. The first round has the start, and postures near it."""
    bounds, q = state.bounds, state.work.q
    for j in range(len(q)):
        radius = bound if rounds else 0.05 * task.joints[j].unit * math.sqrt(task.joints[j].weight)
        q[j] = random_value(task.joints, bounds, j, task.counter + rounds * WIDTH + lanes, radius)
    share = min(bound / (travel(task.joints, bounds, q) + 1e-300), 1.0) if rounds else min(lanes, 1.0)
    for j in range(len(q)):
        q[j] = clamp(bounds, j, bounds.start[j] + share * (q[j] - bounds.start[j]))


@shared
def reseed(task: Task, bounds: JointBounds, work: Work, attempt: Real, fresh: Mask) -> None:
    """Give some lanes the random postures of their numbered tries."""
    for j in range(len(work.q)):
        work.q[j] = where(
            fresh, random_value(task.joints, bounds, j, task.counter + attempt, math.inf), work.q[j]
        )
        work.inverse_weight[j] = where(fresh, default_inverse_weight(task, j), work.inverse_weight[j])
