"""Mistakes that other emulators have made."""

import numpy as np
import pytest

from tests.support.model import raw


def test_the_mode_is_obeyed_and_the_source_is_kept(dev):
    gm, local = dev.array([10], np.int32), dev.array([[1]], np.int32)
    dev.store(gm, [0], local, "add")
    assert gm.numpy().tolist() == [11]
    dev.store(gm, [0], local, "add")
    assert (gm.numpy().tolist(), local.numpy().tolist()) == ([12], [[1]])


def test_adds_are_atomic_across_cores(dev):
    gm = dev.zeros(1, np.int32)
    for _ in range(1000):
        dev.atomic("add", gm, [0] * 64, 1, return_old=False)
    assert gm.numpy().tolist() == [64000]


def test_duplicate_indices_get_their_own_old_values(dev):
    assert sorted(dev.atomic("add", dev.zeros(1, np.int32), [0] * 512, 1).numpy()) == list(range(512))


@pytest.mark.parametrize(
    ("op", "dtype", "start", "value", "final"),
    [
        ("min", "int32", 10, 3, 3),
        ("max", "float32", -5.0, -0.0, -0.0),
        ("max", "float32", 0.0, -0.0, 0.0),
        ("min", "float32", 0.0, -0.0, -0.0),
        ("min", "uint64", 2**63, 100, 100),
        ("max", "int64", 2**40, 2**40 + 1, 2**40 + 1),
    ],
)
def test_one_scalar_atomic(dev, op, dtype, start, value, final):
    gm = dev.array([start], dtype)
    assert raw(dev.atomic(op, gm, 0, value)) == raw(np.array([start], dtype))
    assert raw(gm) == raw(np.array([final], dtype))


def test_adding_to_a_nan_ends(dev):
    gm = dev.array([np.nan], np.float32)
    dev.atomic("add", gm, [0] * 100, 1e-40)
    assert np.isnan(gm).all()


def test_a_max_of_negatives(dev):
    gm = dev.array([-9], np.float32)
    dev.store(gm, [0, 0], [-3, -7], "max")
    assert gm.numpy().tolist() == [-3]


def test_one_half_of_a_word(dev):
    gm = dev.array([1.5, 1.5], np.float16)
    dev.store(gm, 1, 1, "add")
    assert gm.numpy().tolist() == [1.5, 2.5]
