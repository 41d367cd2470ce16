"""NumPy idioms for arrays in which equal keys lie next to each other. Such a stretch is called a run."""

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
    """For each element, which run it is in, from 0. `starts` is what `heads` gives."""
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
    """Writes out range(first[i], first[i] + counts[i]) for every i. Returns each number's i, and the numbers."""
    owner = np.repeat(np.arange(counts.size), counts)
    return owner, np.arange(owner.size) + (first - np.cumsum(counts) + counts)[owner]


def next_after(marks: Array, points: Array, limits: Array) -> Array:
    """For each point, the least of the marks above it, or its limit if that is less."""
    marks = np.append(np.sort(marks), np.iinfo(np.int64).max)
    found: Array = np.minimum(marks[marks.searchsorted(points, "right")], limits)
    return found


def merged(key: Array, start: Array, end: Array) -> tuple[Array, Array, Array]:
    """Joins the ranges [start, end) that have the same key and touch or overlap.

    Returns three arrays: for each joined range, the lowest input position among its parts, its start and its end.
    """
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
    """A view of memory as overlapping rows: row i is the `length` bytes from byte i on."""
    return np.ndarray((memory.nbytes - length + 1, length), np.uint8, memory.data, 0, (1, 1))
