"""Robots, obstacles and Stewart platforms as triangles, and where a robot's parts are for given joints."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from poise.collision.point_cloud import PointCloud
from poise.model.bodies import Body, bodies, missing_meshes
from poise.model.checks import Floats
from poise.model.mesh import Mesh
from poise.model.poses import along
from poise.model.robot import Robot
from poise.model.scene import Scene
from poise.model.shapes import Box, Capsule, Cylinder, Shape, Sphere
from poise.stewart.platform import Stewart
from poise.view import palette

#: The facets round a sphere, cylinder or capsule.
_SIDES = 24
#: A stick's radius, as a share of the arm's length or of the platform's width.
_STICK = 0.014
#: A cloud is drawn by at most so many of its points, each as a tetrahedron.
_MAX_POINTS = 20_000
_TETRAHEDRON = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
_SIDES_OF_TETRAHEDRON = np.array([[0, 1, 2], [0, 3, 1], [0, 2, 3], [1, 3, 2]])


class MeshPart(NamedTuple):
    """(v, 3) vertices and (f, 3) faces, in the frame that carries them. Frame 0 is the base."""

    name: str
    vertices: Floats
    faces: Any
    colour: str
    carrier: int = 0


def triangles(shapes: Iterable[Shape]) -> tuple[Floats, Any]:
    """The vertices and faces of one or more shapes, each at its pose.

    Faces share no vertex across a sharp edge of a primitive, so smooth shading keeps the edge.
    """
    return joined(
        (placed(shape.pose, vertices), faces) for shape in shapes for vertices, faces in _patches(shape)
    )


def joined(meshes: Iterable[tuple[Floats, Any]]) -> tuple[Floats, Any]:
    vertices, faces = zip(*meshes, strict=True)
    firsts = np.cumsum([0, *map(len, vertices[:-1])])
    return np.vstack(vertices), np.vstack([own + first for own, first in zip(faces, firsts, strict=True)])


def placed(pose: Floats, points: Floats) -> Floats:
    return points @ pose[:3, :3].T + pose[:3, 3]


def robot_parts(robot: Robot) -> tuple[MeshPart, ...]:
    """A part for each body. Where the links have no shapes, or lack some meshes, a stick figure is added."""
    return robot.derived(_robot_parts)


def obstacle_parts(scene: Scene | None) -> tuple[MeshPart, ...]:
    """A part for each obstacle, in the base frame."""
    named = () if scene is None else zip(scene.names, scene.obstacles, strict=True)
    return tuple(MeshPart(name, *triangles([shape]), palette.OBSTACLE) for name, shape in named)


def stewart_parts(hexapod: Stewart, pose: Floats) -> tuple[MeshPart, ...]:
    """The base, the platform at a pose, and the six legs, all in the base's frame."""
    radius = _STICK * float(np.ptp(np.vstack([hexapod.base, hexapod.platform]), axis=0).max())
    tops = placed(pose, hexapod.platform)
    legs = [
        MeshPart(f"leg {leg + 1}", *triangles([_stick(foot, top, radius)]), palette.ORANGE)
        for leg, (foot, top) in enumerate(zip(hexapod.base, tops, strict=True))
    ]
    base = MeshPart("base", *_plate(hexapod.base, radius), palette.OBSTACLE)
    return base, MeshPart("platform", *_plate(tops, radius), palette.ROBOT), *legs


def _robot_parts(robot: Robot) -> tuple[MeshPart, ...]:
    found = list(bodies(robot))
    if missing_meshes(robot) or not any(body.link for body in found):
        found += _stick_figure(robot)
    return tuple(MeshPart(body.name, *triangles(body.shapes), _colour(body), body.carrier) for body in found)


def _colour(body: Body) -> str:
    return palette.ROBOT if body.link or body.name.startswith("stick ") else palette.TOOL


