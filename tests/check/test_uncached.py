"""Races that go past the DCache, and the locks, tickets and queues that look like them."""

import inspect
import re

import numpy as np
import pytest

import gpuasc
from gpuasc import (
    PIPE_MTE3,
    PIPE_S,
    asc_atomic_add,
    asc_atomic_and,
    asc_atomic_cas,
    asc_atomic_dec,
    asc_atomic_exch,
    asc_atomic_inc,
    asc_atomic_max,
    asc_atomic_min,
    asc_atomic_or,
    asc_atomic_sub,
    asc_atomic_xor,
    asc_get_block_idx,
    asc_load_dev,
    asc_store_dev,
    asc_sync,
    asc_sync_inter_arrive,
    asc_sync_inter_wait,
)
from tests.support.findings import said

SKIPPED_TARGETS = ("threads",)


def barrier():
    asc_sync()
    asc_sync_inter_arrive(PIPE_MTE3, 0)
    asc_sync_inter_wait(PIPE_S, 0)


def count_under_a_lock(word):
    asc_store_dev(word, asc_load_dev(word) + 1)
    asc_sync()


@gpuasc.kernel
def four_cores(word, flag, out, case):
    me = np.uint32(asc_get_block_idx())
    neighbour = (me + 1) % 4
    if case == 0:  # a value that is stored back after a test: data-race
        n = asc_load_dev(word)
        if n < 1000:
            asc_store_dev(word, n + 1)
    elif case == 1:  # a value that is stored back by exch: data-race
        asc_atomic_exch(word, asc_load_dev(word) + 1)
    elif case == 2:  # a value that is stored back in a loop that it ends: data-race
        while True:
            n = asc_load_dev(word)
            if n >= 20:
                break
            asc_store_dev(word, n + 1)
            asc_sync()
    elif case == 3:  # a clear by exch among adds: data-race
        if me == 0:
            asc_atomic_exch(word, 0)
        asc_atomic_add(word, 1)
    elif case == 4:  # the same before a barrier: silent
        if me == 0:
            asc_atomic_exch(word, 0)
        barrier()
        asc_atomic_add(word, 1)
    elif case == 5:  # a counter that is drained while others add: data-race
        asc_atomic_add(word, 1)
        if me == 0:
            asc_store_dev(out, asc_atomic_exch(word, 0))
    elif case == 6:  # a counter that the last core resets: silent
        if asc_atomic_add(word, 1) == 3:
            asc_atomic_exch(word, 0)
    elif case == 7:  # add and max on one word: data-race
        asc_atomic_add(word, 1)
        asc_atomic_max(word, 2)
    elif case == 8:  # max and min on one word: data-race
        if me % 2:
            asc_atomic_max(word, 5)
        else:
            asc_atomic_min(word, 3)
    elif case == 9:  # ops that undo each other: silent
        asc_atomic_add(word, 2)
        asc_atomic_sub(word, 1)
        asc_atomic_inc(flag, 6)
        asc_atomic_dec(flag, 6)
    elif case == 10:  # inc with different limits: data-race
        asc_atomic_inc(word, me + 1)
    elif case == 11:  # bitwise ops on bits of their own: silent
        asc_atomic_or(word, 1 << me)
        asc_atomic_xor(word, 16)
        asc_atomic_and(word, ~np.uint32(32))
    elif case == 12:  # bitwise ops on the same bit: data-race
        asc_atomic_or(word, 1)
        asc_atomic_xor(word, 1)
    elif case == 13:  # exchanges of different values: data-race
        asc_atomic_exch(word, me)
    elif case == 14:  # exchanges of one value: silent
        asc_atomic_exch(word, 7)
    elif case == 15:  # a list that is linked by exch: silent
        asc_store_dev(out + me, asc_atomic_exch(word, me + 1))
    elif case == 16:  # a total that is read early: data-race
        asc_atomic_add(word, 1)
        if me == 0:
            asc_store_dev(out, asc_load_dev(word))
    elif case == 17:  # the same by an add of 0: data-race
        asc_atomic_add(word, 1)
        if me == 0:
            asc_store_dev(out, asc_atomic_add(word, 0))
    elif case == 18:  # a total that is read after a barrier: silent
        asc_atomic_add(word, 1)
        barrier()
        asc_store_dev(out + me, asc_load_dev(word))
    elif case == 19:  # a neighbour's word: data-race
        asc_store_dev(word + me, 1)
        asc_sync()
        asc_store_dev(out + me, asc_load_dev(word + neighbour))
    elif case == 20:  # a flag that is read and never tested: data-race
        asc_store_dev(word + me, 1)
        asc_sync()
        asc_store_dev(flag + me, 1)
        for _ in range(50):
            asc_load_dev(flag + neighbour)
        asc_store_dev(out + me, asc_load_dev(word + neighbour))
    elif case == 21:  # a flag that is tested once: data-race
        asc_store_dev(flag + me, 1)
        if asc_load_dev(flag + neighbour) == 1:
            asc_store_dev(out + me, 1)
    elif case == 22:  # a read that seeds a cas loop: silent
        guess = asc_load_dev(word)
        while guess < me:
            found = asc_atomic_cas(word, guess, me)
            if found == guess:
                break
            guess = found
    elif case == 23:  # a read that seeds a cas whose result is not looked at: data-race
        guess = asc_load_dev(word)
        asc_atomic_cas(word, guess, guess + 1)
    elif case == 24:  # tickets, some of size 0: silent
        asc_store_dev(out + me, asc_atomic_add(word, me % 2))
    elif case == 25:  # a work queue: silent
        while asc_load_dev(flag) < 12:
            item = asc_atomic_add(flag, 1)
            if item < 12:
                asc_store_dev(out + item, me)
    elif case == 26:  # a ticket lock: silent
        ticket = asc_atomic_add(flag, 1)
        while asc_atomic_add(flag + 1, 0) != ticket:
            pass
        count_under_a_lock(word)
        asc_atomic_add(flag + 1, 1)
    elif case == 27:  # a lock in one bit: silent
        while asc_atomic_or(flag, 1) & 1:
            pass
        count_under_a_lock(word)
        asc_atomic_and(flag, ~np.uint32(1))
    elif case == 28:  # a lock that is tried once: silent
        if asc_atomic_exch(flag, 1) == 0:
            count_under_a_lock(word)
            asc_atomic_exch(flag, 0)
    elif case == 29:  # a lock for readers and writers: silent
        if me % 2:
            while asc_atomic_cas(flag, 0, 256) != 0:
                pass
            count_under_a_lock(word)
            asc_atomic_and(flag, 255)
        else:
            while asc_atomic_add(flag, 1) >= 256:
                asc_atomic_sub(flag, 1)
                while asc_load_dev(flag) >= 256:
                    pass
            asc_store_dev(out + me, asc_load_dev(word))
            asc_atomic_sub(flag, 1)
    elif case == 30:  # a lock made of a load and a store: data-race
        while asc_load_dev(flag) != 0:
            pass
        asc_store_dev(flag, 1)
        count_under_a_lock(word)
        asc_store_dev(flag, 0)
    elif case == 31:  # a barrier that reverses its sense: silent
        for turn in range(3):
            if asc_atomic_add(flag, 1) == 3:
                asc_atomic_exch(flag, 0)
                asc_sync()
                asc_store_dev(flag + 1, turn + 1)
            while asc_load_dev(flag + 1) <= turn:
                pass
    elif case == 32:  # a barrier that waits for one core too few: data-race
        asc_store_dev(word + me, 1)
        asc_sync()
        asc_atomic_add(flag, 1)
        while asc_load_dev(flag) < 3:
            pass
        asc_store_dev(out + me, asc_load_dev(word + neighbour))


