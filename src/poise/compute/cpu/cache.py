"""The disk cache of compiled kernels."""

import contextlib
import hashlib
import pickle
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, compiler, config, serialize

from poise.compute.sources import source_digest

_SEAL = hashlib.sha256().digest_size


class KernelCache:
    """A file for each kernel and kind of processor, sealed with a hash of itself and its source.

    A file that is stale, damaged or unreadable counts as missing, and where none can be written the kernel is
    compiled in each process. Numba's cache fails in those cases, and its index of numbered files can hand a
    process the code that another wrote at the same moment for other types or another processor.
    """

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...], context: Any) -> None:
        source = function.__code__.co_filename
        self._arguments, self._context = arguments, context
        self._stamp = f"{source_digest(Path(source))} {numba.__version__} {llvmlite.__version__}".encode()
        build = (
            arguments,
            context.codegen().magic_tuple(),
            bool(config.BOUNDSCHECK),
            sys.implementation.cache_tag,
        )
        name = (
            f"{Path(source).stem}.{function.__name__}.{hashlib.sha256(repr(build).encode()).hexdigest()[:16]}"
        )
        chosen = [caching.UserProvidedCacheLocator] if config.CACHE_DIR else [caching.InTreeCacheLocator]
        self._paths = [
            Path(locator(function, source).get_cache_path(), f"{name}.nbc")
            for locator in (*chosen, caching.UserWideCacheLocator)
        ]

    def load(self, prepare: Callable[[Any], None]) -> Any:
        """The compiled kernel, or None. `prepare` first gets the calls that were saved with it."""
        for path in self._paths:
            with contextlib.suppress(OSError):
                content = path.read_bytes()
                if content[:_SEAL] == self._seal(content[_SEAL:]):
                    arguments, calls, parts = pickle.loads(content[_SEAL:])
                    if arguments == self._arguments:
                        prepare(calls)
                        return compiler.CompileResult._rebuild(self._context, *parts)
        return None

    def save(self, compiled: Any, calls: Any) -> None:
        """Write to the first folder that allows it."""
        if compiled.library.has_dynamic_globals:  # addresses, which hold in this process alone
            return
        payload = serialize.dumps((self._arguments, calls, compiled._reduce()))
        for path in self._paths:
            draft = path.with_suffix(f".{uuid.uuid4().hex[:16]}.tmp")
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(self._seal(payload) + payload)
                draft.replace(path)
                return
            except OSError:
                with contextlib.suppress(OSError):
                    draft.unlink()

    def _seal(self, payload: bytes) -> bytes:
        return hashlib.sha256(self._stamp + payload).digest()
