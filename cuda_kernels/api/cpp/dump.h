// DumpTensor, which prints through the log of printf.
#pragma once

#include "cuda_kernels/api/cpp/tensor.h"

namespace gpuasc {

// Like the vendor's, it waits for the core's earlier work. Its reads are left out of the trace.
template <class T>
GPUASC_NOINLINE void dump(const char* start, const char* position, uint32_t tag, uint32_t count, Site site) {
    static_assert(is_float<T> || std::is_integral_v<T>, "unsupported: DumpTensor on this element type");
    asc_sync(site);
    print("DumpTensor: desc=%u, position=%s, dump_size=%u\n[", tag, position, count);
    for (uint32_t i = 0; i < count; ++i) {
        const T value = bit_cast<T>(reinterpret_cast<const volatile Bits<T>*>(start)[i]);
        print(is_float<T> ? "%s%f" : std::is_signed_v<T> ? "%s%ld" : "%s%lu", i ? ", " : "", value);
    }
    print("]\n");
}

}  // namespace gpuasc

namespace AscendC {

template <class T> GPUASC_INLINE void DumpTensor(const LocalTensor<T>& ub, uint32_t tag, uint32_t count, GPUASC_SITE) {
    gpuasc::dump<T>(ub.span.own(0, count * sizeof(T), site), "UB", tag, count, site);
}

template <class T> GPUASC_INLINE void DumpTensor(const GlobalTensor<T>& gm, uint32_t tag, uint32_t count, GPUASC_SITE) {
    const auto bytes = gm.template ReinterpretCast<uint8_t>().element(0, site);
    gpuasc::dump<T>(bytes.bytes(count * sizeof(T), site), "GM", tag, count, site);
}

}  // namespace AscendC
