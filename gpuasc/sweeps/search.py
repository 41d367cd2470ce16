"""Which sizes to try. This is arithmetic on points alone: what a point gives is asked of the caller."""

from __future__ import annotations

import itertools
import math
import random
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple, TypeAlias

Point: TypeAlias = tuple[int, ...]  # a value for each size
Ranges: TypeAlias = Sequence[range]

MOST_CHANGES = 64  # of each kind, along one line
_FEW = 32  # a range of no more sizes is tried whole
_RANDOM_POINTS = 6


class Launch(NamedTuple):
    """What the tiling chose."""

    key: int
    blocks: int


Ask: TypeAlias = Callable[[Point], Launch | None]  # None where the tiling refuses, or fails


def smallness(point: Point) -> tuple[int, Point]:
    return math.prod(abs(value) + 1 for value in point), point


def moved(point: Point, axis: int, value: int) -> Point:
    return (*point[:axis], value, *point[axis + 1 :])


def landmarks(values: range, cores: int) -> list[int]:
    """The ends, and both sides of where a 32-byte block, a 256-byte vector or a round of the cores is full.

    Large sizes are slow to check, so there it takes only each power of two and every other one's successor.
    """
    if len(values) <= _FEW:
        return list(values)
    full = [2, 4, 8, 16, 32, 64, 128, 256, cores, 2 * cores, 8 * cores, 64 * cores]
    wanted = [size + step for size in full for step in (-1, 0, 1)]
    wanted += [values[0], values[0] + 1, values[-1]]
    for power in range(9, values[-1].bit_length()):
        wanted += [1 << power, (1 << power) + power % 2]
    return sorted({_at_or_above(values, size) for size in wanted if values[0] <= size <= values[-1]})


def _at_or_above(values: range, size: int) -> int:
    return size + (values.start - size) % values.step


def corners(ranges: Ranges) -> list[Point]:
    """The smallest point, the largest, and each size alone at its largest."""
    lowest = tuple(values[0] for values in ranges)
    alone = [moved(lowest, axis, values[-1]) for axis, values in enumerate(ranges)]
    return list(dict.fromkeys([lowest, *alone, tuple(values[-1] for values in ranges)]))


def lines(ranges: Ranges, cores: int) -> list[list[Point]]:
    """The landmarks of each size, with the other sizes at their least, and again with them just past the core count.

    The second line finds what needs two sizes at once, such as several rows on a core and a tail in each row.
    """
    anchors = [
        tuple(values[0] for values in ranges),
        tuple(min(values[-1], _at_or_above(values, max(values[0], cores + 1))) for values in ranges),
    ]
    found = [
        tuple(moved(anchor, axis, value) for value in landmarks(values, cores))
        for anchor in anchors
        for axis, values in enumerate(ranges)
        if len(values) > 1
    ]
    return list(map(list, dict.fromkeys(found)))


def scattered(ranges: Ranges, seed: int) -> list[Point]:
    """A few points that are no round numbers, spread evenly over the orders of magnitude."""
    rng = random.Random(seed)
    count = _RANDOM_POINTS * sum(len(values) > 1 for values in ranges)
    return [
        tuple(values[max(0, round(len(values) ** rng.random()) - 1)] for values in ranges)
        for _ in range(count)
    ]


def changes(
    line: Sequence[Point], ranges: Ranges, ask: Ask, aspect: Callable[[Launch | None], object]
) -> Iterator[tuple[Point, Point]]:
    """Neighbouring points of a line at which `aspect` of the launch differs.

    A change that is undone between two points of `line` is not seen. Each gap of `line` gives its lowest change
    before any gives its second, so that a caller who stops early has some from every order of magnitude.
    """
    gaps = deque(itertools.pairwise(line))
    while gaps:
        low, end = gaps.popleft()
        before = aspect(ask(low))
        if before == aspect(ask(end)):
            continue
        axis = next(axis for axis in range(len(low)) if low[axis] != end[axis])
        high, step = end, ranges[axis].step
        while (steps := (high[axis] - low[axis]) // step) > 1:
            middle = moved(low, axis, low[axis] + steps // 2 * step)
            low, high = (middle, high) if aspect(ask(middle)) == before else (low, middle)
        yield low, high
        gaps.append((high, end))


def smaller(point: Point, ranges: Ranges, tried: Collection[Point], ask: Ask) -> list[Point]:
    """What to try next for a finding whose smallest point so far is `point`, or nothing once it is settled.

    Every smaller point in `tried` lacks the finding. A bug may come and go as a size grows, so where few sizes are
    left below, all are tried; elsewhere bisection ends at a size whose neighbour below is clean.
    """
    for axis, values in enumerate(ranges):
        below = values[: values.index(point[axis])]
        passed = [it[axis] for it in tried if it[axis] in below and moved(it, axis, point[axis]) == point]
        if len(below) - len(passed) <= _FEW:
            rest = (moved(point, axis, value) for value in below if value not in passed)
            if wanted := [it for it in rest if ask(it)]:
                return wanted
            continue
        gap = below[below.index(max(passed)) + 1 :] if passed else below
        candidates = _middles(gap) if passed else [gap[0], *_middles(gap)]
        if accepted := next((it for value in candidates if ask(it := moved(point, axis, value))), None):
            return [accepted]
    return []


def _middles(gap: range) -> list[int]:
    """The middle, and then ever rounder numbers near it, for a tiling that takes only multiples of something."""
    if not gap:
        return []
    middle = gap[len(gap) // 2]
    near = [middle >> bits << bits for bits in range(middle.bit_length())]
    near += [-(-middle >> bits) << bits for bits in range(middle.bit_length())]
    return [value for value in dict.fromkeys(near) if value in gap]
