"""Any solution, for many targets at once: each lane works on a try of its own, and is refilled as it ends.

A target's tries are numbered, and the lowest-numbered one that passes the check wins. So when lanes with
nothing left to do take further tries of another lane's target, the answer doesn't change.
"""

import math
from typing import NamedTuple

from poise.compute.driver import first_lane, float_scratch, int_scratch, lane_numbers, lane_scratch
from poise.compute.kernel import Kernel
from poise.compute.lanes import (
    WIDTH,
    Mask,
    Real,
    Span,
    any_lane,
    like,
    negate,
    pick,
    put,
    shared,
    subroutine,
    where,
)
from poise.compute.rows import read_pose, store_row
from poise.compute.vectors import IDENTITY, invert, load_frame, store_frame
from poise.ik.joint_bounds import JointBounds, bounds_from_scratch, set_bounds
from poise.ik.numeric.levenberg_marquardt import (
    Work,
    damping_of,
    linearise,
    progress,
    step,
    work_from_scratch,
    work_scratch_size,
)
from poise.ik.numeric.seeds import reseed
from poise.ik.search_state import may_reach
from poise.ik.tasks import Problem, Task
from poise.ik.validate import BAD_INPUT, JOINTS, OPEN, STATUS, check, record_answer
from poise.model.chain import Chain
from poise.model.poses import is_pose, rigid

#: The targets that are in work at once, so that their bookkeeping stays in the cache.
_BLOCK = 512
#: A target is left to the thorough search after this many tries in a row that fail, or solutions that
#: collide.
_TRIES = 20
_REJECTIONS = 24
#: How often a try may fail to make progress.
_MAX_STALLS = 3.0
#: In place of a target: the lane has nothing to do.
_IDLE = -1.0


class TargetBlock(NamedTuple):
    """Some targets and their answers' rows; for each, its next try, the try at which it is given
    up, and its lowest try that has converged, or else that one.
    """

    targets: Span
    rows: Span
    next_try: Span
    last_try: Span
    first_converged: Span


@Kernel
def multistart_kernel(problem: Problem, poses: Span, starts: Span, answers: Span) -> int:
    """Write an answer for each pose that yields one quickly, and count the others. There are no starts."""
    chain, task = problem.cell.chain, problem.task
    work, bounds = (
        work_from_scratch(lane_scratch(work_scratch_size(chain)), chain),
        bounds_from_scratch(float_scratch(4 * chain.size)),
    )
    set_bounds(task.joints, starts, bounds)
    total, stride = len(poses) // 16, JOINTS + chain.size
    size = min(total, _BLOCK)
    targets, next_try, last_try, first_converged, waiting = (
        float_scratch(12 * size),
        int_scratch(size),
        int_scratch(size),
        int_scratch(size),
        int_scratch(size),
    )
    unsolved = 0
    for first in range(0, total, _BLOCK):
        size = min(total - first, _BLOCK)
        block = TargetBlock(targets, answers[first * stride :], next_try, last_try, first_converged)
        count = 0
        for index in range(size):
            if not is_pose(poses, first + index):
                return BAD_INPUT
            store_frame(targets, index, rigid(read_pose(poses, first + index)))
            next_try[index], last_try[index], first_converged[index], waiting[count] = (
                0,
                _TRIES,
                _TRIES,
                index,
            )
            count += may_reach(task, 0, load_frame(targets, index))
        for _ in range(_REJECTIONS):
            if count:
                _converge(chain, task, bounds, work, block, waiting[:count])
                count = _validate_solutions(problem, bounds, work, block, waiting[:count])
        for index in range(size):
            unsolved += block.rows[index * stride + STATUS] == OPEN
    return unsolved


