"""Long bulk operations on the CPU, whose fast paths depend on the size and form of the operands."""

import itertools

import numpy as np
import pytest

import gpuasc

SKIPPED_TARGETS = ["standin-sm75", "standin-sm90"]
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
def test_one_bad_index_among_many_is_found_wherever_it_is(dev, bad):
    gm, rng = dev.zeros(100, np.int32), np.random.default_rng(0)
    for place in [0, LANES - 2, LANES - 1, *(rng.integers(0, LANES // 8, 16) * 8 + np.arange(16) % 8)]:
        index = rng.integers(0, 100, LANES)
        index[place] = bad
        with pytest.raises(gpuasc.UsageError, match=rf"index\[{place}\] = {bad} is out of range"):
            dev.atomic("add", gm, index, 1)
    assert not gm.numpy().any()
