"""The typing rules of docs/kernels.md: what an operation on two values means."""

from __future__ import annotations

import contextlib
import functools
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from gpuasc.errors import CompileError, KernelNotForChip, UsageError
from gpuasc.lang import ir
from gpuasc.lang.ir import BOOL, Const, Expr, Op, Pointer
from gpuasc.spec.casting import cast as cast_array
from gpuasc.spec.dtypes import (
    BFLOAT16,
    FLOAT16,
    FLOAT32,
    INT64,
    INTEGERS,
    LIMITS,
    SIGNED,
    UINT64,
    DType,
    is_float,
)

NUMBERS = (BOOL, *INTEGERS, FLOAT16, BFLOAT16, FLOAT32)
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_MOST_BITS = 4096  # in an intermediate constant; without a limit, 2**2**99 would hang the compiler


class Refusal(Exception):
    """Becomes a CompileError at the line being compiled."""

    becomes: type[CompileError] = CompileError


class ChipRefusal(Refusal):
    """The chip has no such call, op or type."""

    becomes = KernelNotForChip


@contextlib.contextmanager
def foreign_code() -> Iterator[None]:
    """Turns any exception into a Refusal. The methods of a user's own objects may raise anything."""
    try:
        yield
    except Exception as error:
        raise Refusal(f"{type(error).__name__}: {error}") from None


@dataclass(frozen=True, eq=False)
class Static:
    """A Python object that is known at compile time. A number among these is a literal, and has no type yet."""

    object: Any


Value: TypeAlias = Expr | Static


def from_python(thing: Any) -> Value:
    """A NumPy scalar becomes a typed constant. Anything else stays a Python object."""
    if isinstance(thing, float):  # np.float64 too
        return Static(float(thing))
    return (
        Const(thing, thing.dtype)
        if isinstance(thing, np.generic) and thing.dtype in NUMBERS
        else Static(thing)
    )


def literal(value: Value) -> Any:
    """The Python number, or None if the value is not a literal."""
    return value.object if isinstance(value, Static) and isinstance(value.object, int | float) else None


def describe(value: Value) -> str:
    """What a message calls the value's type."""
    if not isinstance(value, Static):
        return "a store-atomic configuration" if value.type is ir.CONFIG else str(value.type)
    return "None" if value.object is None else f"a Python {type(value.object).__name__}"


def is_pointer(value: Value) -> bool:
    return not isinstance(value, Static) and isinstance(value.type, Pointer)


def number_type(value: Value) -> DType:
    """The type that a number has when no other operand suggests one."""
    if (number := literal(value)) is not None:
        if isinstance(number, bool | float):
            return BOOL if isinstance(number, bool) else FLOAT32
        return UINT64 if number >= 2**63 else INT64
    if isinstance(value, Static) or isinstance(value.type, Pointer) or value.type is ir.CONFIG:
        raise Refusal(f"a number is needed here, not {describe(value)}")
    return value.type


def promote(a: DType, b: DType) -> DType:
    """The type of an operation on these two types."""
    if a == b or BOOL in (a, b):
        return b if a == BOOL else a
    if is_float(a) or is_float(b):
        floating, other = (a, b) if is_float(a) else (b, a)
        return floating if other.itemsize == 1 else FLOAT32
    if a.kind == b.kind:
        return a if a.itemsize > b.itemsize else b
    signed, unsigned = (a, b) if a.kind == "i" else (b, a)
    return UINT64 if unsigned == UINT64 else SIGNED[max(signed.itemsize, 2 * unsigned.itemsize)]


def constant(number: Any, dtype: DType) -> Const:
    """The number as a constant of this type, which it must fit."""
    if dtype == BOOL:
        return Const(np.bool_(number), BOOL)
    try:
        return Const(cast_array(np.array(number, object), dtype, "the constant")[()], dtype)
    except UsageError as error:
        raise Refusal(error.message) from None


def _fits(number: Any, dtype: DType) -> bool:
    if dtype == BOOL or (isinstance(number, float) and not is_float(dtype)):
        return isinstance(number, bool)
    try:
        constant(number, dtype)
    except Refusal:
        return False
    return True


