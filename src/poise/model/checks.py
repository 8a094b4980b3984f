"""Turns a caller's numbers into plain arrays, or says what is wrong with them."""

import numbers
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from poise.compute.trig import LARGEST_ANGLE
from poise.errors import PoiseError

Floats: TypeAlias = NDArray[np.float64]

#: The largest length (m) or joint value (rad or m) that Poise takes.
LARGEST = LARGEST_ANGLE
#: The largest length where the unit is the user's own, as for a Stewart platform.
LARGEST_IN_ANY_UNIT = 1e15
_FEW = 16  # numbers that Python looks over faster than NumPy
_FLOAT, _asarray = np.dtype(np.float64), np.asarray  # a single call is short enough for look-ups to count


def floats(value: ArrayLike, name: str) -> Floats:
    """The value as a contiguous float64 array, not copied if it is one."""
    try:
        array = _asarray(value, None, "C")
        if array.dtype is _FLOAT:
            return array
        if array.dtype.kind in "fiu" or (array.dtype.kind == "O" and None not in array):
            return array.astype(_FLOAT)
    except (TypeError, ValueError):
        pass
    if isinstance(value, dict):
        raise PoiseError(f"{name} must be numbers in order, and can't be given by name: {value!r:.80}.")
    raise PoiseError(f"{name} must be numbers, in rows of equal length, not {value!r:.80}.")


def finite(value: ArrayLike, name: str, largest: float = LARGEST) -> Floats:
    """The value as an array of ordinary numbers."""
    array = floats(value, name)
    if array.size <= _FEW and sum(map(abs, array.ravel().tolist())) <= largest:
        return array
    if not (np.abs(array) <= largest).all():
        refuse_values(array, name, largest)
    return array


def refuse_values(array: Floats, name: str, largest: float = LARGEST) -> NoReturn:
    """Name the first entry that is NaN, infinite or absurdly large."""
    index = tuple(np.argwhere(~(np.abs(array) <= largest))[0]) if array.ndim else ()
    value = array[index]
    cause = "NaN" if np.isnan(value) else "infinite" if np.isinf(value) else f"{value:g}, beyond {largest:g}"
    raise PoiseError(f"{indexed(name, index)} is {cause}; it must be a finite number.")


def indexed(name: str, index: tuple[Any, ...]) -> str:
    return f"{name}[{', '.join(map(str, index))}]" if index else name


def number(value: Any, name: str, *, zero: bool = False) -> float:
    """One positive number, or with `zero` one that is not negative."""
    if type(value) in (float, int) and (0 < value <= LARGEST or (zero and value == 0)):
        return float(value)
    array = np.empty(0) if isinstance(value, str) else finite(value, name)
    if array.ndim or array < 0 or (array == 0 and not zero):
        raise PoiseError(f"{name} must be {'zero or ' if zero else ''}a positive number, not {value!r}.")
    return float(array)


def check_seed(seed: Any) -> None:
    """Refuse a random seed that is not a whole number."""
    if type(seed) is not int and not isinstance(seed, numbers.Integral):
        raise PoiseError(f"seed must be a whole number, not {seed!r:.80}.")


def joint_rows(value: ArrayLike, count: int, name: str) -> Floats:
    """Joint vectors, with any leading axes. The kernel that reads them looks for NaN."""
    array = floats(value, name)
    if not array.ndim or array.shape[-1] != count:
        raise PoiseError(f"{name} has shape {array.shape}, but its last axis must hold the {count} joints.")
    return array


def per_joint(
    value: ArrayLike, count: int, name: str, *, zero: bool = False, largest: float = np.inf
) -> Floats:
    """A positive number for each joint, given as one for all or one each."""
    array = finite(value, name, largest)
    if array.shape not in ((), (count,)):
        raise PoiseError(
            f"{name} has shape {array.shape}; give one number, or one for each of {count} joints."
        )
    if array.min() < 0 or (array.min() == 0 and not zero):
        raise PoiseError(f"{name} must be {'zero or ' if zero else ''}positive, but holds {array.min():g}.")
    if not zero and array.min() < 1e-30:  # dividing by it would overflow
        raise PoiseError(f"{name} must be at least 1e-30, but holds {array.min():g}.")
    return frozen(np.broadcast_to(array, count))


def frozen(array: ArrayLike) -> NDArray[Any]:
    """A read-only copy."""
    copy = np.array(array, order="C")
    copy.flags.writeable = False
    return copy


def one_posture(value: ArrayLike, count: int, name: str) -> Floats:
    if (posture := finite(joint_rows(value, count, name), name)).ndim != 1:
        raise PoiseError(f"{name} has shape {posture.shape}, but must be one posture.")
    return posture
