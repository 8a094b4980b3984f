import json
import shlex
from pathlib import Path

import numpy as np
import pytest

import poise
from poise.cli import main

UR5 = poise.load_robot("ur5")
START, GOAL = [-60, -60, 80, -110, -90, 0], [60, -60, 80, -110, -90, 0]
FROM = "move ur5 --deg --start -60 -60 80 -110 -90 0"
MOVE = f"{FROM} --goal 60 -60 80 -110 -90 0"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ball = UR5.fk(np.radians(np.add(START, GOAL) / 2))[:3, 3].tolist()
    obstacle = {"name": "ball", "shape": "sphere", "radius": 0.1, "position": ball}
    Path("cell.yaml").write_text(
        json.dumps({"version": 1, "units": {"length": "m", "angle": "rad"}, "obstacles": [obstacle]})
    )

    def run(line, code=0):
        returned, printed = main(shlex.split(line)), capsys.readouterr()
        assert returned == code, printed
        return json.loads(printed.out) if "--json" in line else printed.out + printed.err

    return run


def test_a_move_is_the_librarys_in_the_chosen_units(run):
    shown = run(f"{MOVE} --scene cell.yaml --max-velocity 30 --max-acceleration 90 --json -o move.csv")
    robot = poise.load_robot("ur5", max_velocity=np.radians(30), max_acceleration=np.radians(90))
    plan = poise.plan_move(robot, *np.radians([START, GOAL]), scene=poise.load_scene("cell.yaml"))
    np.testing.assert_allclose(np.radians(shown["q"]), plan.q, atol=1e-9)
    np.testing.assert_allclose(shown["time"], plan.time)
    saved = np.loadtxt("move.csv", delimiter=",", skiprows=1, usecols=range(1, 7))
    np.testing.assert_allclose(saved, plan.q, atol=1e-9)


def test_a_pose_is_reached_and_assumed_limits_are_shown(run):
    line = f"{FROM} --mm --goal-pose 400 100 300 180 0 0"
    reached = UR5.fk(np.radians(run(f"{line} --json")["q"][-1]))
    np.testing.assert_allclose(reached, poise.pose([0.4, 0.1, 0.3], [np.pi, 0, 0]), atol=1e-6)
    assert "57.3 deg/s^2 was assumed" in run(line)


def test_a_stiff_move_is_the_librarys_and_is_compared(run):
    line = f"{MOVE} --joint-stiffness 2e6 --objective mean --force 0 0 1 --corridor 10"
    shown, robot = run(f"{line} --json"), poise.load_robot("ur5", joint_stiffness=2e6)
    options = {"objective": "mean", "force": [0, 0, 1], "corridor": np.radians(10)}
    plan = poise.plan_move(robot, *np.radians([START, GOAL]), **options)
    np.testing.assert_allclose(shown["stiffness"], plan.stiffness)
    assert shown["mean_stiffness"] > shown["shortest"]["mean_stiffness"]
    assert f"{plan.mean_stiffness / 1000:.1f}" in run(line)


def test_a_published_method_is_compared_by_its_own_index(run):
    shown = run(f"{MOVE} --joint-stiffness 2e4 --method multi-abc --seed 3 --json")
    robot, ends = poise.load_robot("ur5", joint_stiffness=2e4), np.radians([START, GOAL])
    np.testing.assert_allclose(
        shown["stiffness"], poise.plan_move(robot, *ends, method="multi-abc", seed=3).stiffness
    )
    assert (shown["objective"], shown["index"]) == ("mean", "block")
    assert shown["shortest"]["mean_stiffness"] == pytest.approx(
        poise.plan_move(robot, *ends, index="block").mean_stiffness
    )


def test_a_file_holds_the_controllers_axes(run):
    shown = run(f"{MOVE} --json -o move.csv --sign -1 1 1 1 1 1 --offset 0 -90 0 0 0 0")
    saved = np.degrees(np.loadtxt("move.csv", delimiter=",", skiprows=1, usecols=(1, 2)))
    np.testing.assert_allclose(saved, np.array(shown["q"])[:, :2] * [-1, 1] + [0, -90], atol=1e-7)
    third = poise.load_robot("iiwa14").joint_names[2]
    run(f"move iiwa14 --start 0 0 0 0 0 0 0 --goal 1 0 1 0 0 0 0 -o move.src --external {third}")
    assert f"E1 = +1 * {third}" in Path("move.src").read_text()


def test_a_failure_writes_nothing(run):
    assert "'ball'" in run(f"{FROM} --goal 0 -60 80 -110 -90 0 --scene cell.yaml -o move.csv", 1)
    assert not Path("move.csv").exists()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (FROM, "--goal-pose"),
        (f"{MOVE} --max-velocity 0", "--max-velocity must be positive"),
        (f"{MOVE} -o move.txt", "suffix"),
        (f"{MOVE} --objective mean", "--joint-stiffness"),
        (f"{MOVE} --sign 1 1 1 1 1 1", "Add --output"),
        (f"{MOVE} --scene cell.yaml -o cell.yaml", "overwrite"),
    ],
)
def test_bad_input_is_named(run, line, words):
    assert words in run(line, 2)


def test_goals_lines_and_upright_are_in_the_chosen_units(run):
    Path("grasps.csv").write_text("x,y,z,roll,pitch,yaw\n3000,0,0,180,0,0\n-400,300,200,180,0,90\n")
    found = run(f"{FROM} --mm --goals grasps.csv --approach 80 --speed 20 --upright 25 --json")
    tips, time = UR5.fk(np.radians(found["q"]))[:, :3, 3], np.array(found["time"])
    last = np.abs(tips[:, :2] - [-0.4, 0.3]).max(axis=1) < 2e-5
    assert found["goal_index"] == 1 and tips[last, 2].max() == pytest.approx(0.28, abs=1e-3)
    assert 4 < np.ptp(time[last]) < 4.5
    assert "tilted by" in run(f"{FROM} --mm --goal-pose -400 -400 300 150 0 0 --linear --upright 1", 1)


def test_the_robots_own_points_can_be_dropped(run):
    np.save("scan.npy", UR5.fk(np.radians(START))[None, :3, 3])
    cloud = "{shape: cloud, file: scan.npy, units: m, radius: 0.01, position: [0, 0, 0]}"
    Path("scan.yaml").write_text(f"version: 1\nunits: {{length: m}}\nobstacles: [{cloud}]\n")
    assert "at the start" in run(f"{MOVE} --scene scan.yaml", 1)
    assert run(f"{MOVE} --scene scan.yaml --self-filter 0.02 --json")["ok"]
