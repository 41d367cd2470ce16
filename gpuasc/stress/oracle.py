"""Exact verdicts on what atomics did. It shares no code with the backends: floats go through float64 here.

Each judge returns None for a legal outcome, and otherwise says what is wrong.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


@dataclass(frozen=True)
class Updates:
    """Lane i did `op` on element `index[i]` with `value[i]`, starting from GM as in `initial`."""

    op: str
    initial: Array
    index: Array
    value: Array
    compare: Array | None = None


def _raw(array: Array) -> Array:
    return array.view(f"u{array.itemsize}")


def _is_float(array: Array) -> bool:
    return array.dtype.kind not in "iu"


def _narrow(wide: Array, like: Array) -> Array:
    result = wide.astype(like.dtype)
    _raw(result)[np.isnan(wide)] = 0x7FFFFFFF if like.itemsize == 4 else 0x7FFF
    return result


def stored(op: str, old: Array, value: Array, compare: Array | None) -> Array:
    """What each lane stores, given what it found."""
    if old.dtype.names and op not in ("exch", "cas"):  # a pair of floats, each half on its own
        return stored(op, old.view(old.dtype[0]), value.view(old.dtype[0]), None).view(old.dtype)
    result: Array = value.copy()
    if op == "cas":
        assert compare is not None
        failed = _raw(old) != _raw(compare)
        result[failed] = old[failed]
    elif op == "inc":
        result = (old + 1) * (old < value)
    elif op == "dec":
        result = np.minimum(old - 1, value)  # 0 - 1 wraps to the top of the type
    elif op in ("and", "or", "xor"):
        result = old & value if op == "and" else old | value if op == "or" else old ^ value
    elif op != "exch":
        a, b = (old.astype(np.float64), value.astype(np.float64)) if _is_float(old) else (old, value)
        if op in ("add", "sub"):
            # float64 has over twice the digits of float32, so rounding twice is the same as rounding once.
            result = a + b if op == "add" else a - b
        else:
            assert op in ("min", "max"), f"the oracle has no meaning for {op}"
            below = (a < b) | ((a == b) & np.signbit(a))
            result = np.where((b != b) | ((a == a) & (below == (op == "max"))), b, a)
        if _is_float(old):
            result = _narrow(result, old)
    return result


def _show(array: Array, at: int) -> str:
    return f"{array[at]} (bits {_raw(array)[at]:#x})" if _is_float(array) else str(array[at])


@np.errstate(all="ignore")
def judge_serial(updates: Updates, old: Array, final: Array) -> str | None:
    """Whether some serial order gives these old values and this final GM.

    See each lane as an edge from the value it found to the value it stored, and add an edge from each
    element's final value to its initial one. A serial order is then a closed trail over all the edges of an
    element, which exists exactly if every value is entered as often as it is left and the edges are connected.
    """
    if old.shape != updates.index.shape or final.shape != updates.initial.shape:
        return "the results have the wrong shape"
    element = np.concatenate([np.arange(final.size), updates.index])
    leaves = np.concatenate([final, old])
    enters = np.concatenate([updates.initial, stored(updates.op, old, updates.value, updates.compare)])
    by_leaving, by_entering = _sorted_by(element, _raw(leaves)), _sorted_by(element, _raw(enters))
    owner, left, entered = element[by_leaving], leaves[by_leaving], enters[by_entering]
    if (unequal := _raw(left) != _raw(entered)).any():
        at = int(unequal.argmax())
        if _raw(left)[at] < _raw(entered)[at]:
            return f"element {owner[at]}: {_show(left, at)} was seen more often than it was stored"
        return f"element {owner[at]}: {_show(entered, at)} was stored and then lost"
    is_new = np.ones(owner.size, bool)
    is_new[1:] = (owner[1:] != owner[:-1]) | (_raw(left)[1:] != _raw(left)[:-1])
    tail, head = np.empty((2, owner.size), np.intp)
    tail[by_leaving] = head[by_entering] = np.cumsum(is_new) - 1
    component = _components(int(is_new.sum()), tail, head)[tail]
    if (adrift := component != component[element]).any():
        at = int(adrift.argmax())
        return (
            f"element {element[at]}: lane {at - final.size} saw {_show(leaves, at)}, which no order reaches"
        )
    return None


def _sorted_by(major: Array, minor: Array) -> Array:
    """The order by both keys. Digits of 16 bits get NumPy's radix sort."""
    keys = [(key >> shift).astype(np.uint16) for key in (minor, major) for shift in _shifts(key)]
    return np.lexsort(keys)


