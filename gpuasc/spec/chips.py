"""The chips, a row for each. Code asks a chip for a capability, never for its name or number.

C++ has each number and flag of the row as a macro: `scalar_atomics` is GPUASC_CHIP_SCALAR_ATOMICS.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from gpuasc.errors import UsageError, either
from gpuasc.spec.vector_types import MEMORY_BASED, REGISTER_BASED, VectorTypes


@dataclass(frozen=True)
class Chip:
    name: str
    number: int  # the value of GPUASC_CHIP, which picks this row in C++
    macros: tuple[str, ...]  # that the vendor's compiler defines for device code
    ub_bytes: int
    max_cores: int = 65_535  # blocks in one launch
    vector_cores: int | None = None  # on its largest part

    # Scalar accesses
    scalar_atomics: bool = True
    uncached_access: bool = True  # asc_load_dev and asc_store_dev
    uncached_floats: bool = False  # those two take floats as well as integers
    store_config_version: int = 2  # which asc_set_store_atomic_config_v<N> it has
    store_config_is_mode: bool = False  # one register is both that configuration and the DMA mode
    saturation_flag: bool = True  # asc_set_saturation_flag

    # Copies
    copy_gaps: bool = False  # a strided copy takes the gaps between bursts in blocks, not strides in bytes
    copy_loops: bool = True  # SetLoopModePara and NdDmaParams
    wide_copy_parameters: bool = True  # the C++ API's copy structs have 32- and 64-bit fields
    pad_value_register: bool = True  # DataCopyPad without padding of its own can use the value of SetPadValue
    # The directions in which an _align copy takes 64-bit elements.
    aligned_copies_of_64_bits: tuple[str, ...] = ()

    # Vector calls
    vector_types: VectorTypes = REGISTER_BASED
    vector_registers: bool = True  # register-level code, and the library calls that are built on it
    tensor_shifts: bool = True  # a shift can be by a tensor
    flexible_scalars: bool = True  # a scalar operand may come first, or be an element of a tensor
    count_resets_mask: bool = False  # a call by count goes through the mask register, and leaves it reset
    compares_whole_repeats: bool = False  # whatever the mask or the rest of the count
    scalar_finishes_reductions: bool = False  # the scalar pipe adds up the repeats' results, in turn
    extremes_use_work_area: bool = False  # ReduceMax and ReduceMin overwrite their temporary buffer
    vector_calls_in_order: bool = True  # a vector call finishes before the next starts, with no barrier

    # SIMT
    most_threads: int = 2048  # in one block; 0 if it has none
    ub_bytes_with_threads: int = 221_184  # their cache takes the rest

    # Synchronisation
    mutexes: bool = True  # asc_lock and asc_unlock
    barriers_by_pipe: bool = True  # a barrier between cores can involve one pipe alone
    broadcast_holds_own_pipe: bool = False  # asc_sync_mte2 and its kin also hold up the pipe they wait for
    queues_take_event_ids: bool = False  # their signals are flags, from the same pool as AllocEventID's
    pipe_object_syncs: bool = True  # TPipe waits for earlier work when it is set up or reset
    checks_copy_types_late: bool = False  # SetAtomicAdd<T> builds for any T, and only a call of it is wrong

    def __hash__(self) -> int:
        return self.number  # every launch looks its chip up, and hashing the whole row would be slow

    def check_cores(self, cores: int) -> None:
        if cores > self.max_cores:
            hint = "" if self is GENERIC else ", or use arch generic"
            raise UsageError(
                f"{cores:,} cores are more than the {self.max_cores:,} that {self.name} launches at once; "
                f"split the work{hint}"
            )


GENERIC = Chip(
    "generic",
    number=0,
    macros=("__NPU_ARCH__=3510", "__CCE_AICORE__=310", "__DAV_C310__", "__DAV_C310_VEC__", "__DAV_VEC__"),
    ub_bytes=253_952,
    max_cores=2**31 - 1,
    uncached_floats=True,
    store_config_version=1,
    store_config_is_mode=True,
    aligned_copies_of_64_bits=("gm2ub", "ub2gm"),
    vector_types=VectorTypes(),
    count_resets_mask=True,
)
_DAV_2201 = Chip(
    "dav-2201",
    number=2201,
    macros=("__NPU_ARCH__=2201", "__CCE_AICORE__=220", "__DAV_C220_VEC__", "__DAV_VEC__"),
    ub_bytes=196_352,
    vector_cores=48,
    scalar_atomics=False,
    uncached_access=False,
    store_config_version=1,
    saturation_flag=False,
    copy_gaps=True,
    copy_loops=False,
    wide_copy_parameters=False,
    pad_value_register=False,
    aligned_copies_of_64_bits=("ub2gm",),
    vector_types=MEMORY_BASED,
    vector_registers=False,
    tensor_shifts=False,
    flexible_scalars=False,
    count_resets_mask=True,
    compares_whole_repeats=True,
    scalar_finishes_reductions=True,
    extremes_use_work_area=True,
    vector_calls_in_order=False,
    most_threads=0,
    mutexes=False,
    barriers_by_pipe=False,
    broadcast_holds_own_pipe=True,
    queues_take_event_ids=True,
    pipe_object_syncs=False,
    checks_copy_types_late=True,
)
_DAV_3510 = Chip("dav-3510", number=3510, macros=GENERIC.macros, ub_bytes=253_952, vector_cores=72)

CHIPS = {chip.name: chip for chip in (GENERIC, _DAV_2201, _DAV_3510)}


def chips_with(capability: Callable[[Chip], bool]) -> tuple[str, ...]:
    """The names of the chips that pass a test."""
    return tuple(name for name, chip in CHIPS.items() if capability(chip))


def chip_named(arch: object) -> Chip:
    if not isinstance(arch, str) or arch not in CHIPS:
        raise UsageError(
            f"unknown arch {arch!r}; use {either(CHIPS)}. The 910B, A2 and A3 are dav-2201, and the 950 is dav-3510"
        )
    return CHIPS[arch]
