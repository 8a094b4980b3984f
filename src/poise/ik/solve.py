"""`solve_ik`."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy import ndarray, zeros
from numpy.typing import ArrayLike

from poise.collision.cells import cell_of
from poise.compute import cuda
from poise.errors import PoiseError
from poise.ik.arguments import NO_START, Batch, target_poses, without_missing
from poise.ik.cuda.solve import device_batch, solve_on_gpu
from poise.ik.diagnose import explain, ready_to_explain
from poise.ik.methods import first_kernel, solve_on_cpu
from poise.ik.published.solve import check_method, explain_evolution, solve_by_evolution
from poise.ik.result import IKResult
from poise.ik.tasks import Problem, Task, default_task, recent_task
from poise.ik.validate import BAD_INPUT, JOINTS, STATUS, UNSOLVABLE, Answers
from poise.model.checks import floats, joint_rows
from poise.model.robot import Robot, require_robot
from poise.model.scene import Scene

#: Solves a batch, or returns None if some target or start is not valid.
Solver = Callable[[Problem, Batch], Answers | None]

_new = tuple.__new__  # a named tuple's own constructor takes twice as long
_POSE, _SEED = "pose", 0  # the defaults, told by identity, which is safe on whatever a caller passes
_CPU = cuda.CPU


def solve_ik(
    robot: Robot,
    target: ArrayLike,
    start: Any = None,
    *,
    scene: Scene | None = None,
    goal: str | Sequence[str] = _POSE,
    weights: ArrayLike | None = None,
    max_step: ArrayLike | None = None,
    position_tolerance: float | None = None,
    rotation_tolerance: float | None = None,
    method: str = "auto",
    seed: int = _SEED,
    device: str = _CPU,
) -> IKResult:
    """Joints that put each tool on its target, within the limits and free of collisions.

    Args:
        robot: The arm.
        target: (..., 4, 4) poses in the base frame, or (..., k, 4, 4) for k tips. For a position goal,
            points will do. A row of a batch that holds NaN fails, and spares the others.
        start: (..., n) joints, or a mapping from their names; it broadcasts with `target`. With a start the
            answer is the one of least travel, `sqrt(sum(weights * (q - start) ** 2))`. Without, it is any.
        scene: Obstacles. The robot is always checked against itself.
        goal: "pose"; "axis", which leaves the spin about the target's z axis free; or "position". With
            several tips, one for all or one for each.
        weights: For travel: one for each joint, 1 by default.
        max_step: The most that a joint may move from the start: one number, or one for each joint.
        position_tolerance: The largest error (m) that counts as a solution; 1e-6 by default.
        rotation_tolerance: The same for rotation (rad). By default 1e-6, or 1e-4 for an arm with fewer joints
            than the goal needs, which can't make up for angles that are rounded in its file.
        method: "auto", or "de" for the published differential evolution, which is far slower.
        seed: Chooses the random tries. The same input and seed give the same answer.
        device: "cpu", or "cuda" for a GPU, where targets and starts may be CuPy or PyTorch arrays.

    Returns:
        The answer. No solution is a result, with `ok` false and a `reason`; bad input is a `PoiseError`.
    """
    if start is not None and type(start) is not ndarray:
        robot, start = require_robot(robot).by_name(start, "start")
    cell = cell_of(robot, scene)
    if (
        weights is max_step is position_tolerance is rotation_tolerance is None
        and goal is _POSE
        and seed is _SEED
    ):
        task = robot.derived(_usual_task)
    elif start is None and max_step is not None:
        raise PoiseError("max_step bounds the move from a start, so it needs a start.")
    else:
        task = recent_task(robot, goal, weights, max_step, position_tolerance, rotation_tolerance, seed)
        robot.derived(_usual_task)
    problem = _new(Problem, (cell, task))
    if method != "auto":
        check_method(method, device)
        return _solve_batch(robot, scene, problem, target, start, solve_by_evolution, explain_evolution)
    if device is not _CPU and cuda.wants_cuda(device):
        return _solve_batch(robot, scene, problem, target, start, solve_on_gpu)

    size, targets = cell.chain.size, floats(target, "target")
    starts = NO_START if start is None else joint_rows(start, size, "start")
    if targets.shape != robot.pose_shape or starts.ndim > 1:
        return _solve_batch(robot, scene, problem, targets, start, solve_on_cpu)
    # One target is mostly solved by the first kernel, and then needs nothing of a batch.
    result = IKResult()
    rows = result._rows = zeros(JOINTS + size)
    if not (unsolved := first_kernel(task, start is not None).run(problem, targets, starts, rows)):
        return result
    solver = functools.partial(solve_on_cpu, rows=None if unsolved == BAD_INPUT else rows[None])
    return _solve_batch(robot, scene, problem, targets, start, solver)


def _usual_task(robot: Robot) -> Task:
    """The default task. The first also readies what explains a failure, so that no reason has to wait."""
    ready_to_explain(robot, task := default_task(robot))
    return task


def _solve_batch(
    robot: Robot,
    scene: Scene | None,
    problem: Problem,
    target: Any,
    start: Any,
    solver: Solver,
    explainer: Callable[..., list[str]] = explain,
) -> IKResult:
    """Lay out the arguments, solve, and wrap the rows with what it takes to explain the failures."""
    missing = None
    if solver is solve_on_gpu:
        batch = device_batch(robot, problem.task, target, start)
    else:
        batch = Batch.of(*_on_host(robot, problem, target, start))
    if (answers := solver(problem, batch)) is None:
        library = cuda.library_of(batch.targets)
        batch, missing = without_missing(*_on_host(robot, problem, cuda.on_host(target), cuda.on_host(start)))
        answers = _failing(solver(problem, batch), missing, library)

    result, (rows, failed) = IKResult(), answers
    result._rows = rows.reshape(*batch.shape, rows.shape[1]) if batch.shape else cuda.on_host(rows)[0]
    if len(failed):
        evidence = Batch((len(failed),), *map(cuda.on_host, batch.subset(failed)[1:]))
        causes = functools.partial(explainer, robot, scene, problem.task)
        result._reasons = functools.partial(_reasons, batch.shape, failed, evidence, missing, causes)
    return result


def _on_host(robot: Robot, problem: Problem, target: Any, start: Any) -> tuple[Any, Any, tuple[int, ...]]:
    targets = floats(target, "target")
    if targets.shape[-len(robot.pose_shape) :] != robot.pose_shape:
        targets = target_poses(targets, not problem.task.goals["tilt"].any(), robot.pose_shape)
    return (
        targets,
        NO_START if start is None else joint_rows(start, robot.chain.size, "start"),
        robot.pose_shape,
    )


def _failing(answers: Answers | None, missing: Any, library: Any) -> Answers:
    """The answers, with failures in place of those to the stand-ins for missing rows."""
    assert answers is not None
    rows = answers.rows
    rows[missing], rows[missing, :STATUS], rows[missing, STATUS] = np.nan, 0.0, UNSOLVABLE
    failed = np.union1d(answers.failed, np.flatnonzero(missing)).astype(int)
    return Answers(cuda.spread(library, rows, rows.shape), failed)


def _reasons(
    shape: tuple[int, ...], failed: Any, evidence: Batch, missing: Any, causes: Callable[[Batch], list[str]]
) -> Any:
    reasons = np.full(shape, "", object)
    given = np.ones(len(failed), bool) if missing is None else ~missing[failed]
    reasons.flat[failed] = "the target or the start is NaN"
    reasons.flat[failed[given]] = causes(evidence.subset(given)) if given.any() else ""
    return reasons
