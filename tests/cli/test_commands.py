"""gpuasc info, stress and bench."""

import json
import shlex
import sys

import numpy as np
import pytest

from gpuasc.backends.host import elements
from gpuasc.backends.numpy.backend import NumpyBackend
from gpuasc.backends.protocol import Memory
from gpuasc.spec.chips import GENERIC
from gpuasc.stress.workloads import all_workloads
from tests.support.commands import cli, threads

WORKLOADS = [workload.name for workload in all_workloads(GENERIC)]
right_atomic, right_store = NumpyBackend.atomic, NumpyBackend.store


def test_stress_passes_and_catches_its_control(dev):
    result = cli("stress", "--backend", dev.backend, "--json", "--cores", 1000, *threads(dev))
    report = json.loads(result.stdout)
    assert [case for case in report["cases"] if case["problem"]] == []
    assert (result.exit_code, report["version"], report["backend"]) == (0, 1, dev.backend)
    by_threads = 3 * (
        (46 + 6 + 12) + (26 + 6 + 12)
    )  # in GM and in UB: as for scalar code, on halves, on pairs
    if report["left_out"]:
        assert dev.backend == "numpy" and report["left_out"].startswith(f"{by_threads} cases of threads")
    assert len(report["cases"]) == 3 * (46 * 2 + 24) + 10 + (0 if report["left_out"] else by_threads)
    assert report["control"]["plain"] < report["control"]["atomic"] == 4096
    assert "stressing" in result.stderr


def test_stress_on_a_chip_without_scalar_atomics():
    result = cli("stress", "--backend=numpy", "--npu-arch=dav-2201", "--cores=1")
    assert result.exit_code == 0 and "tile add" in result.stdout and "scalar" not in result.stdout


