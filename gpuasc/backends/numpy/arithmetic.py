"""Turns an IR expression into a function of a frame.

A frame holds the variables of a group of cores. Each is an array with an element for each core, or one scalar for
all.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gpuasc.backends.numpy import combine
from gpuasc.lang import ir
from gpuasc.spec.dtypes import FLOAT32, INT64, LIMITS, UINT64, DType, bits, is_float

Frame: TypeAlias = dict[ir.Var, Any]
Evaluator: TypeAlias = Callable[[Frame], Any]

# In every frame. A slot is a resident core's place in UB and in the registers.
SLOT, BLOCK, BLOCK_NUM = (ir.Var(name, INT64) for name in ("slot", "block_idx", "block_num"))


class Address(NamedTuple):
    """The value of a pointer. All cores of a frame point into the same array."""

    array: int | ir.Ub  # the position of a kernel argument, or an array in UB
    at: Any


def _select(test: Any, then: Any, otherwise: Any) -> Any:
    return np.where(test, then, otherwise)[()]


def _range_length(start: Any, stop: Any, step: Any) -> Any:
    up = step > 0
    low, high = np.where(up, start, stop), np.where(up, stop, start)
    rounds = (high - low - 1).astype(UINT64) // abs(step).astype(UINT64) + 1
    return rounds * (low < high)


_PLAIN: dict[str, Callable[..., Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "//": np.floor_divide,
    "%": np.remainder, "&": operator.and_, "|": operator.or_, "^": operator.xor, "min": np.minimum,
    "max": np.maximum, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq,
    "!=": operator.ne, "and": operator.and_, "or": operator.or_, "not": operator.invert, "neg": np.negative,
    "~": operator.invert, "abs": np.absolute, "select": _select,
    "offset": lambda pointer, count: Address(pointer.array, pointer.at + count), "range_length": _range_length,
}  # fmt: skip


def _canonical(floats: Any) -> Any:
    return combine.canonical(np.asarray(floats))[()]


def _float_operation(name: str, dtype: DType) -> Callable[..., Any]:
    sign = 1 << (8 * dtype.itemsize - 1)
    if name in ("neg", "abs"):
        return lambda x: (bits(x) ^ sign if name == "neg" else bits(x) & (sign - 1)).view(dtype)
    if name in ("min", "max"):
        return lambda a, b: combine.step(name, *np.atleast_1d(a, b), None, False).reshape(
            np.broadcast(a, b).shape
        )[()]
    plain = _PLAIN[name]
    return lambda a, b: _canonical(plain(a, b))


def _shift(name: str, dtype: DType) -> Callable[..., Any]:
    # NumPy defines a shift by the whole width; the count must only not wrap on its way to a narrower type.
    shift, width = np.left_shift if name == "<<" else np.right_shift, 8 * dtype.itemsize
    return lambda value, count: shift(value, np.minimum(count.astype(UINT64), width).astype(dtype))


def _cast(source: DType, dtype: DType) -> Callable[..., Any]:
    if is_float(dtype):
        return lambda x: _canonical(x.astype(FLOAT32).astype(dtype))
    if not is_float(source):
        return lambda x: x.astype(dtype)
    low, high = LIMITS[dtype]

    def saturating(x: Any) -> Any:
        wide = np.nan_to_num(x.astype(FLOAT32).astype(np.float64))
        above = wide >= float(high)
        return np.where(above, dtype.type(high), np.where(above, 0, np.maximum(wide, low)).astype(dtype))[()]

    return saturating


def _operation(op: ir.Op) -> Callable[..., Any]:
    if isinstance(op.type, ir.Pointer) or op.name == "select":
        return _PLAIN[op.name]
    source, dtype = ir.dtype_of(op.operands[0]), op.type
    if op.name == "cast":
        return _cast(source, dtype)
    if op.name == "view":
        return lambda x: x.view(dtype)
    if op.name in ("<<", ">>"):
        return _shift(op.name, dtype)
    return _float_operation(op.name, dtype) if is_float(dtype) else _PLAIN[op.name]


def evaluator(expression: ir.Expr) -> Evaluator:
    match expression:
        case ir.Var():
            return operator.itemgetter(expression)
        case ir.Const(value):
            return lambda frame: value
        case ir.Ub():
            start = Address(expression, np.int64(0))
            return lambda frame: start
    if not expression.operands:
        return operator.itemgetter(BLOCK if expression.name == "block_idx" else BLOCK_NUM)
    operation, operands = _operation(expression), [evaluator(operand) for operand in expression.operands]
    if len(operands) == 2:
        left, right = operands
        return lambda frame: operation(left(frame), right(frame))
    return lambda frame: operation(*[operand(frame) for operand in operands])
