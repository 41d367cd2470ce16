"""A kernel for peers.py. Numba's simulator finds `cuda` among a kernel's globals."""

import os

os.environ["NUMBA_ENABLE_CUDASIM"] = "1"  # read when Numba is imported

from numba import cuda


@cuda.jit
def add(gm, index, value, old):
    i = cuda.grid(1)
    if i < len(index):
        seen = cuda.atomic.add(gm, index[i], value[i])
        if len(old):
            old[i] = seen
