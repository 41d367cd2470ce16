"""The operands and old values of atomic adds, scalar or by copy, as numbers."""

from __future__ import annotations

import numpy as np

from gpuasc.check.event_table import EventTable
from gpuasc.check.roles import Roles
from gpuasc.sorted_groups import windows
from gpuasc.spec.atomics import DMA_DTYPES
from gpuasc.spec.dtypes import TYPE_CODES, UINT8, UNSIGNED, Array, DType, is_float
from gpuasc.spec.events import Kind
from gpuasc.spec.ops import OPS

BATCH = 1 << 18  # elements to hold at once

_BY_MODE = np.zeros(256, UINT8)
_BY_MODE[1 : 1 + len(DMA_DTYPES)] = [TYPE_CODES[dtype] for dtype in DMA_DTYPES]


def add_types(table: EventTable, roles: Roles) -> Array:
    """For each event, the code of the type that it adds in, or 0."""
    codes: Array = np.where(
        roles.scalar_sums, table.type, _BY_MODE[table.mode] * (table.kind == Kind.COPY_OUT)
    )
    return codes


def subtracts(table: EventTable, events: Array) -> Array:
    found: Array = (table.kind[events] == Kind.ATOMIC) & (table.mode[events] == OPS.index("sub"))
    return found


def numbers(
    table: EventTable, events: Array, start: Array, count: int, dtype: DType, old: bool = False
) -> Array:
    """A row of `count` elements for each event, from its GM address `start` on. A float sub adds the negative."""
    copies = table.kind[events] == Kind.COPY_OUT
    if copies.all():
        return _copied(table, events, start, count, dtype, old)
    rows = np.empty((events.size, count), dtype)
    rows[~copies, 0] = (
        (table.other if old else table.value)[events[~copies]].astype(UNSIGNED[dtype.itemsize]).view(dtype)
    )
    if is_float(dtype) and not old:
        rows[subtracts(table, events)] *= -1
    rows[copies] = _copied(table, events[copies], start[copies], count, dtype, old)
    return rows


def _copied(table: EventTable, events: Array, start: Array, count: int, dtype: DType, old: bool) -> Array:
    at = table.value[events].astype(np.int64) + start - table.address[events]
    if old:
        at += -(-table.size[events] // 8) * 8
    rows: Array = windows(table.data, count * dtype.itemsize)[at].view(dtype)
    return rows
