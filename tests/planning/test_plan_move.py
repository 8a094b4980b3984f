import dataclasses

import numpy as np
import pytest
from following import along, move_fault
from gantry import GANTRY, carrying
from oracle import Oracle

import poise

UR5 = poise.load_robot("ur5")
START, GOAL = np.array([-1, -1, 1.4, -2, -1.57, 0]), np.array([1, -1, 1.4, -2, -1.57, 0.5])
MIDDLE = UR5.fk((START + GOAL) / 2)[:3, 3]
PLATE = poise.Box((0.4, 0.0005, 0.4), pose=poise.pose(MIDDLE), name="plate")
# A rail with a mimic joint: the beam turns three times as fast as its leader.
GEARED = """<robot name="geared"><link name="a"/><link name="b"/><link name="c"/>
<link name="d"><collision><origin xyz="1 0 0"/>
<geometry><sphere radius="0.001"/></geometry></collision></link>
<joint name="rail" type="prismatic"><parent link="a"/><child link="b"/><axis xyz="0 0 1"/>
<limit lower="-1" upper="1" effort="1" velocity="1"/></joint>
<joint name="turn" type="continuous"><parent link="b"/><child link="c"/><axis xyz="0 0 1"/></joint>
<joint name="gear" type="continuous"><parent link="c"/><child link="d"/><axis xyz="0 0 1"/>
<mimic joint="turn" multiplier="2"/></joint></robot>"""


def test_a_free_line_is_taken():
    plan = poise.plan_move(UR5, START, GOAL)
    assert plan.travel == pytest.approx(np.linalg.norm(GOAL - START))
    assert move_fault(Oracle.of(UR5), plan, START, GOAL, poise.Scene()) is None
    assert plan.cutting.all()
    assert (plan.path_index == -1).all()
    assert poise.plan_move(UR5, START, START).q.tolist() == [START.tolist()]


@pytest.mark.parametrize("seed", range(4))
def test_a_thin_plate_is_never_passed_through(seed):
    scene = poise.Scene([PLATE], margin=0.01 * (seed % 2))
    plan, again = (poise.plan_move(UR5, START, GOAL, scene=scene, seed=seed) for _ in range(2))
    assert move_fault(Oracle.of(UR5), plan, START, GOAL, scene) is None
    assert not poise.collides(
        UR5, along(plan.q, 2e-4), poise.Scene([PLATE], margin=scene.margin + 1e-4)
    ).any()
    assert 1 < plan.travel / np.linalg.norm(GOAL - START) < 2
    np.testing.assert_array_equal(plan.q, again.q)


@pytest.mark.parametrize("seed", range(10))
def test_a_fast_bead_on_a_mimic_joint_goes_over_a_plate(seed, tmp_path):
    (path := tmp_path / "geared.urdf").write_text(GEARED)
    scene = poise.Scene([poise.Box((1, 0.0005, 0.6), pose=poise.pose((1, 0, 0)))])
    plan = poise.plan_move(poise.load_robot(path), [0, -0.31], [0, 0.5], scene=scene, seed=seed)
    height, turn = along(plan.q, 1e-3).T
    crossings = np.flatnonzero(np.diff(np.floor(3 * turn / (2 * np.pi))))
    assert len(crossings)
    assert (np.abs(height[crossings]) > 0.3).all()


def test_a_wall_with_no_way_round_fails_by_name():
    probe = carrying(poise.Sphere(0.001))
    wall = poise.Scene([poise.Box((100, 100, 0.0005), name="wall")])
    plan = poise.plan_move(probe, [-0.3, 0, 0, 0, 0, 0], [0.7, 0, 0, 0, 0, 0], scene=wall)
    assert not plan.ok
    assert plan.q.shape == (0, 6)
    assert "30% along" in plan.reason
    assert "'wall'" in plan.reason


