"""A scene as the tables that the collision test reads. Its geometry is packed once, apart from its poses."""

from typing import Any, NamedTuple

import numpy as np

from poise.collision.broad_phase import box_tree, refitted
from poise.collision.distance import Obstacles
from poise.collision.packing import MeshTrees
from poise.collision.solids import SOLID
from poise.collision.tilt import NO_TILT_LIMITS
from poise.compute.kernel import Kernel
from poise.compute.lanes import Span
from poise.compute.rows import read_pose
from poise.compute.vectors import compose
from poise.model.checks import frozen
from poise.model.scene import Scene

_NOTHING_ALLOWED, _ALL = frozen(np.empty(0, bool)), frozen(np.empty(0, np.int64))
_new = tuple.__new__  # a named tuple's own constructor takes twice as long


class _Packed(NamedTuple):
    #: Each obstacle's solid in the frame of its own shape.
    geometry: Any
    obstacles: Obstacles


def pack_obstacles(scene: Scene) -> Obstacles:
    """The obstacles at their own poses, none of which may touch anything."""
    geometry, obstacles = scene.origin.derived(_pack)
    if not (poses := scene.new_poses):
        return obstacles
    solids, nodes, clouds, tree, allowed, margin, tilt_limits = obstacles
    moved = np.empty(len(solids), SOLID)
    _place_kernel.run(
        geometry,
        solids,
        np.array([*poses]),
        np.frombuffer(b"".join([pose.tobytes() for pose in poses.values()])),
        moved,
    )
    return _new(Obstacles, (moved, nodes, clouds, refitted(tree, moved), allowed, margin, tilt_limits))


def _pack(scene: Scene) -> _Packed:
    trees, shapes = MeshTrees(), scene.obstacles
    geometry = np.frombuffer(b"".join(map(trees.row, shapes)), SOLID)
    solids = np.empty(len(shapes), SOLID)
    if shapes:
        poses = np.frombuffer(b"".join([shape.pose.tobytes() for shape in shapes]))
        _place_kernel.run(geometry, geometry, _ALL, poses, solids)
    obstacles = _new(
        Obstacles,
        (
            solids,
            trees.nodes(),
            trees.clouds(),
            box_tree(solids),
            _NOTHING_ALLOWED,
            scene.margin,
            NO_TILT_LIMITS,
        ),
    )
    return _new(_Packed, (geometry, obstacles))


@Kernel
def _place_kernel(geometry: Span, before: Span, indices: Span, poses: Span, solids: Span) -> None:
    """Copy the solids, and put some at new poses: those of the indices, or with no indices all."""
    for index in range(len(solids)):
        solids[index] = before[index]
    for k in range(len(poses) // 16):
        index = indices[k] if len(indices) else k
        solids[index].frame = compose(read_pose(poses, k), geometry[index].frame)


NO_OBSTACLES = pack_obstacles(Scene())
