"""`a[0][i]` may walk a whole 2-D array, and no further."""

import numpy as np
import pytest

import gpuasc

SOURCE = """#include "c_api/asc_simd.h"
constexpr int table[2][2] = {{10, 20}, {30, 40}};
__global__ __vector__ void flat(__gm__ int32_t* out, int i) {
    __ubuf__ int32_t tile[2][8];
    int local[2][2] = {{1, 2}, {3, 4}};
    int* rows[] = {local[1]};
    static_assert(table[0][1] == 20);
    tile[0][8 + i] = 500;
    out[0] = local[0][i] + table[0][i] + tile[1][i] + 1000 * rows[0][0];
}"""


def test_the_first_row_leads_into_the_others(dev, compiler, tmp_path):
    (tmp_path / "flat.asc").write_text(SOURCE)
    flat, out = gpuasc.load(tmp_path / "flat.asc").flat, dev.zeros(1, np.int32)
    flat[1](out, 3)
    assert out.numpy().tolist() == [3544]
    if dev.backend != "cuda":  # which does not check plain accesses
        with pytest.raises(gpuasc.KernelFault, match=r"flat.asc:9: .*element 4 is outside its array"):
            flat[1](out, 4)
