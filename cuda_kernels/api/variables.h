// A mutable `__gm__` variable, or a static in device code, lives in GM: each Device has a region for it.
// gpuasc/source/variables.py wraps every use in in_gm. The compiler's own copy, the image, only holds the initial
// value.
#pragma once

#include "cuda_kernels/core/access.h"

namespace gpuasc {

constexpr uint64_t variable_key(const char* text, uint64_t hash = 0xcbf29ce484222325) {
    for (; *text != 0; ++text) hash = (hash ^ uint8_t(*text)) * 0x100000001b3;
    return hash | 1;
}

#ifndef __CUDACC_RTC__
// The head of a list of the variables that this library uses, which is complete once it has been loaded.
extern "C" {
__attribute__((visibility("protected"), weak)) const Variable* gpuasc_variables = nullptr;
}

template <auto* image, uint64_t key, int... name> struct Listed {
    static constexpr char text[] = {char(name)..., 0};
    static inline Variable entry = {nullptr, key, text,
                                    const_cast<const void*>(static_cast<const volatile void*>(image)), sizeof *image};
    static inline const bool done = (entry.next = gpuasc_variables, gpuasc_variables = &entry);
};
#endif

// `used` is whatever the variable's name means at the place of use, which may be something else of that name.
template <auto* image, uint64_t key, int... name, class T> GPUASC_INLINE constexpr T&& in_gm(T&& used) {
    if constexpr (same<T, decltype(*image)>) {
#ifndef __CUDACC_RTC__
        (void)Listed<image, key, name...>::done;
#endif
        for (uint64_t i = 0; &used == image && i < launch().region_count; ++i) {
            const Region& region = launch().regions[i];
            if (region.variable == key) return *reinterpret_cast<decltype(image)>(region.base);
        }
    }
    return static_cast<T&&>(used);
}

}  // namespace gpuasc
