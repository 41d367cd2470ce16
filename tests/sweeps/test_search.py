"""The choice of sizes and the bisection, against tilings and bugs that are plain functions."""

import itertools

from hypothesis import given, strategies as st

from gpuasc.sweeps import search
from gpuasc.sweeps.search import Launch


def shrunk(start, ranges, shows, accepts=lambda *point: True):
    """The smallest point found, and how many were run."""
    tried = {start}
    while wanted := search.smaller(start, ranges, tried, lambda it: Launch(0, 1) if accepts(*it) else None):
        assert not tried & set(wanted) and all(accepts(*it) for it in wanted)
        assert all(value in values for it in wanted for value, values in zip(it, ranges, strict=True))
        tried |= set(wanted)
        start = min((it for it in tried if shows(*it)), key=search.smallness)
    return start, len(tried)


@given(st.integers(1, 10**9))
def test_a_threshold_is_found_exactly_and_quickly(threshold):
    point, runs = shrunk((10**9,), [range(1, 10**9 + 1)], lambda n: n >= threshold)
    assert point == (threshold,) and runs < 70


@given(st.integers(1, 5000), st.integers(1, 5000))
def test_two_sizes_shrink_together(rows, columns):
    point, _ = shrunk((5000, 5000), [range(1, 5001)] * 2, lambda n, m: n >= rows and m >= columns)
    assert point == (rows, columns)


@given(st.integers(1, 6000), st.sampled_from([8, 16, 64]))
def test_bisection_steps_over_refused_sizes(threshold, multiple):
    point, _ = shrunk((6400,), [range(1, 6401)], lambda n: n >= threshold, lambda n: n % multiple == 0)
    assert point == (-(-threshold // multiple) * multiple,)


def test_a_bug_that_comes_and_goes_among_small_sizes():
    assert shrunk((33,), [range(1, 1000)], lambda n: n in (5, 33))[0] == (5,)


@given(st.sets(st.integers(2, 10**6), max_size=20), st.sampled_from([1, 3, 8]))
def test_every_change_is_found_from_both_sides(steps, stride):
    values = range(1, 10**6 + 1, stride)
    (line,) = search.lines([values], 48)
    found = search.changes(
        line, [values], lambda it: Launch(sum(it[0] >= s for s in steps), 1), lambda it: it
    )
    above = {step + (1 - step) % stride for step in steps}
    assert set(found) == {((size - stride,), (size,)) for size in above if size in values}


@given(st.integers(0, 10**5), st.integers(1, 10**12), st.integers(1, 100))
def test_chosen_sizes_are_few_and_within_their_ranges(low, count, stride):
    ranges = [range(low, low + count * stride, stride), range(7, 8), range(1, 300)]
    points = {
        *search.corners(ranges),
        *search.scattered(ranges, 0),
        *itertools.chain(*search.lines(ranges, 40)),
    }
    assert all(value in values for point in points for value, values in zip(point, ranges, strict=True))
    assert {(low, 7, 1), (ranges[0][-1], 7, 299)} <= points and len(points) < 300


def test_blocks_and_core_counts_are_tried_from_both_sides():
    assert {7, 8, 9, 63, 64, 65, 39, 40, 41, 321, 4096, 5000} <= set(search.landmarks(range(1, 5001), 40))
