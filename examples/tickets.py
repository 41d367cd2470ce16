"""The old value of a counter gives each core a number of its own."""

import numpy as np

import gpuasc
from gpuasc import asc_atomic_add, asc_get_block_idx, asc_store_dev


@gpuasc.kernel
def take_ticket(counter, tickets):
    asc_store_dev(tickets + asc_get_block_idx(), asc_atomic_add(counter, 1))


def run(dev, cores):
    counter, tickets = dev.zeros(1, np.uint32), dev.empty(cores, np.uint32)
    take_ticket[cores](counter, tickets)
    np.testing.assert_array_equal(np.sort(tickets.numpy()), np.arange(cores))
    np.testing.assert_array_equal(counter.numpy(), [cores])


if __name__ == "__main__":
    run(gpuasc.Device(), cores=4096)
    print("exact")
