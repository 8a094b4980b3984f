"""Arithmetic and the primitives of `lanes`, as LLVM vector instructions."""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from poise.compute import driver, lanes
from poise.compute.cpu.kinds import LANES, LOWERING, MASK, VECTOR, Vector, define
from poise.compute.lanes import WIDTH

CONTRACT = ("contract",)  # fused multiply-add; the other fast-math flags would drop NaN and infinity
INDICES = ir.VectorType(ir.IntType(64), WIDTH)


def splat(builder: Any, scalar: Any) -> Any:
    """A scalar in every lane."""
    empty = ir.Constant(ir.VectorType(scalar.type, WIDTH), ir.Undefined)
    first = builder.insert_element(empty, scalar, cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(cgutils.int32_t, WIDTH), None))


@LOWERING.lower_cast(types.Boolean, Vector)
@LOWERING.lower_cast(types.Number, Vector)
def _fill_lanes(context: Any, builder: Any, source: Any, target: Vector, value: Any) -> Any:
    return splat(builder, context.cast(builder, value, source, target.scalar))


def _intrinsic(builder: Any, name: str, x: Any, result: Any = None) -> Any:
    suffix = f"v{WIDTH}f64" if x.type == VECTOR else "f64"
    kind = ir.FunctionType(result or x.type, [x.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{suffix}"), [x])


def _lanewise(functions: list[Any], operands: list[Vector], result: Vector, emit: Callable[..., Any]) -> None:
    def typer(*given: Any) -> Any:
        return result(*operands) if len(given) == len(operands) and operands[0] in given else None

    for function in functions:
        define(function, typer, *operands)(lambda context, builder, signature, values: emit(builder, *values))


def _arithmetic(instruction: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=CONTRACT)


def _comparison(relation: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(relation, a, b)


def _extreme(relation: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(relation, b, a), b, a)


_lanewise([operator.add, operator.iadd], [LANES, LANES], LANES, _arithmetic("fadd"))
_lanewise([operator.sub, operator.isub], [LANES, LANES], LANES, _arithmetic("fsub"))
_lanewise([operator.mul, operator.imul], [LANES, LANES], LANES, _arithmetic("fmul"))
_lanewise([operator.truediv], [LANES, LANES], LANES, _arithmetic("fdiv"))
_lanewise([operator.lt], [LANES, LANES], MASK, _comparison("<"))
_lanewise([operator.le], [LANES, LANES], MASK, _comparison("<="))
_lanewise([operator.gt], [LANES, LANES], MASK, _comparison(">"))
_lanewise([operator.ge], [LANES, LANES], MASK, _comparison(">="))
_lanewise([operator.eq], [LANES, LANES], MASK, _comparison("=="))
_lanewise([min], [LANES, LANES], LANES, _extreme("<"))
_lanewise([max], [LANES, LANES], LANES, _extreme(">"))
_lanewise([operator.neg], [LANES], LANES, lambda builder, x: builder.fneg(x, flags=CONTRACT))
_lanewise([abs], [LANES], LANES, lambda builder, x: _intrinsic(builder, "fabs", x))
_lanewise([math.sqrt], [LANES], LANES, lambda builder, x: _intrinsic(builder, "sqrt", x))
_lanewise([operator.and_, operator.iand], [MASK, MASK], MASK, lambda builder, a, b: builder.and_(a, b))
_lanewise([operator.or_, operator.ior], [MASK, MASK], MASK, lambda builder, a, b: builder.or_(a, b))


def _widened(kind: Any, wide: bool) -> Any:
    """The type with each number in it as lanes, or as a scalar."""
    if isinstance(kind, types.BaseTuple):
        return types.BaseTuple.from_types([_widened(part, wide) for part in kind])
    if kind == MASK or isinstance(kind, types.Boolean):
        return MASK if wide else types.boolean
    return LANES if wide else types.float64


def _each(context: Any, builder: Any, kind: Any, emit: Callable[..., Any], *values: Any) -> Any:
    """Apply an instruction to the matching leaves of nested tuples."""
    if not isinstance(kind, types.BaseTuple):
        return emit(*values)
    parts = [
        _each(context, builder, part, emit, *(builder.extract_value(value, i) for value in values))
        for i, part in enumerate(kind)
    ]
    return context.make_tuple(builder, kind, parts)


def _where_signature(mask: Any, chosen: Any, otherwise: Any) -> Any:
    kind = _widened(chosen, any(isinstance(given, Vector) for given in (mask, chosen, otherwise)))
    return kind(mask, kind, kind)


@define(lanes.where, _where_signature)
def _where(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    mask, *sides = values
    return _each(context, builder, signature.return_type, lambda a, b: builder.select(mask, a, b), *sides)


def _like_signature(model: Any, constant: Any) -> Any:
    kind = _widened(constant, isinstance(model, Vector))
    return kind(model, kind)


@define(lanes.like, _like_signature)
def _like(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return values[1]


@define(lanes.pick, lambda value, lane: _widened(value, False)(value, types.int64))
def _pick(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    def leaf(x: Any) -> Any:
        return builder.extract_element(x, values[1]) if isinstance(x.type, ir.VectorType) else x

    return _each(context, builder, signature.return_type, leaf, values[0])


@define(lanes.put, lambda value, lane, part: value(value, types.int64, _widened(value, False)))
def _put(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    whole, lane, part = values
    here = builder.icmp_signed("==", splat(builder, lane), ir.Constant(INDICES, list(range(WIDTH))))

    def leaf(old: Any, new: Any) -> Any:
        return builder.select(here, splat(builder, new), old) if isinstance(old.type, ir.VectorType) else new

    return _each(context, builder, signature.return_type, leaf, whole, part)


@define(lanes.negate, lambda mask: mask(mask))
def _negate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.not_(values[0])


def _bits(builder: Any, mask: Any) -> Any:
    return builder.bitcast(mask, ir.IntType(WIDTH)) if isinstance(mask.type, ir.VectorType) else mask


@define(lanes.any_lane, lambda mask: types.boolean(mask))
def _any_lane(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return cgutils.is_not_null(builder, _bits(builder, values[0]))


@define(lanes.rint, lambda x: x(x))
def _rint(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _intrinsic(builder, "rint", values[0])


@define(lanes.width, lambda model: types.int64(model))
def _width(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return context.get_constant(types.int64, WIDTH if isinstance(signature.args[0], Vector) else 1)


@define(driver.lane_numbers, lambda: LANES())
def _lane_numbers(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return ir.Constant(VECTOR, [float(lane) for lane in range(WIDTH)])


@define(driver.first_lane, lambda mask: types.int64(mask))
def _first_lane(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.zext(builder.cttz(_bits(builder, values[0]), cgutils.false_bit), ir.IntType(64))


@define(driver.least, lambda x: types.float64(x))
def _least(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    if signature.args[0] != LANES:
        return values[0]
    return _intrinsic(builder, "vector.reduce.fmin", values[0], ir.DoubleType())
