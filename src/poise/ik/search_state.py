"""The state of the search for one target's best posture, and the one way in which an answer enters it."""

import math
from typing import NamedTuple

from poise.compute.driver import first_lane, least
from poise.compute.lanes import Mask, Span, any_lane, like, shared, subroutine, where
from poise.compute.rows import read_pose
from poise.compute.vectors import (
    Frame,
    invert,
    load_frame,
    norm,
    place,
    relate,
    squared_distance,
    store_frame,
)
from poise.ik.joint_bounds import JointBounds, bounds_from_scratch, past_a_limit, set_bounds, travel
from poise.ik.numeric.levenberg_marquardt import (
    LMOptions,
    Work,
    solve_lm,
    work_from_scratch,
    work_scratch_size,
)
from poise.ik.numeric.null_space.minimize_travel import NullSpace
from poise.ik.tasks import Problem, Task
from poise.ik.validate import (
    FOUND,
    INSIDE_MARGIN,
    LEAST,
    PROVISIONAL,
    START_PAST_LIMIT,
    STATUS,
    TRAVEL,
    UNSOLVABLE,
    check,
    record_answer,
)
from poise.model.chain import Chain
from poise.model.checks import LARGEST
from poise.model.kinematics import frame_scratch_size
from poise.model.poses import is_pose, rigid


class SearchState(NamedTuple):
    bounds: JointBounds
    work: Work
    #: The frame of each tip's target, as twelve floats.
    targets: Span
    #: The best answer so far; its travel is infinite until there is one.
    row: Span
    #: Lanes for the links' frames in the final check.
    frames: Span
    null_space: NullSpace
    #: Lanes for postures to come back to.
    saved_q: Span


@shared
def lane_scratch_size(chain: Chain) -> int:
    return work_scratch_size(chain) + frame_scratch_size(chain) + 4 * chain.size


@shared
def scalar_scratch_size(chain: Chain) -> int:
    return 4 * chain.size + 12 * len(chain.tips)


@shared
def state_from_scratch(chain: Chain, lanes: Span, scalars: Span, row: Span) -> SearchState:
    n, rest = chain.size, lanes[work_scratch_size(chain) :]
    return SearchState(
        bounds_from_scratch(scalars[: 4 * n]),
        work_from_scratch(lanes[: work_scratch_size(chain)], chain),
        scalars[4 * n :],
        row,
        rest[4 * n :],
        NullSpace(rest[:n], rest[n : 2 * n], rest[2 * n : 3 * n]),
        rest[3 * n : 4 * n],
    )


@shared
def target_count(chain: Chain, poses: Span) -> int:
    """How many targets there are, each with a pose for every tip."""
    return len(poses) // 16 if len(chain.tips) == 1 else len(poses) // (16 * len(chain.tips))


@shared
def is_valid_input(chain: Chain, poses: Span, starts: Span, index: int) -> bool:
    """Whether a target's poses are poses, and its start, if there are any, holds ordinary numbers."""
    valid = True
    for tip in range(len(chain.tips)):
        valid &= is_pose(poses, index * len(chain.tips) + tip)
    for j in range(chain.size if len(starts) else 0):
        valid &= abs(starts[index * chain.size + j]) <= LARGEST
    return valid


@shared
def may_reach(task: Task, tip: int, target: Frame) -> bool:
    """Whether a target is in its tip's reach and, if it fixes the last link, so is that link's joint."""
    goal = task.goals[tip]
    reach = goal.reach + task.position_tolerance + 1e-12
    if squared_distance(target[3], goal.shoulder) > reach * reach:
        return False
    reach = goal.wrist_reach + task.position_tolerance + task.rotation_tolerance * norm(goal.wrist) + 1e-9
    return not goal.spin or squared_distance(place(target, goal.wrist), goal.centre) <= reach * reach


@shared
def load_targets(task: Task, work: Work, poses: Span, index: int, targets: Span) -> bool:
    """Store a target's frames, and make them the solver's.

    Returns whether each lies within its tip's reach.
    """
    within = True
    for tip in range(len(task.goals)):
        target = rigid(read_pose(poses, index * len(task.goals) + tip))
        store_frame(targets, tip, target)
        within &= may_reach(task, tip, target)
    aim_at(task, work, targets)
    return within


@shared
def aim_at(task: Task, work: Work, targets: Span) -> None:
    """Make the solver work in the frames of these targets."""
    first = load_frame(targets, 0)
    store_frame(work.frames, 0, like(work.q[0], invert(first)))
    for tip in range(1, len(task.goals)):
        store_frame(work.other_targets, tip - 1, like(work.q[0], relate(load_frame(targets, tip), first)))


@shared
def begin_search(task: Task, state: SearchState, poses: Span, starts: Span, index: int) -> bool:
    """Begin on a target, from a provisional answer if its row has one. Returns whether it may be met."""
    size = len(state.work.q)
    within_reach = load_targets(task, state.work, poses, index, state.targets)
    if state.row[STATUS] == PROVISIONAL:
        state.row[STATUS] = FOUND
    else:
        state.row[TRAVEL] = math.inf
    start = starts[index * size : (index + 1) * size] if len(starts) else starts
    state.row[START_PAST_LIMIT] = 1.0 if past_a_limit(task.joints, start) else 0.0
    if set_bounds(task.joints, start, state.bounds) and within_reach:
        return True
    state.row[STATUS] = UNSOLVABLE
    return False


@shared
def finish_search(state: SearchState, nearest: bool) -> bool:
    """Finish the row. Returns whether it holds a final answer."""
    if not nearest:
        state.row[TRAVEL] = math.nan
    elif best_travel(state) == 0.0:
        state.row[STATUS] = LEAST
    return state.row[STATUS] >= FOUND


@shared
def polish(problem: Problem, state: SearchState, active: Mask) -> Mask:
    """Bring postures that are nearly solutions on to the target. Returns those that converge."""
    return solve_lm(
        problem.cell.chain, problem.task, state.bounds, state.work, active, LMOptions(2.0, False, 0.0)
    )


@shared
def best_travel(state: SearchState) -> float:
    return state.row[TRAVEL]


@shared
def submit_candidates(problem: Problem, state: SearchState, offered: Mask) -> Mask:
    """Check the postures in some lanes, and keep the best if it is better. Returns the clear ones."""
    return submit_and_classify(problem, state, offered)[0]


@subroutine
def submit_and_classify(problem: Problem, state: SearchState, offered: Mask) -> tuple[Mask, Mask]:
    """`submit_candidates`, which also returns the free postures, even those inside the safety margin."""
    q = state.work.q
    distance = travel(problem.task.joints, state.bounds, q)
    validity = check(problem, state.bounds, state.targets, q, state.frames, offered)
    clear = validity.clear | (validity.free & _at_start(state.bounds, q))  # staying put needs no margin
    distance = where(clear, distance, math.inf)
    lowest = least(distance)
    if lowest < best_travel(state):
        record_answer(state.row, q, validity, first_lane(distance == lowest), lowest)
    elif any_lane(validity.free):
        state.row[STATUS] = max(state.row[STATUS], INSIDE_MARGIN)
    return clear, validity.free


@shared
def _at_start(bounds: JointBounds, q: Span) -> Mask:
    same = q[0] == bounds.start[0]
    for j in range(1, len(q)):
        same &= q[j] == bounds.start[j]
    return same
