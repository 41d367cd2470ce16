"""inc and dec wrap at a limit, which makes them the two directions round a ring."""

import numpy as np

import gpuasc
from gpuasc import asc_atomic_add, asc_atomic_dec, asc_atomic_inc

SLOTS = 37


@gpuasc.kernel
def go_round(cursors, forward, backward):
    asc_atomic_add(forward + asc_atomic_inc(cursors, SLOTS - 1), 1)
    asc_atomic_add(backward + asc_atomic_dec(cursors + 1, SLOTS - 1), 1)


def run(dev, cores):
    cursors, forward, backward = (
        dev.zeros(2, np.uint32),
        dev.zeros(SLOTS, np.int32),
        dev.zeros(SLOTS, np.int32),
    )
    go_round[cores](cursors, forward, backward)
    np.testing.assert_array_equal(cursors.numpy(), [cores % SLOTS, -cores % SLOTS])
    np.testing.assert_array_equal(forward.numpy(), np.bincount(np.arange(cores) % SLOTS, minlength=SLOTS))
    np.testing.assert_array_equal(backward.numpy(), np.bincount(-np.arange(cores) % SLOTS, minlength=SLOTS))


if __name__ == "__main__":
    run(gpuasc.Device(), cores=4096)
    print("exact")
