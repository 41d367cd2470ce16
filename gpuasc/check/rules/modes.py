"""The rules about the DMA mode: atomic-left-on, atomic-dtype-mismatch, and the configuration's warning."""

from __future__ import annotations

import numpy as np

from gpuasc.check.event_table import NONE, EventTable, mode_name
from gpuasc.check.report import Party
from gpuasc.spec.atomics import DMA_DTYPES
from gpuasc.spec.dtypes import TYPE_CODES, Array
from gpuasc.spec.events import Kind

_CODES = np.array([0, *(TYPE_CODES[dtype] for dtype in DMA_DTYPES), 0])


class Modes:
    """Lasts from launch to launch, as a core's mode does."""

    def __init__(self) -> None:
        self._left_on: tuple[Party, str] | None = None

    def check(self, table: EventTable) -> None:
        setters, copies, exits = (table.having(kind) for kind in (Kind.MODE, Kind.COPY_OUT, Kind.EXIT))
        if setters.size or self._left_on:
            setter = table.latest(setters, copies)
            self._check_types(table, copies, setter)
            self._check_inherited(table, copies[setter == NONE])
            self._check_exits(table, table.latest(setters, exits))
        if (configurations := table.having(Kind.CONFIG)).size:
            setter, configured = table.latest(setters, copies), table.latest(configurations, copies)
            differs = (configured > setter) & (_mode_set(table, configured) != _mode_set(table, setter))
            table.report("configuration", configured[differs], copies[differs])

    def _check_types(self, table: EventTable, copies: Array, setter: Array) -> None:
        wrong = (
            (table.mode[copies] != 0)
            & (table.type[copies] != 0)
            & (table.type[copies] != _CODES[table.mode[copies] & 7])
        )
        copies, start = copies[wrong], table.address[copies[wrong]]
        table.report(
            "mode's type", setter[wrong], copies, start, start + table.size[copies],
            words=lambda at: {"mode": mode_name(int(table.mode[copies[at]])), "dtype": table.dtype(copies[at])},
        )  # fmt: skip

    def _check_inherited(self, table: EventTable, copies: Array) -> None:
        """Any block may be given the core that kept the mode."""
        if self._left_on:
            (setter, mode), start = self._left_on, table.address[copies]
            for finding in table.report(
                "inherited", None, copies, start, start + table.size[copies], words=lambda _: {"mode": mode}
            ):
                finding.parties.append(setter._replace(action="sets the mode, in an earlier launch"))

    def _check_exits(self, table: EventTable, setter: Array) -> None:
        if setter.size and (setter != NONE).all():
            self._left_on = None
        on = setter[_mode_set(table, setter) != 0]
        table.report("left on", None, on, words=lambda at: {"mode": mode_name(int(table.address[on[at]]))})
        if on.size:
            self._left_on = table.party(on[0]), mode_name(int(table.address[on[0]]))


def _mode_set(table: EventTable, setters: Array) -> Array:
    mode: Array = table.address[setters] * (setters != NONE)
    return np.where(mode & 7, mode, 0)
