"""Two reductions with a barrier between them, as in a softmax: each column's max, then the distances from it."""

import numpy as np

import gpuasc
from gpuasc import (
    PIPE_MTE2,
    PIPE_MTE3,
    asc_copy_gm2ub,
    asc_copy_ub2gm,
    asc_disable_dma_atomic,
    asc_get_block_idx,
    asc_set_atomic_add,
    asc_set_atomic_max,
    asc_sync,
    asc_sync_inter_arrive,
    asc_sync_inter_wait,
)

WIDTH = 8


@gpuasc.kernel
def max_then_sum(highest, distances, scores):
    mine, top = gpuasc.ub(WIDTH, np.float32), gpuasc.ub(WIDTH, np.float32)
    distance = gpuasc.ub(WIDTH, np.int32)
    asc_copy_gm2ub(mine, scores + asc_get_block_idx() * WIDTH, WIDTH * 4)
    asc_sync()
    asc_set_atomic_max(np.float32)
    asc_copy_ub2gm(highest, mine, WIDTH * 4)

    asc_sync_inter_arrive(PIPE_MTE3, 0)
    asc_sync_inter_wait(PIPE_MTE2, 0)

    asc_copy_gm2ub(top, highest, WIDTH * 4)
    asc_sync()
    for i in range(WIDTH):
        distance[i] = np.int32((top[i] - mine[i]) * 256)  # fixed point, so that the order of the adds is moot
    asc_sync()
    asc_set_atomic_add(np.int32)
    asc_copy_ub2gm(distances, distance, WIDTH * 4)
    asc_disable_dma_atomic()


def run(dev, cores):
    scores = np.random.default_rng(dev.seed).standard_normal((cores, WIDTH), np.float32)
    highest, distances = dev.array([-np.inf] * WIDTH, np.float32), dev.zeros(WIDTH, np.int32)
    max_then_sum[cores](highest, distances, dev.array(scores))
    np.testing.assert_array_equal(highest.numpy(), scores.max(0))
    np.testing.assert_array_equal(distances.numpy(), ((scores.max(0) - scores) * 256).astype(int).sum(0))


if __name__ == "__main__":
    run(gpuasc.Device(), cores=4096)
    print("exact")
