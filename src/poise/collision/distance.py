"""The one collision test: the least gap between any two bodies that are checked against each other.

It is a branch and bound. Each lane carries the least gap so far, and a pair is looked at more closely only
where it could be nearer than that: by the broad phase and by envelopes, then by the ball round each solid,
then by a separating plane, all on lanes, and last exactly, one lane at a time. A verdict starts from a gap of
`TOUCH` and a clearance from infinity, so they share every step and can't disagree.
"""

import math
from typing import NamedTuple

from poise.collision.broad_phase import STACK, next_near
from poise.collision.bvh import exact_gap
from poise.collision.clouds.index import CLOUDS, Cloud, Clouds, cloud_of
from poise.collision.clouds.search import cloud_gap, may_meet
from poise.collision.solids import (
    COARSE,
    Tree,
    Wanted,
    farthest_in_core,
    in_lane,
    is_ball,
    is_cloud,
    is_mesh,
    may_be_within,
    nearest_in_core,
    point_gap,
)
from poise.compute.kernel import record
from poise.compute.lanes import (
    Real,
    Row,
    Span,
    any_lane,
    like,
    linked,
    local_floats,
    pick,
    put,
    shared,
    subroutine,
    where,
    width,
)
from poise.compute.vectors import (
    Frame,
    Vec,
    compose,
    dot,
    invert,
    load_frame,
    locate,
    norm,
    place,
    relate,
    sub,
    unrotate,
)

#: The least gap (m) that a search tells apart from contact.
TOUCH = 1e-9

#: A body's solids are `first` to `last`, less the last; the solid `envelope` encloses them all. A cluster is
#: such a row too, for the bodies that one frame carries. A workpiece that the robot carries is on `side` 1,
#: and what must keep the scene's margin from it on side -1.
BODY = record(carrier=int, first=int, last=int, envelope=int, side=int)
#: Two bodies; or two clusters, with the pairs of their bodies from `begin` up to `end`.
PAIR = record(first=int, second=int, begin=int, end=int)


class Arm(NamedTuple):
    """A robot's collision model. Of its clusters, the first `exposed` move and so can meet obstacles."""

    solids: Span
    nodes: Span
    bodies: Span
    clusters: Span
    exposed: int
    pairs: Span
    cluster_pairs: Span


class Obstacles(NamedTuple):
    solids: Span
    nodes: Span
    clouds: Clouds
    #: The broad phase's tree of boxes, which a small scene lacks.
    tree: Span
    #: For each body and then each obstacle, whether they may touch; empty if none may.
    allowed: Span
    margin: float
    #: Only the proof of a line heeds these.
    tilt_limits: Span


@shared
def part_count(arm: Arm) -> int:
    return arm.exposed + len(arm.cluster_pairs)


@shared
def part_of(arm: Arm, index: int) -> Arm:
    """The arm with one exposed cluster and no pairs; or after those, with one pair of clusters alone."""
    solids, nodes, bodies, clusters, exposed, pairs, cluster_pairs = arm
    if index < exposed:
        return Arm(solids, nodes, bodies, clusters[index:], 1, pairs, cluster_pairs[:0])
    return Arm(
        solids, nodes, bodies, clusters, 0, pairs, cluster_pairs[index - exposed : index - exposed + 1]
    )


@shared
def least_gap(arm: Arm, obstacles: Obstacles, frames: Span, gap: Real, enough: float) -> tuple[Real, Real]:
    """Lower each lane's gap to the least of its posture, less the margin where that is to an obstacle.

    A lane's search ends once its gap is `enough` or less, so one that starts there is left out. Also gives
    the closest pair: the index of one of the arm's, or past those, body * obstacles + obstacle.
    """
    return gap_bound(arm, obstacles, frames, gap, enough, like(gap, math.inf))


