"""Kernels for peers.py. Warp reads them from a file, and needs their annotations evaluated."""

from typing import Any

import warp


@warp.kernel(enable_backward=False)
def add(gm: warp.array(dtype=Any), index: warp.array(dtype=warp.int64), value: warp.array(dtype=Any)):
    i = warp.tid()
    warp.atomic_add(gm, int(index[i]), value[i])


@warp.kernel(enable_backward=False)
def fetch_add(
    gm: warp.array(dtype=Any),
    index: warp.array(dtype=warp.int64),
    value: warp.array(dtype=Any),
    old: warp.array(dtype=Any),
):
    i = warp.tid()
    old[i] = warp.atomic_add(gm, int(index[i]), value[i])
