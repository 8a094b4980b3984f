"""Turns a kernel and the shared functions that it calls into one piece of machine code."""

import contextlib
import ctypes
import functools
import gc
import hashlib
import inspect
import logging
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numba
import numpy as np
from llvmlite import binding as llvm
from llvmlite import ir
from numba.core import cgutils, codegen, compiler, typed_passes, types, untyped_passes
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import PassManager
from numba.core.registry import cpu_target

from poise.compute.compiling import stop_if_abandoned
from poise.compute.cpu import span_ops, vector_ops  # noqa: F401 (they fill the registries)
from poise.compute.cpu.cache import KernelCache
from poise.compute.cpu.kinds import LANES, LOWERING, TYPING, RowType, SpanType, define
from poise.compute.lanes import LINKED, SHARED

log = logging.getLogger("poise.compile")

_FLAGS = {"nrt": False, "error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}

#: A linked function, and the types of its arguments.
Call = tuple[Callable[..., Any], tuple[Any, ...]]
#: For each call, the word that holds the address of its machine code; and the features whose words are
#: filled.
_SLOTS: dict[Call, ctypes.c_void_p] = {}
_FEATURES = {""}


class Whole(codegen.JITCodeLibrary):
    """The code of a kernel or a linked function, with all the fragments that it calls."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.calls: set[Call] = set()
        self.fragments: dict[Fragment, None] = {}

    def add_linking_library(self, library: Any) -> None:
        if isinstance(library, Fragment):
            self.fragments |= library.fragments | {library: None}
            self.calls |= library.calls
        else:
            super().add_linking_library(library)

    def finalize(self) -> None:
        self._linking_libraries += reversed(
            self.fragments
        )  # callers first, as a link drops what nothing calls
        super().finalize()


class Fragment(Whole):
    """A shared function's own LLVM code, kept as it is until a kernel links it.

    Numba would link, optimise and assemble each function with all that it calls, so that the innermost ones
    are done again at every level of the call tree. That takes several times as long.
    """

    def finalize(self) -> None:
        codegen.JITCodeLibrary.finalize(self)

    def _optimize_functions(self, module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Pipeline(compiler.CompilerBase):
    """Numba's passes, less those for closures, arrays and other things that kernels don't use."""

    def define_pipelines(self) -> list[Any]:
        passes = PassManager("kernel")
        for each in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            untyped_passes.IRProcessing,
            untyped_passes.GenericRewrites,
            untyped_passes.ReconstructSSA,
            typed_passes.NopythonTypeInference,
            typed_passes.PreLowerStripPhis,
            typed_passes.IRLegalization,
            typed_passes.AnnotateTypes,
            typed_passes.NativeLowering,
            typed_passes.NoPythonBackend,
        ):
            passes.add_pass(each)
        passes.finalize()
        return [passes]


def _compile(function: Any, arguments: tuple[Any, ...], library: Any = None, **options: bool) -> Any:
    stop_if_abandoned()
    flags = compiler.Flags()
    for name, value in (_FLAGS | options).items():
        setattr(flags, name, value)
    contexts = cpu_target.typing_context, cpu_target.target_context
    return compiler.compile_extra(*contexts, function, arguments, None, flags, {}, library, _Pipeline)


@functools.cache
def _link(function: Callable[..., Any]) -> None:
    """Let compiled code call a shared function, which is compiled once for each set of argument types."""
    if function in LINKED:
        return _link_by_slot(function)

    @functools.cache
    def fragment(*arguments: Any) -> Any:
        library = Fragment(cpu_target.target_context.codegen(), function.__qualname__)
        inline = SHARED[function]
        return _compile(
            function, arguments, library, no_compile=True, no_cpython_wrapper=True, forceinline=inline
        )

    @define(function, lambda *arguments: fragment(*map(types.unliteral, arguments)).signature)
    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        callee = fragment(*signature.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, signature, values)


def _types_of(values: tuple[Any, ...], owner: Any) -> tuple[Any, ...]:
    """The types of a function's arguments, or of a tuple's fields."""
    hints = (
        [] if owner is tuple else [each.annotation for each in inspect.signature(owner).parameters.values()]
    )
    floats = {place for place, hint in enumerate(hints) if hint is float}
    return tuple(types.float64 if place in floats else _type_of(value) for place, value in enumerate(values))


def _type_of(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return SpanType(RowType(value.dtype) if value.dtype.names else numba.from_dtype(value.dtype))
    if isinstance(value, tuple):
        return types.BaseTuple.from_types(_types_of(value, type(value)), type(value))
    return numba.typeof(value.item() if isinstance(value, np.generic) else value)


def entry_point(function: Callable[..., Any], example: tuple[Any, ...]) -> Callable[..., Any]:
    """The kernel as a built-in function for arguments like the example's."""
    with global_compiler_lock:
        return _machine_code(function, _types_of(example, function)).entry_point


def link_feature(feature: str) -> None:
    """Compile the functions of a feature for the kernels that are loaded, and for those that come later."""
    with global_compiler_lock:
        for function, arguments in list(_SLOTS):
            if LINKED[function] == feature:
                _fill_slot(function, arguments)
        _FEATURES.add(feature)


@functools.cache
def _machine_code(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """A kernel or a linked function, from the disk or compiled. The memo keeps its code alive."""
    cache = KernelCache(function, arguments, cpu_target.target_context)
    if (compiled := cache.load(_prepare_slots)) is None:
        log.info("compiling %s", function.__qualname__)
        for callee in list(SHARED):
            _link(callee)
        cpu_target.target_context.refresh()
        cpu_target.typing_context.install_registry(TYPING)
        cpu_target.target_context.install_registry(LOWERING)
        library = Whole(cpu_target.target_context.codegen(), function.__qualname__)
        library.enable_object_caching()
        options = {"no_cpython_wrapper": True} if function in LINKED else {"release_gil": True}
        with _without_garbage_collection():
            compiled = _compile(function, arguments, library, **options)
        cache.save(compiled, library.calls)
    return compiled


@contextlib.contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """The compiler keeps millions of objects, which the collector would go through again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _slot_name(function: Callable[..., Any], arguments: tuple[Any, ...]) -> str:
    digest = hashlib.sha256(repr(arguments).encode()).hexdigest()[:16]
    return f"{function.__module__}.{function.__name__}.{digest}"


def _prepare_slots(calls: Iterable[Call]) -> None:
    """Give each call its slot, before the code that reads it is loaded."""
    for call in calls:
        if call not in _SLOTS:
            _SLOTS[call] = ctypes.c_void_p()
            llvm.add_symbol(_slot_name(*call), ctypes.addressof(_SLOTS[call]))
        if LINKED[call[0]] in _FEATURES:
            _fill_slot(*call)


def _fill_slot(function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    callee = _machine_code(function, arguments)
    _SLOTS[function, arguments].value = callee.library.get_pointer_to_function(callee.fndesc.llvm_func_name)


def _link_by_slot(function: Callable[..., Any]) -> None:
    def typer(*given: Any) -> Any:
        arguments = tuple(map(types.unliteral, given))
        if LINKED[function]:
            return (LANES if LANES.name in repr(arguments) else types.float64)(*arguments)
        return _machine_code(function, arguments).signature

    @define(function, typer)
    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        context.active_code_library.calls.add((function, signature.args))
        _prepare_slots([(function, signature.args)])
        name, convention = _slot_name(function, signature.args), context.call_conv
        kind = convention.get_function_type(signature.return_type, signature.args).as_pointer()
        slot = builder.module.globals.get(name) or ir.GlobalVariable(builder.module, kind, name)
        status, result = convention.call_function(
            builder, builder.load(slot), signature.return_type, signature.args, values
        )
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result
