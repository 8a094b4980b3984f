"""Tells when a compiled kernel on disk is stale."""

import functools
import hashlib
import re
from pathlib import Path

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^\s*from (poise[\w.]*) import ([\w, ]*)", re.MULTILINE)


def source_digest(file: Path) -> str:
    """A hash of a source file and of every file of Poise that it imports, directly or not."""
    files, waiting = set(), [file]
    while waiting:
        if (file := waiting.pop()) not in files:
            files.add(file)
            waiting += _imported(file)
    return hashlib.sha256(b"".join(sorted(file.read_bytes() for file in files))).hexdigest()


@functools.cache
def _imported(file: Path) -> list[Path]:
    modules = []
    for module, names in _IMPORT.findall(file.read_text(encoding="utf-8")):
        modules += [module, *(f"{module}.{name.strip()}" for name in names.split(","))]
    paths = (_ROOT / f"{module.replace('.', '/')}.py" for module in modules)
    return [path for path in paths if path.is_file()]
