"""The C++ API's atomics, queues and synchronisation: results, faults, and what the checker makes of them."""

import functools

import numpy as np
import pytest

import gpuasc
from gpuasc.spec.chips import GENERIC
from tests.support import nvidia
from tests.support.model import bfloat16
from tests.support.paths import PROGRAMS

pytestmark = pytest.mark.usefixtures("compiler")
SKIPPED_TARGETS = ["numpy"]  # numpy hands C++ to the native engine
SOURCE = PROGRAMS / "tensors.asc"
CORES = 8


@functools.cache
def module():
    return gpuasc.load(SOURCE)


def line_with(text):
    return next(i for i, line in enumerate(SOURCE.read_text().splitlines(), 1) if text in line)


def run(dev, case, x, y, broken=0, cores=CORES):
    x, y = dev.array(x), dev.array(y)
    module().cases[cores](case, broken, x, y)
    return x.numpy().tolist(), y.numpy().tolist()


def in_turn(order):
    return functools.reduce(lambda x, core: 3 * x + core, order, 0)


ZEROS, RAMP = np.zeros(32 * CORES, np.int32), np.arange(32 * CORES, dtype=np.int32)
AFTER_BARRIERS = np.repeat(20 + np.roll(range(CORES), 1), 8)
# Case: what y holds, how x must start afterwards, and for each broken twin its rule and one of its lines.
ORDERED = {
    20: (RAMP, 2 * RAMP, [("pipe-race", "// doubles"), ("pipe-race", "// doubles")]),
    21: (RAMP, RAMP, [("pipe-race", "// passes through")]),
    22: (ZEROS, AFTER_BARRIERS, [("data-race", "// clears")]),
    23: (RAMP, AFTER_BARRIERS, [("data-race", "// clears")]),
    24: (ZEROS, AFTER_BARRIERS, [("data-race", "// clears")]),
    25: (ZEROS, [in_turn(reversed(range(CORES)))], [("data-race", "DataCopy(x, ub, 8);")]),
    26: (-RAMP, [in_turn([*range(CORES)] * 2)], [("data-race", "DataCopy(x, ub, 8);")]),
    27: (ZEROS, [5, 10, 5, 5, 5, 5, 5, 5, 6, 10, 6], [("pipe-race", "// sets")]),
    28: (ZEROS, [CORES] * 5 + [0] * 3, [("uninitialized-source", "// adds lanes")]),
    31: (ZEROS, [8 * sum(range(CORES)), 0], [("data-race", "// does not wait")]),
    32: (np.zeros(2048, np.int32), [4] * 8 * (CORES - 1), [("data-race", "// adds for the group")]),
    33: (ZEROS, [7] * 8 * CORES, [("pipe-race", "// after the reset")]),
}


def test_atomic_copies_of_every_type(dev):
    values = np.random.default_rng(0).integers(-9, 10, (CORES + 1, 32))
    for number, dtype in enumerate([np.float32, np.float16, bfloat16, np.int8, np.int16, np.int32]):
        for op, fold in enumerate([np.sum, np.max, np.min]):
            x, _ = run(dev, 3 * number + op, values[0].astype(dtype), values[1:].astype(dtype))
            assert x == fold(values, 0).tolist(), (dtype, fold)


def test_scalar_atomics(dev):
    x, y = run(dev, 29, ZEROS, ZEROS)
    assert x[:7] == [CORES, CORES - 1, 1 - CORES, 7, 0, 9, 9 * (CORES - 1)]
    assert sorted(y[: 16 * CORES : 16]) == list(range(CORES))


def test_registers_event_ids_and_the_layout_of_ub(dev):
    x, _ = run(dev, 30, -RAMP, ZEROS, cores=1)
    assert x[:12] == [3, 0, 0, 1, 0, 128, 120, 3, 0, 4, 4, -11]


def test_tags_mutex_ids_and_dumps(dev, capsys):
    run(dev, 34, ZEROS, RAMP, cores=1)
    assert capsys.readouterr().out.replace("[AIV Block 0/1] ", "").splitlines() == [
        "DumpTensor: desc=7, position=UB, dump_size=4",
        "[41, 0, 1, -1]",
        "DumpTensor: desc=8, position=GM, dump_size=2",
        "[2, 3]",
    ]


