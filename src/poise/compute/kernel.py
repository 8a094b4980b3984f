"""Entry points from Python into compiled code."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from poise.compute.compiling import on_compiler_thread


class Kernel:
    """A function that is compiled for the CPU, or loaded from the disk cache, at its first `run`.

    Arguments are C-contiguous arrays of any shape, which arrive as flat spans; ints, floats and bools;
    and named tuples of these. The first call fixes their types, so a later one costs some nanoseconds
    an argument; what is annotated `float` is one whatever that call passes. A kernel runs without the GIL,
    and returns at most a few numbers.
    """

    __slots__ = ("function", "run")

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.run: Callable[..., Any] = self._compile_and_run

    def _compile_and_run(self, *arguments: Any) -> Any:
        on_compiler_thread(lambda: self._compile(arguments))
        return self.run(*arguments)

    def _compile(self, example: tuple[Any, ...]) -> None:
        from poise.compute.cpu.compiler import entry_point

        if self.run == self._compile_and_run:  # or else another caller came first
            self.run = entry_point(self.function, example)


@functools.cache
def require(feature: str) -> None:
    """Let kernels call the `linked` functions of a feature from now on."""

    def link() -> None:
        from poise.compute.cpu.compiler import link_feature

        link_feature(feature)

    on_compiler_thread(link)


def record(**fields: Any) -> np.dtype[Any]:
    """The dtype of a table that kernels read. Each field is `int`, `float`, or a shape of floats."""
    columns = [
        (name, np.float64, kind)
        if isinstance(kind, tuple)
        else (name, np.int64 if kind is int else np.float64)
        for name, kind in fields.items()
    ]
    return np.dtype((np.record, columns))
