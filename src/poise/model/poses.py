"""Poses: 4x4 matrices, made from positions and angles, checked, and taken apart."""

import math
import struct
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from poise.compute.kernel import Kernel
from poise.compute.lanes import Span, shared
from poise.compute.rows import read_pose, write_pose
from poise.compute.vectors import Frame, Vec, advance, cross, dot, rotate, scale, unrotate
from poise.errors import PoiseError
from poise.model.checks import LARGEST, LARGEST_IN_ANY_UNIT, Floats, finite, floats, frozen, indexed

#: How far a rotation may be from orthonormal, or a quaternion from unit length, and count as rounded.
ROUNDING = 0.01
_IDENTITY, _LAST_ROW, _pack_pose = frozen(np.eye(4)), np.eye(4)[3].tobytes(), struct.Struct("12d").pack


def pose(
    position: ArrayLike = (0.0, 0.0, 0.0),
    rpy: ArrayLike | None = None,
    *,
    quat_wxyz: ArrayLike | None = None,
    quat_xyzw: ArrayLike | None = None,
) -> Floats:
    """A 4x4 pose from a position (m) and at most one description of its rotation.

    Args:
        position: (..., 3). Leading axes broadcast with those of the rotation.
        rpy: Roll, pitch and yaw (rad) about the fixed x, y and z axes, in that order, as in URDF.
        quat_wxyz: A unit quaternion with its scalar first. Rounding is normalised away.
        quat_xyzw: The same with its scalar last.
    """
    if (rpy is not None) + (quat_wxyz is not None) + (quat_xyzw is not None) > 1:
        raise PoiseError("Give only one of rpy, quat_wxyz and quat_xyzw.")
    origin = _vectors(position, 3, "position", LARGEST_IN_ANY_UNIT)
    if quat_wxyz is not None:
        given = _unit(quat_wxyz, "quat_wxyz")
        rows = _from_quaternion(*_parts(given))
    elif quat_xyzw is not None:
        given = _unit(quat_xyzw, "quat_xyzw")
        x, y, z, w = _parts(given)
        rows = _from_quaternion(w, x, y, z)
    else:
        given = np.zeros(3) if rpy is None else _vectors(rpy, 3, "rpy")
        rows = _from_rpy(*_parts(np.sin(given)), *_parts(np.cos(given)))
    entries = [entry for row, shift in zip(rows, _parts(origin), strict=True) for entry in (*row, shift)]
    entries += 0.0, 0.0, 0.0, 1.0
    if origin.ndim == given.ndim == 1:
        return np.array(entries).reshape(4, 4)
    try:
        batch = np.broadcast_shapes(origin.shape[:-1], given.shape[:-1])
    except ValueError:
        raise PoiseError(f"{origin.shape[:-1]} positions don't match {given.shape[:-1]} rotations.") from None
    return np.stack(np.broadcast_arrays(*entries), axis=-1).reshape(*batch, 4, 4)


def along(position: ArrayLike, direction: ArrayLike) -> Floats:
    """A pose at a position whose z axis has a direction, of any length; its spin is arbitrary."""
    z = _vectors(direction, 3, "direction")
    length = np.linalg.norm(z, axis=-1, keepdims=True)
    if not (length > 0).all():
        raise PoiseError("A direction is zero.")
    z = z / length
    x = np.eye(3)[np.abs(z).argmin(axis=-1)]
    x = x - z * (x * z).sum(axis=-1, keepdims=True)
    x /= np.linalg.norm(x, axis=-1, keepdims=True)
    matrix = pose(np.broadcast_arrays(position, z)[0])
    matrix[..., :3, :3] = np.stack([x, np.cross(z, x), z], axis=-1)
    return matrix


