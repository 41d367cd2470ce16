// total += x and y += x, `times` times. It reads x in whole blocks, so past its end.
#include "../inc/shared.h"
#include "kernel_operator.h"
#include "tally_tiling.h"

using namespace AscendC;
static_assert(FROM_CMAKE && sizeof(DTYPE_TOTAL_REF) == 4);

enum Mistake { NONE, ADDS_THE_SLACK, LEAVES_OUT_A_FLAG, FORGETS_THE_COPY, FORGETS_THE_FLUSH };

template <bool unused, uint32_t times, class T>
__global__ __aicore__ void add_up(GM_ADDR x, GM_ADDR total, GM_ADDR totalOut, GM_ADDR y, GM_ADDR workspace,
                                  GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(TallyTiling);
    GET_TILING_DATA(data, tiling);
    GlobalTensor<T> xGm, totalGm, yGm;
    xGm.SetGlobalBuffer((__gm__ T*)x), totalGm.SetGlobalBuffer((__gm__ T*)totalOut), yGm.SetGlobalBuffer((__gm__ T*)y);
    TPipe pipe;
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, 1024);
    LocalTensor<T> tile = buffer.Get<T>();
    constexpr uint32_t block = BLOCK_BYTES / sizeof(T);
    DataCopy(tile, xGm, (data.count + block - 1) / block * block);
    PipeBarrier<PIPE_ALL>();
    if (data.mistake == LEAVES_OUT_A_FLAG) tile.SetValue(0, 1);
    const uint32_t skip = data.mistake == ADDS_THE_SLACK ? block : 0;
    const DataCopyExtParams bytes(1, (data.count - skip + (skip != 0)) * sizeof(T), 0, 0, 0);
    SetAtomicAdd<T>();
    for (uint32_t i = 0; i < times; ++i) {
        DataCopyPad(totalGm, tile[skip], bytes);
        if (data.mistake != FORGETS_THE_COPY) DataCopyPad(yGm, tile, DataCopyExtParams(1, data.count * sizeof(T), 0, 0, 0));
    }
    SetAtomicNone();
    PipeBarrier<PIPE_ALL>();
    // Its build has no flush at the kernel's end. That loses no result here, unless the dcci is left out.
    *(__gm__ T*)workspace = 1;
    totalGm.SetValue(0, totalGm.GetValue(0));
    if (data.mistake != FORGETS_THE_FLUSH) DataCacheCleanAndInvalid<T, CacheLine::SINGLE_CACHE_LINE>(totalGm);
}
