"""Reads mesh files, whole or not at all: a lost triangle would pass for free space.

Only the file itself is opened, never a material, texture or buffer that it names.
"""

from pathlib import Path

import numpy as np

from poise.model.files import MEGABYTE, error_at, read_bytes, reading
from poise.model.mesh_files.dae import read_dae
from poise.model.mesh_files.glb import read_glb
from poise.model.mesh_files.obj import read_obj
from poise.model.mesh_files.ply import read_ply
from poise.model.mesh_files.stl import read_stl
from poise.model.surface import Surface

LARGEST_FILE = 500 * MEGABYTE

_READERS = {".stl": read_stl, ".obj": read_obj, ".ply": read_ply, ".dae": read_dae, ".glb": read_glb}


def is_y_up(path: Path) -> bool:
    """Whether the format's specification says that y is up, though many CAD programs write it with z up."""
    return path.suffix.lower() == ".glb"


def read_surface(path: Path, metres: float | None = None, *, assumed: float | None = None) -> Surface:
    """A file's triangles. Their unit, in metres, is `metres`, or else the file's own, or else `assumed`."""
    suffix = path.suffix.lower()
    if suffix not in _READERS:
        raise error_at(path, None, f"a mesh's file must end in one of {', '.join(_READERS)}.")
    data = read_bytes(path, LARGEST_FILE)
    kind = suffix[1:].upper()
    with reading(path), np.errstate(all="ignore"):
        vertices, faces, stated = _READERS[suffix](data)
        unit = metres or stated or assumed
        vertices = np.asarray(vertices, float) * (unit or 1.0)
    if unit is None:
        raise error_at(path, None, f'{kind} files state no unit. Give `units`: "m", "cm", "mm" or "inch".')
    return Surface(vertices, faces, str(path))
