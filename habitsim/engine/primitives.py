"""What kernels use to reach memory, one another and the processor."""

import math
import platform

from llvmlite import ir
from numba import types
from numba.core import cgutils

from habitsim.engine.lanes import I32, I64, Lanes, Value, common, element_of, primitive, shaped
from habitsim.engine.layout import (
    BUFFER,
    DRAW,
    DRAWS,
    EPOCH,
    LANES,
    TILE,
    USED,
)

_X86 = platform.machine().lower() in ("x86_64", "amd64")
_FLUSH_DENORMALS = 0x8040


@primitive(lambda value, kind: shaped(kind.instance_type, value))
def cast(value: Value, kind: Value) -> Value:
    return value.to(kind.kind.instance_type)


@primitive(lambda test, yes, no: shaped(element_of(common(yes, no)), test, yes, no))
def where(test: Value, yes: Value, no: Value) -> Value:
    return test.where(yes, no)


@primitive(lambda word, kind: types.CPointer(kind.instance_type))
def pointer(word: Value, kind: Value) -> Value:
    """The array of `kind` at an address."""
    return _pointer(word, kind.kind.instance_type)


def _pointer(word: Value, element: types.Type) -> Value:
    kind = types.CPointer(element)
    return word.like(word.builder.inttoptr(word.ir, word.context.get_value_type(kind)), kind)


@primitive(types.int64)
def address_of(array: Value) -> Value:
    return array.like(array.builder.ptrtoint(array.ir, I64), types.int64)


@primitive(types.float64)
def number(word: Value) -> Value:
    """The floating-point number kept in an argument word."""
    return word.view(types.float64)


def _place(array: Value, index: Value | int, kind: types.Type) -> ir.Value:
    place = array.builder.gep(array.ir, [array.of(index, types.int64).ir])
    return array.builder.bitcast(place, array.context.get_value_type(kind).as_pointer())


def _get(array: Value, index: Value | int) -> Value:
    element = array.kind.dtype
    return array.like(array.builder.load(_place(array, index, element)), element)


def _set(array: Value, index: Value | int, value: Value | int) -> None:
    element = array.kind.dtype
    array.builder.store(array.of(value, element).ir, _place(array, index, element))


@primitive(lambda array, first: Lanes(array.dtype))
def load(array: Value, first: Value) -> Value:
    """The elements from `first` on."""
    kind = Lanes(array.kind.dtype)
    return array.like(array.builder.load(_place(array, first, kind), align=1), kind)


def _disguised(array: Value) -> Value:
    """The same pointer, unknown to LLVM, whose masked stores take 12 cycles each on AMD's AVX2."""
    shape = ir.FunctionType(array.ir.type, [array.ir.type])
    return array.like(array.builder.asm(shape, "", "=r,0", [array.ir], side_effect=False))


@primitive(types.none)
def store(array: Value, first: Value, value: Value, live: Value | None = None) -> None:
    """Set the elements from `first` on, in the `live` lanes."""
    kind = Lanes(array.kind.dtype)
    value = array.of(value, kind)
    if live is not None:
        value = live.where(value, load(_disguised(array), first))
    array.builder.store(value.ir, _place(array, first, kind), align=1)


def _consecutive(indices: Value) -> ir.Value:
    return ((indices != indices.numbered(indices.element) + indices.lane(0)).bits() == 0).ir


@primitive(lambda array, indices: shaped(array.dtype, indices))
def gather(array: Value, indices: Value) -> Value:
    """The elements at `indices`; quickest where those are all one, or consecutive."""
    if not indices.in_lanes:
        return _get(array, indices)
    builder, kind, first = array.builder, Lanes(array.kind.dtype), indices.lane(0)
    result = cgutils.alloca_once(builder, array.context.get_value_type(kind))
    with builder.if_else(((indices != first).bits() == 0).ir) as (same, different):
        with same:
            builder.store(array.of(_get(array, first), kind).ir, result)
        with different, builder.if_else(_consecutive(indices)) as (consecutive, scattered):
            with consecutive:
                builder.store(load(array, first).ir, result)
            with scattered:
                elements = [_get(array, indices.lane(lane)) for lane in range(LANES)]
                builder.store(array.joined(elements).ir, result)
    return array.like(builder.load(result), kind)


@primitive(types.none)
def prefetch(array: Value, index: Value) -> None:
    """Start bringing an element into the processor's cache."""
    place = _place(array, index, types.uint8)
    array.external("llvm.prefetch.p0", ir.VoidType(), place, I32(0), I32(3), I32(1))


@primitive(types.none)
def scatter(array: Value, indices: Value, value: Value, live: Value) -> None:
    """Set the elements at `indices` in the `live` lanes, of which the first is one."""
    value, first = array.of(value, Lanes(array.kind.dtype)), indices.lane(0)
    with array.builder.if_else(_consecutive(indices)) as (consecutive, scattered):
        with consecutive:
            store(array, first, value, live)
        with scattered:
            indices, value = live.where(indices, first), live.where(value, value.lane(0))
            for lane in range(LANES):
                _set(array, indices.lane(lane), value.lane(lane))


