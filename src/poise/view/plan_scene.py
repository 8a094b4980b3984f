"""What to draw for a plan, and where the robot is at each time. The live viewer and the reports share it."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from poise.errors import PoiseError
from poise.model.checks import Floats
from poise.model.mesh import Mesh
from poise.model.robot import Robot, one_tip, require_robot
from poise.model.scene import Scene
from poise.model.scene_frames import in_base_frame
from poise.model.shapes import Shape, shape_list
from poise.planning.plan import Plan
from poise.planning.toolpaths.joint_roles import seen_from, tool_of
from poise.view.geometry import placed, triangles


class PlanScene(NamedTuple):
    """A plan with the robot and the surroundings that it was made for, all in the base frame.

    Where a carrier holds the workpiece, they are seen from that, and the obstacles move with the floor.
    """

    plan: Plan
    robot: Robot
    scene: Scene | None
    workpiece: tuple[Shape, ...]
    #: The robot as it is with each tool number; empty if the path has no tool changes.
    tools: Mapping[int, Robot]
    #: The workpiece's pose.
    placement: Floats

    @classmethod
    def of(cls, robot: Robot, plan: Any, scene: Any, workpiece: Any, tools: Any) -> "PlanScene":
        """Check a caller's arguments, and move the obstacles and the workpiece into the base frame."""
        if not isinstance(plan, Plan):
            raise PoiseError(f"plan must be a Plan, as load_plan and the planners give, not {plan!r:.80}.")
        if require_robot(robot).joint_names != tuple(plan.joint_names):
            raise PoiseError(
                f"The plan is for the joints {', '.join(plan.joint_names)}, "
                f"but robot {robot.name!r} has {', '.join(robot.joint_names)}."
            )
        if not isinstance(scene, Scene | None):
            raise PoiseError(f"scene must be a Scene or None, not {scene!r:.80}.")
        placement = np.eye(4) if plan.placement is None else plan.placement
        shapes = tuple(shape.moved(placement) for shape in shape_list(workpiece, "workpiece"))
        scene = scene and in_base_frame(scene, robot)
        if plan.carrier is None:
            return cls(plan, one_tip(robot, "The view"), scene, shapes, tools or {}, placement)
        seen = {number: _seen_from(plan.carrier, each, scene) for number, each in (tools or {}).items()}
        return cls(plan, _seen_from(plan.carrier, robot, scene), None, shapes, seen, placement)

    def toolpath_points(self) -> Floats:
        """(m, 3) the toolpath's points."""
        return placed(self.placement, self.plan.path.positions)

    def robot_at(self, point: int) -> Robot:
        """The robot with the tool that is loaded at a point of the toolpath."""
        return self.tools.get(int(self.plan.path.loaded_tools[point]), self.robot)

    def postures_at(self, seconds: ArrayLike) -> Floats:
        """(k, n) joints at k times."""
        return self.plan.sample(seconds).q

    def rows_at(self, seconds: ArrayLike) -> Any:
        """The row that the robot is at, or moving towards, at each time."""
        return np.minimum(np.searchsorted(self.plan.time, seconds), len(self.plan.q) - 1)


def _seen_from(carrier: str, robot: Robot, scene: Scene | None) -> Robot:
    seen = seen_from(robot, carrier, tool_of(robot, carrier))
    seen = dataclasses.replace(seen, collision=robot.collision, objects=robot.objects)
    shapes = [
        shape if shape.is_solid else Mesh(triangles([shape])) for shape in (scene.obstacles if scene else ())
    ]
    return seen.with_object(shapes, name="the obstacles", link=robot.base) if shapes else seen
