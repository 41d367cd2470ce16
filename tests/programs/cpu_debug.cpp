// The calls of tikicpulib.h, without GoogleTest, and in the style of a test that includes its kernel.
#ifdef __CCE_KT_TEST__
#include "tikicpulib.h"
#endif
#include <graph/c_types.h>
#include <securec.h>
#define __aicore__

using namespace std;

struct Tiling {
    int32_t* table;  // in another allocation
    int32_t addend;
};

inline void ReadTiling(const uint8_t* from, Tiling* to) { memcpy_s(to, sizeof *to, from, sizeof *to); }

__aicore__ inline int32_t Cores() { return AscendC::GetBlockNum() * AscendC::GetTaskRatio(); }

template <int factor> __global__ __aicore__ void kernel(__gm__ int32_t* out, GM_ADDR tiling) {
    Tiling data;
    ReadTiling(tiling, &data);
    if (AscendC::GetBlockIdx() != 0) return;
    if (TILING_KEY_IS(0)) {
        out[0] = factor * data.table[1] + data.addend, out[1] = Cores();
    } else if (TILING_KEY_IS(1)) {
        NoSuchCall();
    } else if (TILING_KEY_IS(2)) {
        AscendC::TPipe pipe;
        AscendC::TBuf<> unwritten;
        AscendC::GlobalTensor<int32_t> to;
        pipe.InitBuffer(unwritten, 32);
        to.SetGlobalBuffer(out);
        AscendC::DataCopy(to, unwritten.Get<int32_t>(), 8);
    }
}

int main(int, char** words) {
    auto* out = (int32_t*)AscendC::GmAlloc(32);
    auto* tiling = (Tiling*)AscendC::GmAlloc(sizeof(Tiling));
    void* empty = AscendC::GmAlloc(0);
    *tiling = {(int32_t*)AscendC::GmAlloc(20 << 20), 1};
    auto twice = [](int32_t* out, GM_ADDR tiling) { kernel<2>(out, tiling); };
    for (const char step : string(words[1])) {
        if (isdigit(step)) ICPU_SET_TILING_KEY(step - '0');
        if (step == 'v') AscendC::SetKernelMode(KernelMode::AIV_MODE);
        if (step == 'm') AscendC::SetKernelMode(KernelMode::MIX_MODE);
        if (step == 'c') AscendC::SetKernelMode(KernelMode::AIC_MODE);
        if (step == 'f') AscendC::GmFree(empty);
        if (step == '+') tiling->table[1] += 10;
        if (step == 'L') ICPU_RUN_KF(twice, 3, out, (uint8_t*)tiling);
        if (step == 'K') ICPU_RUN_KF((kernel<2>), 3, out, (uint8_t*)tiling);
        if (step == '?') cout << out[0] << " " << out[1] << endl;
    }
}
