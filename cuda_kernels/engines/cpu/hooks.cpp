// Linked into users' kernels, which are built at -O0 with -fsanitize=thread but without its library. The
// compiler then calls these functions before each plain access, so `p[i]` is checked and is a switch point.
// The parts of the runtime that loop over elements are here too, where they are optimised.
#define GPUASC_LOADED 1
#include "cuda_kernels/core/vector/move_unit.h"
#include "cuda_kernels/core/vector/reduce_unit.h"
#include "cuda_kernels/core/dma.h"
#include "cuda_kernels/core/vector/contiguous.h"

extern "C" __attribute__((visibility("hidden"))) const char __ehdr_start[], _end[];  // of this library
extern "C" __attribute__((visibility("hidden"), weak)) const char __start_gpuasc_runtime[], __stop_gpuasc_runtime[];

namespace gpuasc {

#define COPIES(U)                                        \
    template void copy_in<U>(Ends, const Bursts&, Site); \
    template void copy_out<U>(Ends, const Bursts&, Site);
COPIES(uint8_t)
COPIES(uint16_t)
COPIES(uint32_t)
COPIES(uint64_t)

#define COMPUTE(op, T) template void compute<Vector::op, T>(T*, const T*, const T*, T, int64_t);
#define ARITHMETIC(T) \
    COMPUTE(add, T)   \
    COMPUTE(sub, T)   \
    COMPUTE(mul, T)   \
    COMPUTE(max, T)   \
    COMPUTE(min, T)
ARITHMETIC(half)
ARITHMETIC(float)
ARITHMETIC(int16_t)
ARITHMETIC(int32_t)
COMPUTE(duplicate, uint16_t)
COMPUTE(duplicate, uint32_t)

void poison_ub(char* memory, uint64_t bytes) { poison(memory, bytes); }

namespace {

constexpr int64_t stack_reserve = 24 << 10;  // for the runtime and for signal handlers

bool within(const char* address, size_t size, const void* start, const void* end) {
    return address >= start && address <= end && size <= size_t(static_cast<const char*>(end) - address);
}

template <Space space, class U> void check(char* address, size_t size, Site site) {
    if (size == sizeof(U)) bound<space>(reinterpret_cast<U*>(address), site).element(site);
    else bound<space>(address, site).bytes(size, site);
}

template <class U, bool writes> GPUASC_INLINE void access(const void* place, size_t size, void* caller) {
    char* const address = static_cast<char*>(const_cast<void*>(place));
    Core* const me = running;
    if (caller >= __start_gpuasc_runtime && caller < __stop_gpuasc_runtime) return;
    if (me == nullptr || size == 0 || within(address, size, me->stack, me + !writes)) return;
    const Site site = code_site(caller);
    const Call call(place == me->tensors.referenced[0] || place == me->tensors.referenced[1]);
    if (within(address, 0, me->ub, me->ub + launch().ub_bytes) && launch().ub_bytes != 0) {
        check<Space::ub, U>(address, size, site);
        trace_ub(writes ? Kind::ub_write : Kind::ub_read, scalar_pipe, address, size, site);
    } else if (!within(address, size, __ehdr_start, _end) &&
               !within(address, size, me->arguments, me->arguments + launch().argument_bytes)) {
        check<Space::gm, U>(address, size, site);
        if (tracing()) settle_store(*launch().trace);
        switch_point(site);
        if (tracing()) record(writes ? Kind::store : Kind::load, scalar_pipe, site, {uint64_t(address), size});
        for (size_t at = 0; !writes && at < size && watching(); at += sizeof(U))
            read_gm<false>(reinterpret_cast<U*>(address + at));
    }
    if (writes && watching()) changed();  // a hook is not told the value
}

uint64_t hash(uint64_t state, const void* start, const void* end) {
    for (auto word = static_cast<const uint64_t*>(start); word < end; ++word) {
        state = (state ^ *word) * 0x9e3779b97f4a7c15;
        state ^= state >> 29;
    }
    return state;
}

}  // namespace

// At -O0 all of a core's variables are on its stack. So a loop that comes back to the same stack, with memory
// unchanged, is waiting. Hashing the stack is slow, so a loop is probed at doubling distances.
__attribute__((noinline)) void loop_round(Site site) {
    Core& me = core();
    Probe& probe = me.probe;
    tick(site);
    const auto state = [&, frame = static_cast<void**>(__builtin_frame_address(0))] {
        return hash(hash(0, *frame > frame ? frame + 2 : frame, &me), &me.registers, &me.registers + 1);
    };
    void* const place = __builtin_return_address(0);
    if (probe.place == place && me.watching && me.epoch == probe.epoch && state() == probe.state) {
        park(me, site, 0);
        probe = {};
    }
    if (probe.rounds_left-- != 0) {
        if (probe.rounds_left == probe.distance / 2) me.stop_watching();
        return;
    }
    me.stop_watching();
    me.watching = true;
    const uint32_t distance = probe.distance < 8192 ? 2 * probe.distance + 4 : probe.distance;
    probe = {place, state(), me.epoch, distance, distance};
}

}  // namespace gpuasc

using gpuasc::access;

#define CALLER __builtin_return_address(0)
#define HOOKS(size, U)                                                                     \
    void __tsan_read##size(void* p) { access<U, false>(p, size, CALLER); }                 \
    void __tsan_write##size(void* p) { access<U, true>(p, size, CALLER); }                 \
    void __tsan_unaligned_read##size(void* p) { access<uint8_t, false>(p, size, CALLER); } \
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
    if (gpuasc::running != nullptr) --gpuasc::running->depth;
}

void __tsan_func_entry(void* caller) {
    gpuasc::Core* const me = gpuasc::running;
    if (me == nullptr) return;
    me->callers[me->depth++ % 16] = caller;
    if (static_cast<char*>(__builtin_frame_address(0)) < me->stack + gpuasc::stack_reserve) {
        gpuasc::fail(gpuasc::Fault::stack_full, gpuasc::code_site(CALLER));
    }
}

void __ubsan_handle_divrem_overflow() { gpuasc::fail(gpuasc::Fault::division_by_zero, gpuasc::code_site(CALLER)); }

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
