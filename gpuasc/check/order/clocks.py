"""Vector clocks: an array of counters, each saying how much of one stream of work is known to have happened."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable

import numpy as np

from gpuasc.spec.dtypes import Array


class Clock:
    """A clock never changes. Its entries are stored in chunks, the leaves, which a changed copy shares with it.

    So a change copies about the square root of the number of entries. Clocks that each grew from the one before form
    a line, in which a later clock knows all that an earlier one does. A counter or a lock makes one long line, and
    joining two of its clocks is just picking the later.
    """

    __slots__ = ("_depth", "_line", "leaves", "shift")

    def __init__(self, leaves: list[Array], shift: int, parent: Clock | None = None) -> None:
        self.leaves, self.shift = leaves, shift
        self._line: list[int] = [0]  # the line's length, in a list that all its clocks share
        if parent is not None and parent._line[0] == parent._depth:
            self._line = parent._line
            self._line[0] += 1
        self._depth: int = self._line[0]

    @classmethod
    def zero(cls, entries: int) -> Clock:
        shift = max(min(11, entries.bit_length()), math.isqrt(16 * entries).bit_length() - 1)
        return cls([np.zeros(1 << shift, np.int32)] * ((entries >> shift) + 1), shift)

    def __getitem__(self, entry: int) -> int:
        found: int = self.leaves[entry >> self.shift].item(entry & (1 << self.shift) - 1)
        return found

    def raised(self, values: Iterable[int], entry_of: Callable[[int], int]) -> Clock:
        """A clock in which the entry of each value is at least that value. A value of 0 is skipped."""
        leaves, shift = self.leaves, self.shift
        for value in filter(None, values):
            number, at = divmod(entry_of(value), 1 << shift)
            if leaves[number].item(at) < value:
                if leaves is self.leaves:
                    leaves = leaves.copy()
                if leaves[number] is self.leaves[number]:
                    leaves[number] = leaves[number].copy()
                leaves[number][at] = value
        return self if leaves is self.leaves else Clock(leaves, shift, self)

    def joined(self, other: Clock) -> Clock:
        """A clock that knows all that either of the two knows."""
        if self._line is other._line:
            return self if self._depth >= other._depth else other
        leaves, grew = self.leaves.copy(), False
        for number, (mine, theirs) in enumerate(zip(self.leaves, other.leaves, strict=True)):
            if mine is not theirs and (theirs > mine).any():
                leaves[number], grew = np.maximum(mine, theirs) if (mine > theirs).any() else theirs, True
        return Clock(leaves, self.shift, self) if grew else self
