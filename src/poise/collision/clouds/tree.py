"""Builds a cloud's tree of axis-aligned boxes, in which each node has a child for every lane.

A node cuts the box round its own points into eight equal parts, by halving the longest side three times. So
the tree follows the points whatever their extent, and its size depends on their number alone.
"""

import math

import numpy as np

from poise.compute.driver import int_scratch, lane_numbers, least
from poise.compute.kernel import Kernel
from poise.compute.lanes import Span, like, load_lanes, shared, subroutine, where
from poise.compute.vectors import Vec, load_vec
from poise.model.checks import Floats

CHILDREN = 8
#: A node is these rows, each with a number for every child: its box's centre and half edges, and content.
#: A leaf has COUNT points from the FIRST on. An inner child has a COUNT of 0, and is the node FIRST.
CENTRE, HALF, FIRST, COUNT, NODE_SIZE = (CHILDREN * row for row in (0, 3, 6, 7, 8))
#: The COUNT of a child that has no points.
EMPTY = -1.0
#: A node this deep is a leaf however many points it has. Only points that crowd ever closer reach it.
DEEPEST = 24
_LEAF = 48


def build_tree(points: Floats) -> tuple[Floats, Floats]:
    """The nodes, and the (3, m + CHILDREN) coordinates in the order of the leaves, with some to spare."""
    columns = np.empty((3, len(points) + CHILDREN))
    spare, parts = np.empty(len(points)), np.empty(len(points), np.int32)
    nodes = np.empty((len(points) // _LEAF + DEEPEST, NODE_SIZE))
    while not (count := _tree_kernel.run(points, columns, spare, parts, nodes)):
        nodes = np.empty((2 * len(nodes), NODE_SIZE))
    return nodes[:count], columns


@shared
def point_lanes(columns: Span, first: int, model: float) -> Vec:
    """As many points as the model has lanes, from the first on."""
    stride = len(columns) // 3
    return (
        load_lanes(model, columns, first),
        load_lanes(model, columns, stride + first),
        load_lanes(model, columns, 2 * stride + first),
    )


@Kernel
def _tree_kernel(points: Span, columns: Span, spare: Span, parts: Span, nodes: Span) -> int:
    """Returns the number of nodes, or 0 if they don't fit."""
    total, stride = len(parts), len(columns) // 3
    for index in range(stride):
        p = load_vec(points, min(index, total - 1)) if total else (math.inf, math.inf, math.inf)
        columns[index], columns[stride + index], columns[2 * stride + index] = p
    ends, waiting = int_scratch(CHILDREN + 1), int_scratch(2 * CHILDREN * (DEEPEST + 1))
    for child in range(CHILDREN):  # the first node's only child is the whole cloud
        _write_child(nodes[child:], columns, 0, 0 if child else total)
    count, top, waiting[0], waiting[1] = 1, 2, 0, 0
    while top:
        top -= 2
        entry, depth = nodes[waiting[top] :], waiting[top + 1]
        if entry[COUNT] <= _LEAF or depth == DEEPEST:
            continue
        if (count + 1) * NODE_SIZE > len(nodes):
            return 0
        _partition(entry, columns, spare, parts, ends)
        entry[FIRST], entry[COUNT] = float(count), 0.0
        for child in range(CHILDREN):
            _write_child(nodes[count * NODE_SIZE + child :], columns, ends[child], ends[child + 1])
            waiting[top], waiting[top + 1] = count * NODE_SIZE + child, depth + 1
            top += 2
        count += 1
    return count


@subroutine
def _write_child(entry: Span, columns: Span, first: int, last: int) -> None:
    """Write a leaf, with the box round its points. Points that are all the same count as one."""
    stride, size = len(columns) // 3, 0.0
    for axis in range(3):
        low, high = like(lane_numbers(), (math.inf, -math.inf))
        for at in range(first, last, CHILDREN):
            x, inside = load_lanes(low, columns, axis * stride + at), lane_numbers() < last - at
            low, high = where(inside, (min(low, x), max(high, x)), (low, high))
        lowest, highest = (least(low), -least(-high)) if last > first else (0.0, 0.0)
        rounding = 1e-15 * max(abs(lowest), abs(highest))
        entry[CENTRE + axis * CHILDREN] = 0.5 * (lowest + highest)
        entry[HALF + axis * CHILDREN] = 0.5 * (highest - lowest) + rounding
        size += highest - lowest
    entry[FIRST], entry[COUNT] = float(first), float(last - first) if size else 1.0 if last > first else EMPTY


@subroutine
def _partition(entry: Span, columns: Span, spare: Span, parts: Span, ends: Span) -> None:
    """Sort a leaf's points by the part of its box that they lie in. Part k is `ends[k]` to `ends[k + 1]`."""
    first, count, stride = int(entry[FIRST]), int(entry[COUNT]), len(columns) // 3
    half = entry[HALF], entry[HALF + CHILDREN], entry[HALF + 2 * CHILDREN]
    slices, own = _slices(half), parts[:count]
    for index in range(count):
        own[index] = 0
    for axis in range(3):
        low, x = entry[CENTRE + axis * CHILDREN] - half[axis], columns[axis * stride + first :]
        per_length, last = 0.5 * slices[axis] / max(half[axis], 1e-300), slices[axis] - 1.0
        for index in range(count if last else 0):
            own[index] = own[index] * slices[axis] + int(min(max((x[index] - low) * per_length, 0.0), last))
    ends[0], begin = first, 0
    for part in range(CHILDREN):
        size = 0
        for index in range(count):
            size += own[index] == part
        ends[part + 1], begin = begin, begin + size  # for now, the part's next free place
    for index in range(count):
        part = own[index] + 1
        own[index], ends[part] = ends[part], ends[part] + 1
    for part in range(CHILDREN):
        ends[part + 1] += first
    for axis in range(3):
        x = columns[axis * stride + first :]
        for index in range(count):
            spare[own[index]] = x[index]
        for index in range(count):
            x[index] = spare[index]


@shared
def _slices(half: Vec) -> tuple[int, int, int]:
    """Into how many slices each side is cut."""
    nx = ny = nz = 1
    for _ in range(3):
        x, y, z = half[0] / nx, half[1] / ny, half[2] / nz
        nx, ny, nz = (2 * nx, ny, nz) if x >= max(y, z) else (nx, 2 * ny, nz) if y >= z else (nx, ny, 2 * nz)
    return nx, ny, nz
