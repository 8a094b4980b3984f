"""An obstacle made of measured points."""

import functools
import os
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from poise.collision.clouds.index import PointSet
from poise.collision.clouds.self_filter import points_off_robot
from poise.compute.kernel import Kernel
from poise.compute.lanes import Span
from poise.compute.vectors import load_vec, scale, store_vec
from poise.errors import PoiseError
from poise.model.checks import LARGEST, Floats, floats, number
from poise.model.files import as_path
from poise.model.point_files import read_points, xyz_of
from poise.model.robot import Robot
from poise.model.shapes import Shape
from poise.model.units import SIZES, unit_named

MAX_POINTS = 50_000_000
_SAMPLES = 64


@dataclass(frozen=True, eq=False, init=False, repr=False)
class PointCloud(Shape):
    """A ball at each of some points. It is an obstacle: a robot can't carry one.

    Args:
        points: (..., 3) coordinates, such as a depth camera's image; or a PLY, NPY or NPZ file. A point that
            has a NaN or an infinite coordinate is no measurement, and is dropped.
        radius: Of each ball (m). Choose at least the points' spacing, or a thin tool may pass between them.
        pose: The pose of the points' frame, such as the camera's, in the robot's base frame.
        name: What messages call it.
        units: Of the points: "m", "cm", "mm" or "inch". A file needs it; an array is in metres by default.

    Once built, `points` is (m, 3), in metres and in the cloud's own frame.
    """

    points: Any
    radius: float = 0.005
    _: KW_ONLY
    point_set: PointSet = field(init=False)
    is_solid = False

    def __init__(
        self,
        points: Any,
        radius: float = 0.005,
        pose: Any = None,
        name: str | None = None,
        *,
        units: str | None = None,
        frame: str | None = None,
    ) -> None:
        self._settle(_memo={}, pose=pose, name=name, frame=frame)
        self._settle(radius=number(radius, "PointCloud's radius"), **_fields(_measured(points, units)))
        super().__post_init__()
        if units is None and _seem_millimetres(self.points, self.pose):
            raise PoiseError(
                'PointCloud\'s points lie over 100 m off, and seem to be in millimetres. Give units="mm", '
                'or units="m" if they are meant so.'
            )

    def without(self, robot: Robot, q: Any, padding: float = 0.02) -> "PointCloud":
        """A new cloud that lacks the points on a robot, its tools and what it holds.

        Args:
            robot: The robot that the camera saw.
            q: Its joints when the points were measured.
            padding: A point is dropped if its ball comes this near to the robot (m).
        """
        distance = number(padding, "padding", zero=True) + self.radius
        return self._changed(**_fields(points_off_robot(self.points, self.pose, robot, q, distance)))

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(PointCloud, units="m", frame=self.frame), (
            self.points,
            self.radius,
            self.pose,
            self.name,
        )

    def __len__(self) -> int:
        return len(self.points)

    def __bool__(self) -> bool:
        """True even with no points, as for every other shape."""
        return True

    def __repr__(self) -> str:
        return f"PointCloud({len(self):,} points, radius={self.radius:g}, name={self.name!r})"


def _seem_millimetres(points: Floats, pose: Floats) -> bool:
    """Whether, read as millimetres, they would be a dense scan near the robot; and as metres, far from it."""
    sample = points[:: len(points) // _SAMPLES + 1] @ pose[:3, :3].T + pose[:3, 3]
    if len(points) < 1000 or not 100 < np.abs(sample).max(axis=1).min() < 5000:
        return False
    some = points[:: len(points) // _SAMPLES][:16]
    spacings = [np.partition(np.abs(points - point).max(axis=1), 1)[1] for point in some]
    return bool(0.1 < np.median(spacings) < 20)


def _fields(points: Floats) -> dict[str, Any]:
    points.flags.writeable = False
    return {"points": points, "point_set": PointSet(points)}


def _measured(source: Any, units: str | None) -> Floats:
    """A copy of the points that are measurements, in metres."""
    if isinstance(source, str | os.PathLike):
        path = as_path(source, "PointCloud's file")
        if units is None:
            raise PoiseError(
                f'{path}: a file of points states no unit. Give `units`: "m", "cm", "mm" or "inch".'
            )
        source = read_points(path)
    given = floats(xyz_of(source), "PointCloud's points")
    if given.shape[-1:] != (3,) and given.shape != (0,):
        raise PoiseError(
            f"PointCloud's points have shape {given.shape}, but the last axis must hold x, y and z alone."
        )
    if given.size > 3 * MAX_POINTS:
        raise PoiseError(f"PointCloud has {given.size // 3:,} points; Poise takes up to {MAX_POINTS:,}.")
    kept = np.empty((given.size // 3, 3))
    metres = 1.0 if units is None else SIZES[unit_named(str(units), "length")]
    count = _keep_kernel.run(given, metres, kept)
    return kept[:count] if 2 * count >= len(kept) else kept[:count].copy()


@Kernel
def _keep_kernel(given: Span, metres: float, kept: Span) -> int:
    count = 0
    for index in range(len(given) // 3):
        x, y, z = scale(load_vec(given, index), metres)
        store_vec(kept, count, (x, y, z))
        count += (abs(x) <= LARGEST) & (abs(y) <= LARGEST) & (abs(z) <= LARGEST)
    return count