def _stick_figure(robot: Robot) -> list[Body]:
    """A drum on each joint's axis, a stick from each joint to the next, and a rail for a prismatic one."""
    chain = robot.chain
    ends = chain.tips["frame"].tolist()
    strokes = np.nan_to_num([robot.lower, robot.upper], posinf=0.5, neginf=-0.5)
    lines: list[tuple[int, Any, Any]] = [(tip.frame, np.zeros(3), tip.tool[3]) for tip in chain.tips]
    for stage in chain.stages[: max(ends)]:
        axis, origin = stage["origin"][2:]
        lines.append((int(stage["parent"]), np.zeros(3), origin))
        if stage["prismatic"]:
            low, high = np.sort(stage["ratio"] * strokes[:, stage["variable"]] + stage["offset"])
            lines.append((int(stage["parent"]), origin + min(low, 0) * axis, origin + max(high, 0) * axis))
    radius = _STICK * (sum(float(np.linalg.norm(end - start)) for _, start, end in lines) or 1.0)
    shapes: list[list[Shape]] = [[Cylinder(1.7 * radius, 4 * radius)] for _ in range(max(ends) + 1)]
    for carrier, start, end in lines:
        shapes[carrier].append(_stick(start, end, radius / 2 if carrier in ends else radius))
    return [Body(f"stick {carrier}", carrier, tuple(own)) for carrier, own in enumerate(shapes)]


def _stick(start: Floats, end: Floats, radius: float) -> Shape:
    length = float(np.linalg.norm(end - start))
    direction = end - start if length > 1e-6 * radius else (0, 0, 1)
    return Capsule(radius, length, pose=along((start + end) / 2, direction))


def _plate(joints: Floats, radius: float) -> tuple[Floats, Any]:
    """A two-sided fan through six joints, with a rim and a ball at each."""
    centre = joints.mean(axis=0)
    across, up = np.linalg.svd(joints - centre)[2][:2] @ (joints - centre).T
    ring = joints[np.argsort(np.arctan2(up, across))]
    fan = np.array([[6, corner, (corner + 1) % 6] for corner in range(6)])
    rim = [_stick(ring[a], ring[b], radius / 2) for _, a, b in fan]
    balls = [Sphere(2 * radius, pose=along(joint, (0, 0, 1))) for joint in joints]
    points = np.vstack([ring, centre])
    return joined([(points, fan), (points, fan[:, ::-1]), triangles(rim + balls)])


def _patches(shape: Shape) -> list[tuple[Floats, Any]]:
    """The smooth patches of a shape, in its own frame."""
    if isinstance(shape, Mesh):
        return [(shape.surface.vertices, shape.surface.faces)]
    if isinstance(shape, PointCloud):
        drawn = shape.points[:: len(shape) // _MAX_POINTS + 1] if len(shape) else np.zeros((1, 3))
        corners = drawn[:, None] + shape.radius * bool(len(shape)) * _TETRAHEDRON
        return [
            (
                corners.reshape(-1, 3),
                (4 * np.arange(len(drawn))[:, None, None] + _SIDES_OF_TETRAHEDRON).reshape(-1, 3),
            )
        ]
    if isinstance(shape, Box):
        square = np.array([[-1, -1, 1], [1, -1, 1], [1, 1, 1], [-1, 1, 1]])
        sides = [np.roll(square * [1, sign, sign], turn, axis=1) for turn in range(3) for sign in (1, -1)]
        return [(side * shape.size / 2, np.array([[0, 1, 2], [0, 2, 3]])) for side in sides]
    assert isinstance(shape, Sphere | Cylinder | Capsule)
    radius, half = shape.radius, 0.0 if isinstance(shape, Sphere) else shape.height / 2
    if isinstance(shape, Cylinder):
        corners = np.array([[0, -half], [radius, -half], [radius, half], [0, half]])
        return [_revolved(corners[first : first + 2]) for first in range(3)]
    angles = np.linspace(0, np.pi / 2, _SIDES // 4 + 1)
    cap = np.column_stack([radius * np.cos(angles), half + radius * np.sin(angles)])
    return [_revolved(np.vstack([cap[::-1] * [1, -1], cap if half else cap[1:]]))]


def _revolved(profile: Floats) -> tuple[Floats, Any]:
    """The surface that rows of (radius, z), from the bottom up, sweep about z."""
    angles = np.arange(_SIDES) * 2 * np.pi / _SIDES
    radii, heights = profile[:, :1], profile[:, 1:]
    vertices = np.stack(np.broadcast_arrays(radii * np.cos(angles), radii * np.sin(angles), heights), axis=-1)
    here = np.arange((len(profile) - 1) * _SIDES).reshape(-1, _SIDES)
    beside = np.roll(here, -1, axis=1)
    faces = np.stack([here, beside, beside + _SIDES, here, beside + _SIDES, here + _SIDES], axis=-1)
    return vertices.reshape(-1, 3), faces.reshape(-1, 3)
