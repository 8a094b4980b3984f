"""Spans and their rows: indexing, scratch on the stack, and arrival from NumPy arrays."""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, config, types
from numba.core.typing import templates
from numba.extending import NativeValue, unbox

from poise.compute import driver, lanes
from poise.compute.cpu.kinds import LANES, LOWERING, TYPING, RowType, SpanType, define

BYTE, WORD = ir.IntType(8), ir.IntType(64)
STACK_ALIGNMENT = 64


def _stride(context: Any, kind: SpanType) -> int:
    if isinstance(kind.element, RowType):
        return kind.dtype.itemsize
    return context.get_abi_sizeof(context.get_value_type(kind.element))


def _at(builder: Any, address: Any, offset: Any, content: Any = BYTE) -> Any:
    """A pointer to the content that lies `offset` bytes past an address."""
    offset = WORD(offset) if isinstance(offset, int) else offset
    return builder.bitcast(builder.gep(address, [offset], inbounds=True), content.as_pointer())


def _place(context: Any, builder: Any, kind: SpanType, span: Any, index: Any, content: Any = BYTE) -> Any:
    offset = builder.mul(index, WORD(_stride(context, kind)), flags=["nsw"])
    return _at(builder, builder.extract_value(span, 0), offset, content)


def _require(context: Any, builder: Any, relation: str, index: Any, bound: Any) -> None:
    """Under NUMBA_BOUNDSCHECK, raise unless the index, taken as unsigned, is so related to the bound."""
    if config.BOUNDSCHECK:
        with cgutils.if_unlikely(builder, builder.not_(builder.icmp_unsigned(relation, index, bound))):
            context.call_conv.return_user_exc(builder, IndexError, ("index is out of the span's bounds",))


def _span(builder: Any, address: Any, length: Any) -> Any:
    return cgutils.make_anonymous_struct(builder, [address, length])


def _item_signature(span: Any, index: Any) -> Any:
    if not isinstance(span, SpanType):
        return None
    return span(span, index) if index == types.slice2_type else span.element(span, types.int64)


@define(operator.getitem, _item_signature, SpanType, types.Integer)
def _item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, (span, index) = signature.args[0], values
    _require(context, builder, "<", index, builder.extract_value(span, 1))
    if isinstance(kind.element, RowType):
        return _place(context, builder, kind, span, index)
    return builder.load(_place(context, builder, kind, span, index, context.get_value_type(kind.element)))


