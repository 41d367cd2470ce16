"""Each core counts one sample into shared bins."""

import numpy as np

import gpuasc
from gpuasc import asc_atomic_add, asc_get_block_idx


@gpuasc.kernel
def histogram(bins, samples):
    asc_atomic_add(bins + samples[asc_get_block_idx()], 1)


def run(dev, cores):
    samples = np.random.default_rng(dev.seed).binomial(255, 0.5, cores)
    bins = dev.zeros(256, np.int32)
    histogram[cores](bins, dev.array(samples))
    np.testing.assert_array_equal(bins.numpy(), np.bincount(samples, minlength=256))


if __name__ == "__main__":
    run(gpuasc.Device(), cores=4096)
    print("exact")
