"""What `solve_ik` promises, judged by Pinocchio and coal."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import Oracle, travel
from scipy.optimize import minimize

import poise

UR5, PANDA = poise.load_robot("ur5"), poise.load_robot("panda")
Q = np.array([0.3, -1.2, 1.4, -1.0, 0.9, 0.4])
READY = np.array([0.1, -0.5, 0.2, -2.2, 0.1, 1.9, 0.6])
CLUTTER = poise.Scene(
    [
        poise.Box([0.3, 0.05, 0.5], pose=poise.pose([0.3, 0.3, 0.5], [0.5, 0.2, 0.1])),
        poise.Cylinder(0.06, 0.5, pose=poise.pose([-0.3, 0.2, 0.6], [1, 0, 0])),
        poise.Sphere(0.12, pose=poise.pose([0.1, -0.35, 0.5])),
    ],
    margin=0.005,
)


def free_postures(robot, count, scene=None, seed=0):
    q = np.random.default_rng(seed).uniform(*Oracle.of(robot).span(), (20 * count, len(robot.lower)))
    return q[~poise.collides(robot, q, scene)][:count]


def random_arm(rng, size):
    """Skew axes, with some slides, and limits on all."""
    slides = rng.random(size) < 0.2
    span = np.where(slides, 0.3, rng.uniform(1.5, 4, size))
    a, d = rng.uniform(-0.3, 0.3, (2, size))
    alpha, offset = rng.uniform(-3, 3, (2, size))
    return poise.Robot.from_dh(a, alpha, d, offset, "standard", -span, span, prismatic=slides)


def assert_answers(robot, result, targets, scene=None, goal="pose"):
    oracle = Oracle.of(robot)
    assert np.all(result.ok), np.ravel(result.reason)[np.argmin(result.ok)]
    for q, target in zip(np.atleast_2d(result.q), np.reshape(targets, (-1, 4, 4)), strict=True):
        assert oracle.fault(q, target, scene, goal) is None


@pytest.mark.parametrize("goal", ["pose", "axis", "position"])
@pytest.mark.parametrize("name", ["ur5", "panda", "iiwa14", "sr20a"])
def test_targets_in_clutter_are_solved_with_no_more_travel_than_the_posture_that_made_them(name, goal):
    robot = poise.load_robot(name)
    planted, start = free_postures(robot, 60, CLUTTER), free_postures(robot, 60, seed=1)
    targets = robot.fk(planted)
    assert_answers(robot, poise.solve_ik(robot, targets, scene=CLUTTER, goal=goal), targets, CLUTTER, goal)
    result = poise.solve_ik(robot, targets, start, scene=CLUTTER, goal=goal)
    assert_answers(robot, result, targets, CLUTTER, goal)
    np.testing.assert_allclose(result.travel, travel(result.q, start), rtol=1e-12)
    assert (result.travel <= travel(planted, start) + 1e-6).all()


@given(st.integers(0, 2**32), st.integers(2, 12))
def test_any_arm_of_two_to_twelve_joints_is_solved(seed, size):
    rng = np.random.default_rng(seed)
    robot = random_arm(rng, size)
    planted = rng.uniform(robot.lower, robot.upper, (4, size))
    targets, start = robot.fk(planted), planted + rng.uniform(-0.05, 0.05, planted.shape)
    assert_answers(robot, poise.solve_ik(robot, targets), targets)
    result = poise.solve_ik(robot, targets, start)
    assert_answers(robot, result, targets)
    assert (result.travel <= travel(planted, start) + 1e-6).all()


@pytest.mark.parametrize("goal", ["pose", "position"])
def test_weighted_travel_is_a_minimum_that_scipy_cannot_improve(goal):
    robot, weights = poise.load_robot("panda", collision=False), np.array([9, 6, 4, 3, 1, 0.5, 0.1])
    oracle, rows = Oracle.of(robot), [0, 1, 2] if goal == "position" else slice(None)
    ratios = []
    for planted, start in zip(free_postures(robot, 8), free_postures(robot, 8, seed=1), strict=True):
        target = robot.fk(planted)
        result = poise.solve_ik(robot, target, start, weights=weights, goal=goal)

        def residual(q, target=target):
            T = np.linalg.inv(target) @ oracle.fk(q)
            return np.array([*T[:3, 3], T[2, 1], T[0, 2], T[1, 0]])[rows]

        # SciPy starts from the planted posture, and from one beside the answer, but never on the answer.
        for guess in (planted, result.q + np.random.default_rng(0).normal(0, 0.1, 7)):
            best = minimize(
                lambda q, start=start: travel(q, start, weights),
                guess,
                bounds=np.transpose([robot.lower, robot.upper]),
                constraints={"type": "eq", "fun": residual},
                method="SLSQP",
            )
            if best.success and oracle.miss(best.x, target, goal, 1e-5) is None:
                ratios.append(result.travel / best.fun)
        assert result.travel == pytest.approx(travel(result.q, start, weights))
    assert len(ratios) >= 12 and max(ratios) <= 1.001 and sum(ratio > 0.999 for ratio in ratios) >= 6


@pytest.mark.parametrize(
    ("robot", "q"), [(UR5, Q), (UR5, np.zeros(6)), (UR5, Q + 4 * (np.arange(6) != 2)), (PANDA, READY)]
)
def test_the_current_pose_gives_the_current_joints(robot, q):
    result = poise.solve_ik(robot, robot.fk(q), q)
    assert (result.q == q).all()
    assert result.travel == 0
    assert result.optimal


def test_joints_of_two_turns_and_continuous_ones_take_the_turn_nearest_the_start():
    turned = Q + 2 * np.pi * np.array([-1, 1, 0, 1, -1, -1])
    np.testing.assert_allclose(poise.solve_ik(UR5, UR5.fk(Q), turned + 0.1).q, turned, atol=1e-8)
    endless = poise.Robot.from_dh([0.5, 0.4], [0, 0], [0, 0], convention="standard")
    np.testing.assert_allclose(
        poise.solve_ik(endless, endless.fk([40, -21]), [41, -20]).q, [40, -21], atol=1e-8
    )


def test_a_turn_past_the_limit_is_not_taken():
    robot = poise.Robot.from_dh([0.5, 0.4], [0, 0], [0, 0], None, "standard", -4, 4)
    np.testing.assert_allclose(poise.solve_ik(robot, robot.fk([4.1, 1]), [3.9, 1]).q, [4.1 - 2 * np.pi, 1])


def test_max_step_fails_rather_than_jumps():
    assert poise.solve_ik(UR5, UR5.fk(Q), Q + 0.05, max_step=0.06).ok
    result = poise.solve_ik(UR5, UR5.fk(Q), Q + np.eye(6)[2] * 0.3, max_step=0.1)
    assert not result.ok
    assert "max_step" in result.reason
    assert "elbow_joint moves 0.3 rad" in result.reason


def test_max_step_shares_a_move_among_spare_joints():
    start = READY + 0.2
    loose = np.abs(poise.solve_ik(PANDA, PANDA.fk(READY), start).q - start)
    steps = np.where(loose == loose.max(), loose.max() * 0.99, np.inf)
    result = poise.solve_ik(PANDA, PANDA.fk(READY), start, max_step=steps)
    assert_answers(PANDA, result, PANDA.fk(READY))
    assert (np.abs(result.q - start) <= steps).all()


@pytest.mark.parametrize("name", ["ur5", "panda", "iiwa14", "sr20a"])
def test_zeros_right_angles_and_limits_are_solved_like_any_other(name):
    robot = poise.load_robot(name, collision=False)
    size = len(robot.lower)
    values = np.clip(
        np.broadcast_arrays(0, np.pi / 2, -np.pi / 2, robot.lower, robot.upper), robot.lower, robot.upper
    )
    targets = robot.fk(values[np.random.default_rng(0).integers(0, 5, (200, size)), np.arange(size)])
    assert_answers(robot, poise.solve_ik(robot, targets), targets)


def test_a_wrist_singularity_resolves_towards_the_start():
    robot = poise.load_robot("sr20a")
    target, start = robot.fk([0.2, 0.1, 0.3, 1.0, 0.0, -0.4]), np.array([0.2, 0.1, 0.3, -0.5, 0.3, 0.5])
    np.testing.assert_allclose(
        poise.solve_ik(robot, target, start).q, [0.2, 0.1, 0.3, -0.2, 0, 0.8], atol=1e-4
    )


def test_an_arm_with_rounded_right_angles_is_solved_as_given():
    d = [0.089159, 0.0002, 0, 0.10915, 0.09465, 0.0823]
    robot = poise.Robot.from_dh(
        [0, -0.425, -0.392, 0, 0, 0], [1.57, 0.002, 0, 1.57, -1.57, 0], d, None, "standard"
    )
    result = poise.solve_ik(robot, robot.fk(Q), Q + 0.2)
    np.testing.assert_allclose(result.q, Q, atol=1e-8)
    assert max(result.position_error, result.rotation_error) < 1e-9


def at_elbow(robot, q, link, radius=0.05):
    return poise.Scene([poise.Sphere(radius, pose=Oracle.of(robot).link_pose(q, link), name="lamp")])


def test_another_branch_is_taken_where_the_nearest_collides():
    scene = at_elbow(UR5, Q, "forearm_link")
    result = poise.solve_ik(UR5, UR5.fk(Q), Q + 0.01, scene=scene)
    assert_answers(UR5, result, UR5.fk(Q), scene)
    assert result.travel > 1


def test_a_redundant_arm_swings_its_elbow_just_clear():
    scene = at_elbow(PANDA, READY, "panda_link4", radius=0.02)
    result = poise.solve_ik(PANDA, PANDA.fk(READY), READY, scene=scene)
    assert_answers(PANDA, result, PANDA.fk(READY), scene)
    assert result.travel < 1.5
    assert 1e-4 - 1e-6 <= Oracle.of(PANDA).clearance(result.q, scene) < 3e-4


def test_a_target_that_allows_no_pad_is_still_solved():
    robot = UR5.with_tool(np.eye(4), [poise.Sphere(0.01, pose=poise.pose([0, 0, 0.1]))])
    scene = poise.Scene([poise.Sphere(0.01, pose=robot.fk(Q) @ poise.pose([0, 0, 0.12002]))])
    for start in (None, Q + 0.1):
        assert_answers(robot, poise.solve_ik(robot, robot.fk(Q), start, scene=scene), robot.fk(Q), scene)


def test_an_answer_that_passes_over_a_free_posture_is_not_called_optimal():
    def scene(radius):
        return poise.Scene([poise.Sphere(radius, pose=poise.pose([-0.15, -0.05, 0.65]))])

    room = poise.clearance(UR5, Q, scene(0.15))
    assert room < poise.clearance(UR5, Q)
    for gap, stays, optimal in ((2e-4, True, True), (5e-5, False, False), (-5e-5, False, True)):
        result = poise.solve_ik(UR5, UR5.fk(Q), Q + 0.01, scene=scene(0.15 + room - gap))
        assert result.ok and (np.allclose(result.q, Q), result.optimal) == (stays, optimal)


def test_a_start_past_a_limit_still_gives_an_answer_inside():
    q = np.where(np.arange(7) == 0, PANDA.upper, READY)
    assert_answers(PANDA, poise.solve_ik(PANDA, PANDA.fk(q), q + np.eye(7)[0] * 1e-4), PANDA.fk(q))


def test_a_start_that_collides_still_gives_a_free_answer():
    start = READY + np.eye(7)[0]
    scene = poise.Scene([poise.Sphere(0.05, pose=PANDA.fk(start))])
    assert poise.collides(PANDA, start, scene)
    assert_answers(PANDA, poise.solve_ik(PANDA, PANDA.fk(READY), start, scene=scene), PANDA.fk(READY), scene)


def test_a_rotated_tool_on_a_chain_that_runs_towards_the_root():
    tool = poise.pose([0.02, -0.03, 0.1], [0.4, -0.7, 1.1])
    robot = poise.load_robot("ur5", base=UR5.tip, tip=UR5.base, tool=tool)
    target = np.linalg.inv(UR5.fk(Q)) @ tool
    np.testing.assert_allclose(poise.solve_ik(robot, target, Q[::-1] + 0.05).q, Q[::-1], atol=1e-8)
    assert np.abs(poise.all_ik(robot, target) - Q[::-1]).max(axis=1).min() < 1e-8


def test_a_rotation_rounded_to_three_decimals_is_normalised():
    rounded = UR5.fk(Q).round(3)
    u, _, vt = np.linalg.svd(rounded[:3, :3])
    exact = rounded.copy()
    exact[:3, :3] = u @ vt
    assert_answers(UR5, poise.solve_ik(UR5, rounded, Q), exact)


def test_tolerances_decide_what_a_short_arm_may_miss():
    robot = poise.Robot.from_dh([0.5, 0.4], [0, 0], [0, 0], convention="standard")
    target = poise.pose([0, 0, 1e-4]) @ robot.fk([0.3, 0.8])
    assert not poise.solve_ik(robot, target).ok
    result = poise.solve_ik(robot, target, position_tolerance=2e-4)
    assert result.position_error == pytest.approx(1e-4)
    assert poise.solve_ik(UR5, UR5.fk(Q), position_tolerance=1e-13).position_error <= 1e-13


@pytest.mark.parametrize("near", [False, True])
@pytest.mark.parametrize(
    ("error", "loose"),
    [
        (poise.pose(rpy=[0.02, 0, 0]), {"rotation_tolerance": 0.03}),
        (poise.pose([0.002, 0, 0]), {"position_tolerance": 0.003}),
    ],
)
def test_one_loose_tolerance_takes_up_the_whole_miss(error, loose, near):
    alpha = np.radians([90, 0, 0, 90, 0])
    robot = poise.Robot.from_dh([0, 0.3, 0.3, 0, 0], alpha, [0.2, 0, 0, 0, 0.1], convention="standard")
    q = np.random.default_rng(0).uniform(-3, 3, (50, 5))
    targets = robot.fk(q) @ error
    result = poise.solve_ik(robot, targets, q + 0.05 if near else None, **loose)
    assert result.ok.mean() > 0.9
    residual = np.abs(robot.fk(result.q[result.ok]) - targets[result.ok])
    assert residual[:, :3, 3].max() <= loose.get("position_tolerance", 1e-6)
    assert residual[:, :3, :3].max() <= loose.get("rotation_tolerance", 1e-6)


@pytest.mark.parametrize(("stroke", "limit", "wrist"), [(3, 3, 0.05), (10, np.inf, 0.01), (300, 300, 0.2)])
def test_slides_may_be_far_longer_than_the_links(stroke, limit, wrist):
    alpha, offset = np.radians([[-90, -90, 0, -90, 90, 0], [0, -90, 0, 0, 0, 0]])
    upper, slides = np.array([limit] * 3 + [3] * 3), np.arange(6) < 3
    table = ([0] * 6, alpha, [0] * 5 + [wrist], offset, "standard", -upper, upper)
    gantry = poise.Robot.from_dh(*table, prismatic=slides)
    q = np.random.default_rng(0).uniform(-1, 1, (30, 6)) * np.where(slides, stroke, 3)
    targets = gantry.fk(q)
    assert poise.solve_ik(gantry, targets).ok.all()
    assert (poise.solve_ik(gantry, targets, np.zeros(6)).travel <= np.linalg.norm(q, axis=1) + 1e-6).all()
    for rows, posture in zip(poise.all_ik(gantry, targets), q, strict=True):
        assert np.abs(rows - posture).max(axis=1).min() < 1e-6


def test_a_gantry_with_a_short_wrist_slides_to_the_least_travel():
    alpha, offset = np.radians([[0, -90, -90, 0, -90, 90, 0], [0, 0, -90, 0, 0, 0, 0]])
    slides = [False, True, True, True, False, False, False]  # on a turntable
    gantry = poise.Robot.from_dh(
        [0] * 7, alpha, [0] * 6 + [0.02], offset, "standard", -3, 3, prismatic=slides
    )
    q, starts = np.random.default_rng(0).uniform(-3, 3, (2, 100, 7))
    travels = [poise.solve_ik(gantry, gantry.fk(q), starts, seed=seed).travel for seed in range(6)]
    least = np.min([*travels, np.linalg.norm(q - starts, axis=1)], axis=0)
    assert (travels[0] <= 1.01 * least).mean() > 0.9


def test_a_position_goal_takes_points():
    result = poise.solve_ik(UR5, [[0.3, 0.2, 0.4], [0.1, -0.5, 0.2]], Q, goal="position")
    np.testing.assert_allclose(UR5.fk(result.q)[:, :3, 3], [[0.3, 0.2, 0.4], [0.1, -0.5, 0.2]], atol=1e-9)


@pytest.mark.parametrize("robot", [UR5, PANDA])
@pytest.mark.parametrize("nearest", [False, True])
def test_answers_do_not_depend_on_the_batch_or_the_threads(robot, nearest, monkeypatch):
    count = 150 if nearest else 2500
    targets, start = robot.fk(free_postures(robot, count)), free_postures(robot, 1)[0] if nearest else None
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")
    batch = poise.solve_ik(robot, targets, start, scene=CLUTTER).q
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    np.testing.assert_array_equal(poise.solve_ik(robot, targets[::-1], start, scene=CLUTTER).q[::-1], batch)
    singles = [poise.solve_ik(robot, target, start, scene=CLUTTER).q for target in targets[:100]]
    np.testing.assert_array_equal(singles, batch[:100])


def test_targets_and_starts_broadcast():
    targets, starts = UR5.fk(free_postures(UR5, 3)), free_postures(UR5, 2)[:, None]
    result = poise.solve_ik(UR5, targets, starts)
    assert result.q.shape == (2, 3, 6)
    assert result.ok.shape == result.reason.shape == result.travel.shape == (2, 3)
    np.testing.assert_array_equal(result.q[1, 2], poise.solve_ik(UR5, targets[2], starts[1, 0]).q)
    assert poise.solve_ik(UR5, np.empty((0, 4, 4)), Q).q.shape == (0, 6)


def test_results_can_be_pickled():
    solved, failed = (poise.solve_ik(UR5, target) for target in (UR5.fk(Q), poise.pose([3, 0, 0])))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(solved)).q, solved.q)
    assert pickle.loads(pickle.dumps(failed)).reason == failed.reason
