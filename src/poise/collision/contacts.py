"""Where two bodies come nearest to each other, and the direction in which they part."""

import math
from typing import TypeAlias

from poise.collision.bvh import leaf_frame, nearest_leaves, node_of, radius_of
from poise.collision.clouds.index import Cloud, cloud_of
from poise.collision.clouds.search import nearest_point, point_distances
from poise.collision.clouds.tree import point_lanes
from poise.collision.distance import Arm, Obstacles
from poise.collision.gjk import core_distance
from poise.collision.solids import Tree, Wanted, is_cloud
from poise.compute.driver import lane_numbers
from poise.compute.lanes import Real, Row, Span, like, pick, rint, shared, subroutine, where
from poise.compute.vectors import (
    IDENTITY,
    ZERO,
    Frame,
    Vec,
    add,
    advance,
    compose,
    cross,
    load_frame,
    locate,
    norm,
    place,
    relate,
    rotate,
    scale,
)

#: A gap; a point of the first body, on the line along which it is measured; and the unit normal, which points
#: from the second body to the first. The gap is infinite where there is none.
Contact: TypeAlias = tuple[float, Vec, Vec]
NO_CONTACT: Contact = (math.inf, ZERO, ZERO)

#: The step (m or rad) of the central differences that give a normal.
_STEP = 2e-6


@shared
def carriers_of(arm: Arm, obstacles: Obstacles, pair: int) -> tuple[int, int]:
    """The frames that carry the two bodies of a closest pair. An obstacle's is the base."""
    if pair < len(arm.pairs):
        return arm.bodies[arm.pairs[pair].first].carrier, arm.bodies[arm.pairs[pair].second].carrier
    return arm.bodies[(pair - len(arm.pairs)) // len(obstacles.solids)].carrier, 0


@subroutine
def contact_of(
    arm: Arm, obstacles: Obstacles, pair: int, T_base_first: Frame, T_base_second: Frame, far: float
) -> Contact:
    """The contact of a closest pair in the base frame, if its bodies are apart, and nearer than `far`."""
    if pair < len(arm.pairs):
        body, other = arm.bodies[arm.pairs[pair].first], arm.bodies[arm.pairs[pair].second]
        others, nodes, margin = (
            arm.solids[other.first : other.last],
            arm.nodes,
            obstacles.margin * (body.side * other.side < 0),
        )
    else:
        index, k = divmod(pair - len(arm.pairs), len(obstacles.solids))
        body, others, nodes, margin = (
            arm.bodies[index],
            obstacles.solids[k : k + 1],
            obstacles.nodes,
            obstacles.margin,
        )
    best = NO_CONTACT
    for theirs in range(len(others)):
        solid = others[theirs]
        T_base_solid = compose(T_base_second, solid.frame)
        for ours in range(body.first, body.last):
            own, horizon = Tree(arm.solids[ours], arm.nodes), min(far + margin, best[0])
            T_solid_own = relate(T_base_solid, compose(T_base_first, own.solid.frame))
            if is_cloud(solid):
                gap, point, normal = _to_cloud(own, cloud_of(obstacles.clouds, solid), T_solid_own, horizon)
            else:
                gap, point, normal = _to_solid(own, Tree(solid, nodes), T_solid_own, horizon)
            if gap < horizon:
                best = gap, place(T_base_solid, point), rotate(T_base_solid, normal)
    return best[0] - margin, best[1], best[2]


@subroutine
def _to_solid(a: Tree, b: Tree, T_b_a: Frame, far: float) -> Contact:
    """The distance's gradient for a shift is the normal, and for a turn it is the normal's moment."""
    radii = radius_of(a) + radius_of(b)
    distance, i, j = nearest_leaves(a, b, T_b_a, Wanted(0.0, math.inf, far + radii))
    if not _STEP < distance < math.inf:
        return NO_CONTACT
    T_b_leaf = leaf_frame(b, j)
    T, ours, theirs = relate(T_b_leaf, compose(T_b_a, leaf_frame(a, i))), node_of(a, i), node_of(b, j)
    normal = moment = ZERO
    for k in range(3):
        axis = IDENTITY[k]
        normal = advance(normal, axis, _slope(ours, theirs, T, axis, ZERO))
        moment = advance(moment, axis, _slope(ours, theirs, T, ZERO, axis))
    normal = scale(normal, 1.0 / max(norm(normal), 1e-100))
    return distance - radii, place(T_b_leaf, add(T[3], cross(normal, moment))), rotate(T_b_leaf, normal)


@subroutine
def _slope(a: Row, b: Row, T_b_a: Frame, shift: Vec, turn: Vec) -> float:
    total = 0.0
    for step in (_STEP, -_STEP):
        x, y, z, origin = T_b_a
        x, y, z = (
            advance(x, cross(turn, x), step),
            advance(y, cross(turn, y), step),
            advance(z, cross(turn, z), step),
        )
        total += core_distance(a, b, (x, y, z, advance(origin, shift, step)), 0.0, math.inf) / (2.0 * step)
    return total


@shared
def _to_cloud(tree: Tree, cloud: Cloud, T_cloud_solid: Frame, far: float) -> Contact:
    lanes = lane_numbers()
    gap, index = nearest_point(tree, cloud, T_cloud_solid, Wanted(-math.inf, math.inf, far), lanes)
    if index < 0:
        return NO_CONTACT
    point = point_lanes(cloud.columns, index, 0.0)
    beside = advance(like(lanes, point), along_axes(lanes), _STEP)
    d = point_distances(
        tree,
        locate(T_cloud_solid, beside),
        like(lanes, 0.0),
        like(lanes, gap + cloud.radius + 2 * _STEP),
    )
    normal = pick(d, 1) - pick(d, 0), pick(d, 3) - pick(d, 2), pick(d, 5) - pick(d, 4)
    return (gap, point, scale(normal, 1.0 / norm(normal))) if 0.0 < norm(normal) < math.inf else NO_CONTACT


@shared
def along_axes(lanes: Real) -> Vec:
    """+x, -x, +y, -y, and then +z and -z."""
    sense = 1.0 - 2.0 * (lanes - 2.0 * rint(0.5 * lanes - 0.25))
    return (
        where(lanes < 2.0, sense, 0.0),
        where(abs(lanes - 2.5) < 1.0, sense, 0.0),
        where(lanes > 3.0, sense, 0.0),
    )


@shared
def frame_in_lane(frames: Span, index: int, lane: int) -> Frame:
    return pick(load_frame(frames, index), lane)
