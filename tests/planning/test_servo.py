import dataclasses
import subprocess
import sys

import bins
import cells
import clouds
import numpy as np
import pytest
import servoing
from following import along
from oracle import Oracle
from servoing import DT, circle, run

import poise

UR5 = poise.load_robot("ur5", max_velocity=3, max_acceleration=10)
PANDA = poise.load_robot("panda", max_acceleration=10)
HOME = np.array([0, -1.3, 1.6, -1.87, -1.5708, 0])
FIRST = UR5.fk(HOME)
TABLE = poise.Box([0.6, 1.0, 0.02], pose=poise.pose([-0.05, 0, -0.16]) @ poise.pose(FIRST[:3, 3]))
each_arm = pytest.mark.parametrize(
    ("robot", "start"), [(UR5, HOME), (PANDA, bins.HOME)], ids=["ur5", "panda"]
)


@each_arm
@pytest.mark.parametrize(("renewed", "lag"), [(1, 2e-4), (16, 3e-3)])
def test_it_keeps_up_with_a_circling_target(robot, start, renewed, lag):
    targets = circle(robot.fk(start), 1600)[::renewed].repeat(renewed, axis=0)
    found = run(robot, start, targets)
    assert found.limit_fault() is None and found.misses(targets)[300:].max() < lag
    np.testing.assert_allclose(found.servo.velocity, (found.q[-1] - found.q[-2]) / DT, atol=1e-9)


@each_arm
def test_a_jump_is_met_without_overshoot(robot, start):
    target = poise.pose([0, 0.2, 0]) @ robot.fk(start)
    found = run(robot, start, [robot.fk(start)] * 10 + [target] * 1000)
    assert Oracle.of(robot).miss(found.q[-1], target) is None and found.is_still()
    assert (robot.fk(found.q)[:, 1, 3] - target[1, 3]).max() < 1e-4
    assert [found.statuses[k] for k in (9, 10, -1)] == ["tracking", "moving", "tracking"]


@each_arm
@pytest.mark.parametrize("slowly", [False, True])
@pytest.mark.parametrize("direction", [[1, 0, 0], [0, 0, 1], [-1, 0.3, 0.5]])
def test_it_rests_out_of_reach_and_recovers(robot, start, slowly, direction):
    out = np.linspace(0, 1.5, 1500) if slowly else np.full(1500, 1.5)
    shifts = np.r_[out, np.full(1500, 1.5), out[::-1] * slowly, np.zeros(2500)]
    outwards = np.multiply(direction, np.sign(robot.fk(start)[0, 3]) if direction[0] > 0 else 1)
    found = run(robot, start, poise.pose(np.outer(shifts, outwards)) @ robot.fk(start))
    assert found.statuses[2999] in ("out of reach", "blocked") and (found.q[2900:3000] == found.q[3000]).all()
    assert found.limit_fault() is None and Oracle.of(robot).miss(found.q[-1], robot.fk(start)) is None


def test_it_passes_the_wrist_singularity_and_leaves_a_stretched_posture():
    path = HOME + np.outer(np.r_[np.linspace(1.2, 2.0, 1500), np.full(1500, 2.0)], np.eye(6)[4])
    found = run(UR5, path[0], targets := poise.pose([0, 0, 0.002]) @ UR5.fk(path))
    assert (
        found.limit_fault() is None
        and found.misses(targets).max() < 0.02
        and found.statuses[-1] == "tracking"
    )
    straight = np.array([0, -np.pi / 2, 0, -np.pi / 2, 0, 0])
    found = run(UR5, straight, [poise.pose([0, 0, -0.1]) @ UR5.fk(straight)] * 1500)
    assert found.statuses[-1] == "tracking"


def test_a_redundant_arm_slides_along_a_joint_limit():
    robot = PANDA.with_limits({PANDA.joint_names[0]: (-0.05, 0.05)})
    found = run(robot, bins.HOME, targets := circle(robot.fk(bins.HOME), 2000))
    assert (
        found.limit_fault() is None
        and found.misses(targets)[300:].max() < 2e-3
        and found.q[:, 0].max() > 0.049
    )


