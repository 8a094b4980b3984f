"""`solve_ik(device="cuda")`: from a caller's arrays, on the host or the device, to rows of their kind."""

from typing import Any

import numpy as np

from poise.compute import cuda
from poise.ik.arguments import NO_START, Batch, batch_shape, target_poses
from poise.ik.cuda.kernels import INVALID
from poise.ik.cuda.stages import solve_on_device
from poise.ik.retry import retry
from poise.ik.tasks import Problem, Task
from poise.ik.validate import JOINTS, STATUS, Answers
from poise.model.batches import device_rows
from poise.model.checks import Floats, floats
from poise.model.robot import Robot


def device_batch(robot: Robot, task: Task, target: Any, start: Any) -> Batch:
    """`Batch.of`, in the library that the caller's arrays are of."""
    cuda.gpu()
    library, size, pose_shape = cuda.library_of(target, start), robot.chain.size, robot.pose_shape
    if cuda.library_of(target) is np or tuple(target.shape[-len(pose_shape) :]) != pose_shape:
        target = target_poses(
            floats(cuda.on_host(target), "target"), not task.goals["tilt"].any(), pose_shape
        )
    shape, starts = tuple(target.shape[: -len(pose_shape)]), NO_START
    if start is not None:
        start = device_rows(library, start, size, "start")
        shape = batch_shape(target, start, pose_shape)
        starts = cuda.spread(library, start, (*shape, size)).reshape(-1, size)
    return Batch(shape, cuda.spread(library, target, (*shape, *pose_shape)).reshape(-1, *pose_shape), starts)


def solve_on_gpu(problem: Problem, batch: Batch) -> Answers | None:
    """The answers, or None if some target or start is not valid."""
    library, width = cuda.library_of(batch.targets), JOINTS + problem.cell.chain.size
    rows = cuda.allocate(library, (len(batch.targets), width))
    if not len(failed := solve_on_device(problem, batch.targets, batch.starts, rows)):
        return Answers(rows)
    if ((status := cuda.on_host(rows[failed, STATUS])) == INVALID).any():
        return None

    def attempt(task: Task, indices: Any) -> Floats:
        part, again = batch.subset(failed[indices]), cuda.allocate(library, (len(indices), width))
        solve_on_device(Problem(problem.cell, task), part.targets, part.starts, again)
        rows[failed[indices]] = again
        return cuda.on_host(again[:, STATUS])

    return Answers(rows, failed[retry(problem.task, status, attempt)])
