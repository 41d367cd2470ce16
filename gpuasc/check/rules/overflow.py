"""overflow: finite operands whose exact result lies outside the type."""

from __future__ import annotations

from typing import Any

import ml_dtypes
import numpy as np

from gpuasc.check.event_table import EventTable
from gpuasc.check.finding import Cause
from gpuasc.check.rules.adds import BATCH, numbers, subtracts
from gpuasc.sorted_groups import groups
from gpuasc.spec.dtypes import TYPES, Array, DType, is_float
from gpuasc.spec.events import Kind

OVERFLOW = Cause(
    "overflow", "warning", "{b} takes {place} out of the range of {dtype}: {old} {sign} {operand}",
    "a float becomes infinite or saturates; whether an integer copy wraps is not documented",
    "accumulate in a wider type",
)  # fmt: skip


def check_overflow(table: EventTable, types: Array) -> None:
    adds = np.flatnonzero(types)
    found = [np.zeros((2, 0), np.int64)]
    safe: dict[DType, bool] = {}
    for alike in map(adds.take, groups(table.size[adds] << 8 | types[adds])):
        dtype = TYPES[types[alike[0]]]
        if dtype not in safe:
            safe[dtype] = _copies_are_small(table, adds[types[adds] == types[alike[0]]], dtype)
        if safe[dtype]:
            continue
        count = int(table.size[alike[0]]) // dtype.itemsize
        for events in np.array_split(alike, min(alike.size, 1 + alike.size * count // BATCH)):
            start = table.address[events]
            old, operand = (numbers(table, events, start, count, dtype, old) for old in (True, False))
            over = _overflows(old, operand, subtracts(table, events)[:, None])
            if over.any():
                found.append(np.stack([events, start + over.argmax(1) * dtype.itemsize])[:, over.any(1)])
    events, start = np.concatenate(found, 1)

    def words(at: int) -> dict[str, Any]:
        event, dtype = events[at : at + 1], TYPES[types[events[at]]]
        old, operand = (
            numbers(table, event, start[at : at + 1], 1, dtype, old)[0, 0] for old in (True, False)
        )
        sign = "-" if subtracts(table, event)[0] and not is_float(dtype) else "+"
        return {"dtype": dtype, "old": old, "sign": sign, "operand": operand}

    table.report(OVERFLOW, None, events, start, start + (types[events] & 15), words=words)


def _copies_are_small(table: EventTable, events: Array, dtype: DType) -> bool:
    """Whether these are all copies, and no number in or between their data is beyond half of the type's range."""
    if (table.kind[events] != Kind.COPY_OUT).any():
        return False
    start = table.value[events].astype(np.int64)
    data = table.data[start.min() : (start + 2 * (-(-table.size[events] // 8) * 8)).max()]
    signed, sign = data.view(f"i{dtype.itemsize}"), 1 << 8 * dtype.itemsize - 1
    if not is_float(dtype):
        return bool(-sign // 2 <= signed.min() and signed.max() < sign // 2)
    # The bits of floats of one sign are in the order of their magnitudes.
    half = int(np.array(ml_dtypes.finfo(dtype).max / 2, dtype).view(signed.dtype))
    return bool(signed.max() <= half and int(data.view(f"u{dtype.itemsize}").max()) - sign <= half)


def _overflows(old: Array, operand: Array, subtract: Array) -> Any:
    if is_float(old.dtype):
        over = ~np.isfinite(old + operand)
        if over.any():
            over &= np.isfinite(old) & np.isfinite(operand)
    elif old.dtype.kind == "u":  # an operand with its top bit set is a complement, and is meant to wrap
        over = np.where(subtract, operand > old, old + operand < old) & (operand >> 8 * old.itemsize - 1 == 0)
    else:
        over = (
            np.where(
                subtract, (old ^ operand) & (old ^ old - operand), ~(old ^ operand) & (old ^ old + operand)
            )
            < 0
        )
    return over
