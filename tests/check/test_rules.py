"""What each rule must report, and what it must let pass."""

import inspect
import re

import ml_dtypes
import numpy as np
import pytest

import gpuasc
from gpuasc import (
    DSB_DDR,
    PIPE_MTE2,
    PIPE_MTE3,
    PIPE_S,
    asc_atomic_add,
    asc_atomic_cas,
    asc_atomic_exch,
    asc_copy_gm2ub,
    asc_copy_ub2gm,
    asc_dcci_entire_out,
    asc_dcci_single,
    asc_disable_dma_atomic,
    asc_get_block_idx,
    asc_get_block_num,
    asc_init,
    asc_load_dev,
    asc_lock,
    asc_set_atomic_add,
    asc_set_atomic_max,
    asc_set_store_atomic_config_v1,
    asc_store_dev,
    asc_sync,
    asc_sync_data_barrier,
    asc_sync_inter_arrive,
    asc_sync_inter_wait,
    asc_sync_mte2,
    asc_sync_notify,
    asc_sync_pipe,
    asc_sync_wait,
    asc_unlock,
)
from gpuasc.examples import rules

SKIPPED_TARGETS = ("threads",)
ERRORS = """pipe-race data-race dcache-hazard out-of-bounds misaligned deadlock atomic-left-on atomic-dtype-mismatch
uninitialized-accumulator uninitialized-source""".split()  # noqa: SIM905
WARNINGS = ["unsupported", "order-dependent", "precision-loss", "overflow"]


def said(report):
    """The rules, with a question mark after a warning."""
    return " ".join(sorted({f.rule + "?" * (f.severity == "warning") for f in report.findings}))


def checked(dev, work, **options):
    with dev.check(**options) as report:
        work()
    return said(report)


@pytest.mark.parametrize("rule", ERRORS + WARNINGS)
def test_each_twin(device, rule):
    for seed in range(2):
        dev = device(seed=seed)
        assert checked(dev, lambda dev=dev: rules.run(dev, rule, False)) == rule + "?" * (rule in WARNINGS)
    assert checked(dev, lambda: rules.run(dev, rule, True)) == ""


def tile_of(value):
    tile = gpuasc.ub(16, np.int32)
    for i in range(16):
        tile[i] = value
    asc_sync()
    return tile


def add(out, tile, size):
    asc_set_atomic_add(np.int32)
    asc_copy_ub2gm(out, tile, size)
    asc_disable_dma_atomic()


def barrier():
    asc_sync()
    asc_sync_inter_arrive(PIPE_MTE3, 0)
    asc_sync_inter_wait(PIPE_S, 0)


def refreshed(p):
    asc_dcci_single(p)
    return p[0]


def bump(counter):
    return asc_atomic_add(counter, 1)


def wait_for(counter, tile, count):
    while True:
        asc_copy_gm2ub(tile, counter, 32)
        asc_sync()
        if tile[0] == count:
            return


