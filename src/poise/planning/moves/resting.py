"""Lets a held object rest on an obstacle at an end of a move, as a part does on a table."""

import functools
from dataclasses import dataclass

from poise.collision.batch import Cell
from poise.collision.cells import allowed_in, cell_of, holding, model_in
from poise.collision.solids import CLOUD
from poise.model.checks import Floats
from poise.model.extents import inset
from poise.model.robot import Robot
from poise.model.scene import Scene
from poise.planning.moves.endpoints import least_gap_of

#: How far (m) a resting object may reach into a solid.
RESTING_OVERLAP = 0.002
_SPARE_HEIGHT = 0.008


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
    def cells(self) -> list[Cell]:
        """A resting posture is free in all of them.

        In the first, the objects meet no obstacle. In the others they meet the solids, and the clouds' bare
        points, each inset by their overlap.
        """
        loaded, obstacles = holding(self.robot, self.scene), self.cell.obstacles
        names, are_clouds = {held.name for held in loaded.objects}, obstacles.solids["traits"] & CLOUD != 0
        allowed = allowed_in(self.cell, obstacles.allowed).reshape(len(self.cell.arm.bodies), -1)
        allowed[[name in names for name in model_in(self.robot, self.scene).names]] = True
        cells, solids = (
            [self.cell._replace(obstacles=obstacles._replace(allowed=allowed))],
            obstacles.solids.copy(),
        )
        solids["radius"][are_clouds] = 0.0
        for met, depth in ((~are_clouds, RESTING_OVERLAP), (are_clouds, self.overlap)):
            if met.any():
                cell = cell_of(_with_inset_objects(loaded, depth), self.scene)
                allowed = allowed_in(cell, cell.obstacles.allowed).reshape(-1, len(met)) | ~met
                cells.append(
                    cell._replace(
                        obstacles=cell.obstacles._replace(solids=solids, allowed=allowed, margin=0.0)
                    )
                )
        return cells

    @functools.cached_property
    def overlap(self) -> float:
        """How far (m) an object may reach past a cloud's points, whose radius tells how noisy they are."""
        solids = self.cell.obstacles.solids
        return float(solids["radius"][solids["traits"] & CLOUD != 0].max(initial=RESTING_OVERLAP))

    @property
    def height(self) -> float:
        """A lift by this much (m) frees an object from what is level under it, with some to spare."""
        return self.scene.margin + 2 * self.overlap + _SPARE_HEIGHT

    def hinted(self, reason: str) -> str:
        """A reason for a failure, with the limits on resting if it is about a held object."""
        if not any(f"{held.name} co" in reason for held in holding(self.robot, self.scene).objects):
            return reason
        return (
            f"{reason}. At an end, a held object may rest {RESTING_OVERLAP:g} m deep in a solid, or as deep "
            f"in a cloud as its radius; and it must be lifted off, not dragged"
        )

    def rests_in(self, q: Floats) -> bool:
        """Whether a posture collides only in that an object rests."""
        return not least_gap_of(self.robot, self.cell, q[None]) and all(
            least_gap_of(self.robot, cell, q[None]) for cell in self.cells
        )


@functools.lru_cache(4)
def _with_inset_objects(robot: Robot, depth: float) -> Robot:
    smaller = robot.without_object()
    for name, link, shapes, touching in robot.objects:
        smaller = smaller.with_object(
            [inset(shape, depth) for shape in shapes], name=name, link=link, touching=touching
        )
    return smaller
