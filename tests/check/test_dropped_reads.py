"""A copy from GM that races is an error only where its bytes are used."""

import itertools

import numpy as np
import pytest
from hypothesis import example, given, strategies as st

import gpuasc
from gpuasc import asc_atomic_add, asc_copy_gm2ub_align, asc_copy_ub2gm_align, asc_get_block_idx, asc_sync
from tests.check.test_undefined import module
from tests.support.findings import said

pytestmark = pytest.mark.usefixtures("compiler")


_USES = ["stored", "reduced", "tested", "fetched", "mixed", "one-core", "masks", "counts", "scatters"]


@pytest.mark.parametrize("use", range(len(_USES)), ids=_USES)
@pytest.mark.parametrize("broken", [False, True])
def test_a_read_that_is_rounded_up_into_the_next_cores_part(dev, use, broken):
    x, y = dev.array(np.arange(48, dtype=np.float32)), dev.zeros(128)
    with dev.check() as report:
        module().rounded_read[8](use, broken, x, y)
    (race,) = (finding for finding in report.findings if finding.rule == "data-race")
    assert race.severity == ("error" if broken else "warning"), report
    assert broken or said(report) == "data-race?"
    assert x.numpy().tolist() == [*range(1, 41), *range(40, 48)]  # reruns leave no mark


@pytest.mark.parametrize(
    ("stride", "used", "expected"), [(0, False, "pipe-race?"), (0, True, "pipe-race"), (32, True, "")]
)
@pytest.mark.parametrize("copies", [1, 2])
def test_bursts_that_overlap_in_ub(copies, stride, used, expected):
    dev = gpuasc.Device("native")
    with dev.check() as report:
        module().bursts[2](copies, stride, used, dev.zeros(16), dev.zeros(8))
    assert said(report) == expected
    assert all(("stride" if copies == 1 else "asc_sync_pipe") in finding.fix for finding in report.findings)


def test_a_load_of_a_register_ends_with_its_buffer():
    dev = gpuasc.Device("native")
    y = dev.zeros(128)
    with dev.check() as report:
        module().ping_pong[1](dev.array(np.arange(128, dtype=np.float32)), y)
    assert (said(report), y.numpy().tolist()) == ("", list(range(0, 256, 2)))


@gpuasc.kernel
def spans(plans, words, out):
    """Each core reads some words, passes on the first few of those, and writes others; in either order."""
    me, tile, mine = asc_get_block_idx(), gpuasc.ub(16, np.int32), gpuasc.ub(16, np.int32)
    plan = plans + 6 * me
    for i in range(16):
        mine[i] = me
    for turn in range(2):
        asc_sync()
        if turn == plan[5]:
            asc_copy_gm2ub_align(tile, words + plan[0], 4 * plan[1])
            asc_sync()
            if plan[2] > 0:
                asc_copy_ub2gm_align(out + 16 * me, tile, 4 * min(plan[1], plan[2]))
        else:
            asc_copy_ub2gm_align(words + plan[3], mine, 4 * plan[4])


_STARTS, _LENGTHS = st.integers(0, 24), st.integers(1, 16)
_PLANS = st.tuples(_STARTS, _LENGTHS, st.integers(0, 3), _STARTS, st.integers(1, 3), st.integers(0, 1))


@given(st.lists(_PLANS, min_size=2, max_size=5), st.integers(0, 99))
@example([(0, 8, 0, 0, 1, 1), (0, 8, 0, 0, 1, 0), (0, 8, 0, 20, 1, 0)], 0)  # dropped reads between two writes
def test_the_verdict_agrees_with_sets_of_words(plans, seed):
    dev = gpuasc.Device("native", seed=seed)
    with dev.check() as report:
        spans[len(plans)](dev.array(plans, np.int32), dev.zeros(40, np.int32), dev.zeros(80, np.int32))
    wrong = untidy = False
    for (start, length, used, at, count, _), other in itertools.permutations(plans, 2):
        written = set(range(other[3], other[3] + other[4]))
        wrong |= not written.isdisjoint([*range(start, start + min(length, used)), *range(at, at + count)])
        untidy |= not written.isdisjoint(range(start, start + length))
    assert (report.verdict, bool(report.findings)) == ("fail" if wrong else "pass", wrong or untidy), report


@gpuasc.kernel
def count_and_look(counter):
    tile = gpuasc.ub(8, np.int32)
    for _ in range(3):
        asc_atomic_add(counter, 1)
        asc_sync()
        asc_copy_gm2ub_align(tile, counter, 32)
        asc_sync()


@pytest.mark.parametrize(("backend", "expected"), [("native", "data-race?"), ("numpy", "data-race")])
def test_many_cores_copy_a_counter_and_ignore_it(backend, expected):
    dev = gpuasc.Device(backend)
    counter = dev.zeros(8, np.int32)
    with dev.check() as report:
        count_and_look[200](counter)
    assert (said(report), counter.numpy()[0]) == (expected, 600)
