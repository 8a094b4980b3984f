"""Proves the pieces of a path free of collisions, and with them every straight line between two places of a
piece.

A piece lies in the convex hull of its Bezier points, and so within a tube round its chord. The continuous
collision test proves that whole tube.
"""

import math
from typing import Any

import numpy as np

from poise.collision.batch import Cell
from poise.collision.continuous import UNLIMITED, Proof, prove_lines
from poise.compute.driver import float_scratch
from poise.compute.kernel import Kernel
from poise.compute.lanes import Span, shared, subroutine
from poise.model.checks import Floats
from poise.planning.timing.limits import MotionLimits
from poise.planning.timing.spline import Spline, control_points, load_cubic, size_of


@subroutine
def write_tube(path: Spline, piece: int, widths: Span) -> None:
    """Write how far each joint may be, anywhere on a piece, from some point of its chord."""
    size, length = size_of(path), path.knots[piece + 1] - path.knots[piece]
    squared, first_share, second_share = 1e-300, 0.0, 0.0
    for j in range(size):
        a, b, c, d = control_points(load_cubic(path, size, piece, j), length)
        squared, first_share, second_share = (
            squared + (d - a) * (d - a),
            first_share + (b - a) * (d - a),
            second_share + (c - a) * (d - a),
        )
    first_share, second_share = (
        min(max(first_share / squared, 0.0), 1.0),
        min(max(second_share / squared, 0.0), 1.0),
    )
    for j in range(size):
        a, b, c, d = control_points(load_cubic(path, size, piece, j), length)
        # The two inner points never have more than three quarters of the weight.
        widths[j] = 0.75 * max(abs(b - a - first_share * (d - a)), abs(c - a - second_share * (d - a)))


@subroutine
def is_path_free(cell: Cell, proof: Proof, path: Spline) -> tuple[bool, int]:
    """Whether a path of a few pieces is free, and the rounds of work that it took."""
    size, count = size_of(path), len(path.knots) - 1
    points, tubes, contacts = (
        float_scratch((count + 1) * size),
        float_scratch(count * size),
        float_scratch(count),
    )
    for knot in range(count + 1):
        for j in range(size):
            points[knot * size + j] = load_cubic(path, size, knot, j)[0]
    for piece in range(count):
        write_tube(path, piece, tubes[piece * size :])
    rounds, free = prove_lines(cell, proof, points, points[size:], tubes, contacts, UNLIMITED), True
    for piece in range(count):
        free &= contacts[piece] == math.inf
    return free, rounds


def tubes_of(path: Spline, limits: MotionLimits) -> tuple[Floats, Any]:
    """Each piece's tube, and whether the piece stays within the joint limits."""
    tubes, inside = np.empty((len(path.knots) - 1, len(limits.lower))), np.empty(len(path.knots) - 1, bool)
    _tubes_kernel.run(path, limits, tubes, inside)
    return tubes, inside


@Kernel
def _tubes_kernel(path: Spline, limits: MotionLimits, tubes: Span, inside: Span) -> None:
    size = size_of(path)
    for piece in range(len(inside)):
        write_tube(path, piece, tubes[piece * size :])
        inside[piece] = _is_within_limits(path, piece, limits)


@shared
def _is_within_limits(path: Spline, piece: int, limits: MotionLimits) -> bool:
    size, length, inside = size_of(path), path.knots[piece + 1] - path.knots[piece], True
    for j in range(size):
        _, b, c, _ = control_points(load_cubic(path, size, piece, j), length)
        inside &= min(b, c) >= limits.lower[j] - 1e-14 and max(b, c) <= limits.upper[j] + 1e-14
    return inside