def _shifts(key: Array) -> range:
    return range(0, int(key.max(initial=1)).bit_length(), 16)


def _components(count: int, tail: Array, head: Array) -> Array:
    """For each vertex, the least vertex connected to it."""
    root = np.arange(count)
    while tail.size:
        np.minimum.at(root, np.maximum(tail, head), np.minimum(tail, head))
        while not np.array_equal(jumped := root[root], root):
            root = jumped
        tail, head = root[tail], root[head]
        tail, head = tail[tail != head], head[tail != head]
    return root


@np.errstate(all="ignore")
def judge_final(updates: Updates, final: Array) -> str | None:
    """Whether GM is right, without old values. Raises ValueError for updates whose order could matter."""
    if final.shape != updates.initial.shape:
        return "the result has the wrong shape"
    if updates.op in ("exch", "cas"):
        return _judge_last_writer(updates, final)
    expected = _in_any_order(updates)
    if (wrong := _raw(final) != _raw(expected)).any():
        at = int(wrong.argmax())
        return f"element {at} is {_show(final, at)}, and every order gives {_show(expected, at)}"
    return None


def _judge_last_writer(updates: Updates, final: Array) -> str | None:
    index, initial = updates.index, _raw(updates.initial)
    if updates.compare is not None:
        _require((_raw(updates.compare) == initial[index]) & (_raw(updates.value) != initial[index]))
    legal = _raw(final) == initial
    legal[index] = False
    legal[index[_raw(updates.value) == _raw(final)[index]]] = True
    at = int(legal.argmin()) if legal.size else 0
    return None if legal.all() else f"element {at} is {_show(final, at)}, which no core left there"


def _require(order_cannot_matter: Any) -> None:
    if not np.all(order_cannot_matter):
        raise ValueError("these updates have more than one legal result; judge them by their old values")


def _in_any_order(updates: Updates) -> Array:
    op, initial, index, value = updates.op, updates.initial, updates.index, updates.value
    result = initial.copy()
    if op in ("inc", "dec"):
        top = int(value.max(initial=0))
        _require(top < 2**62 and (value == top).all() and (initial[index] <= top).all())
        count = np.bincount(index, minlength=initial.size)[index]
        result[index] = (initial[index].astype(np.int64) + (count if op == "inc" else -count)) % (top + 1)
    elif op in ("add", "sub") and _is_float(value):
        # Whole numbers whose magnitudes add up to no more than the significand holds are never rounded.
        wide, start = value.astype(np.float64), initial.astype(np.float64)
        sizes = np.bincount(index, np.abs(wide), initial.size) + np.abs(start)
        _require(sizes[index] <= 2.0 ** (ml_dtypes.finfo(value.dtype).nmant + 1))
        _require(
            (wide % 1 == 0)
            & (start[index] % 1 == 0)
            & (_raw(initial)[index] != _raw(-np.zeros(1, value.dtype)))
        )
        sums = np.bincount(index, wide if op == "add" else -wide, initial.size)
        result[index] = (start + sums)[index].astype(value.dtype)
    else:
        # Merge the operands of each element in pairs, halving their number each round.
        order = _sorted_by(index, np.zeros(index.size, np.uint8))
        index, value = index[order], value[order]
        parity = 0
        while (same := index[1:] == index[:-1]).any():
            first = np.flatnonzero(same[parity::2]) * 2 + parity
            value[first] = stored("add" if op == "sub" else op, value[first], value[first + 1], None)
            index, value, parity = np.delete(index, first + 1), np.delete(value, first + 1), 1 - parity
        result[index] = stored(op, initial[index], value, None)
    return result
