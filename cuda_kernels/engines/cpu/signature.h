// A kernel's parameters as the compiler sees them, for gpuasc/source/arguments.py.
#pragma once

#include <type_traits>

#include "cuda_kernels/api/loaded.h"

namespace gpuasc {

// kind: a NumPy kind letter, 'E' for bfloat16, or 'V' for anything else.
struct Parameter {
    int32_t is_pointer, kind, bytes;  // of a pointer, the last two describe what it points to
};

template <class T, class = void> constexpr int32_t size_if_known = 0;
template <class T>
constexpr int32_t size_if_known<T, std::enable_if_t<!std::is_void_v<T> && sizeof(T) != 0>> = sizeof(T);

template <class T> constexpr Parameter describe() {
    static_assert(!std::is_reference_v<T>, "a kernel cannot take a reference");
    if constexpr (std::is_pointer_v<T>) {
        constexpr Parameter target = describe<std::remove_cv_t<std::remove_pointer_t<T>>>();
        return {1, target.is_pointer ? 'V' : target.kind, target.bytes};
    } else if constexpr (std::is_enum_v<T>) {
        return describe<std::underlying_type_t<T>>();
    } else {
        const char kind = same<T, bool>                    ? 'b'
                          : same<T, bfloat16_t>            ? 'E'
                          : is_float<T> || same<T, double> ? 'f'
                          : std::is_integral_v<T>          ? (std::is_signed_v<T> ? 'i' : 'u')
                                                           : 'V';
        return {0, kind, size_if_known<T>};
    }
}

template <class... Parameters> struct Signature {
    int32_t count = sizeof...(Parameters);
    Parameter parameters[sizeof...(Parameters) + 1] = {describe<Parameters>()...};
};

template <class... Parameters> constexpr Signature<Parameters...> signature_of(void (*)(Parameters...)) { return {}; }

}  // namespace gpuasc

#define GPUASC_LOADED_ENTRY(number, ...)                                                     \
    GPUASC_NAMED_ENTRY(gpuasc_entry_##number, __VA_ARGS__)                                   \
    extern "C" __attribute__((visibility("default"))) const auto gpuasc_signature_##number = \
        gpuasc::signature_of(__VA_ARGS__);