@gpuasc.kernel
def one_core(gm, other, fresh, case):
    ones, twos, spare, x = tile_of(1), tile_of(2), gpuasc.ub(8, np.int32), np.int32(0)
    if case == 0:  # like atomic copies: silent
        add(gm, ones, 32)
        add(gm, twos, 32)
    elif case == 1:  # unlike atomic copies: pipe-race
        add(gm, ones, 32)
        asc_set_atomic_max(np.int32)
        asc_copy_ub2gm(gm, twos, 32)
        asc_init()
    elif case == 2:  # a change of op, on other bytes: silent
        asc_set_atomic_add(np.int32)
        asc_copy_ub2gm(gm, ones, 32)
        asc_set_atomic_max(np.int32)
        asc_copy_ub2gm(gm + 8, ones, 32)
        asc_copy_gm2ub(twos, other, 32)
        asc_disable_dma_atomic()
        asc_disable_dma_atomic()
    elif case == 3:  # two plain copies: pipe-race
        asc_copy_ub2gm(gm, ones, 64)
        asc_copy_ub2gm(gm + 15, twos, 32)
    elif case == 4:  # two plain copies of the same values: silent
        asc_copy_ub2gm(gm, ones, 64)
        asc_copy_ub2gm(gm + 3, ones, 64)
    elif case == 5:  # bursts of one copy that overlap: pipe-race
        ones[8] = 5
        asc_sync()
        asc_copy_ub2gm(gm, ones, 2, 32, 16, 32)
    elif case == 6:  # a source that is reused too early: pipe-race
        add(gm, ones, 32)
        asc_sync_pipe(PIPE_MTE3)
        ones[0] = 3
    elif case == 7:  # a source that is read too early: pipe-race
        ones[0] = 3
        add(gm, ones, 32)
    elif case == 8:  # a sync that leaves out the scalar pipe: pipe-race
        asc_copy_gm2ub(ones, gm, 32)
        asc_sync_mte2(0)
        x = ones[0]
    elif case == 9:  # double buffering: silent
        for i in range(4):
            if i >= 2:
                asc_sync_wait(PIPE_MTE3, PIPE_MTE2, i % 2)
            asc_copy_gm2ub(ones + i % 2 * 8, other + 8 * i, 32)
            asc_sync_mte2(0)
            add(gm, ones + i % 2 * 8, 32)
            asc_sync_notify(PIPE_MTE3, PIPE_MTE2, i % 2)
        for i in range(2):
            asc_sync_wait(PIPE_MTE3, PIPE_MTE2, i)
    elif case == 10:  # a mutex between two pipes: silent
        asc_lock(PIPE_MTE2, 3)
        asc_copy_gm2ub(ones, other, 32)
        asc_unlock(PIPE_MTE2, 3)
        asc_lock(PIPE_MTE3, 3)
        asc_copy_ub2gm(gm, ones, 32)
        asc_unlock(PIPE_MTE3, 3)
    elif case == 11:  # a mutex within one pipe: pipe-race
        for i in range(2):
            asc_lock(PIPE_MTE3, 3)
            asc_copy_ub2gm(gm, twos if i else ones, 32)
            asc_unlock(PIPE_MTE3, 3)
    elif case == 12:  # a copy and a scalar atomic: pipe-race
        add(gm, ones, 32)
        asc_atomic_add(gm, 1)
    elif case == 13:  # a copy and an uncached load: pipe-race
        asc_copy_ub2gm(gm, ones, 32)
        x = asc_load_dev(gm)
    elif case == 14:  # uncached stores without a DSB: pipe-race?
        asc_store_dev(gm, 1)
        asc_store_dev(gm, 2)
    elif case == 15:  # uncached stores with one: silent
        asc_store_dev(gm, 1)
        asc_sync_data_barrier(DSB_DDR)
        asc_store_dev(gm, 2)
        x = asc_load_dev(gm)
    elif case == 16:  # cached accesses alone: silent
        for _ in range(3):
            gm[0] += gm[1]
            gm[1] += 1
            asc_dcci_single(gm)
    elif case == 17:  # a load after an atomic: dcache-hazard
        x = gm[1]
        asc_atomic_add(gm, 1)
        asc_sync()
        x = gm[0]
    elif case == 18:  # the same with a dcci: silent
        x = gm[1]
        asc_atomic_add(gm, 1)
        asc_sync()
        asc_dcci_single(gm + 15)
        x = gm[0]
    elif case == 19:  # a dcci of another line: dcache-hazard
        gm[0] = 5
        x = gm[0]
        asc_dcci_single(gm + 16)
        asc_sync()
        asc_atomic_add(gm, 1)
    elif case == 20:  # a store, a dcci and an atomic: silent
        gm[0] = 5
        asc_dcci_entire_out()
        asc_sync()
        asc_atomic_add(gm, 1)
    elif case == 21:  # a dirty line over an atomic: dcache-hazard
        gm[1] = asc_atomic_add(other, 1)
        asc_atomic_add(gm, 1)
    elif case == 22:  # an atomic before its line is filled: silent
        gm[1] = asc_atomic_add(gm, 1)
    elif case == 23:  # an exchange onto fresh memory: silent
        asc_atomic_exch(fresh, 1)
    elif case == 24:  # an atomic onto fresh memory: uninitialized-accumulator
        asc_atomic_add(fresh, 1)
    elif case == 25:  # a seed that is too short: uninitialized-accumulator
        asc_copy_ub2gm(fresh, ones, 28)
        asc_sync()
        add(fresh, ones, 32)
    elif case == 26:  # zeros that pad onto fresh memory: silent
        asc_copy_ub2gm(fresh, ones, 28)
        twos[7] = 0
        asc_sync()
        add(fresh, twos, 32)
    elif case == 27:  # a source loaded from fresh memory: uninitialized-source
        asc_copy_gm2ub(ones, fresh, 32)
        asc_sync()
        add(gm, ones, 32)
    elif case == 28:  # the padding of a short copy: uninitialized-source
        asc_copy_gm2ub(ones, other, 20)
        asc_sync()
        add(gm, ones, 32)
    elif case == 29:  # a byte-exact tail: silent
        asc_copy_gm2ub(ones, other, 20)
        asc_sync()
        add(gm, ones, 20)
    elif case == 30:  # a sum in UB that was never cleared: uninitialized-source
        spare[0] += 1
        asc_sync()
        add(gm, spare, 4)
    elif case == 31:  # a configuration that no copy uses: silent
        asc_set_store_atomic_config_v1(4, 0)
    elif case == 32:  # a source loaded from fresh memory by the scalar unit: uninitialized-source
        ones[0] = fresh[0]
        asc_sync()
        add(gm, ones, 32)
    assert x >= 0


