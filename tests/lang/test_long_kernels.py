"""Kernels of a thousand statements, which take other paths through the builds than short ones."""

import numpy as np
import pytest

import gpuasc
from gpuasc.backends.numpy.graph import Graph
from tests.support.kernels import define, programs

SKIPPED_TARGETS = ("threads",)
STEPS = 100


def test_a_long_kernel_computes_waits_and_faults_like_a_short_one(dev):
    steps = "".join(f"if a[{i % 8}] > x % 8:\n    x = x * 3 + {i}\n" for i in range(STEPS))
    k = define(
        "a, turn, out",
        f"x = asc_get_block_idx()\n{steps}"
        "while asc_load_dev(turn) != asc_get_block_idx():\n    pass\n"
        "out[asc_get_block_idx()] = x\nasc_atomic_add(turn, 1)",
    )
    a, out = dev.array(range(8), np.int64), dev.zeros(3, np.int64)
    k[3](a, dev.zeros(1, np.int64), out)
    assert "python_long.h" in programs(k)[0].source.text
    expected = list(range(3))
    for i in range(STEPS):
        expected = [x * 3 + i if i % 8 > x % 8 else x for x in expected]
    assert out.numpy().view(np.uint64).tolist() == [x % 2**64 for x in expected]
    with pytest.raises(gpuasc.KernelFault, match="element 3 is outside out") as fault:
        k[4](a, dev.zeros(1, np.int64), out)
    assert fault.value.location.line == 2 * STEPS + 6


def test_a_name_is_live_from_its_assignment_to_its_last_use():
    assign = "".join(f"v{i} = a[{i}]\nif v{i}:\n    a[0] = 1\n" for i in range(STEPS))
    use = "".join(f"if v{i}:\n    a[0] = 2\n" for i in range(STEPS))
    k, dev = define("a", assign + use), gpuasc.Device("numpy")
    k[1](dev.zeros(STEPS, np.int32))
    blocks = Graph(programs(k)[0].kernel).blocks
    counts = [sum(v.name.startswith("v") for v in block.live) for block in blocks if block.condition]
    assert counts == [*range(STEPS), *range(STEPS, 0, -1)]