def rpy_of(matrix: Floats) -> Floats:
    """Roll, pitch and yaw of poses. At a pitch of 90 degrees, where they are not unique, yaw is zero."""
    R = np.moveaxis(matrix, (-2, -1), (0, 1))
    level = np.hypot(R[0, 0], R[1, 0])
    yaw = np.where(level > 1e-12, np.arctan2(R[1, 0], R[0, 0]), 0.0)
    sin, cos = np.sin(yaw), np.cos(yaw)
    roll = np.arctan2(sin * R[0, 2] - cos * R[1, 2], cos * R[1, 1] - sin * R[0, 1])
    return np.stack([roll, np.arctan2(-R[2, 0], level), yaw], axis=-1)


def inverse(matrix: Floats) -> Floats:
    """The inverse of one pose."""
    inverted = np.eye(4)
    inverted[:3, :3], inverted[:3, 3] = matrix[:3, :3].T, -matrix[:3, :3].T @ matrix[:3, 3]
    return inverted


def frame_of(matrix: Floats) -> Floats:
    """A pose as a kernel's table holds it: its four columns."""
    return matrix[:3].T


def one_pose(value: ArrayLike | None, name: str) -> Floats:
    """A caller's pose, checked, rid of rounding and read-only. None is the identity."""
    if value is None:
        return _IDENTITY
    matrix = floats(value, name)
    if matrix.shape != (4, 4):
        raise PoiseError(f"{name} must be a 4x4 pose, as poise.pose makes, not of shape {matrix.shape}.")
    entries = matrix.ravel().tolist()
    if not is_pose(entries, 0):
        check_poses(matrix, name)
    x, y, z, origin = rigid(read_pose(entries, 0))
    rows = _pack_pose(x[0], y[0], z[0], origin[0], x[1], y[1], z[1], origin[1], x[2], y[2], z[2], origin[2])
    return np.ndarray((4, 4), float, rows + _LAST_ROW)


def quick_pose(value: ArrayLike, name: str) -> Floats:
    """`one_pose` by a kernel, for a control loop, where the microseconds count."""
    matrix, pose = floats(value, name), np.empty((4, 4))
    if matrix.shape == (4, 4) and _rigid_kernel.run(matrix, pose):
        return pose
    return one_pose(matrix, f"The pose of {name!r}")


@Kernel
def _rigid_kernel(matrix: Span, pose: Span) -> bool:
    write_pose(pose, 0, rigid(read_pose(matrix, 0)))
    return is_pose(matrix, 0)


def pose_batch(matrices: Floats, name: str, hint: str = "") -> Floats:
    """The array, if it has the shape of poses. The kernel that reads them checks their entries."""
    if matrices.shape[-2:] != (4, 4):
        raise PoiseError(
            f"{name} has shape {matrices.shape}, but must be a 4x4 pose, as poise.pose makes, "
            f"or a batch of them.{hint}"
        )
    return matrices


def are_poses(matrices: Floats) -> Any:
    with np.errstate(all="ignore"):
        return np.asarray(is_pose(np.moveaxis(matrices.reshape(*matrices.shape[:-2], 16), -1, 0), 0))


def check_poses(matrices: Floats, name: str) -> None:
    """Name the first of some 4x4 matrices that is no pose, and say why."""
    finite(matrices, name)
    if np.all(valid := are_poses(matrices)):
        return
    index = np.unravel_index(np.argmin(valid), matrices.shape[:-2])
    name, matrix = indexed(name, index), matrices[index]
    if np.abs(matrix[3] - (0, 0, 0, 1)).sum() > 1e-9:
        raise PoiseError(f"{name} is no pose: its last row is {matrix[3]}, not [0 0 0 1]. Is it transposed?")
    skew = math.sqrt(_skew(read_pose(matrix.reshape(16), 0)))
    cause = "it is a reflection" if skew <= ROUNDING else f"its columns are {skew:.3g} from orthonormal"
    raise PoiseError(f"{name} has an invalid rotation: {cause}.")


