"""Bounds on how far the bodies of an arm move when its joints do.

Take the joints from one posture to another one at a time, from the base outwards. Each then finds all beyond
it still as in the first posture, so it moves a point by at most its angle times the point's distance from its
axis there, or by its slide. The sum holds for a step of any size.

Joints often undo each other, so a short step has a closer bound: the point's velocity, plus the bend. A
joint's chord strays from its tangent by at most its arc times the sum of half its own angle and the angles of
the joints before it.
"""

import math

from poise.collision.distance import Arm
from poise.collision.solids import is_mesh
from poise.compute.lanes import Real, Row, Span, like, shared
from poise.compute.vectors import (
    ZERO,
    Vec,
    advance,
    compose,
    cross,
    dot,
    load_frame,
    load_vec,
    norm,
    sub,
    unrotate,
)
from poise.model.chain import Chain

#: Clusters up to so many joints apart may always be close, and get a second bound.
_NEIGHBOURS = 3


@shared
def speed_scratch_size(chain: Chain, arm: Arm) -> int:
    """The reals that `bound_speeds` fills."""
    return len(arm.clusters) * (len(chain.stages) + 1)


@shared
def bound_speeds(chain: Chain, arm: Arm, frames: Span, rates: Span, longest: Real, speeds: Span) -> None:
    """Bound each cluster's motion in each frame on its way to the base.

    A step of `s * rates` moves it there by at most `abs(s)` times the bound, for `abs(s)` up to `longest`.
    """
    zero = like(longest, 0.0)
    for index in range(len(arm.clusters)):
        cluster, row = arm.clusters[index], speeds[index * (len(chain.stages) + 1) :]
        envelope, frame = arm.solids[cluster.envelope], cluster.carrier
        T_base_envelope = compose(load_frame(frames, frame), envelope.frame)
        total, bend, velocity, spin = zero, zero, like(zero, ZERO), like(zero, ZERO)
        row[frame] = zero
        while frame > 0:
            stage = chain.stages[frame - 1]
            rate, axis = stage.ratio * rates[stage.variable], load_vec(frames, 4 * frame + 2)
            if stage.prismatic:
                total, velocity = total + abs(rate), advance(velocity, axis, rate)
            else:
                tangent = cross(axis, sub(T_base_envelope[3], load_vec(frames, 4 * frame + 3)))
                arc = abs(rate) * (norm(tangent) + _radius_about(envelope, unrotate(T_base_envelope, axis)))
                total, bend = total + arc, bend + abs(rate) * (total + 0.5 * arc)
                velocity, spin = advance(velocity, tangent, rate), advance(spin, axis, rate)
            frame = stage.parent
            row[frame] = min(total, norm(velocity) + norm(spin) * envelope.reach + longest * bend)


@shared
def bound_offsets(chain: Chain, arm: Arm, sizes: Span, widths: Span, offsets: Span) -> None:
    """Bound how far each cluster moves, in each frame on its way to the base, if each joint moves by its
    width.

    It holds in every posture whose joints' magnitudes are at most `sizes`, which matter only for slides.
    """
    for index in range(len(arm.clusters)):
        cluster, row = arm.clusters[index], offsets[index * (len(chain.stages) + 1) :]
        envelope, frame = arm.solids[cluster.envelope], cluster.carrier
        total, reach = like(widths[0], (0.0, norm(envelope.frame[3]) + envelope.reach))
        row[frame] = total
        while frame > 0:
            stage = chain.stages[frame - 1]
            width = abs(stage.ratio) * widths[stage.variable]
            if stage.prismatic:
                total, reach = (
                    total + width,
                    reach + abs(stage.ratio) * sizes[stage.variable] + abs(stage.offset),
                )
            else:
                total = total + width * reach
            reach, frame = reach + norm(stage.origin[3]), stage.parent
            row[frame] = total


