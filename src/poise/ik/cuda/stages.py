"""`solve_ik` on a GPU: the stages in which its kernels are launched.

In each stage, every open target gets some numbered tries, a thread for each. The tries that converge are
checked, and the target takes the best: the lowest-numbered that passes, or with a start the one of least
travel. With a start, a try also descends to its minimum or, if that collides, bisects the way to it.
"""

from typing import Any

import numpy as np

from poise.compute import cuda
from poise.compute.lanes import WIDTH
from poise.ik.cuda.kernels import (
    Arm,
    Stage,
    bisect_body,
    check_body,
    choose_body,
    close_body,
    descend_body,
    iterate_body,
    iteration_room,
    seed_body,
    try_size,
)
from poise.ik.search_state import lane_scratch_size, scalar_scratch_size
from poise.ik.tasks import Problem

#: The most tries for a target in all, in the first stage, and in any other.
MAX_TRIES, _FIRST_WIDTH, _WIDEST = 2048, 32, 128
_BISECTIONS = 16


def solve_on_device(problem: Problem, targets: Any, starts: Any, rows: Any) -> Any:
    """Fill in the rows for some targets, with as many starts or none. Returns the failures' indices."""
    size = problem.cell.chain.size
    fitting = cuda.rows_that_fit(
        8 * (16 * len(problem.task.goals) + 2 * try_size(size) * (_WIDEST if len(starts) else 2))
    )
    failed, resident = [np.empty(0, np.int64)], cuda.resident(problem)
    for first in range(0, len(targets), fitting):
        part, count = slice(first, first + fitting), min(fitting, len(targets) - first)
        poses, own = cuda.span_of(targets[part]), cuda.span_of(rows[part], copy=False)
        stage = Stage(poses, cuda.span_of(starts[part]), own, cuda.gpu().device_array(0, np.int64), 0, 0, own)
        _run_stages(resident, stage, count)
        if len(unsolved := cuda.launch(close_body, count, 1, (size, own))):
            failed.append(first + unsolved.copy_to_host())
        cuda.fetch(own, rows[part])
    return np.sort(np.concatenate(failed))


def _run_stages(problem: Problem, stage: Stage, left: int) -> None:
    chain, nearest = problem.cell.chain, len(stage.starts) > 0
    arm, room, check_room = (
        Arm(chain, problem.task),
        iteration_room(chain),
        lane_scratch_size(chain) + scalar_scratch_size(chain),
    )
    while left and stage.first < MAX_TRIES:
        tries = _width(stage.first, left, nearest)
        stage = stage._replace(
            width=tries, tries=cuda.gpu().device_array(left * tries * try_size(chain.size), np.float64)
        )
        chosen = cuda.launch(seed_body, left * tries, room, (arm, stage))
        chosen = cuda.launch(iterate_body, len(chosen), room, (arm, stage, chosen), cuda.LEAN)
        cuda.launch(check_body, len(chosen), check_room, (problem, stage, chosen))
        for body in (descend_body, *[bisect_body] * _BISECTIONS) if nearest else ():
            chosen = cuda.launch(body, len(chosen), room, (arm, stage, chosen))
            chosen = cuda.launch(check_body, len(chosen), check_room, (problem, stage, chosen))
            if not len(chosen):
                break
        still = cuda.launch(choose_body, left, 1, (problem.task, stage))
        stage, left = stage._replace(open=still, first=stage.first + tries), len(still)


def _width(first: int, left: int, nearest: bool) -> int:
    """With a start the stages are fixed, as each narrows the next. Without, widths change no answer."""
    if nearest:
        return WIDTH if first == 0 else _WIDEST - WIDTH if first == WIDTH else _WIDEST
    return min(max(cuda.saturation() // left, 1), _WIDEST if first else _FIRST_WIDTH, MAX_TRIES - first)
