"""The byte ranges that events touch, and for how long the DCache holds them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gpuasc.check.event_table import NONE, EventTable
from gpuasc.sorted_groups import expand, heads, merged, next_after, numbered, ranks, tails, windows
from gpuasc.spec.abi import UB_BLOCK
from gpuasc.spec.atomics import mode_dtype
from gpuasc.spec.dtypes import LIMITS, Array, is_float
from gpuasc.spec.events import Kind, S
from gpuasc.spec.ops import DMA_OPS

LINE = 64


@dataclass(frozen=True)
class Accesses:
    """Byte ranges, a row for each, in the trace's order. The DCache can stretch an access over several events."""

    event: Array
    start: Array  # the first byte
    end: Array  # one past the last byte
    earliest: Array  # the event at which it may read GM: for a cached load, the one that filled its line
    latest: Array  # the event by which it has written GM: for a cached store, the one that flushed its line

    def __getitem__(self, rows: Array) -> Accesses:
        event = self.event[rows]
        earliest, latest = (
            event if column is self.event else column[rows] for column in (self.earliest, self.latest)
        )
        return Accesses(event, self.start[rows], self.end[rows], earliest, latest)

    def __add__(self, other: Accesses) -> Accesses:
        if other.event.size == 0:
            return self
        both = Accesses(*map(np.append, vars(self).values(), vars(other).values()))
        return both[np.argsort(both.event, kind="stable")]


def _direct(events: Array, start: Array, end: Array) -> Accesses:
    return Accesses(events, start, end, events, events)


def without_padding(table: EventTable) -> Array:
    """Each event's size, less the identity elements that pad an atomic copy to a block: those change nothing."""
    copies = np.flatnonzero((table.kind == Kind.COPY_OUT) & (table.mode != 0))
    size = table.size
    for mode in np.unique(table.mode[copies]).tolist():
        dtype, events = mode_dtype(mode), copies[table.mode[copies] == mode]
        identity = (0, *((-np.inf, np.inf) if is_float(dtype) else LIMITS[dtype]))[mode >> 3]
        for _ in range(UB_BLOCK // dtype.itemsize - 1):
            events = events[size[events] > dtype.itemsize]
            at = table.value[events].astype(np.int64) + size[events] - dtype.itemsize
            last = windows(table.data, dtype.itemsize)[at].view(dtype)[:, 0]
            extreme = (
                is_float(dtype)
                and DMA_OPS[mode >> 3] != "add"
                and np.nextafter(dtype.type(identity), dtype.type(0))
            )
            events = events[(last == identity) | (last == (extreme or identity))]
            if events.size == 0:
                break
            if size is table.size:
                size = size.copy()
            size[events] -= dtype.itemsize
    return size


def in_ub(table: EventTable) -> Accesses:
    """The accesses to UB. A run of scalar ones is joined, or each would cut the tiles into more cells."""
    events = table.having(Kind.COPY_IN, Kind.COPY_OUT, Kind.UB_READ, Kind.UB_WRITE)
    start = np.where(
        table.kind[events] <= Kind.COPY_OUT, table.other[events].astype(np.int64), table.address[events]
    )
    found, scalar = _direct(events, start, start + table.size[events]), table.pipe[events] == S
    if not scalar.any():
        return found
    alone, others = found[scalar], np.flatnonzero((table.pipe != S) | (table.kind >= Kind.BARRIER))
    last = table.latest(others, alone.event)
    stretch = np.where(last == NONE, table.count + table.core[alone.event], last)
    key = (stretch << 16 | table.site[alone.event]) << 1 | (table.kind[alone.event] == Kind.UB_WRITE)
    first, start, end = merged(key, alone.start, alone.end)
    return found[~scalar] + _direct(alone.event[first], start, end)


def in_gm(table: EventTable, sizes: Array) -> tuple[Accesses, Accesses]:
    """Returns the accesses to GM, and the other bytes of each dirty line, which its write-back stores as well."""
    events = np.flatnonzero((table.kind > Kind.STORE) & (table.kind <= Kind.COPY_OUT))
    direct = _direct(events, table.address[events], table.address[events] + sizes[events])
    cached, stay = _cached(table)
    stores = table.kind[cached.event] == Kind.STORE
    neighbours = _neighbours(cached[stores], stay[stores])
    # A load of what the core has stored in this very line does not read GM.
    order = np.lexsort((cached.start, stay))
    run = heads(stay[order], cached.start[order], cached.end[order])
    last_store = np.maximum.accumulate(np.where(stores[order], np.arange(order.size), NONE))
    reaches_gm = np.empty(order.size, bool)
    reaches_gm[order] = stores[order] | (last_store < np.flatnonzero(run)[numbered(run)])
    earliest, latest = (
        np.where(stores, cached.event, cached.earliest),
        np.where(stores, cached.latest, cached.event),
    )
    return direct + Accesses(cached.event, cached.start, cached.end, earliest, latest)[reaches_gm], neighbours


def _cached(table: EventTable) -> tuple[Accesses, Array]:
    """A row for each cache line of each cached access, and the number of that line's stay in the cache.

    A stay lasts from the access that fills the line to the dcci, or the core's exit, that flushes it.
    """
    events = table.having(Kind.LOAD, Kind.STORE)
    start, end, span = table.address[events], table.address[events] + table.size[events], table.count + 1
    row, line = expand(start // LINE, (end - 1) // LINE - start // LINE + 1)
    events, start, end = (
        events[row],
        np.maximum(start[row], line * LINE),
        np.minimum(end[row], (line + 1) * LINE),
    )

    flushes = table.having(Kind.DCCI, Kind.EXIT)
    entire = (table.address[flushes] == NONE) | (table.kind[flushes] == Kind.EXIT)
    single, base = flushes[~entire], table.core[events] * span
    flush = next_after(table.when(flushes[entire]), base + events, base + table.count) - base
    lines = np.append(line, table.address[single] // LINE)
    slot = ranks(table.core[np.append(events, single)] * (table.bases[-1] // LINE + 1) + lines) * span
    base = slot[: events.size]
    flush = next_after(slot[events.size :] + single, base + events, base + flush) - base
    _, first, stay = np.unique(base + flush, return_index=True, return_inverse=True)
    return Accesses(events, start, end, events[first][stay], flush), stay


def _neighbours(stores: Accesses, stay: Array) -> Accesses:
    """The bytes of each dirty line that its core did not store."""
    row, start, end = merged(stay, stores.start, stores.end)
    stay, line = stay[row], start // LINE * LINE
    first, last = heads(stay), tails(stay)
    if row.size:
        row = np.minimum.reduceat(row, np.flatnonzero(first))[numbered(first)]
    owner = stores[np.append(row, row[last])]
    gap_start = np.append(np.where(first, line, np.roll(end, 1)), end[last])
    gap_end = np.append(start, line[last] + LINE)
    return Accesses(owner.event, gap_start, gap_end, owner.earliest, owner.latest)[gap_start < gap_end]
