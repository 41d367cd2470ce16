"""Happens-before between cores: what each has learnt of the others through flags, atomics and barriers."""

from __future__ import annotations

import functools

import numpy as np

from gpuasc.check.accesses import Accesses
from gpuasc.check.event_table import NONE, EventTable
from gpuasc.check.order.pipes import PipeOrder
from gpuasc.check.order.replay import Members, Replay
from gpuasc.check.order.steps import Steps
from gpuasc.check.roles import Roles
from gpuasc.sorted_groups import heads
from gpuasc.spec.dtypes import Array


class CoreOrder:
    def __init__(self, table: EventTable, roles: Roles, gm: Accesses, pipes: PipeOrder) -> None:
        self._table, self._roles, self._gm, self._pipes = table, roles, gm, pipes
        self.was_needed = False  # some accesses of different cores clash, so signals bear on the verdict

    @functools.cached_property
    def steps(self) -> Steps:
        return Steps(self._table, self._roles, self._gm)

    def horizon(self, events: Array) -> Array:
        """For each event, a position in the trace past which its core knows nothing of the others."""
        table, steps = self._table, self.steps
        order = np.argsort(table.when(steps.event))
        times, span = table.when(steps.event[order]), table.count + 1
        reach = np.append(
            NONE, np.maximum.accumulate(table.core[steps.event[order]] * span + steps.source[order])
        )
        known: Array = reach[times.searchsorted(table.when(events), "right")] - table.core[events] * span
        return np.maximum(known, NONE)

    def unordered(self, members: Members, groups: Array, points: Array, locks: bool = True) -> Array:
        """For each group and point: a member, on another core, that does not happen before that event; or NONE.

        With `locks`, an atomic that takes a lock comes after whatever it acquires.
        """
        core, last = self._table.core, members.starts[groups + 1] - 1
        owner = core[members.event]
        found = np.where(owner[last] != core[points], last, NONE)
        if groups.size == 0:
            return found
        self.was_needed = True
        others = np.maximum.accumulate(heads(owner) * np.arange(owner.size))[last] - 1
        found = np.where((found == NONE) & (others >= members.starts[groups]), others, found)
        # Only a core that has heard from the others since then can be ordered after that member.
        asked = np.flatnonzero((found != NONE) & (self.horizon(points) >= members.event[found]))
        if asked.size:
            found[asked] = Replay(self._table, self.steps, self._pipes, members).answer(
                groups[asked], points[asked], self._roles.takes[points[asked]] & locks
            )
        return found
