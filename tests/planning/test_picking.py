import bins
import clouds
import numpy as np
import pinocchio as pin
import pytest
from controller.jobs import LOAD
from controller.languages import parse
from controller.machine import Machine
from controller.makers import SUFFIXES, arm_of
from following import dense_postures, largest_tilt, move_fault, timing_fault
from oracle import Oracle, pose_errors
from random_jobs import with_spindle

import poise

UR5 = poise.load_robot("ur5", max_velocity=2, max_acceleration=8)
PANDA = poise.load_robot("panda", max_acceleration=8)
HOME = np.radians([0, -90, 90, -90, -90, 0])
ARMS = [(UR5, HOME), (PANDA, bins.HOME)]
TABLE = poise.Box([0.6, 1.2, 0.04], pose=poise.pose([-0.55, 0, 0.03]), name="table")
PART = poise.Box([0.05, 0.05, 0.06], pose=poise.pose([0, 0, 0.03]))
HOLDING, ON_TABLE = UR5.with_object(PART, name="part"), poise.pose([-0.5, 0.3, 0.11], [np.pi, 0, 0])


def off_line(oracle, postures, first, last):
    """The largest distance from the line, and angle from the even turn at the same share of it."""
    shift, turn, errors = last[:3, 3] - first[:3, 3], pin.log3(first[:3, :3].T @ last[:3, :3]), []
    for pose in map(oracle.fk, postures):
        share, wanted = (pose[:3, 3] - first[:3, 3]) @ shift / (shift @ shift), first.copy()
        wanted[:3, :3], wanted[:3, 3] = first[:3, :3] @ pin.exp3(share * turn), first[:3, 3] + share * shift
        errors.append(pose_errors(pose, wanted))
    return np.max(errors, axis=0)


@pytest.mark.parametrize(("robot", "start"), ARMS)
@pytest.mark.parametrize("seed", range(4))
def test_a_linear_move_is_straight_and_keeps_its_speed(robot, start, seed):
    rng, oracle = np.random.default_rng(seed), Oracle.of(robot)
    goal = (
        poise.pose(rng.uniform(-0.12, 0.12, 3))
        @ robot.fk(start)
        @ poise.pose([0, 0, 0], rng.uniform(-0.4, 0.4, 3))
    )
    plan = poise.plan_move(robot, start, goal, linear=True, speed=0.1)
    assert (
        move_fault(oracle, plan, start, plan.q[-1], poise.Scene()) is None
        and oracle.miss(plan.q[-1], goal) is None
    )
    curve = plan.sample(np.linspace(0, plan.duration, 500)).q
    distance, angle = off_line(oracle, curve, robot.fk(start), goal)
    speeds = np.linalg.norm(np.diff([oracle.fk(q)[:3, 3] for q in curve], axis=0), axis=1) / (
        plan.duration / 499
    )
    assert distance < 1e-5 and angle < 1e-4 and 0.099 < speeds.max() <= 0.1
    back = poise.plan_move(robot, plan.q[-1], start, linear=True)
    assert (back.q[-1] == start).all() and off_line(oracle, back.q, goal, robot.fk(start))[0] < 1e-5


def test_a_line_may_only_turn_stay_or_stop_on_the_way():
    first = UR5.fk(HOME)
    turned = poise.plan_move(UR5, HOME, first @ poise.pose([0, 0, 0], [0, 0, np.pi]), linear=True, speed=0.1)
    assert np.abs(turned.tips - first[:3, 3]).max() < 1e-5 and abs(turned.q[-1, 5]) == pytest.approx(np.pi)
    assert poise.plan_move(UR5, HOME, first, linear=True).q.tolist() == [HOME.tolist()]
    corner, goal = poise.pose([0.1, 0, 0]) @ first, poise.pose([0.1, 0.1, 0]) @ first
    plan = poise.plan_move(UR5, HOME, goal, via=[corner], linear=True)
    assert np.allclose(plan.tips[plan.halts], [first[:3, 3], corner[:3, 3], goal[:3, 3]], atol=1e-6)
    assert timing_fault(plan) is None