@LOWERING.lower(operator.getitem, SpanType, types.SliceType)
def _slice(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    bounds = context.make_helper(builder, signature.args[1], values[1])
    length = builder.extract_value(values[0], 1)
    stop = builder.select(builder.icmp_signed("<", bounds.stop, length), bounds.stop, length)
    _require(context, builder, "<=", bounds.start, stop)
    address = _place(context, builder, signature.args[0], values[0], bounds.start)
    return _span(builder, address, builder.sub(stop, bounds.start))


@define(lanes.load_lanes, lambda model, span, first: model(model, span, types.int64))
def _load_lanes(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    model, span, first = values
    last = builder.add(first, WORD(getattr(model.type, "count", 1) - 1))
    _require(context, builder, "<", last, builder.extract_value(span, 1))
    return builder.load(_place(context, builder, signature.args[1], span, first, model.type), align=8)


@define(lanes.gather, lambda span, indices: indices(span, indices))
def _gather(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, (span, indices) = signature.args[0], values

    def one(index: Any) -> Any:
        value = _item(context, builder, kind.element(kind, types.int64), (span, builder.fptosi(index, WORD)))
        return context.cast(builder, value, kind.element, types.float64)

    if signature.return_type != LANES:
        return one(indices)
    result = indices
    for lane in map(WORD, range(lanes.WIDTH)):
        result = builder.insert_element(result, one(builder.extract_element(indices, lane)), lane)
    return result


def _store_signature(span: Any, index: Any, value: Any) -> Any:
    return types.none(span, types.int64, span.element) if isinstance(span, SpanType) else None


@define(operator.setitem, _store_signature, SpanType, types.Integer, types.Any)
def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    span, index, value = values
    _require(context, builder, "<", index, builder.extract_value(span, 1))
    kind = signature.args[0]
    if isinstance(kind.element, RowType):
        cgutils.raw_memcpy(
            builder, _place(context, builder, kind, span, index), value, WORD(1), _stride(context, kind)
        )
    else:
        builder.store(value, _place(context, builder, kind, span, index, value.type))
    return context.get_dummy_value()


@define(len, lambda span: types.int64(span) if isinstance(span, SpanType) else None, SpanType)
def _length(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.extract_value(values[0], 1)


def _field_type(row: RowType, name: str) -> Any:
    """A field's type in a kernel, where a small array is nested tuples."""
    kind = getattr(types, row.dtype[name].base.name)
    for extent in reversed(row.dtype[name].shape):
        kind = types.UniTuple(kind, extent)
    return kind


@TYPING.register_attr
class _Fields(templates.AttributeTemplate):
    key = RowType

    def generic_resolve(self, row: RowType, name: str) -> Any:
        return _field_type(row, name) if name in row.dtype.names else None


@LOWERING.lower_getattr_generic(RowType)
def _field(context: Any, builder: Any, row: RowType, address: Any, name: str) -> Any:
    content = context.get_value_type(_field_type(row, name))
    return builder.load(_at(builder, address, row.dtype.fields[name][1], content))


@LOWERING.lower_setattr_generic(RowType)
def _set_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> Any:
    row = signature.args[0]
    value = context.cast(builder, values[1], signature.args[1], _field_type(row, name))
    builder.store(value, _at(builder, values[0], row.dtype.fields[name][1], value.type))
    return context.get_dummy_value()


def _define_scratch(function: Any, kind: SpanType) -> None:
    @define(function, lambda count: kind(types.int64))
    def _scratch(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        room = builder.alloca(BYTE, builder.mul(values[0], WORD(_stride(context, kind))))
        room.align = STACK_ALIGNMENT
        return _span(builder, room, values[0])


_define_scratch(driver.lane_scratch, SpanType(LANES))
_define_scratch(driver.float_scratch, SpanType(types.float64))
_define_scratch(driver.int_scratch, SpanType(types.int64))


def _define_borrow(function: Any, kind: SpanType) -> None:
    @define(function, lambda count: kind(types.int64))
    def _borrow(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        """Aligned like scratch, with the block's own address in the word before."""
        size = builder.add(builder.mul(values[0], WORD(_stride(context, kind))), WORD(STACK_ALIGNMENT))
        block = _call_c(builder, "malloc", cgutils.voidptr_t, size)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, block)):
            context.call_conv.return_user_exc(builder, MemoryError, ("no room for a kernel's scratch",))
        past = builder.urem(builder.ptrtoint(block, WORD), WORD(STACK_ALIGNMENT))
        room = _at(builder, block, builder.sub(WORD(STACK_ALIGNMENT), past))
        builder.store(block, _at(builder, room, -8, block.type))
        return _span(builder, room, values[0])


_define_borrow(driver.borrow_lanes, SpanType(LANES))
_define_borrow(driver.borrow_floats, SpanType(types.float64))


@define(driver.give_back, lambda room: types.none(room) if isinstance(room, SpanType) else None)
def _give_back(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    block = builder.load(_at(builder, builder.extract_value(values[0], 0), -8, cgutils.voidptr_t))
    _call_c(builder, "free", ir.VoidType(), block)
    return context.get_dummy_value()


def _call_c(builder: Any, name: str, result: Any, argument: Any) -> Any:
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, [argument.type]), name)
    return builder.call(function, [argument])


@define(
    lanes.local_floats,
    lambda count: SpanType(types.float64)(count) if isinstance(count, types.Literal) else None,
)
def _local_floats(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    room = cgutils.alloca_once(builder, ir.DoubleType(), size=signature.args[0].literal_value)
    return _span(builder, builder.bitcast(room, cgutils.voidptr_t), values[0])


# Where NumPy's C structs, part of its stable ABI, keep what a span needs.
_HEAD = object.__basicsize__
_DATA, _RANK, _SHAPE, _DTYPE, _FLAGS = _HEAD, _HEAD + 8, _HEAD + 16, _HEAD + 40, _HEAD + 48
_TYPE_NUMBER = _HEAD + 12
_CONTIGUOUS = 1


@unbox(SpanType)
def _from_array(kind: SpanType, array: Any, c: Any) -> NativeValue:
    """Read an array's address and size in place. Numba's own unboxing allocates, at 0.1 us an array."""
    builder = c.builder

    def read(address: Any, offset: Any, content: Any) -> Any:
        return builder.load(_at(builder, builder.bitcast(address, cgutils.voidptr_t), offset, content))

    size = cgutils.alloca_once_value(builder, WORD(1))
    with cgutils.for_range(builder, builder.zext(read(array, _RANK, cgutils.int32_t), WORD)) as axis:
        extent = read(read(array, _SHAPE, cgutils.voidptr_t), builder.mul(axis.index, WORD(8)), WORD)
        builder.store(builder.mul(builder.load(size), extent), size)
    number = read(read(array, _DTYPE, cgutils.voidptr_t), _TYPE_NUMBER, cgutils.int32_t)
    layout = builder.and_(read(array, _FLAGS, cgutils.int32_t), cgutils.int32_t(_CONTIGUOUS))
    foreign = builder.icmp_signed("!=", number, number.type(np.dtype(kind.dtype).num))
    unfit = builder.or_(foreign, cgutils.is_null(builder, layout))
    with cgutils.if_unlikely(builder, unfit):
        c.pyapi.err_set_string("PyExc_TypeError", f"a kernel needs a C-contiguous array of {kind.element}")
    span = _span(builder, read(array, _DATA, cgutils.voidptr_t), builder.load(size))
    return NativeValue(span, is_error=unfit)