@primitive(Lanes(types.int32))
def ordered(order: Value, first: Value) -> Value:
    """The entries of `order` from `first` on; a null `order` is 0, 1, 2 ..."""
    builder = order.builder
    result = cgutils.alloca_once_value(builder, (first.numbered(types.int32) + first).ir)
    with builder.if_then((address_of(order) != 0).ir):
        builder.store(load(order, first).ir, result)
    return order.like(builder.load(result), Lanes(types.int32))


@primitive(types.none)
def add_at(array: Value, indices: Value, terms: Value, live: Value) -> None:
    """Add the `live` terms to the elements at `indices`, which may repeat, in order."""
    builder, kind, first = array.builder, Lanes(array.kind.dtype), indices.lane(0)
    terms = live.where(array.of(terms, kind), 0)
    with builder.if_else(_consecutive(indices)) as (consecutive, scattered):
        with consecutive:
            store(array, first, load(array, first) + terms)
        with scattered:
            for lane in range(LANES):
                index = indices.lane(lane)
                _set(array, index, _get(array, index) + terms.lane(lane))


@primitive(Lanes(types.boolean))
def first_lanes(count: Value) -> Value:
    """True in the first `count` lanes."""
    return count.numbered(types.int32) < count


@primitive(types.int64)
def bits(truths: Value) -> Value:
    return truths.of(truths, Lanes(types.boolean)).bits()


@primitive(lambda values, floor: values.dtype)
def least_above(values: Value, floor: Value) -> Value:
    """The least of the lanes that exceed `floor`; infinity if none does."""
    above = (values > floor).where(values, math.inf)
    name = f"llvm.vector.reduce.fmin.v{LANES}f{values.element.bitwidth}"
    least = values.external(name, above.ir.type.element, above.ir)
    least.fastmath.add("nnan")
    return values.like(least, values.element)


@primitive(types.int64)
def lowest_bit(word: Value) -> Value:
    return word.like(word.builder.cttz(word.ir, cgutils.true_bit))


@primitive(types.int64)
def call(routine: Value, *words: Value) -> Value:
    """Call the routine at an address."""
    shape = ir.FunctionType(I64, [I64] * len(words))
    function = routine.builder.inttoptr(routine.ir, shape.as_pointer())
    return routine.like(routine.builder.call(function, [word.to(types.int64).ir for word in words]))


@primitive(types.CPointer(types.float32))
def tile_for(stream: Value) -> Value:
    """Room on the stack for a tile of a stream's numbers."""
    room = cgutils.alloca_once(stream.builder, ir.FloatType(), size=TILE)
    room.align = 64
    return stream.like(room, types.CPointer(types.float32))


@primitive(types.none)
def draw_tile(stream: Value, tile: Value, first: Value, stop: Value, step: Value) -> None:
    """Fill a tile with the numbers of elements `first` to `stop` in time step `step`."""
    epoch = _get(stream, EPOCH) + step
    call(_get(stream, DRAW), address_of(stream), address_of(tile), first, stop, epoch)


@primitive(types.float32)
def draw_one(stream: Value) -> Value:
    """The next number of a stream that is read one by one."""
    buffer = _pointer(_get(stream, BUFFER), types.float32)
    with stream.builder.if_then((_get(stream, USED) == 0).ir, likely=False):
        zero = stream.of(0, types.int64)
        draw_tile(stream, buffer, zero, zero + DRAWS, zero)
        _set(stream, EPOCH, _get(stream, EPOCH) + 1)
    used = _get(stream, USED)
    _set(stream, USED, (used + 1) & (DRAWS - 1))
    return _get(buffer, used)


@primitive(types.int64)
def atomic_add(array: Value, index: Value, amount: Value) -> Value:
    """Add to an element that threads share, and give its value before."""
    place = _place(array, index, types.int64)
    return amount.like(array.builder.atomic_rmw("add", place, amount.ir, "seq_cst"))


@primitive(types.int64)
def atomic_get(array: Value, index: Value) -> Value:
    place = _place(array, index, types.int64)
    return array.like(array.builder.load_atomic(place, "acquire", 8), types.int64)


@primitive(types.boolean)
def atomic_replace(array: Value, index: Value, old: Value, new: Value) -> Value:
    """Set an element that threads share if it is still `old`, and say whether it was."""
    outcome = array.builder.cmpxchg(_place(array, index, types.int64), old.ir, new.ir, "seq_cst")
    return array.like(array.builder.extract_value(outcome, 1), types.boolean)


@primitive(types.int64)
def swap_float_mode(mode: Value) -> Value:
    """Set the processor's floating-point mode and give the one before; 0 flushes denormals.

    Decaying variables end as denormal numbers, which only x86 processors are slow with.
    """
    if not _X86:
        return mode
    builder = mode.builder
    register = cgutils.alloca_once(builder, I32)
    place = builder.bitcast(register, cgutils.voidptr_t)
    mode.external("llvm.x86.sse.stmxcsr", ir.VoidType(), place)
    before = mode.like(builder.load(register), types.int32).to(types.int64)
    builder.store((mode == 0).where(before | _FLUSH_DENORMALS, mode).to(types.int32).ir, register)
    mode.external("llvm.x86.sse.ldmxcsr", ir.VoidType(), place)
    return before
