"""What a backend must do. Its callers have validated every argument."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from gpuasc.backends.code import Compilable
from gpuasc.backends.trace import Trace
from gpuasc.errors import Location
from gpuasc.spec.abi import Schedule
from gpuasc.spec.chips import Chip
from gpuasc.spec.dtypes import POISON, UINT8, UINT16, Array, DType
from gpuasc.spec.faults import Extent, Stop

# Allocations start on a multiple of ALIGNMENT and are padded to one, so that an update of a narrow
# element can work on the word around it.
ALIGNMENT = 64
SLACK_BLOCK = 32  # frameworks round a tensor's bytes up to a multiple of this, and add one more
RESIDENT_BYTES = 2 << 30  # for the UB and other state of the cores that run at once
SCHEDULES = tuple(schedule.name.lower() for schedule in Schedule)


@dataclass(frozen=True)
class Settings:
    chip: Chip
    seed: int
    saturate: bool
    resident: int | None
    timeout: float
    threads: int  # 0 for a seeded schedule
    schedule: str = "random"
    backend_named: bool = True  # by the user; if not, a check is free to choose its own

    def resident_cores(self, cores: int, bytes_per_core: int) -> int:
        """How many cores of a launch run at once. The others wait for a place."""
        return min(cores, self.resident or max(1, RESIDENT_BYTES // max(1, bytes_per_core)))


@dataclass(slots=True)
class Memory:
    """Contiguous elements in the backend's own memory."""

    bits: Any  # a flat NumPy or CuPy array of unsigned integers as wide as `dtype`
    dtype: DType
    blank: bool = False  # it was made of poison, and may still hold some
    variable: int = 0  # if it holds a variable of a user's C++, the key by which the kernel finds it
    addresses: int = 0  # how many of its last elements are addresses of other GM

    @property
    def address(self) -> int:
        return _address(self.bits)


def _address(array: Any) -> int:
    return int(array.ctypes.data if isinstance(array, np.ndarray) else array.data.ptr)


def reserved_bytes(size: int) -> int:
    """For an allocation of `size` bytes: with room for its slack, and padded to ALIGNMENT."""
    return (size + ALIGNMENT - 1) // ALIGNMENT * ALIGNMENT + ALIGNMENT


# One value for each core, flat; or a 0-d array, for the same value on every core.
Operand: TypeAlias = Array | Memory


class Stream(NamedTuple):
    """Where a program's launch stands among its others. Here they run one by one, but on a chip they need not."""

    number: int  # of the launch in its program
    location: Location  # of its <<<...>>>
    handle: int
    unwaited: Mapping[int, int]  # by handle, the first launch of each stream that the host has not waited for


Dim3: TypeAlias = tuple[int, int, int]


class Launch(NamedTuple):
    program: Compilable
    cores: int
    arguments: Sequence[Memory | np.generic | Array]
    regions: Sequence[Memory]  # the GM that the cores may use
    arrays: Sequence[Extent] = ()  # the names of those regions, and of the arrays in UB
    trace: Trace | None = None  # to fill, on a CPU backend without threads
    shadow: int = 0  # the address of a shadow memory to keep up, on the native engine without threads
    # For a user's C++:
    dynamic_ub: int = 0
    slack: bool = False  # the regions have the spare bytes of aclrtMalloc after them
    poisoned_slack: bool = False  # as for an operator; without it, a check lets only copies from GM use them
    saturate: bool | None = None  # instead of the device's setting
    log: Memory | None = None  # for printf
    stream: Stream | None = None  # unless the kernel's blocks all start together
    # For a pure SIMT kernel:
    grid: Dim3 | None = None  # whose product is `cores`
    threads: Dim3 = (1, 1, 1)  # of each block


class Backend(Protocol):
    name: str
    hardware: str
    settings: Settings

    def allocate(self, count: int, dtype: DType, fill: int | None) -> Memory:
        """New GM, with the 16-bit pattern `fill` repeated over it unless that is None."""

    def write(self, memory: Memory, source: Operand) -> None: ...

    def read(self, memory: Memory) -> Array:
        """A copy on the host."""

    def borrow(self, foreign: Any) -> tuple[Memory, tuple[int, ...]] | None:
        """The elements and shape of another library's array, if it lives on this backend's accelerator."""

    def extent(self, integers: Memory) -> tuple[int, int]:
        """The least and the greatest element."""

    def convert(self, integers: Memory, dtype: DType) -> Memory:
        """The same values in another integer type, which holds them all."""

    def guards(self, gm: Memory, index: Memory) -> bool:
        """Whether `atomic` checks this index as it goes: a bad one raises IndexError, with `gm` as it was."""

    def atomic(
        self,
        op: str,
        gm: Memory,
        cores: int,
        index: Operand,
        value: Operand,
        compare: Operand | None,
        old: Memory | None,
    ) -> None:
        """One scalar atomic for each core. Operands may overlap `gm`, and are read first."""

    def store(
        self, op: str | None, gm: Memory, cores: int, offsets: Operand, tiles: Operand, length: int
    ) -> None:
        """One copy for each core. `tiles` holds a tile of `length` for each core, or one for all."""

    def launch(self, launch: Launch) -> Stop | None:
        """Run a kernel to its end. A core that cannot go on raises Stop or KernelFault; a use of slack is returned."""

    def synchronize(self) -> None: ...


_POISON_BYTES = np.full(SLACK_BLOCK + 1, POISON, UINT16).view(UINT8)


def poison_slack(backend: Backend, memory: Memory) -> None:
    """Fills the spare bytes after one of the backend's allocations."""
    size, block = memory.bits.nbytes, memory.bits.base.view(UINT8)
    start, count = memory.address - _address(block) + size, -size % SLACK_BLOCK + SLACK_BLOCK
    backend.write(Memory(block[start : start + count], UINT8), _POISON_BYTES[size % 2 :][:count])
