"""How far shapes extend along a direction, and shapes that extend a little less far."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np

from poise.model.checks import Floats
from poise.model.mesh import Mesh
from poise.model.poses import pose
from poise.model.shapes import Box, Capsule, Cylinder, Shape, Sphere


def extent(shapes: Iterable[Shape], directions: Floats) -> Floats:
    """For each of (k, 3) unit directions, the greatest distance along it of any point of the shapes."""
    each = [
        directions @ shape.pose[:3, 3] + _about_centre(shape, directions @ shape.pose[:3, :3])
        for shape in shapes
    ]
    return np.max(each, axis=0) if each else np.full(len(directions), -np.inf)


def bounds(shapes: Iterable[Shape]) -> tuple[Floats, Floats]:
    """The least and the greatest x, y and z of the shapes."""
    farthest = extent(shapes, np.vstack([-np.eye(3), np.eye(3)]))
    return -farthest[:3], farthest[3:]


def _about_centre(shape: Shape, directions: Floats) -> Floats:
    x, y, z = np.abs(directions).T
    match shape:
        case Mesh():
            return (shape.surface.vertices @ directions.T).max(axis=0)
        case Box():
            return np.abs(directions) @ shape.size / 2
        case Cylinder():
            return z * shape.height / 2 + np.hypot(x, y) * shape.radius
        case Capsule():
            return z * shape.height / 2 + shape.radius
    assert isinstance(shape, Sphere)
    return np.full(len(directions), shape.radius)


def inset(shape: Shape, depth: float) -> Shape:
    """The shape, inset by a depth (m), but to no less than half its size."""

    def less(length: Any) -> Any:
        return np.maximum(length - 2 * depth, length / 2)

    match shape:
        case Box():
            return dataclasses.replace(shape, size=less(shape.size))
        case Cylinder():
            return dataclasses.replace(shape, radius=less(2 * shape.radius) / 2, height=less(shape.height))
        case Sphere() | Capsule():
            return dataclasses.replace(shape, radius=less(2 * shape.radius) / 2)
    assert isinstance(shape, Mesh)
    low, high = bounds([dataclasses.replace(shape, pose=None)])
    scale = np.maximum(1 - 2 * depth / np.maximum(high - low, depth), 0.5)
    return dataclasses.replace(shape, scale=scale, pose=shape.pose @ pose((low + high) / 2 * (1 - scale)))
