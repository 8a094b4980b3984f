"""Targets near their starts, as in a control loop: each lane descends from the start of its own target.

A nearer solution could lie only across a singularity, on the other branch of a pair. Where the Jacobian shows
none within reach, no search is needed.
"""

from poise.compute.driver import lane_numbers, lane_scratch
from poise.compute.lanes import WIDTH, Mask, Real, Span, any_lane, like, negate, pick, put, shared, subroutine
from poise.compute.rows import load_rows, read_pose
from poise.compute.vectors import store_frame
from poise.ik.joint_bounds import clamp, past_a_limit, set_bounds, travel
from poise.ik.numeric.near_singular_pairs import move_to_pairs
from poise.ik.numeric.null_space.minimize_travel import DescentOptions, minimize_travel
from poise.ik.numeric.seeds import NEAR, radius_of
from poise.ik.search_state import (
    SearchState,
    aim_at,
    is_valid_input,
    scalar_scratch_size,
    state_from_scratch,
    target_count,
)
from poise.ik.tasks import Problem, Task
from poise.ik.validate import BAD_INPUT, JOINTS, LEAST, START_PAST_LIMIT, STATUS, check, record_answer
from poise.model.chain import Chain
from poise.model.poses import rigid

#: A descent that needs more steps than this is left to the search.
_STEPS = 10
#: So is a move that is longer than this (rad), or than so many times the Jacobian's least singular value.
_LONGEST, _REGULAR = 0.5, 4.0
_TINY_MOVE = 0.01
#: The other solution of a pair must seem to need so many times the travel.
_FARTHER = 1.5


@subroutine
def solve_near_starts(problem: Problem, poses: Span, starts: Span, answers: Span, lanes: Span) -> int:
    """Answer the targets that a short descent reaches. Returns how many are left, or BAD_INPUT."""
    chain, task = problem.cell.chain, problem.task
    state = state_from_scratch(chain, lanes, lane_scratch(scalar_scratch_size(chain)), answers)
    q, bounds, left = state.work.q, state.bounds, target_count(chain, poses)
    for first in range(0, left, WIDTH):
        count = load_rows(starts, first, q)
        for index in range(first, first + count):
            if not is_valid_input(chain, poses, starts, index):
                return BAD_INPUT
        _load_targets(poses, first, count, len(task.goals), state.targets)
        aim_at(task, state.work, state.targets)
        active = set_bounds(task.joints, q, bounds) & (lane_numbers() < count)
        for j in range(len(q)):
            q[j] = clamp(bounds, j, q[j])
        options = DescentOptions(_STEPS, _STEPS, _LONGEST)
        solved = minimize_travel(chain, task, bounds, state.work, state.null_space, active, options)
        distance = travel(task.joints, bounds, q)
        solved &= _is_alone(chain, task, state, distance, solved)
        if not any_lane(solved):
            continue
        validity = check(problem, bounds, state.targets, q, state.frames, solved)
        for lane in range(count):
            if pick(validity.clear, lane):
                row, left = answers[(first + lane) * (JOINTS + len(q)) :], left - 1
                start = starts[(first + lane) * len(q) : (first + lane + 1) * len(q)]
                record_answer(row, q, validity, lane, pick(distance, lane))
                row[START_PAST_LIMIT] = 1.0 if past_a_limit(task.joints, start) else 0.0
                if pick(distance, lane) == 0.0:
                    row[STATUS] = LEAST
    return left


@shared
def _is_alone(chain: Chain, task: Task, state: SearchState, distance: Real, solved: Mask) -> Mask:
    """Whether no other solution is likely to be as near."""
    q, radius = state.work.q, distance * radius_of(task, 1.0)
    if len(task.goals) > 1:
        return radius < NEAR
    solved &= radius < _LONGEST
    for j in range(len(q) if task.spare else 0):  # a limit may part two minima
        solved &= (radius < NEAR) | (state.work.inverse_weight[j] > 0.0)
    if not any_lane(solved):
        return solved
    for j in range(len(q)):
        state.saved_q[j] = q[j]
    paired, sigma = move_to_pairs(chain, task, state.work, solved, (1.0 + _FARTHER) * radius)
    rivals = paired & (travel(task.joints, state.bounds, q) < _FARTHER * distance)
    for j in range(len(q)):
        q[j] = state.saved_q[j]
    return solved & negate(rivals) & (radius <= _REGULAR * sigma + _TINY_MOVE)


@shared
def _load_targets(poses: Span, first: int, count: int, tips: int, targets: Span) -> None:
    """Give each lane a target's frames, from the first on. Spare lanes repeat the first."""
    for tip in range(tips):
        frame = like(lane_numbers(), rigid(read_pose(poses, first * tips + tip)))
        for lane in range(1, count):
            frame = put(frame, lane, rigid(read_pose(poses, (first + lane) * tips + tip)))
        store_frame(targets, tip, frame)
