"""Cores add in turn, passing a flag, so that a float sum has the same bits under every schedule."""

import numpy as np

import gpuasc
from gpuasc import (
    asc_copy_gm2ub,
    asc_copy_ub2gm,
    asc_disable_dma_atomic,
    asc_get_block_idx,
    asc_load_dev,
    asc_set_atomic_add,
    asc_store_dev,
    asc_sync,
)

WIDTH = 8


@gpuasc.kernel
def ordered_sum(total, turn, rows):
    me = asc_get_block_idx()
    row = gpuasc.ub(WIDTH, np.float32)
    asc_copy_gm2ub(row, rows + me * WIDTH, WIDTH * 4)
    while asc_load_dev(turn) != me:
        pass
    asc_sync()
    asc_set_atomic_add(np.float32)
    asc_copy_ub2gm(total, row, WIDTH * 4)
    asc_disable_dma_atomic()
    asc_sync()  # the copy must land before the next core is told
    asc_store_dev(turn, me + 1)


def run(dev, cores):
    rows = np.random.default_rng(0).standard_normal((cores, WIDTH), np.float32)
    total = dev.zeros(WIDTH, np.float32)
    ordered_sum[cores](total, dev.zeros(1, np.int32), dev.array(rows))
    np.testing.assert_array_equal(total.numpy(), np.add.accumulate(rows)[-1])


if __name__ == "__main__":
    run(gpuasc.Device(), cores=1024)
    print("exact")