@shared
def part_speed(chain: Chain, arm: Arm, frames: Span, rates: Span, speeds: Span, part: int) -> Real:
    """The bound on how fast the gap of a `part_of` the arm closes."""
    if part < arm.exposed:
        return _in_base(chain, speeds, part)
    return _closing_speed(chain, arm, frames, rates, speeds, arm.cluster_pairs[part - arm.exposed])


@shared
def part_offset(chain: Chain, arm: Arm, offsets: Span, part: int) -> Real:
    if part < arm.exposed:
        return _in_base(chain, offsets, part)
    pair = arm.cluster_pairs[part - arm.exposed]
    return _of_pair(chain, offsets, pair, _common_frame(chain, arm, pair)[0])


@shared
def _in_base(chain: Chain, bounds: Span, cluster: int) -> Real:
    """A cluster's speed or offset in the base frame."""
    return bounds[cluster * (len(chain.stages) + 1)]


@shared
def _common_frame(chain: Chain, arm: Arm, pair: Row) -> tuple[int, int]:
    """The last frame that carries both of two clusters, and the number of joints between them."""
    ours, theirs, joints = arm.clusters[pair.first].carrier, arm.clusters[pair.second].carrier, 0
    while ours != theirs:
        ours, theirs, joints = min(ours, theirs), chain.stages[max(ours, theirs) - 1].parent, joints + 1
    return ours, joints


@shared
def _of_pair(chain: Chain, bounds: Span, pair: Row, frame: int) -> Real:
    """The sum of two clusters' speeds or offsets in a frame."""
    stride = len(chain.stages) + 1
    return bounds[pair.first * stride + frame] + bounds[pair.second * stride + frame]


@shared
def _closing_speed(chain: Chain, arm: Arm, frames: Span, rates: Span, speeds: Span, pair: Row) -> Real:
    """The bound for two clusters, to which the joints that carry both add nothing."""
    first, second = arm.clusters[pair.first], arm.clusters[pair.second]
    common, joints = _common_frame(chain, arm, pair)
    speed = _of_pair(chain, speeds, pair, common)
    inner, outer = (first, second) if first.carrier < second.carrier else (second, first)
    if inner.carrier == common and joints <= _NEIGHBOURS:
        speed = min(speed, _speed_from_beyond(chain, arm, frames, rates, inner, outer.carrier))
    return speed


@shared
def _speed_from_beyond(chain: Chain, arm: Arm, frames: Span, rates: Span, cluster: Row, frame: int) -> Real:
    """The bound for a cluster as a later frame sees it: a shoulder moves little against a long upper arm."""
    envelope, total = arm.solids[cluster.envelope], like(rates[0], 0.0)
    T_base_envelope = compose(load_frame(frames, cluster.carrier), envelope.frame)
    # Where the envelope is the cluster's only solid, gaps follow from its core alone.
    exact = cluster.envelope == arm.bodies[cluster.first].first and not is_mesh(envelope)
    while frame > cluster.carrier:
        stage, axis = chain.stages[frame - 1], load_vec(frames, 4 * frame + 2)
        rate = abs(stage.ratio * rates[stage.variable])
        if not stage.prismatic:
            girth = _radius_about(envelope, unrotate(T_base_envelope, axis)) - (
                envelope.radius if exact else 0.0
            )
            rate = rate * (
                norm(cross(axis, sub(T_base_envelope[3], load_vec(frames, 4 * frame + 3)))) + girth
            )
        frame, total = stage.parent, total + rate
    return total


@shared
def _radius_about(solid: Row, axis: Vec) -> Real:
    """No point of a solid is farther than this from an axis through its centre."""
    half = solid.half
    x, y, z = abs(axis[0]) * half[0], abs(axis[1]) * half[1], abs(axis[2]) * half[2]
    along = max(2.0 * max(max(x, y), z) - (x + y + z), 0.0)  # every corner lies at least so far along it
    across = math.sqrt(max(dot(half, half) - along * along, 0.0))
    return min(across + (solid.disc + solid.radius), solid.reach)
