"""Every backend gives the same bits for a race-free kernel."""

import functools
import os

import numpy as np
import pytest

import gpuasc
from tests.support import nvidia
from tests.support.kernels import cell, programs
from tests.support.model import raw
from tests.support.random_kernels import ROW, random_kernel

KERNELS = int(os.environ.get("GPUASC_TEST_KERNELS", "4"))


@functools.cache
def kernel(seed):
    return cell(random_kernel(seed))["k"]


def outcome(dev, seed):
    data = np.random.default_rng(seed).integers(-(2**63), 2**63, 64) >> np.arange(64)
    buffers = dev.zeros(64 * ROW, np.int64), dev.zeros(64 * ROW), dev.zeros(8, np.int32)
    kernel(seed)[64](*buffers, dev.array(data))
    return [raw(buffer) for buffer in buffers]


@functools.cache
def one_core_at_a_time(seed):
    return outcome(gpuasc.Device("numpy", resident=1), seed)


@pytest.mark.parametrize("seed", range(KERNELS))
def test_backends_agree(device, seed):
    assert any(one_core_at_a_time(seed)[0])
    assert outcome(device(seed=seed), seed) == one_core_at_a_time(seed), random_kernel(seed)


@pytest.mark.parametrize(("seed", "sm"), list(enumerate(nvidia.ARCHES)))
def test_nvrtc_builds_them(seed, sm):
    outcome(gpuasc.Device("numpy"), seed)
    assert "gpuasc_entry" in nvidia.ptx_by_kernel(nvidia.build_kernel(programs(kernel(seed))[0], sm))
