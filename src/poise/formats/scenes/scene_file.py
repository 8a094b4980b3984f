"""Poise's YAML scene file."""

from typing import Annotated, Any, Literal

import numpy as np
import pydantic

from poise.collision.point_cloud import PointCloud
from poise.errors import PoiseError, suggest
from poise.formats.addresses import Addresses
from poise.formats.units import Units
from poise.formats.yaml_file import AngleUnit, Document, LengthUnit, Number, Section, listing
from poise.model.checks import Floats
from poise.model.mesh import Mesh
from poise.model.poses import pose
from poise.model.scene import Scene
from poise.model.shapes import Box, Capsule, Cylinder, Shape, Sphere

VERSION = 1

_SHAPES: dict[str, tuple[type[Shape], tuple[str, ...]]] = {
    "box": (Box, ("size",)),
    "sphere": (Sphere, ("radius",)),
    "cylinder": (Cylinder, ("radius", "height")),
    "capsule": (Capsule, ("radius", "height")),
    "mesh": (Mesh, ("file",)),
    "cloud": (PointCloud, ("radius", "file")),
}
_DIMENSIONS = ("size", "radius", "height", "file")


def _thrice(given: Any) -> Any:
    return given if isinstance(given, list) else [given] * 3


def _shape_named(text: str) -> str:
    if text.lower() not in _SHAPES:
        raise PoiseError(f"{text[:80]!r} is no shape. {suggest(text.lower(), _SHAPES)}")
    return text.lower()


Length = Annotated[Number, pydantic.Field(ge=0)]
Triple = Annotated[list[Number], listing(3)]
Quaternion = Annotated[list[Number], listing(4)]


class UnitsSection(Section):
    length: LengthUnit
    angle: AngleUnit | None = None


class PoseSection(Section):
    position: Triple
    rpy: Triple | None = None
    quat_wxyz: Quaternion | None = None
    quat_xyzw: Quaternion | None = None

    def matrix(self, stated: UnitsSection) -> Floats:
        if stated.angle is None and any(self.rpy or ()):
            raise PoiseError("it has an rpy, so `units` must state `angle`: rad or deg.")
        units = Units(stated.length, stated.angle or "rad")
        rpy = None if self.rpy is None else np.multiply(self.rpy, units.radians)
        position = np.multiply(self.position, units.metres)
        return pose(position, rpy, quat_wxyz=self.quat_wxyz, quat_xyzw=self.quat_xyzw)


class ObstacleSection(PoseSection):
    name: str | None = None
    shape: Annotated[str, pydantic.AfterValidator(_shape_named)]
    size: Annotated[list[Length], listing(3)] | None = None
    radius: Length | None = None
    height: Length | None = None
    file: str | None = None
    units: LengthUnit | None = None
    scale: Annotated[list[Number], listing(3), pydantic.BeforeValidator(_thrice)] | None = None
    up: str | None = None
    solid: bool | None = None

    def build(self, stated: UnitsSection, addresses: Addresses) -> Shape:
        kind, needed = _SHAPES[self.shape]
        given = {key: value for key in _DIMENSIONS if (value := getattr(self, key)) is not None}
        if tuple(given) != needed:
            has = " and ".join(given) or "no dimensions"
            raise PoiseError(f"a {self.shape} takes {' and '.join(needed)}, but this one has {has}.")
        metres, mesh_only = Units(stated.length).metres, self.scale or self.up or self.solid is not None
        if kind is not Mesh and (mesh_only or (self.units and kind is not PointCloud)):
            raise PoiseError("only a mesh takes scale, up and solid, and only a mesh or a cloud takes units.")
        if self.file is not None:
            if (path := addresses.file(self.file)) is None:
                raise PoiseError(
                    f"the {self.shape} {self.file[:200]!r} was not found. Paths start at this file's folder, "
                    "and package_dirs says where packages are."
                )
            placed: dict[str, Any] = {"pose": self.matrix(stated), "name": self.name}
            if self.radius is not None:
                return PointCloud(path, self.radius * metres, units=self.units, **placed)
            return Mesh(path, self.units, self.scale, up=self.up or "z", solid=self.solid, **placed)
        dimensions = {key: np.multiply(value, metres).tolist() for key, value in given.items()}
        return kind(**dimensions, pose=self.matrix(stated), name=self.name)


class SceneFile(Section):
    version: Literal[1, "1"]
    units: UnitsSection
    margin: Length = 0.0
    obstacles: list[ObstacleSection]
    allow: list[tuple[str, str]] | None = None


def read_scene(document: Document, addresses: Addresses) -> Scene:
    file = document.as_model(SceneFile, VERSION)
    shapes = []
    for index, obstacle in enumerate(file.obstacles):
        with document.at("obstacles", index):
            shapes.append(obstacle.build(file.units, addresses))
    with document.at():
        return Scene(shapes, file.margin * Units(file.units.length).metres, file.allow)
