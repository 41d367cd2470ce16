"""The rules about the DMA mode: atomic-left-on, atomic-dtype-mismatch, and the configuration's warning."""

from __future__ import annotations

import numpy as np

from gpuasc.check.event_table import NONE, EventTable, mode_name
from gpuasc.check.finding import Cause, Party
from gpuasc.check.rules.family import Evidence, Family
from gpuasc.spec.atomics import DMA_DTYPES
from gpuasc.spec.dtypes import TYPE_CODES, Array
from gpuasc.spec.events import Kind

CAUSES = {
    "left on": Cause(
        "atomic-left-on", "error", "a core ends in the mode that is set here, {mode}",
        "the mode outlives the kernel, so the plain copies of the next one on that core combine instead of overwrite",
        "call asc_disable_dma_atomic() or SetAtomicNone() on every path out, early returns included",
    ),
    "inherited": Cause(
        "atomic-left-on", "error", "{b} can run in the mode that an earlier launch left on, {mode}",
        "it would combine with {place} instead of overwriting it",
        "turn the mode off at the end of the earlier kernel, and start this one with asc_init()",
    ),
    "mode's type": Cause(
        "atomic-dtype-mismatch", "error", "the mode is {mode}, but the copy goes to {dtype}, at {place}",
        "the mode's type decides how the bits are combined, whatever the pointers say",
        "set the mode with {dtype}; if the bits are meant as another type, cast the pointer",
    ),
    "configuration": Cause(
        "unsupported", "warning", "the result of {b} depends on whether the store-atomic configuration governs copies",
        "the vendor's overview says that it does, which arch generic follows; its code suggests that it does not",
        "set the mode with asc_set_atomic_add and its kin, and clear it with asc_disable_dma_atomic()",
    ),
}  # fmt: skip

_CODES = np.array([0, *(TYPE_CODES[dtype] for dtype in DMA_DTYPES), 0])


class Modes(Family):
    """Lasts from launch to launch, as a core's mode does."""

    causes = tuple(CAUSES.values())

    def __init__(self) -> None:
        self._left_on: tuple[Party, str] | None = None

    def check(self, evidence: Evidence) -> None:
        table = evidence.table
        setters, copies, exits = (table.having(kind) for kind in (Kind.MODE, Kind.COPY_OUT, Kind.EXIT))
        if setters.size or self._left_on:
            setter = table.latest(setters, copies)
            self._check_types(table, copies, setter)
            self._check_inherited(table, copies[setter == NONE])
            self._check_exits(table, table.latest(setters, exits))
        if (configurations := table.having(Kind.CONFIG)).size:
            setter, configured = table.latest(setters, copies), table.latest(configurations, copies)
            differs = (configured > setter) & (_mode_set(table, configured) != _mode_set(table, setter))
            table.report(CAUSES["configuration"], configured[differs], copies[differs])

    def _check_types(self, table: EventTable, copies: Array, setter: Array) -> None:
        wrong = (
            (table.mode[copies] != 0)
            & (table.type[copies] != 0)
            & (table.type[copies] != _CODES[table.mode[copies] & 7])
        )
        copies, start = copies[wrong], table.address[copies[wrong]]
        table.report(
            CAUSES["mode's type"], setter[wrong], copies, start, start + table.size[copies],
            words=lambda at: {"mode": mode_name(int(table.mode[copies[at]])), "dtype": table.dtype(copies[at])},
        )  # fmt: skip

    def _check_inherited(self, table: EventTable, copies: Array) -> None:
        """Any block may be given the core that kept the mode."""
        if self._left_on:
            (setter, mode), start = self._left_on, table.address[copies]
            for finding in table.report(
                CAUSES["inherited"],
                None,
                copies,
                start,
                start + table.size[copies],
                words=lambda _: {"mode": mode},
            ):
                finding.parties.append(setter._replace(action="sets the mode, in an earlier launch"))

    def _check_exits(self, table: EventTable, setter: Array) -> None:
        if setter.size and (setter != NONE).all():
            self._left_on = None
        on = setter[_mode_set(table, setter) != 0]
        table.report(
            CAUSES["left on"], None, on, words=lambda at: {"mode": mode_name(int(table.address[on[at]]))}
        )
        if on.size:
            self._left_on = table.party(on[0]), mode_name(int(table.address[on[0]]))


def _mode_set(table: EventTable, setters: Array) -> Array:
    mode: Array = table.address[setters] * (setters != NONE)
    return np.where(mode & 7, mode, 0)
