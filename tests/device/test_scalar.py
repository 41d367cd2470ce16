"""dev.atomic against the model, on every backend."""

import functools
import itertools

import numpy as np
import pytest

from tests.support import model
from tests.support.model import raw, typed

every_pair = pytest.mark.parametrize(("op", "dtype"), model.SCALAR_PAIRS)


@every_pair
@pytest.mark.parametrize("return_old", [True, False])
def test_every_pair_of_edge_values(dev, op, dtype, return_old):
    starts, values = zip(*itertools.product(model.edges(dtype), repeat=2), strict=True)
    compares = [start if i % 3 else start ^ (1 << model.width(dtype) - 1) for i, start in enumerate(starts)]
    gm = dev.array(typed(starts, dtype))
    compare = typed(compares, dtype) if op == "cas" else None
    old = dev.atomic(
        op, gm, np.arange(len(starts)), typed(values, dtype), compare=compare, return_old=return_old
    )
    assert raw(gm) == [model.step(op, dtype, *lane) for lane in zip(starts, values, compares, strict=True)]
    assert raw(old) == list(starts) if return_old else old is None


@functools.cache
def contended_cases(op, dtype):
    """Up to five lanes on two elements, and every outcome that each element may have."""
    cases = []
    for rng in model.trials(op, dtype):
        pool, lanes = model.pool(rng, dtype, rng.randint(1, 4)), range(rng.randint(1, 5))
        starts, index = rng.choices(pool, k=2), [rng.randint(0, 1) for _ in lanes]
        values, compares = (rng.choices(pool, k=len(lanes)) for _ in "vc")
        queues = [[lane for lane in lanes if index[lane] == element] for element in (0, 1)]
        legal = [
            model.outcomes(op, dtype, start, [values[i] for i in queue], [compares[i] for i in queue])
            for start, queue in zip(starts, queues, strict=True)
        ]
        cases.append((starts, index, values, compares, legal))
    return cases


@every_pair
def test_old_values_come_from_one_serial_order(dev, op, dtype):
    for starts, index, values, compares, legal in contended_cases(op, dtype):
        gm, compare = dev.array(typed(starts, dtype)), typed(compares, dtype) if op == "cas" else None
        old = raw(dev.atomic(op, gm, index, typed(values, dtype), compare=compare))
        for element, final in enumerate(raw(gm)):
            seen = tuple(found for found, at in zip(old, index, strict=True) if at == element)
            assert (seen, final) in legal[element], (starts, index, values, compares)


def test_there_are_46_pairs():
    from gpuasc.spec.atomics import SCALAR_OPS

    assert {(op, str(dtype)) for op in SCALAR_OPS for dtype in SCALAR_OPS[op]} == set(model.SCALAR_PAIRS)
    assert len(model.SCALAR_PAIRS) == 46


def test_a_million_cores_take_distinct_tickets(dev):
    counter = dev.zeros(1, np.uint32)
    tickets = dev.atomic("add", counter, np.zeros(2**20, np.int32), 1)
    assert np.array_equal(np.sort(tickets), np.arange(2**20))
    assert counter.numpy().tolist() == [2**20]


@pytest.mark.parametrize("dtype", ["uint32", "uint64"])
@pytest.mark.parametrize(("op", "start"), [("inc", 0), ("inc", 50), ("dec", 3), ("dec", 50)])
def test_counters_go_round(dev, op, dtype, start):
    gm, state, seen = dev.array([start], dtype), start, []
    old = dev.atomic(op, gm, np.zeros(1000, int), 6)
    for _ in range(1000):
        seen.append(state)
        state = model.step(op, dtype, state, 6)
    assert (sorted(raw(old)), raw(gm)) == (sorted(seen), [state])


def test_exactly_one_core_takes_a_lock(dev):
    lock = dev.zeros(1, np.int32)
    old = dev.atomic("cas", lock, 0, np.arange(1, 5001), compare=0).numpy()
    (winner,) = np.flatnonzero(old == 0) + 1
    assert set(old.tolist()) == {0, winner} and lock.numpy()[0] == winner


def test_subnormals_add_up_on_a_hot_address(dev):
    gm = dev.zeros(1, np.float32)
    old = dev.atomic("add", gm, 0, typed([1] * 3000, "float32"))
    assert (sorted(raw(old)), raw(gm)) == (list(range(3000)), [3000])


@pytest.mark.parametrize("return_old", [True, False])
def test_a_float_sum_rounds_after_every_add(dev, return_old):
    gm = dev.array([2**24 - 10], np.float32)
    dev.atomic("add", gm, np.zeros(5000, int), 1, return_old=return_old)
    assert gm.numpy()[0] == 2**24


def test_a_nan_that_no_core_touches_keeps_its_bits(dev):
    gm = dev.array(typed([0xFFC00001, 0xFFC00001], "float32"))
    dev.atomic("add", gm, [1, 1, 1], 1, return_old=False)
    assert raw(gm) == [0xFFC00001, 0x7FFFFFFF]


def test_operands_are_read_before_the_target_changes(dev):
    start = np.random.default_rng(0).permutation(5000)
    gm = dev.array(start)
    dev.atomic("add", gm, gm, gm, return_old=False)
    assert np.array_equal(gm, start + np.arange(5000))


def test_old_values_can_be_the_next_index(dev):
    slots = dev.atomic("add", dev.zeros(1, np.int32), np.zeros(100, int), 1)
    filled = dev.zeros(100, np.uint64)
    dev.atomic("add", filled, slots, slots)
    assert filled.numpy().tolist() == list(range(100))
