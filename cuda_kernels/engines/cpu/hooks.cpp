// Linked into users' kernels, which are built with -fsanitize=thread but without its library. The compiler then calls
// these functions before each plain access, so `p[i]` is checked and is a switch point.
#define GPUASC_LOADED 1
#include "cuda_kernels/core/notices.h"
#include "cuda_kernels/engines/cpu/loops.h"
#include "cuda_kernels/engines/cpu/tile_calls.h"

extern "C" __attribute__((visibility("hidden"))) const char __ehdr_start[], _end[];  // of this library
extern "C" __attribute__((visibility("hidden"), weak)) const char __start_gpuasc_runtime[], __stop_gpuasc_runtime[];

namespace gpuasc {

void poison_ub(char* memory, uint64_t bytes) {
    spread(bytes / 8, [words = reinterpret_cast<uint64_t*>(memory)](int64_t i) { words[i] = 0x7ffa7ffa7ffa7ffa; });
    core().ub_used = uint32_t(memory + bytes - ub_start());
}

namespace {

bool within(const char* address, size_t size, const void* start, const void* end) {
    return address >= start && address <= end && size <= size_t(static_cast<const char*>(end) - address);
}

template <Space space, class U> void check(char* address, size_t size, Site site) {
    if (size == sizeof(U)) bound<space>(reinterpret_cast<U*>(address), site).element(site);
    else bound<space>(address, site).bytes(size, site);
}

template <bool writes> GPUASC_INLINE void follow(const char* address, size_t size, Site site) {
    if (writes) GPUASC_FOLLOW(write, address, size, site);
    else GPUASC_FOLLOW(read, address, size, site);
}

// Where threads take turns. In code with warp calls, the lanes of a warp make a volatile access together.
GPUASC_INLINE void step_thread(Core& me, bool is_volatile, Site site) {
    if (tracing()) settle_store(*launch().trace);
    me.site = site;
    if (is_volatile && me.threads->job.has_warp_calls) me.threads->meet(0, __builtin_frame_address(0));
    else if (--me.thread_steps <= 0) me.scheduler->yield(me);
}

template <class U, bool writes>
__attribute__((noinline)) void full_access(const void* place, size_t size, void* caller, Core* me, bool is_volatile) {
    char* const address = static_cast<char*>(const_cast<void*>(place));
    if (caller >= __start_gpuasc_runtime && caller < __stop_gpuasc_runtime) return;
    if (size == 0 || within(address, size, me->stack, me + !writes)) return;
    const Site site = code_site(caller);
    if (me->thread) {
        step_thread(*me, is_volatile, site);
        Region& recent = me->threads->recent_at(uintptr_t(caller));
        if (!holds_element(recent, address, sizeof(U))) recent = array_for_thread(address);
    }
    const uint8_t flags = is_volatile ? Flag::is_volatile : 0;
    const Call call(place == me->tensors.referenced[0] || place == me->tensors.referenced[1]);
    if (uintptr_t(address) - uintptr_t(me->ub_zone.base) < me->ub_zone.bytes) {
        check<Space::ub, U>(address, size, site);
        use_ub(address + size);
        GPUASC_FOLLOW(use_pointer, address, size, site);
        follow<writes>(address, size, site);
        trace_ub(writes ? Kind::ub_write : Kind::ub_read, scalar_pipe, address, size, site, 0, flags);
    } else if (!within(address, size, __ehdr_start, _end) &&
               !within(address, size, me->arguments, me->arguments + launch().argument_bytes)) {
        check<Space::gm, U>(address, size, site);
        if (tracing()) settle_store(*launch().trace);
        switch_point(site);
        follow<writes>(address, size, site);
        if (tracing())
            record(writes ? Kind::store : Kind::load, scalar_pipe, site, {uint64_t(address), size, 0, 0, 0, 0, flags});
        for (size_t at = 0; !writes && at < size && watching(); at += sizeof(U))
            read_gm<false>(reinterpret_cast<U*>(address + at));
    } else if (writes && within(address, size, __ehdr_start, _end)) {
        notice(Notice::write_to_library, 0, site);
    }
    if (writes && watching()) changed();  // a hook is not told the value
}

template <class U, bool writes, bool is_volatile = false>
GPUASC_INLINE void access(const void* place, size_t size, void* caller) {
    Core* const me = running_or_null();
    if (me == nullptr) return;
    if (!is_volatile && size == sizeof(U) && me->thread) {  // most accesses of threads end here
        if (uintptr_t(place) - uintptr_t(me->stack) < thread_stack_bytes) return;
        auto& recent = me->threads->recent_at(uintptr_t(caller));
        // A thread's loop strides over the elements of all the others, too far for the processor to follow.
        const uintptr_t stride = uintptr_t(place) - recent.latest_address;
        __builtin_prefetch(reinterpret_cast<const void*>(uintptr_t(place) + 3 * stride));
        recent.latest_address = uintptr_t(place);
        if (holds_element(recent, place, sizeof(U)) && !me->watching && --me->thread_steps > 0) return;
    }
    full_access<U, writes>(place, size, caller, me, is_volatile);
}

}  // namespace
}  // namespace gpuasc

