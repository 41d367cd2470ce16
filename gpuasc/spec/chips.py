"""Which atomics exist, for which element types, on which chip."""

from __future__ import annotations

from dataclasses import dataclass

from gpuasc.errors import UsageError, either
from gpuasc.spec.dtypes import BFLOAT16, FLOAT16, FLOAT32, INT8, INT16, INT32, INT64, UINT32, UINT64, DType

_INTEGERS = (INT32, UINT32, INT64, UINT64)

SCALAR_OPS: dict[str, tuple[DType, ...]] = {
    **dict.fromkeys(["add", "sub", "min", "max", "exch", "cas"], (*_INTEGERS, FLOAT32)),
    **dict.fromkeys(["and", "or", "xor"], _INTEGERS),
    **dict.fromkeys(["inc", "dec"], (UINT32, UINT64)),
}

# In the order of the vendor's codes: an op's code is its position, a type's is its position plus one.
DMA_OPS = ("add", "max", "min")
DMA_DTYPES = (FLOAT32, FLOAT16, INT16, INT32, INT8, BFLOAT16)


def mode_dtype(mode: int) -> DType:
    """A DMA mode has its type's code in the low three bits, and its op's above them."""
    return DMA_DTYPES[(mode & 7) - 1]


@dataclass(frozen=True)
class Chip:
    name: str
    scalar_atomics: bool
    max_cores: int  # blocks in one launch
    ub_bytes: int
    vector_cores: int | None = None  # on its largest part

    @property
    def number(self) -> int:
        """GPUASC_CHIP in the C++ runtime."""
        return int(self.name.partition("-")[2] or 0)

    def why_not_scalar(self, op: object, dtype: DType) -> str | None:
        """Why this chip cannot do the scalar atomic, or None if it can."""
        if not isinstance(op, str) or op not in SCALAR_OPS:
            return f"there is no scalar atomic {op!r}; use {either(SCALAR_OPS)}"
        if not self.scalar_atomics:
            able = either(chip.name for chip in CHIPS.values() if chip.scalar_atomics)
            return f"{self.name} has no scalar atomics; use an atomic copy, or arch {able}"
        if dtype not in SCALAR_OPS[op]:
            hint = f" (an atomic copy can {op} {dtype})" if op in DMA_OPS and dtype in DMA_DTYPES else ""
            return f"scalar atomic {op} does not exist for {dtype}; use {either(SCALAR_OPS[op])}{hint}"
        return None

    def why_not_dma(self, op: object, dtype: DType) -> str | None:
        """Why this chip cannot do the atomic copy, or None if it can."""
        if not isinstance(op, str) or op not in DMA_OPS:
            return f"there is no atomic copy {op!r}; use {either(DMA_OPS)}"
        if dtype not in DMA_DTYPES:
            return f"atomic copies do not exist for {dtype}; use {either(DMA_DTYPES)}"
        return None

    def check_cores(self, cores: int) -> None:
        if cores > self.max_cores:
            hint = "" if self is GENERIC else ", or use arch generic"
            raise UsageError(
                f"{cores:,} cores are more than the {self.max_cores:,} that {self.name} launches at once; "
                f"split the work{hint}"
            )


GENERIC = Chip("generic", scalar_atomics=True, max_cores=2**31 - 1, ub_bytes=253_952)
CHIPS = {
    chip.name: chip
    for chip in (
        GENERIC,
        Chip("dav-2201", scalar_atomics=False, max_cores=65_535, ub_bytes=196_352, vector_cores=48),
        Chip("dav-3510", scalar_atomics=True, max_cores=65_535, ub_bytes=253_952, vector_cores=72),
    )
}


def chip_named(arch: object) -> Chip:
    if not isinstance(arch, str) or arch not in CHIPS:
        raise UsageError(f"unknown arch {arch!r}; use {either(CHIPS)}")
    return CHIPS[arch]
