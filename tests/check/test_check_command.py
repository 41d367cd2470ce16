"""gpuasc check, and what a report says."""

import functools
import itertools
import json
import math
import re
import subprocess
import sys
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, strategies as st

import gpuasc
from gpuasc import asc_atomic_add, asc_get_block_idx, asc_load_dev, asc_sync
from gpuasc.examples import ordered_chain, rules
from tests.check.test_rules import ERRORS, WARNINGS, said
from tests.support.commands import cli
from tests.support.paths import ROOT

PROGRAM, SCRIPT = ROOT / "examples/rules.asc", ROOT / "examples/rules.py"


def check(*arguments):
    result = cli("check", "--json", *arguments)
    return result.exit_code, json.loads(result.stdout)


@pytest.mark.parametrize("rule", ERRORS + WARNINGS)
def test_each_twin_in_ascend_c(rule, compiler):
    status, report = check(PROGRAM, "--", rule)
    (finding,) = report["findings"]
    assert (status, finding["rule"], finding["severity"]) == (
        rule in ERRORS,
        rule,
        "warning" if rule in WARNINGS else "error",
    )
    assert {location["file"] for location in finding["locations"]} == {str(PROGRAM)}
    status, report = check("--strict", PROGRAM, "--", rule, "repaired")
    assert (status, report["verdict"], report["findings"], report["version"]) == (0, "pass", [], 1)


def test_a_finding_names_both_sides():
    (finding,) = check(SCRIPT, "--seeds=3", "--", "data-race")[1]["findings"]
    sides = sorted((side["text"], side["core"] == 0, side["pipe"]) for side in finding["locations"])
    assert sides == [
        ("asc_copy_ub2gm(out, tile, 32)", False, "MTE3"),
        ("asc_copy_ub2gm(out, zeros, 32)", True, "MTE3"),
    ]
    callers = [caller["line"] for side in finding["locations"] for caller in side["callers"]]
    assert [SCRIPT.read_text().splitlines()[line - 1] for line in callers] == ["    add_to(out, ones)"]
    assert (finding["buffer"], finding["elements"]) == ("out", [0, 8]) and finding["count"] >= 3


@pytest.mark.parametrize("option", ["--limit=0", "--timeout=nan", "--no-such-option"])
def test_a_bad_option_is_json_too(option):
    status, report = check(option, SCRIPT)
    assert status == 2 and option.partition("=")[0] in report["error"]["message"]


def test_strict_and_ignore():
    assert [check(SCRIPT, *options, "--", "overflow")[0] for options in ([], ["--strict"])] == [0, 1]
    status, report = check(SCRIPT, "--ignore=pipe-race", "--", "pipe-race")
    assert (status, report["findings"], report["ignored"]) == (0, [], 1)
    status, report = check(SCRIPT, "--ignore=deadlock", "--", "deadlock")
    assert (status, report["verdict"]) == (1, "incomplete")
    status, report = check(SCRIPT, "--ignore=races")
    assert status == 2 and "pipe-race" in report["error"]["message"]


@pytest.mark.parametrize(
    ("comment", "status"),
    [
        ("ignore", 0),
        ("ignore[overflow, pipe-race] on purpose", 0),
        ("ignore[data-race]", 1),
        ("ignored", 1),
        ("ignore overflow", 1),
    ],
)
def test_an_ignore_comment(tmp_path, comment, status):
    line = "    asc_copy_ub2gm(out, tile, 32)"
    (tmp_path / "mine.py").write_text(SCRIPT.read_text().replace(line, f"{line}  # gpuasc: {comment}"))
    assert check(tmp_path / "mine.py", "--", "pipe-race")[0] == status


SIGNALS = ROOT / "tests/programs/signals.asc"


@pytest.fixture(scope="module")
def signals(tmp_path_factory):
    """Saved as a Chinese Windows editor would."""
    path = tmp_path_factory.mktemp("signals") / "\u6838 1.asc"
    path.write_bytes(SIGNALS.read_text("utf-8").replace("\n", "\r\n").encode("gbk"))
    return functools.cache(lambda: gpuasc.load(path))


@pytest.mark.parametrize(
    ("name", "expected"), re.findall(r"void (\w+)\(BUFFERS\) {  // (.*)", SIGNALS.read_text("utf-8"))
)
def test_signals_are_told_from_data_in_cpp(signals, compiler, name, expected):
    for seed in range(4):
        dev = gpuasc.Device("numpy", seed=seed)
        with dev.check() as report:
            signals()[name][4](dev.zeros(64, np.int32), dev.zeros(64, np.int32))
        assert (said(report) or "silent") == expected, str(report)
    assert ("// \u7d2f\u52a0" in str(report)) == (name == "load_add_store")
    assert name != "flag_before_its_data" or f"called from {report.findings[0].locations[0].file}:39" in str(
        report
    )