@gpuasc.kernel
def many_cores(gm, other, fresh, case):
    ones, spare, x = tile_of(1), gpuasc.ub(8, np.int32), np.int32(0)
    me, cores = np.int32(asc_get_block_idx()), np.int32(asc_get_block_num())
    if case == 0:  # load, add, store: data-race
        gm[0] += 1
    elif case == 1:  # a clear that is rounded up: data-race
        asc_copy_ub2gm(gm + 7 * me, tile_of(0), 32)
        asc_sync()
        add(gm + 7 * me, ones, 28)
    elif case == 2:  # disjoint bytes of one block: silent
        asc_copy_ub2gm(gm + me, ones, 4)
    elif case == 3:  # stores of the same value: silent
        asc_copy_ub2gm(gm + me, ones, 64)
        asc_sync()
        asc_store_dev(gm + 7, 1)
        other[0] = 7
    elif case == 4:  # uncached stores of different values: data-race
        asc_store_dev(gm, me)
    elif case == 5:  # uncached loads among atomics: silent
        asc_atomic_add(gm, asc_load_dev(gm))
    elif case == 6:  # a total that is read early: data-race
        add(gm, ones, 32)
        asc_sync()
        x = asc_load_dev(gm)
    elif case == 7:  # a total that is read after a barrier: silent
        add(gm, ones, 32)
        barrier()
        x = gm[0]
    elif case == 8:  # a line cached before the barrier: dcache-hazard
        x = gm[8]
        add(gm, ones, 32)
        barrier()
        x = gm[0]
    elif case == 9:  # a barrier that flushes nothing: dcache-hazard
        gm[16 * me] = 1
        barrier()
        x = asc_load_dev(gm + 16 * ((me + 1) % 4))
    elif case == 10:  # one line for each core: silent
        gm[16 * me] = other[0]
        asc_dcci_single(gm + 16 * me)
        barrier()
        x = gm[16 * ((me + 1) % 4)]
    elif case == 11:  # tails padded with zeros: silent
        ones[7] = 0
        asc_sync()
        add(gm + 8 * me, ones, 32)
        asc_store_dev(gm + 8 * ((me + 1) % 4) + 7, 5)
    elif case == 12:  # a counter's clear among its tickets: data-race
        if me == 0:
            asc_store_dev(gm, 0)
        else:
            x = asc_atomic_add(gm, 1)
    elif case == 13:  # the last core, after the copies: silent
        add(gm, ones, 32)
        asc_sync()
        if asc_atomic_add(other, 1) == cores - 1:
            asc_store_dev(other, gm[0])
    elif case == 14:  # the last core, with copies in flight: data-race
        add(gm + 16 * me, ones, 32)
        if asc_atomic_add(other, 1) == cores - 1:
            x = gm[16 * ((me + 1) % 4)]
    elif case == 15:  # the last core, without a DSB: data-race?
        asc_store_dev(gm + 16 * me, 1)
        if asc_atomic_add(other, 1) == cores - 1:
            x = gm[16 * ((me + 1) % 4)]
    elif case == 16:  # a counter whose result is discarded: data-race
        add(gm + 16 * me, ones, 32)
        asc_sync()
        for _ in range(50):
            asc_atomic_add(other, 1)
        x = gm[16 * ((me + 1) % 4)]
    elif case == 17:  # a lock that a store gives up: silent
        while asc_atomic_cas(other, 0, 1) != 0:
            pass
        asc_copy_ub2gm(gm, tile_of(me), 32)
        asc_sync()
        asc_store_dev(other, 0)
    elif case == 18:  # a lock around a dirty line: dcache-hazard
        while asc_atomic_exch(other, 1) != 0:
            pass
        gm[0] += 1
        asc_sync()
        asc_atomic_exch(other, 0)
    elif case == 19:  # a cached flag: silent
        while other[0] != me:
            asc_dcci_single(other)
        asc_copy_ub2gm(gm, tile_of(me), 32)
        asc_sync()
        other[0] = me + 1
        asc_dcci_single(other)
    elif case == 20:  # a cached flag that is not written back: dcache-hazard
        while other[0] != me:
            asc_dcci_single(other)
        other[0] = me + 1
    elif case == 21:  # a cached flag that is not refreshed: dcache-hazard
        while other[0] != me:
            pass
        asc_store_dev(other, me + 1)
    elif case == 22:  # a flag by copies: silent
        add(gm, ones, 32)
        asc_sync_pipe(PIPE_MTE3)
        add(other, ones, 32)
        wait_for(other, spare, cores)
        x = gm[0]
    elif case == 23:  # a flag that overtakes its data: data-race
        add(gm + 16 * me, ones, 32)
        add(other, ones, 32)
        wait_for(other, spare, cores)
        x = gm[16 * ((me + 1) % 4)]
    elif case == 24:  # load, add and store past the cache: data-race
        asc_store_dev(gm, asc_load_dev(gm) + 1)
    elif case == 25:  # the same in turns: silent
        while True:
            turn = asc_load_dev(other)
            if turn == me:
                asc_store_dev(gm, asc_load_dev(gm) + 1)
                asc_sync()
                asc_store_dev(other, turn + 1)
                break
    elif case == 26:  # a while loop that only counts: data-race
        asc_store_dev(gm + 16 * me, 1)
        c = 0
        while c < cores:
            x += refreshed(gm + 16 * ((me + c) % cores)) if c else 0
            c += 1
    elif case == 27:  # data read by the helper that polls: data-race
        asc_store_dev(other + 16 * me, 1)
        asc_store_dev(gm + 16 * me, 1)
        while refreshed(other + 16 * ((me + 1) % 4)) == 0:
            pass
        x = refreshed(gm + 16 * ((me + 1) % 4))
    elif case == 28:  # a poll that gives up at last: silent
        add(other, ones, 32)
        for _ in range(100_000):
            asc_copy_gm2ub(spare, other, 32)
            asc_sync()
            if spare[0] == cores:
                break
    elif case == 29:  # a result that a helper's caller discards: data-race
        add(gm + 16 * me, ones, 32)
        asc_sync()
        for _ in range(50):
            bump(other)
        x = gm[16 * ((me + 1) % 4)]
    elif case == 30:  # a first look before the loop: silent
        asc_store_dev(other + 16 * me, 1)
        seen = refreshed(other + 16 * ((me + 1) % 4))
        while True:
            if seen == 0:
                seen = refreshed(other + 16 * ((me + 1) % 4))
                continue
            break
    elif case == 31:  # a copy beside the array that ends the loop: data-race
        add(gm + 16 * me, ones, 32)
        while x < ones[0]:
            asc_copy_gm2ub(spare, gm + 16 * ((me + 1) % 4), 32)
            x += 1
        asc_sync()
        add(other, spare, 32)
    elif case == 32:  # a table that each core writes alike and reads back: silent
        asc_copy_ub2gm(gm, ones, 32)
        asc_sync()
        asc_copy_gm2ub(spare, gm, 32)
        asc_sync()
        add(other, spare, 32)
    elif case == 33:  # that table, read by a core that did not write it: data-race
        if me:
            asc_copy_ub2gm(gm, ones, 32)
        asc_sync()
        asc_copy_gm2ub(spare, gm, 32)
        asc_sync()
        add(other, spare, 32)
    elif case == 34:  # that table, changed while it is read back: data-race
        asc_copy_ub2gm(gm, ones, 32)
        barrier()
        if me == 0:
            asc_copy_ub2gm(gm, tile_of(2), 32)
        else:
            asc_copy_gm2ub(spare, gm, 32)
            asc_sync()
            add(other, spare, 32)
    assert x >= 0


