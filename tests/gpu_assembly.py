"""Compiles the GPU's kernels for an H100 and assembles them with ptxas, which needs no GPU.

Run it in a process of its own, as numba-cuda changes Numba when it is imported.
"""

import re
import subprocess
import tempfile
import time
from importlib.metadata import distribution
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

import poise


class Assembled(NamedTuple):
    registers: int
    #: Bytes of spill stores, and of local memory in all.
    spills: int
    local: int
    seconds: float


def assembled():
    """For each kernel, as a Panda needs it."""
    from numba import cuda
    from numba.cuda.typing.typeof import typeof

    from poise.collision.batch import gap_body
    from poise.collision.cells import cell_of
    from poise.compute.cuda import LEAN, link_shared, thread_function
    from poise.ik.cuda import kernels
    from poise.ik.tasks import Problem, make_task
    from poise.model.kinematics import pose_body

    cuda.dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=(9, 0))
    robot, span, indices = poise.load_robot("panda"), np.zeros(1), np.zeros(1, np.int64)
    problem = Problem(cell_of(robot, None), make_task(robot))
    arm, stage = kernels.Arm(robot.chain, problem.task), kernels.Stage(span, span, span, indices, 0, 0, span)
    bodies = {
        kernels.seed_body: (arm, stage),
        kernels.iterate_body: (arm, stage, indices),
        kernels.check_body: (problem, stage, indices),
        kernels.choose_body: (problem.task, stage),
        kernels.close_body: (0, span),
        kernels.descend_body: (arm, stage, indices),
        kernels.bisect_body: (arm, stage, indices),
        pose_body: (robot.chain, span, span),
        gap_body: (problem.cell, span, span),
    }
    link_shared()
    ptxas, report = distribution("nvidia-cuda-nvcc-cu12").locate_file("nvidia/cuda_nvcc/bin/ptxas"), {}
    for body, arguments in bodies.items():
        began, is_lean = time.perf_counter(), body is kernels.iterate_body
        signature = tuple(map(typeof, (0, arguments, indices, indices)))
        ptx = cuda.compile_ptx(thread_function(body, 256 if is_lean else 384), signature, cc=(9, 0))[0]
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "kernel.ptx").write_text(ptx)
            command = [ptxas, "-v", "-arch=sm_90", *[f"-maxrregcount={LEAN}"] * is_lean, "kernel.ptx"]
            log = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stderr
        figures = (
            max(map(int, re.findall(rf"(\d+) {what}", log)))
            for what in ("registers", "bytes spill stores", "bytes stack frame")
        )
        report[body.__name__] = Assembled(*figures, time.perf_counter() - began)
    return report