@linked()
def gap_bound(
    arm: Arm, obstacles: Obstacles, frames: Span, gap: Real, enough: float, exact: Real
) -> tuple[Real, Real]:
    """`least_gap`, where a gap beyond `exact` may be understated, which saves meshes and clouds time."""
    gap, closest_pair = _to_obstacles(arm, obstacles, frames, gap, enough, exact)
    for index in range(len(arm.cluster_pairs)):
        far, group = _horizon(gap, enough), arm.cluster_pairs[index]
        if not any_lane(far > 0.0):
            break
        ours, theirs = arm.clusters[group.first], arm.clusters[group.second]
        T_base_ours, T_base_theirs = load_frame(frames, ours.carrier), load_frame(frames, theirs.carrier)
        envelope = arm.solids[theirs.envelope]
        centre = locate(T_base_ours, place(T_base_theirs, envelope.frame[3]))
        widest = obstacles.margin * (ours.side > 0 or theirs.side > 0)
        if _near(arm.solids[ours.envelope], centre, far + (envelope.reach + widest)):
            T_ours_theirs = relate(T_base_ours, T_base_theirs)
            for k in range(group.begin, group.end):
                first, second = arm.bodies[arm.pairs[k].first], arm.bodies[arm.pairs[k].second]
                margin = widest * (first.side * second.side < 0)
                far = _horizon(gap, enough) + margin
                found = _pair_gap(
                    arm, first, second, T_ours_theirs, Wanted(enough + margin, exact + margin, far)
                )
                gap, closest_pair = _lowered(gap, closest_pair, found - margin, k)
    return gap, closest_pair


@shared
def _to_obstacles(
    arm: Arm, obstacles: Obstacles, frames: Span, gap: Real, enough: float, exact: Real
) -> tuple[Real, Real]:
    closest_pair, margin, count = like(gap, -1.0), obstacles.margin, len(obstacles.solids)
    far = _horizon(gap, enough) + margin
    stack = local_floats(STACK)
    for index in range(arm.exposed if count else 0):
        cluster = arm.clusters[index]
        envelope, T_base_body = arm.solids[cluster.envelope], load_frame(frames, cluster.carrier)
        centre = place(T_base_body, envelope.frame[3])
        stack[0], top, k = 0.0, 1, -1
        while True:
            k, top = _next_obstacle(obstacles, k, stack, top, centre, far + envelope.reach)
            if k < 0:
                break
            T_obstacle_body = relate(obstacles.solids[k].frame, T_base_body)
            for body in range(cluster.first, cluster.last):
                if not (len(obstacles.allowed) and obstacles.allowed[body * count + k]):
                    wanted = Wanted(enough + margin, exact + margin, far)
                    found = obstacle_gap(arm, arm.bodies[body], obstacles, k, T_obstacle_body, wanted)
                    pair = len(arm.pairs) + body * count + k
                    gap, closest_pair = _lowered(gap, closest_pair, found - margin, pair)
                    far = _horizon(gap, enough) + margin
    return gap, closest_pair


@shared
def obstacle_gap(
    arm: Arm, body: Row, obstacles: Obstacles, index: int, T_obstacle_body: Frame, wanted: Wanted
) -> Real:
    """The gap between a body and an obstacle, where it is under `far`; else infinity."""
    solid = obstacles.solids[index]
    if is_cloud(solid):
        return _cloud_gap(arm, body, cloud_of(obstacles.clouds, solid), T_obstacle_body, wanted)
    return _body_gap(arm, body, Tree(solid, obstacles.nodes), T_obstacle_body, wanted)


@shared
def _next_obstacle(
    obstacles: Obstacles, last: int, stack: Span, top: int, centre: Vec, radius: Real
) -> tuple[int, int]:
    """The next obstacle that some lane's ball may meet, or -1; and the height of the broad phase's stack."""
    if len(obstacles.tree):
        return next_near(obstacles.tree, stack, top, centre, radius)
    for k in range(last + 1, len(obstacles.solids)):
        if _near(obstacles.solids[k], centre, radius):
            return k, top
    return -1, top


@shared
def _near(solid: Row, p: Vec, distance: Real) -> bool:
    """Whether a point, given in the frame that carries a solid, may be within a distance of it."""
    return any_lane(may_be_within(solid, locate(solid.frame, p), distance))


@shared
def _horizon(gap: Real, enough: float) -> Real:
    """How far a lane still has to look; minus infinity where it is done."""
    return where(gap > enough, max(gap, TOUCH), -math.inf)


