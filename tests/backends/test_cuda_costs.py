"""What the GPU code costs, in the PTX instructions and accesses that gpusim counts. These are not times."""

import numpy as np
import pytest

import gpuasc
from gpuasc.bench import gpu_cells, operator_cells
from tests.support.kernels import define

TILE = 8192


@pytest.fixture
def cuda(gpusim, compiler):
    return gpuasc.Device("cuda")


def stats_of(work, gpusim):
    """Of the whole launch, with its setting up and its poison."""
    work.run()
    assert work.problem() is None
    return gpusim.stats("gpuasc_entry")


def test_the_norm_of_a_tile(cuda, gpusim):
    stats = stats_of(operator_cells.norm(cuda, TILE, cores=1), gpusim)
    assert stats.critical_path <= 10_000 and stats.fences == 0


def test_the_row_scatter_of_a_tile(cuda, gpusim, monkeypatch):
    monkeypatch.setattr(operator_cells, "_TABLE_ROWS", 4)
    stats = stats_of(operator_cells.row_scatter(cuda, TILE, cores=1, width=TILE), gpusim)
    assert stats.critical_path <= 6_000 and stats.fences == 0


def test_a_streaming_operator_moves_16_bytes_at_a_time(cuda, gpusim):
    stats = stats_of(operator_cells.swish(cuda, 2 * TILE, cores=2), gpusim)
    assert stats.global_load_bytes > 15.5 * stats.global_loads
    assert stats.global_store_bytes > 15.5 * stats.global_stores


def test_a_scatter_by_threads_beside_the_same_kernel_in_cuda(cuda, gpusim):
    updates = 1 << 18
    trial = gpu_cells.GpuYardsticks(cuda).thread_scatter(updates)
    run_bare = trial.baselines[0].call
    run_bare()
    table, index, values, _ = run_bare.args[-1]
    assert trial.problem is None
    np.testing.assert_array_equal(table.get(), np.bincount(index.get(), values.get(), table.size))
    ours, bare = gpusim.stats("gpuasc_entry"), gpusim.stats("bare_thread_scatter")
    assert ours.fences == 0 and ours.global_atomics <= bare.global_atomics
    assert ours.instructions < 4 * bare.instructions


COPY_AND_ADD = """
    tile = gpuasc.ub(8192, np.float32)
    asc_copy_gm2ub_sync(tile, x, 32768)
    asc_set_atomic_add_float()
    asc_copy_ub2gm_sync(y, tile, 32768)
"""


def test_a_python_kernel_with_tiles_gets_a_block(cuda, gpusim):
    x = np.arange(1, TILE + 1, dtype=np.float32)
    y = cuda.zeros(TILE, np.float32)
    define("x, y", COPY_AND_ADD)[2](cuda.array(x), y)
    stats = gpusim.stats("gpuasc_entry")
    np.testing.assert_array_equal(y.numpy(), 2 * x)
    assert (stats.blocks, stats.threads, stats.fences) == (2, 2048, 0)
    assert stats.critical_path < 2_000 and stats.global_atomic_bytes == 16 * stats.global_atomics


@pytest.mark.parametrize("pattern", [[0, 0, 0, 0], [1, 0, -0.0, 2]])
def test_zero_addends_cost_one_load_for_each_pack(cuda, gpusim, pattern):
    tile = np.resize(np.float32(pattern), 1024)
    start = np.resize(np.float32([3, 1e-40, -1e-40, 0]), 1024)
    gm = cuda.array(start)
    cuda.store(gm, 0, tile, "add")
    stats = gpusim.stats("store_add_float32")
    assert gm.numpy().tobytes() == (start + tile).tobytes()
    assert (stats.global_loads, stats.global_atomics) == (2 * 256, np.count_nonzero(tile))  # the tile, and GM
