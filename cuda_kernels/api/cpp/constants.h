// The enumerations, constants and type traits of the C++ API, for host code too.
#pragma once

#include "cuda_kernels/api/c/dialect.h"

#ifndef __CUDACC_RTC__
#include <type_traits>
#endif

using float32_t = float;
using float16_t = half;

// Types that kernels name in their conditions. Nothing computes with them.
struct int4b_t {
    uint8_t raw;
};
struct int4x2_t {
    uint8_t raw;
};
struct fp4x2_e2m1_t {
    uint8_t raw;
};
struct fp4x2_e1m2_t {
    uint8_t raw;
};

namespace gpuasc {
constexpr int pipe_pair(pipe_t from, pipe_t to) { return from << 4 | to; }
}  // namespace gpuasc

namespace AscendC {

using ::int4b_t;

// clang-format off
enum class TPosition : uint8_t {
    GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, LCM = VECCALC, SPM, TSCM, MAX
};
using QuePosition = TPosition;
enum class Hardware : uint8_t { GM, UB, L1, L0A, L0B, L0C, BIAS, FIXBUF, MAX };

#define GPUASC_EVENTS(a, b) \
    a##_##b = gpuasc::pipe_pair(PIPE_##a, PIPE_##b), b##_##a = gpuasc::pipe_pair(PIPE_##b, PIPE_##a)
enum class HardEvent : uint8_t {
    GPUASC_EVENTS(S, V), GPUASC_EVENTS(S, MTE2), GPUASC_EVENTS(S, MTE3), GPUASC_EVENTS(V, MTE2),
    GPUASC_EVENTS(V, MTE3), GPUASC_EVENTS(MTE2, MTE3), V_V = gpuasc::pipe_pair(PIPE_V, PIPE_V),
    // A vector core ignores the rest.
    GPUASC_EVENTS(MTE1, MTE2), GPUASC_EVENTS(MTE1, MTE3), GPUASC_EVENTS(MTE1, M), GPUASC_EVENTS(MTE1, V),
    GPUASC_EVENTS(M, V), GPUASC_EVENTS(M, MTE2), GPUASC_EVENTS(M, FIX), GPUASC_EVENTS(FIX, MTE2),
    GPUASC_EVENTS(FIX, MTE3), GPUASC_EVENTS(FIX, MTE1), GPUASC_EVENTS(FIX, S), GPUASC_EVENTS(M, S), MAX = 255
};
// clang-format on
using TEventID = int8_t;
using MutexID = uint8_t;
using TTagType = int32_t;

enum class MemDsbT : uint8_t { ALL, DDR, UB };
enum class CacheLine : uint64_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst : uint64_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };
enum class CacheMode { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL, CACHE_MODE_LAST, CACHE_MODE_PERSISTENT = 4 };
enum class CacheRwMode { READ = 1, WRITE, RW };
enum class AtomicDtype { ATOMIC_NONE, ATOMIC_F32, ATOMIC_F16, ATOMIC_S16, ATOMIC_S32, ATOMIC_S8, ATOMIC_BF16 };
enum class AtomicOp { ATOMIC_SUM };
enum class PaddingMode : uint8_t { Normal, Compact };
enum class DataCopyMVType : uint8_t { UB_TO_OUT, OUT_TO_UB };
enum class PipeMode : uint8_t { SCALAR_MODE, MTE3_MODE };
enum class MaskMode : uint8_t { NORMAL, COUNTER };
enum class RoundMode : uint8_t {
    CAST_NONE,
    CAST_RINT,
    CAST_FLOOR,
    CAST_CEIL,
    CAST_ROUND,
    CAST_TRUNC,
    CAST_ODD,
    CAST_EVEN = CAST_RINT,
    CAST_ZERO = CAST_TRUNC,
    UNKNOWN = 255
};
enum class SaturationMode : uint8_t { FLOAT = 48, FLOAT8 = 50, INT = 53, CAST = 59 };  // their bits in CTRL
enum class SortType { RADIX_SORT, MERGE_SORT };
enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };
enum class ReduceType : uint8_t { SUM, MAX, MIN };
enum class ReduceOrder : uint8_t { ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_VALUE, ORDER_ONLY_INDEX };

constexpr uint16_t ONE_BLK_SIZE = 32, ONE_BLOCK_SIZE = 32, DEFAULT_C0_SIZE = 32;
constexpr uint8_t DEFAULT_BLK_NUM = 8, DEFAULT_BLK_STRIDE = 1, DEFAULT_REPEAT_STRIDE = 8;
constexpr uint8_t HALF_DEFAULT_REPEAT_STRIDE = 4, ONE_FOURTH_DEFAULT_REPEAT_STRIDE = 2, ONE_BYTE_BIT_SIZE = 8;
constexpr uint8_t B8_BYTE_SIZE = 1, B16_BYTE_SIZE = 2, B32_BYTE_SIZE = 4, B64_BYTE_SIZE = 8;
constexpr uint8_t B16_DATA_NUM_PER_BLOCK = 16, B32_DATA_NUM_PER_BLOCK = 8, ONE_BLK_HALF_NUM = 16, ONE_BLK_FLOAT_NUM = 8;
constexpr int32_t B16_DATA_NUM_PER_REPEAT = 128, B32_DATA_NUM_PER_REPEAT = 64, ONE_REPEAT_BYTE_SIZE = 256;
constexpr int32_t ONE_REPEAT_HALF_SIZE = 128, ONE_REPEAT_FLOAT_SIZE = 64, BLOCK_CUBE = 16;
constexpr int32_t MAX_REPEAT_TIMES = 255, NCHW_CONV_ADDR_LIST_SIZE = 16, K_MAX_DIM = 8;
constexpr uint32_t BRCB_BROADCAST_NUMBER = 8, MRG_SORT_ELEMENT_LEN = 4;
constexpr uint32_t TOTAL_UB_SIZE = ASC_UB_SIZE, VECTOR_REG_WIDTH = 256;
constexpr uint64_t FULL_MASK = ~uint64_t(0), MASK_PLACEHOLDER = 0, MASK_PLACEHOLDER_LIST[2] = {};

constexpr int16_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }
constexpr uint32_t GetUBSizeInBytes() { return ASC_UB_SIZE; }
constexpr uint32_t GetVecLen() { return VECTOR_REG_WIDTH; }
constexpr uint32_t DivCeil(uint32_t a, uint32_t b) { return (a + b - 1) / b; }
constexpr uint32_t AlignUp(uint32_t a, uint32_t b) { return DivCeil(a, b) * b; }
constexpr uint32_t ConstCeil(uint32_t a, uint32_t b) { return DivCeil(a, b); }
constexpr uint32_t Ceil(uint32_t a, uint32_t b) { return DivCeil(a, b); }
constexpr int32_t CeilDivision(int32_t a, int32_t b) { return b == 0 ? 0 : (a + b - 1) / b; }

template <class A, class B> struct IsSameType : std::is_same<A, B> {};
template <bool first, class A, class B> struct Conditional : std::conditional<first, A, B> {};
template <class T, class... Options> constexpr bool SupportType() { return (gpuasc::same<T, Options> || ...); }
template <class T> using PrimT = T;

namespace Std {
using namespace std;
}

}  // namespace AscendC
