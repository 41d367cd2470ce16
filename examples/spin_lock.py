"""A lock made of cas and exch, around a plain update."""

import numpy as np

import gpuasc
from gpuasc import (
    DSB_DDR,
    asc_atomic_cas,
    asc_atomic_exch,
    asc_dcci_single,
    asc_get_block_idx,
    asc_sync_data_barrier,
)


@gpuasc.kernel
def locked_sum(lock, total):
    while asc_atomic_cas(lock, 0, 1) != 0:
        pass
    asc_dcci_single(total)  # drop any stale copy from this core's cache
    total[0] += asc_get_block_idx() + 1
    asc_dcci_single(total)  # write the new value back, and wait for that, before the next core comes in
    asc_sync_data_barrier(DSB_DDR)
    asc_atomic_exch(lock, 0)


def run(dev, cores):
    lock, total = dev.zeros(1, np.int32), dev.zeros(1, np.int64)
    locked_sum[cores](lock, total)
    np.testing.assert_array_equal([lock.numpy()[0], total.numpy()[0]], [0, cores * (cores + 1) // 2])


if __name__ == "__main__":
    run(gpuasc.Device(), cores=1024)
    print("exact")
