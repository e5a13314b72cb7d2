"""Vectors of 16 floats, for the short loops over filters that run for every token.

LLVM's own vectors suit long loops. At K = 56 it spends most of its time on checks and remainders.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from convpgds.kernels.cpu.jit import helper
from convpgds.kernels.cpu.simd import ZERO, Array, f32

intrinsic: Any = extending.intrinsic  # callers omit the typing context, which mypy would miss

LANES = 16
_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_ZEROS = ir.Constant(_FLOATS, None)
# For each byte, the places of its set bits, padded to eight.
_SET_BITS = b"".join(
    bytes(bit for bit in range(8) if byte >> bit & 1).ljust(8, b"\0") for byte in range(256)
)


class _Vector(types.Type):
    pass


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


_VECTOR = _Vector("float32x16")


def _indices(values: Any) -> Any:
    return ir.Constant(ir.VectorType(_INT, len(values)), list(values))


def _spread(builder: Any, value: Any) -> Any:
    """A scalar in every lane. A vector stays as it is."""
    if isinstance(value.type, ir.VectorType):
        return value
    empty = ir.Constant(ir.VectorType(value.type, LANES), None)
    first = builder.insert_element(empty, value, _INT(0))
    return builder.shuffle_vector(first, empty, _indices([0] * LANES))


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _locate(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, Any, Any]:
    """Of (array, start): the address, whether all lanes lie in the array, and which do."""
    assert signature.args[0].layout == "C"
    array = context.make_array(signature.args[0])(context, builder, values[0])
    left = builder.trunc(builder.sub(array.nitems, values[1]), _INT)
    inside = builder.icmp_signed("<", _indices(range(LANES)), _spread(builder, left))
    address = builder.bitcast(builder.gep(array.data, [values[1]]), _FLOATS.as_pointer())
    return address, builder.icmp_signed(">=", left, _INT(LANES)), inside


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """array[start : start + 16] of float32 or int32, with zeros past the array's end."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, whole, inside = _locate(context, builder, signature, values)
        result = cgutils.alloca_once(builder, _FLOATS)
        with builder.if_else(whole) as (plain, masked):  # masks are slow on some processors
            with plain:
                builder.store(builder.load(address, align=4, typ=_FLOATS), result)
            with masked:
                name = "llvm.masked.load.v16f32.p0"
                builder.store(
                    _call(builder, name, _FLOATS, address, _INT(4), inside, _ZEROS), result
                )
        loaded = builder.load(result)
        if array.dtype == types.int32:
            return builder.sitofp(builder.bitcast(loaded, ir.VectorType(_INT, LANES)), _FLOATS)
        return loaded

    return (_VECTOR(array, types.int64), generate) if array.dtype.bitwidth == 32 else None


@intrinsic
def load_padded(_: Any, array: Any, start: Any) -> Any:
    """`load` with no check, for float32 rows that are padded to whole vectors."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_locate(context, builder, signature, values)[0], align=4, typ=_FLOATS)

    return (_VECTOR(array, types.int64), generate) if array.dtype == types.float32 else None


@intrinsic
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    """array[start : start + 16] = vector, as far as the array's end."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, whole, inside = _locate(context, builder, signature, values)
        with builder.if_else(whole) as (plain, masked):
            with plain:
                builder.store(values[2], address, align=4)
            with masked:
                name = "llvm.masked.store.v16f32.p0"
                _call(builder, name, ir.VoidType(), values[2], address, _INT(4), inside)
        return context.get_dummy_value()

    signature = types.none(array, types.int64, _VECTOR)
    return (signature, generate) if array.dtype == types.float32 else None


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to fetch the cache line of the array's entry at a flat index."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _locate(context, builder, signature, values)[0]
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(3), _INT(1))
        return context.get_dummy_value()

    return types.none(array, types.int64), generate


@intrinsic
def zeros(_: Any) -> Any:
    return _VECTOR(), lambda *_: _ZEROS


