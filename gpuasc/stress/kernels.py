"""Kernels that stress and bench need beyond the examples."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpuasc import (
    asc_atomic_add,
    asc_copy_gm2ub,
    asc_copy_ub2gm,
    asc_disable_dma_atomic,
    asc_get_block_idx,
    asc_load_dev,
    asc_set_atomic_add,
    asc_store_dev,
    asc_sync,
    ub,
)
from gpuasc.device.python_kernel import kernel


@kernel
def racy_increment(counter: Any) -> None:
    """Not atomic, on purpose. The pause makes cores overlap even where each has a thread to itself."""
    seen = counter[0]
    for _ in range(5000):
        pass
    counter[0] = seen + 1


@kernel
def loop_of_atomics(bins: Any, rounds: Any) -> None:
    """The same as bare_loop in cuda_kernels/engines/cpu/baselines.cpp."""
    first = asc_get_block_idx() * 16
    for i in range(rounds):
        asc_atomic_add(bins + ((first + i) & 1023), 1)


# For timing the checker. They share one signature, and none has anything to find.


@kernel
def count_in_bins(totals: Any, items: Any, out: Any, rounds: Any) -> None:
    loop_of_atomics(totals, rounds)


@kernel
def fill_by_ticket(totals: Any, items: Any, out: Any, rounds: Any) -> None:
    """Each ticket is used, so it orders its core after all the earlier ones."""
    for _ in range(rounds):
        ticket = asc_atomic_add(totals, 1)
        asc_store_dev(out + ticket, items[ticket] + asc_load_dev(out + ticket))


@kernel
def add_rows(totals: Any, items: Any, out: Any, rounds: Any) -> None:
    row = ub(8, np.int32)
    asc_set_atomic_add(np.int32)
    for i in range(rounds):
        asc_copy_gm2ub(row, items + (asc_get_block_idx() * rounds + i), 32)
        asc_sync()
        asc_copy_ub2gm(totals + (asc_get_block_idx() + i) % 128 * 8, row, 32)
        asc_sync()
    asc_disable_dma_atomic()
