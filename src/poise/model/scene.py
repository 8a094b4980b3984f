"""The obstacles around a robot."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from numpy.typing import ArrayLike

from poise.errors import PoiseError, suggest
from poise.model.checks import Floats, number
from poise.model.held import HeldObject
from poise.model.immutable import Immutable
from poise.model.poses import inverse, quick_pose
from poise.model.shapes import Shape, shape_list

#: In `allow`, this name stands for every link and object.
ANYTHING = "*"


@dataclass(frozen=True, eq=False)
class Scene(Immutable):
    """Obstacles, posed in the frame of the robot's base link.

    Args:
        obstacles: Shapes; kept as a tuple.
        margin: A link this near to an obstacle (m) counts as colliding. It doesn't apply between links.
        allow: Pairs of names that may touch: of obstacles, links and held objects, or "tool" or "cutter".
        attached: Objects that the robot holds in this scene, as a MoveIt scene lists them.
    """

    obstacles: Any = field(default_factory=tuple)
    margin: float = 0.0
    allow: Any = ()
    _: KW_ONLY
    attached: tuple[HeldObject, ...] = ()
    #: For a scene that `moved` made: the one whose geometry it shares, and the new poses by index.
    _origin: "Scene | None" = field(default=None, init=False, repr=False)
    _poses: Mapping[int, Floats] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        self._settle(
            obstacles=shape_list(self.obstacles, "obstacles", obstacles=True),
            margin=number(self.margin, "margin", zero=True),
            allow=_name_pairs(self.allow),
        )

    @property
    def origin(self) -> "Scene":
        """The scene that has the same obstacles, before any was moved."""
        return self._origin or self

    @property
    def new_poses(self) -> Mapping[int, Floats]:
        """By index, the poses of the obstacles that have been moved since the `origin`."""
        return self._poses

    @property
    def names(self) -> tuple[str, ...]:
        """What messages call each obstacle: its name, or else its kind and index, as in "box 2"."""
        return self.origin.derived(_names)

    @property
    def frames(self) -> frozenset[str]:
        """The links that obstacles are posed in, where that is not simply the base."""
        return frozenset() if self._origin else self.derived(_frames)

    def moved(self, poses: Mapping[str, ArrayLike]) -> "Scene":
        """A new scene in which the named obstacles have these poses in the base frame.

        Of several shapes that share a name, the first takes the pose, and the others move with it.
        """
        if type(poses) is not dict and not isinstance(poses, Mapping):
            raise PoiseError(f"moved takes a mapping from names to poses, not {poses!r:.80}.")
        origin, new = self._origin or self, dict(self._poses)
        for name, given in poses.items():
            first, *others = origin.indices_of(name)
            new[first] = quick_pose(given, name)
            for index in others:
                beside = inverse(origin.obstacles[first].pose) @ origin.obstacles[index].pose
                new[index] = new[first] @ beside
        if origin.derived(_frames):  # the others are posed in links, so only a robot can place them
            return dataclasses.replace(origin, obstacles=_with_poses(origin, new))
        scene = origin._changed(_origin=origin, _poses=new)
        del scene.__dict__["obstacles"]  # they are made when they are asked for
        return scene

    def with_obstacles(self, shapes: Shape | Iterable[Shape]) -> "Scene":
        """A new scene that has these obstacles too, and is otherwise the same."""
        return dataclasses.replace(
            self, obstacles=(*self.obstacles, *shape_list(shapes, "shapes", obstacles=True))
        )

    def without(self, *given: str | Iterable[str]) -> "Scene":
        """A new scene that lacks the named obstacles, or attached objects."""
        names = [name for each in given for name in (each if isinstance(each, list | tuple) else [each])]
        attached = tuple(held for held in self.attached if held.name not in names)
        loose: list[Any] = [name for name in names if all(name != held.name for held in self.attached)]
        dropped = {index for name in loose for index in self.origin.indices_of(name)}
        kept = tuple(shape for index, shape in enumerate(self.obstacles) if index not in dropped)
        return self._changed(obstacles=kept, attached=attached, _origin=None, _poses={})

    def indices_of(self, name: str) -> list[int]:
        try:
            return self.derived(_indices)[name]
        except (KeyError, TypeError):
            hint = suggest(str(name), self.derived(_indices)) if self.names else "It is empty."
            raise PoiseError(f"The scene has no obstacle named {name!r}. {hint}") from None

    def __getattr__(self, name: str) -> Any:
        if name != "obstacles" or self._origin is None:
            raise AttributeError(f"'Scene' object has no attribute {name!r}")
        return self.__dict__.setdefault(name, _with_poses(self._origin, self._poses))


def _with_poses(scene: Scene, poses: Mapping[int, Floats]) -> tuple[Shape, ...]:
    shapes = list(scene.obstacles)
    for index, pose in poses.items():
        shapes[index] = shapes[index].moved_to(pose)
    return tuple(shapes)


def _name_pairs(given: Any) -> tuple[tuple[str, str], ...]:
    if type(given) is tuple and not given:
        return ()
    pairs = list(given) if isinstance(given, Iterable) else [] if given is None else [given]
    for pair in pairs:
        if not isinstance(pair, list | tuple) or len(pair) != 2 or not all(isinstance(n, str) for n in pair):
            raise PoiseError(
                f"allow must list pairs of names, as [('part', 'table')], but holds {pair!r:.80}."
            )
    return tuple((first, second) for first, second in pairs)


def _frames(scene: Scene) -> frozenset[str]:
    return frozenset([shape.frame for shape in scene.obstacles if shape.frame is not None])


def _names(scene: Scene) -> tuple[str, ...]:
    return tuple(
        shape.name or f"{type(shape).__name__.lower()} {i}" for i, shape in enumerate(scene.obstacles)
    )


def _indices(scene: Scene) -> dict[str, list[int]]:
    indices: dict[str, list[int]] = {}
    for index, name in enumerate(scene.names):
        indices.setdefault(name, []).append(index)
    return indices
