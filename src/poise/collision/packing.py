"""Shapes as the tables that the collision test reads."""

import collections
import itertools
import math
import struct
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from poise.collision.bounding_volumes import rounded_box
from poise.collision.bvh import MESHES
from poise.collision.bvh_build import build_bvh_kernel
from poise.collision.clouds.index import NO_CLOUDS, Clouds, PointSet, index_of, joined
from poise.collision.distance import BODY, PAIR, Arm
from poise.collision.solids import CLOSED, CLOUD, LEAKY, MESH, SOLID
from poise.collision.topology import classify
from poise.compute.kernel import require
from poise.model.bodies import Body
from poise.model.checks import Floats, frozen
from poise.model.poses import frame_of
from poise.model.shapes import Box, Capsule, Cylinder, Shape, Sphere
from poise.model.surface import Surface

_CORNERS = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
_NO_NODES = frozen(np.empty(0, SOLID))
#: A primitive's row: its frame, and then its half edges, disc, radius and reach, with zeros after them.
_AT_ORIGIN, _SIZES = frame_of(np.eye(4)).tobytes(), struct.Struct("6d24x").pack


class Solid(NamedTuple):
    """A row of SOLID."""

    frame: Floats
    half: Floats
    disc: float
    radius: float
    reach: float
    apex: float = 0.0
    traits: int = 0
    link: int = 0


class MeshTrees:
    """Gathers the trees of some meshes into one table of nodes, and the indices of some clouds; each once."""

    def __init__(self, nodes: Any = _NO_NODES) -> None:
        self._roots: dict[Surface, int] = {}
        self._point_sets: dict[PointSet, int] = {}
        self._trees, self._size = [nodes] * bool(len(nodes)), len(nodes)

    def row(self, shape: Shape) -> bytes:
        """A shape's row of SOLID, in the shape's own frame."""
        row = shape.derived(_primitive_row)
        return row or (self._mesh_row(shape) if shape.is_solid else self._cloud_row(shape))

    def solid(self, shape: Shape) -> Solid:
        """The solid of a shape on a robot, in the frame that the shape is posed in."""
        solid = Solid(*np.frombuffer(self.row(shape), SOLID)[0].item())
        frame = solid.frame @ shape.pose[:3, :3].T
        frame[3] += shape.pose[:3, 3]
        return solid._replace(frame=frame)

    def nodes(self) -> Any:
        if len(self._trees) > 1:
            self._trees = [np.concatenate(self._trees, dtype=SOLID)]
        return self._trees[0] if self._trees else _NO_NODES

    def clouds(self) -> Clouds:
        return (
            joined([points.derived(index_of) for points in self._point_sets])
            if self._point_sets
            else NO_CLOUDS
        )

    def _cloud_row(self, cloud: Any) -> bytes:
        """Its box is centred on the cloud's origin, since an outlier would cost a true centre its digits."""
        grid = cloud.point_set.derived(index_of).rows[0]
        half, number = (
            np.maximum(-grid.low, grid.high),
            self._point_sets.setdefault(cloud.point_set, len(self._point_sets)),
        )
        solid = Solid(
            frame_of(np.eye(4)),
            half,
            0.0,
            cloud.radius,
            math.hypot(*half) + cloud.radius,
            traits=CLOUD,
            link=number,
        )
        return _table([solid], SOLID).tobytes()

    def _mesh_row(self, mesh: Any) -> bytes:
        envelope, nodes = mesh.surface.derived(_build_bvh)
        if mesh.surface not in self._roots:
            self._roots[mesh.surface] = self._size
            self._trees.append(nodes)
            self._size += len(nodes)
        return envelope + np.int64(self._roots[mesh.surface]).tobytes()


def _primitive_row(shape: Shape) -> bytes:
    """A primitive's row of SOLID in its own frame; empty for a mesh or a cloud."""
    x = y = z = disc = radius = 0.0
    match shape:
        case Sphere():
            radius = shape.radius
        case Box():
            x, y, z = shape.size.tolist()
        case Cylinder():
            z, disc = shape.height, shape.radius
        case Capsule():
            z, radius = shape.height, shape.radius
        case _:
            return b""
    x, y, z = x / 2, y / 2, z / 2
    return _AT_ORIGIN + _SIZES(x, y, z, disc, radius, math.hypot(x, y, z, disc) + radius)


def pack_arm(bodies: Sequence[Body]) -> Arm:
    """An arm with no pairs yet. The bodies come in order of falling carrier."""
    trees = MeshTrees()
    solids: list[Solid] = []
    rows: list[tuple[int, ...]] = []
    clusters = []
    for carrier, group in itertools.groupby(bodies, lambda body: body.carrier):
        carried: list[Solid] = []
        begin = len(rows)
        for body in group:
            own = [trees.solid(shape) for shape in body.shapes]
            first = len(solids)
            solids += own if len(own) == 1 else [*own, _envelope(own)]
            rows.append((carrier, first, first + len(own), len(solids) - 1, 0))
            carried += own
        if len(rows) - begin > 1:
            solids.append(_envelope(carried))
        clusters.append((carrier, begin, len(rows), len(solids) - 1, 0))
    exposed, none = sum(cluster[0] > 0 for cluster in clusters), _table([], PAIR)
    return Arm(
        _table(solids, SOLID), trees.nodes(), _table(rows, BODY), _table(clusters, BODY), exposed, none, none
    )