@subroutine
def _converge(
    chain: Chain, task: Task, bounds: JointBounds, work: Work, block: TargetBlock, waiting: Span
) -> None:
    """For each waiting target, write in its row the joints of the lowest try that converges."""
    owner, attempt, lowest, stalls_left = like(lane_numbers(), (_IDLE, 0.0, 0.0, 0.0))
    store_frame(work.frames, 0, like(owner, IDENTITY))
    ended, taken = owner == _IDLE, 0
    while True:
        if any_lane(ended):
            owner, attempt, taken = _refill(work, block, waiting, taken, owner, attempt, ended)
            if not any_lane(owner > _IDLE):
                return
            reseed(task, bounds, work, attempt, ended)
            lowest, stalls_left = where(ended, like(owner, (math.inf, _MAX_STALLS)), (lowest, stalls_left))
        errors, residual = linearise(chain, task, work)
        converged, lowest, stalls_left = progress(task, errors, residual, lowest, stalls_left)
        ended = (owner > _IDLE) & (converged | (stalls_left < 0.0))
        converged &= ended
        while any_lane(converged):
            lane = first_lane(converged)
            _keep_solution(work, block, lane, int(pick(owner, lane)), int(pick(attempt, lane)))
            ended |= (owner == pick(owner, lane)) & (attempt > pick(attempt, lane))
            converged &= negate(lane_numbers() == lane)
        step(task, bounds, work, damping_of(residual), owner > _IDLE, True)


@shared
def _keep_solution(work: Work, block: TargetBlock, lane: int, target: int, attempt: int) -> None:
    if attempt < block.first_converged[target]:
        block.first_converged[target] = attempt
        store_row(work.q, lane, block.rows[target * (JOINTS + len(work.q)) + JOINTS :])


@shared
def _refill(
    work: Work, block: TargetBlock, waiting: Span, taken: int, owner: Real, attempt: Real, ended: Mask
) -> tuple[Real, Real, int]:
    """Give each lane that has ended a new try: of its own target, else a waiting one, else another lane's."""
    while any_lane(ended):
        lane = first_lane(ended)
        ended &= negate(lane_numbers() == lane)
        target = int(pick(owner, lane))
        if not _wants_tries(block, target):
            target = waiting[taken] if taken < len(waiting) else _unfinished_target(block, owner, lane)
            taken += 1
            if target >= 0:
                T_target_base = invert(load_frame(block.targets, target))
                store_frame(work.frames, 0, put(load_frame(work.frames, 0), lane, T_target_base))
        owner = put(owner, lane, float(target))
        if target >= 0:
            attempt = put(attempt, lane, float(block.next_try[target]))
            block.next_try[target] += 1
    return owner, attempt, taken


@shared
def _wants_tries(block: TargetBlock, target: int) -> bool:
    return target >= 0 and block.next_try[target] < block.first_converged[target]


@shared
def _unfinished_target(block: TargetBlock, owner: Real, lane: int) -> int:
    for offset in range(1, WIDTH):
        target = int(pick(owner, (lane + WIDTH - offset) % WIDTH))
        if _wants_tries(block, target):
            return target
    return -1


@subroutine
def _validate_solutions(
    problem: Problem, bounds: JointBounds, work: Work, block: TargetBlock, waiting: Span
) -> int:
    """Check the solutions. Those that fail and have tries left move to the front, and are counted."""
    q, stride, rejected, targets = work.q, JOINTS + len(work.q), 0, lane_scratch(12)
    for first in range(0, len(waiting), WIDTH):
        group = waiting[first : first + WIDTH]
        target, asked = like(q[0], IDENTITY), lane_numbers() < 0.0
        for lane in range(len(group)):
            target = put(target, lane, load_frame(block.targets, group[lane]))
            asked = put(asked, lane, block.first_converged[group[lane]] < block.last_try[group[lane]])
            for j in range(len(q)):
                q[j] = put(q[j], lane, block.rows[group[lane] * stride + JOINTS + j])
        store_frame(targets, 0, target)
        validity = check(problem, bounds, targets, q, work.frames, asked)
        for lane in range(len(group)):
            index = group[lane]
            if pick(validity.clear, lane):
                record_answer(block.rows[index * stride :], q, validity, lane, math.nan)
            elif pick(asked, lane):
                block.next_try[index] = block.first_converged[index] + 1
                block.first_converged[index] = block.last_try[index] = block.next_try[index] + _TRIES
                waiting[rejected] = index
                rejected += 1
    return rejected
