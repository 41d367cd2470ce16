"""What the vendor's calls can do to a launch, a row for each. A name that is not here has none of these effects.

A kernel's text is searched for these names, to learn what its launch needs before it runs.
"""

from __future__ import annotations

import enum
import functools
import operator
from collections.abc import Collection

from gpuasc.spec.ops import DMA_OPS, DMA_TYPES, OPS, dma_mode


class Effect(enum.Flag):
    READS_GM = enum.auto()
    WRITES_GM = enum.auto()
    ATOMIC = enum.auto()  # updates GM; it counts as a read only where its result is used
    FRESH = enum.auto()  # goes around the DCache or empties it, so a loop with it can see other cores' work
    COMMUNICATES = enum.auto()  # with it, a core can learn of another's progress
    WAITS = enum.auto()  # for other cores, which must therefore run at the same time
    USES_UB = enum.auto()
    ANY_MODE = enum.auto()  # can leave any value in the DMA mode register
    PRINTS = enum.auto()
    TAKES_TENSORS = enum.auto()  # in the C++ API; the vendor's compiler finds such a call by its arguments
    THREADS = enum.auto()  # a source that has it needs the SIMT API
    WARP_CALL = enum.auto()  # acts on the lanes of a warp that are active at it
    THREAD_STEP = enum.auto()  # like an atomic, it lets other threads see where a lane is


_UNCACHED_READ = Effect.READS_GM | Effect.FRESH | Effect.COMMUNICATES

# Each row: the effects, and the names that have them. A name may be in several rows.
_ROWS = [
    (Effect.ATOMIC | Effect.WRITES_GM | Effect.FRESH, " ".join(f"asc_atomic_{op}" for op in OPS)),
    (Effect.ATOMIC | Effect.WRITES_GM | Effect.FRESH, "AtomicAdd AtomicMax AtomicMin AtomicExch AtomicCas"),
    (_UNCACHED_READ, "asc_load_dev ReadGmByPassDCache ReadGmBypassDCache volatile"),
    (Effect.WRITES_GM, "asc_store_dev WriteGmByPassDCache WriteGmBypassDCache"),
    (
        Effect.FRESH | Effect.COMMUNICATES,
        "asc_dcci_single asc_dcci_entire_out asc_dcci_entire_all asc_dcci_entire_atomic DataCacheCleanAndInvalid",
    ),
    (Effect.COMMUNICATES, "asc_sync_data_barrier"),
    (Effect.READS_GM, "asc_copy_gm2ub asc_copy_gm2ub_sync asc_copy_gm2ub_align asc_copy_gm2ub_align_sync"),
    (Effect.WRITES_GM, "asc_copy_ub2gm asc_copy_ub2gm_sync asc_copy_ub2gm_align asc_copy_ub2gm_align_sync"),
    (Effect.READS_GM | Effect.TAKES_TENSORS, "DataCopy DataCopyPad DataCopyPadGm2UBImpl"),
    (Effect.WRITES_GM | Effect.TAKES_TENSORS, "DataCopy DataCopyPad DataCopyPadUB2GMImpl"),
    (Effect.WRITES_GM | Effect.USES_UB | Effect.TAKES_TENSORS, "Fill InitOutput InitGlobalMemory"),
    (Effect.COMMUNICATES, "asc_sync_inter_arrive"),
    (
        Effect.WAITS | Effect.COMMUNICATES,
        "asc_sync_inter_wait SyncAll CrossCoreWaitFlag IBSet IBWait WaitPreBlock GroupBarrier",
    ),
    (Effect.USES_UB, "__ubuf__ __local_mem__ asc_get_phy_buf_addr LocalTensor LocalMemAllocator TPipe"),
    (
        Effect.ANY_MODE,
        "asc_set_store_atomic_config_v1 asc_set_ctrl SetStoreAtomicConfig SetAtomicType SetCtrlSpr",
    ),
    (Effect.THREADS, "__simt_vf__ __simt_callee__ Simt GetUintDivMagicAndShift"),
    (
        Effect.ATOMIC | Effect.WRITES_GM | Effect.FRESH,
        "AtomicSub AtomicInc AtomicDec AtomicAnd AtomicOr AtomicXor",
    ),
    (
        Effect.WARP_CALL,
        """asc_shfl asc_shfl_up asc_shfl_down asc_shfl_xor asc_all asc_any asc_ballot asc_activemask asc_reduce_add
        asc_reduce_max asc_reduce_min __shfl WarpShflSync WarpShflUpSync WarpShflDownSync WarpShflXorSync WarpAllSync
        WarpAnySync WarpBallotSync WarpActiveMask WarpReduceAddSync WarpReduceMaxSync WarpReduceMinSync""",
    ),
    (Effect.THREAD_STEP | _UNCACHED_READ, "asc_ldcg"),
    (Effect.THREAD_STEP | Effect.READS_GM, "asc_ldca"),
    (Effect.THREAD_STEP | Effect.WRITES_GM, "asc_stcg asc_stwt"),
    (Effect.THREAD_STEP | Effect.FRESH | Effect.COMMUNICATES, "asc_dcci_single asc_dcci_entire"),
    (
        Effect.WARP_CALL
        | Effect.COMMUNICATES,  # kernels let one lane publish what all wrote before the fence
        "asc_threadfence asc_threadfence_block __threadfence __threadfence_block ThreadFence",
    ),
    (Effect.PRINTS, "DumpTensor DumpAccChkPoint"),
    (
        Effect.TAKES_TENSORS,
        """Abs Add Adds And Ands Arange ArithProgression Axpy BlockReduceMax BlockReduceMin BlockReduceSum Brcb
        BroadCast Broadcast Cast Ceil Compare CompareScalar Compares Concat Copy Cos CreateVecIndex Div Divs
        Duplicate Exp Extract Floor FusedMulAdd Gather GatherMask Gatherb GetMrgSortResult LeakyRelu Log Max Maxs Min
        Mins MrgSort Mul MulAddDst Muls NdDmaDci Neg Not Ors PairReduceSum Power Reciprocal ReduceDataBlock ReduceMax
        ReduceMin ReducePairElem ReduceRepeat ReduceSum Relu RepeatReduceSum ResetLoopModePara Round Rsqrt Select
        SetDeqScale SetLoopModePara SetPadValue ShiftLeft ShiftRight Sigmoid Sign Silu Sin Sort Sort32 Sqrt Sub Subs
        Sum Tanh TransDataTo5HD TransDataTo5HDImpl Transpose Trunc WholeReduceMax WholeReduceMin WholeReduceSum
        Ln Or""",
    ),
]

