"""Brings obstacles that a file poses in a link of the robot into the frame of its base."""

import dataclasses
from typing import Any

import numpy as np

from poise.errors import PoiseError
from poise.model.checks import Floats
from poise.model.robot import Robot
from poise.model.scene import Scene
from poise.model.shapes import Shape

#: MoveIt's planning frame: the robot's link of this name, or else its root.
WORLD = "world"
_MAX_REMEMBERED = 16


def in_base_frame(scene: Scene, robot: Robot) -> Scene:
    """The scene with every obstacle posed in the robot's base frame."""
    if not scene.frames:
        return scene
    known, key = scene.derived(_by_robot), robot.derived(_frames_key)
    if (found := known.get(key)) is None:
        poses = {frame: _pose_of(frame, robot) for frame in scene.frames}
        found = dataclasses.replace(scene, obstacles=[_placed(shape, poses) for shape in scene.obstacles])
        if len(known) >= _MAX_REMEMBERED:
            known.clear()
        known[key] = found
    return found


def _by_robot(scene: Scene) -> dict[Any, Scene]:
    return {}


def _frames_key(robot: Robot) -> Any:
    """Equal for robots whose links stand alike, whatever they hold."""
    return robot.description, robot.base, robot.tips, tuple(robot.joint_values.items())


def _placed(shape: Shape, poses: dict[str, Floats]) -> Shape:
    if shape.frame is None:
        return shape
    return shape.moved(poses[shape.frame], frame=None)


def _pose_of(frame: str, robot: Robot) -> Floats:
    root = robot.mounts[robot.description.root]
    if frame not in robot.mounts and frame != WORLD and not np.allclose(root.pose, np.eye(4)):
        raise PoiseError(
            f"The scene is posed in the frame {frame!r}, which is no link of robot {robot.name!r}, and may "
            f"be its base, {robot.base!r}, or its root. Write that link's name in the scene's file."
        )
    carrier, T_base_frame = robot.mounts.get(frame, root)
    if carrier:
        raise PoiseError(
            f"The scene is posed in the frame {frame!r}, which the joints of robot {robot.name!r} move. "
            "Pose it in a link that stands still."
        )
    return T_base_frame
