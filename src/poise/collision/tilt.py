"""Limits on how far a tool may tilt. A proof of a line treats them like obstacles."""

import math

import numpy as np

from poise.compute.kernel import record
from poise.compute.lanes import Real, Row, Span, like, shared, subroutine, where
from poise.compute.trig import atan2
from poise.compute.vectors import ZERO, Vec, advance, cross, dot, load_frame, load_vec, norm, rotate
from poise.model.chain import Chain
from poise.model.checks import frozen

#: A `direction` that rides on a `frame` stays within an `angle` of the `vertical`. The joints up to the frame
#: `level` only slide, or turn about the vertical, and so tilt nothing.
TILT_LIMIT = record(frame=int, level=int, direction=(3,), vertical=(3,), angle=float)
NO_TILT_LIMITS = frozen(np.empty(0, TILT_LIMIT))
#: A posture this near (rad) to a limit counts as past it.
TILT_SLACK = 1e-6


@shared
def tilt_of(limit: Row, frames: Span) -> tuple[Real, Vec]:
    """The angle, and the direction in the base frame."""
    direction = rotate(load_frame(frames, limit.frame), limit.direction)
    return atan2(norm(cross(direction, limit.vertical)), dot(direction, limit.vertical)), direction


@subroutine
def upright_share(chain: Chain, limits: Span, frames: Span, rates: Span, widths: Span, share: Real) -> Real:
    """Lower each lane's share of its line to what keeps the limits on both sides of its posture, or to -1.

    With r the sum of the joints' rates, the direction's speed changes by at most r * r along the line.
    `widths` is the line's tube, if it has one.
    """
    for index in range(len(limits)):
        limit, frame = limits[index], limits[index].frame
        tilt, direction = tilt_of(limit, frames)
        room, total, spin = limit.angle - tilt, like(share, 0.0), like(share, ZERO)
        while frame > limit.level:
            stage = chain.stages[frame - 1]
            ratio = 0.0 if stage.prismatic else stage.ratio
            rate = ratio * rates[stage.variable]
            total, spin = total + abs(rate), advance(spin, load_vec(frames, 4 * frame + 2), rate)
            if len(widths):
                room -= abs(ratio) * widths[stage.variable]
            frame = stage.parent
        speed = norm(cross(spin, direction))
        own = 2.0 * room / (speed + math.sqrt(speed * speed + 2.0 * total * total * abs(room)) + 1e-100)
        share = where(room > TILT_SLACK, min(share, own), -1.0)
    return share
