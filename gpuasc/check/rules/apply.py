"""Applies every rule to the launches of one device."""

from __future__ import annotations

import numpy as np

from gpuasc.check.accesses import Roles, without_padding
from gpuasc.check.event_table import EventTable
from gpuasc.check.rules.adds import add_types
from gpuasc.check.rules.float_orders import Orders
from gpuasc.check.rules.modes import Modes
from gpuasc.check.rules.overflow import check_overflow
from gpuasc.check.rules.races import Races
from gpuasc.check.rules.sums import Precision, find_sums
from gpuasc.check.rules.undefined import check_undefined

_MAKE_NUMBERS_MEANINGLESS = ("uninitialized-accumulator", "uninitialized-source", "atomic-dtype-mismatch")


class Rules:
    def __init__(self, auto_sync: bool) -> None:
        self._auto_sync = auto_sync
        self._modes, self._precision = Modes(), Precision()

    def apply(self, table: EventTable, shadows: dict[int, bytearray | None]) -> None:
        """The findings go to the table."""
        roles, sizes = Roles(table), without_padding(table)
        self._modes.check(table)
        races = Races(table, roles, sizes, self._auto_sync)
        races.report()
        check_undefined(table, roles, sizes, shadows)

        types = add_types(table, roles)
        wrong = {f.locations[0] for f in table.findings if f.rule in _MAKE_NUMBERS_MEANINGLESS}
        types[np.array([site.location in wrong for site in table.sites])[table.site]] = 0
        check_overflow(table, types)
        sums = find_sums(table, races.gm[(roles.writes | (types != 0))[races.gm.event]], types)
        risky, seeded = np.zeros(sums.first.size, np.int64), np.zeros(sums.first.size, bool)
        for chosen, part in sums.parts(table):
            self._precision.check(table, part)
            may_round = part.may_round()
            risky[chosen] += may_round.sum(1)
            seeded[chosen] |= (may_round & (part.initial != 0)).any(1)
        if risky.any():
            Orders(table, roles, races.pipes, races.cores).check(sums, risky, seeded)
