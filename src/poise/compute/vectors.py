"""3-vectors and rigid frames, as tuples of reals."""

import math
from typing import TypeAlias

from poise.compute.lanes import Real, Span, shared

Vec: TypeAlias = tuple[Real, Real, Real]
#: A frame's x, y and z axes and its origin: the columns of its pose. A rotation needs the axes alone.
Frame: TypeAlias = tuple[Vec, ...]

ZERO: Vec = (0.0, 0.0, 0.0)
IDENTITY: Frame = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0), ZERO)


@shared
def add(a: Vec, b: Vec) -> Vec:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@shared
def sub(a: Vec, b: Vec) -> Vec:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@shared
def scale(a: Vec, factor: Real) -> Vec:
    return a[0] * factor, a[1] * factor, a[2] * factor


@shared
def advance(a: Vec, direction: Vec, amount: Real) -> Vec:
    """a + amount * direction."""
    return a[0] + direction[0] * amount, a[1] + direction[1] * amount, a[2] + direction[2] * amount


@shared
def absolute(a: Vec) -> Vec:
    return abs(a[0]), abs(a[1]), abs(a[2])


@shared
def dot(a: Vec, b: Vec) -> Real:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@shared
def cross(a: Vec, b: Vec) -> Vec:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@shared
def norm(a: Vec) -> Real:
    return math.sqrt(dot(a, a))


@shared
def squared_distance(a: Vec, b: Vec) -> Real:
    between = sub(a, b)
    return dot(between, between)


@shared
def unit_across(v: Vec, axis: Vec) -> Vec:
    """The unit vector along v's part across a unit axis; any such, if there is none. For scalars only."""
    rest = advance(v, axis, -dot(v, axis))
    if not norm(rest) > max(1e-14 * norm(v), 1e-150):
        rest = IDENTITY[0] if abs(axis[0]) < 0.5 else IDENTITY[1]
    rest = advance(rest, axis, -dot(rest, axis))  # again, as the first may have cancelled most digits
    return scale(rest, 1.0 / norm(rest))


@shared
def rotate(frame: Frame, v: Vec) -> Vec:
    """A direction given in the frame, as the frame's parent sees it."""
    return advance(advance(scale(frame[0], v[0]), frame[1], v[1]), frame[2], v[2])


@shared
def unrotate(frame: Frame, v: Vec) -> Vec:
    """A direction given in the frame's parent, as the frame sees it."""
    return dot(frame[0], v), dot(frame[1], v), dot(frame[2], v)


@shared
def place(frame: Frame, p: Vec) -> Vec:
    """A point given in the frame, as the frame's parent sees it."""
    return advance(advance(advance(frame[3], frame[0], p[0]), frame[1], p[1]), frame[2], p[2])


@shared
def locate(frame: Frame, p: Vec) -> Vec:
    """A point given in the frame's parent, as the frame sees it."""
    return unrotate(frame, sub(p, frame[3]))


@shared
def compose(T_a_b: Frame, T_b_c: Frame) -> Frame:
    """T_a_c."""
    return rotate(T_a_b, T_b_c[0]), rotate(T_a_b, T_b_c[1]), rotate(T_a_b, T_b_c[2]), place(T_a_b, T_b_c[3])


@shared
def relate(T_a_b: Frame, T_a_c: Frame) -> Frame:
    """T_b_c."""
    x, y, z = unrotate(T_a_b, T_a_c[0]), unrotate(T_a_b, T_a_c[1]), unrotate(T_a_b, T_a_c[2])
    return x, y, z, locate(T_a_b, T_a_c[3])


@shared
def invert(T_a_b: Frame) -> Frame:
    """T_b_a."""
    x, y, z = T_a_b[0], T_a_b[1], T_a_b[2]
    return (x[0], y[0], z[0]), (x[1], y[1], z[1]), (x[2], y[2], z[2]), scale(unrotate(T_a_b, T_a_b[3]), -1.0)


@shared
def load_vec(span: Span, index: int) -> Vec:
    """The index-th vector of a span that holds three reals for each."""
    return span[3 * index], span[3 * index + 1], span[3 * index + 2]


@shared
def store_vec(span: Span, index: int, v: Vec) -> None:
    span[3 * index], span[3 * index + 1], span[3 * index + 2] = v


@shared
def load_frame(span: Span, index: int) -> Frame:
    """The index-th frame of a span that holds twelve reals for each."""
    at = 4 * index
    return load_vec(span, at), load_vec(span, at + 1), load_vec(span, at + 2), load_vec(span, at + 3)


@shared
def store_frame(span: Span, index: int, frame: Frame) -> None:
    store_vec(span, 4 * index, frame[0])
    store_vec(span, 4 * index + 1, frame[1])
    store_vec(span, 4 * index + 2, frame[2])
    store_vec(span, 4 * index + 3, frame[3])
