"""What each event is to the other cores: a signal, a poll, or a plain access."""

from __future__ import annotations

import numpy as np

from gpuasc.backends.trace import kinds
from gpuasc.check.event_table import EventTable
from gpuasc.sorted_groups import tails
from gpuasc.spec.dtypes import TYPES, Array, is_float
from gpuasc.spec.events import Flag, Kind, S
from gpuasc.spec.ops import OPS

# What completes an access to GM: being issued, a data barrier, or for a copy a sync with its pipe (2 or 3).
ISSUED, WRITTEN = 0, 1

IS_FLOAT = np.array([code in TYPES and is_float(TYPES[code]) for code in range(256)])  # by an event's type


def having_op(table: EventTable, *names: str) -> Array:
    """True for the scalar atomics with one of these ops."""
    found: Array = table.kind == Kind.ATOMIC
    if found.any():
        wanted = np.zeros(256, bool)
        wanted[[OPS.index(name) for name in names]] = True
        found &= wanted.take(table.mode)
    return found


class Roles:
    """Each attribute has an entry for every event."""

    def __init__(self, table: EventTable) -> None:
        kind, every = table.kind, slice(None)
        atomic, cached_load, uncached_load = kind == Kind.ATOMIC, kind == Kind.LOAD, kind == Kind.LOAD_DEV
        discards, refreshes = table.fact("discards", every), table.fact("refreshes", every)
        self.used = used = atomic & ~discards  # atomics whose result the kernel uses
        self.waits = waits = table.fact("waits", every)  # reads that decide whether their loop ends
        self.cached = kind <= Kind.STORE
        self.scalar_sums = having_op(table, "add", "sub")
        self.combines = atomic | (kind == Kind.COPY_OUT) & (table.mode != 0)

        # An atomic such as an add of 0 is a load by another name.
        self.only_reads = _at_sites_that_only_read(table)
        # These ops try to take something, and their result says whether they did.
        self.claims = used & having_op(table, "cas", "exch", "or", "and") & ~self.only_reads
        # Reads past the DCache, which includes atomics that found nothing to do.
        unchanged = table.flags & Flag.UNCHANGED != 0
        self.looks = uncached_load | used & unchanged & (waits | self.claims | self.only_reads)
        self.writes = kinds(kind, Kind.STORE, Kind.STORE_DEV, Kind.COPY_OUT) | atomic & ~self.looks

        # A spin is a poll through the DCache with no dcci, which may never see its flag.
        self.spins = waits & cached_load & table.fact("endless", every) & ~refreshes
        self.polls = waits & (self.looks | (kind == Kind.COPY_IN) | cached_load & refreshes)
        self.polls[_overtaken_loads(table, self.polls & uncached_load, self.writes, used)] = False
        # Reads that may see any value: a poll looks again, a cas checks what it was given, and the rest is not used.
        self.tolerant = self.polls | _seeds(table, used) | uncached_load & discards
        # The old value of a float sum is nobody's signal, and would hide that the adds are unordered.
        float_sum = self.scalar_sums & IS_FLOAT[table.type] & ~waits
        self.acquires = self.looks & ~discards | used & ~float_sum | self.polls | self.spins
        # Taking a lock is ordered after the store that gave it up. A ticket is not so after its counter's clear.
        self.takes = used & (waits | having_op(table, "cas", "exch"))
        # What completes each access: ISSUED, WRITTEN, or the pipe of a copy.
        self.stage = np.where(self.writes & ~used & (table.pipe == S), WRITTEN, table.pipe)
        # A launch of copies and vector calls has few of these roles, and zeros that are never written cost no memory.
        for name, column in vars(self).items():
            if not column.any():
                setattr(self, name, np.zeros(table.count, column.dtype))


def _at_sites_that_only_read(table: EventTable) -> Array:
    """The atomics at sites whose operand never changes a word. One ticket of size 0 among others is still a ticket."""
    atomic = table.kind == Kind.ATOMIC
    events = np.flatnonzero(atomic)
    if events.size == 0:
        return np.zeros(table.count, bool)
    operand = table.value[events]
    all_ones = ~np.uint64(0) >> (64 - 8 * table.size[events]).astype(np.uint64)
    idle = having_op(table, "add", "sub", "or", "xor")[events] & (operand == 0)
    idle |= having_op(table, "and")[events] & (operand == all_ones)
    only_reads = np.ones(len(table.sites), bool)
    only_reads[table.site[events[~idle]]] = False
    found: Array = atomic & only_reads[table.site]
    return found


def _seeds(table: EventTable, used: Array) -> Array:
    """The reads that give a cas its first guess. Some find that no cas is needed, so it goes by their sites."""
    tested_cas = used & having_op(table, "cas")
    if not tested_cas.any():
        return tested_cas
    events = np.flatnonzero(table.kind <= Kind.ATOMIC)
    events = events[np.lexsort((table.address[events], table.core[events]))]
    before_cas = np.roll(tested_cas[events], -1) & ~tails(table.core[events], table.address[events])
    seeding = np.zeros(len(table.sites), bool)
    seeding[table.site[events[before_cas]]] = True
    found: Array = seeding[table.site] & kinds(table.kind, Kind.LOAD, Kind.LOAD_DEV)
    return found


def _overtaken_loads(table: EventTable, polls: Array, writes: Array, used: Array) -> Array:
    """The polls whose core overwrote that word next, after another core had written it in between.

    Such a loop is an update that was lost, or a lock that let two cores in, and not a wait for one's turn.
    """
    if not polls.any():
        return np.flatnonzero(polls)
    events = table.by_core[((table.kind <= Kind.COPY_IN) | (table.kind == Kind.PASS))[table.by_core]]
    load, store = events[:-1], events[1:]
    overwrites = (table.kind == Kind.STORE_DEV) | having_op(table, "exch") & ~used
    paired = polls[load] & overwrites[store] & (table.core[load] == table.core[store])
    paired &= table.address[load] == table.address[store]
    load, store = load[paired], store[paired]
    # Among the writes sorted by address, the one before the store is the latest at its address.
    written = np.flatnonzero(writes & (table.pipe == S))
    written = written[np.argsort(table.address[written], kind="stable")]
    previous = np.empty(table.count, np.int64)
    previous[written] = np.roll(written, 1)
    other = previous[store]
    found: Array = load[(table.address[other] == table.address[store]) & (load < other) & (other < store)]
    return found
