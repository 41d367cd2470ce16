"""The priority schedule of the native engine."""

import numpy as np
import pytest

import gpuasc
from gpuasc import asc_atomic_add, asc_get_block_idx, asc_load_dev, asc_store_dev
from gpuasc.backends.native import backend
from gpuasc.examples.tickets import take_ticket
from gpuasc.stress.workloads import Workload

pytestmark = pytest.mark.usefixtures("compiler")


@gpuasc.kernel
def peek(progress, seen, steps):
    """Core 1 takes many steps; core 0 looks once at how far it has come."""
    if asc_get_block_idx() == 1:
        for _ in range(steps):
            asc_atomic_add(progress, 1)
    else:
        seen[0] = asc_load_dev(progress)


def sightings(schedule, seeds, steps):
    found = []
    for seed in range(seeds):
        dev = gpuasc.Device("native", seed=seed, schedule=schedule)
        seen = dev.zeros(1, np.int32)
        peek[2](dev.zeros(1, np.int32), seen, steps)
        found.append(int(seen.numpy()[0]))
    return found


def test_pct_finds_what_random_search_misses():
    """At random, core 0 sits out 40 steps about once in 2^35 runs. By priority it needs only to rank second with no
    drop, which is one run in 4; and a drop at one given step, to see 39, is one run in about 600."""
    at_random, by_priority = (sightings(schedule, 1500, 40) for schedule in ("random", "pct"))
    assert max(at_random) < 25
    assert by_priority.count(40) > 150
    assert len(set(by_priority) & set(range(30, 40))) >= 6


def test_every_order_of_three_cores_occurs():
    orders = set()
    for seed in range(60):
        dev = gpuasc.Device(seed=seed, schedule="pct")
        tickets = dev.zeros(3, np.uint32)
        take_ticket[3](dev.zeros(1, np.uint32), tickets)
        orders.add(tuple(tickets.numpy()))
    assert len(orders) == 6


@gpuasc.kernel
def impatient_chain(turn, polls):
    """It counts its polls in GM, so the engine cannot park it."""
    me = asc_get_block_idx()
    while asc_load_dev(turn) != me:
        asc_atomic_add(polls + me, 1)
    asc_store_dev(turn, me + 1)


def polls_in_chain(seed):
    dev = gpuasc.Device(seed=seed, schedule="pct", timeout=10)
    turn, polls = dev.zeros(1, np.int32), dev.zeros(200, np.int32)
    impatient_chain[200](turn, polls)
    assert turn.numpy()[0] == 200
    return polls.numpy().tolist()


@pytest.mark.parametrize("seed", range(5))
def test_waits_that_cannot_be_parked_end_soon(seed):
    assert sum(polls_in_chain(seed)) < 10 * 200**2


def test_the_order_does_not_depend_on_the_clock(monkeypatch):
    usual = polls_in_chain(7)
    monkeypatch.setattr(backend, "_SLICE_MS", 0)  # the engine returns to Python every 256 steps
    assert polls_in_chain(7) == usual != polls_in_chain(8)


@pytest.mark.parametrize(
    ("name", "resident"),
    [("spin_lock", 7), ("spin_lock", None), ("ordered_chain", None), ("max_then_sum", None)],
)
def test_locks_chains_and_barriers_finish(name, resident):
    for seed in range(10):
        assert Workload(name).judge(gpuasc.Device(seed=seed, schedule="pct", resident=resident), 100) is None


def test_a_deadlock_is_still_proved():
    assert "deadlock" in Workload("max_then_sum").judge(gpuasc.Device(schedule="pct", resident=7), 100)
