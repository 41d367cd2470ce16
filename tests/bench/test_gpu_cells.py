"""The benchmark's cells on a GPU, at sizes that an interpreter can run."""

import json

import numpy as np
import pytest

import gpuasc
from gpuasc.bench import cells, gpu_cells, timing
from gpuasc.spec.dtypes import FLOAT16
from gpuasc.stress.cases import Case, Job
from tests.support.commands import cli


@pytest.fixture
def bench(cupy, monkeypatch):
    monkeypatch.setattr(timing, "_MOST_SAMPLES", 5)
    monkeypatch.setattr(cells, "TARGET_LANES", 2048)
    monkeypatch.setattr(cells, "_USUAL_SIZES", (1024, 2048))
    monkeypatch.setattr(gpu_cells, "REPEATS", 3)
    return lambda *options: json.loads(cli("bench", "--backend=cuda", "--json", *options).stdout)["cells"]


def targets(cell):
    return [ratio["target"] for ratio in cell["ratios"]]


def test_only_the_repeated_cells_have_targets(bench):
    found = bench("--op=add", "--dtype=float32", "--contention=spread")
    assert [cell["lanes"] for cell in found] == [1024] * 3 + [3 * 2048] * 3
    assert not any(any(targets(cell)) for cell in found[:3])
    assert [targets(cell) for cell in found[3:]] == [[1.0, 0.9], [1.0, 0.9], [1.0, 0.9, 0.7]]
    small, large = bench("--workload=histogram")
    assert (targets(small), targets(large), large["cores"]) == ([None], [0.8], 3 * 2048)


def test_each_repeat_of_spread_work_has_gm_of_its_own(bench):
    job = Job(Case("tile", "add", FLOAT16, "spread"), 4, 0, 16, guard=0)
    dev = gpuasc.Device("cuda")
    once, call = job.prepare(dev)
    call()
    repeated = gpu_cells.GpuYardsticks(dev).repeated_bulk(job, None).call.args[0]
    np.testing.assert_array_equal(repeated.numpy(), np.tile(once.numpy(), 3))


def test_the_streaming_operator_is_timed_beside_cupy(bench, compiler, monkeypatch):
    for module in (cells, gpu_cells):
        monkeypatch.setattr(module, "OPERATOR_ELEMENTS", 10_000)
    monkeypatch.setattr(gpu_cells, "_OPERATOR_CORES", 2)
    (cell,) = bench("--workload=swish")
    assert [(ratio["baseline"], ratio["target"]) for ratio in cell["ratios"]] == [("CuPy, same job", 0.25)]


def test_the_thread_scatter_has_its_target_at_full_size(bench, monkeypatch):
    for module in (cells, gpu_cells):
        monkeypatch.setattr(module, "THREAD_UPDATES", 5000)
    (cell,) = bench("--workload=thread_scatter")
    assert [(ratio["baseline"], ratio["target"]) for ratio in cell["ratios"]] == [("the same in CUDA", 0.7)]
