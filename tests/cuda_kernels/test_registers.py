"""Register-level code against NumPy, its mistakes, and the other calls that came with the 950."""

import functools
import re

import numpy as np
import pytest

import gpuasc
from tests.support import register_cases
from tests.support.findings import said
from tests.support.paths import PROGRAMS
from tests.support.register_cases import AREA, CASES, Inputs

SKIPPED_TARGETS = ("numpy", "threads")
SOURCE = PROGRAMS / "registers.asc"
LINES = SOURCE.read_text().splitlines()
MISTAKES = {
    int(found[1]): (found[2], found[3], number)
    for number, line in enumerate(LINES, 1)
    if (found := re.search(r"which == (\d+).*// (.*): (.*)$", line))
}
load = functools.cache(gpuasc.load)


@pytest.fixture(scope="module")
def cases_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("registers") / "cases.asc"
    path.write_text(register_cases.source())
    return path


@pytest.fixture
def native(compiler):
    return gpuasc.Device("native")


def wrong_cases(dev, path, seed):
    inputs = [Inputs(case, [seed, number]) for number, case in enumerate(CASES)]
    outputs = dev.empty((len(CASES), AREA), np.uint8)
    load(path).cases[len(CASES)](
        dev.array(np.frombuffer(b"".join(v.tobytes() for v in inputs), np.uint8)), outputs
    )
    wrong = []
    for case, given, row in zip(CASES, inputs, outputs.numpy(), strict=True):
        with np.errstate(all="ignore"):
            expected = case.expected(given)
        found, rest = row[: expected.nbytes], row[expected.nbytes :]
        if case.rtol:
            matches = np.allclose(found.view(expected.dtype), expected, case.rtol, 0)
        else:
            matches = found.tobytes() == expected.tobytes()
        if not matches or rest.tobytes() != given.out.tobytes()[expected.nbytes :]:
            wrong.append(case.name)
    return wrong


def test_every_call_matches_numpy(dev, cases_file):
    for seed in range(2):
        assert wrong_cases(dev, cases_file, seed) == []


def test_a_check_of_those_calls_finds_nothing(native, cases_file):
    with native.check() as report:
        assert wrong_cases(native, cases_file, 5) == []
    assert said(report) == "", report


def run_mistake(dev, which, broken):
    y = dev.zeros(24)
    load(SOURCE).mistakes[1](which, broken, dev.array(np.arange(32, dtype=np.float32)), y)
    return y.numpy()


@pytest.mark.parametrize("which", MISTAKES, ids=[mistake[0] for mistake in MISTAKES.values()])
def test_each_mistake_and_its_repair(native, which):
    _, expected, line = MISTAKES[which]
    if expected.startswith("fault "):
        with pytest.raises(gpuasc.KernelFault) as caught:
            run_mistake(native, which, True)
        assert caught.value.rule == expected.split()[1]
        assert 0 < caught.value.location.line - line <= 3
    else:
        with native.check() as report:
            run_mistake(native, which, True)
        assert said(report) == expected, report
    with native.check() as report:
        run_mistake(native, which, False)
    assert said(report) == "", report


@pytest.mark.parametrize("use", range(4), ids=["dropped", "multiplied", "tested", "copied as a struct"])
def test_an_element_that_is_read_too_early_is_an_error_if_it_is_used(native, use):
    y = native.zeros(16)
    with native.check(auto_sync=False) as report:
        load(SOURCE).early_read[1](use, native.array(np.arange(8, dtype=np.float32)), y)
    assert said(report) == ("pipe-race" if use else "pipe-race?"), report
    assert y.numpy()[:8].tolist() == [n * (2 if use == 1 else 1) for n in range(8)]  # reruns leave no mark


def test_a_cast_trait_may_be_a_member_of_a_class_template(dev):
    out = dev.zeros(2, np.int32)
    load(SOURCE).both_ways[1](-2.5, out)
    assert out.numpy().tolist() == [-3, -2]


