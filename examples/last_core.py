"""Each core publishes a partial result, and whichever finishes last adds them up."""

import numpy as np

import gpuasc
from gpuasc import (
    DSB_DDR,
    asc_atomic_inc,
    asc_get_block_idx,
    asc_get_block_num,
    asc_load_dev,
    asc_store_dev,
    asc_sync_data_barrier,
)


@gpuasc.kernel
def sum_of_squares(total, partials, finished, numbers):
    me, cores = asc_get_block_idx(), asc_get_block_num()
    asc_store_dev(partials + me, numbers[me] * numbers[me])
    asc_sync_data_barrier(DSB_DDR)  # the partial must land before the ticket is taken
    if asc_atomic_inc(finished, cores - 1) == cores - 1:  # the last one also wraps the counter back to 0
        asc_sync_data_barrier(DSB_DDR)
        result = 0
        for core in range(cores):
            result += asc_load_dev(partials + core)
        asc_store_dev(total, result)


def run(dev, cores):
    numbers = np.random.default_rng(dev.seed).integers(1, 1000, cores)
    total, finished = dev.empty(1, np.int64), dev.zeros(1, np.uint32)
    sum_of_squares[cores](total, dev.empty(cores, np.int64), finished, dev.array(numbers))
    np.testing.assert_array_equal([total.numpy()[0], finished.numpy()[0]], [numbers @ numbers, 0])


if __name__ == "__main__":
    run(gpuasc.Device(), cores=4096)
    print("exact")
