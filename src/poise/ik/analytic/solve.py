"""Six joints in closed form: list the branches, and take the nearest that passes the check."""

import math

from poise.compute.driver import first_lane, float_scratch, lane_numbers, lane_scratch, least
from poise.compute.kernel import Kernel
from poise.compute.lanes import Mask, Span, any_lane, like, negate, shared, where
from poise.compute.rows import store_row
from poise.compute.vectors import load_frame
from poise.ik.analytic.closed_form import branches
from poise.ik.joint_bounds import clamp, nearest_turn, short_way, travel
from poise.ik.numeric.levenberg_marquardt import LMOptions, solve_lm
from poise.ik.numeric.seeds import NEAR, radius_of
from poise.ik.search_state import (
    SearchState,
    begin_search,
    best_travel,
    finish_search,
    is_valid_input,
    lane_scratch_size,
    scalar_scratch_size,
    state_from_scratch,
    submit_and_classify,
)
from poise.ik.tasks import Problem
from poise.ik.validate import BAD_INPUT, FOUND, JOINTS, LEAST, OPEN, PROVISIONAL, STATUS, UNSOLVABLE, check

UNLISTED = -2

#: A branch whose angles may be this far off (rad) is polished on the true chain.
_ROUGH = 1e-7
#: So is every branch of an arm this far from ideal.
_IMPERFECT = 1e-9
#: A branch this near to the start may be the start.
_AT_START = 1e-5
#: A branch that is listed this far from the start (rad) is not near it, even if it is in doubt.
_FAR = 1.0
#: A branch that magnifies the arm's defect more than this may be near a singularity.
_STEADY = 3e3


@Kernel
def analytic_kernel(problem: Problem, poses: Span, starts: Span, answers: Span) -> int:
    """Write the answer for each pose, and count those that have none, or only a provisional one."""
    chain = problem.cell.chain
    lanes, scalars = lane_scratch(lane_scratch_size(chain)), float_scratch(scalar_scratch_size(chain))
    unsolved = 0
    for index in range(len(poses) // 16):
        if not is_valid_input(chain, poses, starts, index):
            return BAD_INPUT
        state = state_from_scratch(chain, lanes, scalars, answers[index * (JOINTS + chain.size) :])
        if begin_search(problem.task, state, poses, starts, index):
            _choose(problem, state, len(starts) > 0)
        unsolved += not finish_search(state, len(starts) > 0)
    return unsolved


@shared
def _choose(problem: Problem, state: SearchState, nearest: bool) -> None:
    found, complete, steady = list_branches(problem, state, nearest)
    distance = where(found, travel(problem.task.joints, state.bounds, state.work.q), math.inf)
    first = found & (lane_numbers() == first_lane(distance == least(distance)))
    nearer_inside_margin = False
    for offered in (first, found & negate(first)):  # one posture is culled much faster than several
        if any_lane(offered) and best_travel(state) == math.inf:
            free = submit_and_classify(problem, state, offered)[1]
            nearer_inside_margin |= any_lane(free & (distance < best_travel(state) * (1.0 - 1e-12)))
    status = state.row[STATUS]
    if status == FOUND and nearest:
        if complete:
            state.row[STATUS] = FOUND if nearer_inside_margin else LEAST
        elif _may_be_beaten(problem, state, first & steady):
            state.row[STATUS] = PROVISIONAL
    elif status == OPEN and complete:
        state.row[STATUS] = UNSOLVABLE
    elif status < FOUND and not complete:
        state.row[STATUS] = OPEN


@shared
def _may_be_beaten(problem: Problem, state: SearchState, sure: Mask) -> bool:
    """Whether to search on. A short move on a sure branch needs no search, if every other branch is far.

    Whole turns don't count as far, since a branch that is listed just past a limit may really be within it.
    """
    far = lane_numbers() < 0.0
    for j in range(len(state.work.q)):
        far |= abs(short_way(problem.task.joints, j, state.work.q[j] - state.bounds.start[j])) > _FAR
    return radius_of(problem.task, best_travel(state)) >= NEAR or any_lane(negate(sure | far))


@shared
def list_branches(problem: Problem, state: SearchState, nearest: bool) -> tuple[Mask, bool, Mask]:
    """Put the branches in the lanes, within the bounds.

    Returns their lanes, whether they are all, and those of an imperfect arm that are not near a singularity.
    """
    task, bounds, q = problem.task, state.bounds, state.work.q
    tolerance = max(4.0 * task.position_tolerance / task.length, task.rotation_tolerance) * 2.0
    accuracy = branches(task.form, load_frame(state.targets, 0), 0.0, task.form.facts[0].defect, tolerance, q)
    outside, moved = like(q[0], (0.0, 0.0))
    for j in range(len(q)):
        value = nearest_turn(task.joints, bounds, j, q[j])
        q[j] = clamp(bounds, j, value)
        outside, moved = max(outside, abs(q[j] - value)), max(moved, abs(q[j] - bounds.start[j]))
    found = (accuracy.shortfall == 0.0) & (outside <= accuracy.error + tolerance)
    rough = found & ((outside > 1e-10) | (accuracy.error > _ROUGH) | (task.form.facts[0].defect > _IMPERFECT))
    staying = found & (moved < _AT_START) & nearest
    complete = not any_lane(accuracy.doubt)
    if any_lane(rough | staying):
        for j in range(len(q)):
            q[j] = where(staying, clamp(bounds, j, bounds.start[j]), q[j])
        # Polishing may carry a joint across a limit, and so into another turn.
        polished = solve_lm(
            problem.cell.chain, task, bounds, state.work, rough | staying, LMOptions(2.0, True, 0.0)
        )
        complete &= not any_lane((rough | staying) & negate(polished))
        found &= polished | negate(rough | staying)
    return found, complete, accuracy.error < _STEADY * task.form.facts[0].defect


@Kernel
def branches_kernel(problem: Problem, poses: Span, rows: Span, counts: Span) -> int:
    """Write each pose's valid branches, one pose's after another's, and their numbers. Returns the total.

    A pose whose branches are in doubt gets none, and its number is UNLISTED. With no room for numbers, that
    is returned for it.
    """
    chain, size = problem.cell.chain, problem.cell.chain.size
    lanes, scalars, row = (
        lane_scratch(lane_scratch_size(chain)),
        float_scratch(scalar_scratch_size(chain)),
        float_scratch(JOINTS),
    )
    state, total = state_from_scratch(chain, lanes, scalars, row), 0
    for index in range(len(poses) // 16):
        if not is_valid_input(chain, poses, poses[:0], index):
            return BAD_INPUT
        row[STATUS], first, complete = OPEN, total, True
        if begin_search(problem.task, state, poses, poses[:0], index):
            found, complete, _ = list_branches(problem, state, False)
            free = check(
                problem, state.bounds, state.targets, state.work.q, state.frames, found & complete
            ).free
            while any_lane(free):
                store_row(state.work.q, first_lane(free), rows[total * size :])
                free &= lane_numbers() > first_lane(free)
                total += 1
        if len(counts):
            counts[index] = total - first if complete else UNLISTED
        elif not complete:
            return UNLISTED
    return total
