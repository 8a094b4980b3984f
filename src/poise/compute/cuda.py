"""All that is particular to CUDA: compiling the shared functions, launching them, and arrays on the device.

A thread is a single lane. Its work is a shared function `body(index, room, arguments)`, where `room` is its
own scratch, and which returns a number to be listed, or -1.
"""

import contextlib
import functools
import sys
import warnings
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from poise.compute import driver
from poise.compute.lanes import PRIMITIVES, SHARED, local_floats
from poise.compute.sources import source_digest
from poise.errors import PoiseError

#: The default device, which doors tell by identity, as that is quick and safe on whatever a caller passes.
CPU = "cpu"

#: The most registers for a kernel that takes most of the time, so that many threads run at once.
LEAN = 128

_BLOCK = 64
_ROOM_STEP = 128  # scratch comes in these steps, so that similar robots share a kernel
_RESIDENT: dict[tuple[int, int], Any] = {}


def wants_cuda(device: Any) -> bool:
    if not isinstance(device, str) or device not in ("cpu", "cuda"):
        raise PoiseError(f'device must be "cpu" or "cuda", not {device!r}.')
    return device == "cuda"


@functools.cache
def gpu() -> Any:
    """`numba.cuda`, once there is a GPU behind it."""
    try:
        import numba_cuda  # noqa: F401
        from numba import cuda
    except (ImportError, AttributeError) as error:
        raise PoiseError(
            f'device="cuda" needs the extra: pip install ".[cuda]" in Poise\'s folder ({error}).'
        ) from None
    if not cuda.is_available():
        raise PoiseError('device="cuda" found no NVIDIA GPU with a working driver. Use device="cpu".')
    return cuda


def simulated() -> bool:
    return bool(gpu().config.ENABLE_CUDASIM)


def saturation() -> int:
    """About the number of threads that keeps the device busy."""
    return 4 if simulated() else 2**17


def rows_that_fit(row_bytes: int) -> int:
    """How many rows of a batch to work on at once. The rest of the memory is left to threads' scratch."""
    free = min(gpu().current_context().get_memory_info().free, 2**40)
    return max(int(free // 4) // row_bytes, 1)


def launch(
    body: Callable[..., int], count: int, room: int, arguments: Any, registers: int | None = None
) -> Any:
    """Run a body for each index. Returns, on the device and in no order, the numbers that it listed."""
    cuda = gpu()
    listed, length = cuda.device_array(max(count, 1), np.int64), cuda.to_device(np.zeros(1, np.int64))
    block = min(_BLOCK, count) if simulated() else _BLOCK
    if count:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Grid size")  # a small batch can't fill the device
            _kernel(body, -(-room // _ROOM_STEP) * _ROOM_STEP, registers)[-(-count // block), block](
                count, arguments, listed, length
            )
    return listed[: int(length.copy_to_host()[0])]


def thread_function(body: Callable[..., int], room: int) -> Callable[..., None]:
    """The CUDA kernel round a body, not yet compiled."""
    global cuda  # the simulator swaps this global for its own
    from numba import cuda

    def thread(count: int, arguments: Any, listed: Any, length: Any) -> None:
        index = cuda.grid(1)
        if index < count:
            number = body(index, cuda.local.array(room, np.float64), arguments)
            if number >= 0:
                listed[cuda.atomic.add(length, 0, 1)] = number

    # Numba names a kernel's files on disk by this, and would itself miss an edit to another source file.
    thread.__qualname__ = f"{body.__name__}_{room}_{source_digest(Path(body.__code__.co_filename))[:16]}"
    return thread


cuda: Any


@functools.cache
def _kernel(body: Callable[..., int], room: int, registers: int | None) -> Any:
    if simulated():
        return gpu().jit(thread_function(body, room))
    link_shared()
    kernel = gpu().jit(thread_function(body, room), max_registers=registers)
    with contextlib.suppress(RuntimeError):  # no folder can be written
        kernel.enable_caching()
    return kernel


def link_shared() -> None:
    """Let CUDA kernels call every shared function that has been imported."""
    for function in (*PRIMITIVES, driver.lane_numbers, driver.first_lane, driver.least, *SHARED):
        _link(function)
    _link_local_floats()


@functools.cache
def _link(function: Callable[..., Any]) -> None:
    from numba.cuda.extending import register_jitable

    register_jitable(function)


@functools.cache
def _link_local_floats() -> None:
    from numba import cuda
    from numba.cuda.extending import overload

    @overload(local_floats, inline="always", prefer_literal=True, strict=False)
    def in_thread_memory(count: Any) -> Any:
        size = count.literal_value
        return lambda count: cuda.local.array(size, "float64")


def resident(model: Any) -> Any:
    """A model with its tables on the device. Each is copied once, and stays while the host's does."""
    if isinstance(model, tuple):
        parts = [resident(part) for part in model]
        return type(model)(*parts) if hasattr(model, "_fields") else tuple(parts)
    if not isinstance(model, np.ndarray) or simulated():
        return model
    key = id(model), gpu().get_current_device().id
    if key not in _RESIDENT:
        _RESIDENT[key] = gpu().to_device(model.copy())
        weakref.finalize(model, _RESIDENT.pop, key, None)
    return _RESIDENT[key]


def library_of(*values: Any) -> Any:
    """CuPy or PyTorch, if one of the values is their array on a GPU; else NumPy."""
    for value in values:
        name = type(value).__module__.partition(".")[0]
        if name == "cupy" or (name == "torch" and value.is_cuda):
            return sys.modules[name]
    return np


def spread(library: Any, value: Any, shape: tuple[int, ...]) -> Any:
    """A contiguous float64 array of a shape, by broadcasting. One that is so already is not copied."""
    if library.__name__ == "torch":
        return (
            library.as_tensor(value, dtype=library.float64, device="cuda").detach().expand(shape).contiguous()
        )
    return library.ascontiguousarray(library.broadcast_to(library.asarray(value, library.float64), shape))


def allocate(library: Any, shape: tuple[int, ...]) -> Any:
    return library.empty(
        shape, dtype=library.float64, **({"device": "cuda"} if library.__name__ == "torch" else {})
    )


def span_of(array: Any, copy: bool = True) -> Any:
    """A contiguous array as a kernel takes it. One on the host is copied, or without `copy` mirrored."""
    flat = array.reshape(-1)
    if not isinstance(array, np.ndarray):
        _wait_for(library_of(array))
        return gpu().as_cuda_array(flat)
    return gpu().to_device(flat) if copy else gpu().device_array(len(flat), flat.dtype)


def _wait_for(library: Any) -> None:
    """The library may still be writing its arrays, on a stream that our kernels would not wait for."""
    (
        library.cuda.current_stream() if library.__name__ == "torch" else library.cuda.get_current_stream()
    ).synchronize()


def fetch(span: Any, array: Any) -> None:
    """Bring a span's values back to the array that it stands for."""
    if isinstance(array, np.ndarray):
        span.copy_to_host(array.reshape(-1))


def on_host(array: Any) -> Any:
    name = library_of(array).__name__
    return array.detach().cpu().numpy() if name == "torch" else array.get() if name == "cupy" else array
