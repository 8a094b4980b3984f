"""The thorough search, one target at a time: the least travel from a start, or any answer to a hard target.

Each round solves from eight seeds, and descends in the null space to local minima of travel. Once an
answer is known, a better one lies within its travel of the start, so the seeds close in, and few are needed.
Where a closed form can sample the solutions, its samples take the place of the random seeds.
"""

import math
from typing import NamedTuple

from poise.collision.distance import TOUCH, Arm, least_gap
from poise.compute.driver import borrow_floats, float_scratch, give_back, lane_numbers, lane_scratch, least
from poise.compute.kernel import Kernel
from poise.compute.lanes import WIDTH, Mask, Span, any_lane, like, negate, pick, shared, subroutine, where
from poise.compute.vectors import compose, invert, load_frame, store_frame
from poise.ik.joint_bounds import clamp, travel
from poise.ik.numeric.candidates import (
    CandidateList,
    add,
    add_new,
    count_of,
    empty,
    list_from_scratch,
    list_scratch_size,
    take,
)
from poise.ik.numeric.levenberg_marquardt import LMOptions, linearise, solve_lm
from poise.ik.numeric.near_singular_pairs import find_near_singular_pairs
from poise.ik.numeric.null_space.avoid_obstacles import avoid_obstacles
from poise.ik.numeric.null_space.minimize_travel import THOROUGH, minimize_travel
from poise.ik.numeric.redundancy_sweep import sweep_redundant_joint, trace_discontinuities
from poise.ik.numeric.seeds import NEAR, radius_of, sample_seeds
from poise.ik.numeric.warm_start import solve_near_starts
from poise.ik.search_state import (
    SearchState,
    begin_search,
    best_travel,
    finish_search,
    is_valid_input,
    lane_scratch_size,
    polish,
    scalar_scratch_size,
    state_from_scratch,
    submit_candidates,
    target_count,
)
from poise.ik.tasks import TOLERANCE, Problem, Task
from poise.ik.validate import BAD_INPUT, JOINTS, PROVISIONAL, STATUS, UNSOLVABLE

#: Rounds, while nothing is found.
_MAX_ROUNDS = 256
#: Fewer will do if every try ends far from the target: so many, and so many more over the least miss.
_FEWEST_ROUNDS, _PATIENCE = 12, 5.0
#: A move that is not near needs this many more rounds for each radian.
_EFFORT = 3.0
#: Postures this near (rad) are one solution.
_SAME = 1e-3
#: A descent that ends this much higher than it began has jumped to another branch.
_UPHILL = 0.02
#: The stalls of a try in the first rounds. Later ones get more.
_MAX_STALLS = 2.0
#: The residual from which the descent can go on.
_CONVERGED = 1e-4


class SearchLists(NamedTuple):
    converged: CandidateList
    minima: CandidateList
    blocked: CandidateList
    samples: CandidateList
    sweep_minima: CandidateList
    discontinuities: CandidateList


@Kernel
def search_kernel(problem: Problem, poses: Span, starts: Span, answers: Span) -> int:
    """Answer each pose that is still open, and count those that stay so. Without starts, any answer does."""
    chain, size = problem.cell.chain, problem.cell.chain.size
    lanes, scalars = lane_scratch(lane_scratch_size(chain)), float_scratch(scalar_scratch_size(chain))
    if len(starts) and problem.task.spare >= 0 and len(problem.task.form.axes) != 6:
        left = solve_near_starts(problem, poses, starts, answers, lanes)
        if left <= 0:
            return left
    lists = SearchLists(
        _borrowed_list(2 * WIDTH, size),
        _borrowed_list(256, size),
        _borrowed_list(256, size),
        _borrowed_list(800, size),
        _borrowed_list(256, size),
        _borrowed_list(256, size + 1),
    )
    unsolved = 0
    for index in range(target_count(chain, poses)):
        if not is_valid_input(chain, poses, starts, index):
            unsolved = BAD_INPUT
            break
        state = state_from_scratch(chain, lanes, scalars, answers[index * (JOINTS + size) :])
        if state.row[STATUS] <= PROVISIONAL and begin_search(problem.task, state, poses, starts, index):
            if _hand_is_blocked(problem, state):
                state.row[STATUS] = UNSOLVABLE
            else:
                _search(problem, state, lists, len(starts) > 0)
        unsolved += not finish_search(state, len(starts) > 0)
    for postures in lists:
        give_back(postures.filled)  # which is where its memory begins
    return unsolved


