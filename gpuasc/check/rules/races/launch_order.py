"""Puts a launch's order together: the kernel's own syncs, the compiler's automatic ones, and signals between cores."""

from __future__ import annotations

import numpy as np

from gpuasc.check.accesses import Accesses, in_gm
from gpuasc.check.event_table import EventTable
from gpuasc.check.order.comparisons import comparisons
from gpuasc.check.order.conflicts import Conflicts, find_conflicts
from gpuasc.check.order.in_ub import unordered_in_ub
from gpuasc.check.order.pipes import PipeOrder
from gpuasc.check.order.signals import CoreOrder
from gpuasc.check.roles import Roles
from gpuasc.check.rules.auto_sync import GM_STORE, reliance
from gpuasc.check.rules.races.causes import sync_between
from gpuasc.spec.dtypes import Array
from gpuasc.spec.events import Flag, Kind, S, V


class LaunchOrder:
    """The order of a launch's events, in `pipes` and `cores`, and the accesses that must be held to it."""

    def __init__(self, table: EventTable, roles: Roles, sizes: Array, auto_sync: bool) -> None:
        self.read_back: int | None = (
            None  # a read that is safe only because several cores wrote the same bytes
        )
        self.table, self.roles = table, roles
        self.gm, neighbours = in_gm(table, sizes)
        self.pipes = PipeOrder(table)
        self.in_ub = unordered_in_ub(table, self.pipes)
        self.comparisons = list(comparisons(table, roles, self.gm, neighbours))
        self.within_cores = [c for c in self.comparisons if not c.scalar]
        # For each of those comparisons, the conflicts between accesses of one core.
        self.in_gm = [
            find_conflicts(table, c.accesses, c.label, within_cores=True) for c in self.within_cores
        ]
        self.reliance: str | None = None  # a note, if some accesses are in order only by automatic syncs
        if auto_sync and (table.flags & Flag.TENSOR_CALL).any():
            self._add_automatic_syncs()
        self.cores = CoreOrder(table, roles, self.gm, self.pipes)

    def _add_automatic_syncs(self) -> None:
        """Between tensor calls the compiler orders the scalar pipe against the others, and V against V."""
        table = self.table
        in_ub, in_gm = (self._left_to_the_compiler(conflicts) for conflicts in (self.in_ub, self.in_gm[0]))
        a, b = (
            np.concatenate([ub.event[in_ub], gm.event[in_gm]])
            for ub, gm in zip(self.in_ub.pairs(), self.in_gm[0].pairs(), strict=True)
        )
        if not a.size:
            return
        self.reliance = reliance(table, a, b)
        doubtful = (table.kind[a] == Kind.STORE) | (table.kind[b] == Kind.STORE)
        if doubtful.any():
            self.pipes = PipeOrder(table, (b[~doubtful], table.pipe[a[~doubtful]]))
            self._warn_of_gm_stores()
        self.pipes = PipeOrder(table, (b, table.pipe[a]))

    def _left_to_the_compiler(self, conflicts: Conflicts) -> Array:
        """The positions of the conflicts that automatic syncs cover, and that are not in order yet."""
        table, (a, b) = self.table, conflicts.pairs()
        source, target = table.pipe[a.event], table.pipe[b.event]
        seen = table.flags[a.event] & table.flags[b.event] & Flag.TENSOR_CALL != 0
        covered = ((source == S) != (target == S)) | (source == V) & (target == V)
        return np.flatnonzero(seen & covered & ~self.in_order(a, b.event))

    def _warn_of_gm_stores(self) -> None:
        """Warns where only an automatic sync orders a scalar store to GM.

        A store that is still dirty is left to dcache-hazard, because no sync would help it.
        """
        table, conflicts = self.table, self.in_gm[0]
        a, b = conflicts.pairs()
        rows = self._left_to_the_compiler(conflicts)
        rows = rows[a.latest[rows] <= b.event[rows]]
        first, second = a.event[rows], b.event[rows]
        table.report(
            GM_STORE, first, second, conflicts.start[rows], conflicts.end[rows],
            words=lambda at: {"sync": sync_between(table, first[at], second[at])},
        )  # fmt: skip

    def in_order(self, a: Accesses, points: Array) -> Array:
        """Whether each access has completed before the event of its own core in `points` starts."""
        return self.pipes.in_order(a.event, a.latest, points)