def with_bodies(arm: Arm, shapes: Sequence[tuple[int, Shape]], trees: MeshTrees | None = None) -> Arm:
    """The arm with one more body for each carrier and shape, and with no pairs yet.

    With `trees`, which holds the arm's meshes, the new bodies meet obstacles. Without, they are primitives
    that meet only their pairs.
    """
    solids, bodies, meshes = len(arm.solids), len(arm.bodies), trees or MeshTrees(arm.nodes)
    added = [(carrier, solids + k, bodies + k) for k, (carrier, _) in enumerate(shapes)]
    clusters = [(carrier, body, body + 1, solid, 0) for carrier, solid, body in added]
    exposed = [cluster for cluster in clusters if trees and cluster[0]]
    hidden, none = [cluster for cluster in clusters if cluster not in exposed], _table([], PAIR)
    return Arm(
        _joined(arm.solids, _table((meshes.solid(shape) for _, shape in shapes), SOLID)),
        meshes.nodes(),
        _joined(
            arm.bodies, _table(((carrier, solid, solid + 1, solid, 0) for carrier, solid, _ in added), BODY)
        ),
        _joined(_table(exposed, BODY), arm.clusters, _table(hidden, BODY)),
        arm.exposed + len(exposed),
        none,
        none,
    )


def with_pairs(arm: Arm, pairs: Iterable[tuple[int, int]]) -> Arm:
    """The arm with pairs of bodies to check. The larger cluster goes first: the other counts as a ball."""
    spans = zip(arm.clusters["first"].tolist(), arm.clusters["last"].tolist(), strict=True)
    cluster = {body: index for index, span in enumerate(spans) for body in range(*span)}
    reach = arm.solids["reach"][arm.clusters["envelope"]].tolist()
    groups = collections.defaultdict(list)
    for pair in pairs:
        first, second = sorted(pair, key=lambda body: (-reach[cluster[body]], body))
        groups[cluster[first], cluster[second]].append((first, second, 0, 0))
    rows: list[tuple[int, ...]] = []
    cluster_pairs = []
    for clusters, members in groups.items():
        cluster_pairs.append((*clusters, len(rows), len(rows) + len(members)))
        rows += members
    return arm._replace(pairs=_table(rows, PAIR), cluster_pairs=_table(cluster_pairs, PAIR))


def with_sides(arm: Arm, sides: Sequence[int]) -> Arm:
    """The arm with each body on a side of the margin round a workpiece that it carries."""
    bodies, clusters = arm.bodies.copy(), arm.clusters.copy()
    bodies["side"] = sides
    clusters["side"] = [max(sides[cluster.first : cluster.last]) for cluster in clusters]
    return arm._replace(bodies=frozen(bodies), clusters=frozen(clusters))


def _table(rows: Iterable[tuple[Any, ...]], dtype: np.dtype[Any]) -> Any:
    return frozen(np.array([tuple(row) for row in rows], dtype))


def _joined(*tables: Any) -> Any:
    return np.frombuffer(b"".join(table.tobytes() for table in tables), tables[0].dtype)


def _envelope(solids: Sequence[Solid]) -> Solid:
    """A solid round others, each of which lies in the hull of the balls at its box's corners."""
    centres = np.concatenate([solid.frame[3] + (_CORNERS * solid.half) @ solid.frame[:3] for solid in solids])
    radii = np.repeat([solid.disc + solid.radius for solid in solids], len(_CORNERS))
    frame, half, radius, reach = rounded_box(centres, radii)
    return Solid(frame, half, 0.0, radius, reach)


def _build_bvh(surface: Surface) -> tuple[bytes, Any]:
    """A surface's envelope, as a row that lacks its last field, and its tree in the envelope's frame."""
    require(MESHES)
    used = surface.vertices[np.bincount(surface.faces.ravel(), minlength=len(surface.vertices)) > 0]
    frame, half, radius, reach = rounded_box(used, np.zeros(len(used)))
    corners, traits = classify(surface.vertices, surface.faces, surface.solid)
    corners = (corners.reshape(-1, 3) - frame[3]) @ frame[:3].T
    file_axes = np.vstack([frame[:3].T, np.zeros(3)]).ravel()
    nodes = np.empty(2 * len(traits) - 1, SOLID)
    build_bvh_kernel.run(corners, traits, file_axes, nodes)
    envelope = Solid(frame, half, 0.0, radius, reach, traits=MESH | (nodes[0].traits & (CLOSED | LEAKY)))
    return _table([envelope], SOLID).tobytes()[:-8], nodes
