"""From points to a mesh, with a point in each lane: their distances, and whether it holds them."""

import math

from poise.collision.solids import CLOSED, DEEPEST, LEAKY, Tree, point_gap
from poise.compute.driver import least
from poise.compute.lanes import (
    Mask,
    Real,
    Row,
    any_lane,
    like,
    local_floats,
    negate,
    shared,
    subroutine,
    where,
)
from poise.compute.vectors import Vec, absolute, advance, cross, dot, locate, unrotate

_STACK = DEEPEST + 2
# Three rays far apart, along no direction that a drawing would favour.
_RAYS = (
    (0.2317094, 0.1459273, 0.9617803),
    (0.7719351, -0.4876217, -0.4078549),
    (-0.8122417, 0.4431907, -0.3792761),
)


@subroutine
def mesh_distances(mesh: Tree, p: Vec, near: Real, far: Real) -> Real:
    """Each distance that is under `far`, and else infinity; 0 inside. A lane's search ends at `near`."""
    squares, enough = where(far > 0.0, far * far, -1.0), near * abs(near)
    found, stack, top = like(far, math.inf), local_floats(_STACK), 1
    stack[0] = float(mesh.solid.link)
    while top:
        top -= 1
        index = int(stack[top])
        node = mesh.nodes[index]
        if node.link == 1:
            own = _squared_to_triangle(node, locate(node.frame, p))
            found = where(own < squares, own, found)
            squares = where(found <= enough, -1.0, min(squares, found))
            continue
        left, right = index + 1, index + 1 + mesh.nodes[index + 1].link
        to_left = least(_squared_to_box(mesh.nodes[left], p) - squares)
        to_right = least(_squared_to_box(mesh.nodes[right], p) - squares)
        stack[top] = float(right if to_left < to_right else left)
        top += max(to_left, to_right) < 0.0
        stack[top] = float(left if to_left < to_right else right)
        top += min(to_left, to_right) < 0.0
    if mesh.solid.traits & CLOSED:
        found = where(contains(mesh, p, squares >= 0.0), 0.0, found)
    return math.sqrt(found)


@shared
def _squared_to_box(node: Row, p: Vec) -> Real:
    x, y, z = absolute(locate(node.frame, p))
    outside = max(x - node.half[0], 0.0), max(y - node.half[1], 0.0), max(z - node.half[2], 0.0)
    return dot(outside, outside)


@shared
def _squared_to_triangle(leaf: Row, p: Vec) -> Real:
    """Its longest edge runs from -length to length along x, and its apex is a height above that."""
    length, height, x, y = leaf.half[0], 2.0 * leaf.half[1], p[0], p[1] + leaf.half[1]
    base = max(abs(x) - length, 0.0)
    sides = min(
        _squared_to_edge(x + length, y, leaf.apex + length, height),
        _squared_to_edge(x - length, y, leaf.apex - length, height),
    )
    return p[2] * p[2] + where(_is_over_triangle(leaf, p[0], p[1]), 0.0, min(base * base + y * y, sides))


@shared
def _squared_to_edge(x: Real, y: Real, end_x: float, end_y: float) -> Real:
    """In a plane, from a point to the segment between the origin and an end."""
    share = min(max((x * end_x + y * end_y) * (1.0 / max(end_x * end_x + end_y * end_y, 1e-300)), 0.0), 1.0)
    return (x - share * end_x) * (x - share * end_x) + (y - share * end_y) * (y - share * end_y)


@shared
def _is_over_triangle(leaf: Row, x: Real, y: Real) -> Mask:
    length, height, up = leaf.half[0], 2.0 * leaf.half[1], y + leaf.half[1]
    return (
        (up >= 0.0)
        & ((x + length) * height > (leaf.apex + length) * up)
        & ((length - x) * height > (length - leaf.apex) * up)
    )


@shared
def contains(mesh: Tree, p: Vec, asked: Mask) -> Mask:
    """A ray from inside leaves more often than it enters. One may slip through a hole, so then three vote."""
    asked &= point_gap(mesh.solid, p) <= 0.0
    inside = _winds(mesh, p, _RAYS[0], asked)
    if not mesh.solid.traits & LEAKY:
        return inside
    second = _winds(mesh, p, _RAYS[1], asked)
    return (inside & second) | _winds(mesh, p, _RAYS[2], (inside | second) & negate(inside & second))


@subroutine
def _winds(mesh: Tree, origin: Vec, direction: Vec, asked: Mask) -> Mask:
    """Whether a ray crosses the closed triangles more often one way than the other."""
    winding, index = like(origin[0], 0.0), mesh.solid.link
    end = index + mesh.nodes[index].link if any_lane(asked) else index
    while index < end:
        node = mesh.nodes[index]
        p, d = locate(node.frame, origin), unrotate(node.frame, direction)
        if node.traits & CLOSED and node.link == 1 and d[2] != 0.0:
            x, y, _ = advance(p, d, p[2] * (-1.0 / d[2]))
            crosses = (p[2] * d[2] < 0.0) & _is_over_triangle(node, x, y)
            winding += where(crosses, 1.0 if d[2] > 0.0 else -1.0, 0.0)
        enters = node.traits & CLOSED and node.link > 1 and any_lane(asked & _meets_box(node.half, p, d))
        index += 1 if enters else node.link
    return asked & (abs(winding) > 0.5)


@shared
def _meets_box(half: Vec, p: Vec, d: Vec) -> Mask:
    """No axis of the box, and none across it and the ray, separates them."""
    x, y, z = absolute(cross(p, d))
    dx, dy, dz = absolute(d)
    hx, hy, hz = half[0], half[1], half[2]
    beside = (x > hy * dz + hz * dy) | (y > hz * dx + hx * dz) | (z > hx * dy + hy * dx)
    return negate(beside) & (dot(p, d) <= hx * dx + hy * dy + hz * dz)
