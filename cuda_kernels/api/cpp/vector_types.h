// gpuasc computes vector calls on more element types than a chip has. These tell the checker of such a call.
#pragma once

#include "cuda_kernels/core/notices.h"
#include "cuda_kernels/core/vector/instruction.h"
#include "gpuasc/spec/chip.h"

namespace gpuasc {

template <class T, int... codes> constexpr bool has_code = ((type_code<T> == codes) || ...);

template <Operation op, class T> GPUASC_INLINE void notice_if_lacked(Site site) {
#define GPUASC_LACKS(name, ...) || (op == Operation::name && !has_code<T, __VA_ARGS__>)
    if constexpr (false GPUASC_CHIP_VECTOR_TYPES(GPUASC_LACKS)) notice(Notice::lacked_type, type_code<T>, site);
#undef GPUASC_LACKS
}

template <Reduction::Group group, class T> GPUASC_INLINE void notice_if_reduction_lacked(Site site) {
#define GPUASC_LACKS(name, ...) || (group == Reduction::name && !has_code<T, __VA_ARGS__>)
    if constexpr (false GPUASC_CHIP_REDUCTIONS(GPUASC_LACKS)) notice(Notice::lacked_type, type_code<T>, site);
#undef GPUASC_LACKS
}

template <class To, class From> GPUASC_INLINE void notice_if_cast_lacked(Site site) {
#define GPUASC_LACKS(source, ...) || (type_code<From> == source && !has_code<To, __VA_ARGS__>)
    if constexpr (!same<To, From> && (false GPUASC_CHIP_CASTS(GPUASC_LACKS)))
        notice(Notice::lacked_cast, type_code<From> << 8 | type_code<To>, site);
#undef GPUASC_LACKS
}

}  // namespace gpuasc
