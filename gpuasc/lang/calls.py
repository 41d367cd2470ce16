"""The calls and constants that a kernel imports from gpuasc, with the vendor's names and arguments.

These are declarations. The kernel compiler checks a call against its signature, and each engine gives it its meaning.
"""
# mypy: disable-error-code="empty-body"

from __future__ import annotations

from typing import Any, Final, overload

from gpuasc.lang.vocabulary import (
    GM,
    UB,
    Barrier,
    CorePipe,
    CorePipeOrAll,
    Element,
    ElementType,
    Int,
    Number,
    Pipe,
    Pointer as Pointer,
    QueuedPipe,
    QueuedPipeOrAll,
    StoreAtomicConfig,
    T,
    asc_load_l2_cache_mode as asc_load_l2_cache_mode,
    asc_store_l2_cache_mode as asc_store_l2_cache_mode,
    intrinsic,
    only_where,
)

PIPE_S: Final = Pipe.PIPE_S
PIPE_V: Final = Pipe.PIPE_V
PIPE_M: Final = Pipe.PIPE_M
PIPE_MTE1: Final = Pipe.PIPE_MTE1
PIPE_MTE2: Final = Pipe.PIPE_MTE2
PIPE_MTE3: Final = Pipe.PIPE_MTE3
PIPE_ALL: Final = Pipe.PIPE_ALL
PIPE_FIX: Final = Pipe.PIPE_FIX
DSB_ALL: Final = Barrier.DSB_ALL
DSB_DDR: Final = Barrier.DSB_DDR
DSB_UB: Final = Barrier.DSB_UB
EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 = range(8)

_needs_scalar_atomics = only_where(lambda chip: chip.scalar_atomics)
_needs_uncached_access = only_where(lambda chip: chip.uncached_access)
_needs_mutexes = only_where(lambda chip: chip.mutexes)
_by_gaps = only_where(lambda chip: chip.copy_gaps)
_by_strides = only_where(lambda chip: not chip.copy_gaps)


# The core and its memory


@intrinsic
def asc_init() -> None:
    """Starts a kernel: turns the DMA atomic mode off."""


@intrinsic
def asc_get_block_idx() -> int:
    """Which core this is, from 0."""


@intrinsic
def asc_get_block_num() -> int:
    """How many cores the launch has."""


@intrinsic
def ub(count: Int, dtype: ElementType) -> Pointer[Any]:
    """An array in this core's UB, holding poison at first. `count` must be a constant."""


# Scalar atomics. Each is one indivisible step on an element of GM, and goes around the DCache.


@intrinsic
@_needs_scalar_atomics
def asc_atomic_add(address: GM[T], val: Element) -> T:
    """Adds `val` to the element, and returns the old value."""


@intrinsic
@_needs_scalar_atomics
def asc_atomic_sub(address: GM[T], val: Element) -> T:
    """Subtracts `val` from the element, and returns the old value."""


@intrinsic
@_needs_scalar_atomics
def asc_atomic_min(address: GM[T], val: Element) -> T:
    """Stores the lesser of the element and `val`, and returns the old value."""


@intrinsic
@_needs_scalar_atomics
def asc_atomic_max(address: GM[T], val: Element) -> T:
    """Stores the greater of the element and `val`, and returns the old value."""


@intrinsic
@_needs_scalar_atomics
def asc_atomic_exch(address: GM[T], val: Element) -> T:
    """Stores `val` in the element, and returns the old value."""


@intrinsic
@_needs_scalar_atomics
def asc_atomic_cas(address: GM[T], compare: Element, val: Element) -> T:
    """Stores `val` if the element has the bits of `compare`, and returns the old value."""


@intrinsic
@_needs_scalar_atomics
def asc_atomic_and(address: GM[T], val: Element) -> T:
    """Stores the bitwise AND of an integer and `val`, and returns the old value."""


@intrinsic
@_needs_scalar_atomics
def asc_atomic_or(address: GM[T], val: Element) -> T:
    """Stores the bitwise OR of an integer and `val`, and returns the old value."""


@intrinsic
@_needs_scalar_atomics
def asc_atomic_xor(address: GM[T], val: Element) -> T:
    """Stores the bitwise XOR of an integer and `val`, and returns the old value."""


@intrinsic
@_needs_scalar_atomics
def asc_atomic_inc(address: GM[T], val: Element) -> T:
    """Counts an unsigned integer up, or to 0 if it is `val` or more, and returns the old value."""


