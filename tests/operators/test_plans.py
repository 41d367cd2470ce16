"""What host code is told, and what comes back from it."""

import pickle
import platform
import re
import struct

import ml_dtypes
import numpy as np
import pytest

import gpuasc
from gpuasc.operators import host_program
from gpuasc.operators.errors import HostFailed, TilingRefused
from gpuasc.text import source_line
from tests.support.operators import operator

pytestmark = pytest.mark.usefixtures("compiler")

X, TOTAL = np.ones((2, 3), np.float32), np.ones(4, np.int32)


def probe(x=X, **more):
    return operator("probe").plan(x, **{"length": [9], **more})


def test_the_tiling_sees_inputs_attributes_and_the_chip():
    parts, grid = [np.ones(2, np.int32)] * 3, [[], [2**40, 1]]
    plan = probe(bias=np.ones(5, np.float16), parts=parts, wide=True, scale=2, axes=(7, 8, 9), grid=grid)
    assert plan.tiling_fields == {
        "flag": 1, "inner": {"small": 9}, "present": 6, "scale": 2.0, "axes": [7, 8, 9], "corner": 2**40,
        "ub": 196_352, "biasLength": 5, "parts": 3, "calls": 1,
    }  # fmt: skip
    assert (plan.arch, plan.blocks, plan.tiling_key, plan.workspace) == ("dav-2201", 24, 10, 100)
    assert plan.outputs == (("seen", (9,), np.int64), ("y", (2, 3), np.int64))


def test_defaults_and_the_layout_of_the_bytes():
    """A nested struct starts and ends on 8 bytes. `calls` shows that no call sees an earlier one's statics."""
    expected = struct.pack("=B7x B7x h2x f 3i4x q I 3i", 0, 9, 2, 0.1, 1, -2, 0, 3, 196_352, -1, 0, 1)
    assert probe().tiling == probe().tiling == expected


def test_the_chip_its_cores_and_determinism():
    assert operator("probe").chips == ("dav-2201", "dav-3510")
    newer = probe(device=gpuasc.Device("numpy", "dav-3510"), bias=np.ones(1, ml_dtypes.bfloat16))
    assert (newer.arch, newer.blocks, newer.tiling_fields["ub"]) == ("dav-3510", 36, 253_952)
    assert probe(device=gpuasc.Device("numpy")).arch == "dav-2201"
    assert probe(cores=8).blocks == 4
    assert probe(deterministic=True).tiling_key == 11


def test_macros_are_for_the_ports_that_are_present():
    types = {name: value for name, value in probe(X > 0).defines.items() if name.startswith("DTYPE")}
    assert types == {
        "DTYPE_X": "bool",
        "DTYPE_LENGTH": "int32_t",
        "DTYPE_SEEN": "int64_t",
        "DTYPE_Y": "int32_t",
    }


def test_a_plan_reads_no_more_than_the_host_does_and_builds_no_kernel(monkeypatch):
    monkeypatch.setattr("gpuasc.source.unit.Unit.__init__", None)
    assert probe(np.broadcast_to(np.float32(0), (2**20, 2**20))).outputs[1].shape == (2**20, 2**20)


def test_a_given_output_decides_its_shape_and_type():
    assert probe(out={"y": np.empty(7, np.int64)}).outputs[1] == ("y", (7,), np.int64)


def test_template_arguments_are_packed_from_bit_0():
    tally = operator("tally")
    plan = tally.plan(TOTAL, TOTAL, times=2, out={"y": TOTAL})
    assert plan.tiling_key == 1 | 3 << 1 | 3 << 5  # true; the place of 2 in (5, 6, 7, 2); DT_INT32
    assert (plan.tiling, plan.tiling_fields) == (struct.pack("2I", 4, 0), {})
    assert tally.tiling_keys(plan) == (1 | 1 << 1 | 3 << 5, plan.tiling_key)
    assert operator("probe").tiling_keys(probe()) == (10, 11)
    with pytest.raises(HostFailed, match=r"invalid key(.|\n)*times = 4"):
        tally.plan(TOTAL, TOTAL, times=4, out={"y": TOTAL})


def test_printing_shows_ports_types_attributes_and_chips():
    older, newer = str(operator("probe")).split("\n\n")
    assert older.splitlines()[:7] == [
        "Probe, on dav-2201",
        "inputs: x, bias (optional), length (values read on the host), parts (a list)",
        "outputs: seen (cleared), y",
        "attributes: trouble: str = 'none', wide: bool = False, scale: float = 0.1, axes: list[int] = [1, -2], "
        "grid: list[list[int]] = [[1, 2], [3]]",
        "types:",
        "  x        bias             length  parts  seen   y",
        "  float32  float32|float16  int32   int32  int64  int32",
    ]
    assert "dav-3510" in newer and "bfloat16" in newer


