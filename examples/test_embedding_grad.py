"""Tests of the operator in embedding_grad.cpp. Run them with `pytest examples/test_embedding_grad.py --asc-check`."""

from pathlib import Path

import numpy as np
import pytest

import gpuasc

SOURCE = Path(__file__).with_name("embedding_grad.cpp")
TILING = np.dtype([("gradRows", "u4"), ("tableRows", "u4"), ("width", "u4"), ("scale", "f4")], align=True)
FRESH, ONTO = 1, 2  # the tiling keys


@pytest.mark.parametrize(("dtype", "key"), [(np.float16, FRESH), (np.float32, ONTO)])
@pytest.mark.parametrize("cores", [1, 8, 48])
def test_rows_reach_the_table(asc_device, cores, dtype, key):
    module = gpuasc.load(SOURCE, defines={"DTYPE_GRAD": dtype}, tiling={"EmbeddingGradTilingData": TILING})
    random = np.random.default_rng(0)
    # Small whole numbers add up exactly in any order. 13 floats are not a whole number of 32-byte blocks.
    grad = random.integers(-8, 9, (200, 13)).astype(dtype)
    index = random.integers(0, 10, 200, np.int32)
    before = np.full((10, 13), 100, np.float32)
    table = asc_device.array(before)

    tiling = np.array((200, 10, 13, 0.5), TILING)
    arguments = asc_device.array(grad), asc_device.array(index), table, None, tiling
    module.embedding_grad[cores](*arguments, tiling_key=key)

    expected = before * (key == ONTO)
    np.add.at(expected, index, grad * 0.5)
    np.testing.assert_array_equal(table.numpy().reshape(10, 13), expected)