def test_a_line_that_cant_be_followed_says_where():
    goal = poise.pose([0, 0.5, 0]) @ UR5.fk(HOME)
    wire = poise.Scene([poise.Sphere(1e-4, pose=poise.pose([0, 0.25, 0.02]) @ UR5.fk(HOME), name="bead")])
    assert "along the tool's line" in (
        reason := poise.plan_move(UR5, HOME, goal, linear=True, scene=wire).reason
    )
    assert "'bead'" in reason and poise.plan_move(UR5, HOME, goal, scene=wire).ok
    narrow = UR5.with_limits({UR5.joint_names[2]: (1.2, 1.65)})
    assert (
        "reaches its limit"
        in poise.plan_move(narrow, HOME, UR5.fk(HOME + np.eye(6)[0] * 1.5), linear=True).reason
    )
    behind = UR5.fk(HOME + np.pi * np.eye(6)[0])
    assert not poise.plan_move(UR5, HOME, behind, linear=True).ok
    assert (
        "another posture" in poise.plan_move(UR5, HOME, HOME - 2 * np.pi * np.eye(6)[5], linear=True).reason
    )


def test_a_spare_joint_swings_the_elbow_past_an_obstacle():
    goal = poise.pose([0, 0.3, 0]) @ PANDA.fk(bins.HOME)
    plain = poise.plan_move(PANDA, bins.HOME, goal, linear=True)
    elbows = PANDA.fk(plain.q[[0, -1]], link=PANDA.description.joints[3].child)[:, :3, 3]
    for side in np.arange(0.2, 0.05, -0.005):
        scene = poise.Scene(
            [poise.Sphere(0.03, pose=poise.pose(elbows[1] + side * np.sign(elbows[1, 1]) * np.eye(3)[1]))]
        )
        if poise.collides(PANDA, plain.q, scene).any():
            break
    plan = poise.plan_move(PANDA, bins.HOME, goal, linear=True, scene=scene)
    assert poise.collides(PANDA, plain.q, scene).any()
    assert move_fault(Oracle.of(PANDA), plan, bins.HOME, plan.q[-1], scene) is None
    assert off_line(Oracle.of(PANDA), plan.q, PANDA.fk(bins.HOME), goal)[0] < 1e-5


def test_the_goal_that_is_free_and_near_is_taken(tmp_path):
    goals = poise.pose([[-2, 0, 0.3], [-0.5, 0, 0.03], [0.4, 0.3, 0.3], [-0.5, 0.1, 0.3]], [np.pi, 0, 1.5])
    scene = poise.Scene([TABLE])
    for given in (goals, poise.solve_ik(UR5, goals[1:], HOME).q):
        plan = poise.plan_move(UR5, HOME, given, scene=scene)
        assert plan.goal_index == len(given) - 1 and Oracle.of(UR5).miss(plan.q[-1], goals[3]) is None
    assert poise.load_plan(poise.save_plan(plan, tmp_path / "a.json")[0]).goal_index == 2
    failed = poise.plan_move(UR5, HOME, goals[:2], scene=scene)
    assert "none of the 2 goals" in failed.reason and failed.goal_index == -1
    assert poise.plan_move(UR5, HOME, goals, scene=scene, linear=True).goal_index == 3


def test_an_approach_passes_over_a_goal_that_is_covered():
    goals = poise.pose([[-0.5, -0.1, 0.2], [-0.5, 0.4, 0.2]], [np.pi, 0, 1.5])
    scene = poise.Scene([poise.Sphere(0.01, pose=poise.pose([-0.5, -0.1, 0.4]), name="lamp")])
    assert poise.plan_move(UR5, HOME, goals, scene=scene).goal_index == 0
    plan = poise.plan_move(UR5, HOME, goals, scene=scene, approach=0.12, speed=0.05)
    last = plan.q[np.flatnonzero(plan.halts)[-2] :]
    assert plan.goal_index == 1 and move_fault(Oracle.of(UR5), plan, HOME, plan.q[-1], scene) is None
    assert off_line(Oracle.of(UR5), last, poise.pose([0, 0, 0.12]) @ goals[1], goals[1])[0] < 1e-5
    assert "'lamp'" in poise.plan_move(UR5, HOME, goals[0], scene=scene, approach=[0, 0, 0.12]).reason


