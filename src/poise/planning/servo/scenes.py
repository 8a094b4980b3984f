"""Compiles what packing a scene needs, before a control loop begins."""

import functools

import numpy as np

from poise.collision.broad_phase import MAX_WITHOUT_TREE
from poise.collision.obstacles import pack_obstacles
from poise.collision.point_cloud import PointCloud
from poise.model.mesh import Mesh
from poise.model.scene import Scene
from poise.model.shapes import Sphere


@functools.cache
def compile_scenes() -> None:
    """Pack a scene with every kind of obstacle, so that no scene needs a kernel that is not yet compiled."""
    corners, sides = np.eye(4, 3), [[0, 1, 2], [0, 3, 1], [1, 3, 2], [0, 2, 3]]
    shapes = [Mesh((corners, sides)), PointCloud(corners), *[Sphere(1.0, name="ball")] * MAX_WITHOUT_TREE]
    pack_obstacles(Scene(shapes).moved({"ball": np.eye(4)}))
