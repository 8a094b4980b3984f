"""The stretches of a plan, each from rest to rest, with what it takes to check other moves along them."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from poise.collision.batch import Cell
from poise.model.checks import Floats
from poise.model.robot import Robot


class FreeStretch(NamedTuple):
    """A free move, which may be replaced by any that is free in all of some collision models."""

    first_row: int
    last_row: int
    #: The tool whose point measures the blends.
    robot: Robot
    cells: Sequence[Cell]
    #: The postures that it must pass through, and how far (rad or m) it may leave its rows.
    via: Sequence[Floats] = ()
    tolerance: float = math.inf
    #: Whether the tool goes straight and turns evenly.
    linear: bool = False


class ToolStretch(NamedTuple):
    """A part of the toolpath, or a move along the tool's axis."""

    first_row: int
    last_row: int
    #: The `ToolJob`.
    job: Any
    #: For each row: the feed (m/s) on the way to it, and the least time (s) of that way.
    feeds: Floats
    least_times: Floats


Stretch = FreeStretch | ToolStretch
