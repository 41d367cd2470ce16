// The common vector calls, on contiguous elements or in repeats of eight 32-byte blocks.
#pragma once

#include "cuda_kernels/api/c/sync.h"
#include "cuda_kernels/core/vector/contiguous.h"

namespace gpuasc {

template <class T> struct Exactly {
    using type = T;
};

template <class T> GPUASC_INLINE T* ub_elements(const T* p, int64_t count, Site site) {
    char* const start = bound<Space::ub>(p, site).bytes(count * sizeof(T), site);
    require_ub_block(start, site);
    return reinterpret_cast<T*>(start);
}

// A null source stands for `scalar`.
template <Vector op, class T>
GPUASC_INLINE void contiguous_vector(T* dst, const T* a, const T* b, T scalar, int64_t count, Site site) {
    static_assert(
        op == Vector::duplicate ? sizeof(T) == 2 || sizeof(T) == 4 : is_vector_type<T>,
        "unsupported: vector arithmetic takes half, float, int16_t and int32_t; duplicate any 16- or 32-bit type");
    require_range("count", count, 0, 0xffffffff, site);
    if (count == 0) return;
    T* const to = ub_elements(dst, count, site);
    const Call call(false);
    if (a) trace_vector_read(a, count * sizeof(T), site);
    if (b) trace_vector_read(b, count * sizeof(T), site);
    if constexpr (op == Vector::duplicate) {
        compute<op>(word_at(to), word_at(to), word_at(to), bits(scalar), count);
    } else {
        compute<op>(to, ub_elements(a, count, site), b ? ub_elements(b, count, site) : nullptr, scalar, count);
    }
    trace_vector_write(to, count * sizeof(T), count, site);
    tick(site);
}

// In blocks.
template <class T> struct Strided {
    const T* start;
    int64_t block_stride, repeat_stride;

    GPUASC_INLINE T* block(int64_t repeat, int number) const {
        return start ? const_cast<T*>(start) + (repeat * repeat_stride + number * block_stride) * (ub_block / sizeof(T))
                     : nullptr;
    }
};

template <Vector op, class T>
GPUASC_INLINE void repeated_vector(Strided<T> dst, Strided<T> a, Strided<T> b, T scalar, int64_t repeats, Site site) {
    require_range("repeat", repeats, 0, 255, site);
    const Call call(false);
    for (int64_t repeat = 0; repeat < repeats; ++repeat) {
        for (int i = 0; i < 8; ++i) {
            contiguous_vector<op, T>(dst.block(repeat, i), a.block(repeat, i), b.block(repeat, i), scalar,
                                     ub_block / sizeof(T), site);
        }
    }
}

}  // namespace gpuasc

#define GPUASC_VECTOR_CALL template <class T> GPUASC_INLINE void
#define GPUASC_SCALAR typename gpuasc::Exactly<T>::type value

#define GPUASC_CONTIGUOUS_CALLS(op, suffix, syncs)                                                                  \
    GPUASC_VECTOR_CALL asc_##op##suffix(T* dst, const T* src0, const T* src1, int64_t count, GPUASC_SITE) {         \
        gpuasc::contiguous_vector<gpuasc::Vector::op, T>(dst, src0, src1, T(), count, site);                        \
        if (syncs) asc_sync(site);                                                                                  \
    }                                                                                                               \
    GPUASC_VECTOR_CALL asc_##op##_scalar##suffix(T* dst, const T* src, GPUASC_SCALAR, int64_t count, GPUASC_SITE) { \
        gpuasc::contiguous_vector<gpuasc::Vector::op, T>(dst, src, nullptr, value, count, site);                    \
        if (syncs) asc_sync(site);                                                                                  \
    }

#define GPUASC_VECTOR_CALLS(op)                                                                                        \
    GPUASC_CONTIGUOUS_CALLS(op, , false)                                                                               \
    GPUASC_CONTIGUOUS_CALLS(op, _sync, true)                                                                           \
    GPUASC_VECTOR_CALL asc_##op(T* dst, const T* src0, const T* src1, int64_t repeat, uint8_t dst_block,               \
                                uint8_t src0_block, uint8_t src1_block, uint8_t dst_repeat, uint8_t src0_repeat,       \
                                uint8_t src1_repeat, GPUASC_SITE) {                                                    \
        gpuasc::repeated_vector<gpuasc::Vector::op, T>({dst, dst_block, dst_repeat}, {src0, src0_block, src0_repeat},  \
                                                       {src1, src1_block, src1_repeat}, T(), repeat, site);            \
    }                                                                                                                  \
    GPUASC_VECTOR_CALL asc_##op##_scalar(T* dst, const T* src, GPUASC_SCALAR, int64_t repeat, uint16_t dst_block,      \
                                         uint16_t src_block, uint16_t dst_repeat, uint16_t src_repeat, GPUASC_SITE) {  \
        gpuasc::repeated_vector<gpuasc::Vector::op, T>({dst, dst_block, dst_repeat}, {src, src_block, src_repeat}, {}, \
                                                       value, repeat, site);                                           \
    }

GPUASC_VECTOR_CALLS(add)
GPUASC_VECTOR_CALLS(sub)
GPUASC_VECTOR_CALLS(mul)
GPUASC_VECTOR_CALLS(max)
GPUASC_VECTOR_CALLS(min)

GPUASC_VECTOR_CALL asc_duplicate(T* dst, GPUASC_SCALAR, int64_t count, GPUASC_SITE) {
    gpuasc::contiguous_vector<gpuasc::Vector::duplicate, T>(dst, nullptr, nullptr, value, count, site);
}

GPUASC_VECTOR_CALL asc_duplicate_sync(T* dst, GPUASC_SCALAR, int64_t count, GPUASC_SITE) {
    asc_duplicate(dst, value, count, site), asc_sync(site);
}

GPUASC_VECTOR_CALL asc_duplicate(T* dst, GPUASC_SCALAR, int64_t repeat, uint16_t dst_block, uint16_t dst_repeat,
                                 GPUASC_SITE) {
    gpuasc::repeated_vector<gpuasc::Vector::duplicate, T>({dst, dst_block, dst_repeat}, {}, {}, value, repeat, site);
}
