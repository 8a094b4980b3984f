"""The Numba types of kernel values, and how an operation on them is declared."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from llvmlite import ir
from numba.core import imputils, types
from numba.core.typeconv import Conversion
from numba.core.typing import templates
from numba.extending import models, register_model

from poise.compute.lanes import WIDTH

# Registries of our own, so that Numba's CUDA target never sees what is declared here.
TYPING = templates.Registry()
LOWERING = imputils.Registry("poise")

VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
BITS = ir.VectorType(ir.IntType(1), WIDTH)


class Vector(types.Type):
    """`WIDTH` values of a scalar type. A scalar converts to it by filling every lane."""

    def __init__(self, scalar: types.Type) -> None:
        self.scalar = scalar
        super().__init__(name=f"lanes_of_{scalar}")

    def can_convert_from(self, context: Any, other: types.Type) -> Any:
        kind = types.Boolean if self.scalar == types.boolean else (types.Float, types.Integer)
        return Conversion.safe if isinstance(other, kind) else None


LANES = Vector(types.float64)
MASK = Vector(types.boolean)


class RowType(types.Type):
    """The address of one record."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name="row_" + "_".join(dtype.names))

    @property
    def key(self) -> Any:
        return self.dtype


class SpanType(types.Type):
    """An address and a length. Unlike an array it has no strides, and no reference count to keep."""

    def __init__(self, element: types.Type) -> None:
        self.element = element
        super().__init__(name=f"span_of_{element}")

    @property
    def key(self) -> Any:
        return self.element

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.element.dtype if isinstance(self.element, RowType) else np.dtype(str(self.element))


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, VECTOR if kind == LANES else BITS)


register_model(RowType)(models.OpaqueModel)


@register_model(SpanType)
class SpanModel(models.StructModel):
    def __init__(self, manager: Any, kind: SpanType) -> None:
        super().__init__(manager, kind, [("address", types.voidptr), ("length", types.int64)])


def declare(function: Any, typer: Callable[..., Any]) -> None:
    """Type calls of a function: the typer maps argument types to a signature, or to None to pass."""

    class Template(templates.AbstractTemplate):
        key = function
        metadata: ClassVar = {"target": "cpu"}  # so that it is tried before Numba's many generic ones

        def generic(self, arguments: Any, keywords: Any) -> Any:
            return None if keywords else typer(*arguments)

    TYPING.register_global(function, types.Function(Template))


def define(function: Any, typer: Callable[..., Any], *matches: Any) -> Callable[[Any], Any]:
    """Declare a function, and decorate its code generator for arguments that match."""
    declare(function, typer)
    return LOWERING.lower(function, *(matches or [types.VarArg(types.Any)]))
