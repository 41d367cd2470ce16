"""A bug that needs one core to get far ahead."""

import numpy as np

import gpuasc
from gpuasc import asc_atomic_add, asc_get_block_idx, asc_load_dev, asc_store_dev


@gpuasc.kernel
def count_items(items, scale, result):
    if asc_get_block_idx() == 0:
        asc_store_dev(scale, 3)
    else:
        for _ in range(40):
            asc_atomic_add(items, 1)
        asc_store_dev(result, asc_load_dev(items) * asc_load_dev(scale))  # nothing waits for core 0


if __name__ == "__main__":
    dev = gpuasc.Device()
    items, scale, result = (dev.zeros(1, np.int32) for _ in range(3))
    count_items[2](items, scale, result)
    print("result", result.numpy()[0])
    raise SystemExit(int(result.numpy()[0] != 120))
