"""What the cores of one launch did, in the order in which it reached memory.

Engines write it and the checker reads it. gpuasc/spec/events.py says what its events mean.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from gpuasc.sorted_groups import expand, heads, numbered, tails
from gpuasc.spec import abi
from gpuasc.spec.abi import MOST_SITES
from gpuasc.spec.dtypes import UINT8, UINT64, Array
from gpuasc.spec.events import Flag, Kind, S, Site

EVENT = abi.EVENT.dtype

MOST_EVENTS, LARGEST_LIMIT = 1 << 23, 1 << 26  # in one launch: by default, and on request
DATA_PER_EVENT = 64  # bytes of copied data that a trace may hold, for each event that it may
THREAD_BYTES_PER_EVENT = 128  # of memory that following SIMT threads may take, likewise
_SPARE_EVENTS = 1 << 21  # more than an engine adds between two calls of `make_room`
_KEPT_ROUNDS = 6
_LONG_STRETCH = 256  # events
_MIX = 0x9E3779B97F4A7C15


def kinds(column: Array, *wanted: Kind) -> Array:
    table = np.zeros(len(Kind), bool)
    table[list(wanted)] = True
    found: Array = table[column]
    return found


class ThreadClashes(NamedTuple):
    """What the native engine saw of a launch's SIMT threads. spec/threads.py explains the fields."""

    clashes: Array
    habits: Array  # by site
    needed_bytes: int


class Trace:
    """Once it is `full` it takes nothing more, and what it has is the start of the launch."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        # Only the pages in use cost memory.
        self.buffer = np.empty(2 * limit + _SPARE_EVENTS, EVENT)
        self.data = np.empty(DATA_PER_EVENT * limit + 8, UINT8)
        self.count = self.data_bytes = 0
        self.merged = 0  # accesses that have no event of their own, because another's range includes them
        self.full = False
        self.lost_events = self.lost_bytes = 0  # at most this much came after it was full
        self.sites: list[Site] = []
        # Each site's line as the native engine knows it. In a Python kernel, that is not the line of the source.
        self.engine_lines: Array = np.empty(0, np.int32)
        self.thread_clashes: ThreadClashes | None = None
        self._numbers: dict[Site, int] = {}
        self._tidy_at = limit

    @property
    def events(self) -> Array:
        return self.buffer[: self.count]

    def take_events(self) -> Array:
        """Hands the events over for good, so that their memory is freed as soon as the caller is done with them."""
        events, self.buffer = self.events, np.empty(0, EVENT)
        return events

    def add(self, site: Site, cores: Array, kind: Kind, pipe: Any = S, **fields: Any) -> None:
        """An event for each of these cores."""
        if site not in self._numbers:
            self._numbers[site] = len(self.sites)
            self.sites.append(site)
        self.full |= self.count + cores.size > self.buffer.size or len(self.sites) > MOST_SITES
        if self.full:
            self.lost_events += cores.size
            return
        events = self.buffer[self.count : self.count + cores.size]
        events.view(UINT64)[:] = 0
        for name, value in {
            "core": cores,
            "site": self._numbers[site],
            "kind": kind,
            "pipe": pipe,
            **fields,
        }.items():
            events[name] = value
        self.count += cores.size
        self.make_room()

    def keep(self, *parts: Array) -> Array:
        """Adds row i of each part to `data`, in whole words, and says where each i starts."""
        count, length = parts[0].shape
        pitch = -(-length // 8) * 8
        start, end = self.data_bytes, self.data_bytes + count * pitch * len(parts)
        self.full |= end > self.data.size - 8
        if not self.full:
            for number, part in enumerate(parts):
                self.data[start:end].reshape(count, len(parts), pitch)[:, number, :length] = part
            self.data_bytes = end
        else:
            self.lost_bytes += end - start
        return np.arange(start, end, pitch * len(parts))

    def make_room(self) -> None:
        if self.count > self._tidy_at and not self.full:
            self.finish()
            self._tidy_at = max(self.limit, self.count + self.limit // 2)

    def finish(self) -> None:
        """Drops repeated polls, and applies the limit to what is left."""
        if (repeats := _repeated_rounds(self.events)).size:
            kept = np.delete(self.events.view((np.void, EVENT.itemsize)), repeats).view(EVENT)
            self.count = kept.size
            self.buffer[: self.count] = kept
        if self.count > self.limit:
            self.lost_events += self.count - self.limit
            self.count, self.full = self.limit, True


def _repeated_rounds(events: Array) -> Array:
    """The middle rounds of loops that do the same thing every time and change nothing that others can see."""
    kind, core = events["kind"].copy(), events["core"].copy()
    active = kinds(kind, Kind.STORE, Kind.STORE_DEV, Kind.COPY_OUT, Kind.ARRIVE, Kind.PASS, Kind.EXIT)
    active |= (kind == Kind.ATOMIC) & (events["flags"] & Flag.UNCHANGED == 0)
    # NumPy sorts narrow integers by radix, which is quicker.
    by_core = np.argsort(core.astype(np.min_scalar_type(core.max(initial=0))), kind="stable")
    active = active[by_core]
    first = np.flatnonzero(heads(core[by_core]) | active | np.roll(active, 1))
    if first.size == 0:
        return first
    # Only a stretch with several reads of GM can be a wait. Any other is worth searching only if it is very long.
    reads = kinds(kind, Kind.LOAD, Kind.LOAD_DEV, Kind.ATOMIC, Kind.COPY_IN)[by_core]
    lengths = np.diff(first, append=by_core.size)
    searched = (np.add.reduceat(reads, first, dtype=np.int32) > _KEPT_ROUNDS) | (lengths > _LONG_STRETCH)
    stretch, positions = expand(first[searched], lengths[searched])
    chosen, signature = by_core[positions], stretch.astype(UINT64)
    words = events.view(UINT64).reshape(-1, 5)
    for column in (0, 1, 2, 4):  # all but `value`
        signature = (signature ^ signature >> 29) * _MIX + words[chosen, column]
    order = np.argsort(signature, kind="stable")
    period = np.zeros(order.size, np.int64)  # how far back the same event is
    period[order[1:]] = np.diff(order) * ~heads(signature[order])[1:]
    starts = heads(period)
    first, last, run = np.flatnonzero(starts), np.flatnonzero(tails(period)), numbered(starts)
    width = np.maximum(period[first], 1)
    spare = ((last - first + 1) // width + 1 - _KEPT_ROUNDS) * width * (period[first] != 0)
    offset = np.arange(order.size) - (first + width)[run]
    dropped: Array = chosen[(offset >= 0) & (offset < spare[run])]
    return dropped
