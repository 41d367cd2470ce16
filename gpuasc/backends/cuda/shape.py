"""Laying a launch out on the GPU: a thread or a block for each core, and how many cores run at once."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

MOST_THREADS = 1024  # in a block
WARP = 32
CORES_PER_BLOCK = 128  # where a core is a thread
_BLOCK_SIZES = (MOST_THREADS, 512, 256, 128, 64)  # where it is a block
_QUEUED_BLOCK_SIZE = 128
_USUAL_BLOCK_SIZE = 256  # the least for a kernel whose tiles may be larger than in its last launch
_UB_PER_THREAD = 32  # bytes: in a larger block, most threads would get no part of a tile

# From these bytes of UB a core is worth a block: if all the cores fit on the GPU that way, and even if they must queue.
_BLOCK_IF_ALL_FIT, _BLOCK_ALWAYS = 512, 8192


class Shape(NamedTuple):
    """The shape of a CUDA block. One of its two numbers is 1."""

    cores: int
    threads_per_core: int


THREAD_PER_CORE = Shape(CORES_PER_BLOCK, 1)


def shape_for_threads(threads: int) -> Shape:
    """For a pure SIMT kernel with so many in each block."""
    return Shape(1, min(MOST_THREADS, max(_BLOCK_SIZES[-1], threads + -threads % WARP)))


def shape_for_vf_calls(cores: int, threads: int, capacity: Callable[[Shape], int]) -> Shape:
    """For cores that may wait for each other: the largest block that lets all of them run at once.

    If that has fewer workers than `threads`, or there is none, it is the largest block of all.
    """
    fitting = (size for size in _BLOCK_SIZES if threads <= size - WARP and cores <= capacity(Shape(1, size)))
    return Shape(1, next(fitting, MOST_THREADS))


def choose_shape(
    cores: int,
    ub_used: int | None,
    capacity: Callable[[Shape], int],
    *,
    may_grow: bool = False,
    waits: bool = False,
    prefer: str | None = None,
) -> Shape:
    """`capacity` gives the cores that the GPU holds at once, and `ub_used` is a core's bytes of UB, if known.

    With `may_grow` that is only what the last launch used. With `waits` the cores may wait for each other, so they
    are never made to queue for the sake of having blocks.
    """
    if prefer == "thread":
        return THREAD_PER_CORE
    useful = max(_BLOCK_SIZES[-1], (ub_used or 0) // _UB_PER_THREAD)
    if ub_used is None:
        useful = MOST_THREADS
    elif may_grow and cores <= capacity(Shape(1, _USUAL_BLOCK_SIZE)):
        useful = max(useful, _USUAL_BLOCK_SIZE)
    elif ub_used < _BLOCK_IF_ALL_FIT and prefer is None:
        return THREAD_PER_CORE
    for threads in _BLOCK_SIZES:
        if threads <= useful and cores <= capacity(Shape(1, threads)):
            return Shape(1, threads)
    if not waits and (prefer == "block" or (ub_used or 0) >= _BLOCK_ALWAYS):
        return Shape(1, min(_QUEUED_BLOCK_SIZE, useful // 64 * 64))
    return THREAD_PER_CORE
