// A vector function is a __VEC_SCOPE__ block or a __simd_vf__ function. All of it is work of the vector pipe, even its
// scalar accesses to UB. Within it, a load can overtake an earlier store unless LocalMemBar is between them.
#pragma once

#include "cuda_kernels/core/access.h"
#include "cuda_kernels/core/notices.h"

namespace gpuasc {

// A variable that lasts as long as the function. The threads of an earlier vf call finish first.
class VectorFunction {
public:
#if GPUASC_TRACES
    GPUASC_INLINE explicit VectorFunction(Site site) {
        finish_threads(site);
        if (!running()) core().tensors.vector_function = this;
    }
    GPUASC_INLINE ~VectorFunction() {
        if (running() == this) core().tensors.vector_function = nullptr;
    }

    // `owner` is the register that was stored. Only the latest ranges are remembered.
    static GPUASC_INLINE void stored(const void* address, int bytes, const void* owner) {
        VectorFunction* const me = running();
        if (!me) return;
        const char* const start = static_cast<const char*>(address);
        for (uint32_t i = 0; i < me->count && i < most_stores; ++i) {
            Store& earlier = me->stores[i];
            if (earlier.owner != owner || start < earlier.start || start > earlier.end) continue;
            if (earlier.end < start + bytes) earlier.end = start + bytes;
            return;
        }
        me->stores[me->count++ % most_stores] = {start, start + bytes, owner};
    }

    // A load's later bytes may be spare lanes, so only its first counts. Accesses through one register keep their
    // order.
    static GPUASC_INLINE void will_load(const void* address, const void* owner, Site site) {
        const VectorFunction* const me = running();
        for (uint32_t i = 0; me && i < me->count && i < most_stores; ++i) {
            const Store& earlier = me->stores[i];
            if (earlier.start <= address && address < earlier.end && earlier.owner != owner)
                return notice(Notice::load_overtakes_store, 0, site);
        }
    }

    static GPUASC_INLINE void finish_stores() {
        if (running()) running()->count = 0;
    }

private:
    static GPUASC_INLINE VectorFunction* running() {
        return static_cast<VectorFunction*>(core().tensors.vector_function);
    }

    static constexpr uint32_t most_stores = 32;
    struct Store {
        const char *start, *end;
        const void* owner;
    } stores[most_stores];
    uint32_t count = 0;
#else
    GPUASC_INLINE explicit VectorFunction(Site site) { finish_threads(site); }
    static GPUASC_INLINE void stored(const void*, int, const void*) {}
    static GPUASC_INLINE void will_load(const void*, const void*, Site) {}
    static GPUASC_INLINE void finish_stores() {}
#endif
};

}  // namespace gpuasc