@intrinsic
def total_of(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums = values[0]
        for half in (8, 4, 2, 1):
            halves = (_indices(range(first, first + half)) for first in (0, half))
            sums = builder.fadd(*(builder.shuffle_vector(sums, sums, each) for each in halves))
        return builder.extract_element(sums, _INT(0))

    return types.float32(_VECTOR), generate


@intrinsic
def _scan(_: Any, weights: Any, target: Any) -> Any:
    """The first lane at which the running sum passes `target`, or 16; and the whole sum."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums = values[0]
        for step in (1, 2, 4, 8):
            earlier = _indices(range(LANES - step, 2 * LANES - step))
            sums = builder.fadd(sums, builder.shuffle_vector(_ZEROS, sums, earlier))
        passed = builder.fcmp_ordered(">", sums, _spread(builder, values[1]))
        # Each lane's sum is rounded in its own way, so it may rise where there is no weight.
        weighs = builder.fcmp_ordered("<", builder.fsub(sums, values[0]), sums)
        lanes = builder.bitcast(builder.and_(passed, weighs), ir.IntType(LANES))
        first = builder.zext(builder.cttz(lanes, cgutils.false_bit), ir.IntType(64))
        last = builder.extract_element(sums, _INT(LANES - 1))
        return context.make_tuple(builder, signature.return_type, [first, last])

    return types.Tuple([types.int64, types.float32])(_VECTOR, types.float32), generate


@intrinsic
def _append_nonzero(_: Any, out: Any, n: Any, start: Any, vector: Any) -> Any:
    """Write start + each non-zero lane from out[n] on, and return the new n. Spoils 8 more."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data, n = context.make_array(signature.args[0])(context, builder, values[0]).data, values[1]
        table = context.insert_const_bytes(builder.module, _SET_BITS, "set_bits")
        marks, eight = builder.fcmp_unordered("!=", values[3], _ZEROS), ir.VectorType(_INT, 8)
        starts = _spread(builder, builder.trunc(values[2], _INT))
        for first in (0, 8):
            half = builder.shuffle_vector(marks, marks, _indices(range(first, first + 8)))
            bits = builder.zext(builder.bitcast(half, ir.IntType(8)), n.type)
            row = builder.gep(table, [builder.mul(bits, n.type(8))])
            lanes = builder.load(row, align=1, typ=ir.VectorType(ir.IntType(8), 8))
            offsets = builder.shuffle_vector(starts, starts, _indices(range(8)))
            found = builder.add(builder.zext(lanes, eight), offsets)
            found = builder.add(found, _indices([first] * 8))
            address = builder.bitcast(builder.gep(data, [n]), eight.as_pointer())
            builder.store(found, address, align=4)
            n = builder.add(n, builder.ctpop(bits))
        return n

    signature = types.int64(out, types.int64, types.int64, _VECTOR)
    return (signature, generate) if out.dtype == types.int32 else None


@intrinsic
def at_least(_: Any, vector: Any, lowest: Any) -> Any:
    """NaN stays."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        floor = _spread(builder, values[1])
        return builder.select(builder.fcmp_ordered("<", values[0], floor), floor, values[0])

    return _VECTOR(_VECTOR, types.float32), generate


def _define(operation: Any, instruction: str) -> None:
    """Arithmetic of a vector with another, or with a float32 on its right."""

    @type_callable(operation)
    def typing(_: Any) -> Any:
        return lambda a, b: _VECTOR if a == _VECTOR and b in (_VECTOR, types.float32) else None

    @lower_builtin(operation, _Vector, types.Any)
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = (_spread(builder, value) for value in values)
        return getattr(builder, instruction)(*operands, flags=["contract"])


for _operation, _instruction in (
    (operator.add, "fadd"),
    (operator.mul, "fmul"),
    (operator.truediv, "fdiv"),
):
    _define(_operation, _instruction)


@helper
def list_nonzero(values: Array, out: Array) -> int:
    """List where `values` [K] are not 0, and return how many. `out` is padded to whole vectors."""
    n = 0
    for k in range(0, len(values), LANES):
        n = _append_nonzero(out, n, k, load(values, k))
    return n


@helper
def short_dot(a: Array, b: Array) -> float:
    sums = zeros()
    for k in range(0, len(a), LANES):
        sums = sums + load(a, k) * load(b, k)
    return total_of(sums)


@helper
def pick(a: Array, b: Array, target: float) -> int:
    """The first k at which the running sum of a b passes `target`.

    If rounding leaves the sum short, the last k with any real weight, or -1 if there is none.
    """
    total = ZERO
    for k in range(0, len(a), LANES):
        lane, passed = _scan(load(a, k) * load(b, k), target - total)
        if lane < LANES:
            return k + lane
        total += passed
    last = len(a) - 1
    while last >= 0 and not a[last] * b[last] > total * f32(2.0**-24):
        last -= 1
    return last
