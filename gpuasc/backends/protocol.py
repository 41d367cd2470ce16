"""What a backend must do. Its callers have validated every argument."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from gpuasc.chips import Chip
from gpuasc.dtypes import Array, DType

# Allocations start on a multiple of ALIGNMENT and are padded to one, so that an update of a narrow
# element can work on the word around it.
ALIGNMENT = 64


@dataclass(frozen=True)
class Settings:
    chip: Chip
    seed: int
    saturate: bool


@dataclass(slots=True)
class Memory:
    """Contiguous elements in the backend's own memory."""

    bits: Any  # a flat NumPy or CuPy array of unsigned integers as wide as `dtype`
    dtype: DType


# One value for each core, flat; or a 0-d array, for the same value on every core.
Operand: TypeAlias = Array | Memory


class Backend(Protocol):
    name: str
    hardware: str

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

    def racy_add(self, gm: Memory, cores: int) -> None:
        """Every core adds 1 to int32 element 0 with a load and a store: the control of a stress run."""

    def synchronize(self) -> None: ...
