"""The float sums of a launch: which are exact in every order, and which have lost precision."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

from gpuasc.check.accesses import Accesses
from gpuasc.check.cells import Cells
from gpuasc.check.event_table import EventTable
from gpuasc.check.finding import Cause
from gpuasc.check.rules.adds import BATCH, numbers
from gpuasc.sorted_groups import expand, groups, heads
from gpuasc.spec.dtypes import BFLOAT16, FLOAT16, FLOAT32, FLOAT64, TYPE_CODES, TYPES, UINT32, Array, DType

PRECISION_LOSS = Cause(
    "precision-loss", "warning", "{place} ends at {result:.9g}, but its adds sum to {exact:.9g}",
    "{dtype} rounds after every add, and an addend far smaller than the sum is lost", "{wider}",
)  # fmt: skip

# An error beyond this share of the sum of magnitudes is a loss. For the 16-bit types it is eight roundings.
_TOLERANCES = {FLOAT16: 2.0**-8, BFLOAT16: 2.0**-5, FLOAT32: 2.0**-10}
_CARRIED = np.dtype([("result", "f4"), ("error", "f4"), ("magnitude", "f4")])


@dataclass(frozen=True)
class Sums:
    """Each is a run of adds to one cell of GM, with no other write between them."""

    events: Array
    first: Array  # for each sum, its first position in `events`
    lengths: Array
    start: Array
    end: Array
    types: Array

    def __getitem__(self, chosen: Array) -> Sums:
        lengths = self.lengths[chosen]
        events = self.events[expand(self.first[chosen], lengths)[1]]
        return Sums(
            events,
            np.cumsum(lengths) - lengths,
            lengths,
            self.start[chosen],
            self.end[chosen],
            self.types[chosen],
        )

    def parts(self, table: EventTable) -> Iterator[tuple[Array, Part]]:
        """Sums of one type and width together, a few columns at a time."""
        for chosen in groups((self.end - self.start) << 8 | self.types):
            alike = self[chosen]
            dtype = TYPES[alike.types[0]]
            width, step = (
                int(alike.end[0] - alike.start[0]) // dtype.itemsize,
                max(1, BATCH // alike.events.size),
            )
            for column in range(0, width, step):
                yield (
                    chosen,
                    Part(
                        table, alike, dtype, alike.start + column * dtype.itemsize, min(step, width - column)
                    ),
                )


def find_sums(table: EventTable, writes: Accesses, types: Array) -> Sums:
    label = types[writes.event] * np.isin(types[writes.event], [TYPE_CODES[dtype] for dtype in _TOLERANCES])
    writes, label = (writes, label) if label.any() else (writes[label != 0], label[:0])
    cells = Cells(writes.start, writes.end, table.limit)
    row, cell = cells.entries(cells.count(label != 0) > 0)
    first = np.flatnonzero(heads(cell, label[row]))
    start, end, code = cells.edges[cell[first]], cells.edges[cell[first] + 1], label[row[first]]
    whole = (start | end) % np.maximum(code & 15, 1) == 0
    return Sums(writes.event[row], first, np.diff(first, append=row.size), start, end, code)[
        (code != 0) & whole
    ]


class Part:
    """Some columns of some sums. Except for `operands`, each array has a row for each sum."""

    def __init__(self, table: EventTable, sums: Sums, dtype: DType, start: Array, count: int) -> None:
        self.sums, self.dtype = sums, dtype
        self.address = start[:, None] + np.arange(count) * dtype.itemsize
        self.operands = numbers(table, sums.events, start.repeat(sums.lengths), count, dtype)
        last = sums.first + sums.lengths - 1
        self.initial = numbers(table, sums.events[sums.first], start, count, dtype, old=True)
        self.result = (
            numbers(table, sums.events[last], start, count, dtype, old=True) + self.operands[last]
        ).astype(FLOAT32)
        terms, initial = self.operands.astype(FLOAT32), self.initial.astype(FLOAT32)
        self.total = np.add.reduceat(terms, sums.first, dtype=FLOAT64) + initial
        self.magnitude = np.add.reduceat(abs(terms), sums.first, dtype=FLOAT64) + abs(initial)
        self._terms, self._initial = terms, initial

    def may_round(self) -> Array:
        """Three terms or more, and no proof that every partial sum is exact.

        Each partial sum is a multiple of the lowest bit among the terms, and no larger than all the terms of one sign.
        """
        first, limits = self.sums.first, ml_dtypes.finfo(self.dtype)
        terms = np.add.reduceat(self._terms != 0, first, dtype=np.int64) + (self._initial != 0)
        unit = np.minimum(np.minimum.reduceat(_lowest_bit(self._terms), first), _lowest_bit(self._initial))
        largest = np.minimum(unit.astype(FLOAT64) * 2.0 ** (limits.nmant + 1), float(limits.max))
        risky: Array = (
            (terms >= 3) & np.isfinite(self.magnitude) & ((self.magnitude + abs(self.total)) / 2 > largest)
        )
        return risky


def _lowest_bit(values: Array) -> Array:
    """Infinite for zero."""
    size = abs(values)
    word = size.view(UINT32)
    rest = np.where(word & 0x7FFFFF, word & word - 1, 0).view(FLOAT32)
    return np.where(word, size - rest, np.float32(np.inf))


class Precision:
    """precision-loss. An element's error is carried into its next sum, in any launch, unless it was overwritten."""

    def __init__(self) -> None:
        self._carried: dict[tuple[int, int, DType], Array] = {}

    def check(self, table: EventTable, part: Part) -> None:
        exact, magnitude = part.total.copy(), part.magnitude.copy()
        regions = table.bases.searchsorted(part.address[:, 0], "right") - 1
        for number in np.unique(regions).tolist():
            memory, rows = table.regions[number], regions == number
            key = memory.address, memory.bits.nbytes, part.dtype
            if key not in self._carried:
                self._carried[key] = np.zeros(memory.bits.nbytes // part.dtype.itemsize, _CARRIED)
            at, initial = (
                (part.address[rows] - table.bases[number]) // part.dtype.itemsize,
                part.initial[rows].astype(FLOAT32),
            )
            state = self._carried[key][at]
            goes_on = (state["result"] == initial) & (initial != 0)
            exact[rows] += np.where(goes_on, state["error"], 0)
            magnitude[rows] += np.where(goes_on, state["magnitude"] - abs(initial), 0)
            state["result"], state["magnitude"] = part.result[rows], magnitude[rows]
            state["error"] = exact[rows] - part.result[rows]
            self._carried[key][at] = state

        lost = abs(exact - part.result) > _TOLERANCES[part.dtype] * magnitude
        row, column = np.nonzero(
            lost & (abs(exact) <= float(ml_dtypes.finfo(part.dtype).max)) & np.isfinite(part.result)
        )
        start, sums = part.address[row, column], part.sums
        wider = (
            "keep partial sums, and add those"
            if part.dtype == FLOAT32
            else "accumulate in float32, and cast once at the end"
        )

        def words(at: int) -> dict[str, Any]:
            element = row[at], column[at]
            return {
                "result": part.result[element],
                "exact": exact[element],
                "dtype": part.dtype,
                "wider": wider,
            }

        last = sums.events[(sums.first + sums.lengths - 1)[row]]
        table.report(PRECISION_LOSS, None, last, start, start + part.dtype.itemsize, words=words)
