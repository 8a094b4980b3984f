"""Every solution of a target, where no closed form lists them.

Levenberg-Marquardt runs from random seeds, with no joint limits, until each solution has been found
several times. A second solution is then sought beside each one that is near a singularity. Where solutions
form a continuum, a spread of valid ones represents it.
"""

import math
from typing import NamedTuple

from poise.compute.driver import first_lane, float_scratch, lane_numbers, lane_scratch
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
from poise.compute.random import scatter
from poise.compute.rows import load_rows, store_row
from poise.compute.vectors import load_frame
from poise.ik.analytic.closed_form import branches
from poise.ik.joint_bounds import (
    JointBounds,
    bounds_from_scratch,
    clamp,
    largest_step,
    lift_limits,
    nearest_turn,
    random_posture,
)
from poise.ik.numeric.levenberg_marquardt import (
    DAMPING,
    LMOptions,
    damping_of,
    default_inverse_weight,
    least_squares,
    linearise,
    progress,
    solve_lm,
    step,
)
from poise.ik.numeric.near_singular_pairs import find_near_singular_pairs
from poise.ik.numeric.seeds import reseed
from poise.ik.search_state import (
    SearchState,
    begin_search,
    is_valid_input,
    lane_scratch_size,
    scalar_scratch_size,
    state_from_scratch,
)
from poise.ik.tasks import Problem, Task
from poise.ik.validate import BAD_INPUT, JOINTS, OPEN, STATUS, check

#: The most rows for one target.
MAX_ROWS = 192
#: Postures that represent a continuum lie this far apart (rad) in some joint.
SPREAD = 0.5

#: Rounds of eight seeds, and how often each solution must be found before the search may end.
_LEAST_ROUNDS, _MAX_ROUNDS, _CONTINUUM_ROUNDS = 20, 48, 16
_HITS, _MAX_STALLS = 3, 3.0
#: Real solutions come in pairs. So an even number of them may be trusted after fewer rounds.
_EVEN_ROUNDS = 12
#: Seeds are iterated to this residual, and only the distinct solutions further.
_ROUGH = 1e-11
#: No six-joint arm has more than 16 solutions, so this many show a continuum.
_MAX_KNOWN = 40
#: How near two postures are when they are one solution: as they converge, and after refining.
_ALIKE, _SAME = 1e-3, 1e-6
#: How far (rad) the second of a near-singular pair is sought.
_PAIR_DISTANCE = 3.0
#: A singular value of about this counts as zero.
_SINGULAR = 5e-7


class SolutionSet(NamedTuple):
    """Postures, of which no two are alike up to whole turns, and how often each has been seen."""

    rows: Span
    hits: Span


@Kernel
def enumeration_kernel(problem: Problem, poses: Span, rows: Span, counts: Span) -> int:
    """Write each pose's valid solutions, one pose's after another's, and their numbers. Returns the total."""
    chain, size = problem.cell.chain, problem.cell.chain.size
    lanes, scalars, row = (
        lane_scratch(lane_scratch_size(chain)),
        float_scratch(scalar_scratch_size(chain)),
        float_scratch(JOINTS),
    )
    state, anywhere = (
        state_from_scratch(chain, lanes, scalars, row),
        bounds_from_scratch(float_scratch(4 * size)),
    )
    converged = SolutionSet(float_scratch(_MAX_KNOWN * size), float_scratch(_MAX_KNOWN))
    refined = SolutionSet(float_scratch(2 * _MAX_KNOWN * size), float_scratch(2 * _MAX_KNOWN))
    hits, total = float_scratch(MAX_ROWS), 0
    lift_limits(anywhere)
    for index in range(len(counts)):
        if not is_valid_input(chain, poses, poses[:0], index):
            return BAD_INPUT
        row[STATUS], count, listed = OPEN, 0, SolutionSet(rows[total * size :], hits)
        if begin_search(problem.task, state, poses, poses[:0], index):
            continuum = problem.task.spare > 0
            if not continuum:
                known = _converge_seeds(problem, state, anywhere, converged)
                known = _refine(problem, state, anywhere, converged.rows[: known * size], refined)
                count, continuum = _list_known(problem, state, refined.rows[: known * size], listed)
            if continuum:
                count = _sample_continuum(problem, state, listed, count)
        counts[index] = count
        total += count
    return total


