// Cores on a CPU: one fiber each, run by engines/cpu/engine.cpp.
#pragma once

#include "cuda_kernels/engines/cpu/thread_scheduler.h"

namespace gpuasc {

#ifdef GPUASC_INSTRUMENTED
#define GPUASC_OUTLINE GPUASC_INLINE
#else
#define GPUASC_OUTLINE inline
#endif

inline thread_local Core* running;  // the manual tells users of a debugger this name

// In a shared library a thread_local is slow to look up. So this holds the core that last started or resumed in a
// seeded launch, on any thread. A core lies at the top of its stack, so code that runs just below it is its own.
// Cores on threads clear it, so that it cannot point into their stacks, and do not contend for it.
inline Core* latest;
inline uintptr_t stack_bytes;  // the same for every core that runs this library

GPUASC_INLINE Core* running_or_null() {
    Core* const guess = __atomic_load_n(&latest, __ATOMIC_RELAXED);
    const bool is_mine =
        uintptr_t(guess) - uintptr_t(__builtin_frame_address(0)) < __atomic_load_n(&stack_bytes, __ATOMIC_RELAXED);
    return __builtin_expect(is_mine, true) ? guess : running;
}

GPUASC_INLINE void set_running(Core& me) {
    if (me.running == nullptr) {  // a fiber stays on its thread, so it needs the look-up only once
        me.running = &running;
        __atomic_store_n(&stack_bytes, uintptr_t(&me) - uintptr_t(me.stack), __ATOMIC_RELAXED);
    }
    *me.running = &me;
    if (me.seeded) __atomic_store_n(&latest, &me, __ATOMIC_RELAXED);
    else if (__atomic_load_n(&latest, __ATOMIC_RELAXED)) __atomic_store_n(&latest, nullptr, __ATOMIC_RELAXED);
}

// To any one fiber this never changes, and saying so keeps the look-up out of loops. In return, set_running may be
// called only in functions that are not inlined into a kernel.
__attribute__((const, noinline)) GPUASC_OUTLINE Core& core() noexcept { return *running_or_null(); }

GPUASC_INLINE const Launch& launch() { return *core().launch; }
GPUASC_INLINE char* ub_start() { return core().ub; }

[[noreturn]] __attribute__((cold, noinline)) GPUASC_OUTLINE void fail(Fault fault, Site site, const char* subject = "",
                                                                      int64_t a = 0, int64_t b = 0, int64_t c = 0,
                                                                      int64_t d = 0, int64_t e = 0) {
    file_fault(core(), fault, site, subject, {{a, b, c, d, e}});
    core().scheduler->stop(core());
    __builtin_unreachable();
}

__attribute__((noinline)) GPUASC_OUTLINE void give_way(Core& me, Site site) {
    me.site = site;
    me.scheduler->yield(me);
    set_running(me);
}

__attribute__((noinline)) GPUASC_OUTLINE void park(Core& me, Site site, uint32_t first_word) {
    me.site = site;
    me.scheduler->park(me, first_word);
    set_running(me);
}

GPUASC_INLINE void switch_point(Site site) {
    if (core().preempt) give_way(core(), site);
}

GPUASC_INLINE bool watching() { return __builtin_expect(core().watching, false); }
template <class U> GPUASC_INLINE void saw(const U* p, U value) { core().scheduler->saw(core(), p, sizeof(U), value); }
GPUASC_INLINE void changed() { core().stop_watching(); }

// Every loop comes here now and then, so that no core keeps the thread for ever.
GPUASC_INLINE void tick(Site site) {
    if (++core().ticks % 16 == 0) give_way(core(), site);
}

// Comes before whatever waits for the vector pipe, on which the threads of a vf call may still be at work.
GPUASC_INLINE void finish_threads(Site site) {
    Core& me = core();
    if (me.threads == nullptr) return;
    if (me.thread) fail(Fault::unsupported, site, "this call is for scalar code, and a thread cannot make it");
    me.site = site;
    me.threads->finish();
}

// For a user's C++, in engines/cpu/hooks.cpp: each round of each loop, and each UB array.
void loop_round(Site site);
void poison_ub(char* memory, uint64_t bytes);

// Parks a core whose loop has come round to the same state without changing memory, for it would do so again.
// The state to compare with is renewed at doubling distances, which finds a cycle of any length (Brent).
template <int words> class While {
public:
    GPUASC_INLINE explicit While(Site site) : site(site) {}

    template <class... Steering> GPUASC_INLINE void again(Steering... steering) {
        if (round % 16 == 0) tick(site);
        const State now = {{word(steering)...}, core().registers};
        if (round != 0 && __builtin_memcmp(&now, &earlier, sizeof now) == 0) {
            came_round();
            renewal = 2 * round + 1;
        } else if (round >= renewal) {
            earlier = now;
            epoch = ~uint64_t(0);
            renewal = 2 * round + 1;
        }
        ++round;
    }

private:
    struct State {
        uint64_t steering[words + 1];
        Registers registers;
    };

    template <class T> static GPUASC_INLINE uint64_t word(T value) { return bits(value); }

    GPUASC_OUTLINE void came_round() {
        Core& me = core();
        if (me.watching && me.epoch == epoch) park(me, site, first_word);
        me.watching = true;
        epoch = me.epoch;
        first_word = me.watched;
    }

    Site site;
    State earlier = {};
    uint64_t round = 0, renewal = 0, epoch = 0;
    uint32_t first_word = 0;
};

}  // namespace gpuasc

// Follows the kernel's source.
#define GPUASC_NAMED_ENTRY(name, ...)                                                                    \
    __attribute__((noinline)) static GPUASC_OUTLINE void run_##name() {                                  \
        gpuasc::invoke(__VA_ARGS__, gpuasc::core().arguments);                                           \
        gpuasc::trace(gpuasc::Kind::exit, gpuasc::scalar_pipe, {"", 0});                                 \
    }                                                                                                    \
    extern "C" __attribute__((visibility("default"), used)) GPUASC_OUTLINE void name(gpuasc::Core* me) { \
        gpuasc::set_running(*me);                                                                        \
        run_##name();                                                                                    \
    }
#define GPUASC_ENTRY(...) GPUASC_NAMED_ENTRY(gpuasc_entry, __VA_ARGS__)
