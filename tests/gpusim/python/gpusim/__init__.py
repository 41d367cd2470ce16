"""What a program that runs under gpusim can ask of it."""

from __future__ import annotations

import ctypes
import dataclasses
import functools
import os
from collections import Counter


@dataclasses.dataclass(frozen=True)
class Stats:
    """One launch. Instructions are PTX instructions, and they and accesses are counted for each thread."""

    blocks: int
    threads: int
    instructions: int
    longest_thread: int  # the instructions of the busiest thread
    critical_path: int  # the same, but at a barrier or a shuffle each thread waits for the last to come
    global_loads: int
    global_load_bytes: int
    global_stores: int
    global_store_bytes: int
    global_atomics: int
    global_atomic_bytes: int
    shared_accesses: int
    fences: int
    barriers: int  # completed ones, counted once for the block


@functools.cache
def library() -> ctypes.CDLL:
    """The simulator, which is also this process's libcuda.so.1."""
    if "GPUSIM_LIBRARY" not in os.environ:
        raise RuntimeError("gpusim: start this program with gpusim's `run`")
    return ctypes.CDLL(os.environ["GPUSIM_LIBRARY"])


def stats(kernel: str = "") -> Stats:
    """Wait for all launches, and describe the latest one, or the latest of the kernel with this name."""
    values = (ctypes.c_uint64 * len(dataclasses.fields(Stats)))()
    if status := library().gpusim_stats(kernel.encode(), values):
        text = ctypes.c_char_p()
        library().cuGetErrorString(status, ctypes.byref(text))
        raise RuntimeError((text.value or b"").decode())
    return Stats(*values)


def traffic() -> Counter[str]:
    """What has crossed between the host and the device so far. Subtract two of these to measure a call."""
    names = "launches", "uploads", "downloaded_bytes", "synchronisations"
    function = library().gpusim_traffic
    function.restype = ctypes.POINTER(ctypes.c_uint64 * len(names))
    return Counter(dict(zip(names, function().contents, strict=True)))