@pytest.mark.parametrize(("robot", "start"), ARMS)
@pytest.mark.parametrize("angle", [0.01, 0.1])
@pytest.mark.parametrize("lean", [0.0, 0.9])
def test_an_upright_part_stays_so_round_an_obstacle(robot, start, angle, lean):
    start = start + lean * np.eye(len(start))[4]
    turn = poise.pose([0, 0, 0], [0, 0, 0.8])
    goal, oracle = turn @ turn @ poise.pose([0, 0, -0.15]) @ robot.fk(start), Oracle.of(robot)
    scene = poise.Scene(
        [poise.Box([0.15, 0.1, 0.3], pose=turn @ poise.pose(robot.fk(start)[:3, 3] - [0, 0, 0.1]))]
    )
    for effort in (0, 1):
        plan = poise.plan_move(robot, start, goal, scene=scene, upright=angle, effort=effort)
        assert (
            move_fault(oracle, plan, start, plan.q[-1], scene) is None and largest_tilt(oracle, plan) <= angle
        )
    assert (
        max(largest_tilt(oracle, poise.plan_move(robot, start, goal, scene=scene, seed=k)) for k in range(3))
        > angle
    )
    tilted = poise.plan_move(robot, start, poise.pose([0, 0, 0], [0.2, 0, 0]) @ goal, upright=angle)
    assert "tilted by 0.2 rad" in tilted.reason


@pytest.mark.parametrize("margin", [0, 0.01])
@pytest.mark.parametrize("linear", [False, True])
def test_a_resting_part_is_lifted_and_set_down_but_never_dragged(margin, linear):
    scene, oracle = poise.Scene([TABLE], margin), Oracle.of(UR5)
    start, beside = poise.solve_ik(UR5, ON_TABLE, HOME).q, poise.pose([0, -0.4, 0]) @ ON_TABLE
    via = [poise.pose([0, -0.2, 0.15]) @ ON_TABLE] * linear
    plan = poise.plan_move(HOLDING, start, beside, via=via, linear=linear, scene=scene)
    assert move_fault(oracle, plan, start, plan.q[-1], scene) is None and len(plan.notes) == 2 * (not linear)
    poses = np.array([oracle.fk(q) for q in dense_postures(plan)])
    away = np.abs(poses[:, 1, 3] - 0.1) < (0.15 if linear else 0.1999)
    corners = np.array([(x, y, 0.06, 1) for x in (-0.025, 0.025) for y in (-0.025, 0.025)])
    heights = (poses @ corners.T)[:, 2].min(axis=1) - 0.05
    assert heights.min() > -1e-4 and heights[away].min() > margin
    assert not poise.plan_move(HOLDING, start, beside, linear=True, scene=scene).ok
    assert poise.plan_move(
        HOLDING, start, beside, linear=True, scene=poise.Scene([TABLE], allow=[("part", "table")])
    ).ok


def test_only_a_part_may_rest_and_not_deeply():
    scene = poise.Scene([TABLE])
    for depth, robot in ((0.004, HOLDING), (0.0005, UR5.with_tool(np.eye(4), PART))):
        sunk = poise.pose([0, 0, -depth]) @ ON_TABLE
        for linear in (False, True):
            assert (
                "at the start"
                in poise.plan_move(
                    robot, poise.solve_ik(UR5, sunk, HOME).q, UR5.fk(HOME), linear=linear, scene=scene
                ).reason
            )
            assert not poise.plan_move(robot, HOME, sunk, linear=linear, scene=scene).ok
    lid = poise.Box([0.02, 0.02, 0.002], pose=poise.pose([-0.388, 0.3, 0.086]), name="lid")
    long = UR5.with_object(poise.Box([0.3, 0.05, 0.03], pose=poise.pose([0, 0, 0.045])))
    reason = poise.plan_move(
        long, poise.solve_ik(UR5, ON_TABLE, HOME).q, HOME, scene=poise.Scene([TABLE, lid])
    ).reason
    assert "can't be lifted" in reason


