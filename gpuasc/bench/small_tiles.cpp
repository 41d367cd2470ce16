// The kernel that check_stream checks: a long launch with few bytes for each event.
#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t TILE = 64;  // floats

// y = x + 1, through two double-buffered queues. `length` is a multiple of TILE.
__global__ __aicore__ void add_one(__gm__ float* x, __gm__ float* y, uint64_t length) {
    TPipe pipe;
    TQue<TPosition::VECIN, 2> given;
    TQue<TPosition::VECOUT, 2> results;
    pipe.InitBuffer(given, 2, TILE * sizeof(float));
    pipe.InitBuffer(results, 2, TILE * sizeof(float));
    GlobalTensor<float> xGm, yGm;
    xGm.SetGlobalBuffer(x);
    yGm.SetGlobalBuffer(y);
    for (uint64_t at = GetBlockIdx() * TILE; at < length; at += GetBlockNum() * TILE) {
        LocalTensor<float> in = given.AllocTensor<float>();
        DataCopy(in, xGm[at], TILE);
        given.EnQue(in);
        in = given.DeQue<float>();
        LocalTensor<float> out = results.AllocTensor<float>();
        Adds(out, in, 1.0f, TILE);
        results.EnQue(out);
        given.FreeTensor(in);
        out = results.DeQue<float>();
        DataCopy(yGm[at], out, TILE);
        results.FreeTensor(out);
    }
}
