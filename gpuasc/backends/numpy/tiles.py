"""Copies of whole tiles into GM, plain or atomic."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from gpuasc.backends.numpy import lanes
from gpuasc.backends.numpy.combine import UFUNCS, canonical, has_nan, reduce, step
from gpuasc.spec.dtypes import FLOAT16, Array, bits, is_float

_SHORT = 128  # elements; a shorter tile is applied as that many scalar updates
_BATCH_BYTES = 126 << 10  # stays in cache, and below the size at which malloc asks the system for pages
_FEW = 16  # if fewer tiles than this are clear of each other, gathering them costs more than it saves
# Tiles of _LONG elements or more, of which on average _DEEP cover each element, are quickest with a call for each.
_LONG, _DEEP = 1024, 24
_RUNS = 64  # such tiles arrive in at most this many runs of neighbours, which are quicker to read
_CROWD = 8  # this many tiles at one offset are worth a reduction


def store(
    op: str | None, gm: Array, offsets: Array, tiles: Array, rng: np.random.Generator, saturate: bool
) -> None:
    """Apply `tiles[i]` at `offsets[i]`, in a seeded order. The rows of `tiles` are contiguous."""
    op, (count, length) = op or "exch", tiles.shape
    offsets = offsets.astype(np.intp, copy=False)
    if length >= _SHORT:
        _LongTiles(op, gm, offsets, tiles, saturate and gm.dtype == FLOAT16).store(rng)
        return
    for batch in _batches(lanes.arrival_order(rng, count), lanes.BATCH // length):
        index = (offsets[batch][:, None] + np.arange(length)).reshape(-1)
        lanes.apply(op, gm, index, tiles[batch].reshape(-1), None, None, rng, saturate)


def _batches(cores: Array, size: int) -> list[Array]:
    return [cores[first : first + size] for first in range(0, cores.size, size)]


class _LongTiles:
    """Applies tiles with NumPy calls on whole rows.

    One call may only cover tiles that do not overlap, so the work is in finding such sets. Tiles that share their
    offset with many others, a crowd, are reduced to one first.
    """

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
        self.span = gm[offsets.min() : offsets.max() + self.length]
        # A NaN stays a NaN through later adds. So if the tiles cover their span, its bits are fixed once, at the end.
        self.nans_wait = self.span.size <= tiles.size

    def store(self, rng: np.random.Generator) -> None:
        deep = self.ufunc is not None and self.length >= _LONG and _DEEP * self.span.size <= self.rows.size
        starts = self.offsets.tolist() if deep else []
        if _CROWD * len(set(starts)) > len(starts):  # too scattered for crowds
            width = -(-len(starts) // _RUNS)
            for run in rng.permutation(-(-len(starts) // width)).tolist():
                cores = slice(run * width, (run + 1) * width)
                self._store_one_by_one(starts[cores], self.rows[cores])
        else:
            self._store_by_offset(rng)
        if self.ufunc and self.floats and self.nans_wait and has_nan(self.span):
            self._put_nans_right(np.sort(self.offsets))

    def _store_by_offset(self, rng: np.random.Generator) -> None:
        cores = lanes.arrival_order(rng, self.offsets.size)
        cores = cores[self.offsets[cores].argsort(kind="stable")]
        if self.op != "exch" and not self.saturate:
            cores = self._reduce_crowds(cores)
        # At most `depth` tiles start within any one, so in order of offset every depth-th is clear of the last.
        starts = self.offsets[cores]
        depth = (starts.searchsorted(starts + self.length) - np.arange(cores.size)).max(initial=0)
        if self.ufunc and cores.size < _FEW * depth:
            cores = rng.permutation(cores)
            self._store_one_by_one(self.offsets[cores].tolist(), map(self.rows.__getitem__, cores.tolist()))
            if self.floats and not self.nans_wait:
                self._put_nans_right(starts)
            return
        for turn in rng.permutation(depth).tolist():
            for batch in _batches(cores[turn::depth], self.batch):
                self._store_disjoint(self.offsets[batch], self.tiles[batch].view(self.gm.dtype))

    def _put_nans_right(self, starts: Array) -> None:
        """Makes the NaNs canonical wherever a tile has been. `starts` is sorted. GM between tiles keeps its bits."""
        for stretch in np.split(starts, np.flatnonzero(np.diff(starts) > self.length) + 1):
            canonical(self.gm[stretch[0] : stretch[-1] + self.length])

    def _store_one_by_one(self, starts: list[int], rows: Iterable[Array]) -> None:
        gm, length, ufunc, adds = self.gm, self.length, UFUNCS[self.op], self.op == "add"
        for start, row in zip(starts, rows, strict=False):
            target = gm[start : start + length]
            if adds:
                target += row  # a tenth quicker than the call
            else:
                ufunc(target, row, out=target)

    def _store_disjoint(self, starts: Array, values: Array) -> None:
        """Applies tiles that do not overlap, in one call. `starts` is sorted."""
        span = self.gm[starts[0] : starts[-1] + self.length]
        gapless = span.size == values.size
        target = span if gapless else self.runs[starts].view(values.dtype)
        if not self.ufunc:
            target[:] = step(self.op, target, values, None, self.saturate)
        else:
            self.ufunc(target, values, out=target)
            if self.floats and not self.nans_wait:
                canonical(target)
        if not gapless:
            self.runs[starts] = target.view(self.runs.dtype)

    def _reduce_crowds(self, cores: Array) -> Array:
        """Apply the tiles that share their offset with many others. Returns the other cores, still sorted."""
        starts = self.offsets[cores]
        repeats = starts[_CROWD - 1 :][starts[_CROWD - 1 :] == starts[: 1 - _CROWD]]
        crowds = np.array(list(dict.fromkeys(repeats.tolist())), np.intp)
        left = np.ones(cores.size, bool)
        bounds = starts.searchsorted((crowds, crowds + 1)).tolist()
        for start, first, end in zip(crowds.tolist(), *bounds, strict=True):
            left[first:end] = False
            target = self.gm[start : start + self.length]
            for batch in _batches(cores[first:end], self.batch):
                reduce(self.op, target, self.tiles[batch].view(target.dtype).reshape(-1, self.length))
            if self.floats and not self.nans_wait:
                canonical(target)
        return cores[left]
