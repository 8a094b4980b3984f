"""The gap between a solid of the arm and a cloud.

The grid is asked for all postures at once. The tree is then searched for one posture at a time, and there the
lanes hold a node's children or a leaf's points.
"""

import math

from poise.collision.clouds.grid import distance_bound
from poise.collision.clouds.index import Cloud
from poise.collision.clouds.tree import CENTRE, CHILDREN, COUNT, DEEPEST, FIRST, HALF, NODE_SIZE, point_lanes
from poise.collision.mesh_points import mesh_distances
from poise.collision.solids import (
    COARSE,
    Tree,
    Wanted,
    in_lane,
    is_ball,
    is_mesh,
    nearest_in_core,
    point_gap,
    widened,
)
from poise.compute.driver import first_lane, least
from poise.compute.lanes import (
    Real,
    Row,
    Span,
    any_lane,
    like,
    load_lanes,
    local_floats,
    pick,
    put,
    shared,
    subroutine,
    where,
    width,
)
from poise.compute.vectors import Frame, Vec, compose, dot, locate, norm, place, rotate, sub

_STACK = 3 * CHILDREN * (DEEPEST + 2)
#: Past `exact`, the grid's bound stands for the gap if it is this many cells more.
_COARSE_GRID = 0.4


@shared
def may_meet(cloud: Cloud, solid: Row, T_cloud_carrier: Frame, far: Real) -> bool:
    """Whether a solid may be within a distance of the cloud in some lane."""
    return any_lane(_bound(cloud, solid, T_cloud_carrier) < far)


@shared
def cloud_gap(tree: Tree, cloud: Cloud, T_cloud_carrier: Frame, wanted: Wanted) -> Real:
    """The gap, where it is under `far`; else some number that is not."""
    gap = _bound(cloud, tree.solid, T_cloud_carrier)
    unsure = gap < min(wanted.far, wanted.exact + _COARSE_GRID * cloud.grids[0].edge)
    while any_lane(unsure):
        lane = first_lane(unsure)
        T_cloud_solid = compose(pick(T_cloud_carrier, lane), tree.solid.frame)
        gap = put(gap, lane, nearest_point(tree, cloud, T_cloud_solid, in_lane(wanted, lane), gap)[0])
        unsure = put(unsure, lane, False)
    return gap


@shared
def _bound(cloud: Cloud, solid: Row, T_cloud_carrier: Frame) -> Real:
    centre = place(T_cloud_carrier, solid.frame[3])
    return distance_bound(cloud.grids[0], cloud.squares, centre) - (solid.reach + cloud.radius)


@subroutine
def nearest_point(
    tree: Tree, cloud: Cloud, T_cloud_solid: Frame, wanted: Wanted, model: Real
) -> tuple[float, int]:
    """The gap for one pose, or infinity; and the nearest point's index, where the gap is exact.

    The search uses as many lanes as the model has.
    """
    radius = cloud.radius
    near, exact, far = widened(wanted, radius)
    stack, top = local_floats(_STACK), 3  # children, each with a bound on its distance
    stack[0], stack[1], stack[2] = cloud.nodes[FIRST], cloud.nodes[COUNT], -math.inf
    found, nearest = math.inf, -1
    while top and found > near:
        top -= 3
        first, count = int(stack[top]), int(stack[top + 1])
        if stack[top + 2] >= far:
            continue
        for index in range(first, first + count, width(model)):
            p = locate(T_cloud_solid, point_lanes(cloud.columns, index, model))
            distances = point_distances(tree, p, like(model, near), like(model, far))
            if any_lane(distances < far):
                found = far = least(distances)
                nearest = index + first_lane(distances == found)
        for child in range(0, CHILDREN if count == 0 else 0, width(model)):
            node = cloud.nodes[first * NODE_SIZE + child :]
            bounds, sizes = _child_bounds(tree, node, T_cloud_solid, like(model, max(near, 0.0)), far)
            coarse = where(bounds > exact + COARSE * sizes, bounds, math.inf)
            if any_lane(coarse < far):
                found = far = least(coarse)
            top = _push(stack, top, node, bounds, far)
    return found - radius, nearest


@shared
def point_distances(tree: Tree, p: Vec, near: Real, far: Real) -> Real:
    """From points in a solid's frame to it, where that is between `near` and `far`; at most 0 inside it."""
    distances = point_gap(tree.solid, p)
    if is_mesh(tree.solid) and any_lane(distances < far):
        return mesh_distances(tree, p, near, where(distances < far, far, -math.inf))
    return distances


@shared
def _child_bounds(tree: Tree, node: Span, T_cloud_solid: Frame, near: Real, far: float) -> tuple[Real, Real]:
    """For each child of a node: a lower bound on its points' distance, and its box's radius."""
    centre, half, solid = _row_vec(node, CENTRE, near), _row_vec(node, HALF, near), tree.solid
    sizes = norm(half)
    if is_ball(solid):
        x, y, z = sub(centre, T_cloud_solid[3])
        bounds = norm((max(abs(x) - half[0], 0.0), max(abs(y) - half[1], 0.0), max(abs(z) - half[2], 0.0)))
        return where(load_lanes(near, node, COUNT) < 0.0, math.inf, bounds - solid.radius), sizes
    p = locate(T_cloud_solid, centre)
    x, y, z = rotate(T_cloud_solid, sub(p, nearest_in_core(solid, p)))
    length = norm((x, y, z))  # the plane across this line separates the two, unless the box reaches past it
    apart = length - dot((abs(x), abs(y), abs(z)), half) / max(length, 1e-100)
    bounds = where(apart > 0.0, apart, min(point_gap(solid, p) + solid.radius - sizes, 0.0)) - solid.radius
    bounds = where(load_lanes(near, node, COUNT) < 0.0, math.inf, bounds)
    small = (bounds < far) & (sizes < 0.5 * solid.reach)
    if is_mesh(solid) and any_lane(small):
        reach = far + sizes
        distances = mesh_distances(tree, p, near + sizes, where(small, reach, -math.inf))
        exact = small & (distances > near + sizes)
        bounds = where(exact, max(bounds, where(distances < reach, distances - sizes, math.inf)), bounds)
    return bounds, sizes


@shared
def _row_vec(node: Span, row: int, model: Real) -> Vec:
    return (
        load_lanes(model, node, row),
        load_lanes(model, node, row + CHILDREN),
        load_lanes(model, node, row + 2 * CHILDREN),
    )


@shared
def _push(stack: Span, top: int, node: Span, bounds: Real, far: float) -> int:
    """Stack the children that are nearer than `far`, with the nearest on top. Returns the new height."""
    waiting, lowest = bounds < far, least(bounds)
    for chosen in (waiting & (bounds > lowest), waiting & (bounds == lowest)):
        while any_lane(chosen):
            lane = first_lane(chosen)
            stack[top], stack[top + 1], stack[top + 2] = (
                node[FIRST + lane],
                node[COUNT + lane],
                pick(bounds, lane),
            )
            top, chosen = top + 3, put(chosen, lane, False)
    return top
