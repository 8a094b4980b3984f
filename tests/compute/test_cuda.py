"""The GPU's kernels with no GPU: assembled by ptxas, and run in the simulator against the CPU.

Each check runs in a process of its own, as numba-cuda changes Numba when it is imported.
"""

import importlib.util
import os
import subprocess
import sys

import gpu_assembly
import numpy as np
import pytest

import poise

needs_extra = pytest.mark.skipif(
    not importlib.util.find_spec("numba_cuda"), reason="numba-cuda is not installed"
)


def apart(function, **environment):
    script = (
        f"import runpy, sys; sys.path[:] = {sys.path}; runpy.run_path({__file__!r})[{function.__name__!r}]()"
    )
    run = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr[-3000:]


def cell():
    import trimesh

    ring = trimesh.creation.annulus(0.1, 0.2, 0.1, sections=6)
    return poise.Scene(
        [
            poise.Mesh((ring.vertices, ring.faces), units="m", pose=poise.pose([0.3, 0.2, 0.4], [1, 0, 0])),
            poise.Box([0.3, 0.2, 0.1], pose=poise.pose([-0.3, 0.1, 0.5], [0.3, 0.2, 0.1])),
            poise.PointCloud(np.random.default_rng(0).normal([0.2, -0.3, 0.7], 0.03, (70, 3)), 0.02),
        ]
    )


def assemble():
    """Every kernel assembles for an H100, and the iteration does so in few registers, with no spills."""
    report = gpu_assembly.assembled()
    assert {"pose_body", "gap_body", "check_body"} < report.keys()
    assert report["iterate_body"].registers <= 128 and report["iterate_body"].spills == 0


def simulate_queries():
    robot, scene = poise.load_robot("panda"), cell()
    q = np.random.default_rng(0).uniform(robot.lower, robot.upper, (2, 12, 7))
    np.testing.assert_allclose(robot.fk(q, device="cuda"), robot.fk(q), atol=1e-14)
    verdicts = poise.collides(robot, q, scene, device="cuda")
    assert 0 < verdicts.sum() < verdicts.size
    np.testing.assert_array_equal(verdicts, poise.collides(robot, q, scene))
    assert poise.collides(robot, q[0, 0], scene, device="cuda") is bool(verdicts[0, 0])
    assert robot.fk(np.empty((0, 7)), device="cuda").shape == (0, 4, 4)
    q[1, 3, 2] = np.nan
    np.testing.assert_allclose(robot.fk(q, device="cuda"), robot.fk(q), atol=1e-14)
    q[1, 3, 2] = np.inf
    with pytest.raises(poise.PoiseError, match=r"q\[1, 3, 2\] is infinite"):
        robot.fk(q, device="cuda")


def simulate_ik():
    from poise.compute import cuda

    robot, scene = poise.load_robot("panda"), cell()
    q = np.random.default_rng(1).uniform(robot.lower, robot.upper, (20, 7))
    q = q[~poise.collides(robot, q, scene)][:3]
    targets = np.array([*robot.fk(q), poise.pose([3, 0, 0])])
    cuda.rows_that_fit = lambda row_bytes: 3  # so that the batch is split
    for start in (None, np.vstack([q, q[:1]]) + 0.03):
        ours, theirs = (
            poise.solve_ik(robot, targets, start, scene=scene, device=name) for name in ("cuda", "cpu")
        )
        assert ours.ok.tolist() == [True, True, True, False]
        np.testing.assert_allclose(ours.q, theirs.q, atol=1e-3)
        np.testing.assert_allclose(ours.travel, theirs.travel, atol=1e-6)
        assert ours.reason.tolist() == theirs.reason.tolist()
    with pytest.raises(poise.PoiseError, match=r"target\[1\] has an invalid rotation"):
        poise.solve_ik(robot, [targets[0], np.diag([2.0, 1, 1, 1])], device="cuda")


def simulate_a_blocked_minimum():
    """Three links in a plane reach a point, from afar, past a ball that is in the way of the least travel."""
    robot = poise.Robot.from_dh([0.4, 0.3, 0.2], [0] * 3, [0] * 3, None, "standard", -2.5, 2.5, radius=0.02)
    target, start = [0.55, 0.2, 0], np.array([-0.9, 0.3, 0.2])
    free = poise.solve_ik(robot, target, start, goal="position")
    scene = poise.Scene(
        [poise.Sphere(0.03, pose=poise.pose(rpy=[0, 0, free.q[0]]) @ poise.pose([0.4, 0, 0]))]
    )
    ours, theirs = (
        poise.solve_ik(robot, target, start, goal="position", scene=scene, device=name)
        for name in ("cuda", "cpu")
    )
    assert free.travel < ours.travel == pytest.approx(theirs.travel, rel=1e-3)
    assert 1e-4 <= poise.clearance(robot, ours.q, scene) < 1e-3


def simulate_two_tips():
    arm = poise.load_robot("ur5")
    both = arm.attach(arm, poise.pose([1.2, 0, 0]))
    q = np.tile([0.3, -1.3, 1.6, -1.8, -1.5, 0], 2)
    found = poise.solve_ik(both, both.fk(q), q + 0.02, device="cuda")
    np.testing.assert_allclose(found.q, q, atol=1e-6)


def refuse_without_a_gpu():
    robot = poise.load_robot("ur5")
    for call in (
        robot.fk,
        lambda q, **on: poise.collides(robot, q, **on),
        lambda q, **on: poise.solve_ik(robot, np.eye(4), q, **on),
    ):
        with pytest.raises(poise.PoiseError, match=r"no NVIDIA GPU|\[cuda\]"):
            call(np.zeros(6), device="cuda")


@needs_extra
def test_every_kernel_assembles():
    apart(assemble)


@needs_extra
@pytest.mark.parametrize(
    "check", [simulate_queries, simulate_ik, simulate_a_blocked_minimum, simulate_two_tips]
)
def test_the_simulator_agrees_with_the_cpu(check):
    apart(check, NUMBA_ENABLE_CUDASIM="1")


def test_no_gpu_is_an_error_and_not_a_fallback():
    apart(refuse_without_a_gpu, CUDA_VISIBLE_DEVICES="")
