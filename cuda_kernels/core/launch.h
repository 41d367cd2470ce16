// What Python, an engine and the cores tell each other. gpuasc/backends/abi.py has the same layouts.
#pragma once

#include "cuda_kernels/core/atomics.h"

namespace gpuasc {

struct Site {
    const char* file;
    int line;
};

// As a default argument, the caller's place in its source.
GPUASC_INLINE constexpr Site here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    return {file, line};
}

// A place in compiled code, from a return address. Python looks up its line.
GPUASC_INLINE Site code_site(const void* address) { return {static_cast<const char*>(address), -1}; }

// In the order of FAULTS in gpuasc/backends/faults.py, which says what the details mean.
enum class Fault : uint32_t {
    out_of_bounds,
    misaligned,
    out_of_range,
    no_such_mode,
    never_notified,
    lock_misused,
    barrier_overrun,
    requirement,
    deadlock,
    timeout,
    assertion,
    unsupported,
    ub_full,
    stack_full,
    division_by_zero,
    crash,
    misuse,
    tensor_overrun,
    no_free_buffer,
};

struct Report {
    enum : uint32_t { empty, filed, cancelled };

    uint32_t state;
    Fault fault;
    int64_t core, line, details[5];
    char subject[128], file[512];
};

struct Shared {
    Report fault;                             // anything but empty stops the cores
    Report warning;                           // the first access to an allocation's slack
    uint64_t queue;                           // how many of the blocks beyond the resident ones have started
    uint64_t progress;                        // changes whenever a core finishes
    uint32_t released[16], arrivals[16][16];  // for each flag id: barriers passed, and arrivals at the next 16
};

struct Region {
    char* base;
    uint64_t bytes;
};

struct Trace;

struct Launch {
    uint64_t cores, resident;
    uint64_t ub_bytes;
    char* ub;  // ub_bytes for each resident core
    Shared* shared;
    const Region* regions;  // the GM that the kernel may use, sorted by address
    uint64_t region_count;
    uint64_t timeout_ns;
    uint64_t saturate;
    uint64_t argument_bytes;
    uint64_t loaded;      // the kernel is a user's C++, which lays out its own UB and may crash
    uint64_t dynamic_ub;  // bytes
    uint64_t slack;       // allocations have the spare bytes of aclrtMalloc, and using them is only a warning
    uint64_t* log;        // for printf, or null
    uint64_t schedule;    // a position in SCHEDULES, in gpuasc/backends/protocol.py
    Trace* trace;         // or null
};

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

// Only the first to come is kept.
GPUASC_INLINE void file(Report& report, Fault fault, int64_t core, Site site, const char* subject, Details details) {
    if (hw::cas<uint32_t>(&report.state, Report::empty, Report::filed) != Report::empty) return;
    report.fault = fault;
    report.core = core;
    report.line = site.line < 0 ? int64_t(site.file) : site.line;
    GPUASC_UNROLL
    for (int i = 0; i < 5; ++i) report.details[i] = details.at[i];
    keep_tail(report.subject, subject);
    keep_tail(report.file, site.line < 0 ? "" : site.file);
}

GPUASC_INLINE void poison(char* memory, uint64_t bytes) {
    constexpr uint64_t pattern = 0x7ffa7ffa7ffa7ffa;
    for (uint64_t at = 0; at < bytes; at += 16) {
        hw::store_pack(reinterpret_cast<uint64_t*>(memory + at), {{pattern, pattern}});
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
