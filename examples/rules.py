"""A broken kernel for each rule, and its repaired twin: `gpuasc check examples/rules.py -- pipe-race [repaired]`."""

import sys

import numpy as np

import gpuasc
from gpuasc import (
    PIPE_MTE2,
    PIPE_MTE3,
    asc_atomic_add,
    asc_copy_ub2gm,
    asc_copy_ub2gm_align,
    asc_dcci_single,
    asc_disable_dma_atomic,
    asc_get_block_idx,
    asc_set_atomic_add,
    asc_set_store_atomic_config_v1,
    asc_sync,
    asc_sync_inter_arrive,
    asc_sync_inter_wait,
    asc_sync_pipe,
)


def tile_of(value, dtype):
    """Sixteen elements in UB, ready to be copied."""
    tile = gpuasc.ub(16, dtype)
    for i in range(16):
        tile[i] = value
    asc_sync()
    return tile


def add_to(out, tile):
    asc_set_atomic_add(np.float32)
    asc_copy_ub2gm(out, tile, 32)
    asc_disable_dma_atomic()


@gpuasc.kernel
def pipe_race(out, repaired):
    zeros, ones = tile_of(0, np.float32), tile_of(1, np.float32)
    asc_copy_ub2gm(out, zeros, 32)
    if repaired:
        asc_sync_pipe(PIPE_MTE3)
    add_to(out, ones)


@gpuasc.kernel
def data_race(out, repaired):
    zeros, ones = tile_of(0, np.float32), tile_of(1, np.float32)
    if asc_get_block_idx() == 0:
        asc_copy_ub2gm(out, zeros, 32)
    asc_sync()
    if repaired:
        asc_sync_inter_arrive(PIPE_MTE3, 0)
        asc_sync_inter_wait(PIPE_MTE3, 0)
    add_to(out, ones)


@gpuasc.kernel
def dcache_hazard(out, repaired):
    mine = out + asc_get_block_idx() * (16 if repaired else 1)
    mine[0] = 1
    asc_dcci_single(mine)


@gpuasc.kernel
def out_of_bounds(out, repaired):
    asc_copy_ub2gm_align(out + 60, tile_of(1, np.float32), 16 if repaired else 32)


@gpuasc.kernel
def misaligned(out, repaired):
    asc_copy_ub2gm(out, tile_of(1, np.float32) + (8 if repaired else 4), 32)


@gpuasc.kernel
def deadlock(out, repaired):
    if asc_get_block_idx() < 3:
        add_to(out, tile_of(1, np.float32))
    elif not repaired:
        return
    asc_sync_inter_arrive(PIPE_MTE3, 0)
    asc_sync_inter_wait(PIPE_MTE2, 0)


@gpuasc.kernel
def atomic_left_on(out, repaired):
    asc_set_atomic_add(np.float32)
    if asc_get_block_idx() < 3:
        asc_copy_ub2gm(out, tile_of(1, np.float32), 32)
    elif not repaired:
        return
    asc_disable_dma_atomic()


@gpuasc.kernel
def atomic_dtype_mismatch(out, repaired):
    asc_set_atomic_add(np.int32)
    if repaired:
        asc_set_atomic_add(np.float32)
    asc_copy_ub2gm(out, tile_of(1, np.float32), 32)
    asc_disable_dma_atomic()


@gpuasc.kernel
def uninitialized_accumulator(fresh, repaired):
    if repaired:
        asc_copy_ub2gm(fresh, tile_of(0, np.float32), 32)
        asc_sync()
    add_to(fresh, tile_of(1, np.float32))


@gpuasc.kernel
def uninitialized_source(out, repaired):
    tile = gpuasc.ub(8, np.float32)
    for i in range(8 if repaired else 5):
        tile[i] = 1 if i < 5 else 0
    asc_sync()
    add_to(out, tile)


@gpuasc.kernel
def unsupported(out, repaired):
    if repaired:
        asc_set_atomic_add(np.float32)
    else:
        asc_set_store_atomic_config_v1(1, 0)
    asc_copy_ub2gm(out, tile_of(1, np.float32), 32)
    asc_disable_dma_atomic()


@gpuasc.kernel
def order_dependent(out, repaired):
    me = asc_get_block_idx()
    add_to(out + (8 * me if repaired else 0), tile_of(np.float32(0.1) * np.float32(me + 1), np.float32))


@gpuasc.kernel
def precision_loss(out, halves, repaired):
    wide, narrow = tile_of(1, np.float32), tile_of(1, np.float16)
    for _ in range(3000):
        if repaired:
            add_to(out, wide)
        else:
            asc_set_atomic_add(np.float16)
            asc_copy_ub2gm(halves, narrow, 32)
            asc_disable_dma_atomic()
        asc_sync()


@gpuasc.kernel
def overflow(count32, count64, repaired):
    if repaired:
        asc_atomic_add(count64, 2**30)
    else:
        asc_atomic_add(count32, 2**30)


def run(dev, rule, repaired):
    out = dev.zeros(64, np.float32)
    cores, *buffers = {
        "pipe-race": (1, out),
        "out-of-bounds": (1, out),
        "misaligned": (1, out),
        "uninitialized-accumulator": (1, dev.empty(8, np.float32)),
        "precision-loss": (1, out, dev.zeros(16, np.float16)),
        "overflow": (4, dev.zeros(1, np.int32), dev.zeros(1, np.int64)),
    }.get(rule, (4, out))
    globals()[rule.replace("-", "_")][cores](*buffers, repaired)


if __name__ == "__main__":
    run(gpuasc.Device(), sys.argv[1], repaired=len(sys.argv) > 2)
