"""Operators run from their folders, with and without a check."""

import numpy as np
import pytest

import gpuasc
from gpuasc.operators.errors import HostFailed
from tests.support.findings import said
from tests.support.operators import operator

pytestmark = pytest.mark.usefixtures("compiler")
SKIPPED_TARGETS = ("threads",)

NONE, ADDS_THE_SLACK, LEAVES_OUT_A_FLAG, FORGETS_THE_COPY, FORGETS_THE_FLUSH = range(5)  # of tally


def scatter_inputs(rows):
    rng = np.random.default_rng(rows)
    return rng.integers(-9, 9, (rows, 5)).astype(np.float16), rng.integers(0, 7, rows, np.int32)


def test_the_example_matches_numpy(dev):
    x, index = scatter_inputs(100)
    expected = np.zeros((7, 5), np.float32)
    np.add.at(expected, index, x)
    y = operator("scatter_sum")(dev.array(x), index=index, rows=7)
    assert y.device is dev
    np.testing.assert_array_equal(y.numpy(), expected)


@pytest.mark.parametrize(
    ("macros", "rows", "found"),
    [((), 31, ""), ((), 290, ""), (("IDLE_CORES_LEAVE",), 288, ""), (("IDLE_CORES_LEAVE",), 289, "deadlock")],
)
def test_the_examples_bug_needs_a_size(macros, rows, found):
    dev = gpuasc.Device("native", "dav-2201")
    with dev.check() as report:
        operator("scatter_sum", *macros)(*scatter_inputs(rows), rows=7, device=dev)
    assert said(report) == found


def test_arrays_alone_get_a_device_of_the_first_chip():
    y = operator("scatter_sum")(*scatter_inputs(0), rows=2)
    assert y.device.arch == "dav-2201"
    np.testing.assert_array_equal(y.numpy(), np.zeros((2, 5)))


@pytest.mark.parametrize("checked", [False, True])
def test_the_kernel_gets_its_tiling_and_every_kind_of_port(dev, checked, capsys):
    parts = [np.array([1, 20], np.int32), dev.array([2, 3, 400], np.int32)]

    def call():
        return operator("probe")(
            np.ones(3, np.float32), None, [9], parts, trouble="talk", cores=4, out={"y": 7}
        )

    if checked:
        with dev.check() as report:
            seen, y = call()
        assert said(report) == ""
    else:
        seen, y = call()
    assert seen.numpy().tolist() == [64, 9, -2, 3, True, 4, 2, 420, -5]
    assert y.numpy().tolist() == [7, 7, 7]
    assert capsys.readouterr().out == "hello from the tiling\n"


@pytest.mark.parametrize(
    ("trouble", "message"), [("no blocks", "asks for 0 blocks"), ("key", "lacks.*key 99; use 10 or 11")]
)
def test_a_plan_that_cannot_be_launched(trouble, message):
    with pytest.raises(HostFailed, match=message):
        operator("probe")(np.ones(3, np.float32), length=[9], trouble=trouble)


def test_a_tiling_that_forgets_its_size_is_warned_of():
    with pytest.warns(UserWarning, match="leaves its data empty.*SetDataSize") as caught:
        operator("probe")(np.ones(3, np.float32), length=[9], trouble="no size", deterministic=True)
    assert caught[0].filename == __file__


def test_a_check_on_numpy_does_not_say_that_cpp_runs_in_lockstep():
    dev = gpuasc.Device("numpy", "dav-2201")
    with dev.check() as report:
        operator("scatter_sum")(*scatter_inputs(100), rows=7, device=dev)
    assert report.verdict == "pass" and "lockstep" not in str(report)


def test_a_key_that_the_vendors_build_leaves_out():
    x = np.ones(8, np.int32)
    with pytest.raises(HostFailed, match=r"\(unused=1, times=5, T=3\), which the kernel's ASCENDC_TPL_SEL"):
        operator("tally")(x, x, times=5, out={"y": x})


def tally(dev, count, mistake=NONE, y=None):
    x, total = np.arange(count, dtype=np.int32), dev.array(np.full(count, 100, np.int32))
    y = dev.zeros(count, np.int32) if y is None else y
    results = operator("tally")(x, total, times=2, mistake=mistake, out={"y": y})
    assert results == (total, y)
    return total.numpy().tolist(), y.numpy().tolist()


def test_an_output_in_place_and_a_read_into_the_slack(dev):
    with pytest.warns(UserWarning, match="slack") as warned:
        assert tally(dev, 3) == ([100, 102, 104], [0, 2, 4])
    assert warned[0].filename.endswith("entry.cpp")
    with pytest.warns(UserWarning, match="slack"):
        total, _ = tally(dev, 9, ADDS_THE_SLACK)
    assert total[:2] == [116, np.int32(100 + 2 * 0x7FFA7FFA - 2**32)]


@pytest.mark.parametrize(
    ("count", "mistake", "found"),
    [
        (8, NONE, ""),
        (9, NONE, "out-of-bounds?"),
        (9, ADDS_THE_SLACK, "out-of-bounds? uninitialized-source"),
        (8, LEAVES_OUT_A_FLAG, "pipe-race"),  # its CMakeLists.txt turns the automatic syncs off
        (8, FORGETS_THE_FLUSH, "dcache-hazard"),  # and the DCache flush at the kernel's end
    ],
)
def test_findings(dev, count, mistake, found):
    with dev.check() as report:
        tally(dev, count, mistake)
    assert said(report) == found


def test_an_output_that_nothing_clears():
    dev = gpuasc.Device("native")
    with dev.check() as report:
        tally(dev, 8, y=dev.empty(8, np.int32))
    (finding,) = (f for f in report.findings if f.rule == "uninitialized-accumulator")
    assert "If a wrapper clears it, pass zeros: out={'y': 0}, or --output y=zeros" in str(finding)


def test_an_output_is_judged_though_nobody_reads_it():
    dev, x = gpuasc.Device("native"), np.ones(8, np.int32)
    with dev.check() as report:
        operator("tally")(x, x, times=2, mistake=FORGETS_THE_COPY, out={"y": dev.empty(8, np.int32)})
    assert said(report) == "uninitialized-output"
    assert "pass zeros" in str(report)


def test_reading_a_judged_output_does_not_repeat_its_finding():
    dev, x = gpuasc.Device("native"), np.ones(8, np.int32)
    with dev.check() as report:
        y = dev.empty(8, np.int32)
        for _ in range(2):
            operator("tally")(x, x, times=2, mistake=FORGETS_THE_COPY, out={"y": y})
            y.numpy()
    (finding,) = report.findings
    assert "the operator returns" in finding.message and finding.count == 2


def test_load_offers_the_same_slack(tmp_path):
    source = tmp_path / "k.cpp"
    source.write_text(
        '#include "c_api/asc_simd.h"\n'
        "__global__ __aicore__ void k(__gm__ uint16_t* x, int at) { x[0] = x[at]; }\n"
    )
    x = gpuasc.Device("native").zeros(3, np.uint16)
    with pytest.raises(gpuasc.KernelFault, match="out-of-bounds"):
        gpuasc.load(source).k[1](x, 3)
    with pytest.warns(UserWarning, match="slack"):
        gpuasc.load(source, slack=True).k[1](x, 31)
    assert x.numpy()[0] == 0x7FFA
    with pytest.raises(gpuasc.KernelFault, match="out-of-bounds"):
        gpuasc.load(source, slack=True).k[1](x, 32)
