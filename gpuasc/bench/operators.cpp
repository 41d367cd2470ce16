// The operators that operator_cells.py times, written as the vendor's libraries write theirs.
#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t TILE = 8192;  // elements

template <class T> __aicore__ inline GlobalTensor<T> Global(__gm__ T* start) {
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(start);
    return tensor;
}

// Copies `count` elements into the queue's next buffer.
template <class T>
__aicore__ inline void CopyIn(TQue<TPosition::VECIN, 1>& queue, GlobalTensor<T> from, uint32_t count) {
    LocalTensor<T> in = queue.AllocTensor<T>();
    DataCopyPad(in, from, DataCopyExtParams(1, count * sizeof(T), 0, 0, 0), DataCopyPadExtParams<T>());
    queue.EnQue(in);
}

// Copies `count` elements out of the queue's oldest buffer, and frees it.
template <class T>
__aicore__ inline void CopyOut(GlobalTensor<T> to, TQue<TPosition::VECOUT, 1>& queue, uint32_t count) {
    LocalTensor<T> out = queue.DeQue<T>();
    DataCopyPad(to, out, DataCopyExtParams(1, count * sizeof(T), 0, 0, 0));
    queue.FreeTensor(out);
}

// table[index[r]] += scale * grad[r], for every row r.
__global__ __aicore__ void row_scatter(__gm__ half* grad, __gm__ int32_t* index, __gm__ float* table, uint32_t rows,
                                       uint32_t width, float scale) {
    TPipe pipe;
    TQue<TPosition::VECIN, 1> given;
    TQue<TPosition::VECOUT, 1> scaled;
    pipe.InitBuffer(given, 2, width * sizeof(half));
    pipe.InitBuffer(scaled, 2, width * sizeof(float));
    GlobalTensor<half> gradGm = Global(grad);
    GlobalTensor<int32_t> indexGm = Global(index);
    GlobalTensor<float> tableGm = Global(table);
    SetAtomicAdd<float>();
    for (uint64_t row = GetBlockIdx(); row < rows; row += GetBlockNum()) {
        CopyIn(given, gradGm[row * width], width);
        LocalTensor<half> in = given.DeQue<half>();
        LocalTensor<float> out = scaled.AllocTensor<float>();
        Cast(out, in, RoundMode::CAST_NONE, width);
        PipeBarrier<PIPE_V>();
        Muls(out, out, scale, width);
        scaled.EnQue(out);
        given.FreeTensor(in);
        CopyOut(tableGm[indexGm.GetValue(row) * width], scaled, width);
    }
    SetAtomicNone();
}

// total += sum(max(|x|, least) ** 2)
__global__ __aicore__ void norm(__gm__ float* x, __gm__ float* total, uint64_t length, float least) {
    TPipe pipe;
    TQue<TPosition::VECIN, 1> given;
    TQue<TPosition::VECOUT, 1> sums;
    TBuf<TPosition::VECCALC> squares, work;
    pipe.InitBuffer(given, 2, TILE * sizeof(float));
    pipe.InitBuffer(sums, 2, 32);
    pipe.InitBuffer(squares, TILE * sizeof(float));
    pipe.InitBuffer(work, TILE / 64 * sizeof(float));
    GlobalTensor<float> xGm = Global(x), totalGm = Global(total);
    LocalTensor<float> square = squares.Get<float>();
    SetAtomicAdd<float>();
    for (uint64_t at = GetBlockIdx() * TILE; at < length; at += GetBlockNum() * TILE) {
        const uint32_t count = length - at < TILE ? length - at : TILE;
        CopyIn(given, xGm[at], count);
        LocalTensor<float> in = given.DeQue<float>();
        Abs(square, in, count);
        given.FreeTensor(in);
        PipeBarrier<PIPE_V>();
        Maxs(square, square, least, count);
        PipeBarrier<PIPE_V>();
        Mul(square, square, square, count);
        PipeBarrier<PIPE_V>();
        LocalTensor<float> sum = sums.AllocTensor<float>();
        ReduceSum(sum, square, work.Get<float>(), count);
        PipeBarrier<PIPE_V>();
        sums.EnQue(sum);
        CopyOut(totalGm, sums, 1);
    }
    SetAtomicNone();
}

// bins[key] += 1 for every key. Each core counts in UB on the scalar pipe, and adds its counts to GM at the end.
__global__ __aicore__ void scalar_histogram(__gm__ int32_t* keys, __gm__ int32_t* bins, uint64_t length,
                                            uint32_t binCount) {
    TPipe pipe;
    TBuf<TPosition::VECCALC> keyBuffer, countBuffer;
    pipe.InitBuffer(keyBuffer, TILE * sizeof(int32_t));
    pipe.InitBuffer(countBuffer, binCount * sizeof(int32_t));
    GlobalTensor<int32_t> keysGm = Global(keys);
    LocalTensor<int32_t> tile = keyBuffer.Get<int32_t>(), counts = countBuffer.Get<int32_t>();
    Duplicate(counts, 0, binCount);
    SetFlag<HardEvent::V_S>(EVENT_ID0);
    WaitFlag<HardEvent::V_S>(EVENT_ID0);
    for (uint64_t at = GetBlockIdx() * TILE; at < length; at += GetBlockNum() * TILE) {
        const uint32_t count = length - at < TILE ? length - at : TILE;
        DataCopyPad(tile, keysGm[at], DataCopyExtParams(1, count * sizeof(int32_t), 0, 0, 0),
                    DataCopyPadExtParams<int32_t>());
        SetFlag<HardEvent::MTE2_S>(EVENT_ID0);
        WaitFlag<HardEvent::MTE2_S>(EVENT_ID0);
        for (uint32_t i = 0; i < count; ++i) {
            const int32_t key = tile.GetValue(i);
            counts.SetValue(key, counts.GetValue(key) + 1);
        }
        SetFlag<HardEvent::S_MTE2>(EVENT_ID0);
        WaitFlag<HardEvent::S_MTE2>(EVENT_ID0);
    }
    SetFlag<HardEvent::S_MTE3>(EVENT_ID0);
    WaitFlag<HardEvent::S_MTE3>(EVENT_ID0);
    SetAtomicAdd<int32_t>();
    DataCopy(Global(bins), counts, binCount);
    SetAtomicNone();
}

