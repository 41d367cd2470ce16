"""What is said of each way for two accesses to race."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpuasc.check.event_table import EventTable
from gpuasc.check.finding import Cause
from gpuasc.check.order.comparisons import READ, Comparison
from gpuasc.check.order.conflicts import Conflicts
from gpuasc.spec.dtypes import Array
from gpuasc.spec.events import PIPES, Flag, Kind

_DSB = "put asc_sync_data_barrier(DSB_DDR) or asc_sync() after the scalar write, and after its dcci if it has one"
_LATE_SCALAR = "a scalar write may still be on its way to GM when later work starts"
_BURST_ORDER = "the vendor gives no order for the bursts of a copy, so any of them may be the one that stays"
_WIDER_STRIDE = (
    "make the destination's stride at least as long as a burst, or copy only the burst that is meant to stay"
)

CAUSES = {
    "pipes": Cause(
        "pipe-race", "error", "{b} is not ordered after {a} of the same core, on {place}",
        "pipes run side by side, and two copies on one pipe may finish in either order", "{sync}",
    ),
    "pipes after GetValue": Cause(
        "pipe-race", "warning", "no sync lies between {a} and {b} of the same core, on {place}",
        "the scalar pipe issues the write after the read, and the vendor's own operators rely on that alone", "{sync}",
    ),
    "dropped element": Cause(
        "pipe-race", "warning",
        "{b} is not ordered after {a} of the same core, on {place}, but the value that it reads is dropped",
        "the read may get the old value or the new; with these inputs, other values change nothing",
        "leave the read out where its value is not needed; or {sync}",
    ),
    "pipes before registers": Cause(
        "pipe-race", "warning", "no data barrier or sync lies between {a} and {b} of the same core, on {place}",
        "the scalar pipe starts the vector function after the write, but the write may not have reached UB by then",
        "{sync}; DataSyncBarrier<MemDsbT::UB>() does as well",
    ),
    "pipes without a DSB": Cause(
        "pipe-race", "warning", "no data barrier lies between {a} and {b} of the same core, on {place}",
        _LATE_SCALAR, _DSB,
    ),
    "dropped copies": Cause(
        "pipe-race", "warning",
        "{b} is not ordered after {a} of the same core, on {place}, but what they bring is dropped",
        "two copies on one pipe may finish in either order", "{sync}",
    ),
    "bursts": Cause(
        "pipe-race", "error", "bursts of one copy overlap, on {place}", _BURST_ORDER, _WIDER_STRIDE,
    ),
    "dropped bursts": Cause(
        "pipe-race", "warning", "bursts of one copy overlap, on {place}, but what they bring is dropped",
        _BURST_ORDER, _WIDER_STRIDE,
    ),
    "cores": Cause(
        "data-race", "error", "{a} and {b} of different cores are not ordered, on {place}",
        "either may come first, so an update can be lost or a value read too early",
        "make both the same atomic, or put a barrier, flag or lock between them, after the first has completed",
    ),
    "early read": Cause(
        "data-race", "error", "{a} and {b} of different cores are not ordered, on {place}",
        "the read may come before or after the write, and its value is used",
        "read after a barrier, or poll until the value is there; to update it, use one atomic or a cas loop",
    ),
    "unlike atomics": Cause(
        "data-race", "error", "{a} and {b} of different cores are not ordered, on {place}",
        "each is atomic, but they do not commute, so the word's last value depends on which comes first",
        "use one op on a word at a time, with a barrier between the phases; clear it before a barrier or on the host",
    ),
    "dropped read": Cause(
        "data-race", "warning",
        "{a} and {b} of different cores are not ordered, on {place}, but the bytes that are read there are dropped",
        "the copy may get the old bytes or the new; with these inputs they reach neither GM nor scalar code",
        "nothing, if the copy is only rounded up; to be exact, copy just the bytes that are needed, with DataCopyPad",
    ),
    "cores without a DSB": Cause(
        "data-race", "warning", "{a} may not have completed when its core signals the one that does {b}, on {place}",
        _LATE_SCALAR, _DSB,
    ),
    "stale line": Cause(
        "dcache-hazard", "error", "{b} may hit a line that was cached before {a} changed {place}",
        "nothing updates a core's DCache, so the load can return the old value",
        "call asc_dcci_single on the address before the load, and in each round if it polls; or use asc_load_dev",
    ),
    "dirty line": Cause(
        "dcache-hazard", "error", "{a} may still be in its core's DCache when {b} uses {place}",
        "a scalar store reaches GM only on a dcci, an eviction or the core's end; barriers do not flush it",
        "call asc_dcci_single on the address after the store; or use asc_store_dev",
    ),
    "shared line": Cause(
        "dcache-hazard", "error", "{a} dirties a cache line that can be written back over {place}, undoing {b}",
        "all 64 bytes of a line are written back, with the neighbours as they were when it was cached",
        "give each writer 64 bytes of its own, or use asc_store_dev; a dcci alone does not help",
    ),
    "shared line without a DSB": Cause(
        "dcache-hazard", "warning", "no data barrier lies between {b} on {place} and the cache line of {a}",
        _LATE_SCALAR, _DSB,
    ),
}  # fmt: skip


class Races(NamedTuple):
    """Some of a set of conflicts, which lack an order for the same reason."""

    cause: str  # a key of CAUSES
    conflicts: Conflicts
    chosen: Array  # positions in `conflicts.later`
    earlier: Array  # for each of those, the event that it is not ordered after

    @property
    def later(self) -> Array:
        events: Array = self.conflicts.accesses.event[self.conflicts.later[self.chosen]]
        return events

    def part(self, rows: Array, cause: str | None = None) -> Races:
        return Races(cause or self.cause, self.conflicts, self.chosen[rows], self.earlier[rows])

    def report(self, table: EventTable, space: str = "GM", comparison: Comparison | None = None) -> None:
        earlier, later, conflicts = self.earlier, self.later, self.conflicts
        # In these causes' texts, {a} is the store that dirties the line, and {b} is the load that hits it.
        swap = np.zeros(later.size, bool)
        if comparison and comparison.cause == "shared line":
            swap = comparison.label[conflicts.later[self.chosen]] == READ
        elif self.cause == "stale line":
            swap = table.kind[later] != Kind.LOAD
        a, b = np.where(swap, later, earlier), np.where(swap, earlier, later)
        start, end = conflicts.start[self.chosen], conflicts.end[self.chosen]
        table.report(
            CAUSES[self.cause],
            a,
            b,
            start,
            end,
            space,
            lambda at: {"sync": sync_between(table, a[at], b[at])},
        )


def sync_between(table: EventTable, a: int, b: int) -> str:
    """Returns the advice for two events of one core, in the words of the API that they use."""
    source, target = PIPES[table.pipe[a]], PIPES[table.pipe[b]]
    if (table.flags[a] | table.flags[b]) & Flag.TENSOR_CALL:
        pair = f"SetFlag and WaitFlag for HardEvent::{source}_{target}, or a queue,"
        return f"put {f'PipeBarrier<PIPE_{source}>()' if source == target else pair} between them"
    pair = f"asc_sync_notify and asc_sync_wait from PIPE_{source} to PIPE_{target}, or asc_sync(),"
    return f"put {f'asc_sync_pipe(PIPE_{source})' if source == target else pair} between them"
