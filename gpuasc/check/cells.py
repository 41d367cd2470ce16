"""Cuts byte ranges at each other's ends. The pieces are cells: a range covers a cell whole, or not at all.

For example [0, 8) and [4, 12) give the cells [0, 4), [4, 8) and [8, 12), of which they share the second.
"""

from __future__ import annotations

import numpy as np

from gpuasc.check.event_table import TooMuch
from gpuasc.sorted_groups import expand
from gpuasc.spec.dtypes import Array

_CELLS_PER_EVENT = 4
_LEAST_BUDGET = 1 << 20


class Cells:
    def __init__(self, start: Array, end: Array, limit: int) -> None:
        self.edges, found = np.unique(np.concatenate([start, end]), return_inverse=True)
        self._first, self._last = found[: start.size], found[start.size :]
        self._budget = max(_CELLS_PER_EVENT * limit, _LEAST_BUDGET)

    def count(self, rows: Array | slice = slice(None)) -> Array:
        """How many of these ranges cover each cell."""
        first, last = (
            np.bincount(ends[rows], minlength=self.edges.size) for ends in (self._first, self._last)
        )
        return np.cumsum(first - last)

    def entries(self, wanted: Array) -> tuple[Array, Array]:
        """Each range with each wanted cell of it, sorted by cell and then by range."""
        before = np.cumsum(wanted) - wanted
        counts = before[self._last] - before[self._first]
        if counts.sum() > self._budget:
            raise TooMuch(-(-int(counts.sum()) // _CELLS_PER_EVENT))
        row, number = expand(before[self._first], counts)
        order = np.argsort(number, kind="stable")
        return row[order], np.flatnonzero(wanted)[number[order]]
