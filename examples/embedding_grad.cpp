// An operator in the style of the vendor's libraries: the gradient of an embedding table.
// table[index[r]] += grad[r], for every row r. test_embedding_grad.py runs it.
#include "kernel_operator.h"

using namespace AscendC;

template <class T> class EmbeddingGrad {
public:
    __aicore__ inline EmbeddingGrad(GM_ADDR grad, GM_ADDR index, GM_ADDR table, const EmbeddingGradTilingData& tiling)
        : tiling(tiling) {
        gradGm.SetGlobalBuffer((__gm__ T*)grad);
        indexGm.SetGlobalBuffer((__gm__ int32_t*)index);
        tableGm.SetGlobalBuffer((__gm__ float*)table);
        pipe.InitBuffer(given, 2, tiling.width * sizeof(T));
        pipe.InitBuffer(widened, 2, tiling.width * sizeof(float));
    }

    __aicore__ inline void Clear() {
        for (uint32_t row = GetBlockIdx(); row < tiling.tableRows; row += GetBlockNum()) {
            InitOutput(tableGm[row * tiling.width], tiling.width, 0.0f);
        }
        SyncAll();  // or a late clear wipes out an early add
    }

    __aicore__ inline void Accumulate() {
        SetAtomicAdd<float>();
        for (uint32_t row = GetBlockIdx(); row < tiling.gradRows; row += GetBlockNum()) {
            CopyIn(row);
            Scale();
            CopyOut(indexGm.GetValue(row));
        }
        SetAtomicNone();
    }

private:
    __aicore__ inline void CopyIn(uint32_t row) {
        LocalTensor<T> in = given.AllocTensor<T>();
        const DataCopyExtParams bytes(1, tiling.width * sizeof(T), 0, 0, 0);
        DataCopyPad(in, gradGm[row * tiling.width], bytes, DataCopyPadExtParams<T>());
        given.EnQue(in);
    }

    __aicore__ inline void Scale() {
        LocalTensor<T> in = given.DeQue<T>();
        LocalTensor<float> out = widened.AllocTensor<float>();
        if constexpr (IsSameType<T, float>::value) {
            Muls(out, in, tiling.scale, tiling.width);
        } else {
            Cast(out, in, RoundMode::CAST_NONE, tiling.width);
            PipeBarrier<PIPE_V>();
            Muls(out, out, tiling.scale, tiling.width);
        }
        widened.EnQue(out);
        given.FreeTensor(in);
    }

    __aicore__ inline void CopyOut(int32_t row) {
        LocalTensor<float> out = widened.DeQue<float>();
        DataCopyPad(tableGm[row * tiling.width], out, DataCopyExtParams(1, tiling.width * sizeof(float), 0, 0, 0));
        widened.FreeTensor(out);
    }

    const EmbeddingGradTilingData& tiling;
    TPipe pipe;
    TQue<TPosition::VECIN, 1> given;
    TQue<TPosition::VECOUT, 1> widened;
    GlobalTensor<T> gradGm;
    GlobalTensor<int32_t> indexGm;
    GlobalTensor<float> tableGm;
};

extern "C" __global__ __aicore__ void embedding_grad(GM_ADDR grad, GM_ADDR index, GM_ADDR table, GM_ADDR workspace,
                                                     GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    GET_TILING_DATA(data, tiling);
    EmbeddingGrad<DTYPE_GRAD> op(grad, index, table, data);
    if (TILING_KEY_IS(1)) {  // a fresh table
        op.Clear();
        op.Accumulate();
    } else if (TILING_KEY_IS(2)) {  // onto what the table holds
        op.Accumulate();
    }
}
