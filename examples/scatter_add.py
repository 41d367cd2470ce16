"""Each core adds one row to the output row that its index names, as in an embedding's gradient."""

import numpy as np

import gpuasc
from gpuasc import (
    EVENT_ID0,
    PIPE_MTE2,
    PIPE_MTE3,
    asc_copy_gm2ub_align,
    asc_copy_ub2gm_align,
    asc_disable_dma_atomic,
    asc_get_block_idx,
    asc_set_atomic_add,
    asc_sync_notify,
    asc_sync_wait,
)

WIDTH = 21


@gpuasc.kernel
def scatter_add(out, rows, index):
    me = asc_get_block_idx()
    row = gpuasc.ub(WIDTH, np.float32)
    asc_copy_gm2ub_align(row, rows + me * WIDTH, WIDTH * 4)
    asc_sync_notify(PIPE_MTE2, PIPE_MTE3, EVENT_ID0)
    asc_sync_wait(PIPE_MTE2, PIPE_MTE3, EVENT_ID0)
    asc_set_atomic_add(np.float32)
    asc_copy_ub2gm_align(out + index[me] * WIDTH, row, WIDTH * 4)
    asc_disable_dma_atomic()


def run(dev, cores):
    rng = np.random.default_rng(dev.seed)
    rows = rng.integers(-9, 10, (cores, WIDTH)).astype(np.float32)  # whole numbers: exact in every order
    index, out = rng.integers(0, 50, cores), dev.zeros((50, WIDTH), np.float32)
    scatter_add[cores](out, dev.array(rows), dev.array(index))
    expected = np.zeros((50, WIDTH))
    np.add.at(expected, index, rows)
    np.testing.assert_array_equal(out.numpy(), expected)


if __name__ == "__main__":
    run(gpuasc.Device(), cores=4096)
    print("exact")
