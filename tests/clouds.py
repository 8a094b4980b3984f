"""Point clouds of scenes, and their exact distance by brute force, for tests and benchmarks alike."""

import coal
import numpy as np
import trimesh
from oracle import _transform
from scipy.spatial import cKDTree

import poise


def surface_points(shapes, count, rng):
    """Points spread evenly over some boxes and cylinders."""
    meshes = [
        trimesh.creation.box(shape.size, shape.pose)
        if isinstance(shape, poise.Box)
        else trimesh.creation.cylinder(shape.radius, shape.height, 48, transform=shape.pose)
        for shape in shapes
    ]
    return np.array(trimesh.sample.sample_surface(trimesh.util.concatenate(meshes), count, seed=rng)[0])


class Judge:
    """A cloud as coal's spheres. SciPy's tree only leaves out the points beyond a shape's bounding ball."""

    def __init__(self, oracle, cloud):
        self.oracle, self.radius = oracle, cloud.radius
        self.points = cloud.points @ cloud.pose[:3, :3].T + cloud.pose[:3, 3]
        self.tree = cKDTree(self.points)

    def near_points(self, q, distance):
        """For each moving shape: it, its pose, and the points that may be within a distance of it."""
        placed = self.oracle._place(q)
        T_base_world = self.oracle._placement(self.oracle.base).inverse().homogeneous
        for index in self.oracle._moving:
            shape, pose = (
                self.oracle.geometry.geometryObjects[index].geometry,
                T_base_world @ placed.oMg[index].homogeneous,
            )
            shape.computeLocalAABB()
            centre, reach = pose[:3, :3] @ shape.aabb_center + pose[:3, 3], distance + self.radius + 1e-9
            points = self.points[self.tree.query_ball_point(centre, shape.aabb_radius + reach)]
            local, box = (points - pose[:3, 3]) @ pose[:3, :3], shape.aabb_local
            yield (
                shape,
                _transform(pose),
                points[((local > box.min_ - reach) & (local < box.max_ + reach)).all(axis=1)],
            )

    def clearance(self, q, horizon):
        """The least distance from the arm's surfaces to a ball, up to a horizon."""
        ball, request = coal.Sphere(self.radius), coal.DistanceRequest()
        return min(
            [horizon]
            + [
                coal.distance(
                    shape, pose, ball, coal.Transform3s(np.eye(3), point), request, coal.DistanceResult()
                )
                for shape, pose, points in self.near_points(q, horizon)
                for point in points
            ]
        )

    def touches(self, q):
        ball, request = coal.Sphere(self.radius), coal.CollisionRequest()
        return any(
            coal.collide(
                shape, pose, ball, coal.Transform3s(np.eye(3), point), request, coal.CollisionResult()
            )
            for shape, pose, points in self.near_points(q, 0.0)
            for point in points
        )
