"""Reads the points of a PLY or NumPy file, whole or not at all: a lost point would pass for free space."""

import io
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from poise.errors import PoiseError
from poise.model.files import read_bytes, reading
from poise.model.mesh_files import LARGEST_FILE
from poise.model.mesh_files.ply import read_ply_points


def read_points(path: Path) -> Any:
    """(..., 3) coordinates, in the file's own unit."""
    with reading(path):
        if (reader := _READERS.get(path.suffix.lower())) is None:
            raise PoiseError(f"a file of points must end in one of {', '.join(_READERS)}.")
    data = read_bytes(path, LARGEST_FILE)
    with reading(path):
        points = xyz_of(reader(data))
        if points.dtype.kind not in "fiu" or points.shape[-1:] != (3,):
            raise PoiseError(
                f"it holds {points.dtype} values of shape {points.shape}. Points are numbers whose last axis "
                "holds x, y and z alone."
            )
    return points


def xyz_of(points: Any) -> Any:
    """The coordinates of an array with the fields x, y and z, as ROS gives one; any other value as it is."""
    if isinstance(points, np.ndarray) and {"x", "y", "z"} <= set(points.dtype.names or ()):
        return np.stack([points[axis] for axis in "xyz"], axis=-1)
    return np.ma.filled(points.astype(float), np.nan) if isinstance(points, np.ma.MaskedArray) else points


def _read_npy(data: bytes) -> Any:
    file = io.BytesIO(data)
    version = np.lib.format.read_magic(file)
    read_header = (
        np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
    )
    shape, by_columns, kind = read_header(file)
    # NumPy's own reader would first allocate whatever the header claims.
    return np.frombuffer(data, kind, offset=file.tell()).reshape(shape, order="F" if by_columns else "C")


def _read_npz(data: bytes) -> Any:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        arrays = {entry.filename.removesuffix(".npy"): entry for entry in archive.infolist()}
        names = (
            list(arrays)
            if len(arrays) == 1
            else [name for name in arrays if name.lower() in ("points", "xyz")]
        )
        if len(names) != 1:
            raise PoiseError(f"it holds the arrays {', '.join(arrays):.200}. Name one of them 'points'.")
        if arrays[names[0]].file_size > LARGEST_FILE:
            raise PoiseError(f"its points unpack to more than the limit of {LARGEST_FILE / 1e6:g} MB.")
        return _read_npy(archive.read(arrays[names[0]]))


_READERS = {".ply": read_ply_points, ".npy": _read_npy, ".npz": _read_npz}