def test_vector_calls_need_a_barrier_on_2201(tmp_path, compiler):
    body = "__ubuf__ int t[8];\nasc_duplicate(t, 1, 8);\nasc_add(t, t, t, 8);"
    (path := tmp_path / "v.asc").write_text(
        f'#include "c_api/asc_simd.h"\n__global__ __vector__ void k() {{{body}}}'
    )
    for arch, lines in [("generic", []), ("dav-2201", [[4, 3]])]:
        dev = gpuasc.Device("native", arch)
        with dev.check() as report:
            gpuasc.load(path).k[1](device=dev)
        assert [[location.line for location in finding.locations] for finding in report.findings] == lines
    assert report.findings[0].elements == (0, 32)


@pytest.mark.parametrize(
    ("call", "status"), [("SetAtomicAdd<uint64_t>()", 1), ("CrossCoreSetFlag<2, PIPE_MTE3>(0)", 2)]
)
def test_what_the_chip_lacks_is_a_finding_and_what_gpuasc_lacks_an_error(tmp_path, compiler, call, status):
    kernel = f"__global__ __vector__ void k() {{ AscendC::{call}; }}"
    (path := tmp_path / "k.asc").write_text(f'#include "kernel_operator.h"\n{kernel}\nint main() {{}}')
    result = cli("check", path)
    assert (result.exit_code, "k.asc:2: error[unsupported]" in result.stdout) == (status, status == 1)


def test_a_trace_over_its_limit_never_passes(device):
    dev = device()
    with pytest.warns(UserWarning, match="limit of 100 events"), dev.check(limit=100) as report:
        rules.run(dev, "precision-loss", True)
    assert (report.verdict, report.findings) == ("incomplete", [])
    with pytest.raises(gpuasc.UsageError, match="limit"):
        dev.check(limit=2**40)


def test_so_do_the_limits_on_data_and_on_overlaps():
    dev = gpuasc.Device("numpy")
    gm, tile = dev.zeros(4000, np.int8), np.ones((1, 2000), np.int8)
    for limit, cores, cause in [(10, 1, "640 bytes"), (2**16, 1500, "overlap")]:
        with pytest.warns(UserWarning, match=cause), dev.check(limit=limit):
            dev.store(gm, np.arange(cores), tile.repeat(cores, 0))
    assert gm.numpy().sum() == 3499


def test_the_command_is_incomplete_too(tmp_path):
    (tmp_path / "idle.py").write_text("print('nothing to do')")
    for arguments in (["--limit=4", SCRIPT, "--", "pipe-race", "repaired"], [tmp_path / "idle.py"]):
        status, report = check(*arguments)
        assert (status, report["verdict"]) == (1, "incomplete")


def test_repeated_polls_do_not_count_against_the_limit():
    dev = gpuasc.Device("numpy")
    with dev.check(limit=8000) as report:
        rules.run(dev, "deadlock", True)
        ordered_chain.run(dev, 200)
    assert report.verdict == "pass"


