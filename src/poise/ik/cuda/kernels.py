"""The GPU's small kernels, each with a thread for a try, and the CPU's own step, descent and final check.

Only the check knows of collisions, so the others need few registers. A try's memory holds its best answer as
a row, then the posture to check next, and then the last one that was blocked.
"""

import math
from typing import NamedTuple

from poise.compute.lanes import WIDTH, Span, shared
from poise.ik.joint_bounds import random_posture, set_bounds, travel
from poise.ik.numeric.levenberg_marquardt import LMOptions, solve_lm, work_scratch_size
from poise.ik.numeric.null_space.minimize_travel import THOROUGH, minimize_travel
from poise.ik.numeric.seeds import NEAR, radius_of, sample_seeds
from poise.ik.search_state import (
    SearchState,
    begin_search,
    finish_search,
    is_valid_input,
    load_targets,
    scalar_scratch_size,
    state_from_scratch,
    submit_candidates,
)
from poise.ik.tasks import Problem, Task
from poise.ik.validate import FOUND, JOINTS, OPEN, STATUS, TRAVEL, UNSOLVABLE
from poise.model.chain import Chain

#: The status of a target or start that is not valid.
INVALID = -1.0
#: A bisection ends when its two postures are this near (rad).
_FINEST = 1e-4


class Arm(NamedTuple):
    """A problem without its collisions."""

    chain: Chain
    task: Task


class Stage(NamedTuple):
    """Tries `first` to `first + width` of the `open` targets, or at the outset, of all."""

    poses: Span
    starts: Span
    rows: Span
    open: Span
    first: int
    width: int
    tries: Span


@shared
def try_size(joints: int) -> int:
    return JOINTS + 3 * joints


def iteration_room(chain: Chain) -> int:
    """A thread's scratch, less the frames that only the check needs."""
    return scalar_scratch_size(chain) + work_scratch_size(chain) + 4 * chain.size


@shared
def _target(stage: Stage, slot: int) -> int:
    return stage.open[slot] if len(stage.open) else slot


@shared
def _state_of(chain: Chain, stage: Stage, index: int, room: Span) -> SearchState:
    scalars = scalar_scratch_size(chain)
    return state_from_scratch(
        chain, room[scalars:], room[:scalars], stage.tries[index * try_size(chain.size) :]
    )