@intrinsic
@_needs_scalar_atomics
def asc_atomic_dec(address: GM[T], val: Element) -> T:
    """Counts an unsigned integer down, or to `val` if it is 0 or above `val`, and returns the old value."""


# The DMA atomic mode, which belongs to one core and decides what its copies into GM do


@intrinsic
def asc_set_atomic_add(dtype: ElementType) -> None:
    """From now on, copies into GM add `dtype` elements to what is there."""


@intrinsic
def asc_set_atomic_add_float() -> None:
    """From now on, copies into GM add float32 elements to what is there."""


@intrinsic
def asc_set_atomic_add_float16() -> None:
    """From now on, copies into GM add float16 elements to what is there."""


@intrinsic
def asc_set_atomic_add_bfloat() -> None:
    """From now on, copies into GM add bfloat16 elements to what is there."""


@intrinsic
def asc_set_atomic_add_int8() -> None:
    """From now on, copies into GM add int8 elements to what is there."""


@intrinsic
def asc_set_atomic_add_int16() -> None:
    """From now on, copies into GM add int16 elements to what is there."""


@intrinsic
def asc_set_atomic_add_int32() -> None:
    """From now on, copies into GM add int32 elements to what is there."""


@intrinsic
def asc_set_atomic_add_int() -> None:
    """From now on, copies into GM add int32 elements to what is there."""


@intrinsic
def asc_set_atomic_max(dtype: ElementType) -> None:
    """From now on, copies into GM keep the greater of each pair of `dtype` elements."""


@intrinsic
def asc_set_atomic_max_float() -> None:
    """From now on, copies into GM keep the greater of each pair of float32 elements."""


@intrinsic
def asc_set_atomic_max_float16() -> None:
    """From now on, copies into GM keep the greater of each pair of float16 elements."""


@intrinsic
def asc_set_atomic_max_bfloat() -> None:
    """From now on, copies into GM keep the greater of each pair of bfloat16 elements."""


@intrinsic
def asc_set_atomic_max_int8() -> None:
    """From now on, copies into GM keep the greater of each pair of int8 elements."""


@intrinsic
def asc_set_atomic_max_int16() -> None:
    """From now on, copies into GM keep the greater of each pair of int16 elements."""


@intrinsic
def asc_set_atomic_max_int32() -> None:
    """From now on, copies into GM keep the greater of each pair of int32 elements."""


@intrinsic
def asc_set_atomic_max_int() -> None:
    """From now on, copies into GM keep the greater of each pair of int32 elements."""


@intrinsic
def asc_set_atomic_min(dtype: ElementType) -> None:
    """From now on, copies into GM keep the lesser of each pair of `dtype` elements."""


@intrinsic
def asc_set_atomic_min_float() -> None:
    """From now on, copies into GM keep the lesser of each pair of float32 elements."""


@intrinsic
def asc_set_atomic_min_float16() -> None:
    """From now on, copies into GM keep the lesser of each pair of float16 elements."""


@intrinsic
def asc_set_atomic_min_bfloat() -> None:
    """From now on, copies into GM keep the lesser of each pair of bfloat16 elements."""


@intrinsic
def asc_set_atomic_min_int8() -> None:
    """From now on, copies into GM keep the lesser of each pair of int8 elements."""


@intrinsic
def asc_set_atomic_min_int16() -> None:
    """From now on, copies into GM keep the lesser of each pair of int16 elements."""


@intrinsic
def asc_set_atomic_min_int32() -> None:
    """From now on, copies into GM keep the lesser of each pair of int32 elements."""


@intrinsic
def asc_set_atomic_min_int() -> None:
    """From now on, copies into GM keep the lesser of each pair of int32 elements."""


@intrinsic
def asc_disable_dma_atomic() -> None:
    """From now on, copies into GM overwrite. The mode outlives a kernel, so call this on every way out."""


@intrinsic
def asc_set_atomic_none() -> None:
    """The older name of asc_disable_dma_atomic."""


@intrinsic
def asc_get_store_atomic_config() -> StoreAtomicConfig:
    """Reads the store-atomic configuration."""


@intrinsic
@only_where(lambda chip: chip.store_config_version == 1)
def asc_set_store_atomic_config_v1(type: Int, op: Int) -> None:
    """Sets the store-atomic configuration, from the vendor's codes for a type and an op."""


