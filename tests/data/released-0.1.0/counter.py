import numpy as np

import gpuasc
from gpuasc import asc_atomic_add


@gpuasc.kernel
def count(total):
    asc_atomic_add(total, 1)


total = gpuasc.Device().zeros(1, np.int32)
count[8](total)
print(total.numpy())
