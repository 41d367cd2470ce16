"""Cores insert keys, some of them twice, into an open-addressed table."""

import numpy as np

import gpuasc
from gpuasc import asc_atomic_add, asc_atomic_cas, asc_get_block_idx

EMPTY = 0


@gpuasc.kernel
def insert(table, counts, keys, size):
    key = keys[asc_get_block_idx()]
    for probe in range(size):
        slot = (key + probe) % size
        owner = asc_atomic_cas(table + slot, EMPTY, key)
        if owner in (EMPTY, key):
            asc_atomic_add(counts + slot, 1)
            return
    assert False, "the table is full"


def run(dev, cores):
    rng = np.random.default_rng(dev.seed)
    keys, size = rng.choice(rng.integers(1, 2**62, cores), cores), cores + 1
    table, counts = dev.zeros(size, np.int64), dev.zeros(size, np.int32)
    insert[cores](table, counts, dev.array(keys), size)
    table, counts = table.numpy(), counts.numpy()
    slots = np.argsort(table)[np.count_nonzero(table == EMPTY) :]
    np.testing.assert_array_equal((table[slots], counts[slots]), np.unique(keys, return_counts=True))
    # A look-up would find each key: there is no empty slot between its home and its place.
    empties, homes = np.cumsum(np.tile(table == EMPTY, 2)), table[slots] % size
    np.testing.assert_array_equal(empties[homes + (slots - homes) % size], np.r_[0, empties][homes])


if __name__ == "__main__":
    run(gpuasc.Device(), cores=4096)
    print("exact")
