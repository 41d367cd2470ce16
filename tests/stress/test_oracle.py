"""The stress oracle against brute force."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

from gpuasc.stress.oracle import Updates, judge_final, judge_serial
from tests.support import model
from tests.support.model import typed


@pytest.mark.parametrize(("op", "dtype"), model.SCALAR_PAIRS)
@given(data=st.data())
def test_it_accepts_exactly_the_serial_outcomes(op, dtype, data):
    pool = data.draw(st.lists(model.patterns(dtype), min_size=2, max_size=3))
    start, *values = data.draw(st.lists(st.sampled_from(pool), min_size=2, max_size=5))
    compares = [data.draw(st.sampled_from(pool)) for _ in values]
    legal = model.outcomes(op, dtype, start, values, compares)
    index = np.zeros(len(values), int)
    updates = Updates(op, typed([start], dtype), index, typed(values, dtype), typed(compares, dtype))
    olds, final = data.draw(st.sampled_from(sorted(legal)))
    assert judge_serial(updates, typed(olds, dtype), typed([final], dtype)) is None
    *olds, final = [data.draw(st.sampled_from([x, *pool, *olds])) for x in (*olds, final)]
    verdict = judge_serial(updates, typed(olds, dtype), typed([final], dtype))
    assert (verdict is None) == ((tuple(olds), final) in legal)


def test_a_balanced_cycle_that_no_order_reaches():
    updates = Updates("exch", np.int32([0]), np.zeros(3, int), np.int32([1, 8, 9]))
    assert "no order reaches" in judge_serial(updates, np.int32([0, 9, 8]), np.int32([1]))


def test_a_pair_must_be_updated_as_one():
    def pairs(*rows):
        return np.array(list(rows), [("x", np.float16), ("y", np.float16)])

    updates = Updates("add", pairs((0, 0)), np.zeros(2, int), pairs((1, 10), (2, 20)))
    assert judge_serial(updates, pairs((0, 0), (1, 10)), pairs((3, 30))) is None
    assert judge_serial(updates, pairs((0, 20), (1, 0)), pairs((3, 30)))  # each half alone has an order


def test_untouched_elements_must_not_change():
    updates = Updates("add", np.int32([0, 0]), np.array([0]), np.int32([1]))
    assert "element 1" in judge_serial(updates, np.int32([0]), np.int32([1, 5]))
    assert "element 1" in judge_final(updates, np.int32([1, 5]))


def test_it_will_not_judge_a_sum_that_depends_on_order():
    updates = Updates("add", np.float32([0]), np.zeros(3, int), np.float32([2**24, 1, 1]))
    with pytest.raises(ValueError, match="more than one legal result"):
        judge_final(updates, np.float32([2**24]))