def test_an_operator_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(operator("probe"))).plan(X, length=[9]) == probe()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            {"x": X.astype(np.float64)},
            r"does not take x=float64, length=int64\n.*\nIt takes:\n.*\n  float32 ",
        ),
        ({"bias": np.ones(1, ml_dtypes.bfloat16)}, "on dav-2201 does not take"),
        ({"length": [0.5]}, "does not take"),
        ({"length": [2**31]}, "length"),
        ({"length": None}, r"needs the input length; it takes \(x, bias, length, parts\)"),
        ({"length": [-1]}, r"gives seen the shape \[-1\].*give seen, y with out="),
        ({"parts": TOTAL}, "parts takes a list of tensors"),
        ({"scael": 1}, "no input or attribute 'scael'; use x, bias, length, parts, trouble, wide, scale"),
        ({"y": X}, "give an output with out="),
        ({"scale": "1"}, "scale takes a value of type float, as in scale=0.5, not '1'"),
        ({"scale": 1e300}, "scale takes"),
        ({"wide": 2}, "wide takes a value of type bool"),
        ({"axes": 1}, r"as in axes=\[1\]"),
        ({"axes": [1.5]}, "axes takes"),
        ({"axes": [2**63]}, "axes takes"),
        ({"trouble": "a\0b"}, "trouble takes"),
        ({"out": X}, r"has 2 outputs, and out= has 1"),
        ({"out": {"z": X}}, "no output 'z'; use seen or y"),
        ({"cores": 0}, "cores must be an integer of at least 1"),
        ({"arch": "dav-1"}, "unknown arch"),
        ({"device": "native"}, "device must be a Device"),
    ],
)
def test_a_wrong_argument_is_told_what_would_work(arguments, message):
    with pytest.raises(gpuasc.UsageError, match=message) as caught:
        probe(**arguments)
    assert caught.value.location.file == __file__
    assert not isinstance(caught.value, TilingRefused)


@pytest.mark.parametrize(
    ("inputs", "named", "message"),
    [
        ((TOTAL, TOTAL), {"times": 2}, r"no InferShape.*give y with out=, as in out=\{'y': dev.empty"),
        ((TOTAL, TOTAL), {}, "needs the attribute times, as in times=1"),
        ((TOTAL, TOTAL, 2), {}, r"takes the inputs \(x, total\), and was given 3; attributes go by name"),
        ((TOTAL, TOTAL), {"x": TOTAL}, "given x twice"),
        ((TOTAL, TOTAL), {"times": 2, "out": (TOTAL.copy(), TOTAL)}, "updates total in place"),
        ((TOTAL, TOTAL), {"arch": "dav-3510"}, r"does not declare dav-3510 \(ascend950\); use arch dav-2201"),
    ],
)
def test_a_call_that_the_definition_rules_out(inputs, named, message):
    with pytest.raises(gpuasc.UsageError, match=message):
        operator("tally").plan(*inputs, **named)


def test_a_refusal_shows_the_operators_own_words():
    with pytest.raises(TilingRefused, match=r"x=float32\[2,3\].*\n.*\n +probe.cpp:\d+: 7 个 is too many$"):
        probe(trouble="refuse")
    with pytest.raises(TilingRefused, match="logged no reason"):
        probe(trouble="silent")
    with pytest.raises(TilingRefused, match=r"InferShape of ScatterSum(.|\n)*x must have 2 axes, not 1"):
        operator("scatter_sum").plan(X[0], TOTAL, rows=1)


@pytest.mark.parametrize(
    ("trouble", "message", "has_line"),
    [
        ("divide", "divided an integer by zero", True),
        ("null", r"null or stray pointer(.|\n)*ValueDepend", True),
        ("throw", r"aborted(.|\n)*out_of_range", True),
        ("recursion", "stray pointer", True),
        ("spin", "did not return within 1 s of computing", True),
        ("sleep", "did not return within 1 s for", True),
        ("exit", "ended its process with status 0", False),
        ("missing", r"may have called shared::DefinedNowhere\(\)", False),
    ],
)
def test_a_crash_or_a_hang_names_its_line(trouble, message, has_line, monkeypatch):
    if trouble == "divide" and platform.machine() != "x86_64":
        pytest.skip("only x86 traps on a division by zero")
    probe()
    monkeypatch.setattr(host_program, "SECONDS" if trouble == "sleep" else "CPU_SECONDS", 1)
    with pytest.raises(HostFailed, match=message) as caught:
        probe(trouble=trouble)
    assert re.match("the tiling of Probe .* for x=", caught.value.message)
    assert not has_line or source_line(caught.value.location).endswith(f"// {trouble}")
