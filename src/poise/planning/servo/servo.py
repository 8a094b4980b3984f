"""`Servo`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import empty
from numpy.typing import ArrayLike

from poise.collision.cells import cell_of
from poise.errors import PoiseError
from poise.ik.arguments import target_poses
from poise.ik.tasks import make_task
from poise.model.checks import Floats, finite, floats, number, one_posture
from poise.model.joint_values import READING_ERROR
from poise.model.poses import check_poses
from poise.model.robot import Robot, require_robot
from poise.model.scene import Scene
from poise.planning.moves.endpoints import posture_fault
from poise.planning.servo.scenes import compile_scenes
from poise.planning.servo.state import STATUSES, ServoModel, ServoState
from poise.planning.servo.tick import tick_kernel
from poise.planning.timing.limits import assumed_limits, motion_limits

_SHORTEST_TICK, _LONGEST_TICK = 1e-5, 0.5
#: A small error dies down with this time constant (s), or with so many ticks if that is longer.
_RESPONSE, _RESPONSE_TICKS = 0.03, 2.5
#: An arm with too few joints for its goals gives their rotation this weight, so that it keeps their position.
_YIELDING = 0.05
#: The share of the limits on speed and acceleration that is used. The rest is for rounding errors.
_USED = 1 - 1e-6
_NO_TARGET = np.empty(0)
_new = tuple.__new__  # a named tuple's own constructor takes twice as long


class Servo:
    """Follows a moving target at control rate, without a collision and within the joints' limits.

    Everything is compiled when it is built. One thread at a time may use it.

    Args:
        robot: The arm, with its limits on speed and acceleration.
        q: The joints at which it rests now.
        dt: The time (s) from one tick to the next.
        goal: As in `solve_ik`: "pose", "axis" or "position", for all tips or for each.

    Attributes:
        max_velocity, max_acceleration: The limits that it keeps.
        assumed: The names of those in which some joint has a default.
    """

    def __init__(self, robot: Robot, q: Any, dt: float, goal: str | Sequence[str] = "pose") -> None:
        robot, q = require_robot(robot).by_name(q, "q")
        self.robot, self.dt = robot, number(dt, "dt")
        if not _SHORTEST_TICK <= self.dt <= _LONGEST_TICK:
            raise PoiseError(
                f"dt is in seconds, from {_SHORTEST_TICK:g} to {_LONGEST_TICK:g}, but is {dt!r}."
            )
        start = one_posture(q, robot.chain.size, "q")
        inside = start.clip(robot.lower, robot.upper)
        if fault := posture_fault(
            robot, None, inside if np.abs(inside - start).max() <= READING_ERROR else start
        ):
            raise PoiseError(f"The servo can't start at q: {fault}.")

        task, limits = make_task(robot, goal), motion_limits(robot)
        self.max_velocity, self.max_acceleration = limits[:2]
        self.assumed = tuple(name for name in assumed_limits(robot) if name != "max_jerk")
        self._points_will_do, self._pose_shape = not task.goals["tilt"].any(), robot.pose_shape
        yields = (
            task.spare < (task.goals["tilt"] - task.goals["spin"]).sum()
        )  # fewer than six joints for a rotation
        self._settings = (
            task,
            make_task(robot, "position") if yields else task,
            limits._replace(
                max_velocity=_USED * limits.max_velocity, max_acceleration=_USED * limits.max_acceleration
            ),
            self.dt,
            max(_RESPONSE, _RESPONSE_TICKS * self.dt),
            task.length * (_YIELDING if yields else 1.0),
        )
        self._state, self._allowed = ServoState.at_rest(inside, len(robot.tips)), np.empty(0, bool)
        self._model = _new(
            ServoModel, (alone := cell_of(robot, None), *self._settings, self._allowed, alone.obstacles)
        )
        self._scene: Scene | None = None
        tick_kernel.run(
            self._model, ServoState.at_rest(inside, len(robot.tips)), _NO_TARGET, empty(len(inside))
        )
        compile_scenes()

    def step(self, target: ArrayLike | None, scene: Scene | None = None) -> Floats:
        """The joints for the next tick.

        Args:
            target: The tool's (4, 4) pose in the base frame, or (k, 4, 4) for k tips. For a position goal,
                points will do. None, or a target that holds NaN, brings the arm to rest.
            scene: The obstacles at this tick. It is not remembered: pass it every time.
        """
        if scene is not self._scene:
            self._enter(scene)
        poses = _NO_TARGET if target is None else floats(target, "target")
        if poses.shape != self._pose_shape and target is not None:
            poses = self._as_poses(poses)
        q = empty(len(self._state[0]))
        if not tick_kernel.run(self._model, self._state, poses, q):
            if not np.isnan(poses).any():
                check_poses(finite(poses, "target"), "target")
            tick_kernel.run(self._model, self._state, _NO_TARGET, q)
        return q

    @property
    def q(self) -> Floats:
        """The joints that the last tick gave."""
        return self._state.q.copy()

    @property
    def velocity(self) -> Floats:
        """The joints' velocity in the last tick."""
        return self._state.velocity.copy()

    @property
    def status(self) -> str:
        """What the last tick did.

        It is "tracking", "moving", "no target", "out of reach", "blocked", "backing away" or "in collision".
        """
        return STATUSES[self._state.progress["status"].item(0)]

    def _enter(self, scene: Scene | None) -> None:
        cell = cell_of(self.robot, scene)
        if len(self._allowed) != (pairs := len(cell.arm.bodies) * len(cell.obstacles.solids)):
            self._allowed = np.empty(pairs, bool)
        if (
            scene is None
            or self._scene is None
            or scene.names != self._scene.names
            or cell.arm.bodies is not self._model.cell.arm.bodies
        ):
            self._state.progress["escapes"] = 0  # its table of the pairs that are let past no longer fits
        earlier = self._model.cell if self._model.cell.arm.bodies is cell.arm.bodies else cell
        self._model, self._scene = (
            _new(ServoModel, (cell, *self._settings, self._allowed, earlier.obstacles)),
            scene,
        )
        self._state.progress["scene_changed"] = 1

    def _as_poses(self, target: Floats) -> Floats:
        if (poses := target_poses(target, self._points_will_do, self._pose_shape)).shape != self._pose_shape:
            raise PoiseError(
                f"target has shape {target.shape}, but a tick takes one target, of shape {self._pose_shape}."
            )
        return poses

    def __repr__(self) -> str:
        return f"<Servo of {self.robot.name} at {1 / self.dt:g} Hz: {self.status}>"