@pytest.mark.parametrize("seed", range(2))
def test_a_bin_cycle_is_free_by_coal(seed):
    assert bins.fault(bins.cycle(bins.random_bin(seed, 20_000))) is None


@pytest.mark.parametrize("maker", SUFFIXES)
def test_a_program_keeps_the_line_and_the_tilt(maker, tmp_path):
    robot = with_spindle(maker, False, 0.06)
    start = poise.solve_ik(robot, poise.pose([0.55, 0.1, 0.35], [np.pi, 0.4, 0]), [0, -0.5, 0.5, 0, 0.8, 0]).q
    first = robot.fk(start)
    line = poise.plan_move(robot, start, poise.pose([0.05, 0.1, -0.1]) @ first, linear=True, speed=0.1)
    carry = poise.plan_move(robot, line.q[-1], poise.pose([-0.05, -0.4, 0]) @ first, upright=0.01)
    own = {"frames": {"load": 1}} if maker == "fanuc" else {"load": LOAD}
    (file,) = poise.save_plan(sum([line, carry]), tmp_path / f"part{SUFFIXES[maker]}", **own)
    samples = Machine(maker, robot, arm_of(maker)).run(parse(file)).samples
    straight = [sample for sample in samples if sample.speed is not None]
    assert len(straight) > 5 and max(sample.speed for sample in straight) <= 0.1
    assert (
        off_line(Oracle.of(robot), [sample.q for sample in straight], first, robot.fk(line.q[-1]))[0] < 2e-5
    )
    tilts = np.arccos(
        (robot.fk([sample.q for sample in samples])[:, :3, :3] @ first[2, :3])[:, 2].clip(max=1)
    )
    assert tilts.max() <= 0.01 and np.allclose(samples[-1].q, carry.q[-1], atol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"speed": 0.1}, "needs linear=True"),
        ({"linear": True, "speed": 0}, "speed must be"),
        ({"linear": "yes"}, "True or False"),
        ({"linear": True, "approach": 0.1}, "only one path"),
        ({"approach": [1, 2]}, "vector of three"),
        ({"upright": True}, "an angle"),
        ({"upright": 10}, "in radians"),
        ({"goal": np.zeros((0, 4, 4))}, "0 alternatives"),
        ({"goal": [np.eye(4), 2 * np.eye(4)]}, r"goal\[1\]"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(poise.PoiseError, match=message):
        poise.plan_move(UR5, HOME, **{"goal": HOME} | options)


def test_a_shallow_line_is_no_lift():
    start, scene = poise.solve_ik(UR5, poise.pose([0, 0, -0.0015]) @ ON_TABLE, HOME).q, poise.Scene([TABLE])
    for rise, ok in ((0.0017, False), (0.02, False), (0.3, True)):
        plan = poise.plan_move(
            HOLDING, start, poise.pose([0, -0.5, rise - 0.0015]) @ ON_TABLE, linear=True, scene=scene
        )
        assert plan.ok == ok and (ok or "not dragged" in plan.reason)


def test_a_part_is_set_down_on_a_noisy_scan_and_a_missing_goal_is_passed_over():
    rng = np.random.default_rng(0)
    points = clouds.surface_points([TABLE], 200_000, rng)
    scene = poise.Scene([poise.PointCloud(points + rng.normal(0, 0.001, points.shape))])
    assert poise.plan_move(HOLDING, HOME, [np.nan * ON_TABLE, ON_TABLE], scene=scene).goal_index == 1
    assert (
        "as its radius"
        in poise.plan_move(HOLDING, HOME, poise.pose([0, 0, -0.01]) @ ON_TABLE, scene=scene).reason
    )
    with pytest.raises(poise.PoiseError, match="millimetres"):
        poise.PointCloud(1000 * points)
