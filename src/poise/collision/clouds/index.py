"""The tables of a scene's clouds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from poise.collision.clouds.grid import GRID, build_grid
from poise.collision.clouds.tree import CENTRE, CHILDREN, HALF, build_tree
from poise.compute.kernel import record, require
from poise.compute.lanes import Row, Span, shared
from poise.model.checks import Floats, frozen
from poise.model.immutable import Immutable

#: A cloud's grid, and where in the shared tables its nodes, columns and squares begin and its columns end.
CLOUD_ROW = record(
    nodes=int,
    columns=int,
    end=int,
    squares=int,
    **{name: GRID[name].shape or float for name in GRID.names or ()},
)


#: The feature that the code for clouds belongs to.
CLOUDS = "clouds"


@dataclass(frozen=True, eq=False)
class PointSet(Immutable):
    """(m, 3) finite points. Clouds at different poses share one, and so share its index."""

    points: Floats


class Clouds(NamedTuple):
    rows: Span
    nodes: Span
    columns: Span
    squares: Span


class Cloud(NamedTuple):
    """One cloud. Its grid is the first of the `grids`."""

    radius: float
    grids: Span
    squares: Span
    nodes: Span
    columns: Span


NO_CLOUDS = Clouds(*(frozen(np.empty(0, kind)) for kind in (CLOUD_ROW, float, float, np.uint8)))


@shared
def cloud_of(clouds: Clouds, solid: Row) -> Cloud:
    row = clouds.rows[solid.link]
    return Cloud(
        solid.radius,
        clouds.rows[solid.link :],
        clouds.squares[row.squares :],
        clouds.nodes[row.nodes :],
        clouds.columns[row.columns : row.end],
    )


def index_of(point_set: PointSet) -> Clouds:
    """The tables of one cloud. Call it through `derived`."""
    require(CLOUDS)
    nodes, columns = build_tree(point_set.points)
    centre, half = (nodes[0, row : row + 3 * CHILDREN : CHILDREN] for row in (CENTRE, HALF))
    grid, squares = build_grid(point_set.points, centre - half, centre + half)
    rows = np.array([(0, 0, columns.size, 0, *grid[0])], CLOUD_ROW)
    return Clouds(rows, nodes.ravel(), columns.ravel(), squares)


def joined(each: Sequence[Clouds]) -> Clouds:
    if len(each) < 2:
        return each[0] if each else NO_CLOUDS
    rows: Any = np.concatenate([clouds.rows for clouds in each], dtype=CLOUD_ROW)
    tables = {name: [getattr(clouds, name) for clouds in each] for name in Clouds._fields[1:]}
    for name, parts in tables.items():
        rows[name][1:] = np.cumsum([len(part) for part in parts[:-1]])
    rows["end"] += rows["columns"]
    return Clouds(rows, *map(np.concatenate, tables.values()))