def test_an_end_may_be_nearer_than_a_move_keeps():
    probe, floor = carrying(poise.Sphere(0.01)), poise.Scene([poise.Box((1, 1, 0.02))])
    plan = poise.plan_move(probe, [0.02002, 0, 0, 0, 0, 0], [-0.5, 0, 0, 0, 0, 0], scene=floor)
    assert poise.clearance(probe, along(plan.q, 1e-4), floor).min() >= 0.99e-5


def test_poses_take_their_nearest_solutions():
    start, goal = UR5.fk([START, GOAL])
    np.testing.assert_allclose(poise.plan_move(UR5, START, goal).q[-1], poise.solve_ik(UR5, goal, START).q)
    np.testing.assert_allclose(poise.plan_move(UR5, start, GOAL).q[0], poise.solve_ik(UR5, start, GOAL).q)
    plan = poise.plan_move(UR5, start, goal)
    np.testing.assert_allclose(UR5.fk(plan.q[[0, -1]]), [start, goal], atol=1e-6)
    assert plan.travel <= np.linalg.norm(GOAL - START) + 1e-6


def test_a_pose_falls_back_on_a_branch_that_can_be_reached():
    """A post blocks the first joint of a planar arm between its start and the nearer of two elbows."""
    links = {"a": [1, 1, 0], "alpha": [0] * 3, "d": [0] * 3, "convention": "standard"}
    arm = poise.Robot.from_dh(**links, lower=[-3] * 3, upper=[3] * 3, radius=0.001)
    arm = arm.with_object(poise.Sphere(0.05, pose=poise.pose((1, 0, 0.1))), link="link_1")
    start, near = np.array([-1.0, -1.5, 0]), np.array([0.6, -1.2, 0.6])
    scene, target = poise.Scene([poise.Sphere(0.04, pose=poise.pose((1, 0, 0.1)))]), arm.fk(near)
    np.testing.assert_allclose(poise.solve_ik(arm, target, start, scene=scene).q, near, atol=1e-5)
    plan = poise.plan_move(arm, start, target, scene=scene)
    np.testing.assert_allclose(plan.q[-1], [-0.6, 1.2, -0.6], atol=1e-5)


@pytest.mark.parametrize(
    ("start", "goal", "words"),
    [
        ([0, -1, 7, 0, 0, 0], GOAL, ["at the start", UR5.joint_names[2], "past its limit"]),
        (START, (START + GOAL) / 2, ["at the goal", "'plate'"]),
        ([0, -1, 3.1, 0, 0, 0], GOAL, ["at the start", "self-collision"]),
        (START, poise.pose((3, 0, 0)), ["at the goal", "out of reach"]),
        (UR5.fk(START), poise.pose((3, 0, 0)), ["at the goal", "out of reach"]),
        (poise.pose((3, 0, 0)), UR5.fk(GOAL), ["at the start", "out of reach"]),
    ],
)
def test_a_bad_end_is_a_failed_plan_that_names_it(start, goal, words):
    plan = poise.plan_move(UR5, start, goal, scene=poise.Scene([PLATE]))
    assert not plan.ok
    assert all(word in plan.reason for word in words), plan.reason


@pytest.mark.parametrize(
    "bad",
    [
        {"start": [0] * 5},
        {"goal": [np.nan] * 6},
        {"goal": np.ones((4, 4))},
        {"goal": [[GOAL, GOAL]]},
        {"objective": "best"},
        {"method": None},
        {"seed": 0.5},
        {"scene": [PLATE]},
    ],
)
def test_bad_input_is_named(bad):
    with pytest.raises(poise.PoiseError, match=next(iter(bad))):
        poise.plan_move(UR5, **{"start": START, "goal": GOAL, **bad})


def test_stiffness_is_filled_where_the_robot_has_it():
    stiff = dataclasses.replace(UR5, joint_stiffness=1e4)
    plan = poise.plan_move(stiff, START, GOAL)
    np.testing.assert_array_equal(plan.stiffness, poise.tip_stiffness(stiff, plan.q))
    assert np.isnan(poise.plan_move(GANTRY, START, GOAL).stiffness).all()