@pytest.mark.parametrize("case", ORDERED)
def test_queues_and_barriers(dev, case):
    y, expected, _ = ORDERED[case]
    assert run(dev, case, ZEROS, y)[0][: len(expected)] == list(expected)


@pytest.mark.parametrize("case", ORDERED)
def test_the_checker_tells_each_from_its_broken_twin(case):
    y, _, twins = ORDERED[case]
    for seed in range(3):
        dev = gpuasc.Device("native", seed=seed)
        with dev.check() as report:
            run(dev, case, ZEROS, y)
        assert report.findings == [], str(report)
        for broken, (rule, text) in enumerate(twins, 1):
            with dev.check() as report:
                run(dev, case, ZEROS, y, broken)
            found = {(f.rule, place) for f in report.findings for place in f.locations}
            assert (rule, (str(SOURCE), line_with(text))) in found, str(report)
            assert {file for _, (file, _) in found} == {str(SOURCE)}


def test_without_auto_sync_only_queues_and_flags_order_pipes():
    dev = gpuasc.Device("native")
    for case, rules in (20, set()), (27, {"pipe-race"}):
        with dev.check(auto_sync=False) as report:
            run(dev, case, ZEROS, RAMP)
        assert {finding.rule for finding in report.findings} == rules


def test_a_mixed_block_has_two_vector_cores(dev):
    mail, out = dev.zeros(6, np.int32), dev.zeros(6, np.int32)
    module().pairs[3](mail, out)
    assert out.numpy().tolist() == [13, 3, 113, 103, 213, 203]


def test_the_checker_follows_the_flag_of_a_pair():
    dev = gpuasc.Device("native")
    with dev.check() as report:
        module().pairs[3](dev.zeros(6, np.int32), dev.zeros(6, np.int32))
    assert report.findings == []


def test_work_for_the_cube_core_is_refused_at_its_launch():
    with pytest.raises(gpuasc.CompileError, match="work for the Cube core") as caught:
        module().multiplies[1](gpuasc.Device("native").zeros(1, np.int32))
    assert caught.value.location.line == line_with("// on the Cube core")


FAULTS = [
    ("out-of-bounds", r"160 bytes from byte 0 is outside the tensor's UB buffer \(128 bytes\)"),
    ("out-of-bounds", "4 bytes from byte 128 is outside"),
    ("out-of-bounds", "100 bytes from byte 32 is outside"),
    ("misaligned", "the UB address is 4,"),
    ("out-of-bounds", "128 bytes from element 40 is outside a "),
    ("bad-argument", "this LocalTensor has no buffer"),
    ("bad-argument", "call SetGlobalBuffer first"),
    ("deadlock", "none is free; call FreeTensor"),
    ("bad-argument", "DeQue on an empty queue"),
    ("bad-argument", "not from AllocTensor"),
    ("out-of-bounds", "brings the UB to 262,944 bytes"),
    ("bad-argument", "repeatTime is 256"),
    ("deadlock", "waits for event 1"),
    ("unsupported", r"needs a __mix__\(1, 2\) kernel"),
    ("bad-argument", "must start as zeros"),
    ("bad-argument", "EnQue on a full queue"),
    ("assertion-failed", "a message"),
    ("bad-argument", "bytes read from this table is 32"),
]


def test_faults_name_the_users_line(dev):
    for case, (rule, message) in enumerate(FAULTS, 40):
        with pytest.raises(gpuasc.KernelFault, match=message) as caught:
            module().cases[1](case, 0, dev.zeros(64, np.int32), dev.empty(64, np.int32))
        assert (caught.value.rule, caught.value.location) == (rule, (str(SOURCE), line_with(f"case {case}:")))


def test_nvrtc_builds_it():
    built = nvidia.build_kernel(module()._for(GENERIC)["cases"].code, 90)
    assert nvidia.files_named(built) <= {str(SOURCE)}