EFFECTS: dict[str, Effect] = {}
for _effects, _names in _ROWS:
    for _name in _names.split():
        EFFECTS[_name] = EFFECTS.get(_name, Effect(0)) | _effects


def effects_of(*names: str) -> Effect:
    """All that these calls can do."""
    return functools.reduce(operator.or_, (EFFECTS[name] for name in names if name in EFFECTS), Effect(0))


@functools.cache
def calls_that(effect: Effect) -> frozenset[str]:
    return frozenset(name for name, effects in EFFECTS.items() if effect in effects)


_SUFFIXES = dict(zip(DMA_TYPES, ("float", "float16", "int16", "int32", "int8", "bfloat"), strict=True))

# The value that each typed setter of the C API gives the DMA mode register.
MODE_SETTERS = {
    f"asc_set_atomic_{op}_{suffix}": dma_mode(op, type_name)
    for op in DMA_OPS
    for type_name, suffix in [*_SUFFIXES.items(), ("int32", "int")]
} | {"asc_disable_dma_atomic": 0, "asc_set_atomic_none": 0}


def typed_setter(name: str, dtype: object) -> str:
    """For example asc_set_atomic_add_float, from asc_set_atomic_add and float32."""
    return f"{name}_{_SUFFIXES[str(dtype)]}"


def possible_modes(names: Collection[str]) -> int:
    """Bit n is set if the DMA mode register of a kernel with these calls can hold n."""
    if Effect.ANY_MODE in effects_of(*names):
        return 2**32 - 1
    modes = {MODE_SETTERS[name] for name in names if name in MODE_SETTERS}
    modes |= {dma_mode(op, name) for op in DMA_OPS if f"SetAtomic{op.title()}" in names for name in DMA_TYPES}
    return sum(1 << mode for mode in modes)