def cases(kernel, cores):
    """Each branch of the kernel has its title and its findings in a comment."""
    branches = re.findall(r"case == (\d+):  # (.*): (.*)", inspect.getsource(kernel))
    return [pytest.param(kernel, cores, int(case), found, id=title) for case, title, found in branches]


@pytest.mark.parametrize(("kernel", "cores", "case", "expected"), cases(one_core, 1) + cases(many_cores, 4))
def test_findings_whatever_the_order(device, kernel, cores, case, expected):
    for seed in range(cores):
        dev = device(seed=seed)
        with dev.check() as report:
            kernel[cores](dev.zeros(256, np.int32), dev.zeros(64, np.int32), dev.empty(64, np.int32), case)
        assert (said(report) or "silent") == expected, report


def test_a_pass_says_when_it_relies_on_equal_values(dev):
    with dev.check() as report:
        many_cores[4](dev.zeros(256, np.int32), dev.zeros(64, np.int32), dev.empty(64, np.int32), 32)
    assert any("values agree here" in note for note in report.notes), report


def test_a_mode_outlives_its_launch(dev):
    gm = dev.zeros(64, np.float32)
    with dev.check() as report:
        rules.atomic_left_on[4](gm, False)
        rules.misaligned[1](gm, True)
    assert [[party.action for party in finding.parties] for finding in report.findings] == [
        ["sets the mode"],
        ["a plain copy to GM", "sets the mode, in an earlier launch"],
    ]


