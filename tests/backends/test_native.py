"""The native backend's scheduler and compiler."""

import numpy as np
import pytest

import gpuasc
from gpuasc.examples import max_then_sum, spin_lock
from tests.support.kernels import define

pytestmark = pytest.mark.usefixtures("compiler")


@pytest.mark.parametrize("threads", [None, 2])
def test_65536_cores_wait_at_once(threads):
    dev = gpuasc.Device("native", threads=threads)
    max_then_sum.run(dev, 65_536)
    spin_lock.run(dev, 65_536)


def test_a_seed_fixes_the_schedule_of_waiting_cores():
    k = define(
        "lock, order",
        """
        mine = lock + asc_get_block_idx() % 3
        while asc_atomic_exch(mine, 1):
            pass
        order[asc_atomic_add(lock + 3, 1)] = asc_get_block_idx()
        asc_atomic_exch(mine, 0)
        """,
    )

    def order(seed):
        dev = gpuasc.Device("native", seed=seed)
        out = dev.zeros(300, np.int32)
        k[300](dev.zeros(4, np.int32), out)
        return out.numpy().tolist()

    assert order(1) == order(1) != order(2)


def test_a_reader_can_see_an_atomic_copy_half_done():
    k = define(
        "gm, torn",
        """
        tile = ub(64, np.int32)
        if asc_get_block_idx() == 0:
            for i in range(64):
                tile[i] = 1
            asc_set_atomic_add_int32()
            asc_copy_ub2gm(gm, tile, 256)
        else:
            asc_atomic_max(torn, gm[0] - gm[63])
        """,
    )
    dev = gpuasc.Device("native")
    torn = dev.zeros(1, np.int32)
    for _ in range(5):
        k[50](dev.zeros(64, np.int32), torn)
    assert torn.numpy().tolist() == [1]


@pytest.mark.parametrize(
    ("setting", "message"), [("no-such-c++ -O1", "CXX names 'no-such-c\\+\\+'"), ("false", "does not run")]
)
def test_a_bad_compiler_is_named(monkeypatch, setting, message):
    monkeypatch.setenv("CXX", setting)
    with pytest.raises(gpuasc.BackendUnavailable, match=f"{message}.*install g"):
        gpuasc.Device("native")


def test_a_refused_index_leaves_the_seeded_order_alone():
    index = np.arange(70_000) % 7
    untroubled, dev = gpuasc.Device("native", seed=1), gpuasc.Device("native", seed=1)
    with pytest.raises(gpuasc.UsageError, match="out of range"):
        dev.atomic("add", dev.zeros(6, np.int32), index, 1)
    first, second = (one.atomic("add", one.zeros(7, np.int32), index, 1) for one in (untroubled, dev))
    assert np.array_equal(first, second)