def test_a_script_that_fails_or_checks_by_itself(tmp_path):
    (path := tmp_path / "mine.py").write_text(
        "import gpuasc, os\nfrom gpuasc.examples import rules\ndev = gpuasc.Device()\nos.write(1, b'raw')\n"
        "with dev.check():\n    rules.run(dev, 'overflow', False)\nraise SystemExit(7)"
    )
    command = [sys.executable, "-m", "gpuasc", "check", "--json", "--backend=cuda", path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    report = json.loads(done.stdout)
    assert (done.returncode, done.stderr, report["verdict"], report["program_status"]) == (
        1,
        "raw",
        "fail",
        7,
    )
    assert [finding["rule"] for finding in report["findings"]] == ["overflow"] and "on the CPU" in report[
        "notes"
    ][0]


@pytest.mark.parametrize(
    ("ending", "verdict", "launches"),
    [
        ("try: rules.run(dev, 'misaligned', False)\nexcept gpuasc.KernelFault: pass", "fail", 2),
        ("rules.run(dev, 'pipe-race', False); os._exit(0)", "fail", 2),
        ("rules.run(dev, 'pipe-race', False); dev.atomic('add', dev.zeros(1), 5, 1)", "incomplete", 1),
        ("with dev.check(), dev.check(): rules.run(dev, 'pipe-race', False)", "fail", 2),
        ("if not os.fork(): rules.run(dev, 'pipe-race', False); os._exit(0)\nos.wait()", "incomplete", 0),
    ],
)
def test_no_way_out_of_a_script_loses_a_finding(tmp_path, ending, verdict, launches):
    (tmp_path / "my_device.py").write_text("import gpuasc\ndev = gpuasc.Device()")
    start = "import gpuasc, os\nfrom gpuasc.examples import rules\nfrom my_device import dev\n"
    (tmp_path / "mine.py").write_text(start + ending)
    status, report = check("--seeds=2", tmp_path / "mine.py")
    assert (status, report["verdict"], report["launches"]) == (1, verdict, launches)


def test_a_saturating_sum_is_replayed_as_one():
    dev, tiles = gpuasc.Device("numpy", saturate=True), np.float16([[60000], [50000], [-30000]])
    with dev.check(ignore=["overflow", "precision-loss"]) as report:
        dev.store(gm := dev.zeros(1, np.float16), [0] * 3, tiles, "add")
    results = [order["result"] for order in report.findings[0].details["orders"]]
    assert results[0] == gm.numpy()[0] and sorted(results) == [35520, 65504]


def test_a_gpu_device_is_checked_on_the_cpu(cupy):
    dev = gpuasc.Device("cuda")
    out, counter = dev.zeros(8), dev.zeros(1, np.int32)
    with dev.check() as report:
        rules.pipe_race[1](out, False)
        old = dev.atomic("add", counter, dev.zeros(3, np.int32), 1)
        rules.out_of_bounds[1](out, False)
    assert sorted(f.rule for f in report.findings) == ["out-of-bounds", "pipe-race"]
    assert "on the CPU" in report.notes[0] and "outside out" in str(report) and dev.backend == "cuda"
    assert (out.numpy().tolist(), sorted(old.numpy()), counter.numpy()[0]) == ([1] * 8, [0, 1, 2], 3)


def test_the_timeline(tmp_path):
    for _ in range(2):
        assert check(SCRIPT, "--timeline", tmp_path / "t.json", "--", "data-race")[0] == 1
    timeline = json.loads((tmp_path / "t.json").read_text())
    events = timeline["traceEvents"]
    names = {(e["name"], e["pid"], e["tid"]): e["args"]["name"] for e in events if e["ph"] == "M"}
    copies = [e for e in events if e["ph"] == "X" and e["args"].get("place") == "out[0:8]"]
    tracks = [
        (names["process_name", e["pid"], e["tid"]], names["thread_name", e["pid"], e["tid"]]) for e in copies
    ]
    assert (
        sorted(tracks) == [(f"core {core}", "MTE3") for core in (0, 0, 1, 2, 3)] and timeline["version"] == 1
    )
    assert {e["ts"] for e in events if e["ph"] in "sf"} < {e["ts"] for e in copies}
    (tmp_path / "kernel.asc").write_text("precious")
    assert check(SCRIPT, "--timeline", tmp_path / "kernel.asc")[0] == 2
    assert (tmp_path / "kernel.asc").read_text() == "precious"


def rounded_sum(dtype, initial, operands):
    total = dtype(initial)
    for operand in operands:
        total = dtype(total + dtype(operand))
    return float(total)


@given(
    st.sampled_from([np.float32, np.float16, ml_dtypes.bfloat16]),
    st.lists(
        st.floats(-512, 512, width=16) | st.floats(-1, 1, width=32) | st.sampled_from([0, 256, 1]),
        min_size=3,
        max_size=6,
    ),
)
def test_the_bound_and_the_witnesses_against_every_order(dtype, numbers):
    initial, *operands = np.array(numbers, dtype).astype(float)
    results = {rounded_sum(dtype, initial, order) for order in itertools.permutations(operands)}
    dev = gpuasc.Device("numpy")
    with dev.check(ignore=["precision-loss"]) as report:
        dev.store(dev.array([initial], dtype), [0] * len(operands), np.array(operands, dtype)[:, None], "add")
    if not report.findings:
        assert len(results) == 1
        return
    details = report.findings[0].details
    exact = sum(map(Fraction, [initial, *operands]))
    assert details["exact"] == float(exact) and all(
        abs(Fraction(r) - exact) <= details["bound"] for r in results
    )
    shown = [
        rounded_sum(dtype, initial, np.array(details["operands"])[o["order"]]) for o in details["orders"]
    ]
    assert shown == [order["result"] for order in details["orders"]]
    assert len(set(shown)) == {"differs": 2, "not proven": 0}[details["verdict"]]
    assert details["verdict"] == "differs" or len(results) == 1 or len(operands) > 4


@gpuasc.kernel
def in_pairs(total, turn, values):
    me = asc_get_block_idx()
    while asc_load_dev(turn) < me // 2 * 2:
        pass
    for i in range(2):
        asc_atomic_add(total, values[2 * me + i])
        asc_sync()
    asc_atomic_add(turn, 1)


@pytest.mark.parametrize("backend", ["numpy", "native"])
def test_a_witness_keeps_to_the_order_that_syncs_impose(backend, compiler):
    witnesses = 0
    for seed in range(6):
        dev, values = (
            gpuasc.Device(backend, seed=seed),
            np.random.default_rng(seed).normal(size=16).astype("f4"),
        )
        with dev.check() as report:
            in_pairs[8](dev.zeros(1), dev.zeros(2, np.int32), dev.array(values))
        details = report.findings[0].details
        assert details["exact"] == math.fsum(values)
        witnesses += details["verdict"] == "differs"
        for order in details["orders"]:
            turns = [values.tolist().index(details["operands"][at]) for at in order["order"]]
            assert [turn // 4 for turn in turns] == sorted(turn // 4 for turn in turns)
            assert all(turns.index(first) < turns.index(first + 1) for first in range(0, 16, 2))
    assert witnesses >= 3
