// Calls of the vendor's higher-level library. Each is one instruction here, and leaves its work area as it is.
#pragma once

#include "cuda_kernels/api/cpp/reduce.h"

namespace gpuasc {

template <class T> GPUASC_INLINE Operand given_or_along(const AscendC::LocalTensor<T>& tensor) { return along(tensor); }
template <class T> GPUASC_INLINE Operand given_or_along(Just<T> value) { return given(value); }

// The first `count` elements of each row give one result.
template <Operation op, class T>
GPUASC_INLINE void reduce_rows(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src, uint32_t rows,
                               uint32_t pitch, uint32_t count, Site site) {
    const Call call(true);
    const Lanes lanes = counted_lanes(true, count, lanes_of<T>, site);
    for (uint32_t row = 0; row < rows; ++row) {
        reduce<op, T>({op, Reduction::all_as_tree, Reduction::value, dst[row].span, 0, along(src[row * pitch])}, lanes,
                      site);
    }
}

template <Operation op, class T>
GPUASC_INLINE void reduce_columns(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src, uint32_t rows,
                                  uint32_t pitch, uint32_t count, Site site) {
    const Call call(true);
    const Lanes lanes = counted_lanes(true, count, lanes_of<T>, site);
    execute<Operation::copy, Bits<T>>({Operation::copy, raw(along(dst)), {raw(along(src))}}, lanes, site);
    for (uint32_t row = 1; row < rows; ++row)
        execute<op, T>({op, along(dst), {along(dst), along(src[row * pitch])}}, lanes, site);
}

}  // namespace gpuasc

