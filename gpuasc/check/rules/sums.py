"""The float sums of a launch: which are exact in every order, and which have lost precision."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gpuasc.backends.protocol import reserved_bytes
from gpuasc.check.accesses import Accesses
from gpuasc.check.cells import Cells
from gpuasc.check.event_table import EventTable
from gpuasc.check.finding import Cause
from gpuasc.check.rules.adds import BATCH, numbers
from gpuasc.sorted_groups import expand, groups, heads, ranks
from gpuasc.spec.dtypes import BFLOAT16, FLOAT16, FLOAT32, FLOAT64, TYPE_CODES, TYPES, UINT64, Array, DType

PRECISION_LOSS = Cause(
    "precision-loss", "warning", "{place} ends at {result:.9g}, but its adds sum to {exact:.9g}",
    "{dtype} rounds after every add, and an addend far smaller than the sum is lost", "{wider}",
)  # fmt: skip

# An error beyond this share of the sum of magnitudes is a loss. For the 16-bit types it is eight roundings.
_TOLERANCES = {FLOAT16: 2.0**-8, BFLOAT16: 2.0**-5, FLOAT32: 2.0**-10}
# A few float32 adds err by 2^-20 of their magnitudes at most. That is not carried for a large buffer, where it would
# take three times the buffer's memory and a thousand such launches to matter.
_LARGE, _FEW_ADDS = 1 << 24, 16
_FEWEST_COLUMNS = 8  # of a very long sum in one block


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
        """Sums of one type, width and length together, in blocks that fit the processor's cache."""
        shape = ranks((self.end - self.start) << 8 | self.types) * (self.events.size + 1) + self.lengths
        for alike in groups(shape):
            dtype, length = TYPES[self.types[alike[0]]], int(self.lengths[alike[0]])
            width = int(self.end[alike[0]] - self.start[alike[0]]) // dtype.itemsize
            columns = min(width, max(_FEWEST_COLUMNS, BATCH // length))
            rows = max(1, BATCH // (length * columns))
            for row in range(0, alike.size, rows):
                chosen = alike[row : row + rows]
                sums = self[chosen]
                for column in range(0, width, columns):
                    start = sums.start + column * dtype.itemsize
                    yield chosen, Part(table, sums, dtype, start, min(columns, width - column))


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
    """Some columns of some sums of equal length. Except for `operands`, each array has a row for each sum."""

    def __init__(self, table: EventTable, sums: Sums, dtype: DType, start: Array, count: int) -> None:
        self.sums, self.dtype, self.start = sums, dtype, start
        self.operands = numbers(table, sums.events, start.repeat(sums.lengths), count, dtype)
        self.initial = numbers(table, sums.events[sums.first], start, count, dtype, old=True)
        self._table = table
        self._terms = self.operands.astype(FLOAT32, copy=False).reshape(start.size, -1, count)
        self._initial = self.initial.astype(FLOAT32, copy=False)
        wide = self._terms.astype(FLOAT64)
        self.total = wide.sum(1) + self._initial
        self.magnitude = np.abs(wide, out=wide).sum(1) + abs(self._initial)

    def address(self, row: Array | int, column: Array | int) -> Any:
        return self.start[row] + column * self.dtype.itemsize

    @functools.cached_property
    def result(self) -> Array:
        last, count = self.sums.first + self.sums.lengths - 1, self.operands.shape[1]
        before = numbers(self._table, self.sums.events[last], self.start, count, self.dtype, old=True)
        found: Array = (before + self.operands[last]).astype(FLOAT32, copy=False)
        return found

    def may_round(self) -> Array:
        """Where the order can matter: three terms or more, and no proof that the sum is exact."""
        if not self.inexact.any():
            return self.inexact
        found: Array = self.inexact & ((self._terms != 0).sum(1, np.int32) + (self._initial != 0) >= 3)
        return found

    @functools.cached_property
    def inexact(self) -> Array:
        """Where there is no proof that every partial sum is exact.

        No partial sum is larger than all the terms of one sign. The type holds every multiple of some unit up to that
        bound, so the sum is exact if each term is such a multiple.
        """
        limits = ml_dtypes.finfo(self.dtype)
        bound = (self.magnitude + abs(self.total)) / 2
        unit = np.maximum(_power_of_two_above(bound) / 2.0 ** (limits.nmant + 1), 2.0**-149).astype(FLOAT32)
        risky = _is_fraction(self._terms, unit[:, None]).any(1) | _is_fraction(self._initial, unit)
        found: Array = (risky | (bound > float(limits.max))) & np.isfinite(bound)
        return found


def _power_of_two_above(values: Array) -> Array:
    """The least that is not below each of these float64s."""
    fraction = np.uint64(2**52 - 1)
    found: Array = (values.view(UINT64) + fraction & ~fraction).view(FLOAT64)
    return found


def _is_fraction(values: Array, unit: Array) -> Array:
    multiples = values / unit
    np.rint(multiples, out=multiples)
    multiples *= unit
    found: Array = multiples != values
    return found


class Precision:
    """precision-loss. An element's error is carried into its next sum, in any launch, unless it was overwritten."""

    def __init__(self) -> None:
        self._carried: dict[tuple[int, int, DType], Array] = {}

    def check(self, table: EventTable, part: Part) -> None:
        if not self._carried and not part.inexact.any():
            return
        exact, magnitude = part.total.copy(), part.magnitude.copy()
        regions, count = table.bases.searchsorted(part.start, "right") - 1, exact.shape[1]
        for number in np.unique(regions).tolist():
            memory, rows = table.regions[number], np.flatnonzero(regions == number)
            if part.dtype == FLOAT32 and memory.bits.nbytes > _LARGE and part.sums.lengths[0] < _FEW_ADDS:
                continue
            key = memory.address, memory.bits.nbytes, part.dtype
            if key not in self._carried:
                self._carried[key] = np.zeros(
                    (3, reserved_bytes(memory.bits.nbytes) // part.dtype.itemsize), FLOAT32
                )
            # For each element: the result of its last sum, that result's error, and the sum of magnitudes behind it.
            results, errors, magnitudes = sliding_window_view(self._carried[key], count, 1, writeable=True)
            at = (part.start[rows] - table.bases[number]) // part.dtype.itemsize
            initial, result = part.initial[rows].astype(FLOAT32, copy=False), part.result[rows]
            if (goes_on := (results[at] == initial) & (initial != 0)).any():
                exact[rows] += np.where(goes_on, errors[at], 0)
                magnitude[rows] += np.where(goes_on, magnitudes[at] - abs(initial), 0)
            error = exact[rows] - result
            kept = error.any(1)  # pages that are never written cost no memory
            at = at[kept]
            results[at], errors[at], magnitudes[at] = result[kept], error[kept], magnitude[rows[kept]]

        lost = abs(exact - part.result) > _TOLERANCES[part.dtype] * magnitude
        if not lost.any():
            return
        row, column = np.nonzero(
            lost & (abs(exact) <= float(ml_dtypes.finfo(part.dtype).max)) & np.isfinite(part.result)
        )
        start, sums = part.address(row, column), part.sums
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
