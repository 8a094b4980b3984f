"""A robot, its obstacles and its workpiece, as the collision models that a toolpath's plan needs."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from poise.collision.batch import Cell, gaps_kernel
from poise.collision.cells import allowed_in, cell_of
from poise.collision.continuous import CONTACT, line_contacts
from poise.collision.overlaps import spread_postures
from poise.collision.packing import with_pairs
from poise.model.batches import map_joints
from poise.model.checks import Floats, frozen
from poise.model.held import WORKPIECE
from poise.model.robot import Robot
from poise.model.scene import ANYTHING, Scene
from poise.model.shapes import Shape

#: With no margin given, a plan keeps this distance (m) from obstacles and the workpiece wherever it can.
WANTED_CLEARANCE = 0.005
#: A distance is taken to be fixed if, among so many postures, it is the widest gap and so many have it.
_POSTURES, _ALIKE = 48, 6


@dataclasses.dataclass(frozen=True, eq=False)
class WorkCell:
    """The workpiece is among the scene's obstacles if it stands still, and else among the robot's objects."""

    robot: Robot
    scene: Scene | None
    #: The link in whose frame the workpiece is placed, and the names of its parts.
    carrier: str
    parts: tuple[str, ...]

    @classmethod
    def of(cls, robot: Robot, scene: Scene | None, carrier: str, workpiece: Sequence[Shape]) -> "WorkCell":
        """The workpiece's shapes are posed in the carrier's frame."""
        if not isinstance(scene, Scene | None):
            cell_of(robot, scene)  # which says what is wrong
        labels = [f"{WORKPIECE} ({shape.name})" if shape.name else WORKPIECE for shape in workpiece]
        parts, (frame, T_frame_carrier) = tuple(dict.fromkeys(labels)), robot.mounts[carrier]
        if workpiece and frame:
            scene = scene or Scene()
            for part in parts:
                shapes = [shape for shape, label in zip(workpiece, labels, strict=True) if label == part]
                robot = robot.with_object(shapes, name=part, link=carrier)
        elif workpiece:
            link = robot.base if robot.base_moves else None  # the workpiece turns with such a base
            scene = (scene or Scene()).with_obstacles(
                dataclasses.replace(shape, pose=T_frame_carrier @ shape.pose, name=label, frame=link)
                for shape, label in zip(workpiece, labels, strict=True)
            )
        return cls(robot, scene, carrier, parts)

    @property
    def margin(self) -> float:
        return self.scene.margin if self.scene else 0.0

    @functools.cached_property
    def cutting_scene(self) -> Scene | None:
        """The scene on the path, where the cutter may touch the workpiece."""
        return self._allowing([("cutter", part) for part in self.parts])

    @functools.cached_property
    def on_path(self) -> Cell:
        return cell_of(self.robot, self.cutting_scene)

    @functools.cached_property
    def off_path(self) -> Cell:
        return cell_of(self.robot, self.scene)

    @functools.cached_property
    def posture_clearance(self) -> Cell:
        """The pairs whose distance a posture can raise to the wanted clearance; none if there is a margin."""
        if self.scene is None or self.margin:
            return self.on_path._replace(arm=with_pairs(self.on_path.arm._replace(exposed=0), ()))
        cell = surroundings_only(cell_of(self.robot, self._allowing([("cutter", ANYTHING)])))
        return self.without_fixed_gaps(cell, 2 * WANTED_CLEARANCE)

    def without_fixed_gaps(self, cell: Cell, horizon: float) -> Cell:
        """The cell less the pairs within a horizon (m) whose distance is the same in every posture.

        Those, such as a turntable's plate and the floor, would hide the others. No proof may rest on it.
        """
        postures = self.robot.unloaded.derived(spread_postures)[:_POSTURES]
        while True:
            gaps, pairs = gaps_up_to(cell, postures, horizon).T
            widest = (pairs >= 0) & (gaps > 0) & (gaps >= gaps.max() - 1e-7)
            if widest.sum() < _ALIKE:
                return cell
            cell = _without_pair(cell, int(pairs[widest][0]))

    def _allowing(self, pairs: list[tuple[str, str]]) -> Scene | None:
        if self.scene is None or not pairs:
            return self.scene
        return dataclasses.replace(self.scene, allow=(*self.scene.allow, *pairs))


def surroundings_only(cell: Cell) -> Cell:
    """The cell with no margin, and without the robot's own pairs but those with a workpiece on it."""
    arm, sides = cell.arm, cell.arm.bodies["side"]
    kept = arm.pairs[sides[arm.pairs["first"]] * sides[arm.pairs["second"]] < 0]
    pairs = zip(kept["first"].tolist(), kept["second"].tolist(), strict=True)
    return with_margin(cell._replace(arm=with_pairs(arm, pairs)), 0.0)


def has_pairs(cell: Cell) -> bool:
    """Whether anything can block a line."""
    return bool(
        len(cell.arm.cluster_pairs)
        or len(cell.obstacles.tilt_limits)
        or (cell.arm.exposed and len(cell.obstacles.solids))
    )


def are_lines_free(cell: Cell, starts: Floats, ends: Floats, tubes: Floats) -> Any:
    """Whether each line of the joints, with its tube, is proven to touch nothing."""
    if not has_pairs(cell):
        return np.ones(len(ends), bool)
    return np.isnan(line_contacts(cell, starts, ends, CONTACT._replace(resolution=1.0), tubes))


def with_margin(cell: Cell, margin: float) -> Cell:
    return cell._replace(obstacles=cell.obstacles._replace(margin=margin))


def gaps_up_to(cell: Cell, postures: Floats, horizon: float) -> Floats:
    """(..., 2): each posture's least gap, or the horizon (m) if that is less, and its closest pair."""
    return map_joints(gaps_kernel, (cell, horizon, 0.0), postures, cell.chain.size, (2,), 1000)


def _without_pair(cell: Cell, index: int) -> Cell:
    arm, obstacles = cell.arm, cell.obstacles
    if index < len(arm.pairs):
        kept = np.delete(arm.pairs, index)
        return cell._replace(arm=with_pairs(arm, zip(kept["first"], kept["second"], strict=True)))
    allowed = allowed_in(cell, obstacles.allowed)
    allowed[index - len(arm.pairs)] = True
    return cell._replace(obstacles=obstacles._replace(allowed=frozen(allowed)))
