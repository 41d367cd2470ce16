// The cores clear y together, meet at a barrier, and add their rows of x to it with atomic copies.
// With -D IDLE_CORES_LEAVE, it has a common bug that only some sizes show.
#include "kernel_operator.h"

using namespace AscendC;

template <class T> class ScatterSum {
public:
    __aicore__ inline ScatterSum(GM_ADDR x, GM_ADDR index, GM_ADDR y, const ScatterSumTilingData& tiling)
        : tiling(tiling) {
        xGm.SetGlobalBuffer((__gm__ T*)x);
        indexGm.SetGlobalBuffer((__gm__ int32_t*)index);
        yGm.SetGlobalBuffer((__gm__ float*)y);
        pipe.InitBuffer(given, 2, tiling.width * sizeof(T));
        pipe.InitBuffer(widened, 2, tiling.width * sizeof(float));
        firstRow = GetBlockIdx() * tiling.rowsPerCore;
        endRow = firstRow + tiling.rowsPerCore < tiling.inputRows ? firstRow + tiling.rowsPerCore : tiling.inputRows;
    }

    __aicore__ inline bool IsIdle() const { return firstRow >= endRow; }

    __aicore__ inline void Clear() {
        for (uint64_t row = GetBlockIdx(); row < tiling.outputRows; row += GetBlockNum()) {
            InitOutput(yGm[row * tiling.width], tiling.width, 0.0f);
        }
    }

    __aicore__ inline void Accumulate() {
        SetAtomicAdd<float>();
        for (uint64_t row = firstRow; row < endRow; ++row) {
            CopyIn(row);
            Widen();
            CopyOut(indexGm.GetValue(row));
        }
        SetAtomicNone();
    }

private:
    __aicore__ inline void CopyIn(uint64_t row) {
        LocalTensor<T> in = given.AllocTensor<T>();
        const DataCopyExtParams bytes(1, tiling.width * sizeof(T), 0, 0, 0);
        DataCopyPad(in, xGm[row * tiling.width], bytes, DataCopyPadExtParams<T>());
        given.EnQue(in);
    }

    __aicore__ inline void Widen() {
        LocalTensor<T> in = given.DeQue<T>();
        LocalTensor<float> out = widened.AllocTensor<float>();
        if constexpr (IsSameType<T, float>::value) {
            Adds(out, in, 0.0f, tiling.width);
        } else {
            Cast(out, in, RoundMode::CAST_NONE, tiling.width);
        }
        widened.EnQue(out);
        given.FreeTensor(in);
    }

    __aicore__ inline void CopyOut(int64_t row) {
        LocalTensor<float> out = widened.DeQue<float>();
        DataCopyPad(yGm[row * tiling.width], out, DataCopyExtParams(1, tiling.width * sizeof(float), 0, 0, 0));
        widened.FreeTensor(out);
    }

    const ScatterSumTilingData& tiling;
    uint64_t firstRow, endRow;
    TPipe pipe;
    TQue<TPosition::VECIN, 1> given;
    TQue<TPosition::VECOUT, 1> widened;
    GlobalTensor<T> xGm;
    GlobalTensor<int32_t> indexGm;
    GlobalTensor<float> yGm;
};

extern "C" __global__ __aicore__ void scatter_sum(GM_ADDR x, GM_ADDR index, GM_ADDR y, GM_ADDR workspace,
                                                  GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    GET_TILING_DATA(data, tiling);
    ScatterSum<DTYPE_X> op(x, index, y, data);
    op.Clear();
    if (TILING_KEY_IS(1)) {  // one core, which waits only for its own clear
        PipeBarrier<PIPE_ALL>();
        op.Accumulate();
    } else if (TILING_KEY_IS(2)) {
#ifdef IDLE_CORES_LEAVE
        if (op.IsIdle()) return;
#endif
        SyncAll();
        op.Accumulate();
    }
}
