"""Updates of GM that go into a trace, in a seeded order that is also the trace's."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuasc.backends.numpy import lanes
from gpuasc.backends.numpy.combine import step
from gpuasc.backends.trace import Trace
from gpuasc.spec.atomics import DMA_DTYPES
from gpuasc.spec.dtypes import TYPE_CODES, UINT8, Array, bits
from gpuasc.spec.events import MTE3, Flag, Kind, Site
from gpuasc.spec.ops import DMA_OPS, OPS


@dataclass(frozen=True)
class Serial:
    """Makes the updates of one call in a seeded order, and traces them in that same order."""

    trace: Trace
    site: Site
    cores: Array  # one for each update
    rng: np.random.Generator

    def update(
        self,
        kind: Kind,
        op: str,
        gm: Array,
        at: Array,
        values: Array,
        compare: Array | None,
        news: Callable[..., Array] | None = None,
    ) -> Array:
        """Scalar atomics or stores. Returns the old values. `news` picks those of the polls that are worth tracing."""
        order = self.rng.permutation(at.size)
        at, values, compare = at[order], values[order], None if compare is None else compare[order]
        old = np.empty(at.size, gm.dtype)
        lanes.apply(op, gm, at, values, compare, old, None)
        found = np.empty_like(old)
        found[order] = old
        address = gm.ctypes.data + at.astype(np.int64) * gm.itemsize
        same = (bits(step(op, old, values, compare, False)) == bits(old)) & (kind == Kind.ATOMIC)
        flags = np.where(same, Flag.UNCHANGED, 0 if kind == Kind.ATOMIC else Flag.VALUED)
        kept: Any = news(order, address, bits(old), same) if news else slice(None)
        self.trace.add(
            self.site,
            self.cores[order][kept],
            kind,
            mode=OPS.index(op),
            type=TYPE_CODES[gm.dtype],
            flags=flags[kept],
            bytes=gm.itemsize,
            address=address[kept],
            value=bits(values)[kept],
            other=bits(old)[kept],
        )
        return found

    def copy(
        self,
        op: str | None,
        gm: Array,
        offsets: Array,
        tiles: Array,
        saturate: bool,
        type: int,
        ub: Array | None,
    ) -> None:
        """Bursts from the UB offsets `ub`, or from the host. `type` is GM's own; the arrays have the mode's."""
        count, length = tiles.shape
        mode = 0 if op is None else DMA_DTYPES.index(gm.dtype) + 1 | DMA_OPS.index(op) << 3
        order, batch = self.rng.permutation(count), max(1, (1 << 18) // length)
        for chosen in (order[first : first + batch] for first in range(0, count, batch)):
            starts, rows = offsets[chosen].astype(np.int64), np.ascontiguousarray(tiles[chosen])
            index, old = (starts[:, None] + np.arange(length)).reshape(-1), np.empty_like(rows)
            lanes.apply(op or "exch", gm, index, rows.reshape(-1), None, old.reshape(-1), None, saturate)
            self.trace.add(
                self.site,
                self.cores[chosen],
                Kind.COPY_OUT,
                MTE3,
                mode=mode,
                type=type,
                bytes=length * gm.itemsize,
                address=gm.ctypes.data + starts * gm.itemsize,
                value=self.trace.keep(*(bits(part).view(UINT8) for part in [rows, old][: 1 + bool(op)])),
                other=0 if ub is None else ub[chosen],
                flags=Flag.VALUED if ub is None else 0,
            )