def common_type(*values: Value) -> DType:
    """The type in which to combine these values. Literals take the type of the typed values, if they fit it."""
    typed = [number_type(value) for value in values if literal(value) is None]
    dtype = functools.reduce(promote, typed, BOOL)
    for value in values:
        if (number := literal(value)) is not None and not _fits(number, dtype):
            dtype = FLOAT32 if is_float(dtype) else promote(dtype, number_type(value))
    return dtype


def convert(value: Value, dtype: DType) -> Expr:
    """An implicit conversion: integers wrap, a literal must fit, and a float never becomes an integer."""
    source = number_type(value)
    if isinstance(value, Static):
        return constant(value.object, dtype)
    if is_float(source) and not is_float(dtype):
        raise Refusal(f"{dtype} is needed here, not {source}; convert it with np.{dtype}(...)")
    return value if source == dtype else Op("cast", (value,), dtype)


def cast(value: Value, dtype: DType) -> Expr:
    """An explicit conversion, such as np.int32(x): integers wrap, and floats stop at the type's limits."""
    if dtype not in NUMBERS:
        raise Refusal(f"an AI Core has no {dtype}" + ("; use float32" if is_float(dtype) else ""))
    source, number = number_type(value), literal(value)
    if dtype == BOOL:
        return settle(truth(value))
    if number is not None and not is_float(dtype) and abs(number) < float("inf"):
        low, high = LIMITS[dtype]
        whole = min(max(int(number), low), high) if isinstance(number, float) else number
        return constant((whole - low) % (high - low + 1) + low, dtype)
    if is_float(source) and not is_float(dtype):
        return Op("cast", (settle(value),), dtype)
    return convert(value, dtype)


def settle(value: Value) -> Expr:
    """Gives a literal its default type, so that a variable can hold it. Other values stay as they are."""
    return constant(value.object, number_type(value)) if isinstance(value, Static) else value


def integer(value: Value, role: str) -> Expr:
    """The value as an int64. `role` is what a message calls it."""
    if is_float(number_type(value)):
        raise Refusal(f"{role} must be an integer, not {describe(value)}")
    return convert(value, INT64)


def truth(value: Value) -> Value:
    """The value as a condition: a bool, or a Static if the answer is known already."""
    if isinstance(value, Static) and isinstance(value.object, int | float | str | tuple | None):
        return Static(bool(value.object))
    return value if number_type(value) == BOOL else binary("!=", value, Static(0))


_FOLDS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "//": operator.floordiv,
    "%": operator.mod, "**": operator.pow, "&": operator.and_, "|": operator.or_, "^": operator.xor,
    "<<": operator.lshift, ">>": operator.rshift, "<": operator.lt, "<=": operator.le, ">": operator.gt,
    ">=": operator.ge, "==": operator.eq, "!=": operator.ne, "min": min, "max": max,
}  # fmt: skip


def _fold(name: str, a: Any, b: Any) -> Static:
    """Works out an operation on two literals, as Python would."""
    try:
        if name in ("**", "<<") and isinstance(b, int) and b > _MOST_BITS:
            raise OverflowError
        if (
            name == "**"
            and isinstance(a, int)
            and isinstance(b, int)
            and max(0, a.bit_length() - 1) * b > _MOST_BITS
        ):
            raise OverflowError
        result = b if name in ("min", "max") and b != b else _FOLDS[name](a, b)
        if isinstance(result, int) and result.bit_length() > _MOST_BITS:
            raise OverflowError
    except ZeroDivisionError:
        raise Refusal("division by zero") from None
    except OverflowError:
        raise Refusal(f"this constant is too large: over {_MOST_BITS:,} bits, or beyond a float") from None
    except (TypeError, ValueError) as error:
        raise Refusal(str(error)) from None
    return Static(result)


