"""Compares an operator's folder with NumPy. Try: pytest examples/test_scatter_sum.py --asc-check --asc-arch dav-2201"""

from pathlib import Path

import numpy as np
import pytest

import gpuasc


@pytest.fixture(scope="module")
def scatter_sum():
    return gpuasc.operator(Path(__file__).parent / "scatter_sum")


@pytest.mark.parametrize("count", [1, 289])
def test_scatter_sum(scatter_sum, asc_device, count):
    rng = np.random.default_rng(0)
    x, index = rng.integers(-9, 9, (count, 5)).astype(np.float16), rng.integers(0, 7, count, np.int32)
    expected = np.zeros((7, 5), np.float32)
    np.add.at(expected, index, x)
    np.testing.assert_array_equal(scatter_sum(x, index, rows=7, device=asc_device).numpy(), expected)