CASES = re.findall(r"case == (\d+):  # (.*): (.*)", inspect.getsource(four_cores))
SHORT_BARRIER = 32


def checked(dev, case):
    with dev.check() as report:
        four_cores[4](*(dev.zeros(16, np.uint32) for _ in range(3)), case)
    return report


@pytest.mark.parametrize(("case", "expected"), [pytest.param(int(n), e, id=title) for n, title, e in CASES])
def test_findings_whatever_the_order(device, case, expected):
    for seed in range(4):
        dev = device(seed=seed)
        report = checked(dev, case)
        if (dev.backend, case) == ("numpy", SHORT_BARRIER):
            assert "a barrier that waits for too few" in report.notes[0]
        else:
            assert said(report).removesuffix(" data-race?") == expected.replace("silent", ""), report


def test_a_check_is_native_unless_numpy_was_named(compiler, monkeypatch):
    report = checked(gpuasc.Device(), SHORT_BARRIER)
    assert report.verdict == "fail" and "lockstep" not in str(report)
    monkeypatch.setenv("GPUASC_BACKEND", "numpy")
    assert "lockstep" in str(checked(gpuasc.Device(), SHORT_BARRIER))


def test_without_a_compiler_a_check_says_what_it_may_miss(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    report = checked(gpuasc.Device(), 0)
    assert said(report) == "data-race" and "lockstep" in str(report)
