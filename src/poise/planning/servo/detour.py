"""Frees an arm that is stuck at a singularity or a joint limit although its target is within reach.

A posture on the target is sought near the last one that was, and near the arm. The arm then heads for it in
joint space. No far posture is taken, since an operator would not expect the arm to turn itself over.
"""

import math

from poise.compute.driver import first_lane, float_scratch, lane_numbers, lane_scratch, least
from poise.compute.lanes import Span, any_lane, like, pick, subroutine, where
from poise.compute.random import scatter
from poise.ik.joint_bounds import bounds_from_scratch, clamp, set_bounds
from poise.ik.numeric.levenberg_marquardt import LMOptions, Work, solve_lm
from poise.ik.tasks import Problem
from poise.ik.validate import check
from poise.model.kinematics import frame_scratch_size
from poise.planning.servo.state import ServoModel, ServoState

#: The seeds lie up to this far (rad) from the arm, and no joint ends farther than this from where it began.
_SPREAD, _FARTHEST = 0.8, 1.6
#: A detour ends this near (rad) to its posture.
_ARRIVED = 0.02


@subroutine
def update_detour(model: ServoModel, state: ServoState, work: Work, targets: Span) -> bool:
    """Seek a detour's end, or move that of the one under way on to the targets. Returns whether there is one.

    The work must be aimed at the targets.
    """
    task, lanes, n, goes_on = model.detour_task, lane_numbers(), len(state.q), state.progress[0].detour != 0
    bounds, first = bounds_from_scratch(float_scratch(4 * n)), state.detour_end if goes_on else state.tracked
    set_bounds(task.joints, state.q, bounds)
    for j in range(n):
        near = state.q[j] + _SPREAD / 7.0 * lanes * task.joints[j].unit * scatter(
            lanes, task.joints[j].stride
        )
        work.q[j] = where(lanes == 0.0, first[j], clamp(bounds, j, near))
    solved = solve_lm(
        model.cell.chain, task, bounds, work, lanes <= (0.0 if goes_on else 8.0), LMOptions(3.0, False, 0.0)
    )
    moves = like(lanes, 0.0)
    for j in range(n):
        moves = max(moves, abs(work.q[j] - where(lanes == 0.0, first[j], state.q[j])) / task.joints[j].unit)
    solved &= moves < _FARTHEST
    if not goes_on:
        frames = lane_scratch(frame_scratch_size(model.cell.chain))
        solved = check(Problem(model.cell, task), bounds, targets, work.q, frames, solved).free
    if not any_lane(solved):
        return False
    moves = where(solved, where(lanes == 0.0, 0.0, moves), math.inf)
    lane, left = first_lane(moves == least(moves)), 0.0
    for j in range(n):
        state.detour_end[j] = pick(work.q[j], lane)
        left = max(left, abs(state.detour_end[j] - state.q[j]) / task.joints[j].unit)
    return left > _ARRIVED