@shared
def _resumed(chain: Chain, task: Task, stage: Stage, index: int, room: Span) -> SearchState:
    """A try's state, with the posture that it left to be checked."""
    state, target, size = (
        _state_of(chain, stage, index, room),
        _target(stage, index // stage.width),
        chain.size,
    )
    load_targets(task, state.work, stage.poses, target, state.targets)
    set_bounds(task.joints, stage.starts[target * size : (target + 1) * size], state.bounds)
    for j in range(size):
        state.work.q[j] = state.row[JOINTS + size + j]
    return state


@shared
def _keep_posture(state: SearchState, place: int) -> None:
    """Copy the work's joints to the posture to check (1), or to the blocked one (2)."""
    size = len(state.work.q)
    for j in range(size):
        state.row[JOINTS + place * size + j] = state.work.q[j]


@shared
def _best_so_far(stage: Stage, index: int, size: int) -> float:
    return (
        stage.rows[_target(stage, index // stage.width) * (JOINTS + size) + TRAVEL]
        if stage.first
        else math.inf
    )


@shared
def seed_body(index: int, room: Span, arguments: tuple[Arm, Stage]) -> int:
    """Draw a try's first posture. Lists the try unless its target is known to have no answer."""
    (chain, task), stage = arguments
    state, number = _state_of(chain, stage, index, room), stage.first + index % stage.width
    target, nearest = _target(stage, index // stage.width), len(stage.starts) > 0
    state.row[STATUS], state.row[TRAVEL] = OPEN, math.inf
    if not is_valid_input(chain, stage.poses, stage.starts, target):
        state.row[STATUS] = INVALID
    if state.row[STATUS] == INVALID or not begin_search(task, state, stage.poses, stage.starts, target):
        return -1
    if nearest:
        sample_seeds(
            task, state, number // WIDTH, float(number % WIDTH), _best_so_far(stage, index, chain.size)
        )
    else:
        random_posture(task.joints, state.bounds, task.counter + number, state.work.q)
    _keep_posture(state, 1)
    return index


@shared
def iterate_body(slot: int, room: Span, arguments: tuple[Arm, Stage, Span]) -> int:
    """Solve from a try's posture. Lists the try if it converges."""
    (chain, task), stage, chosen = arguments
    state, number = _resumed(chain, task, stage, chosen[slot], room), stage.first + chosen[slot] % stage.width
    options = LMOptions(3.0 + number // 64, number >= WIDTH or not len(stage.starts), 0.0)
    converged = solve_lm(chain, task, state.bounds, state.work, True, options)
    _keep_posture(state, 1)
    return chosen[slot] if converged else -1


@shared
def check_body(slot: int, room: Span, arguments: tuple[Problem, Stage, Span]) -> int:
    """Keep a try's best posture. Lists the try if it has an answer, and a nearer one is blocked."""
    problem, stage, chosen = arguments
    state, size = (
        _resumed(problem.cell.chain, problem.task, stage, chosen[slot], room),
        problem.cell.chain.size,
    )
    if not submit_candidates(problem, state, True):
        _keep_posture(state, 2)
    finish_search(state, len(stage.starts) > 0)
    apart = 0.0
    for j in range(size if state.row[STATUS] >= FOUND else 0):
        apart = max(apart, abs(state.row[JOINTS + j] - state.row[JOINTS + 2 * size + j]))
    return chosen[slot] if apart > _FINEST else -1


@shared
def descend_body(slot: int, room: Span, arguments: tuple[Arm, Stage, Span]) -> int:
    """Minimise a solution's travel. Lists the try if that could beat the target's best."""
    (chain, task), stage, chosen = arguments
    state = _resumed(chain, task, stage, chosen[slot], room)
    descended = minimize_travel(chain, task, state.bounds, state.work, state.null_space, True, THOROUGH)
    _keep_posture(state, 1)
    _keep_posture(state, 2)
    is_nearer = travel(task.joints, state.bounds, state.work.q) < _best_so_far(
        stage, chosen[slot], chain.size
    )
    return chosen[slot] if descended and is_nearer else -1


@shared
def bisect_body(slot: int, room: Span, arguments: tuple[Arm, Stage, Span]) -> int:
    """Solve from halfway between a try's answer and its blocked posture. Lists the try if it converges."""
    (chain, task), stage, chosen = arguments
    state = _resumed(chain, task, stage, chosen[slot], room)
    for j in range(chain.size):
        state.work.q[j] = 0.5 * (state.row[JOINTS + j] + state.row[JOINTS + 2 * chain.size + j])
    converged = solve_lm(chain, task, state.bounds, state.work, True, LMOptions(3.0, False, 0.0))
    _keep_posture(state, 1)
    return chosen[slot] if converged else -1


@shared
def choose_body(slot: int, room: Span, arguments: tuple[Task, Stage]) -> int:
    """Take the best of a target's tries. Lists the target if it needs another stage."""
    task, stage = arguments
    size, target = len(task.joints), _target(stage, slot)
    row = stage.rows[target * (JOINTS + size) :]
    for number in range(stage.width):
        candidate = stage.tries[(slot * stage.width + number) * try_size(size) :]
        nearer = candidate[STATUS] >= FOUND and candidate[TRAVEL] < row[TRAVEL]
        if stage.first + number == 0 or nearer or (row[STATUS] < FOUND and candidate[STATUS] > row[STATUS]):
            for k in range(JOINTS + size):
                row[k] = candidate[k]
    if row[STATUS] == INVALID or row[STATUS] == UNSOLVABLE:
        return -1
    far = len(stage.starts) > 0 and stage.first == 0 and radius_of(task, row[TRAVEL]) >= NEAR
    return target if row[STATUS] < FOUND or far else -1


@shared
def close_body(target: int, room: Span, arguments: tuple[int, Span]) -> int:
    """Blank the row of a target that failed, and list it."""
    size, rows = arguments
    row = rows[target * (JOINTS + size) :]
    if row[STATUS] >= FOUND:
        return -1
    for k in range(STATUS + 1, JOINTS + size):
        row[k] = math.nan
    return target