@intrinsic
@only_where(lambda chip: chip.store_config_version == 2)
def asc_set_store_atomic_config_v2(type: Int, op: Int) -> None:
    """Sets the store-atomic configuration, from the vendor's codes for a type and an op."""


# The DCache, through which `p[i]` reads and writes GM


@intrinsic
@_needs_uncached_access
def asc_load_dev(addr: GM[T]) -> T:
    """Reads an element from GM itself, not from the DCache."""


@intrinsic
@_needs_uncached_access
def asc_store_dev(addr: GM[Any], value: Element) -> None:
    """Writes an element to GM itself, not to the DCache."""


@intrinsic
def asc_dcci_single(address: GM[Any]) -> None:
    """Writes back and drops the cache line that holds `address`."""


@intrinsic
def asc_dcci_entire_out() -> None:
    """Writes back and drops every line of GM in the DCache."""


@intrinsic
def asc_dcci_entire_all() -> None:
    """Writes back and drops every line in the DCache."""


@intrinsic
def asc_dcci_entire_atomic() -> None:
    """Writes back and drops the lines for atomic stores, which in gpuasc are all of them."""


# Synchronisation within a core


@intrinsic
def asc_sync() -> None:
    """Later work on every pipe waits for earlier work on every pipe."""


@intrinsic
def asc_sync_pipe(pipe: QueuedPipeOrAll) -> None:
    """Later work on `pipe` waits for earlier work on it. Without this, two copies may finish in either order."""


@intrinsic
def asc_sync_notify(pipe: CorePipe, tpipe: CorePipe, id: Int) -> None:
    """Sets the flag `id` from `pipe` to `tpipe`, once the earlier work on `pipe` has finished."""


@intrinsic
def asc_sync_wait(pipe: CorePipe, tpipe: CorePipe, id: Int) -> None:
    """Later work on `tpipe` waits for the flag `id` from `pipe`, and clears it."""


@intrinsic
def asc_sync_mte2(id: Int) -> None:
    """The other pipes wait for the earlier copies into UB."""


@intrinsic
def asc_sync_mte3(id: Int) -> None:
    """The other pipes wait for the earlier copies into GM."""


@overload
def asc_sync_vec(id: Int) -> None: ...
@overload
def asc_sync_vec() -> None: ...


@intrinsic
def asc_sync_vec(*args: Any, **kwargs: Any) -> None:
    """The other pipes wait for the earlier vector calls."""


@intrinsic
def asc_sync_data_barrier(arg: Barrier) -> None:
    """Waits for the scalar pipe's earlier accesses to memory, its atomics included."""


@intrinsic
@_needs_mutexes
def asc_lock(pipe: CorePipe, mutex_id: Int) -> None:
    """Later work on `pipe` waits until another pipe of this core has unlocked the mutex."""


@intrinsic
@_needs_mutexes
def asc_unlock(pipe: CorePipe, mutex_id: Int) -> None:
    """Unlocks the mutex, once the earlier work on `pipe` has finished."""


# The barrier between cores


@intrinsic
def asc_sync_inter_arrive(pipe: QueuedPipe, flag_id: Int) -> None:
    """Arrives at the barrier `flag_id`, once the earlier work on `pipe` has finished."""


@intrinsic
def asc_sync_inter_wait(pipe: CorePipeOrAll, flag_id: Int) -> None:
    """Later work on `pipe` waits until every core has arrived at the barrier `flag_id`."""


# Copies. A UB address must be a multiple of 32 bytes.


@overload
def asc_copy_gm2ub(dst: UB[Any], src: GM[Any], size: Int) -> None:
    """Copies from GM to UB: `size` bytes in one piece."""


@overload
@_by_strides
def asc_copy_gm2ub(
    dst: UB[Any], src: GM[Any], burst_count: Int, burst_len: Int, src_stride: Int, dst_stride: Int
) -> None:
    """Copies bursts. The length and the strides, from start to start, are in bytes."""


@overload
@_by_gaps
def asc_copy_gm2ub(
    dst: UB[Any], src: GM[Any], burst_count: Int, burst_len: Int, src_gap: Int, dst_gap: Int
) -> None:
    """Copies bursts. The length and the gaps are in 32-byte blocks."""


@intrinsic
def asc_copy_gm2ub(*args: Any, **kwargs: Any) -> None:
    """Copies from GM to UB, on PIPE_MTE2."""


