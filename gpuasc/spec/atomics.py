"""Which atomics exist for which dtypes, and what to tell a user who asks for another."""

from __future__ import annotations

from gpuasc.errors import either
from gpuasc.spec.chips import CHIPS, Chip
from gpuasc.spec.dtypes import STORABLE, DType
from gpuasc.spec.ops import DMA_OPS, DMA_TYPES, SCALAR_ATOMICS

_NAMED = {dtype.name: dtype for dtype in STORABLE}
SCALAR_OPS = {op.name: tuple(_NAMED[name] for name in op.types) for op in SCALAR_ATOMICS}
DMA_DTYPES = tuple(_NAMED[name] for name in DMA_TYPES)


def mode_dtype(mode: int) -> DType:
    """The element type of a DMA mode, whose low three bits are that type's code."""
    return DMA_DTYPES[(mode & 7) - 1]


def why_not_scalar(chip: Chip, op: str, dtype: DType) -> str | None:
    """Why this chip cannot do the scalar atomic, or None if it can."""
    if not chip.scalar_atomics:
        able = either(other.name for other in CHIPS.values() if other.scalar_atomics)
        return f"{chip.name} has no scalar atomics; use an atomic copy, or arch {able}"
    if dtype not in SCALAR_OPS[op]:
        hint = f" (an atomic copy can {op} {dtype})" if op in DMA_OPS and dtype in DMA_DTYPES else ""
        return f"scalar atomic {op} does not exist for {dtype}; use {either(SCALAR_OPS[op])}{hint}"
    return None


def why_not_dma(dtype: DType) -> str | None:
    """Why there is no atomic copy of this type, or None if there is."""
    if dtype not in DMA_DTYPES:
        return f"atomic copies do not exist for {dtype}; use {either(DMA_DTYPES)}"
    return None
