"""The byte ranges that events touch, and for how long the DCache holds them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gpuasc.arrays import expand, heads, merged, next_after, numbered, ranks, tails, windows
from gpuasc.backends.trace import kinds
from gpuasc.check.event_table import NONE, Scene
from gpuasc.spec.abi import UB_BLOCK
from gpuasc.spec.atomics import mode_dtype
from gpuasc.spec.dtypes import LIMITS, Array, is_float
from gpuasc.spec.events import Flag, Kind, S
from gpuasc.spec.ops import DMA_OPS, OPS

LINE = 64
# What completes an access to GM: being issued, a data barrier, or for a copy a sync with its pipe (2 or 3).
ISSUED, WRITTEN = 0, 1


@dataclass(frozen=True)
class Accesses:
    """In the trace's order. An access reads GM as early as the event `begins`, and writes it as late as `ends`."""

    event: Array
    start: Array
    end: Array
    begins: Array
    ends: Array

    def __getitem__(self, rows: Array) -> Accesses:
        return Accesses(*(column[rows] for column in vars(self).values()))

    def __add__(self, other: Accesses) -> Accesses:
        both = Accesses(*map(np.append, vars(self).values(), vars(other).values()))
        return both[np.argsort(both.event, kind="stable")]


def _direct(events: Array, start: Array, end: Array) -> Accesses:
    return Accesses(events, start, end, events, events)


class Roles:
    """What each event is to the other cores."""

    def __init__(self, scene: Scene) -> None:
        kind, everything = scene.kind, np.arange(scene.count)
        atomic, waits = kind == Kind.ATOMIC, scene.fact("waits", everything)
        used = atomic & ~scene.fact("discards", everything)
        self.cached = kind <= Kind.STORE
        self.looks = (kind == Kind.LOAD_DEV) & ~_starts_an_update(scene) | used & (
            scene.flags & Flag.UNCHANGED != 0
        )  # past the DCache
        self.writes = kinds(kind, Kind.STORE, Kind.STORE_DEV, Kind.COPY_OUT) | atomic & ~self.looks
        self.combines = atomic | (kind == Kind.COPY_OUT) & (scene.mode != 0)
        self.scalar_sums = atomic & np.isin(scene.mode, (OPS.index("add"), OPS.index("sub")))
        refreshes, cached_load = scene.fact("refreshes", everything), kind == Kind.LOAD
        self.spins = waits & cached_load & scene.fact("endless", everything) & ~refreshes
        self.polls = waits & (self.looks | (kind == Kind.COPY_IN) | cached_load & refreshes)
        # The old value of a float sum is nobody's signal, and would hide that the adds are unordered.
        float_sum = self.scalar_sums & (scene.type >> 4 >= 3) & ~waits
        self.acquires = self.looks | used & ~float_sum | self.polls | self.spins
        # Taking a lock is ordered after the store that gave it up. A ticket is not so after its counter's clear.
        self.takes = used & (waits | np.isin(scene.mode, (OPS.index("cas"), OPS.index("exch"))))
        self.stage = np.where(self.writes & ~used & (scene.pipe == S), WRITTEN, scene.pipe)


def _starts_an_update(scene: Scene) -> Array:
    """The uncached loads whose value their core stores back. Load, add and store is not atomic, and is no signal."""
    found = np.zeros(scene.count, bool)
    if any(site.updates for site in scene.sites):
        events = scene.having(Kind.LOAD_DEV, Kind.STORE_DEV)
        events = events[np.lexsort((scene.address[events], scene.core[events]))]
        stored_next = np.roll(scene.kind[events] == Kind.STORE_DEV, -1) & ~tails(
            scene.core[events], scene.address[events]
        )
        found[events] = stored_next & scene.fact("updates", events)
    return found