@shared
def _hand_is_blocked(problem: Problem, state: SearchState) -> bool:
    """A full pose fixes the last link and all that it carries, so if they collide, every solution does."""
    (chain, arm, obstacles), task = problem
    if not len(obstacles.solids) or max(task.position_tolerance, task.rotation_tolerance) > TOLERANCE:
        return False
    blocked, one_lane = False, where(lane_numbers() == 0.0, TOUCH, -1.0)
    for tip in range(len(task.goals) if best_travel(state) == math.inf else 0):
        T_base_hand = compose(load_frame(state.targets, tip), invert(chain.tips[tip].tool))
        store_frame(state.frames, chain.tips[tip].frame, like(state.work.q[0], T_base_hand))
        for index in range(arm.exposed if task.goals[tip].spin else 0):
            if arm.clusters[index].carrier == chain.tips[tip].frame:
                clusters, no_pairs = arm.clusters[index:], arm.cluster_pairs[:0]
                hand = Arm(arm.solids, arm.nodes, arm.bodies, clusters, 1, arm.pairs, no_pairs)
                blocked |= pick(least_gap(hand, obstacles, state.frames, one_lane, 0.0)[0], 0) <= 0.0
    return blocked


@shared
def _borrowed_list(capacity: int, size: int) -> CandidateList:
    return list_from_scratch(borrow_floats(list_scratch_size(capacity, size)), size)


