"""Checks whether the workpiece itself collides with anything at a placement."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from poise.collision.queries import clearance, collides
from poise.model.bodies import bodies
from poise.model.checks import Floats
from poise.model.description import Description, Joint, Link
from poise.model.extents import inset
from poise.model.poses import inverse
from poise.model.robot import Robot
from poise.model.scene import Scene
from poise.model.scene_frames import in_base_frame
from poise.model.shapes import Shape

#: The workpiece may reach this far (m) into what it rests on.
_RESTING_OVERLAP = 0.001


class WorkpieceCollisions:
    """Models the workpiece as a robot with joints x, y, z and yaw, among all that its carrier keeps still."""

    def __init__(self, robot: Robot, scene: Scene | None, carrier: str, workpiece: Sequence[Shape]) -> None:
        names = "floor", "x", "y", "z", "yaw"
        axes = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0), (0.0, 0.0, 1.0)
        joints = tuple(
            Joint(child, "revolute" if child == "yaw" else "prismatic", parent, child, axis=axis)
            for parent, child, axis in zip(names, names[1:], axes, strict=False)
        )
        links = (
            *map(Link, names[:-1]),
            Link("yaw", tuple(inset(shape, _RESTING_OVERLAP) for shape in workpiece)),
        )
        self._part = Robot(Description("workpiece", "The workpiece", links, joints))
        frame, T_frame_carrier = robot.mounts[carrier]
        others = list(in_base_frame(scene, robot).obstacles if scene and not frame else ())
        for body in (body for body in bodies(robot) if body.carrier == frame):
            others += [dataclasses.replace(shape, name=body.name, frame=None) for shape in body.shapes]
        self._others = Scene([shape.moved(inverse(T_frame_carrier)) for shape in others])

    def collide_at(self, places: Floats) -> Any:
        """For (k, 4) x, y, z and yaw, whether the workpiece collides."""
        return collides(self._part, places, self._others)

    def blocker(self, place: Floats) -> str:
        """The name of what the workpiece collides with at a place."""
        return clearance(self._part, place, self._others, pair=True).second
