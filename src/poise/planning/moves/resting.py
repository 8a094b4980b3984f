"""Lets a held object rest on an obstacle at an end of a move, as a part does on a table."""

import functools
from dataclasses import dataclass

import numpy as np

from poise.collision.batch import Cell
from poise.collision.cells import allowed_in, cell_of, holding, model_in
from poise.collision.solids import CLOUD
from poise.model.checks import Floats
from poise.model.extents import inset
from poise.model.robot import Robot
from poise.model.scene import Scene
from poise.planning.moves.endpoints import least_gap_of

#: How far (m) a resting object may reach into a solid, or past a cloud's points.
RESTING_OVERLAP = 0.002


@dataclass(frozen=True)
class Resting:
    """A robot that holds objects in a scene. They may come within its margin, and touch its obstacles."""

    robot: Robot
    scene: Scene
    cell: Cell

    @classmethod
    def of(cls, robot: Robot, scene: Scene | None, cell: Cell) -> "Resting | None":
        return cls(robot, scene, cell) if scene is not None and (robot.objects or scene.attached) else None

    @functools.cached_property
    def empty_handed(self) -> tuple[Robot, Scene]:
        """The robot and the scene without the objects, which is where poses are solved."""
        names = [held.name for held in self.scene.attached]
        return self.robot.without_object(), self.scene.without(names) if names else self.scene

    @functools.cached_property
    def cells(self) -> tuple[Cell, Cell]:
        """A resting posture is free in both.

        In the first, the objects meet no obstacle. In the second they do, inset by the overlap.
        """
        loaded, obstacles = holding(self.robot, self.scene), self.cell.obstacles
        names = {held.name for held in loaded.objects}
        allowed = allowed_in(self.cell, obstacles.allowed).reshape(len(self.cell.arm.bodies), -1)
        allowed[[name in names for name in model_in(self.robot, self.scene).names]] = True
        smaller = cell_of(loaded.derived(_with_inset_objects), self.scene)
        solids = smaller.obstacles.solids.copy()
        solids["radius"][solids["traits"] & CLOUD != 0] = 0.0
        return (
            self.cell._replace(obstacles=obstacles._replace(allowed=allowed)),
            smaller._replace(obstacles=smaller.obstacles._replace(solids=solids, margin=0.0)),
        )

    @property
    def height(self) -> float:
        """A lift by this much (m) frees an object from what is level under it."""
        solids = self.cell.obstacles.solids
        return (
            self.scene.margin
            + RESTING_OVERLAP
            + float(np.max(solids["radius"] * (solids["traits"] & CLOUD != 0), initial=0))
        )

    def rests_in(self, q: Floats) -> bool:
        """Whether a posture collides only in that an object rests."""
        return not least_gap_of(self.robot, self.cell, q[None]) and all(
            least_gap_of(self.robot, cell, q[None]) for cell in self.cells
        )


def _with_inset_objects(robot: Robot) -> Robot:
    smaller = robot.without_object()
    for name, link, shapes, touching in robot.objects:
        smaller = smaller.with_object(
            [inset(shape, RESTING_OVERLAP) for shape in shapes], name=name, link=link, touching=touching
        )
    return smaller
