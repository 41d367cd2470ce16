"""Vector clocks that never change, and share what they have in common."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable

import numpy as np

from gpuasc.spec.dtypes import Array


class Clock:
    """The lanes are cut into leaves, so that a change copies about the square root of their number.

    Clocks that grow out of one another form a line, on which the later one holds all that the earlier does.
    A counter or a lock makes one long line, and joining its clocks costs nothing.
    """

    __slots__ = ("_depth", "_line", "leaves", "shift")

    def __init__(self, leaves: list[Array], shift: int, parent: Clock | None = None) -> None:
        self.leaves, self.shift = leaves, shift
        self._line: list[int] = [0]  # its length, shared by those on it
        if parent is not None and parent._line[0] == parent._depth:
            self._line = parent._line
            self._line[0] += 1
        self._depth: int = self._line[0]

    @classmethod
    def zero(cls, lanes: int) -> Clock:
        shift = max(min(11, lanes.bit_length()), math.isqrt(16 * lanes).bit_length() - 1)
        return cls([np.zeros(1 << shift, np.int32)] * ((lanes >> shift) + 1), shift)

    def __getitem__(self, lane: int) -> int:
        found: int = self.leaves[lane >> self.shift].item(lane & (1 << self.shift) - 1)
        return found

    def raised(self, values: Iterable[int], lane_of: Callable[[int], int]) -> Clock:
        """With each of these values at least in its lane; 0 has none."""
        leaves, shift = self.leaves, self.shift
        for value in filter(None, values):
            number, at = divmod(lane_of(value), 1 << shift)
            if leaves[number].item(at) < value:
                if leaves is self.leaves:
                    leaves = leaves.copy()
                if leaves[number] is self.leaves[number]:
                    leaves[number] = leaves[number].copy()
                leaves[number][at] = value
        return self if leaves is self.leaves else Clock(leaves, shift, self)

    def joined(self, other: Clock) -> Clock:
        if self._line is other._line:
            return self if self._depth >= other._depth else other
        leaves, grew = self.leaves.copy(), False
        for number, (mine, theirs) in enumerate(zip(self.leaves, other.leaves, strict=True)):
            if mine is not theirs and (theirs > mine).any():
                leaves[number], grew = np.maximum(mine, theirs) if (mine > theirs).any() else theirs, True
        return Clock(leaves, self.shift, self) if grew else self
