"""Flags, event ids and registers that are misused or left behind, types that a chip lacks, and automatic syncs."""

import functools
import inspect
import re

import numpy as np
import pytest

import gpuasc
from gpuasc import (
    PIPE_MTE2,
    PIPE_MTE3,
    PIPE_S,
    PIPE_V,
    asc_get_block_idx,
    asc_lock,
    asc_sync_inter_arrive,
    asc_sync_inter_wait,
    asc_sync_notify,
    asc_sync_wait,
    asc_unlock,
)
from tests.support.findings import said
from tests.support.paths import PROGRAMS

SKIPPED_TARGETS = ("threads",)
SOURCE = PROGRAMS / "leftovers.asc"


@gpuasc.kernel
def flags(gm, case):
    if case == 0:  # a flag that is set twice: flag-set-twice
        for _ in range(2):
            asc_sync_notify(PIPE_MTE2, PIPE_V, 0)
        asc_sync_wait(PIPE_MTE2, PIPE_V, 0)
    elif case == 1:  # one id on two pairs, and two ids on one: silent
        for i in range(2):
            asc_sync_notify(PIPE_MTE2, PIPE_V, i)
            asc_sync_notify(PIPE_V, PIPE_MTE2, i)
        for i in range(2):
            asc_sync_wait(PIPE_MTE2, PIPE_V, i)
            asc_sync_wait(PIPE_V, PIPE_MTE2, i)
    elif case == 2:  # an early return past the wait: flag-left-set
        asc_sync_notify(PIPE_MTE3, PIPE_MTE2, 1)
        if asc_get_block_idx() == 2:
            return
        asc_sync_wait(PIPE_MTE3, PIPE_MTE2, 1)
    elif case == 3:  # a barrier that one core does not wait at: flag-left-set
        asc_sync_inter_arrive(PIPE_MTE3, 3)
        if asc_get_block_idx() != 1:
            asc_sync_inter_wait(PIPE_S, 3)
    elif case == 4:  # a mutex that stays locked: flag-left-set
        asc_lock(PIPE_V, 2)
        asc_unlock(PIPE_V, 2)
        asc_lock(PIPE_MTE3, 2)
    elif case == 5:  # a fault before the wait: out-of-bounds
        asc_sync_notify(PIPE_V, PIPE_S, 0)
        gm[case] = 1
        asc_sync_wait(PIPE_V, PIPE_S, 0)
    elif case == 6:  # many rounds: silent
        for _ in range(100):
            asc_sync_notify(PIPE_V, PIPE_S, 0)
            asc_sync_wait(PIPE_V, PIPE_S, 0)


@pytest.mark.parametrize(
    ("case", "title", "expected"), re.findall(r"case == (\d+):  # (.*): (.*)", inspect.getsource(flags))
)
def test_flags(dev, case, title, expected):
    with dev.check() as report:
        flags[4](dev.zeros(1, np.int32), int(case))
    assert (said(report) or "silent") == expected, report


@functools.cache
def module():
    return gpuasc.load(SOURCE)


def checked(arch, case, **options):
    dev = gpuasc.Device("native", arch=arch)
    with dev.check(**options) as report:
        module().cases[2](dev.zeros(128, np.float32), case)
    return report


@pytest.mark.parametrize(
    ("case", "title", "expected"), re.findall(r"// (\d+): (.*): (.*)", SOURCE.read_text("utf-8"))
)
def test_tensor_code(compiler, case, title, expected):
    older, _, newer = expected.partition(" | ")
    for arch, findings in (("dav-2201", older), ("dav-3510", newer or older)):
        report = checked(arch, int(case))
        assert (said(report) or "silent") == findings, report


def test_findings_name_the_flag_and_the_types(compiler):
    (collision,) = checked("dav-2201", 0).findings
    assert collision.message.startswith("id 0 of MTE2_V is set again") and "queue" in collision.message
    assert "SetFlag<" in str(collision) and "in.EnQue" in str(collision)
    assert "no Cast from int8 to float32" in checked("dav-2201", 20).findings[0].message


def test_new_strictness_does_not_stop_a_run(compiler):
    dev = gpuasc.Device("native", arch="dav-2201")
    for case in (0, 3, 8, 18, 26, 22):
        module().cases[2](out := dev.zeros(128, np.float32), case)
    assert out.numpy()[:2].tolist() == [2, 1]


def test_a_pass_says_when_it_relied_on_automatic_syncs(compiler):
    relying = checked("dav-2201", 24)
    assert relying.verdict == "pass" and "--no-auto-sync" in relying.notes[0]
    assert said(checked("dav-2201", 24, auto_sync=False)) == "pipe-race"
    assert said(checked("dav-2201", 27, auto_sync=False)) == "pipe-race?"  # the read has its value by then
    assert checked("dav-2201", 21).notes == []  # a call in place needs no sync with itself