def test_launches_and_host_copies_order_and_define(dev):
    gm, rows = dev.empty(16, np.float32), np.ones((4, 8), np.float32)
    assert checked(dev, lambda: dev.store(dev.empty(8), [0] * 4, rows, "add")) == "uninitialized-accumulator"
    with dev.check() as report:
        dev.store(gm, 0, rows[0])
        rules.uninitialized_accumulator[4](gm, False)
        gm.write(np.zeros(16))
        dev.store(gm, [8] * 4, rows, "add")
    assert (said(report), report.launches) == ("", 3)
    halves = dev.empty(4, np.float16)
    dev.store(halves, 0, [0] * 3)
    assert checked(dev, lambda: dev.store(halves, 0, [1] * 4, "add")) == "uninitialized-accumulator"
    copy_of_poison = dev.array(dev.empty(8, np.int32).numpy())
    assert checked(dev, lambda: dev.atomic("max", copy_of_poison, 0, 1)) == ""


def test_bulk_operations_race_too(dev):
    gm = dev.zeros(16, np.int32)
    assert checked(dev, lambda: dev.store(gm, [0, 1], [[1, 2], [2, 3]])) == ""
    assert checked(dev, lambda: dev.store(gm, [0, 1], [[1, 2], [3, 4]])) == "data-race"
    with dev.check():
        old = dev.atomic("add", gm, [9] * 100, 1)
    assert sorted(old.numpy()) == list(range(100))


