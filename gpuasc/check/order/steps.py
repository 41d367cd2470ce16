"""Where cores signal each other: a write releases what its core has completed, and a read acquires that."""

from __future__ import annotations

import numpy as np

from gpuasc.check.accesses import Accesses
from gpuasc.check.cells import Cells
from gpuasc.check.event_table import NONE, EventTable
from gpuasc.check.roles import Roles
from gpuasc.sorted_groups import heads, numbered, ranks, tails
from gpuasc.spec.events import MTE2, MTE3, Kind, V

# What a step does. REPLACES: a plain store, which drops what earlier releases left in its channel.
# ONE_PIPE: a wait at a barrier that holds up a single pipe.
ACQUIRES, RELEASES, REPLACES, ONE_PIPE = 1, 2, 4, 8


class Steps:
    """Every acquire and release of a launch, in order.

    Each is on a channel, which carries knowledge from releases to later acquires: a cell of GM, or one round of a
    barrier.
    """

    def __init__(self, table: EventTable, roles: Roles, gm: Accesses) -> None:
        gm = gm[roles.acquires[gm.event] | roles.writes[gm.event]]
        cells = Cells(gm.start, gm.end, table.limit)
        row, channel = cells.entries(
            (cells.count(roles.acquires[gm.event]) > 0) & (cells.count(roles.writes[gm.event]) > 0)
        )
        event = gm.event[row]
        acquires, releases = roles.acquires[event], roles.writes[event]
        what = acquires * ACQUIRES | releases * RELEASES | (releases & ~roles.combines[event]) * REPLACES

        barriers = table.having(Kind.ARRIVE, Kind.PASS)
        key, passes = ranks(table.address[barriers]), table.kind[barriers] == Kind.PASS
        order = np.lexsort((table.core[barriers], passes, key))
        starts, turn = heads(key[order], passes[order], table.core[barriers[order]]), np.empty_like(key)
        turn[order] = np.arange(order.size) - np.flatnonzero(starts)[numbered(starts)]
        meeting = cells.edges.size + ranks(key * barriers.size + turn)
        order = np.argsort(meeting, kind="stable")
        one_pipe = np.isin(table.pipe[barriers], (V, MTE2, MTE3)) & table.settings.chip.barriers_by_pipe
        event, channel = np.append(event, barriers[order]), np.append(channel, meeting[order])
        what = np.append(what, np.where(passes, ACQUIRES | one_pipe * ONE_PIPE, RELEASES)[order])

        # An acquire with no release before it, and a release with no acquire after it, do nothing.
        at, run = np.arange(event.size), numbered(heads(channel))
        earlier = np.append(NONE, np.maximum.accumulate(np.where(what & RELEASES, at, NONE)))[:-1]
        sees = (what & ACQUIRES != 0) & (earlier >= np.flatnonzero(heads(channel))[run])
        last_seen = np.maximum.accumulate(np.where(sees, at, NONE))[tails(channel)][run]
        what &= ~(~sees * ACQUIRES | (at >= last_seen) * RELEASES)
        kept = np.flatnonzero(what & (ACQUIRES | RELEASES))
        kept = kept[np.argsort(event[kept], kind="stable")]
        self.event, self.channel, self.what = event[kept], channel[kept], what[kept]
        self.source = np.where(sees, event[earlier], NONE)[kept]  # the latest release that an acquire sees