@shared
def _lowered(gap: Real, closest_pair: Real, found: Real, index: int) -> tuple[Real, Real]:
    return where(found < gap, (found, like(gap, float(index))), (gap, closest_pair))


@shared
def _pair_gap(arm: Arm, first: Row, second: Row, T_first_second: Frame, wanted: Wanted) -> Real:
    """The gap between two bodies of the arm, where it is under `far`; else infinity."""
    (near, exact, far), gap = wanted, like(wanted.far, math.inf)
    ours, theirs = arm.solids[first.envelope], arm.solids[second.envelope]
    if _near(ours, place(T_first_second, theirs.frame[3]), far + theirs.reach):
        T_second_first = invert(T_first_second)
        for index in range(second.first, second.last):
            solid = arm.solids[index]
            if _near(ours, place(T_first_second, solid.frame[3]), far + solid.reach):
                other, T_other_first = Tree(solid, arm.nodes), relate(solid.frame, T_second_first)
                gap = min(gap, _body_gap(arm, first, other, T_other_first, Wanted(near, exact, far)))
                far = min(far, _horizon(gap, near))
    return gap


@shared
def _body_gap(arm: Arm, body: Row, other: Tree, T_other_body: Frame, wanted: Wanted) -> Real:
    """The gap between a body and a solid, where it is under `far`; else infinity."""
    (near, exact, far), gap = wanted, like(wanted.far, math.inf)
    for index in range(body.first, body.last):
        solid = arm.solids[index]
        centre = place(T_other_body, solid.frame[3])
        if any_lane(may_be_within(other.solid, centre, far + solid.reach)):
            if is_ball(solid) and not is_mesh(other.solid):
                found = point_gap(other.solid, centre) - solid.radius
            else:
                found = _solid_gap(
                    Tree(solid, arm.nodes),
                    other,
                    compose(T_other_body, solid.frame),
                    Wanted(near, exact, far),
                )
            gap = where(found < far, min(gap, found), gap)
            far = min(far, _horizon(gap, near))
    return gap


@linked(CLOUDS)
def _cloud_gap(arm: Arm, body: Row, cloud: Cloud, T_cloud_body: Frame, wanted: Wanted) -> Real:
    """The same for a body and a cloud."""
    (near, exact, far), gap = wanted, like(wanted.far, math.inf)
    if body.envelope == body.first or may_meet(cloud, arm.solids[body.envelope], T_cloud_body, far):
        for index in range(body.first, body.last):
            found = cloud_gap(
                Tree(arm.solids[index], arm.nodes), cloud, T_cloud_body, Wanted(near, exact, far)
            )
            gap = where(found < far, min(gap, found), gap)
            far = min(far, _horizon(gap, near))
    return gap


@subroutine
def _solid_gap(a: Tree, b: Tree, T_b_a: Frame, wanted: Wanted) -> Real:
    """The gap between two solids, where it is under `far`; else some number that is not."""
    if is_ball(b.solid) and not is_mesh(a.solid):
        return point_gap(a.solid, locate(T_b_a, b.solid.half)) - b.solid.radius
    gap = _plane_distance(a.solid, b.solid, T_b_a) - (a.solid.radius + b.solid.radius)
    unsure = gap < min(wanted.far, wanted.exact + COARSE * min(a.solid.reach, b.solid.reach))
    if any_lane(unsure):
        for lane in range(width(gap)):
            if pick(unsure, lane):
                gap = put(gap, lane, exact_gap(a, b, pick(T_b_a, lane), in_lane(wanted, lane)))
    return gap


@shared
def _plane_distance(a: Row, b: Row, T_b_a: Frame) -> Real:
    """A lower bound on the distance between two cores: their gap along the line between two near points."""
    on_a = place(T_b_a, nearest_in_core(a, locate(T_b_a, nearest_in_core(b, T_b_a[3]))))
    line = sub(on_a, nearest_in_core(b, on_a))
    line_in_a = unrotate(T_b_a, line)
    extents = dot(line, farthest_in_core(b, line)) + dot(line_in_a, farthest_in_core(a, line_in_a))
    return (dot(line, T_b_a[3]) - extents) / max(norm(line), 1e-100)
