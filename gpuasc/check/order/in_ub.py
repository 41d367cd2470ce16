"""Finds the accesses to UB that clash and that the kernel's own syncs leave unordered.

A long launch is mostly such accesses, nearly all in order. So they are taken in pieces, and only the others are kept.
"""

from __future__ import annotations

import numpy as np

from gpuasc.backends.trace import kinds
from gpuasc.check.accesses import Accesses, in_ub
from gpuasc.check.event_table import EventTable
from gpuasc.check.order.conflicts import ALONE, Conflicts, find_conflicts
from gpuasc.check.order.pipes import PipeOrder
from gpuasc.sorted_groups import expand, heads, tails
from gpuasc.spec.dtypes import UINT64, Array
from gpuasc.spec.events import Flag, Kind, V

PIECE = 1 << 15  # accesses
_READ = 0
_MIX = np.uint64(0x9E3779B97F4A7C15)


def unordered_in_ub(table: EventTable, pipes: PipeOrder) -> Conflicts:
    ub = in_ub(table)
    ub = ub[np.argsort(table.core[ub.event], kind="stable")]
    starts = heads(table.core[ub.event])
    first, lengths = np.flatnonzero(starts), np.diff(np.flatnonzero(starts), append=starts.size)
    # Most cores do the same in UB as some other. Only one of each kind is examined, and stands for the rest.
    _, models, kind_of_core = np.unique(_fingerprints(table, pipes, ub, starts), True, True)
    a, b, start, end = _unordered(table, pipes, ub, expand(first[models], lengths[models])[1])

    kind_of_pair = kind_of_core[first.searchsorted(b, "right") - 1]  # which is in order, like the models
    counts = np.bincount(kind_of_pair, minlength=models.size)
    core, pair = expand((np.cumsum(counts) - counts)[kind_of_core], counts[kind_of_core])
    shift, pairs = (first - first[models[kind_of_core]])[core], np.arange(pair.size)
    accesses = ub[np.append(a[pair] + shift, b[pair] + shift)]
    return Conflicts(
        accesses, pairs, np.arange(pair.size + 1), pair.size + pairs, pairs, start[pair], end[pair]
    )


def _fingerprints(table: EventTable, pipes: PipeOrder, ub: Accesses, starts: Array) -> Array:
    """For each core, a hash of its accesses in order, and of the syncs around them."""
    first, hashes = np.flatnonzero(starts), np.empty(starts.size, UINT64)
    for low in range(0, starts.size, PIECE):
        rows = np.arange(low, min(low + PIECE, starts.size))
        event = ub.event[rows]
        action = table.site[event].astype(np.int64) << 24 | table.flags[event].astype(np.int64) << 16
        action |= table.kind[event] << 3 | table.pipe[event]
        # Starts as each row's position among the rows of its core.
        mixed = (rows - first[first.searchsorted(rows, "right") - 1]).view(UINT64)
        for column in (ub.start[rows], ub.end[rows], action, pipes.state(event)):
            mixed *= _MIX
            mixed ^= mixed >> 29
            mixed += column.view(UINT64)
        mixed *= _MIX
        hashes[rows] = mixed ^ mixed >> 29
    found: Array = np.add.reduceat(hashes, first)
    return found


def _unordered(table: EventTable, pipes: PipeOrder, ub: Accesses, examined: Array) -> Array:
    """A column for each pair among these rows: the earlier row, the later one, and the range that they share."""
    # A vector call may read and write the same bytes, so its accesses get one number.
    on_v = table.pipe[ub.event] == V
    continues = on_v & (table.flags[ub.event] & Flag.CONTINUES != 0)
    call = np.cumsum(on_v & ~continues, dtype=np.int32)

    carried, found = examined[:0], [np.zeros((4, 0), np.int64)]
    for first in range(0, examined.size, PIECE):
        rows = np.append(carried, examined[first : first + PIECE])
        piece = ub[rows]
        writes = kinds(table.kind[piece.event], Kind.UB_WRITE, Kind.COPY_IN)
        conflicts = find_conflicts(table, piece, np.where(writes, ALONE, _READ), within_cores=True)
        a, b = rows[conflicts.members[conflicts.group]], rows[conflicts.later]
        kept = (conflicts.later >= carried.size) & ~(continues[b] & on_v[a] & (call[a] == call[b]))
        kept &= ~pipes.in_order(ub.event[a], ub.event[a], ub.event[b])
        columns = np.stack([a, b, conflicts.start, conflicts.end])
        order = np.argsort(conflicts.later[kept], kind="stable")
        found.append(columns[:, kept][:, order])
        carried = _last_of_each_kind(table, ub, rows)
    return np.concatenate(found, 1)


def _last_of_each_kind(table: EventTable, ub: Accesses, rows: Array) -> Array:
    """What the next piece must be compared with: the last core's last access to each range from each site."""
    rows = rows[table.core[ub.event[rows]] == table.core[ub.event[rows[-1]]]]
    event = ub.event[rows]
    site = table.site[event].astype(np.int64) << 8 | table.kind[event] << 2 | table.pipe[event]
    place = ub.start[rows] << 32 | ub.end[rows]
    order = np.lexsort((place, site))
    return np.sort(rows[order[tails(site[order], place[order])]])
