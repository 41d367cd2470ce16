// A place in UB that knows the buffer it belongs to.
#pragma once

#include "cuda_kernels/core/access.h"

namespace gpuasc {

struct Span {
    char* start;
    int64_t bytes, at;

    GPUASC_INLINE char* address() const { return start + at; }

    // `count` bytes from `offset` on, which must lie in the buffer.
    GPUASC_INLINE char* own(int64_t offset, int64_t count, Site site) const {
        if (uint64_t(at + offset) > uint64_t(bytes) || count > bytes - at - offset) overrun(offset, count, site);
        return start + at + offset;
    }

    // The same, anywhere in UB. Kernels let a vector call read spare lanes past the end of a buffer.
    GPUASC_INLINE char* any(int64_t offset, int64_t count, Site site) const {
        finish_threads(site);
        const Region ub = ub_array_near(ub_start(), core().ub_arrays, start);
        const int64_t first = start - ub.base + at + offset;
        if (uint64_t(first) > ub.bytes || uint64_t(first + count) > ub.bytes) overrun(offset, count, site);
        use_ub(start + at + offset + count);
        return start + at + offset;
    }

    GPUASC_INLINE void require_aligned(int unit, Site site) const {
        if (start) require_multiple("the UB address", address() - ub_array_near(ub_start(), 1, start).base, unit, site);
    }

    [[noreturn]] GPUASC_INLINE void overrun(int64_t offset, int64_t count, Site site) const {
        if (!start) fail(Fault::misuse, site, "this LocalTensor has no buffer; get it from a TQue or a TBuf first");
        fail(Fault::tensor_overrun, site, "", count, at + offset, bytes);
    }
};

}  // namespace gpuasc
