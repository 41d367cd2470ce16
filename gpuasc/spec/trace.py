"""What the cores of one launch did, in the order in which it reached memory.

Engines write it and the checker reads it. cuda_kernels/core/trace.h and engines/cpu/tracer.h have the same layouts.
"""

from __future__ import annotations

import enum
from typing import Any, NamedTuple

import numpy as np

from gpuasc.arrays import heads, numbered, tails
from gpuasc.errors import Location
from gpuasc.spec.dtypes import BFLOAT16, STORABLE, UINT8, UINT64, Array, DType


class Kind(enum.IntEnum):
    # Accesses. `address` and `bytes` say where; in UB the address is an offset.
    LOAD = 0  # through the DCache
    STORE = 1  # likewise; `value` holds its bits if it is VALUED
    LOAD_DEV = 2
    STORE_DEV = 3  # `value` holds its bits
    ATOMIC = 4  # `mode` is a position in OPS, `value` the operand and `other` the old value
    COPY_IN = 5  # one burst; `other` is its place in UB
    COPY_OUT = 6  # likewise; `value` is where its bytes are in `data`, and in a `mode` GM's old ones follow
    UB_READ = 7
    UB_WRITE = 8  # if `value` is not 0, that many lanes each come from the same lane of the call's reads
    # The rest have only `address`, which is:
    DCCI = 9  # 0 for every line, or else a place in GM
    MODE = 10  # the new DMA mode
    CONFIG = 11  # the store-atomic configuration, as a mode
    BARRIER = 12
    DATA_BARRIER = 13
    NOTIFY = 14  # a key that the WAIT has too; those below FLAG_KEYS are one-bit flags, and the others queue
    WAIT = 15
    BROADCAST = 16  # asc_sync_mte2 and its kin
    LOCK = 17  # the mutex
    UNLOCK = 18
    ARRIVE = 19  # the barrier between cores
    PASS = 20
    EXIT = 21


class Flag(enum.IntEnum):
    TENSOR_CALL = 1  # the compiler's automatic synchronisation sees it
    CONTINUES = 2  # the instruction of the core's previous access
    UNCHANGED = 4  # an atomic that left the same bits
    VALUED = 8  # a store whose bits are known; a copy whose bytes come from the host, not from UB
    UNDEFINED = 16  # padding of no stated value


PIPES = ("S", "V", "MTE2", "MTE3")
S, V, MTE2, MTE3, ALL = range(5)
FLAG_KEYS = 1024
OPS = ("add", "max", "min", "sub", "exch", "cas", "and", "or", "xor", "inc", "dec")

EVENT = np.dtype(
    [
        ("core", "u4"), ("site", "u2"), ("kind", "u1"), ("pipe", "u1"), ("mode", "u1"), ("type", "u1"),
        ("flags", "u1"), ("unused", "u1"), ("bytes", "u4"), ("address", "i8"), ("value", "u8"), ("other", "u8"),
    ]
)  # fmt: skip

# Bytes say nothing of the data that they hold, and have the code 0.
TYPE_CODES: dict[DType, int] = {
    dtype: (4 if dtype == BFLOAT16 else 1 + "iuf".index(dtype.kind)) << 4 | dtype.itemsize
    for dtype in STORABLE
} | {UINT8: 0}
TYPES = {code: dtype for dtype, code in TYPE_CODES.items()}

MOST_EVENTS, LARGEST_LIMIT = 1 << 22, 1 << 26  # in one launch: by default, and on request
DATA_PER_EVENT = 64  # bytes of copied data that a trace may hold, for each event that it may
MOST_SITES = 65535
_SPARE_EVENTS = 1 << 21  # more than an engine adds between two calls of `make_room`
_KEPT_ROUNDS = 6
_MIX = 0x9E3779B97F4A7C15


class Site(NamedTuple):
    location: Location
    callers: tuple[Location, ...] = ()  # of its function, innermost first
    discards: bool = False  # the result of its atomic
    updates: bool = False  # what it reads goes into an uncached store, and decides nothing
    waits: bool = False  # it reads a fixed place, and that decides whether a loop ends
    endless: bool = False  # no counter ends that loop
    refreshes: bool = False  # that loop has a dcci


def kinds(column: Array, *wanted: Kind) -> Array:
    table = np.zeros(len(Kind), bool)
    table[list(wanted)] = True
    found: Array = table[column]
    return found


class Trace:
    """Once it is `full` it takes nothing more, and what it has is the start of the launch."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        # Only the pages in use cost memory.
        self.buffer = np.empty(2 * limit + _SPARE_EVENTS, EVENT)
        self.data = np.empty(DATA_PER_EVENT * limit + 8, UINT8)
        self.count = self.data_bytes = 0
        self.full = False
        self.sites: list[Site] = []
        self._numbers: dict[Site, int] = {}
        self._tidy_at = limit

    @property
    def events(self) -> Array:
        return self.buffer[: self.count]

    def add(self, site: Site, cores: Array, kind: Kind, pipe: Any = S, **fields: Any) -> None:
        """An event for each of these cores."""
        if site not in self._numbers:
            self._numbers[site] = len(self.sites)
            self.sites.append(site)
        self.full |= self.count + cores.size > self.buffer.size or len(self.sites) > MOST_SITES
        if self.full:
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
            self.count, self.full = self.limit, True


def _repeated_rounds(events: Array) -> Array:
    """The middle rounds of loops that do the same thing every time and change nothing that others can see."""
    kind, core = events["kind"], events["core"]
    active = kinds(kind, Kind.STORE, Kind.STORE_DEV, Kind.COPY_OUT, Kind.ARRIVE, Kind.PASS, Kind.EXIT)
    active |= (kind == Kind.ATOMIC) & (events["flags"] & Flag.UNCHANGED == 0)
    by_core = np.argsort(
        core.astype(np.min_scalar_type(core.max(initial=0))), kind="stable"
    )  # by radix, if it can
    active = active[by_core]
    stretch = numbered(heads(core[by_core]) | active | np.roll(active, 1))
    long = np.bincount(stretch)[stretch] > _KEPT_ROUNDS + 1
    chosen, signature = by_core[long], stretch[long].astype(UINT64)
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