namespace AscendC {

#define GPUASC_LIBRARY_CALL(Name, ...)                                                                             \
    template <class T, bool = false>                                                                               \
    GPUASC_INLINE void Name(GPUASC_TENSOR dst, GPUASC_TENSOR src, int64_t count, GPUASC_SITE) {                    \
        const gpuasc::Lanes lanes = gpuasc::counted_lanes(true, count, gpuasc::lanes_of<T>, site);                 \
        __VA_ARGS__;                                                                                               \
    }                                                                                                              \
    template <class T, bool = false>                                                                               \
    GPUASC_INLINE void Name(GPUASC_TENSOR dst, GPUASC_TENSOR src, const LocalTensor<uint8_t>& work, int64_t count, \
                            GPUASC_SITE) {                                                                         \
        Name(dst, src, count, site);                                                                               \
        gpuasc::may_overwrite_work_area(work.span, gpuasc::repeat_bytes, dst, count, site);                        \
    }                                                                                                              \
    template <class T, bool = false> GPUASC_INLINE void Name(GPUASC_TENSOR dst, GPUASC_TENSOR src, GPUASC_SITE) {  \
        Name(dst, src, src.GetSize(), site);                                                                       \
    }                                                                                                              \
    template <class T, bool = false>                                                                               \
    GPUASC_INLINE void Name(GPUASC_TENSOR dst, GPUASC_TENSOR src, const LocalTensor<uint8_t>& work, GPUASC_SITE) { \
        Name(dst, src, work, src.GetSize(), site);                                                                 \
    }
#define GPUASC_FUNCTION(Name, op) \
    GPUASC_LIBRARY_CALL(          \
        Name, gpuasc::lanewise<gpuasc::Operation::op, T>(gpuasc::along(dst), gpuasc::along(src), {}, {}, lanes, site))
#define GPUASC_ROUNDING(Name, mode) \
    GPUASC_LIBRARY_CALL(Name,       \
                        gpuasc::convert<T, T>(gpuasc::along(dst), gpuasc::along(src), RoundMode::mode, lanes, site))
GPUASC_FUNCTION(Sign, sign)
GPUASC_FUNCTION(Log, ln)
GPUASC_FUNCTION(Tanh, tanh)
GPUASC_FUNCTION(Sigmoid, sigmoid)
GPUASC_FUNCTION(Silu, silu)
GPUASC_FUNCTION(Sin, sin)
GPUASC_FUNCTION(Cos, cos)
GPUASC_ROUNDING(Floor, CAST_FLOOR)
GPUASC_ROUNDING(Ceil, CAST_CEIL)
GPUASC_ROUNDING(Round, CAST_RINT)
GPUASC_ROUNDING(Trunc, CAST_TRUNC)

// Either operand may be a scalar.
template <class T, bool = false, class A, class B>
GPUASC_INLINE void Power(GPUASC_TENSOR dst, const A& base, const B& exponent, int64_t count, GPUASC_SITE) {
    gpuasc::lanewise<gpuasc::Operation::power, T>(gpuasc::along(dst), gpuasc::given_or_along<T>(base),
                                                  gpuasc::given_or_along<T>(exponent), {},
                                                  gpuasc::counted_lanes(true, count, gpuasc::lanes_of<T>, site), site);
}
template <class T, bool = false, class A, class B>
GPUASC_INLINE void Power(GPUASC_TENSOR dst, const A& base, const B& exponent, const LocalTensor<uint8_t>& work,
                         int64_t count, GPUASC_SITE) {
    Power(dst, base, exponent, count, site);
    gpuasc::may_overwrite_work_area(work.span, gpuasc::repeat_bytes, dst, count, site);
}

#define GPUASC_RANGE(Name)                                                                                 \
    template <class T>                                                                                     \
    GPUASC_INLINE void Name(GPUASC_TENSOR dst, gpuasc::Just<T> first, gpuasc::Just<T> step, int64_t count, \
                            GPUASC_SITE) {                                                                 \
        gpuasc::lanewise<gpuasc::Operation::index, T>(                                                     \
            gpuasc::along(dst), gpuasc::given(first), {}, gpuasc::given(step),                             \
            gpuasc::counted_lanes(true, count, gpuasc::lanes_of<T>, site), site);                          \
    }
GPUASC_RANGE(Arange)
GPUASC_RANGE(ArithProgression)

template <class T, int32_t = -1, bool = false, bool = false>
GPUASC_INLINE void Sum(GPUASC_TENSOR dst, GPUASC_TENSOR src, const SumParams& p, GPUASC_SITE) {
    gpuasc::reduce_rows<gpuasc::Operation::add>(dst, src, p.outter, p.inner, p.n, site);
}
template <class T, int32_t = -1, bool = false, bool = false>
GPUASC_INLINE void Sum(GPUASC_TENSOR dst, GPUASC_TENSOR src, const LocalTensor<uint8_t>& work, const SumParams& p,
                       GPUASC_SITE) {
    Sum(dst, src, p, site);
    const int64_t repeats = (p.n + gpuasc::lanes_of<T> - 1) / gpuasc::lanes_of<T>;
    gpuasc::overwrite_work_area(work.span, gpuasc::work_of_sum<T>(repeats), dst, p.outter, site);
}

// A is the axis that is kept, and R the one that is reduced.
namespace Pattern::Reduce {
struct AR {
    static constexpr int kept = 0;
};
struct RA {
    static constexpr int kept = 1;
};
}  // namespace Pattern::Reduce

#define GPUASC_REDUCE_AXIS(Name, op)                                                                                 \
    template <class T, class Axes, bool reuses_source = false>                                                       \
    GPUASC_INLINE void Name(GPUASC_TENSOR dst, GPUASC_TENSOR src, const uint32_t* shape, bool padded, GPUASC_SITE) { \
        const uint32_t pitch = padded ? gpuasc::whole_blocks(shape[1] * sizeof(T)) / sizeof(T) : shape[1];           \
        if (gpuasc::same<Axes, Pattern::Reduce::AR>)                                                                 \
            gpuasc::reduce_rows<gpuasc::Operation::op>(dst, src, shape[0], pitch, shape[1], site);                   \
        else gpuasc::reduce_columns<gpuasc::Operation::op>(dst, src, shape[0], pitch, shape[1], site);               \
        if (reuses_source)                                                                                           \
            gpuasc::may_overwrite_work_area(src.span, shape[0] * pitch * sizeof(T), dst, shape[Axes::kept], site);   \
    }                                                                                                                \
    template <class T, class Axes, bool reuses_source = false>                                                       \
    GPUASC_INLINE void Name(GPUASC_TENSOR dst, GPUASC_TENSOR src, const LocalTensor<uint8_t>& work,                  \
                            const uint32_t* shape, bool padded, GPUASC_SITE) {                                       \
        Name<T, Axes, reuses_source>(dst, src, shape, padded, site);                                                 \
        const int64_t bytes = gpuasc::work_of_axis<T>(gpuasc::Operation::op, Axes::kept == 0, shape[0], shape[1]);   \
        if (!reuses_source) gpuasc::overwrite_work_area(work.span, bytes, dst, shape[Axes::kept], site);             \
    }
GPUASC_REDUCE_AXIS(ReduceSum, add)
GPUASC_REDUCE_AXIS(ReduceMax, max)
GPUASC_REDUCE_AXIS(ReduceMin, min)

}  // namespace AscendC
