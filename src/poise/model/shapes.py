"""Solid shapes, for links, tools and obstacles. Each is centred on its pose; lengths are in metres."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self, cast

from poise.errors import PoiseError
from poise.model.checks import Floats, finite, frozen, number
from poise.model.immutable import Immutable
from poise.model.poses import one_pose


@dataclass(frozen=True, eq=False)
class Shape(Immutable):
    """What every shape has: a 4x4 pose (the identity by default), and a name for messages.

    An obstacle from a MoveIt scene also has a `frame`: the robot's link that it is posed in.
    """

    pose: Any = field(default=None, kw_only=True, repr=False)
    name: str | None = field(default=None, kw_only=True)
    frame: str | None = field(default=None, kw_only=True, repr=False)

    is_solid: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self._settle(pose=one_pose(self.pose, f"{type(self).__name__}'s pose"))

    def moved(self, T_parent_frame: Floats, **fields: Any) -> Self:
        """The same shape, posed in the parent of the frame that it was posed in."""
        return self._changed(pose=one_pose(T_parent_frame @ self.pose, "The pose"), **fields)

    def moved_to(self, pose: Floats) -> Self:
        """The same shape at a pose in the base frame."""
        return self._changed(pose=one_pose(pose, "The pose"), frame=None)


@dataclass(frozen=True, eq=False)
class Sphere(Shape):
    """A ball."""

    radius: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle(radius=number(self.radius, "Sphere's radius"))


@dataclass(frozen=True, eq=False)
class Box(Shape):
    """A box, with its full edge lengths along x, y and z. One of them may be zero, for a sheet."""

    size: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        size = finite(self.size, "Box's size")
        if size.shape != (3,) or (edges := sorted(size.tolist()))[0] < 0 or edges[1] == 0:
            raise PoiseError(f"Box's size must be three positive lengths, not {self.size!r}.")
        self._settle(size=frozen(size))


@dataclass(frozen=True, eq=False)
class _Rod(Shape):
    radius: float
    height: float

    def __post_init__(self) -> None:
        super().__post_init__()
        kind = type(self).__name__
        self._settle(
            radius=number(self.radius, f"{kind}'s radius"),
            height=number(self.height, f"{kind}'s height", zero=True),
        )


class Cylinder(_Rod):
    """A cylinder with flat ends, with its full height along z."""


class Capsule(_Rod):
    """The points within `radius` of a segment along z. The round ends add to its `height`."""


def shape_list(shapes: Shape | Iterable[Shape], name: str, *, obstacles: bool = False) -> tuple[Shape, ...]:
    """A caller's shape or shapes, checked. Only obstacles may be point clouds."""
    several = type(shapes) is list or (isinstance(shapes, Iterable) and not isinstance(shapes, str))
    listed: tuple[Any, ...] = tuple(cast(Iterable[Any], shapes)) if several else (shapes,)
    for index, shape in enumerate(listed):
        if not isinstance(shape, Shape) or type(shape) is Shape:
            raise PoiseError(
                f"{name}[{index}] must be a shape, such as a Box or a Sphere, not {shape!r:.80}."
            )
        if not (obstacles or shape.is_solid):
            raise PoiseError(
                f"{name}[{index}] is a point cloud, which can only be an obstacle in a scene. "
                "Give a Box or a Mesh round it."
            )
    return listed
