"""Every primitive as one kind of solid: a box, swept by a disc about z, swept by a ball.

A sphere is the ball alone, a capsule a ball along the box's z edge, and a cylinder the disc along it. The
box and disc make the solid's *core*. The distance between two solids is that between their cores, less the
radii of their balls. Points and directions here are in the solid's own frame.
"""

import math
from typing import NamedTuple

from poise.compute.kernel import record
from poise.compute.lanes import Mask, Real, Row, Span, pick, shared, where
from poise.compute.vectors import Vec, dot

#: `frame` poses the solid in the frame that carries it. All of it lies within `reach` of its centre. For a
#: mesh the solid is only an envelope, and `link` is the index of its tree's root in a table of nodes, which
#: are such rows too. For a cloud it is a box round the points, swept by their ball, and `link` is its row.
SOLID = record(
    frame=(4, 3), half=(3,), disc=float, radius=float, reach=float, apex=float, traits=int, link=int
)

#: Traits. A node has those of its triangles: CLOSED ones bound a volume, which is LEAKY if it has holes, and
#: each connected part has one WITNESS.
MESH, TRIANGLE, CLOSED, LEAKY, WITNESS, CLOUD = 1, 2, 4, 8, 16, 32
#: No tree is deeper.
DEEPEST = 40
#: Past `exact`, a box's distance stands for its content's if it is this many times the box's radius more.
COARSE = 0.3

_TINY = 1e-150


class Tree(NamedTuple):
    """A solid, and the table that holds its nodes if it is a mesh. They are posed in its frame."""

    solid: Row
    nodes: Span


class Wanted(NamedTuple):
    """The gaps that matter: a search ends at one of `near` or less, and passes over those of `far` or more.

    A gap beyond `exact` may be understated, though not to less than that.
    """

    near: float
    exact: Real
    far: Real


@shared
def widened(wanted: Wanted, by: Real) -> Wanted:
    return Wanted(wanted.near + by, wanted.exact + by, wanted.far + by)


@shared
def in_lane(wanted: Wanted, lane: int) -> Wanted:
    return Wanted(wanted.near, pick(wanted.exact, lane), pick(wanted.far, lane))


@shared
def is_cloud(solid: Row) -> bool:
    return solid.traits & CLOUD != 0


@shared
def is_mesh(solid: Row) -> bool:
    return solid.traits & MESH != 0


@shared
def is_ball(solid: Row) -> bool:
    return solid.half[0] + solid.half[1] + solid.half[2] + solid.disc == 0.0 and not is_mesh(solid)


@shared
def may_be_within(solid: Row, p: Vec, distance: Real) -> Mask:
    """A quick test, which never misses a point within the distance; a negative one leaves the lane out."""
    half, limit = solid.half, distance + solid.radius
    outside = (
        max(abs(p[0]) - (half[0] + solid.disc), 0.0),
        max(abs(p[1]) - (half[1] + solid.disc), 0.0),
        max(abs(p[2]) - half[2], 0.0),
    )
    return dot(outside, outside) < limit * abs(limit)


@shared
def point_gap(solid: Row, p: Vec) -> Real:
    """The distance from a point to the solid's surface; negative inside."""
    x, y, z = abs(p[0]) - solid.half[0], abs(p[1]) - solid.half[1], abs(p[2]) - solid.half[2]
    if solid.disc > 0.0:
        x = y = math.sqrt(p[0] * p[0] + p[1] * p[1]) - solid.disc
        outside = max(x, 0.0), 0.0 * y, max(z, 0.0)
    else:
        outside = max(x, 0.0), max(y, 0.0), max(z, 0.0)
    return math.sqrt(dot(outside, outside)) + min(max(max(x, y), z), 0.0) - solid.radius


@shared
def nearest_in_core(solid: Row, p: Vec) -> Vec:
    half = solid.half
    z = min(max(p[2], -half[2]), half[2])
    if solid.disc > 0.0:
        share = solid.disc / max(math.sqrt(p[0] * p[0] + p[1] * p[1]), solid.disc)
        return p[0] * share, p[1] * share, z
    return min(max(p[0], -half[0]), half[0]), min(max(p[1], -half[1]), half[1]), z


@shared
def farthest_in_core(solid: Row, direction: Vec) -> Vec:
    """The core's support point."""
    x, y, z = direction[0], direction[1], direction[2]
    half = solid.half
    height = where(z < 0.0, -half[2], half[2])
    if solid.disc > 0.0:
        share = solid.disc / math.sqrt(x * x + y * y + _TINY)
        return x * share, y * share, height
    return where(x < 0.0, -half[0], half[0]), where(y < 0.0, -half[1], half[1]), height