using gpuasc::access;

#define CALLER __builtin_return_address(0)
#define HOOKS(size, U)                                                                                    \
    void __tsan_read##size(void* p) { access<U, false>(p, size, CALLER); }                                \
    void __tsan_write##size(void* p) { access<U, true>(p, size, CALLER); }                                \
    void __tsan_volatile_read##size(void* p) { access<U, false, true>(p, size, CALLER); }                 \
    void __tsan_volatile_write##size(void* p) { access<U, true, true>(p, size, CALLER); }                 \
    void __tsan_unaligned_volatile_read##size(void* p) { access<uint8_t, false, true>(p, size, CALLER); } \
    void __tsan_unaligned_volatile_write##size(void* p) { access<uint8_t, true, true>(p, size, CALLER); } \
    void __tsan_unaligned_read##size(void* p) { access<uint8_t, false>(p, size, CALLER); }                \
    void __tsan_unaligned_write##size(void* p) { access<uint8_t, true>(p, size, CALLER); }

extern "C" {

HOOKS(1, uint8_t)
HOOKS(2, uint16_t)
HOOKS(4, uint32_t)
HOOKS(8, uint64_t)
HOOKS(16, uint8_t)

void __tsan_read_range(void* p, size_t size) { access<uint8_t, false>(p, size, CALLER); }
void __tsan_write_range(void* p, size_t size) { access<uint8_t, true>(p, size, CALLER); }
void __tsan_vptr_read(void*) {}
void __tsan_vptr_update(void*, void*) {}
void __tsan_init() {}

void __tsan_func_exit() {
    if (gpuasc::Core* const me = gpuasc::running_or_null()) --me->depth;
}

void __tsan_func_entry(void* caller) {
    gpuasc::Core* const me = gpuasc::running_or_null();
    if (me == nullptr) return;
    me->callers[me->depth++ % 16] = caller;
    gpuasc::require_stack(*me, __builtin_frame_address(0), gpuasc::code_site(CALLER));
}

void __ubsan_handle_divrem_overflow() { gpuasc::fail(gpuasc::Fault::division_by_zero, gpuasc::code_site(CALLER)); }

// The compiler's descriptions of a subscript that it checks.
struct TypeDescription {
    uint16_t kind, integer;  // of an integer: 1 if it is signed, plus twice the logarithm of its bits
    char name[1];
};
struct Subscript {
    const char* file;
    uint32_t line, column;
    const TypeDescription *array, *index;
};

void __ubsan_handle_out_of_bounds(const Subscript* subscript, uint64_t index) {
    const int bits = 1 << (subscript->index->integer >> 1), spare_bits = bits < 64 ? 64 - bits : 0;
    const int64_t number = subscript->index->integer & 1 ? int64_t(index << spare_bits) >> spare_bits : int64_t(index);
    gpuasc::fail(gpuasc::Fault::array_overrun, gpuasc::code_site(CALLER), subscript->array->name, number);
}

// For a source with the vector types of threads. g++ names a type by the user's alias, so a vector cannot be told from
// another struct. Numbers are checked by their size, in the hooks above.
struct Dereference {
    const char* file;
    uint32_t line, column;
    const TypeDescription* type;
    uint8_t log_alignment;
};

void __ubsan_handle_type_mismatch_v1(const Dereference* use, const char* address) {
    using namespace gpuasc;
    const Core* const me = running_or_null();
    constexpr uint16_t not_a_number = 0xffff;
    if (me == nullptr || use->type->kind != not_a_number) return;
    const bool in_ub = uintptr_t(address) - uintptr_t(me->ub_zone.base) < me->ub_zone.bytes;
    const int64_t offset = address - (in_ub ? ub_near(address) : region_near(address)).base;
    require_multiple("the offset of the vector or struct", offset, 1 << use->log_alignment, code_site(CALLER));
}

void* __real_memmove(void*, const void*, size_t);
void* __real_memset(void*, int, size_t);

void* __wrap_memmove(void* to, const void* from, size_t size) {
    access<uint8_t, false>(from, size, CALLER);
    access<uint8_t, true>(to, size, CALLER);
    return __real_memmove(to, from, size);
}

void* __wrap_memset(void* to, int value, size_t size) {
    access<uint8_t, true>(to, size, CALLER);
    return __real_memset(to, value, size);
}

void* __wrap_memcpy(void*, const void*, size_t) __attribute__((alias("__wrap_memmove")));
void* __tsan_memcpy(void*, const void*, size_t) __attribute__((alias("__wrap_memmove")));
void* __tsan_memmove(void*, const void*, size_t) __attribute__((alias("__wrap_memmove")));
void* __tsan_memset(void*, int, size_t) __attribute__((alias("__wrap_memset")));

__attribute__((visibility("default"))) const void* gpuasc_base() { return __ehdr_start; }
}
