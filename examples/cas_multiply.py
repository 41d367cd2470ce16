"""An atomic that the chip lacks, built from a cas loop: float multiplication."""

import numpy as np

import gpuasc
from gpuasc import asc_atomic_cas, asc_get_block_idx, asc_store_dev


def atomic_multiply(address, factor):
    expected = np.float32(1)
    while True:
        found = asc_atomic_cas(address, expected, expected * factor)
        if found.view(np.uint32) == expected.view(np.uint32):  # by bits, or a NaN would loop for ever
            return found
        expected = found


@gpuasc.kernel
def multiply_all(product, factors, found_bits):
    me = asc_get_block_idx()
    asc_store_dev(found_bits + me, atomic_multiply(product, factors[me]).view(np.uint32))


def run(dev, cores):
    factors = np.random.default_rng(dev.seed).uniform(1.001, 1.01, cores).astype(np.float32)
    product, found_bits = dev.array([1], np.float32), dev.empty(cores, np.uint32)
    multiply_all[cores](product, dev.array(factors), found_bits)
    # The product only grows, so what the cores found tells their order. Replay it.
    found = found_bits.numpy().view(np.float32)
    replay = np.multiply.accumulate(np.r_[np.float32(1), factors[np.argsort(found)]])
    np.testing.assert_array_equal(np.r_[np.sort(found), product.numpy()], replay)


if __name__ == "__main__":
    run(gpuasc.Device(), cores=1024)
    print("exact")