@subroutine
def _add_solutions(
    task: Task, solutions: SolutionSet, count: int, q: Span, offered: Mask, alike: Real
) -> int:
    """Note the postures in some lanes, as far as there is room. Returns their new number."""
    index = 0
    while any_lane(offered) and index < len(solutions.hits):
        if index == count:
            store_row(q, first_lane(offered), solutions.rows[count * len(q) :])
            solutions.hits[count] = 0.0
            count += 1
        again = offered & (largest_step(task.joints, q, solutions.rows[index * len(q) :]) <= alike)
        solutions.hits[index] += any_lane(again)
        offered &= negate(again)
        index += 1
    return count


@shared
def _sample_seeds(task: Task, state: SearchState, rounds: int) -> None:
    random_posture(task.joints, state.bounds, task.counter + rounds * WIDTH + lane_numbers(), state.work.q)


@shared
def _converge_seeds(
    problem: Problem, state: SearchState, anywhere: JointBounds, solutions: SolutionSet
) -> int:
    """Each lane takes a new seed as soon as its try ends. Returns the number of solutions."""
    chain, task, work, lanes = problem.cell.chain, problem.task, state.work, lane_numbers()
    lowest, stalls_left, attempt = like(lanes, (math.inf, _MAX_STALLS, lanes))
    reseed(task, state.bounds, work, attempt, lanes >= 0.0)
    if len(task.form.axes) == 6:
        branches(task.form, load_frame(state.targets, 0), 0.0, 0.0, 0.0, work.q)
    count, tries, due = 0, WIDTH, (_EVEN_ROUNDS + 1) * WIDTH
    while True:
        errors, residual = linearise(chain, task, work)
        arrived, lowest, stalls_left = progress(task, errors, residual, lowest, stalls_left)
        arrived |= residual < _ROUGH
        ended = arrived | (stalls_left < 0.0)
        step(task, anywhere, work, damping_of(residual), negate(ended), True)
        if not any_lane(ended):
            continue
        count = _add_solutions(task, solutions, count, work.q, arrived, like(lanes, _ALIKE))
        if tries >= due:
            rounds, due = tries // WIDTH - 1, due + WIDTH
            is_enough = rounds >= _LEAST_ROUNDS or (count % 2 == 0 and task.spare == 0)
            if (
                rounds >= _MAX_ROUNDS
                or count == _MAX_KNOWN
                or (is_enough and _saturated(task, state.bounds, solutions, count))
            ):
                return count
        for lane in range(WIDTH):
            attempt, tries = put(attempt, lane, float(tries)), tries + pick(ended, lane)
        reseed(task, state.bounds, work, attempt, ended)
        lowest, stalls_left = where(
            ended, like(lanes, (math.inf, _MAX_STALLS + tries // 128)), (lowest, stalls_left)
        )


@shared
def _saturated(task: Task, bounds: JointBounds, solutions: SolutionSet, count: int) -> bool:
    """Whether every solution within the limits has been seen often, so that few can be left unseen."""
    size, often, some = len(task.joints), True, False
    for index in range(count):
        inside = True
        for j in range(size):
            value = nearest_turn(task.joints, bounds, j, solutions.rows[index * size + j])
            inside &= abs(clamp(bounds, j, value) - value) < _ALIKE
        often &= solutions.hits[index] >= _HITS or not inside
        some |= inside
    return often and some


@subroutine
def _refine_precision(problem: Problem, state: SearchState, bounds: JointBounds, active: Mask) -> None:
    """Go on past the usual precision. Near a singularity, that decides whether two postures are one."""
    lowest = like(state.work.q[0], math.inf)
    for j in range(len(state.work.q)):
        state.work.inverse_weight[j] = like(lowest, default_inverse_weight(problem.task, j))
    while any_lane(active):
        residual = linearise(problem.cell.chain, problem.task, state.work)[1]
        active &= (residual < 0.7 * lowest) & (residual > 1e-29) & (residual < 1e-18)
        lowest = residual
        step(problem.task, bounds, state.work, DAMPING * residual, active, False)


@shared
def _refine(
    problem: Problem, state: SearchState, anywhere: JointBounds, converged: Span, solutions: SolutionSet
) -> int:
    """Refine the solutions, and add the other of each near-singular pair."""
    chain, task, q, count = problem.cell.chain, problem.task, state.work.q, 0
    for first in range(0, len(converged) // len(q), WIDTH):
        solved = lane_numbers() < load_rows(converged, first, q)
        solved = solve_lm(chain, task, anywhere, state.work, solved, LMOptions(5.0, True, 0.0))
        for generation in range(2):
            _refine_precision(problem, state, anywhere, solved)
            count = _add_solutions(task, solutions, count, q, solved, like(q[0], _SAME))
            if generation or task.spare:
                break
            solved = find_near_singular_pairs(chain, task, state.work, solved, _PAIR_DISTANCE)[0]
            solved = solve_lm(chain, task, anywhere, state.work, solved, LMOptions(5.0, True, 0.0))
    return count


@shared
def _list_known(problem: Problem, state: SearchState, known: Span, listed: SolutionSet) -> tuple[int, bool]:
    """List the valid ones. Returns their number, and whether some solution is singular."""
    q, count, singular = state.work.q, 0, False
    for first in range(0, len(known) // len(q), WIDTH):
        solved = lane_numbers() < load_rows(known, first, q)
        loose = solved & _has_self_motion(problem, state)
        singular |= any_lane(loose)
        for j in range(len(q)):
            q[j] = clamp(state.bounds, j, nearest_turn(problem.task.joints, state.bounds, j, q[j]))
        count = _list_valid(problem, state, listed, count, solved, where(loose, SPREAD, _SAME))
    return count, singular


@shared
def _has_self_motion(problem: Problem, state: SearchState) -> Mask:
    """Where some motion of the joints leaves the tool still."""
    task, work, size = problem.task, state.work, len(state.work.q)
    motion, residual = state.null_space.direction, linearise(problem.cell.chain, task, work)[1]
    for j in range(size):
        work.inverse_weight[j], motion[j] = (
            default_inverse_weight(task, j),
            task.joints[j].unit * scatter(1.0, task.joints[j].stride),
        )
    damping = _SINGULAR * _SINGULAR + 10.0 * math.sqrt(residual)
    for _ in range(3):  # each pass leaves less of a direction that is only weak
        least_squares(task, work, damping, motion, work.inverse_weight)
    left = like(residual, 0.0)
    for j in range(size):
        left = max(left, abs(motion[j]))
    return left > 1e-3


@subroutine
def _list_valid(
    problem: Problem, state: SearchState, listed: SolutionSet, count: int, offered: Mask, alike: Real
) -> int:
    validity = check(problem, state.bounds, state.targets, state.work.q, state.frames, offered)
    return _add_solutions(problem.task, listed, count, state.work.q, validity.free, alike)


@shared
def _sample_continuum(problem: Problem, state: SearchState, listed: SolutionSet, count: int) -> int:
    lanes = lane_numbers()
    for rounds in range(_CONTINUUM_ROUNDS):
        _sample_seeds(problem.task, state, rounds)
        arrived = solve_lm(
            problem.cell.chain,
            problem.task,
            state.bounds,
            state.work,
            lanes >= 0.0,
            LMOptions(5.0, True, 0.0),
        )
        count = _list_valid(problem, state, listed, count, arrived, like(lanes, SPREAD))
    return count
