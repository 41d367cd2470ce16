"""GM in host memory, for the backends that run on the CPU."""

from __future__ import annotations

import functools
import os
import platform
import re
from pathlib import Path
from typing import Any

import numpy as np

from gpuasc.backends.protocol import ALIGNMENT, Memory, Operand, reserved_bytes
from gpuasc.errors import UsageError
from gpuasc.spec.dtypes import UINT8, UINT16, UNSIGNED, Array, DType, bits


def elements(operand: Operand) -> Array:
    """The operand as a typed array, without a copy."""
    array: Array = operand.bits.view(operand.dtype) if isinstance(operand, Memory) else operand
    return array


def apart_from(gm: Memory, operand: Operand) -> Array:
    """The operand's elements, copied if an update of `gm` could change them."""
    array = elements(operand)
    return array.copy() if np.may_share_memory(array, gm.bits) else array


def _find(pattern: str, path: str) -> str | None:
    try:
        match = re.search(pattern, Path(path).read_text(), re.MULTILINE)
    except OSError:
        return None
    return match[1] if match else None


def cpu_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def cpu_name() -> str:
    model = _find(r"^model name\s*: (.+)", "/proc/cpuinfo") or platform.processor() or platform.machine()
    return f"{model}, {cpu_count()} CPU cores"


def _free_bytes() -> int | None:
    """What Linux could give us. It grants larger requests too, and kills the process when they are used."""
    available = _find(r"^MemAvailable:\s*(\d+) kB", "/proc/meminfo")
    if available is None:
        return None
    container_limit = _find(r"^(\d+)", "/sys/fs/cgroup/memory.max")
    return min(int(available) * 1024, int(container_limit or 2**63))


def aligned_bytes(size: int, fill: int | None) -> Array:
    """At least `size` bytes, aligned and padded to ALIGNMENT, with a 16-bit pattern over them."""
    padded = reserved_bytes(size)
    free = _free_bytes() if size > 2**26 else None
    try:
        if free is not None and size > free:
            raise MemoryError
        raw = (np.zeros if fill == 0 else np.empty)(padded + ALIGNMENT, UINT8)
    except (MemoryError, ValueError):
        room = "" if free is None else f", which has {free:,} free"
        raise UsageError(f"{size:,} bytes do not fit in host memory{room}; allocate less") from None
    start = -raw.ctypes.data % ALIGNMENT
    block: Array = raw[start : start + padded]
    if fill:
        block.view(UINT16).fill(fill)
    return block


def extent(integers: Array) -> tuple[int, int]:
    return int(integers.min()), int(integers.max())


class HostMemory:
    """The memory half of the Backend protocol."""

    def allocate(self, count: int, dtype: DType, fill: int | None) -> Memory:
        block = aligned_bytes(count * dtype.itemsize, fill)
        return Memory(block.view(UNSIGNED[dtype.itemsize])[:count], dtype)

    def write(self, memory: Memory, source: Operand) -> None:
        memory.bits[:] = bits(elements(source))

    def read(self, memory: Memory) -> Array:
        return elements(memory).copy()

    def borrow(self, foreign: Any) -> None:
        return None

    def extent(self, integers: Memory) -> tuple[int, int]:
        return extent(elements(integers))

    def convert(self, integers: Memory, dtype: DType) -> Memory:
        return Memory(bits(elements(integers).astype(dtype)), dtype)

    def guards(self, gm: Memory, index: Memory) -> bool:
        return False

    def synchronize(self) -> None:
        """Every call has finished by the time it returns."""
