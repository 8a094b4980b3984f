"""Paths, and reading a file within a size limit."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

from poise.errors import PoiseError

PathLike: TypeAlias = str | os.PathLike[str]

MEGABYTE = 1_000_000


def as_path(value: Any, name: str) -> Path:
    """A caller's path, checked."""
    if not isinstance(value, str | os.PathLike) or not str(value) or "\0" in str(value):
        raise PoiseError(f"{name} must be the path of a file, not {value!r:.80}.")
    return Path(os.path.expanduser(value))


def error_at(path: Path, line: int | None, cause: str) -> PoiseError:
    """An error about a place in a file; lines count from 1."""
    return PoiseError(f"{path}: {cause}" if line is None else f"{path}, line {line}: {cause}")


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns what goes wrong in reading a file's content into an error that names the file."""
    try:
        yield
    except PoiseError as error:
        raise error_at(path, None, str(error)) from None
    except ImportError:
        raise
    except Exception as error:  # the libraries let errors of every kind escape from a damaged file
        kind = path.suffix[1:].upper()
        raise error_at(path, None, f"it is truncated, or not a valid {kind} file: {error!s:.200}") from None


def read_bytes(path: Path, largest: int) -> bytes:
    """The content of a file that is not empty and has at most `largest` bytes."""
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size or largest  # a pipe has none
            data = file.read(min(size, largest) + 1)  # which allocates all that it is asked for
    except OSError as error:
        raise error_at(path, None, f"it can't be read: {error.strerror}.") from None
    if len(data) > largest:
        raise error_at(path, None, f"it is larger than the limit of {largest / MEGABYTE:g} MB.")
    if not data or data.isspace():
        raise error_at(path, None, "it is empty.")
    return data