def without_padding(scene: Scene) -> Array:
    """Each event's size, less the identity elements that pad an atomic copy to a block: those change nothing."""
    size = scene.size.copy()
    copies = np.flatnonzero((scene.kind == Kind.COPY_OUT) & (scene.mode != 0))
    for mode in np.unique(scene.mode[copies]).tolist():
        dtype, events = mode_dtype(mode), copies[scene.mode[copies] == mode]
        identity = (0, *((-np.inf, np.inf) if is_float(dtype) else LIMITS[dtype]))[mode >> 3]
        for _ in range(UB_BLOCK // dtype.itemsize - 1):
            events = events[size[events] > dtype.itemsize]
            at = scene.value[events].astype(np.int64) + size[events] - dtype.itemsize
            last = windows(scene.data, dtype.itemsize)[at].view(dtype)[:, 0]
            extreme = (
                is_float(dtype)
                and DMA_OPS[mode >> 3] != "add"
                and np.nextafter(dtype.type(identity), dtype.type(0))
            )
            events = events[(last == identity) | (last == (extreme or identity))]
            size[events] -= dtype.itemsize
    return size


def in_ub(scene: Scene) -> Accesses:
    """Scalar accesses with nothing else between them are joined, or each would cut the tiles into more cells."""
    events = scene.having(Kind.COPY_IN, Kind.COPY_OUT, Kind.UB_READ, Kind.UB_WRITE)
    start = np.where(
        scene.kind[events] <= Kind.COPY_OUT, scene.other[events].astype(np.int64), scene.address[events]
    )
    found, scalar = _direct(events, start, start + scene.size[events]), scene.pipe[events] == S
    if not scalar.any():
        return found
    alone, others = found[scalar], np.flatnonzero((scene.pipe != S) | (scene.kind >= Kind.BARRIER))
    last = scene.latest(others, alone.event)
    stretch = np.where(last == NONE, scene.count + scene.core[alone.event], last)
    key = (stretch << 16 | scene.site[alone.event]) << 1 | (scene.kind[alone.event] == Kind.UB_WRITE)
    first, start, end = merged(key, alone.start, alone.end)
    return found[~scalar] + _direct(alone.event[first], start, end)


def in_gm(scene: Scene, sizes: Array) -> tuple[Accesses, Accesses]:
    """The accesses; and the other bytes of each dirty line, which its write-back stores as well."""
    events = np.flatnonzero((scene.kind > Kind.STORE) & (scene.kind <= Kind.COPY_OUT))
    direct = _direct(events, scene.address[events], scene.address[events] + sizes[events])
    cached, stay = _cached(scene)
    stores = scene.kind[cached.event] == Kind.STORE
    neighbours = _neighbours(cached[stores], stay[stores])
    # A load of what the core has stored in this very line does not read GM.
    order = np.lexsort((cached.start, stay))
    run = heads(stay[order], cached.start[order], cached.end[order])
    last_store = np.maximum.accumulate(np.where(stores[order], np.arange(order.size), NONE))
    reaches_gm = np.empty(order.size, bool)
    reaches_gm[order] = stores[order] | (last_store < np.flatnonzero(run)[numbered(run)])
    begins, ends = np.where(stores, cached.event, cached.begins), np.where(stores, cached.ends, cached.event)
    return direct + Accesses(cached.event, cached.start, cached.end, begins, ends)[reaches_gm], neighbours


def _cached(scene: Scene) -> tuple[Accesses, Array]:
    """A row for each line of each cached access, from the line's fill to its flush; and a number for each such stay."""
    events = scene.having(Kind.LOAD, Kind.STORE)
    start, end, span = scene.address[events], scene.address[events] + scene.size[events], scene.count + 1
    row, line = expand(start // LINE, (end - 1) // LINE - start // LINE + 1)
    events, start, end = (
        events[row],
        np.maximum(start[row], line * LINE),
        np.minimum(end[row], (line + 1) * LINE),
    )

    flushes = scene.having(Kind.DCCI, Kind.EXIT)
    entire = (scene.address[flushes] == NONE) | (scene.kind[flushes] == Kind.EXIT)
    single, base = flushes[~entire], scene.core[events] * span
    flush = next_after(scene.when(flushes[entire]), base + events, base + scene.count) - base
    lines = np.append(line, scene.address[single] // LINE)
    slot = ranks(scene.core[np.append(events, single)] * (scene.bases[-1] // LINE + 1) + lines) * span
    base = slot[: events.size]
    flush = next_after(slot[events.size :] + single, base + events, base + flush) - base
    _, first, stay = np.unique(base + flush, return_index=True, return_inverse=True)
    return Accesses(events, start, end, events[first][stay], flush), stay


def _neighbours(stores: Accesses, stay: Array) -> Accesses:
    row, start, end = merged(stay, stores.start, stores.end)
    stay, line = stay[row], start // LINE * LINE
    first, last = heads(stay), tails(stay)
    if row.size:
        row = np.minimum.reduceat(row, np.flatnonzero(first))[numbered(first)]
    owner = stores[np.append(row, row[last])]
    gap_start = np.append(np.where(first, line, np.roll(end, 1)), end[last])
    gap_end = np.append(start, line[last] + LINE)
    return Accesses(owner.event, gap_start, gap_end, owner.begins, owner.ends)[gap_start < gap_end]