def test_a_scope_on_tensors_runs_and_faults_on_every_backend(dev):
    assert run_mistake(dev, 4, False).tolist() == list(range(1, 25))
    with pytest.raises(gpuasc.KernelFault, match="misaligned") as caught:
        run_mistake(dev, 6, True)
    assert "LoadAlign" in LINES[caught.value.location.line - 1]


@pytest.mark.parametrize(
    ("arch", "statement", "message"),
    [
        ("dav-2201", "RegTensor<float> r;", "dav-2201 has no vector registers"),
        ("dav-3510", "RegTensor<float> a; RegTensor<hifloat8_t> r; Cast(r, a, m);", "4- and 8-bit formats"),
        ("dav-3510", "RegTensor<float> a; RegTensor<half> r; Add(r, a, a, m);", "this form of Add"),
    ],
)
def test_what_cannot_be_built_names_its_line(compiler, tmp_path, arch, statement, message):
    path = tmp_path / "refused.asc"
    path.write_text(
        '#include "kernel_operator.h"\nusing namespace AscendC::Reg;\n'
        f"__global__ __vector__ void k() {{ __VEC_SCOPE__ {{ MaskReg m;\n{statement}\n}} }}\n"
    )
    with pytest.raises(gpuasc.CompileError, match=message) as caught:
        gpuasc.load(path).k[1](device=gpuasc.Device("native", arch=arch))
    assert caught.value.location.line == 4


@pytest.mark.parametrize(("name", "dtype"), [("half", np.float16), ("int64_t", np.int64)])
def test_sort_with_a_config_is_stable_both_ways(dev, name, dtype):
    x = (np.random.default_rng(3).integers(-9, 9, 96) * np.tile([1.0, -1.0], 48)).astype(
        dtype
    )  # with both zeros
    labels = np.arange(96) * 2**40
    y, moved, order = dev.empty((3, 96), dtype), dev.array(labels), dev.empty(96, np.uint32)
    load(SOURCE)[f"sorts<{name}>"][1](dev.array(x), y, moved, order)
    up, down = np.argsort(x, kind="stable"), np.argsort(-x, kind="stable")
    assert y.numpy().tolist() == [x[up].tolist(), x[down].tolist(), x[up].tolist()]
    assert (order.numpy().tolist(), moved.numpy().tolist()) == (up.tolist(), labels[down].tolist())


@pytest.mark.parametrize("count_in_first", [2, 0])
def test_a_list_of_tensors(dev, count_in_first):
    words = dev.array([56, count_in_first << 32 | 2, 2, 3, 1 << 32 | 2, 5, 1, 0, 0], np.uint64)
    x, out = dev.array(range(11), np.int32), dev.zeros(6, np.int64)
    load(SOURCE).list[1](words, x, 1, out)
    assert out.numpy().tolist() == [2, 2, 5, 1, 7, 8]
    with pytest.raises(gpuasc.KernelFault, match="list of tensors is 2, and must be from 0 to 1"):
        load(SOURCE).list[1](words, x, 2, out)


def test_casts_of_tensors_keep_their_low_bits_until_saturation_is_reset(dev):
    x = dev.array([70000.5, -70000, 3e38, np.inf, np.nan, -5, *[0] * 10], np.float32)
    y, flags = dev.empty((2, 16), np.int16), dev.zeros(4, np.uint8)
    load(SOURCE).saturation[1](x, y, flags)
    assert y.numpy()[:, :6].tolist() == [[4464, -4464, 0, 32767, 0, -5], [32767, -32768, 32767, 32767, 0, -5]]
    assert flags.numpy().tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [(7, 3, [3, 2, 9, 6]), (6, 3, [2, 2, 6, 6]), (0, 3, [0] * 4), (7, 0, [7, 7, 0, 0])],
)
def test_the_helpers_of_the_operator_libraries(dev, a, b, expected):
    out = dev.zeros(6, np.int64)
    load(SOURCE).helpers[1](a, b, out)
    assert out.numpy().tolist() == [*expected, 32, 256]
