"""The rules about the numbers that atomic adds produce: order-dependent, precision-loss and overflow."""

from __future__ import annotations

import numpy as np

from gpuasc.check.rules.adds import add_types
from gpuasc.check.rules.family import Evidence, Family
from gpuasc.check.rules.float_orders import ORDER_DEPENDENT, Orders
from gpuasc.check.rules.overflow import OVERFLOW, check_overflow
from gpuasc.check.rules.sums import PRECISION_LOSS, Precision, find_sums

_MAKE_NUMBERS_MEANINGLESS = ("uninitialized-accumulator", "uninitialized-source", "atomic-dtype-mismatch")


class Numerics(Family):
    causes = (ORDER_DEPENDENT, PRECISION_LOSS, OVERFLOW)

    def __init__(self) -> None:
        self._precision = Precision()

    def check(self, evidence: Evidence) -> None:
        table, roles, order = evidence.table, evidence.roles, evidence.order
        types = add_types(table, roles)
        wrong = {f.locations[0] for f in table.findings if f.rule in _MAKE_NUMBERS_MEANINGLESS}
        types[np.array([site.location in wrong for site in table.sites])[table.site]] = 0
        check_overflow(table, types)
        sums = find_sums(table, order.gm[(roles.writes | (types != 0))[order.gm.event]], types)
        risky, seeded = np.zeros(sums.first.size, np.int64), np.zeros(sums.first.size, bool)
        for chosen, part in sums.parts(table):
            self._precision.check(table, part)
            may_round = part.may_round()
            risky[chosen] += may_round.sum(1)
            seeded[chosen] |= (may_round & (part.initial != 0)).any(1)
        if risky.any():
            Orders(table, roles, order.pipes, order.cores).check(sums, risky, seeded)
