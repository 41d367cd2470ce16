// printf on a core. It only records its arguments; gpuasc/source/printing.py formats them after the launch.
#pragma once

#include "cuda_kernels/core/access.h"

namespace gpuasc {

// The log's first word counts the bytes asked for. A record is its size, the core, then a kind and a value for
// the format and for each argument; a string's value is its length, and its characters follow, padded to 8.
constexpr uint64_t log_bytes = 4 << 20;

struct Printed {
    uint64_t kind, value;
    const char* text = nullptr;

    GPUASC_INLINE Printed(const char* text) : kind('s'), value(0), text(text ? text : "(null)") {
        while (this->text[value] != 0) ++value;
    }
    GPUASC_INLINE Printed(char* text) : Printed(static_cast<const char*>(text)) {}
    GPUASC_INLINE Printed(decltype(nullptr)) : kind('i'), value(0) {}
    template <class T> GPUASC_INLINE Printed(T* address) : kind('i'), value(uintptr_t(address)) {}

    template <class T> GPUASC_INLINE Printed(T number) : kind(is_float<T> || same<T, double> ? 'f' : 'i') {
        if constexpr (is_float<T> || same<T, double>) value = bits(double(number));
        else value = int64_t(number);
    }

    GPUASC_INLINE uint64_t size() const { return 16 + (text ? (value + 7) / 8 * 8 : 0); }

    GPUASC_INLINE void append(uint64_t*& to) const {
        to[0] = kind, to[1] = value;
        for (uint64_t i = 0; text && i < value; ++i) reinterpret_cast<char*>(to + 2)[i] = text[i];
        to += size() / 8;
    }
};

template <class... Arguments> GPUASC_INLINE void print(const char* format, Arguments... arguments) {
    uint64_t* const log = launch().log;
    if (log == nullptr) return;
    const Printed items[] = {Printed(format), Printed(arguments)...};
    uint64_t size = 16;
    for (const Printed& item : items) size += item.size();
    const uint64_t start = 8 + atomic<Op::add>(log, size);
    if (start + size > log_bytes) return;
    uint64_t* to = log + start / 8 + 2;
    for (const Printed& item : items) item.append(to);
    log[start / 8] = size, log[start / 8 + 1] = core().block;
}

}  // namespace gpuasc
