"""`compile`: builds the kernels ahead of time, by a small job of each kind."""

import dataclasses
from collections.abc import Callable

import numpy as np

from poise import swarm
from poise.collision.point_cloud import PointCloud
from poise.collision.queries import collides
from poise.errors import PoiseError, suggest
from poise.ik.all_ik import all_ik
from poise.ik.solve import solve_ik
from poise.model import builtin
from poise.model.poses import pose
from poise.model.scene import Scene
from poise.model.shapes import Box
from poise.model.toolpath import Toolpath
from poise.planning.moves.move import plan_move
from poise.planning.placement.place import place_workpiece
from poise.planning.reach.reach_map import reach_map
from poise.planning.servo.scenes import compile_scenes
from poise.planning.servo.servo import Servo
from poise.planning.toolpaths.plan_path import plan_path
from poise.stewart.platform import Stewart
from poise.stiffness.queries import tip_stiffness

_UR5_HOME = np.array([0, -1.3, 1.6, -1.9, -1.6, 0])


def compile(*parts: str) -> None:
    """Compile kernels and load them, so that no later call waits for that. They are kept on disk too.

    Args:
        parts: Any of "ik", "moves", "servo", "machining", "stewart" and "swarm"; all by default. Each robot's
            part includes kinematics and collisions, with meshes and clouds.
    """
    for part in parts:
        if not isinstance(part, str) or part not in PARTS:
            several = not isinstance(part, str) or "," in part
            hint = "Give each name as an argument of its own." if several else suggest(part.lower(), PARTS)
            raise PoiseError(f"There is no part {part!r:.80} to compile. {hint}")
    for part in parts or PARTS:
        PARTS[part]()


def _ik() -> None:
    """Every other part for robots may solve for a pose, or explain a failure."""
    compile_scenes()
    for robot in (builtin.ur5(), builtin.panda()):
        q = np.clip(np.resize(_UR5_HOME, len(robot.lower)), robot.lower, robot.upper)
        robot.jacobian(q)
        solve_ik(robot, robot.fk(q))
        solve_ik(robot, robot.fk(q), q)
        all_ik(robot, robot.fk(q))
    collides(robot.with_object(Box([0.01] * 3, pose=pose([0, 0, 0.1]))), q)
    PointCloud(np.eye(3)).without(robot, q)


def _moves() -> None:
    _ik()
    robot, goal = dataclasses.replace(builtin.ur5(), joint_stiffness=1e4), _UR5_HOME + 0.2
    plan_move(robot, _UR5_HOME, goal, objective="mean").sample(0.0)
    plan_move(robot, _UR5_HOME, robot.fk(goal), linear=True)


def _servo() -> None:
    Servo(builtin.ur5(), _UR5_HOME, 0.002)


def _machining() -> None:
    _moves()
    robot = builtin.sr20a().with_tool(pose([0.2, 0, 0.1], [0, np.pi / 2, 0]))
    path = Toolpath(
        [[0, 0, 0], [0.05, 0, 0], [0.05, 0.05, 0], [0.06, 0.1, 0]],
        [[0, 0, 1], [0, 0, 1], [0.1, 0, 1], [0.2, 0, 1]],
        feed=0.05,
    )
    floor = Scene([Box([1, 1, 0.01], pose=pose([1, 0, -0.5]))])
    for objective in ("worst", "travel"):
        plan_path(robot, path, placement=pose([1, 0, 0.1]), objective=objective, scene=floor, max_tilt=0.1)
    plan_path(robot, dataclasses.replace(path, feed=100.0), placement=pose([1, 0, 0.1]))  # must be slowed
    place_workpiece(robot, path, [1, 0, 0.1, 0], [1.01, 0, 0.1, 0])
    reach_map(robot, [1, 0, 0], [1, 0, 0], 0.1)
    tip_stiffness(robot, _UR5_HOME)


def _stewart() -> None:
    hexapod = Stewart.symmetric(1.0, 0.7, 0.3, 0.3, home=pose([0, 0, 1]))
    lengths = hexapod.leg_lengths([hexapod.home] * 2)
    hexapod.solve_fk(lengths[0])
    hexapod.solve_fk(lengths)
    hexapod.track(lengths)
    hexapod.assembly_modes(lengths[0])
    hexapod.jacobian(hexapod.home)


def _swarm() -> None:
    """The published methods."""
    _moves()
    robot, few = dataclasses.replace(builtin.ur5(), joint_stiffness=1e4), {"generations": 1}
    solve_ik(robot, robot.fk(_UR5_HOME), _UR5_HOME, method="de")
    plan_move(robot, _UR5_HOME, _UR5_HOME + 0.2, method="abc", settings=few)
    swarm.minimize(np.sum, [0.0], [1.0], generations=1)
    hexapod = Stewart.symmetric(1.0, 0.7, 0.3, 0.3, home=pose([0, 0, 1]))
    hexapod.solve_fk(hexapod.leg_lengths(hexapod.home), method="pso")


PARTS: dict[str, Callable[[], None]] = {
    "ik": _ik,
    "moves": _moves,
    "servo": _servo,
    "machining": _machining,
    "stewart": _stewart,
    "swarm": _swarm,
}
