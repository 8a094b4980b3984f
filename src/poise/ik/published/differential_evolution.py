"""Obstacle-avoiding, least-travel IK by differential evolution, after Yang, Zhou and Ge. It minimises

    f = lE * fE + lCO * fCO + lq * fq                           lCO >> lE > lq

    fE  = l1 * |p - p_target|^2 + l2 * |R - R_target|^2         the pose error
    fCO = 1 on any collision, and else 0
    fq  = the travel from the start

lq keeps its first value until generation G / v, and falls to 0 at G. So the population is first drawn to the
nearest free branch, and then converges on the pose with no bias.

Ours: lE = 1; l1 = 1 / length^2 and l2 = 1 / 2, which make fE the numeric solver's residual; and fq is
scaled so that only the ratios of the joints' weights count.
"""

import math
from typing import NamedTuple

import numpy as np

from poise.collision.distance import TOUCH, least_gap
from poise.compute.driver import float_scratch, lane_numbers, lane_scratch
from poise.compute.kernel import Kernel
from poise.compute.lanes import WIDTH, Real, Span, any_lane, like, pick, shared, subroutine, where
from poise.compute.random import hashed
from poise.compute.rows import load_rows
from poise.compute.vectors import dot, load_frame, relate
from poise.ik.joint_bounds import seed_range, travel
from poise.ik.numeric.levenberg_marquardt import LMOptions, solve_lm, squared_chord
from poise.ik.search_state import (
    SearchState,
    begin_search,
    best_travel,
    finish_search,
    lane_scratch_size,
    scalar_scratch_size,
    state_from_scratch,
    submit_candidates,
    target_count,
)
from poise.ik.tasks import Problem, Task
from poise.ik.validate import JOINTS
from poise.model.kinematics import link_frames, tool_frame
from poise.swarm.de import ask, tell
from poise.swarm.methods import make_swarm
from poise.swarm.state import Swarm, begin, generation, leader, running

POPULATION, GENERATIONS = 20, 300
#: The terms of the objective.
POSE, COLLISION, TRAVEL = range(3)
TERMS = 3
#: Runs for one target, each from a new population.
MAX_RUNS = 100
#: Each has this share of the lq before it. Or all might stall against what blocks the nearest branch.
_TRAVEL_DECAY = 0.9


class ObjectiveWeights(NamedTuple):
    """The weights of the objective, beside lE = 1."""

    #: lCO.
    collision: float = 1e6
    #: The first lq.
    travel: float = 0.9
    #: lq falls from generation G / v on, as this power of what is left of that time. At 0 it stays.
    v: float = 10.0
    fall: float = 8.0
    #: A run ends at this fE, if its best is free and lq is falling or absent.
    enough: float = 1e-5


def new_swarm(size: int) -> Swarm:
    """The memory for one run at a time, with the paper's settings. A run sets the bounds."""
    bounds = np.zeros(size), np.ones(size)
    return make_swarm(
        "de", *bounds, POPULATION, GENERATIONS, TERMS, mutation=0.3, final_mutation=1.2, crossover=0.8
    )


@Kernel
def evolution_kernel(
    problem: Problem, objective: ObjectiveWeights, swarm: Swarm, poses: Span, starts: Span, answers: Span
) -> None:
    """Answer each pose with the first run whose best, once polished, passes the final check."""
    chain, task, size = problem.cell.chain, problem.task, problem.cell.chain.size
    lanes, scalars = lane_scratch(lane_scratch_size(chain)), float_scratch(scalar_scratch_size(chain))
    one = lane_numbers() == 0.0
    for index in range(target_count(chain, poses)):
        state = state_from_scratch(chain, lanes, scalars, answers[index * (JOINTS + size) :])
        runs = MAX_RUNS if begin_search(problem.task, state, poses, starts, index) else 0
        if runs and len(starts):
            load_rows(state.bounds.start, 0, state.work.q)
            submit_candidates(problem, state, one)  # a start on the target stays as it is
        for run in range(runs):
            if best_travel(state) < math.inf:
                break
            milder = ObjectiveWeights(
                objective.collision,
                objective.travel * _TRAVEL_DECAY**run,
                objective.v,
                objective.fall,
                objective.enough,
            )
            evolve(problem, milder, swarm, state, run, scalars[:0])
            load_rows(swarm.best, 0, state.work.q)
            submit_candidates(
                problem,
                state,
                solve_lm(chain, task, state.bounds, state.work, one, LMOptions(4.0, True, 0.0)),
            )
        finish_search(state, len(starts) > 0)


