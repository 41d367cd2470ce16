"""Long bulk operations on the CPU, whose fast paths depend on the size and form of the operands."""

import itertools

import numpy as np
import pytest

import gpuasc
from gpuasc.backends.numpy import lanes
from tests.support import model
from tests.support.model import raw, typed

LANES = 70_001


@pytest.mark.parametrize(
    ("index_type", "one_value"), list(itertools.product([np.int64, np.uint64, np.int32], [False, True]))
)
def test_every_form_of_operand(dev, index_type, one_value):
    rng = np.random.default_rng(0)
    index, start = rng.permutation(LANES), rng.integers(0, 3, LANES)
    value = 7 if one_value else rng.integers(0, 99, LANES)
    for op, compare in [("add", None), ("cas", 1), ("cas", rng.integers(0, 3, LANES))]:
        gm = dev.array(start)
        old = dev.atomic(op, gm, index.astype(index_type), value, compare=compare)
        found = start[index]
        assert np.array_equal(old, found)
        expected = found + value if op == "add" else np.where(found == compare, value, found)
        assert np.array_equal(gm.numpy()[index], expected)


@pytest.mark.parametrize("bad", [-1, 100, 2**32 + 5, 2**63 - 1, -(2**63)])
@pytest.mark.parametrize("in_gm", [False, True])
def test_one_bad_index_among_many_is_found_wherever_it_is(dev, bad, in_gm):
    gm, rng = dev.array(np.arange(100), np.int32), np.random.default_rng(0)
    for place in [0, LANES - 2, LANES - 1, *(rng.integers(0, LANES // 8, 16) * 8 + np.arange(16) % 8)]:
        index = rng.integers(0, 100, LANES)
        index[place] = bad
        with pytest.raises(gpuasc.UsageError, match=rf"index\[{place}\] = {bad} is out of range"):
            dev.atomic("add", gm, dev.array(index) if in_gm else index, 1)
    assert np.array_equal(gm, np.arange(100))


def test_a_bad_index_among_many_is_refused_in_a_check_and_for_a_large_or_empty_buffer(dev):
    index = np.zeros(LANES, np.int64)
    index[-1] = LANES
    for size in (0, 100, LANES):
        gm = dev.zeros(size, np.int32)
        with pytest.raises(gpuasc.UsageError, match="is out of range"):
            dev.atomic("add", gm, index, 1)
        with dev.check(), pytest.raises(gpuasc.UsageError, match="is out of range"):
            dev.atomic("add", gm, index, 1)
        assert not gm.numpy().any()


@pytest.mark.parametrize("addresses", [1, 40])
@pytest.mark.parametrize(
    ("op", "dtype", "pool"),
    [
        ("cas", "float32", [0, 2**31, 0x7FC00001, 5]),
        ("cas", "int64", range(300)),  # too slow to forget for a guess to work
        ("inc", "uint32", [0, 5, 5, 1000, 2**32 - 1]),
        ("inc", "uint64", [2**40, 2**41]),  # never forgets
        ("dec", "uint64", [0, 5, 1000, 1000, 2**64 - 1]),
        ("min", "float32", [0, 2**31, 1, 2**31 + 1, 0xFF800000]),
    ],
)
def test_long_queues_served_in_a_known_order(op, dtype, pool, addresses):
    rng, count = np.random.default_rng(0), 17_001
    start, values, compares = (rng.choice(typed(pool, dtype), size) for size in (addresses, count, count))
    index, gm, old = rng.integers(0, addresses, count), start.copy(), np.empty(count, dtype)
    with np.errstate(all="ignore"):
        lanes.apply(op, gm, index, values, compares if op == "cas" else None, old, None)
    state, found = raw(start), []
    for at, value, compare in zip(index.tolist(), raw(values), raw(compares), strict=True):
        found.append(state[at])
        state[at] = model.step(op, dtype, state[at], value, compare)
    assert (raw(old), raw(gm)) == (found, state)


@pytest.mark.parametrize("op", ["add", "max"])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize(("reach", "gap"), [(2, 0), (500, 0), (500, 9000), (500, 900_000)])
def test_nans_among_long_overlapping_tiles(dev, op, dtype, reach, gap):
    rng, length, odd_nan = np.random.default_rng(0), 1030, 2 ** model.width(dtype) - 2
    offsets = rng.integers(0, reach, 100) + np.arange(100) % 2 * gap
    tiles = rng.integers(-3, 4, (100, length)).astype(dtype)
    tiles[rng.integers(0, 100, 30), rng.integers(0, length, 30)] = typed(odd_nan, dtype)
    touched, expected = np.zeros(reach + gap + length, bool), np.ones(reach + gap + length)
    with np.errstate(invalid="ignore"):
        for offset, tile in zip(offsets, tiles, strict=True):
            part = slice(offset, offset + length)
            touched[part], expected[part] = (
                True,
                (np.add if op == "add" else np.maximum)(expected[part], tile),
            )
    gm = dev.array(np.where(touched, 1, typed(odd_nan, dtype)))
    dev.store(gm, offsets, tiles, op)
    patterns = expected.astype(dtype).view(f"u{gm.dtype.itemsize}")
    patterns[np.isnan(expected)], patterns[~touched] = model.encode(np.nan, dtype), odd_nan
    assert np.array_equal(gm.numpy().view(patterns.dtype), patterns)