@shared
def is_pose(poses: Span, index: int) -> bool:
    m, frame = poses[16 * index :], read_pose(poses, index)
    near = (abs(m[3]) <= LARGEST) & (abs(m[7]) <= LARGEST) & (abs(m[11]) <= LARGEST)
    affine = abs(m[12]) + abs(m[13]) + abs(m[14]) + abs(m[15] - 1.0) <= 1e-9
    return (
        near
        & affine
        & (_skew(frame) <= ROUNDING * ROUNDING)
        & (dot(cross(frame[0], frame[1]), frame[2]) > 0.0)
    )


@shared
def rigid(frame: Frame) -> Frame:
    """The frame with the rotation nearest to its own rounded one (Newton-Schulz iteration)."""
    for _ in range(4):
        if _skew(frame) < 1e-28:
            break
        frame = (
            _straighten(frame, frame[0]),
            _straighten(frame, frame[1]),
            _straighten(frame, frame[2]),
            frame[3],
        )
    return frame


@shared
def _straighten(frame: Frame, axis: Vec) -> Vec:
    return advance(scale(axis, 1.5), rotate(frame, unrotate(frame, axis)), -0.5)


@shared
def _skew(frame: Frame) -> float:
    """The sum of the squares of R.T @ R - I, on and above the diagonal."""
    x, y, z = frame[0], frame[1], frame[2]
    stretch, shear = (dot(x, x) - 1.0, dot(y, y) - 1.0, dot(z, z) - 1.0), (dot(x, y), dot(y, z), dot(z, x))
    return dot(stretch, stretch) + dot(shear, shear)


def _vectors(value: ArrayLike, size: int, name: str, largest: float = LARGEST) -> Floats:
    """Rows of numbers. In a batch, NaN is passed on."""
    array = floats(value, name)
    finite(np.where(np.isnan(array), 0.0, array) if array.ndim > 1 else array, name, largest)
    if array.shape[-1:] != (size,):
        raise PoiseError(f"{name} needs {size} numbers, but has shape {array.shape}.")
    return array


def _unit(value: ArrayLike, name: str) -> Floats:
    quaternion = _vectors(value, 4, name)
    length = np.linalg.norm(quaternion, axis=-1, keepdims=True)
    if (wrong := np.abs(length[..., 0] - 1) > ROUNDING).any():
        index = np.unravel_index(wrong.argmax(), wrong.shape)
        raise PoiseError(
            f"{indexed(name, index)} is no unit quaternion: its length is {length[index][0]:.4g}."
        )
    return quaternion / length


def _parts(vectors: Floats) -> Any:
    """The coordinates, one by one: floats for a single vector, as arrays of one number are slow."""
    return vectors.tolist() if vectors.ndim == 1 else np.moveaxis(vectors, -1, 0)


def _from_quaternion(w: Any, x: Any, y: Any, z: Any) -> list[list[Any]]:
    return [
        [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
        [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
        [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
    ]


def _from_rpy(sr: Any, sp: Any, sy: Any, cr: Any, cp: Any, cy: Any) -> list[list[Any]]:
    return [
        [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
        [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
        [0.0 - sp, cp * sr, cp * cr],
    ]


def rotation_vector(rotation: Floats) -> Floats:
    """A 3x3 rotation's axis, times its angle of up to pi."""
    (a, b, c), (d, e, f), (g, h, i) = rotation.tolist()
    # Each row is the quaternion times four of one of its parts, and the largest part has the most digits.
    rows = (
        (1 + a + e + i, h - f, c - g, d - b),
        (h - f, 1 + a - e - i, b + d, c + g),
        (c - g, b + d, 1 - a + e - i, f + h),
        (d - b, c + g, f + h, 1 - a - e + i),
    )
    w, *vector = rows[max(range(4), key=lambda k: rows[k][k])]
    sine = math.hypot(*vector)
    return np.multiply(vector, math.copysign(2 * math.atan2(sine, abs(w)) / sine, w) if sine else 0.0)
