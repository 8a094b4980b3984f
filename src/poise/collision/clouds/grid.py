"""A grid that holds, for each of its cells, a lower bound on the distance to a cloud's points.

It covers most of the points, and has a few cells for each. A place outside it counts as the nearest place on
its border. That brings no two places farther apart, so the bound holds for outliers too.
"""

import math
from typing import Any

import numpy as np

from poise.compute.kernel import Kernel, record
from poise.compute.lanes import Real, Row, Span, gather, rint, shared
from poise.compute.vectors import Vec, dot, load_vec, sub
from poise.model.checks import Floats

#: All points lie between `low` and `high`. The first cell's centre is the `origin`, and the cells are cubes
#: of an `edge`, numbered 0 to `last` along each axis.
GRID = record(low=(3,), high=(3,), origin=(3,), last=(3,), edge=float)

_CELLS_A_POINT, _FEWEST_CELLS, _MOST_CELLS = 6, 2**15, 2**21
#: Finer cells (m) would hold only distances that are too short to be of use.
_FINEST = 0.01
#: A cell holds the square of a distance in cells, as a byte, up to this distance.
_FARTHEST = 11
_SAMPLES = 256


def build_grid(points: Floats, low: Floats, high: Floats) -> tuple[Any, Any]:
    """The grid's row, and its cells."""
    sample = np.sort(points[:: len(points) // _SAMPLES + 1] if len(points) else low[None], axis=0)
    first, third = sample[len(sample) // 8], sample[7 * len(sample) // 8]
    spread = (third - first).max()
    begin, end = np.maximum(first - spread, low), np.minimum(third + spread, high)
    cells = min(max(_CELLS_A_POINT * len(points), _FEWEST_CELLS), _MOST_CELLS)
    x, y, z = sorted((end - begin).tolist(), reverse=True)
    edge = max(_FINEST, (x * y * z / cells) ** (1 / 3), math.sqrt(x * y / cells), x / cells)
    last = np.floor((end - begin) / edge)
    grid = np.array([(low, high, begin + edge / 2, last, edge)], GRID)
    squares = np.full(last.astype(int) + 1, _FARTHEST**2, np.uint8)
    _squares_kernel.run(grid, points, squares, np.empty_like(squares))
    return grid, squares.ravel()


@shared
def distance_bound(grid: Row, squares: Span, p: Vec) -> Real:
    """No point of the cloud is nearer to p than this."""
    low, high = grid.low, grid.high
    inside = min(max(p[0], low[0]), high[0]), min(max(p[1], low[1]), high[1]), min(max(p[2], low[2]), high[2])
    outside, edge = sub(p, inside), 0.999999 * grid.edge  # so that rounding leaves it a bound
    return math.sqrt(dot(outside, outside) + gather(squares, _cell_at(grid, inside)) * (edge * edge))


@shared
def _cell_at(grid: Row, p: Vec) -> Real:
    (x, y, z), last, per_length = sub(p, grid.origin), grid.last, 1.0 / grid.edge
    i, j, k = (
        min(max(0.0, rint(x * per_length)), last[0]),
        min(max(0.0, rint(y * per_length)), last[1]),
        min(max(0.0, rint(z * per_length)), last[2]),
    )
    return (i * (last[1] + 1.0) + j) * (last[2] + 1.0) + k


@Kernel
def _squares_kernel(grids: Span, points: Span, squares: Span, before: Span) -> None:
    """A squared distance is a sum over the axes, so the least one is found axis by axis."""
    grid, slab = grids[0], len(squares)
    for index in range(len(points) // 3):
        squares[int(_cell_at(grid, load_vec(points, index)))] = 0
    for axis in range(3):
        stride = slab // (int(grid.last[axis]) + 1)
        for index in range(len(squares)):
            before[index] = squares[index]
        for step in range(1, min(_FARTHEST, int(grid.last[axis])) + 1):
            shift, between = step * stride, (step - 1) * (step - 1)
            for first in range(0, len(squares), slab):
                _lower(squares[first + shift : first + slab], before[first:], between)
                _lower(squares[first : first + slab - shift], before[first + shift :], between)
        slab = stride


@shared
def _lower(squares: Span, neighbours: Span, between: int) -> None:
    for index in range(len(squares)):
        squares[index] = min(squares[index], np.uint8(neighbours[index] + between))