@shared
def _search(problem: Problem, state: SearchState, lists: SearchLists, nearest: bool) -> None:
    chain, task = problem.cell.chain, problem.task
    for postures in lists:
        empty(postures)
    rounds, effort = 0, _EFFORT if task.spare > 0 else 2 * _EFFORT
    sweeps, miss = len(task.form.axes) > 6, math.inf
    if sweeps and not _starts_near(problem, state):
        rounds = 1
    while rounds < _rounds_needed(task, best_travel(state), nearest, effort, miss):
        if sweeps and rounds == 1:
            effort, miss = _sweep(problem, state, lists, miss)
        else:
            sample_seeds(task, state, rounds, lane_numbers(), best_travel(state))
            options = LMOptions(_MAX_STALLS + rounds // 8, rounds > 0, _CONVERGED if task.spare > 0 else 0.0)
            converged = solve_lm(chain, task, state.bounds, state.work, lane_numbers() >= 0.0, options)
            miss = _least_miss(problem, state, converged, lane_numbers() >= 0.0, miss)
            add_new(lists.converged, state.work.q, lane_numbers(), converged, _SAME)
        rounds += 1
        while count_of(lists.converged) >= (1 if _due(task, state, rounds, nearest, effort) else WIDTH):
            _descend(problem, state, lists, take(lists.converged, state.work.q, math.inf, WIDTH))
        if count_of(lists.blocked) and _due(task, state, rounds, nearest, effort):
            avoid_obstacles(problem, state, lists.blocked, lists.samples, task.counter + rounds * WIDTH)


@shared
def _starts_near(problem: Problem, state: SearchState) -> bool:
    for j in range(len(state.work.q)):
        state.work.q[j] = state.bounds.start[j]
    return any_lane(linearise(problem.cell.chain, problem.task, state.work)[1] < 1.0)


@shared
def _sweep(problem: Problem, state: SearchState, lists: SearchLists, miss: float) -> tuple[float, float]:
    """Refine the local minima of the redundant-joint sweep.

    Returns the effort that random seeds still need, and the least miss.
    """
    chain, task, options = problem.cell.chain, problem.task, LMOptions(_MAX_STALLS, False, _CONVERGED)
    trusted = sweep_redundant_joint(task, state, lists.sweep_minima, lists.discontinuities)
    for traced in (False, True):
        while True:
            minima = take(lists.sweep_minima, state.work.q, best_travel(state), WIDTH)
            if not any_lane(minima):
                break
            converged = solve_lm(chain, task, state.bounds, state.work, minima, options)
            miss = _least_miss(problem, state, converged, minima, miss)
            if any_lane(converged):
                _descend(problem, state, lists, converged)
        if not traced:
            avoid_obstacles(problem, state, lists.blocked, lists.samples, task.counter)
            trace_discontinuities(problem, state, lists.sweep_minima, lists.discontinuities)
    return 0.0 if trusted else _EFFORT, miss


@shared
def _least_miss(problem: Problem, state: SearchState, converged: Mask, tried: Mask, miss: float) -> float:
    """How near to the target any try has ended, in the units of the residual's root."""
    if miss == 0.0 or any_lane(converged) or best_travel(state) < math.inf:
        return 0.0
    residual = linearise(problem.cell.chain, problem.task, state.work)[1]
    return min(miss, math.sqrt(least(where(tried, residual, math.inf))))


@shared
def _due(task: Task, state: SearchState, rounds: int, nearest: bool, effort: float) -> bool:
    """Whether the listed postures must be refined now: there is no answer yet, or no round is left."""
    return best_travel(state) == math.inf or rounds >= _rounds_needed(
        task, best_travel(state), nearest, effort, 0.0
    )


@shared
def _rounds_needed(task: Task, best: float, nearest: bool, effort: float, miss: float) -> int:
    if best == math.inf:
        if not effort:  # a sweep that can be trusted has seen the curves
            return int(min(_FEWEST_ROUNDS // 4 + 0.5 * _PATIENCE / (miss + 1e-9), _MAX_ROUNDS // 8))
        return int(min(_FEWEST_ROUNDS + _PATIENCE / (miss + 1e-9), _MAX_ROUNDS))
    if not nearest or best == 0.0:
        return 0
    radius = min(radius_of(task, best), 3.5)
    return 1 if radius < NEAR else int(2.0 + effort * radius)


@subroutine
def _descend(problem: Problem, state: SearchState, lists: SearchLists, converged: Mask) -> None:
    """Minimise the travel of solutions, and submit those that are new and could beat the best."""
    task, work, size = problem.task, state.work, len(state.work.q)
    before_descent = state.saved_q
    for j in range(size):
        before_descent[j] = work.q[j]
    before = travel(task.joints, state.bounds, work.q)
    if task.spare > 1:  # tracing can't cover so many dimensions, so these are samples too
        add(lists.samples, work.q, before, converged)
    descended = minimize_travel(
        problem.cell.chain, task, state.bounds, work, state.null_space, converged, THOROUGH
    )
    lost = converged & negate(descended & (travel(task.joints, state.bounds, work.q) < before + _UPHILL))
    if any_lane(lost):
        for j in range(size):
            work.q[j] = where(lost, before_descent[j], work.q[j])
        converged &= negate(lost) | polish(problem, state, lost)
    distance = travel(task.joints, state.bounds, work.q)
    new = add_new(lists.minima, work.q, distance, converged & (distance < best_travel(state) + NEAR), _SAME)
    if any_lane(new):
        clear = submit_candidates(problem, state, new & (distance < best_travel(state)))
        add(lists.blocked, work.q, distance, new & negate(clear) & (distance < best_travel(state)))
        if task.spare == 0 and len(task.goals) == 1 and best_travel(state) > 0.0:
            paired = find_near_singular_pairs(problem.cell.chain, task, work, new, NEAR)[0]
            if any_lane(paired):
                for j in range(size):
                    work.q[j] = clamp(state.bounds, j, work.q[j])
                submit_candidates(problem, state, polish(problem, state, paired))