def test_stress_says_that_it_cannot_run_threads_without_a_compiler(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    result = cli("stress", "--backend=numpy", "--op=inc", "--cores=9")
    assert result.exit_code == 0 and "left out: 9 cases of threads, because the numpy" in result.stdout
    assert "only atomics of threads" in cli("stress", "--backend=numpy", "--dtype=float16x2").stderr


def lost_update(self, op, gm, cores, index, value, compare, old):
    right_atomic(self, op, gm, cores, index, value * (np.arange(cores) > 0), compare, old)


def shared_old_value(self, op, gm, cores, index, value, compare, old):
    before = elements(gm)[index]
    right_atomic(self, op, gm, cores, index, value, compare, old)
    if old is not None:
        elements(old)[:] = before


def signed_compare(self, op, gm, cores, index, value, compare, old):
    def signed(memory):
        return memory and Memory(memory.bits, np.dtype(f"i{gm.dtype.itemsize}"))

    right_atomic(self, op, signed(gm), cores, index, value.view(signed(gm).dtype), compare, signed(old))


def flushing_add(self, op, gm, cores, index, value, compare, old):
    right_atomic(self, op, gm, cores, index, value * (abs(value) >= 2.0**-126), compare, old)


def lost_tile(self, op, gm, cores, offsets, tiles, length):
    right_store(self, op, gm, cores - 1, offsets[:-1], tiles[:-length], length)


def disturbed_neighbour(self, op, gm, cores, offsets, tiles, length):
    right_store(self, op, gm, cores, offsets, tiles, length)
    gm.bits[offsets.max() + length :][:1] ^= 1


@pytest.mark.parametrize(
    ("method", "fault", "op", "dtype", "contention"),
    [
        ("atomic", lost_update, "add", "int32", "hot"),
        ("atomic", lost_update, "xor", "uint64", "skewed"),
        ("atomic", shared_old_value, "add", "int64", "hot"),
        ("atomic", shared_old_value, "exch", "float32", "skewed"),
        ("atomic", signed_compare, "max", "uint32", "hot"),
        ("atomic", signed_compare, "min", "uint64", "spread"),
        ("atomic", flushing_add, "sub", "float32", "spread"),
        ("store", lost_tile, "add", "bfloat16", "hot"),
        ("store", lost_tile, "copy", "int8", "spread"),
        ("store", disturbed_neighbour, "min", "int8", "skewed"),
    ],
)
def test_stress_catches_a_wrong_backend_and_says_how_to_rerun(
    monkeypatch, method, fault, op, dtype, contention
):
    monkeypatch.setattr(NumpyBackend, method, fault)
    result = cli("stress", "--backend=numpy", "--seed=5", f"--op={op}", f"--dtype={dtype}")
    lines = result.stdout.splitlines()
    at = next(
        i for i, line in enumerate(lines) if line.startswith(f"FAIL {op} {dtype}") and contention in line
    )
    rerun = cli(*shlex.split(lines[at + 1].removeprefix("  rerun: gpuasc")))
    assert (result.exit_code, rerun.exit_code) == (1, 1)
    assert lines[at] in rerun.stdout


def test_stress_fails_if_its_control_loses_nothing(monkeypatch):
    monkeypatch.setattr(
        NumpyBackend, "launch", lambda self, launch: launch.regions[0].bits.fill(launch.cores)
    )
    result = cli("stress", "--backend=numpy", "--op=inc")
    assert result.exit_code == 1 and "NOT caught" in result.stdout


def test_bench_reports_what_ran_and_its_baselines(dev):
    arguments = (
        "bench",
        "--backend",
        dev.backend,
        "--op=add",
        "--dtype=float32",
        "--contention=spread",
        "--cores=2048",
    )
    report = json.loads(cli(*arguments, "--json", *threads(dev)).stdout)
    assert (report["backend"], report["hardware"]) == (dev.backend, dev._backend.hardware)
    assert [cell["form"] for cell in report["cells"]] == ["final", "old", "tile"]
    for cell in report["cells"]:
        assert cell["lanes"] == 2048 and cell["spread"] >= 0
        assert cell["ratios"][0]["ratio"] == pytest.approx(
            cell["ratios"][0]["baseline_median_s"] / cell["median_s"]
        )
    assert "add.at" in cli(*arguments).stdout


def test_bench_times_kernels(dev):
    names = ["histogram", "launch", *["loop_on_threads"] * (dev.backend == "native")]
    options = [f"--workload={name}" for name in names]
    cells = json.loads(cli("bench", "--backend", dev.backend, "--cores=256", "--json", *options).stdout)[
        "cells"
    ]
    assert {cell["workload"]: cell["lanes"] for cell in cells} == {**dict.fromkeys(names, 256), "launch": 1}


@pytest.mark.parametrize("workload", WORKLOADS)
def test_each_workload_notices_a_missing_core(monkeypatch, workload):
    right_launch = NumpyBackend.launch
    monkeypatch.setattr(
        NumpyBackend, "launch", lambda self, it: right_launch(self, it._replace(cores=it.cores - 1))
    )
    result = cli("stress", "--backend=numpy", "--cores=50", "--workload", workload)
    assert result.exit_code == 1 and f"FAIL kernel {workload}" in result.stdout
    assert f"--workload={workload}" in result.stdout


def test_bench_will_not_time_a_wrong_result(monkeypatch):
    monkeypatch.setattr(NumpyBackend, "atomic", lost_update)
    result = cli("bench", "--backend=numpy", "--op=sub", "--cores=100")
    assert result.exit_code == 1 and "not timed" in result.stderr and result.stdout == ""


@pytest.mark.parametrize("command", ["stress", "bench", "info"])
def test_a_missing_gpu_is_one_line(monkeypatch, command):
    monkeypatch.setitem(sys.modules, "cupy", None)
    result = cli(command, "--backend=cuda", "--json")
    assert result.exit_code == 2
    assert result.stderr.startswith("error: cuda is unavailable: ") and result.stderr.count("\n") == 1
    assert json.loads(result.stdout)["error"]["type"] == "BackendUnavailable"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("stress --op=mul", "no case has op 'mul'"),
        ("stress --op=inc --dtype=int32", "use uint32 or uint64"),
        ("stress --cores=0", "not in the range"),
        ("stress --cores=1000000000", "at most 16,777,216"),
        ("bench --cores=1000000000", "at most 16,777,216"),
        ("stress --arch=dav-3510 --cores=70000", "65,535"),
    ],
)
def test_bad_usage(arguments, message):
    result = cli(*arguments.split(), "--backend=numpy")
    assert result.exit_code == 2 and message in result.stderr


def test_info_shows_each_backend(cupy):
    report = json.loads(cli("info", "--json").stdout)
    assert report["selected"] == "cuda" and "NVRTC" in report["backends"]["cuda"]["detail"]
    assert np.__version__ in cli("info").stdout
