"""The benchmark's operators: right at ragged sizes, free of findings, and never timed when wrong."""

import json

import pytest

import gpuasc
from gpuasc.bench import operator_cells, thread_cells, timing, vector_cells
from tests.support.commands import cli

NAMES = "row_scatter", "norm", "scalar_histogram", "swish", "register_quantize"


@pytest.mark.parametrize("name", NAMES)
def test_an_operator_is_right_and_passes_a_check(compiler, name):
    native = gpuasc.Device("native")
    work = getattr(operator_cells, name)(native, 5 * 8192 + 13, cores=2)
    assert "element" in work.problem()  # before it has run
    with native.check() as report:
        work.run()
    assert work.problem() is None and report.verdict == "pass", str(report)


def test_bench_times_operators_beside_numpy(compiler, monkeypatch):
    monkeypatch.setattr(timing, "_MOST_SAMPLES", 5)
    chosen = "--workload=norm", "--workload=swish_on_2_threads"
    cells = json.loads(cli("bench", "--backend=native", *chosen, "--cores=20000", "--json").stdout)["cells"]
    assert [(cell["lanes"], [ratio["baseline"] for ratio in cell["ratios"]]) for cell in cells] == [
        (20000, ["NumPy, same job"]),
        (20000, ["one thread", "NumPy, same job"]),
    ]


def test_an_operator_may_have_more_elements_than_the_chip_has_cores(compiler, monkeypatch):
    monkeypatch.setattr(timing, "_MOST_SAMPLES", 5)
    command = "bench", "--backend=native", "--arch=dav-2201", "--workload=norm", "--cores=70000"
    assert [cell["lanes"] for cell in json.loads(cli(*command, "--json").stdout)["cells"]] == [70000]
    assert "65,535" in cli(*command, "--op=add").stderr


@pytest.mark.parametrize("name", thread_cells.THREAD_CELLS)
def test_a_thread_cell_is_right_at_a_ragged_size(compiler, name):
    native = gpuasc.Device("native")
    assert "element" in getattr(thread_cells, name)(native, 3001).problem()  # before it has run
    assert thread_cells.thread_trial(native, name, 3001).problem is None


def test_every_vector_call_is_verified_against_numpy(compiler, monkeypatch):
    native = gpuasc.Device("native")
    monkeypatch.setattr(vector_cells, "ROUNDS", 2)
    problems = {name: vector_cells.vector_trial(native, name).problem for name in vector_cells.VECTOR_CELLS}
    assert problems == dict.fromkeys(vector_cells.VECTOR_CELLS)
    monkeypatch.setitem(vector_cells.CALLS, "Add", vector_cells.CALLS["Sub"])
    result = cli("bench", "--backend=native", "--workload=vector_calls")
    assert result.exit_code == 1 and "Add_half is wrong" in result.stderr
