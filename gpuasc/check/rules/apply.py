"""Applies every rule to the launches of one device."""

from __future__ import annotations

import numpy as np

from gpuasc.check.accesses import Roles, without_padding
from gpuasc.check.event_table import Scene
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

    def apply(self, scene: Scene, shadows: dict[int, bytearray | None]) -> None:
        """The findings go to the scene."""
        roles, sizes = Roles(scene), without_padding(scene)
        self._modes.check(scene)
        races = Races(scene, roles, sizes, self._auto_sync)
        races.report()
        check_undefined(scene, roles, sizes, shadows)

        types = add_types(scene, roles)
        wrong = {f.locations[0] for f in scene.findings if f.rule in _MAKE_NUMBERS_MEANINGLESS}
        types[np.array([site.location in wrong for site in scene.sites])[scene.site]] = 0
        check_overflow(scene, types)
        sums = find_sums(scene, races.gm[(roles.writes | (types != 0))[races.gm.event]], types)
        risky, seeded = np.zeros(sums.first.size, np.int64), np.zeros(sums.first.size, bool)
        for chosen, part in sums.parts(scene):
            self._precision.check(scene, part)
            may_round = part.may_round()
            risky[chosen] += may_round.sum(1)
            seeded[chosen] |= (may_round & (part.initial != 0)).any(1)
        if risky.any():
            Orders(scene, roles, races.pipes, races.cores).check(sums, risky, seeded)