def binary(name: str, a: Value, b: Value) -> Value:
    if isinstance(a, Static) and isinstance(b, Static):
        if (
            name in ("==", "!=")
            and not isinstance(a.object, np.ndarray)
            and not isinstance(b.object, np.ndarray)
        ):
            with foreign_code():
                return Static(bool(_FOLDS[name](a.object, b.object)))  # types and strings too
        if literal(a) is not None and literal(b) is not None:
            return _fold(name, a.object, b.object)
    if is_pointer(a) or is_pointer(b):
        return _move_pointer(name, a, b)
    dtype = common_type(a, b)
    if name == "**":
        raise Refusal("** works on constants only; multiply, or use << for a power of two")
    if name in COMPARISONS:
        return _compare(name, a, b, dtype)
    if is_float(dtype) and name not in ("+", "-", "*", "/", "min", "max"):
        raise Refusal(f"{name} needs integers, not {dtype}")
    if name in ("<<", ">>"):
        dtype = INT64 if number_type(a) == BOOL else number_type(a)
        return Op(name, (convert(a, dtype), integer(b, "a shift count")), dtype)
    if name == "/" and not is_float(dtype):
        dtype = FLOAT32
    elif dtype == BOOL and name not in ("&", "|", "^"):
        dtype = INT64
    elif dtype == UINT64 and name in ("+", "-", "*", "&", "|", "^"):
        return Op(name, (cast(a, dtype), cast(b, dtype)), dtype)  # x + -1 wraps to the right answer
    return Op(name, (convert(a, dtype), convert(b, dtype)), dtype)


def _move_pointer(name: str, a: Value, b: Value) -> Expr:
    pointer, count = (b, a) if name == "+" and is_pointer(b) else (a, b)
    if name not in ("+", "-") or is_pointer(count):
        raise Refusal(
            f"{name} does not work on these pointers; use p[i] for an element, or p + n to move one"
        )
    assert not isinstance(pointer, Static)
    distance = integer(count, "an index")
    return Op("offset", (pointer, distance if name == "+" else Op("neg", (distance,), INT64)), pointer.type)


def _compare(name: str, a: Value, b: Value, dtype: DType) -> Expr:
    """Compares by true value: a negative number is less than every uint64, which a cast alone would get wrong."""
    if dtype != UINT64:
        return Op(name, (convert(a, dtype), convert(b, dtype)), BOOL)
    result = Op(name, (cast(a, dtype), cast(b, dtype)), BOOL)
    for side, when_negative in ((a, _FOLDS[name](0, 1)), (b, _FOLDS[name](1, 0))):
        if number_type(side).kind == "i" and (literal(side) is None or literal(side) < 0):
            negative = settle(binary("<", side, Static(0)))
            result = Op("select", (negative, constant(when_negative, BOOL), result), BOOL)
    return result


def unary(name: str, value: Value) -> Value:
    """An operation on one value. `name` is neg, +, ~, abs or not."""
    if name == "not":
        value = truth(value)
        return Static(not value.object) if isinstance(value, Static) else Op("not", (value,), BOOL)
    dtype = number_type(value)
    if name == "~" and is_float(dtype):
        raise Refusal(f"~ needs an integer, not {dtype}")
    if isinstance(value, Static):
        number = value.object + 0 if dtype == BOOL else value.object
        return Static(
            -number if name == "neg" else ~number if name == "~" else abs(number) if name == "abs" else number
        )
    operand = convert(value, INT64 if dtype == BOOL else dtype)
    return operand if name == "+" else Op(name, (operand,), operand.type)


def merged_type(values: list[Value], subject: str) -> ir.Type:
    """The type that holds whichever of these values arrives."""
    special = [v.type for v in values if not isinstance(v, Static) and (is_pointer(v) or v.type is ir.CONFIG)]
    if len(special) == len(values) and len(set(special)) == 1:
        return special[0]
    if special or any(isinstance(value, Static) and literal(value) is None for value in values):
        kinds = " or ".join(dict.fromkeys(map(describe, values)))
        raise Refusal(f"{subject} depends on the path taken, and no one type holds {kinds}")
    return common_type(*values)


def conform(value: Value, kind: ir.Type) -> Expr:
    """The value as the type that `merged_type` chose."""
    return settle(value) if isinstance(kind, Pointer) or kind is ir.CONFIG else convert(value, kind)