@pytest.mark.parametrize("kind", ["box", "cloud", "margin"])
def test_it_slides_along_a_table(kind):
    cloud = poise.PointCloud(clouds.surface_points([TABLE], 60_000, np.random.default_rng(0)))
    scene = poise.Scene([cloud if kind == "cloud" else TABLE], 0.01 * (kind == "margin"))
    found = run(UR5, HOME, targets := circle(poise.pose([0, 0, -0.2]) @ FIRST, 1500), scene)
    offsets = (UR5.fk(found.q[502:]) - targets[500:])[:, :3, 3]
    assert (
        found.limit_fault() is None
        and np.abs(offsets[:, :2]).max() < 0.003
        and found.statuses[-1] == "blocked"
    )
    oracle = Oracle.of(UR5)
    gaps = np.array([oracle._to_obstacles(oracle._place(q), poise.Scene([TABLE])) for q in found.q[500::250]])
    gaps -= scene.margin
    assert 0.001 < gaps.min() <= gaps.max() < 0.008 and not poise.collides(UR5, found.q, scene).any()


@pytest.mark.parametrize(
    ("name", "dt"), [("capsules", 0.002), ("capsules", 0.05), ("panda", 0.004), ("baxter", 0.01)]
)
def test_random_targets_never_bring_a_collision(name, dt):
    arm = servoing.load_arm(name)
    scene = poise.Scene(
        [
            shape.moved(poise.pose([0.9 * (name == "baxter"), 0, 0]))
            for shape in cells.mixed_scene(1).obstacles
        ][:: 3 if name == "baxter" else 1]
    )
    found, _ = servoing.random_run(arm, scene, 2500, 0, dt)
    assert found.limit_fault() is None and "blocked" in found.statuses and np.ptp(found.q, axis=0).max() > 1
    assert not poise.collides(arm.robot, along(found.q, 0.005), scene).any()
    assert not arm.oracle.contacts(found.q[::5], scene).any()


def test_it_brakes_for_a_thin_plate_at_full_speed():
    scene = poise.Scene(
        [poise.Box([0.8, 1e-5, 2], pose=poise.pose([0, 0, 0], [0, 0, 1.3]) @ poise.pose([-0.7, 0, 0]))]
    )
    found = run(UR5, HOME, [UR5.fk(HOME + 2 * np.eye(6)[0])] * 500, scene, dt=0.008)
    assert np.abs(np.diff(found.q, axis=0)).max() > 1.5 * 0.008 and found.is_still()
    assert not Oracle.of(UR5).contacts(along(found.q, 0.002), scene).any() and found.statuses[-1] == "blocked"


@pytest.mark.parametrize("mesh", [False, True])
def test_it_backs_away_from_an_obstacle(mesh):
    robot = servoing.load_arm("ur5").robot if mesh else UR5
    pose, scene = robot.fk(HOME), poise.Scene([poise.Box([0.1] * 3, name="hand")])
    places = [
        scene.moved({"hand": poise.pose(pose[:3, 3] + [0, y, 0.05])}) for y in np.arange(0.25, 0.03, -2e-4)
    ]
    found = run(robot, HOME, [pose] * len(places), places)
    assert "backing away" in found.statuses and "in collision" not in found.statuses
    assert not any(poise.collides(robot, q, each) for q, each in zip(found.q[2:], places, strict=True))

    found = run(robot, HOME, [pose] * 1500, [places[-1]] * 500 + [None] * 1000)
    assert poise.collides(robot, HOME, places[-1]) and found.statuses[0] == "in collision"
    assert not poise.collides(robot, found.q[300:500], places[-1]).any()
    assert found.limit_fault() is None and found.statuses[-1] == "tracking"


def test_two_arms_give_way_to_each_other():
    both = UR5.attach(UR5, poise.pose([-1.3, -0.22, 0], [0, 0, np.pi]))
    start = np.r_[HOME, HOME] + 0.6 * np.r_[np.eye(6)[0], np.eye(6)[0]]
    poses = both.fk(start)
    found = run(both, start, targets := np.stack([circle(pose, 700, radius=0.05) for pose in poses], axis=1))
    assert found.misses(targets)[300:].max() < 5e-4
    found = run(both, start, [poses[::-1, :3, 3]] * 1500, goal="position")
    assert "blocked" in found.statuses and found.limit_fault() is None
    assert not Oracle.of(both).contacts(found.q[::3], poise.Scene()).any()


