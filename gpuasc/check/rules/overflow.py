"""overflow: finite operands whose exact result lies outside the type."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpuasc.check.event_table import EventTable
from gpuasc.check.finding import Cause
from gpuasc.check.rules.adds import BATCH, numbers, subtracts
from gpuasc.sorted_groups import groups
from gpuasc.spec.dtypes import TYPES, Array, is_float

OVERFLOW = Cause(
    "overflow", "warning", "{b} takes {place} out of the range of {dtype}: {old} {sign} {operand}",
    "a float becomes infinite or saturates; whether an integer copy wraps is not documented",
    "accumulate in a wider type",
)  # fmt: skip


def check_overflow(table: EventTable, types: Array) -> None:
    adds = np.flatnonzero(types)
    found = [np.zeros((2, 0), np.int64)]
    for alike in map(adds.take, groups(table.size[adds] << 8 | types[adds])):
        dtype = TYPES[types[alike[0]]]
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
