"""PLY, binary or text, through trimesh, checked against the counts in its header."""

import codecs
import io
import re
from typing import Any

import numpy as np

from poise.errors import PoiseError
from poise.model.mesh_files.triangles import Triangles, check_count, check_ending, cut


def read_ply(data: bytes) -> Triangles:
    header, body, counts = _split(data)
    if not counts.get(b"face") or b"tristrips" in counts:
        raise PoiseError("it has no faces, or has triangle strips. For points alone, use a PointCloud.")
    check_count(counts[b"face"])
    loaded, is_text = _load(header, body, counts), _is_text(header)
    vertices = np.asarray(loaded["vertices"], float)
    table = loaded["metadata"]["_ply_raw"]["face"]["data"]
    lists = table["vertex_indices" if b"vertex_indices" in header else "vertex_index"]
    if is_text:
        sizes = np.array([np.size(polygon) for polygon in lists] if counts[b"face"] > 1 else [np.size(lists)])
        corners = np.concatenate(lists) if lists.dtype == object else lists.ravel()
    else:
        sizes, corners = lists["f0"], lists["f1"].ravel()
    if len(sizes) != counts[b"face"] or len(vertices) != counts[b"vertex"]:
        raise PoiseError("it holds fewer vertices or faces than its header states. Is it truncated?")
    faces = cut(vertices, corners.astype(np.int64), sizes.astype(np.int64))
    if is_text:
        check_ending(data, vertices, faces)
    return Triangles(vertices, faces)


def read_ply_points(data: bytes) -> Any:
    """The vertices, whether or not there are faces."""
    header, body, counts = _split(data)
    if b"vertex" not in counts:
        raise PoiseError("it has no element 'vertex'.")
    points = (
        np.asarray(_load(header, body, counts)["vertices"], float) if counts[b"vertex"] else np.empty((0, 3))
    )
    if points.shape != (counts[b"vertex"], 3):
        raise PoiseError("it holds fewer vertices than its header states. Is it truncated?")
    return points


def _split(data: bytes) -> tuple[bytes, bytes, dict[bytes, int]]:
    """The header less its comments, the body, and the number of each element."""
    header, ended, body = data.removeprefix(codecs.BOM_UTF8).partition(b"end_header")
    if not ended:
        raise PoiseError("it is truncated, or not a PLY file: it has no 'end_header'.")
    header = b"".join(line + b"\n" for line in header.splitlines())
    counts = {name: int(count) for name, count in re.findall(rb"(?m)^\s*element\s+(\S+)\s+(\d+)", header)}
    return re.sub(rb"(?m)^(comment|obj_info).*\n", b"", header) + ended, body, counts


def _is_text(header: bytes) -> bool:
    return bool(re.search(rb"format\s+ascii", header))


def _load(header: bytes, body: bytes, counts: dict[bytes, int]) -> Any:
    from trimesh.exchange.ply import load_ply

    if _is_text(header):
        rows = [row for row in body.splitlines() if row.strip()]
        if len(rows) != (stated := sum(counts.values())):
            raise PoiseError(f"its header states {stated:,} rows, but it has {len(rows):,}. Is it truncated?")
        body = b"\n".join([b"", *rows])
    return load_ply(io.BytesIO(header + body), fix_texture=False, skip_materials=True)
