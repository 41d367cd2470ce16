"""Copies of whole tiles into GM, plain or atomic."""

from __future__ import annotations

import numpy as np

from gpuasc.backends.numpy import lanes
from gpuasc.backends.numpy.rules import UFUNCS, canonical, step
from gpuasc.dtypes import FLOAT16, Array, is_float

# From these lengths on, one array operation per tile beats treating each element as a lane.
_LONG_FOR_A_UFUNC = 160
_LONG_FOR_A_STEP = 512


def store(
    op: str | None, gm: Array, offsets: Array, tiles: Array, rng: np.random.Generator, saturate: bool
) -> None:
    """Apply `tiles[i]` at `offsets[i]`, in a seeded order."""
    cores, length = tiles.shape
    floats = is_float(gm.dtype)
    saturate = saturate and gm.dtype == FLOAT16
    ufunc = UFUNCS[op] if op and not saturate and (op == "add" or not floats) else None
    if length < (_LONG_FOR_A_STEP if op and not ufunc else _LONG_FOR_A_UFUNC):
        order = np.arange(cores) if ufunc and not floats else lanes.arrival_order(rng, cores)
        batch = lanes.BATCH // length
        for first in range(0, cores, batch):
            chosen = order[first : first + batch]
            index = (offsets[chosen].astype(np.intp)[:, None] + np.arange(length)).reshape(-1)
            lanes.apply(op or "exch", gm, index, tiles[chosen].reshape(-1), None, None, rng, saturate)
        return
    order = lanes.arrival_order(rng, cores)
    starts = offsets[order].tolist()
    for start, core in zip(starts, order.tolist(), strict=True):
        target = gm[start : start + length]
        if ufunc:
            ufunc(target, tiles[core], target)
        else:
            target[:] = step(op or "exch", target, tiles[core], None, saturate)
    if ufunc and floats:
        # A NaN stays a NaN through later adds, so once at the end is enough; and mostly there is none.
        span = gm[min(starts) : max(starts) + length]
        if span.size > 4 * tiles.size or np.isnan(span).any():
            for start in set(starts):
                canonical(gm[start : start + length])