@intrinsic
def asc_copy_gm2ub_sync(dst: UB[Any], src: GM[Any], size: Int) -> None:
    """Deprecated: asc_copy_gm2ub of `size` bytes, followed by asc_sync."""


@overload
def asc_copy_ub2gm(dst: GM[Any], src: UB[Any], size: Int) -> None:
    """Copies from UB to GM: `size` bytes in one piece."""


@overload
@_by_strides
def asc_copy_ub2gm(
    dst: GM[Any], src: UB[Any], burst_count: Int, burst_len: Int, dst_stride: Int, src_stride: Int
) -> None:
    """Copies bursts. The length and the strides, from start to start, are in bytes."""


@overload
@_by_gaps
def asc_copy_ub2gm(
    dst: GM[Any], src: UB[Any], burst_count: Int, burst_len: Int, src_gap: Int, dst_gap: Int
) -> None:
    """Copies bursts. The length and the gaps are in 32-byte blocks."""


@intrinsic
def asc_copy_ub2gm(*args: Any, **kwargs: Any) -> None:
    """Copies from UB to GM, on PIPE_MTE3. It overwrites or accumulates, by the DMA atomic mode."""


@intrinsic
def asc_copy_ub2gm_sync(dst: GM[Any], src: UB[Any], size: Int) -> None:
    """Deprecated: asc_copy_ub2gm of `size` bytes, followed by asc_sync."""


@overload
def asc_copy_gm2ub_align(dst: UB[Any], src: GM[Any], size: Int) -> None:
    """Copies any number of elements from GM to UB: `size` bytes in one piece."""


@overload
@_by_strides
def asc_copy_gm2ub_align(
    dst: UB[Any],
    src: GM[Any],
    burst_count: Int,
    burst_len: Int,
    left_padding_num: Int,
    right_padding_num: Int,
    enable_constant_pad: Int,
    l2_cache_mode: asc_load_l2_cache_mode,
    src_stride: Int,
    dst_stride: Int,
) -> None:
    """Copies bursts. The length and the strides, from start to start, are in bytes."""


@overload
@_by_gaps
def asc_copy_gm2ub_align(
    dst: UB[Any],
    src: GM[Any],
    burst_count: Int,
    burst_len: Int,
    left_padding_num: Int,
    right_padding_num: Int,
    src_gap: Int,
    dst_gap: Int,
) -> None:
    """Copies bursts. The length and the gap in GM are in bytes, and the gap in UB is in 32-byte blocks."""


@intrinsic
def asc_copy_gm2ub_align(*args: Any, **kwargs: Any) -> None:
    """Copies any number of elements from GM to UB, on PIPE_MTE2, and pads the last 32-byte block."""


@intrinsic
def asc_copy_gm2ub_align_sync(dst: UB[Any], src: GM[Any], size: Int) -> None:
    """Deprecated: asc_copy_gm2ub_align of `size` bytes, followed by asc_sync."""


@overload
def asc_copy_ub2gm_align(dst: GM[Any], src: UB[Any], size: Int) -> None:
    """Copies any number of elements from UB to GM: `size` bytes in one piece."""


@overload
@_by_strides
def asc_copy_ub2gm_align(
    dst: GM[Any],
    src: UB[Any],
    burst_count: Int,
    burst_len: Int,
    l2_cache_mode: asc_store_l2_cache_mode,
    dst_stride: Int,
    src_stride: Int,
) -> None:
    """Copies bursts. The length and the strides, from start to start, are in bytes."""


@overload
@_by_gaps
def asc_copy_ub2gm_align(
    dst: GM[Any],
    src: UB[Any],
    burst_count: Int,
    burst_len: Int,
    left_padding_num: Int,
    right_padding_num: Int,
    src_gap: Int,
    dst_gap: Int,
) -> None:
    """Copies bursts. The length and the gap in GM are in bytes, and the gap in UB is in 32-byte blocks."""


@intrinsic
def asc_copy_ub2gm_align(*args: Any, **kwargs: Any) -> None:
    """Copies any number of elements from UB to GM, on PIPE_MTE3, in the DMA atomic mode."""


@intrinsic
def asc_copy_ub2gm_align_sync(dst: GM[Any], src: UB[Any], size: Int) -> None:
    """Deprecated: asc_copy_ub2gm_align of `size` bytes, followed by asc_sync."""


@intrinsic
def asc_set_copy_pad_val(value: Number) -> None:
    """Sets the value with which asc_copy_gm2ub_align pads."""
