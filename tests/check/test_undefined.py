"""Undefined bytes are followed to where they decide something, and UB buffers are watched."""

import functools
import re

import numpy as np
import pytest
from hypothesis import given, strategies as st

import gpuasc
from gpuasc import asc_atomic_add, asc_copy_gm2ub_align, asc_copy_ub2gm_align, asc_sync
from tests.support.commands import cli
from tests.support.findings import check_command, said
from tests.support.paths import PROGRAMS

pytestmark = pytest.mark.usefixtures("compiler")
SOURCE = PROGRAMS / "undefined.asc"
LINES = SOURCE.read_text().splitlines()


def _cases():
    """For each: what it does, what is found, and the lines that the finding names."""
    found = {}
    for number, line in enumerate(LINES, 1):
        if case := re.search(r"which == (\d+)\) \{  // (.*): (\S+)$", line):
            found[int(case[1])] = case[2], case[3], (named := set())
        elif line.endswith("// named") and found:
            named.add(number)
    return found


CASES = _cases()


@functools.cache
def module():
    return gpuasc.load(SOURCE)


@pytest.fixture
def native():
    return gpuasc.Device("native")


def run_case(dev, case, broken):
    x, y, w = dev.array(np.ones(1024, np.float32)), dev.zeros(1024), dev.empty(1024)
    module().cases[1](case, broken, x, y, w)
    return y.numpy()


@pytest.mark.parametrize("case", CASES, ids=[case[0] for case in CASES.values()])
def test_each_case_and_its_twin(native, case):
    _, expected, named = CASES[case]
    with native.check() as report:
        checked = run_case(native, case, True)
    assert said(report) == expected, report
    assert named <= {location.line for finding in report.findings for location in finding.locations}, report
    assert checked.tobytes() == run_case(native, case, True).tobytes()  # reruns leave no mark
    with native.check() as report:
        run_case(native, case, False)
    assert said(report) == "", report


def test_a_broadcast_is_traced_as_whole_ranges(native):
    with native.check(limit=50) as report:
        run_case(native, 36, False)
    assert report.verdict == "pass"


def test_a_finding_names_the_buffer_that_nothing_wrote(dev):
    with dev.check() as report:
        run_case(dev, 11, True)
        run_case(dev, 3, True)
    in_ub, in_gm = sorted(report.findings, key=lambda finding: finding.elements[0], reverse=True)
    assert (in_gm.buffer, in_gm.elements, in_ub.elements) == ("y", (0, 1), (8, 16))
    assert in_gm.notes == ["the bytes come from a part of w that nothing wrote"]
    assert in_ub.notes == ["the bytes come from a part of a UB buffer of 4,096 bytes that nothing wrote"]
    assert any("InitBuffer(buffer, 4096)" in LINES[at.line - 1] for at in in_ub.locations[:-1])


@pytest.mark.parametrize("between", ["nothing", "write", "dlpack"])
def test_undefined_data_is_followed_across_launches_until_the_host_overwrites_it(native, between):
    x, w, y = native.array(np.ones(64, np.float32)), native.zeros(8), native.zeros(8)
    with native.check() as report:
        module().partial_sums[1](x, w, 64)
        if between == "write":
            w.write(1)
        elif between == "dlpack":
            pytest.importorskip("torch").from_dlpack(w)[:] = 1
        module().add_partial[1](w, y)
        w.write(0)
    assert said(report) == ("uninitialized-source" if between == "nothing" else "")
    for finding in report.findings:
        assert any(LINES[at.line - 1].endswith("// first launch") for at in finding.locations)


@pytest.mark.parametrize(("lanes", "expected"), [(64, "uninitialized-output?"), (40, "")])
def test_a_result_that_the_host_has_not_read_yet_is_a_warning(native, lanes, expected):
    x, w = native.array(np.ones(64, np.float32)), native.zeros(8)
    with native.check() as report:
        module().partial_sums[1](x, w, lanes)
    assert said(report) == expected


@gpuasc.kernel
def fill_start(out, count):
    for i in range(count):
        out[i] = 1


@pytest.mark.parametrize(
    ("count", "expected"), [(0, "uninitialized-output"), (30, "uninitialized-output?"), (2000, "")]
)
def test_the_host_reads_a_buffer_that_is_not_all_written(dev, count, expected):
    with dev.check() as report:
        out = dev.empty(2000, np.int32)
        fill_start[1](out, count)
        out.numpy()
    assert said(report) == expected
    assert [(f.buffer, f.elements) for f in report.findings] == [("out", (count, 2000))][: bool(expected)]


@gpuasc.kernel
def move(to, to_start, source, source_start, count):
    tile = gpuasc.ub(6000, np.int32)
    asc_copy_gm2ub_align(tile, source + source_start, 4 * count)
    asc_sync()
    asc_copy_ub2gm_align(to + to_start, tile, 4 * count)


_MOVES = st.tuples(st.integers(0, 2), st.integers(0, 2), *[st.integers(0, 3000)] * 2, st.integers(1, 3000))


