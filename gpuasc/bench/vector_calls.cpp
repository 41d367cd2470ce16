// The vector calls that vector_cells.py times. One core makes one of them again and again, on tiles that stay in UB.
#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t TILE = 8192;  // elements

// In the order of CALLS in vector_cells.py.
enum Call {
    ADD,
    ADD_BY_MASK,
    SUB,
    MUL,
    MAX,
    ADDS,
    MULS,
    ABS,
    DUPLICATE,
    COMPARE,
    SELECT,
    CAST,
    REDUCE_SUM,
    REDUCE_MAX,
    DIV,
    SQRT,
    EXP,
    LN
};

template <class T, class Other>
__aicore__ inline void Once(int call, const LocalTensor<T>& out, const LocalTensor<T>& a, const LocalTensor<T>& b,
                            const LocalTensor<uint8_t>& choice, T scalar) {
    constexpr uint64_t lanes = 256 / sizeof(T);
    switch (call) {
        case ADD: return Add(out, a, b, TILE);
        case ADD_BY_MASK: return Add(out, a, b, lanes, TILE / lanes, {1, 1, 1, 8, 8, 8});
        case SUB: return Sub(out, a, b, TILE);
        case MUL: return Mul(out, a, b, TILE);
        case MAX: return Max(out, a, b, TILE);
        case ADDS: return Adds(out, a, scalar, TILE);
        case MULS: return Muls(out, a, scalar, TILE);
        case ABS: return Abs(out, a, TILE);
        case DUPLICATE: return Duplicate(out, scalar, TILE);
        case COMPARE: return Compare(out.template ReinterpretCast<uint8_t>(), a, b, CMPMODE::LT, TILE);
        case SELECT: return Select(out, choice, a, b, SELMODE::VSEL_TENSOR_TENSOR_MODE, TILE);
        case CAST: return Cast(out.template ReinterpretCast<Other>(), a, RoundMode::CAST_NONE, TILE);
        case REDUCE_SUM: return ReduceSum(out, a, b, TILE);
        case REDUCE_MAX: return ReduceMax(out, a, b, TILE);
    }
    if constexpr (!IsSameType<T, int32_t>::value) {
        switch (call) {
            case DIV: return Div(out, a, b, TILE);
            case SQRT: return Sqrt(out, a, TILE);
            case EXP: return Exp(out, a, TILE);
            case LN: return Ln(out, a, TILE);
        }
    }
}

// `x` holds two tiles. The operands alternate, so that every call changes UB, as it would in an operator.
template <class T, class Other> __aicore__ inline void Rounds(int call, int rounds, GM_ADDR x, GM_ADDR y) {
    LocalMemAllocator<> ub;
    LocalTensor<T> tiles = ub.Alloc<T, 2 * TILE>(), first = tiles, second = tiles[TILE];
    LocalTensor<uint8_t> result = ub.Alloc<uint8_t, 4 * TILE>(), choice = ub.Alloc<uint8_t, TILE / 8>();
    LocalTensor<T> out = result.ReinterpretCast<T>();
    GlobalTensor<T> xGm;
    GlobalTensor<uint8_t> yGm;
    xGm.SetGlobalBuffer((__gm__ T*)x);
    yGm.SetGlobalBuffer(y);
    DataCopy(tiles, xGm, 2 * TILE);
    PipeBarrier<PIPE_ALL>();
    Compare(choice, first, second, CMPMODE::LT, TILE);
    const T two = 2, three = 3;
    for (int round = 0; round < rounds; round += 2) {
        Once<T, Other>(call, out, second, second, choice, two);
        Once<T, Other>(call, out, first, second, choice, three);
    }
    PipeBarrier<PIPE_ALL>();
    DataCopy(yGm, result, 4 * TILE);
}

// `type` is in the order of DTYPES in vector_cells.py.
__global__ __aicore__ void vector_calls(int type, int call, int rounds, GM_ADDR x, GM_ADDR y) {
    if (type == 0) Rounds<half, float>(call, rounds, x, y);
    if (type == 1) Rounds<bfloat16_t, float>(call, rounds, x, y);
    if (type == 2) Rounds<float, half>(call, rounds, x, y);
    if (type == 3) Rounds<int32_t, float>(call, rounds, x, y);
}
