// What every engine does with a launch: report a fault, poison memory, and call the kernel with its arguments.
#pragma once

#include "cuda_kernels/core/atomics.h"
#include "gpuasc/spec/abi.h"

namespace gpuasc {

// As a default argument, the caller's place in its source.
GPUASC_TRANSPARENT constexpr Site here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    return {file, line};
}

// A place in compiled code, from a return address. Python looks up its line.
GPUASC_INLINE Site code_site(const void* address) { return {static_cast<const char*>(address), -1}; }

// The state of a core that its calls change.
struct Registers {
    uint64_t flags[2];         // a bit for each pair of pipes and event id
    uint64_t arrived, waited;  // a 4-bit count for each barrier flag id
    uint64_t pad_value;
    uint32_t locks;
    uint8_t mode;  // of atomic copies: the type's code, and the op's from bit 3 up
    uint8_t config;
    bool has_pad_value, saturate;
};

// The last characters of `text` that fit.
template <int size> GPUASC_INLINE void keep_tail(char (&to)[size], const char* text) {
    int length = 0;
    while (text[length] != 0) ++length;
    const int skip = length < size ? 0 : length - size + 1;
    for (int i = skip; i <= length; ++i) to[i - skip] = text[i];
}

struct Details {
    int64_t at[5];
};

// Files a fault in the report, unless it has one already. Returns whether this one was filed.
GPUASC_INLINE bool file(Report& report, Fault fault, int64_t core, Site site, const char* subject, Details details) {
    if (hw::cas<uint32_t>(&report.state, no_report, report_filed) != no_report) return false;
    report.fault = fault;
    report.core = core;
    report.line = site.line < 0 ? int64_t(site.file) : site.line;
    GPUASC_UNROLL
    for (int i = 0; i < 5; ++i) report.details[i] = details.at[i];
    keep_tail(report.subject, subject);
    keep_tail(report.file, site.line < 0 ? "" : site.file);
    return true;
}

constexpr uint64_t poison_word = 0x7ffa7ffa7ffa7ffa;

GPUASC_INLINE void poison(char* memory, uint64_t bytes) {
    for (uint64_t at = 0; at < bytes; at += 16) {
        hw::store_pack(reinterpret_cast<uint64_t*>(memory + at), {{poison_word, poison_word}});
    }
}

// A kernel's arguments lie one after another, each padded to a multiple of 8 bytes.
template <class T> constexpr size_t padded_size = (sizeof(T) + 7) / 8 * 8;

template <class... Rest> struct Unpack {
    template <class Kernel, class... Ready>
    static GPUASC_INLINE void call(Kernel kernel, const char*, Ready&... ready) {
        kernel(ready...);
    }
};

template <class Next, class... Rest> struct Unpack<Next, Rest...> {
    template <class Kernel, class... Ready>
    static GPUASC_INLINE void call(Kernel kernel, const char* bytes, Ready&... ready) {
        union Slot {  // aligned for Next, and constructing nothing
            uint64_t words[padded_size<Next> / 8];
            Next value;
            GPUASC_INLINE Slot() {}
        } slot;
        GPUASC_UNROLL
        for (size_t i = 0; i < padded_size<Next> / 8; ++i) slot.words[i] = reinterpret_cast<const uint64_t*>(bytes)[i];
        Unpack<Rest...>::call(kernel, bytes + padded_size<Next>, ready..., slot.value);
    }
};

template <class... Parameters> GPUASC_INLINE void invoke(void (*kernel)(Parameters...), const char* arguments) {
    Unpack<Parameters...>::call(kernel, arguments);
}

}  // namespace gpuasc