@pytest.mark.parametrize("goal", ["pose", "axis", "position"])
def test_five_joints_keep_the_position(goal):
    table = [0, 0.11, 0.13, 0, 0], [np.pi / 2, 0, 0, np.pi / 2, 0], [0.1, 0, 0, 0, 0.1]
    robot = dataclasses.replace(
        poise.Robot.from_dh(*table, convention="standard"), max_acceleration=10, max_velocity=3
    )
    start = np.array([0, 1.2, -1.4, 0.8, 0])
    found = run(robot, start, targets := circle(robot.fk(start), 1500, radius=0.04), goal=goal)
    assert found.limit_fault() is None and found.misses(targets)[300:].max() < 1e-3


def test_a_lost_target_brings_it_to_rest_and_a_bad_one_changes_nothing():
    for lost in (None, np.full((4, 4), np.nan)):
        found = run(UR5, HOME, [poise.pose([0, 0.4, 0]) @ FIRST] * 60 + [lost] * 200)
        assert found.limit_fault() is None and found.is_still() and found.statuses[-1] == "no target"
    for target, message in ((2 * FIRST, "target"), (FIRST[:3, 3], "position"), ([FIRST] * 2, "one target")):
        with pytest.raises(poise.PoiseError, match=message):
            found.servo.step(target)
    assert (found.servo.q == found.q[-1]).all()
    for q, dt, message in (
        (HOME, 500, "seconds"),
        (HOME + 9, DT, "past its limit"),
        ([0, -1, 3.1, 0, 0, 0], DT, "collides"),
    ):
        with pytest.raises(poise.PoiseError, match=message):
            poise.Servo(UR5, q, dt)


def test_no_tick_compiles_or_imports():
    script = """
import sys, numpy as np, poise
from poise.compute.kernel import Kernel
robot, q = poise.load_robot("ur5"), [0, -1.3, 1.6, -1.87, -1.5708, 0]
target, servo = robot.fk(q), poise.Servo(robot, q, 0.002)
mesh = poise.Mesh((np.eye(4, 3) + 1, [[0, 1, 2], [0, 3, 1], [1, 3, 2]]))
Kernel._compile, modules = None, set(sys.modules)
shapes = [mesh, poise.PointCloud([target[:3, 3]]), *[poise.Box([0.1] * 3, name="a")] * 30]
scene = poise.Scene(shapes, allow=[("tool", "a")])
for each in (scene, scene.moved({"a": target}), None):
    servo.step(target, each)
assert set(sys.modules) == modules, set(sys.modules) - modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("depth", [0.01, 0.02, 0.05])
def test_it_backs_out_of_a_thin_sheet_by_a_short_way(depth):
    robot = servoing.load_arm("ur5").robot
    pose = robot.fk(HOME)
    scene = poise.Scene([poise.Box([0.3, 0.3, 0.002], pose=poise.pose(pose[:3, 3] + [0, 0, depth]))])
    found = run(robot, HOME, [pose] * 1000, scene)
    tips = robot.fk(found.q)[:, :3, 3]
    assert found.statuses[0] == "in collision" and found.is_still() and found.statuses[-1] == "blocked"
    assert np.abs(tips - tips[0]).max() < depth + 0.02 and np.abs(np.diff(tips, axis=0)).max() < 0.3 * DT


def test_the_status_tells_of_every_collision_with_a_noisy_cloud():
    rng = np.random.default_rng(0)
    points = clouds.surface_points([TABLE], 20_000, rng)
    scenes = [poise.Scene([poise.PointCloud(points + rng.normal(0, 0.004, points.shape))]) for _ in range(60)]
    scenes = [scene for scene in scenes for _ in range(16)]
    found = run(UR5, HOME, circle(poise.pose([0, 0, -0.2]) @ FIRST, len(scenes)), scenes)
    touching = np.array([poise.collides(UR5, *each) for each in zip(found.q[2:], scenes, strict=True)])
    assert touching.any() and (np.array(found.statuses)[touching] == "in collision").all()
