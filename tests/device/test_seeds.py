"""On the CPU, the seed picks the order."""

import tracemalloc

import numpy as np
import pytest

import gpuasc
from gpuasc.examples.tickets import take_ticket
from tests.conftest import select
from tests.support.model import raw


@pytest.fixture(params=["numpy", "native"])
def backend(request):
    return select(request.param, request)["backend"]


def kernel_tickets(dev, cores):
    out = dev.empty(cores, np.int32)
    take_ticket[cores](dev.zeros(1, np.int32), out)
    return out


def tickets(dev, cores):
    return dev.atomic("add", dev.zeros(1, np.int32), np.zeros(cores, int), 1)


def float_sum(dev, cores):
    gm = dev.zeros(4)
    values = np.random.default_rng(0).standard_normal(4 * cores)
    dev.atomic("add", gm, np.arange(4 * cores) % 4, values, return_old=False)
    return gm


def long_tile_sum(dev, cores):
    gm, count = dev.zeros(1200), cores % 99 + 30
    dev.store(gm, np.arange(count), np.random.default_rng(0).standard_normal((count, 1024)), "add")
    return gm


def tile_sum(dev, cores):
    gm = dev.zeros(210)
    dev.store(
        gm, np.arange(cores % 99) % 4, np.random.default_rng(0).standard_normal((cores % 99, 200)), "add"
    )
    return gm


@pytest.mark.parametrize("work", [tickets, kernel_tickets, float_sum, tile_sum, long_tile_sum])
@pytest.mark.parametrize("cores", [20, 50_050])
def test_same_seed_same_bits_other_seed_other_bits(backend, work, cores):
    first, again, other = (raw(work(gpuasc.Device(backend, seed=seed), cores)) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("work", [tickets, kernel_tickets])
def test_every_order_of_three_cores_occurs(backend, work):
    assert len({tuple(raw(work(gpuasc.Device(backend, seed=seed), 3))) for seed in range(60)}) == 6


@pytest.mark.parametrize("length", [1, 200])
def test_any_core_can_be_the_last_to_overwrite(backend, length):
    winners = set()
    for seed in range(30):
        dev = gpuasc.Device(backend, seed=seed)
        gm = dev.zeros(length, np.int32)
        dev.store(gm, 0, np.arange(3).repeat(length).reshape(3, length))
        winners.add(int(gm.numpy()[0]))
    assert winners == {0, 1, 2}


def test_memory_follows_the_lanes_and_not_the_size_of_gm(backend):
    dev = gpuasc.Device(backend)
    gm = dev.zeros(2**25, np.uint32)

    def peak(lanes):
        index = np.random.default_rng(0).integers(0, gm.size, lanes)
        tracemalloc.start()
        dev.atomic("inc", gm, index, 9)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(500_000)  # builds all that a long index needs, which takes memory of its own
    small = peak(50_000)
    assert small < 2**23 and peak(500_000) < 10.1 * small
