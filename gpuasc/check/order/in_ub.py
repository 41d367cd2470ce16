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
from gpuasc.sorted_groups import tails
from gpuasc.spec.dtypes import Array
from gpuasc.spec.events import Flag, Kind, V

PIECE = 1 << 15  # accesses
_READ = 0


def unordered_in_ub(table: EventTable, pipes: PipeOrder) -> Conflicts:
    ub = in_ub(table)
    by_core = np.argsort(table.core[ub.event], kind="stable")
    # A vector call may read and write the same bytes, so its accesses get one number.
    continues = (table.pipe[ub.event] == V) & (table.flags[ub.event] & Flag.CONTINUES != 0)
    call = np.empty(by_core.size, np.int64)
    call[by_core] = np.cumsum((~continues & (table.pipe[ub.event] == V))[by_core])

    carried = by_core[:0]
    found = [np.zeros((4, 0), np.int64)]
    for first in range(0, by_core.size, PIECE):
        rows = np.append(carried, by_core[first : first + PIECE])
        piece = ub[rows]
        writes = kinds(table.kind[piece.event], Kind.UB_WRITE, Kind.COPY_IN)
        conflicts = find_conflicts(table, piece, np.where(writes, ALONE, _READ), within_cores=True)
        a, b = rows[conflicts.members[conflicts.group]], rows[conflicts.later]
        one_call = continues[b] & (table.pipe[ub.event[a]] == V) & (call[a] == call[b])
        kept = (conflicts.later >= carried.size) & ~one_call
        kept &= ~pipes.in_order(ub.event[a], ub.event[a], ub.event[b])
        found.append(np.stack([a[kept], b[kept], conflicts.start[kept], conflicts.end[kept]]))
        carried = _last_of_each_kind(table, ub, rows)

    a, b, start, end = np.concatenate(found, 1)
    pairs = np.arange(a.size)
    return Conflicts(ub[np.append(a, b)], pairs, np.arange(a.size + 1), a.size + pairs, pairs, start, end)


def _last_of_each_kind(table: EventTable, ub: Accesses, rows: Array) -> Array:
    """What the next piece must be compared with: the last core's last access to each range from each site."""
    rows = rows[table.core[ub.event[rows]] == table.core[ub.event[rows[-1]]]]
    event = ub.event[rows]
    site = table.site[event].astype(np.int64) << 8 | table.kind[event] << 2 | table.pipe[event]
    place = ub.start[rows] << 32 | ub.end[rows]
    order = np.lexsort((place, site))
    return np.sort(rows[order[tails(site[order], place[order])]])
