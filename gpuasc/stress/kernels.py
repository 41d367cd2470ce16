"""Kernels that stress and bench need beyond the examples."""

from __future__ import annotations

from typing import Any

from gpuasc import asc_atomic_add, asc_get_block_idx
from gpuasc.launch import kernel


@kernel
def racy_increment(counter: Any) -> None:
    """Not atomic, on purpose. The pause makes cores overlap even where each has a thread to itself."""
    seen = counter[0]
    for _ in range(5000):
        pass
    counter[0] = seen + 1


@kernel
def loop_of_atomics(bins: Any, rounds: Any) -> None:
    """The same as bare_loop in cuda_kernels/native/baselines.cpp."""
    first = asc_get_block_idx() * 16
    for i in range(rounds):
        asc_atomic_add(bins + ((first + i) & 1023), 1)
