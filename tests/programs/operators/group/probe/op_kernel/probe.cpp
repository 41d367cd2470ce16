// Gives back what it finds in its tiling and its arguments.
#include "kernel_operator.h"
#include "kernel_operator_list_tensor_intf.h"

extern "C" __global__ __aicore__ void probe(GM_ADDR x, GM_ADDR bias, GM_ADDR length, GM_ADDR parts, GM_ADDR seen,
                                            GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    GET_TILING_DATA(data, tiling);
    if (AscendC::GetBlockIdx() != 0) return;
    __gm__ int64_t* out = (__gm__ int64_t*)seen;
    if (TILING_KEY_IS(10)) {
        const Inner& inner = data.inner;
        out[0] = sizeof data, out[1] = inner.small, out[2] = data.axes[1], out[3] = data.corner;
        out[4] = bias == nullptr, out[5] = sizeof(DTYPE_Y), out[6] = AscendC::GetBlockNum(), out[7] = 0;
        workspace[99] = 1;
        AscendC::ListTensorDesc list(parts);
        for (int i = 0; i < data.parts; ++i) {
            uint64_t shape[1];
            AscendC::TensorDesc<int32_t> part;
            part.SetShapeAddr(shape);
            list.GetDesc(part, i);
            out[7] += list.GetDataPtr<int32_t>(i)[part.GetShape(0) - 1];
        }
    } else if (TILING_KEY_IS(11)) {
        out[0] = 0;
    }
}
