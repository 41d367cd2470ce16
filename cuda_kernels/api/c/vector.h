// The common vector calls, on contiguous elements or in repeats of eight 32-byte blocks.
#pragma once

#include "cuda_kernels/api/c/sync.h"
#include "cuda_kernels/core/vector/vector_unit.h"

namespace gpuasc {

template <class T> struct Exactly {
    using type = T;
};

// A pointer and its strides in blocks. A null one stands for the call's scalar.
template <class T> struct Strided {
    const T* start;
    uint16_t block_stride, repeat_stride;
};

template <class T>
GPUASC_INLINE Operand pointer_operand(Strided<T> x, Element type, T scalar, const Lanes& lanes, Site site) {
    if (!x.start) return {Operand::scalar, type, 0, 0, {}, bits(scalar)};
    Operand operand = {lanes.count < 0 ? Operand::strided : Operand::contiguous, type, x.block_stride, x.repeat_stride};
    char* const start = bound<Space::ub>(x.start, site).bytes(operand.extent(lanes), site);
    require_ub_block(start, site);
    const Region array = ub_near(start);
    operand.span = {array.base, int64_t(array.bytes), start - array.base};
    return operand;
}

template <Operation op, class T>
GPUASC_INLINE void pointer_call(Strided<T> dst, Strided<T> a, Strided<T> b, T scalar, const Lanes& lanes, Site site) {
    constexpr bool fills = op == Operation::copy;
    static_assert(
        fills ? sizeof(T) == 2 || sizeof(T) == 4
              : same<T, half> || same<T, float> || same<T, int16_t> || same<T, int32_t>,
        "unsupported: vector arithmetic takes half, float, int16_t and int32_t; duplicate any 16- or 32-bit type");
    if (lanes.empty()) return;
    constexpr Element type = {fills ? element_code<Bits<T>> : element_code<T>};
    if (!dst.start || !(a.start || fills)) fail(Fault::misuse, site, "this vector call was given a null pointer");
    const Instruction in = {
        op,
        pointer_operand(dst, type, scalar, lanes, site),
        {pointer_operand(a, type, scalar, lanes, site), pointer_operand(b, type, scalar, lanes, site)},
        Rounding::none,
        true};
    if constexpr (fills) execute<op, Bits<T>>(in, lanes, site);
    else execute<op, T>(in, lanes, site);
}

template <Operation op, class T>
GPUASC_INLINE void contiguous_vector(T* dst, const T* a, const T* b, T scalar, int64_t count, Site site) {
    require_range("count", count, 0, 0xffffffff, site);
    pointer_call<op, T>({dst}, {a}, {b}, scalar, {count, 0, {}, lanes_of<T>}, site);
}

template <Operation op, class T>
GPUASC_INLINE void repeated_vector(Strided<T> dst, Strided<T> a, Strided<T> b, T scalar, int64_t repeats, Site site) {
    require_range("repeat", repeats, 0, 255, site);
    pointer_call<op, T>(dst, a, b, scalar, {-1, repeats, {~uint64_t(0), ~uint64_t(0)}, lanes_of<T>}, site);
}

}  // namespace gpuasc

#define GPUASC_VECTOR_CALL template <class T> GPUASC_INLINE void
#define GPUASC_SCALAR typename gpuasc::Exactly<T>::type value

#define GPUASC_CONTIGUOUS_CALLS(op, suffix, syncs)                                                                  \
    GPUASC_VECTOR_CALL asc_##op##suffix(T* dst, const T* src0, const T* src1, int64_t count, GPUASC_SITE) {         \
        gpuasc::contiguous_vector<gpuasc::Operation::op, T>(dst, src0, src1, T(), count, site);                     \
        if (syncs) asc_sync(site);                                                                                  \
    }                                                                                                               \
    GPUASC_VECTOR_CALL asc_##op##_scalar##suffix(T* dst, const T* src, GPUASC_SCALAR, int64_t count, GPUASC_SITE) { \
        gpuasc::contiguous_vector<gpuasc::Operation::op, T>(dst, src, nullptr, value, count, site);                 \
        if (syncs) asc_sync(site);                                                                                  \
    }

#define GPUASC_VECTOR_CALLS(op)                                                                                       \
    GPUASC_CONTIGUOUS_CALLS(op, , false)                                                                              \
    GPUASC_CONTIGUOUS_CALLS(op, _sync, true)                                                                          \
    GPUASC_VECTOR_CALL asc_##op(T* dst, const T* src0, const T* src1, int64_t repeat, uint8_t dst_block,              \
                                uint8_t src0_block, uint8_t src1_block, uint8_t dst_repeat, uint8_t src0_repeat,      \
                                uint8_t src1_repeat, GPUASC_SITE) {                                                   \
        gpuasc::repeated_vector<gpuasc::Operation::op, T>({dst, dst_block, dst_repeat},                               \
                                                          {src0, src0_block, src0_repeat},                            \
                                                          {src1, src1_block, src1_repeat}, T(), repeat, site);        \
    }                                                                                                                 \
    GPUASC_VECTOR_CALL asc_##op##_scalar(T* dst, const T* src, GPUASC_SCALAR, int64_t repeat, uint16_t dst_block,     \
                                         uint16_t src_block, uint16_t dst_repeat, uint16_t src_repeat, GPUASC_SITE) { \
        gpuasc::repeated_vector<gpuasc::Operation::op, T>({dst, dst_block, dst_repeat}, {src, src_block, src_repeat}, \
                                                          {}, value, repeat, site);                                   \
    }

GPUASC_VECTOR_CALLS(add)
GPUASC_VECTOR_CALLS(sub)
GPUASC_VECTOR_CALLS(mul)
GPUASC_VECTOR_CALLS(max)
GPUASC_VECTOR_CALLS(min)

GPUASC_VECTOR_CALL asc_duplicate(T* dst, GPUASC_SCALAR, int64_t count, GPUASC_SITE) {
    gpuasc::contiguous_vector<gpuasc::Operation::copy, T>(dst, nullptr, nullptr, value, count, site);
}

GPUASC_VECTOR_CALL asc_duplicate_sync(T* dst, GPUASC_SCALAR, int64_t count, GPUASC_SITE) {
    asc_duplicate(dst, value, count, site), asc_sync(site);
}

GPUASC_VECTOR_CALL asc_duplicate(T* dst, GPUASC_SCALAR, int64_t repeat, uint16_t dst_block, uint16_t dst_repeat,
                                 GPUASC_SITE) {
    gpuasc::repeated_vector<gpuasc::Operation::copy, T>({dst, dst_block, dst_repeat}, {}, {}, value, repeat, site);
}