// y = x / (1 + exp(-x)). No two cores touch the same bytes.
__global__ __aicore__ void swish(__gm__ float* x, __gm__ float* y, uint64_t length) {
    TPipe pipe;
    TQue<TPosition::VECIN, 1> given;
    TQue<TPosition::VECOUT, 1> results;
    pipe.InitBuffer(given, 2, TILE * sizeof(float));
    pipe.InitBuffer(results, 2, TILE * sizeof(float));
    GlobalTensor<float> xGm = Global(x), yGm = Global(y);
    for (uint64_t at = GetBlockIdx() * TILE; at < length; at += GetBlockNum() * TILE) {
        const uint32_t count = length - at < TILE ? length - at : TILE;
        CopyIn(given, xGm[at], count);
        LocalTensor<float> in = given.DeQue<float>(), out = results.AllocTensor<float>();
        Muls(out, in, -1.0f, count);
        PipeBarrier<PIPE_V>();
        Exp(out, out, count);
        PipeBarrier<PIPE_V>();
        Adds(out, out, 1.0f, count);
        PipeBarrier<PIPE_V>();
        Div(out, in, out, count);
        results.EnQue(out);
        given.FreeTensor(in);
        CopyOut(yGm[at], results, count);
    }
}

// y = rint(x * (127 / max(|x|))) for one row, in registers.
__simd_vf__ inline void QuantizeRow(__ubuf__ int8_t* y, __ubuf__ float* x, uint32_t width) {
    static constexpr Reg::CastTrait nearest = {Reg::RegLayout::ZERO, Reg::SatMode::SAT, Reg::MaskMergeMode::ZEROING,
                                               RoundMode::CAST_RINT};
    const uint16_t rounds = CeilDivision(width, 64);
    Reg::RegTensor<float> value, largest, scale;
    Reg::RegTensor<int32_t> whole;
    Reg::MaskReg used, all = Reg::CreateMask<float>();
    Reg::Duplicate(largest, 0);
    uint32_t left = width;
    for (uint16_t i = 0; i < rounds; ++i) {
        used = Reg::UpdateMask<float>(left);
        Reg::LoadAlign(value, x + 64 * i);
        Reg::Abs(value, value, used);
        Reg::Max(largest, largest, value, all);
    }
    Reg::ReduceMax(largest, largest, all);
    Reg::Duplicate(largest, largest, all);
    Reg::Duplicate(scale, 127);
    Reg::Div(scale, scale, largest, all);
    left = width;
    for (uint16_t i = 0; i < rounds; ++i) {
        used = Reg::UpdateMask<float>(left);
        Reg::LoadAlign(value, x + 64 * i);
        Reg::Mul(value, value, scale, used);
        Reg::Cast<int32_t, float, nearest>(whole, value, used);
        Reg::StoreAlign<int8_t, Reg::StoreDist::DIST_PACK4_B32>(y + 64 * i, (Reg::RegTensor<int8_t>&)whole, used);
    }
}

// Quantizes each row by its own scale. As a template it is built only when launched, so that the kernels above still
// build for a chip without registers.
template <uint32_t WIDTH>
__global__ __aicore__ void register_quantize(__gm__ float* x, __gm__ int8_t* y, uint32_t rows) {
    constexpr uint32_t TILE_ROWS = TILE / WIDTH;
    TPipe pipe;
    TQue<TPosition::VECIN, 1> given;
    TQue<TPosition::VECOUT, 1> results;
    pipe.InitBuffer(given, 2, TILE * sizeof(float));
    pipe.InitBuffer(results, 2, TILE);
    GlobalTensor<float> xGm = Global(x);
    GlobalTensor<int8_t> yGm = Global(y);
    for (uint64_t first = GetBlockIdx() * TILE_ROWS; first < rows; first += GetBlockNum() * TILE_ROWS) {
        const uint32_t count = (rows - first < TILE_ROWS ? rows - first : TILE_ROWS) * WIDTH;
        CopyIn(given, xGm[first * WIDTH], count);
        LocalTensor<float> in = given.DeQue<float>();
        LocalTensor<int8_t> out = results.AllocTensor<int8_t>();
        for (uint32_t at = 0; at < count; at += WIDTH)
            asc_vf_call<QuantizeRow>((__ubuf__ int8_t*)out.GetPhyAddr() + at, (__ubuf__ float*)in.GetPhyAddr() + at,
                                     WIDTH);
        results.EnQue(out);
        given.FreeTensor(in);
        CopyOut(yGm[first * WIDTH], results, count);
    }
}
