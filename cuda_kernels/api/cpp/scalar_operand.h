// The vector calls on a tensor and a scalar. On some chips the scalar may come first, or be a tensor's element.
#pragma once

#include "cuda_kernels/api/cpp/elementwise.h"

namespace gpuasc {

template <class T> constexpr bool is_tensor = false;
template <class T> constexpr bool is_tensor<AscendC::LocalTensor<T>> = true;

template <class T, class Scalar> GPUASC_INLINE Operand scalar_operand(const Scalar& value) {
    if constexpr (is_tensor<Scalar>) return {Operand::single, along<T>(value).type, 0, 0, value.span, 0};
    else return given(static_cast<T>(value));
}

// Of two tensors, `index` says which stands for a scalar. Without strides, the other is contiguous.
template <Operation op, class T, int index, class A, class B>
GPUASC_INLINE void with_scalar(const AscendC::LocalTensor<T>& dst, const A& a, const B& b,
                               const AscendC::UnaryRepeatParams* p, const Lanes& lanes, Site site) {
    static_assert(GPUASC_CHIP_FLEXIBLE_SCALARS || (is_tensor<A> && !is_tensor<B>),
                  GPUASC_CHIP_LACKS "on " GPUASC_CHIP_NAME " this call takes a tensor and then a scalar");
    static_assert(same<A, AscendC::LocalTensor<T>> || same<B, AscendC::LocalTensor<T>>,
                  "this call needs a source tensor of the same type as its destination");
    const Operand to = p ? across(dst, p->dstBlkStride, p->dstRepStride) : along(dst);
    if constexpr (!is_tensor<A> || (is_tensor<B> && index == 0)) {
        const Operand from = p ? across<T>(b, p->srcBlkStride, p->srcRepStride) : along<T>(b);
        lanewise<op, T>(to, scalar_operand<T>(a), from, {}, lanes, site);
    } else {
        const Operand from = p ? across<T>(a, p->srcBlkStride, p->srcRepStride) : along<T>(a);
        lanewise<op, T>(to, from, scalar_operand<T>(b), {}, lanes, site);
    }
}

}  // namespace gpuasc

#define GPUASC_EITHER_SIDE_HEADER                                                                              \
    template <class = BinaryDefaultType, bool sets = true, const BinaryConfig& config = DEFAULT_BINARY_CONFIG, \
              class T, class A, class B>
#define GPUASC_EITHER_SIDE(Name, op)                                                                                \
    GPUASC_EITHER_SIDE_HEADER GPUASC_INLINE void Name(GPUASC_TENSOR dst, const A& a, const B& b, int64_t count,     \
                                                      GPUASC_SITE) {                                                \
        gpuasc::with_scalar<gpuasc::Operation::op, T, config.scalarTensorIndex>(dst, a, b, nullptr,                 \
                                                                                GPUASC_BY_COUNT(T), site);          \
    }                                                                                                               \
    GPUASC_EITHER_SIDE_HEADER GPUASC_INLINE void Name(GPUASC_TENSOR dst, const A& a, const B& b, gpuasc::Mask mask, \
                                                      int64_t repeats, const UnaryRepeatParams& p, GPUASC_SITE) {   \
        gpuasc::with_scalar<gpuasc::Operation::op, T, config.scalarTensorIndex>(dst, a, b, &p, GPUASC_BY_MASK(T),   \
                                                                                site);                              \
    }                                                                                                               \
    GPUASC_ADDRESSABLE(Name)

namespace AscendC {

GPUASC_EITHER_SIDE(Adds, add)
GPUASC_EITHER_SIDE(Subs, sub)
GPUASC_EITHER_SIDE(Muls, mul)
GPUASC_EITHER_SIDE(Divs, div)
GPUASC_EITHER_SIDE(Maxs, max)
GPUASC_EITHER_SIDE(Mins, min)
GPUASC_EITHER_SIDE(Ands, bit_and)
GPUASC_EITHER_SIDE(Ors, bit_or)

template <class T> GPUASC_INLINE void Duplicate(GPUASC_TENSOR dst, GPUASC_TENSOR src, int64_t count, GPUASC_SITE) {
    static_assert(GPUASC_CHIP_FLEXIBLE_SCALARS || sizeof(T) == 0,
                  GPUASC_CHIP_LACKS "on " GPUASC_CHIP_NAME " Duplicate takes a scalar");
    gpuasc::lanewise<gpuasc::Operation::copy, T>(gpuasc::along(dst), gpuasc::scalar_operand<T>(src), {}, {},
                                                 gpuasc::counted_lanes(true, count, gpuasc::lanes_of<T>, site), site);
}

}  // namespace AscendC
