"""Copies of whole tiles into GM, plain or atomic."""

from __future__ import annotations

import numpy as np

from gpuasc.backends.numpy import lanes
from gpuasc.backends.numpy.rules import UFUNCS, canonical, step
from gpuasc.dtypes import FLOAT16, Array, bits, is_float

_SHORT = 128  # below this length, each element is a lane of its own
_BATCH_BYTES = 126 << 10  # stays in cache, and below the size at which malloc asks the system for pages
_FEW = 16  # with fewer tiles than this clear of each other, gathering them costs more than it saves
_CROWD = 8  # this many tiles at one offset are worth a reduction


def store(
    op: str | None, gm: Array, offsets: Array, tiles: Array, rng: np.random.Generator, saturate: bool
) -> None:
    """Apply `tiles[i]` at `offsets[i]`, in a seeded order. The rows of `tiles` are contiguous."""
    op, (count, length) = op or "exch", tiles.shape
    offsets = offsets.astype(np.intp, copy=False)
    cores = lanes.arrival_order(rng, count)
    if length >= _SHORT:
        _LongTiles(op, gm, offsets, tiles, saturate and gm.dtype == FLOAT16).store(cores, rng)
        return
    for batch in _batches(cores, lanes.BATCH // length):
        index = (offsets[batch][:, None] + np.arange(length)).reshape(-1)
        lanes.apply(op, gm, index, tiles[batch].reshape(-1), None, None, rng, saturate)


def _batches(cores: Array, size: int) -> list[Array]:
    return [cores[first : first + size] for first in range(0, cores.size, size)]


class _LongTiles:
    def __init__(self, op: str, gm: Array, offsets: Array, tiles: Array, saturate: bool) -> None:
        self.op, self.gm, self.offsets, self.saturate = op, gm, offsets, saturate
        self.rows, self.length = tiles, tiles.shape[1]
        self.floats = is_float(gm.dtype)
        self.ufunc = UFUNCS.get(op) if not saturate and (op == "add" or not self.floats) else None
        # A tile, and the run of GM at each offset, as one opaque element: those are quickest to gather.
        whole = np.dtype((np.void, self.length * gm.itemsize))
        self.tiles = bits(tiles).view(whole)[:, 0]
        self.runs = np.ndarray(gm.size - self.length + 1, whole, bits(gm).data, 0, gm.strides)
        self.batch = max(1, _BATCH_BYTES // whole.itemsize)

    def store(self, cores: Array, rng: np.random.Generator) -> None:
        cores = cores[self.offsets[cores].argsort(kind="stable")]
        if self.ufunc:
            cores = self._reduce_crowds(self.ufunc, cores)
        # At most `depth` tiles start within any one, so in order of offset every depth-th is clear of the last.
        starts = self.offsets[cores]
        depth = (starts.searchsorted(starts + self.length) - np.arange(cores.size)).max(initial=0)
        if self.ufunc and cores.size < _FEW * depth:
            self._store_one_by_one(self.ufunc, rng.permutation(cores))
            return
        for turn in rng.permutation(depth).tolist():
            for batch in _batches(cores[turn::depth], self.batch):
                self._store_disjoint(self.offsets[batch], self.tiles[batch].view(self.gm.dtype))

    def _store_one_by_one(self, ufunc: np.ufunc, cores: Array) -> None:
        gm, length, rows, starts = self.gm, self.length, self.rows, self.offsets[cores]
        for start, core in zip(starts.tolist(), cores.tolist(), strict=True):
            target = gm[start : start + length]
            ufunc(target, rows[core], out=target)
        if not self.floats:
            return
        # A NaN stays one through later adds, so each stretch of overlapping tiles is put right once.
        starts.sort()
        for stretch in np.split(starts, np.flatnonzero(np.diff(starts) > length) + 1):
            canonical(gm[stretch[0] : stretch[-1] + length])

    def _store_disjoint(self, starts: Array, values: Array) -> None:
        span = self.gm[starts[0] : starts[-1] + self.length]
        gapless = span.size == values.size
        target = span if gapless else self.runs[starts].view(values.dtype)
        if not self.ufunc:
            target[:] = step(self.op, target, values, None, self.saturate)
        else:
            self.ufunc(target, values, out=target)
            if self.floats:
                canonical(target)
        if not gapless:
            self.runs[starts] = target.view(self.runs.dtype)

    def _reduce_crowds(self, ufunc: np.ufunc, cores: Array) -> Array:
        """Apply the tiles that share their offset with many others. Returns the other cores, still sorted."""
        starts = self.offsets[cores]
        crowds = starts[_CROWD - 1 :][starts[_CROWD - 1 :] == starts[: 1 - _CROWD]]
        left = np.ones(cores.size, bool)
        for start in dict.fromkeys(crowds.tolist()):
            first, end = starts.searchsorted((start, start + 1))
            left[first:end] = False
            target = self.gm[start : start + self.length]
            for batch in _batches(cores[first:end], self.batch):
                rows = self.tiles[batch].view(target.dtype).reshape(-1, self.length)
                ufunc(target, rows[0], out=rows[0])
                ufunc.reduce(rows, 0, rows.dtype, target, initial=None)  # row by row, so it rounds after each
            if self.floats:
                canonical(target)
        return cores[left]