@Kernel
def trace_kernel(
    problem: Problem,
    objective: ObjectiveWeights,
    swarm: Swarm,
    pose: Span,
    start: Span,
    run: int,
    trace: Span,
) -> None:
    """One run, unpolished. Each generation's best is a row of the trace: its terms, then its joints."""
    chain = problem.cell.chain
    lanes, scalars = lane_scratch(lane_scratch_size(chain)), float_scratch(scalar_scratch_size(chain))
    state = state_from_scratch(chain, lanes, scalars, trace)
    begin_search(problem.task, state, pose, start, 0)
    evolve(problem, objective, swarm, state, run, trace)


@subroutine
def evolve(
    problem: Problem, objective: ObjectiveWeights, swarm: Swarm, state: SearchState, run: int, trace: Span
) -> None:
    """Leave a run's answer in `swarm.best`."""
    task, size, last = problem.task, len(swarm.best), len(swarm.history) - 1
    for j in range(size):
        swarm.lower[j], swarm.upper[j] = seed_range(task.joints, state.bounds, j, math.inf)
    kept = lane_scratch(TERMS)
    begin(swarm, hashed(int(task.counter), run))
    swarm.weights[POSE], swarm.weights[COLLISION] = 1.0, objective.collision
    while running(swarm):
        now, count = generation(swarm), ask(swarm)
        swarm.weights[TRAVEL] = travel_weight(objective, now, last)
        for first in range(0, count, WIDTH):
            _score(problem, swarm, state, first, kept)
        tell(swarm, count)
        terms = swarm.terms[TERMS * leader(swarm) :]
        for k in range(TERMS + size if len(trace) else 0):
            trace[now * (TERMS + size) + k] = terms[k] if k < TERMS else swarm.best[k - TERMS]
        unbiased = objective.travel == 0.0 or swarm.weights[TRAVEL] < objective.travel
        if unbiased and terms[POSE] < objective.enough and terms[COLLISION] == 0.0:
            break


@shared
def travel_weight(objective: ObjectiveWeights, now: int, last: int) -> float:
    """lq in a generation."""
    left = min((last - now) / (last - last / objective.v), 1.0)
    return objective.travel * left**objective.fall


@shared
def _score(problem: Problem, swarm: Swarm, state: SearchState, first: int, kept: Span) -> None:
    """Write the terms of the trials from the first on, one in each lane. `kept` is for their parents'."""
    (chain, arm, obstacles), task = problem
    q, weights = state.work.q, swarm.weights
    count = load_rows(swarm.trials, first, q)
    link_frames(chain, q, state.frames)
    error = like(q[0], 0.0)
    for tip in range(len(task.goals)):
        T_target_tool = relate(
            like(error, load_frame(state.targets, tip)), tool_frame(chain, state.frames, tip)
        )
        error += dot(T_target_tool[3], T_target_tool[3]) / task.length**2 + squared_chord(
            task.goals[tip], T_target_tool
        )
    moved = travel(task.joints, state.bounds, q) / _typical_travel(task)

    # The collision test is the costly part. A trial that would lose even if free needs none.
    load_rows(swarm.terms, first, kept)
    loses = _weighed(weights, error, 0.0, moved) > _weighed(weights, kept[0], kept[1], kept[2])
    gap = where(loses & (generation(swarm) > 0), like(error, -1.0), like(error, TOUCH))
    if any_lane(gap > 0.0):
        gap = least_gap(arm, obstacles, state.frames, gap, 0.0)[0]
    terms = error, where(gap > 0.0, 0.0, 1.0), moved
    for lane in range(count):
        scores = swarm.scores[TERMS * (first + lane) :]
        scores[POSE], scores[COLLISION], scores[TRAVEL] = pick(terms, lane)


@shared
def _weighed(weights: Span, error: Real, collides: Real, moved: Real) -> Real:
    return weights[POSE] * error + weights[COLLISION] * collides + weights[TRAVEL] * moved


@shared
def _typical_travel(task: Task) -> float:
    """That of one average joint, as it turns by a radian or slides as far."""
    total = 0.0
    for j in range(len(task.joints)):
        total += task.joints[j].weight * task.joints[j].unit ** 2
    return math.sqrt(total / len(task.joints))
