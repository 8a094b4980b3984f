"""The moves of a robot program, and the kinematics that give their targets."""

from typing import Any, NamedTuple

import numpy as np

from poise.model.batches import map_joints
from poise.model.chain import Chain, Mount
from poise.model.checks import Floats
from poise.model.kinematics import poses_kernel
from poise.model.robot import Robot


class Moves(NamedTuple):
    """Each move ends in one of the plan's rows, and begins where the one before ends."""

    rows: Any
    #: Whether the tool goes straight relative to the workpiece, or else the joints do.
    linear: Any
    #: The time of the move at a steady speed; and whether a controller must be given that, and not a speed.
    seconds: Floats
    timed: Any
    #: The tool's speed (m/s) in a linear move.
    speed: Floats
    #: The radius (m) within which the tool may round the move's end, or 0 for a stop. `reach` is how far from
    #: the end a controller may start to round it if it also spreads that over several moves.
    blend: Floats
    reach: Floats

    @classmethod
    def joined(cls, each: "list[Moves]") -> "Moves":
        return cls(*map(np.concatenate, zip(*each, strict=True)))

    @classmethod
    def through_every_row(cls, time: Floats) -> "Moves":
        """For a plan whose robot is unknown: a timed line to each row, with a stop there."""
        none = np.zeros(len(time) - 1)
        return cls(np.arange(1, len(time)), none > 0, np.diff(time), none == 0, none, none, none)


class Kinematics(NamedTuple):
    """A robot's chain from the frame that holds the workpiece, and where some frames ride on it."""

    chain: Chain
    floor: Mount
    #: The arm's base and flange as its controller has them, and the tip link.
    base: Mount
    flange: Mount
    tip: Mount
    #: By number; 0 stands for the only one.
    tools: dict[int, Mount]

    @classmethod
    def of(cls, robot: Robot, floor: str, arm: list[int], tools: dict[int, Robot]) -> "Kinematics":
        """ROS-Industrial's links `base` and `tool0` are the controller's frames, where the robot has them."""
        joints = [robot.variables[j] for j in arm]
        variables = robot.chain.stages["variable"].tolist()
        holds_workpiece = variables.index(arm[0]) > variables.index(arm[-1])
        end = robot.base if holds_workpiece else robot.tip
        base, flange = _beside(robot, joints[0].parent, "base"), _beside(robot, end, "tool0")
        own = {
            number: each.mounts[each.tip]._replace(pose=each.mounts[each.tip].pose @ each.tool)
            for number, each in tools.items()
        }
        return cls(robot.chain, robot.mounts[floor], base, flange, robot.mounts[end], own)

    def poses(self, mount: Mount, q: Floats) -> Floats:
        """A frame's poses in the frame that holds the workpiece."""
        return map_joints(poses_kernel, self.chain.ending_at(mount), q, self.chain.size, (4, 4), 20_000)


class Program(NamedTuple):
    moves: Moves
    kinematics: Kinematics | None
    #: The joints that a linear move takes straight from end to end: all but the arm's six.
    external: tuple[int, ...]

    def work_frame(self, placement: Floats | None) -> Floats | None:
        """The frame of the linear moves: the workpiece's, or else the base. None if there are none."""
        if self.kinematics is None:
            return None
        return np.eye(4) if placement is None and self.moves.linear.any() else placement


def _beside(robot: Robot, link: str, name: str) -> Mount:
    """The link of a name, less any prefix, that is fixed to another; or else that other one."""
    carrier = robot.mounts[link].carrier
    named = (
        each
        for each, mount in robot.mounts.items()
        if mount.carrier == carrier and (each == name or each.endswith(f"_{name}"))
    )
    near = [each for each in named if _are_neighbours(robot, each, link)]
    return robot.mounts[near[0] if near else link]


def _are_neighbours(robot: Robot, first: str, second: str) -> bool:
    """Whether one link hangs from the other, or both from one that no other robot is attached to."""
    parents = {joint.child: joint for joint in robot.description.joints if joint.kind == "fixed"}

    def root(link: str) -> str:
        while link in parents and not parents[link].name.endswith("_mount"):
            link = parents[link].parent
        return link

    return root(first) == root(second)