@pytest.mark.parametrize(
    ("dtype", "initial", "operands", "expected"),
    [
        (np.float32, 0, [0.1, 0.2], ""),
        (np.float32, 0, [0.1, 0, 0.2, 0], ""),
        (np.float32, 0.3, [0.1, 0.2], "order-dependent?"),
        (np.float32, 0, [0.25, 1024, -3, 0.5], ""),
        (np.float32, 0, [2**24, 1, 1], "order-dependent?"),
        (np.float32, 0, [np.inf, 0.1, 0.2, 0.3], ""),
        (np.float32, 0, [3e38, 3e38], "overflow?"),
        (np.float16, 0, [1] * 2048, ""),
        (np.float16, 0, [1] * 2100, "order-dependent? precision-loss?"),
        (ml_dtypes.bfloat16, 0, [1] * 300, "order-dependent? precision-loss?"),
        (np.float16, 2048, [0.25], ""),
        (np.float16, 1000, [-1000, 0.01], "order-dependent?"),
        (np.float16, 60000, [60000], "overflow?"),
        (np.float16, np.inf, [60000], ""),
        (np.int8, 100, [27], ""),
        (np.int8, 100, [28], "overflow?"),
        (np.int16, -32768, [-1], "overflow?"),
    ],
)
def test_sums(dev, dtype, initial, operands, expected):
    gm, tiles = dev.array([initial], dtype), np.array(operands, dtype)[:, None]
    assert checked(dev, lambda: dev.store(gm, [0] * len(tiles), tiles, "add")) == expected


@pytest.mark.parametrize(
    ("op", "dtype", "initial", "operand", "expected"),
    [
        ("add", np.uint32, 5, 2**32 - 1, ""),
        ("add", np.uint32, 2**32 - 1, 1, "overflow?"),
        ("sub", np.uint64, 0, 1, "overflow?"),
        ("sub", np.int64, -(2**63), 1, "overflow?"),
        ("sub", np.int32, -1, -(2**31), ""),
        ("sub", np.float32, -3e38, 3e38, "overflow?"),
        ("inc", np.uint32, 2**32 - 1, 2**32 - 1, ""),
        ("max", np.float32, -np.inf, 0.1, ""),
    ],
)
def test_scalar_overflow(dev, op, dtype, initial, operand, expected):
    assert checked(dev, lambda: dev.atomic(op, dev.array([initial], dtype), 0, operand)) == expected


def test_precision_is_followed_from_launch_to_launch(dev):
    gm = dev.array([256], ml_dtypes.bfloat16)
    assert checked(dev, lambda: [dev.store(gm, 0, [1], "add") for _ in range(20)]) == "precision-loss?"


def test_a_chip_has_only_so_many_cores(device):
    for arch, cores, expected in [("dav-3510", 72, ""), ("dav-2201", 49, "deadlock"), ("generic", 100, "")]:
        dev = device(arch=arch)
        assert (
            checked(dev, lambda dev=dev, cores=cores: rules.data_race[cores](dev.zeros(8), True)) == expected
        )


def test_what_the_chip_lacks_is_a_finding(device):
    dev = device(arch="dav-2201")
    assert checked(dev, lambda: rules.run(dev, "overflow", True)) == "unsupported"
    assert checked(dev, lambda: dev.store(dev.zeros(1, np.uint64), 0, [1], "add")) == "unsupported"
    with pytest.raises(gpuasc.UsageError, match="offsets"):
        checked(dev, lambda: dev.store(dev.zeros(1), 5, [1]))
