"""What each atomic stores, for many addresses at once (`step`) and for many arrivals at one (`run`).

Callers hold `np.errstate(all="ignore")`: wrapping and overflow are results here.
"""

from __future__ import annotations

import itertools
import math
import operator
import struct
from collections.abc import Callable

import numpy as np

from gpuasc.spec.dtypes import FLOAT16, SIGNED, Array, DType, bits, is_float

HALF_MAX = 65504.0

UFUNCS: dict[str, np.ufunc] = {
    "add": np.add,
    "sub": np.subtract,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}


def _magnitude_mask(floats: Array) -> int:
    """All bits but the sign. This is also the canonical NaN, the one that CUDA's arithmetic gives."""
    return (1 << (8 * floats.itemsize - 1)) - 1


def has_nan(floats: Array) -> bool:
    if floats.itemsize == 2:
        return bool(np.isnan(floats).any())
    return math.isnan(np.maximum.reduce(floats, None, initial=0))  # the quickest way to find out


def canonical(floats: Array) -> Array:
    """Replace every NaN in place by the canonical one."""
    if has_nan(floats):
        bits(floats)[np.isnan(floats)] = _magnitude_mask(floats)
    return floats


def _mirror_negatives(integers: Array) -> Array:
    """Turn a float's bits into an integer of the same rank, with -0 below +0; and back again."""
    mirrored: Array = integers ^ ((integers >> (8 * integers.itemsize - 1)) & _magnitude_mask(integers))
    return mirrored


def ranked(op: str, floats: Array) -> Array:
    """Integers whose max or min picks the right float: a NaN is given the rank that always wins."""
    ranks = _mirror_negatives(floats.view(SIGNED[floats.itemsize]))
    top = _magnitude_mask(floats)
    ranks[np.isnan(floats)] = top if op == "max" else -top - 1
    return ranks


def unranked(ranks: Array, dtype: DType) -> Array:
    return canonical(_mirror_negatives(ranks).view(dtype))


def step(op: str, old: Array, value: Array, compare: Array | None, saturate: bool) -> Array:
    """The new value at each of several addresses."""
    dtype = old.dtype
    new: Array
    if op == "exch":
        return value
    if compare is not None:
        new = np.where(bits(old) == bits(compare), bits(value), bits(old))
        return new.view(dtype)
    if op == "inc":
        new = (old + 1) * (old < value)
    elif op == "dec":
        new = np.minimum(old - 1, value)  # unsigned, so 0 wraps to above any top
    elif not is_float(dtype):
        new = UFUNCS[op](old, value)
    elif op in ("min", "max"):
        new = unranked(UFUNCS[op](ranked(op, old), ranked(op, value)), dtype)
    else:
        new = canonical(UFUNCS[op](old, value))
    if saturate and dtype == FLOAT16:
        return np.nan_to_num(new, copy=False, nan=0.0, posinf=HALF_MAX, neginf=-HALF_MAX)
    return new


def reduce(op: str, target: Array, rows: Array) -> None:
    """Apply each row in turn to `target`, for add, min or max. The rows are scratch, and a sum's NaN stays raw."""
    ufunc = UFUNCS[op]
    if op != "add" and is_float(rows.dtype):
        target[:] = step(op, target, unranked(ufunc.reduce(ranked(op, rows)), rows.dtype), None, False)
    else:
        ufunc(target, rows[0], out=rows[0])
        ufunc.reduce(rows, 0, rows.dtype, target, initial=None)  # row by row, so it rounds after each


def run(op: str, chain: Array, compare: Array | None, saturate: bool) -> None:
    """Turn the arrivals at one address into the values that they leave, in place.

    `chain[0]` is the value there now, and the rest are operands. `compare` lines up with `chain`.
    """
    dtype = chain.dtype
    if compare is not None:
        _run_cas(bits(chain), bits(compare))
    elif op in ("inc", "dec"):
        _run_counter(op, chain)
    elif not is_float(dtype):
        UFUNCS[op].accumulate(chain, dtype=dtype, out=chain)
    else:
        if op in ("min", "max"):
            states = unranked(UFUNCS[op].accumulate(ranked(op, chain)), dtype)
        else:
            states = canonical(UFUNCS[op].accumulate(chain))
        if saturate and dtype == FLOAT16 and not np.isfinite(states).all():
            _run_one_by_one(chain, _saturating(op))
        else:
            chain[1:] = states[1:]


def _run_one_by_one(chain: Array, advance: Callable[[float, float], float]) -> None:
    chain[:] = np.fromiter(itertools.accumulate(chain.tolist(), advance), chain.dtype, chain.size)


def _run_cas(chain: Array, compare: Array) -> None:
    # On a lock nearly every attempt fails, so first jump from one success to the next.
    at = 0
    for _ in range(4):
        hits = compare[at + 1 :] == chain[at]
        if not hits.any():
            chain[at + 1 :] = chain[at]
            return
        success = at + 1 + int(hits.argmax())
        chain[at + 1 : success] = chain[at]
        at = success
    state = int(chain[at])
    attempts = zip(compare[at + 1 :].tolist(), chain[at + 1 :].tolist(), strict=True)
    states = [state := value if state == expected else state for expected, value in attempts]
    chain[at + 1 :] = np.array(states, chain.dtype)


def _run_counter(op: str, chain: Array) -> None:
    start, top = int(chain[0]), int(chain[1])
    if start <= top < 2**62 and (chain[1:] == top).all():
        steps = np.arange(chain.size)
        chain[:] = (start + steps if op == "inc" else start - steps) % (top + 1)
    elif op == "inc":
        _run_one_by_one(chain, lambda old, top: 0 if old >= top else old + 1)
    else:
        _run_one_by_one(chain, lambda old, top: top if old == 0 or old > top else old - 1)


def _saturating(op: str) -> Callable[[float, float], float]:
    """Saturation is not associative, so a run that meets it is followed in Python floats."""
    half = struct.Struct("e")
    wins = operator.gt if op == "max" else operator.lt

    def advance(old: float, value: float) -> float:
        if op == "add":
            new = old + value
        elif value == old == 0:
            new = value if wins(math.copysign(1, value), math.copysign(1, old)) else old
        else:
            new = old if wins(old, value) else value
        if math.isnan(new):
            return 0.0
        rounded: float = half.unpack(half.pack(min(max(new, -HALF_MAX), HALF_MAX)))[0]
        return rounded

    return advance