@given(st.lists(_MOVES, min_size=1, max_size=6))
def test_the_shadow_agrees_with_a_flag_for_each_element(moves):
    dev = gpuasc.Device("native")
    buffers = [
        dev.array(np.arange(6000, dtype=np.int32)),
        dev.empty(6000, np.int32),
        dev.zeros(6000, np.int32),
    ]
    undefined = np.zeros((3, 6000), bool)
    undefined[1] = True
    with dev.check() as report:
        for to, source, to_start, source_start, count in moves:
            move[1](buffers[to], to_start, buffers[source], source_start, count)
            undefined[to, to_start : to_start + count] = undefined[
                source, source_start : source_start + count
            ].copy()
        buffers[0].write(0), buffers[1].write(0)
        buffers[2].numpy()
    assert bool(report.findings) == undefined[2].any()
    for finding in report.findings:
        assert undefined[2, slice(*finding.elements)].all()


@gpuasc.kernel
def bump(counts):
    asc_atomic_add(counts + 5, 1)


@pytest.mark.parametrize("backend", ["numpy", "native"])
def test_a_small_launch_does_not_look_at_the_rest_of_a_buffer(backend):
    import ctypes
    import mmap

    dev = gpuasc.Device(backend)
    counts = dev.empty(1 << 20, np.int32)
    middle = (counts._memory.address + (1 << 16)) // mmap.PAGESIZE * mmap.PAGESIZE
    protect = functools.partial(ctypes.CDLL(None).mprotect, ctypes.c_void_p(middle), ctypes.c_size_t(1 << 21))
    assert protect(0) == 0  # any look would now end the process
    try:
        with dev.check() as report:
            bump[4](counts)
    finally:
        protect(mmap.PROT_READ | mmap.PROT_WRITE)
    assert said(report) == "uninitialized-accumulator"


PROGRAM = """
#include <cstdlib>
#include "acl/acl.h"
__global__ __vector__ void fill(__gm__ int* out) { for (int i = 0; i < 30; ++i) out[i] = i; }
__global__ __vector__ void overrun(char how, __gm__ int* five, __gm__ int* out) {
    __ubuf__ int tile[24];
    asc_copy_gm2ub(tile, five, how == 'f' ? 96 : 32);
    asc_sync();
    asc_copy_ub2gm_align(out, tile, how == 'u' ? 24 : 20);
    if (how == 'w') asc_copy_ub2gm(five, tile, 32);
    if (how == 's') out[32] = five[5];
}
int main(int, char** argv) {
    int *out, *copy, host[64];
    aclInit(nullptr), aclrtSetDevice(0);
    aclrtMalloc((void**)&out, 256, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMalloc((void**)&copy, 256, ACL_MEM_MALLOC_HUGE_FIRST);
    if (argv[2][0] == 'f') {
        aclrtMalloc((void**)&copy, 20, ACL_MEM_MALLOC_HUGE_FIRST);
        aclrtMemset(copy, 20, 0, 20), aclrtMemset(out, 256, 0, 256);
        if (argv[1][0] == 'f') aclrtMalloc((void**)&out, 256, ACL_MEM_MALLOC_HUGE_FIRST);  // the fault leaves it fresh
        overrun<<<1, 0>>>(argv[1][0], copy, out);
        aclrtSynchronizeDevice();
        return aclrtMemcpy(host, 256, out, 256, ACL_MEMCPY_DEVICE_TO_HOST);
    }
    fill<<<1, 0>>>(out);
    aclrtSynchronizeDevice();
    aclrtMemcpy(copy, 256, out, 256, ACL_MEMCPY_DEVICE_TO_DEVICE);
    int* const source = argv[2][0] == 'c' ? copy : out;
    aclrtMemcpy(host, 256, source + 1, 4 * (std::atoi(argv[1]) - 1), ACL_MEMCPY_DEVICE_TO_HOST);
}
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    (path := tmp_path_factory.mktemp("undefined") / "program.asc").write_text(PROGRAM)
    return path


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ("dropped", [("out-of-bounds", "warning")]),
        ("used", [("uninitialized-output", "error"), ("out-of-bounds", "warning")]),
        *((how, [("out-of-bounds", "error")]) for how in ("written", "scalar", "far")),
    ],
)
def test_only_a_copy_whose_bytes_are_dropped_may_read_past_an_allocation(program, how, expected):
    findings = check_command(program, "--", how, "five")[1]["findings"]
    assert [(finding["rule"], finding["severity"]) for finding in findings] == expected


@pytest.mark.parametrize(
    ("buffer", "count", "severities"),
    [("copy", 30, []), ("copy", 32, ["warning"]), ("copy", 64, ["error"]), ("out", 64, ["warning"])],
)
def test_a_program_copies_unwritten_gm_to_the_host(program, buffer, count, severities):
    findings = check_command(program, "--", count, buffer)[1]["findings"]
    assert [(f["rule"], f["severity"], f["elements"]) for f in findings] == [
        ("uninitialized-output", severity, [120, 4 * count]) for severity in severities
    ]
    result = cli("run", program, "--", count, buffer)
    assert result.exit_code == 0
    assert ("poison, from byte 120 of allocation" in result.stderr) == (count > 30)
