"""Array idioms for work on sorted groups."""

from __future__ import annotations

import numpy as np

from gpuasc.spec.dtypes import Array


def heads(*keys: Array) -> Array:
    """True where a run of equal keys starts."""
    starts = np.zeros(keys[0].size, bool)
    starts[:1] = True
    for key in keys:
        starts[1:] |= key[1:] != key[:-1]
    return starts


def tails(*keys: Array) -> Array:
    """True where a run of equal keys ends."""
    return np.roll(heads(*keys), -1)


def numbered(starts: Array) -> Array:
    """The number of the run that each element is in, from where the runs start."""
    numbers: Array = np.cumsum(starts) - 1
    return numbers


def groups(keys: Array) -> list[Array]:
    """The positions that hold each key, in order, from the least key up."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(heads(keys[order]))[1:]) if order.size else []


def ranks(values: Array) -> Array:
    """Small integers in the same order as the values."""
    found: Array = np.unique(values, return_inverse=True)[1]
    return found


def expand(first: Array, counts: Array) -> tuple[Array, Array]:
    """Every number of every range(first[i], first[i] + counts[i]), after the i that it comes from."""
    owner = np.repeat(np.arange(counts.size), counts)
    return owner, np.arange(owner.size) + (first - np.cumsum(counts) + counts)[owner]


def next_after(marks: Array, points: Array, limits: Array) -> Array:
    """For each point, the least of the marks above it, or its limit if that is less."""
    marks = np.append(np.sort(marks), np.iinfo(np.int64).max)
    found: Array = np.minimum(marks[marks.searchsorted(points, "right")], limits)
    return found


def merged(key: Array, start: Array, end: Array) -> tuple[Array, Array, Array]:
    """Joins the ranges of one key that touch. Returns the lowest position among each one's parts, and its ends."""
    if key.size == 0:
        return key, start, end
    base = ranks(key) * (int(end.max()) + 1)
    order = np.argsort(base + start, kind="stable")
    base = base[order]
    reach = np.maximum.accumulate(base + end[order])
    first = np.flatnonzero(np.append(True, (base + start[order])[1:] > reach[:-1]))
    last = np.append(first[1:], key.size) - 1
    return np.minimum.reduceat(order, first), start[order[first]], (reach - base)[last]


def windows(memory: Array, length: int) -> Array:
    """Row i is `length` bytes from byte i on."""
    return np.ndarray((memory.nbytes - length + 1, length), np.uint8, memory.data, 0, (1, 1))
