// All the inline PTX: instructions that CUDA C++ cannot spell without its large headers.
#pragma once

#include "cuda_kernels/core/types.h"

namespace gpuasc::ptx {

#define GPUASC_PTX_ACCESS(function, suffix, U, Register, type, constraint)                                      \
    GPUASC_INLINE U load_##function(const U* p) {                                                               \
        Register value;                                                                                         \
        asm volatile("ld." #function ".gpu." type " %0, [%1];" : "=" constraint(value) : "l"(p) : "memory");    \
        return U(value);                                                                                        \
    }                                                                                                           \
    GPUASC_INLINE void store_##suffix(U* p, U value) {                                                          \
        asm volatile("st." #suffix ".gpu." type " [%0], %1;" ::"l"(p), constraint(Register(value)) : "memory"); \
    }
#define GPUASC_PTX_WIDTH(...)                        \
    GPUASC_PTX_ACCESS(relaxed, relaxed, __VA_ARGS__) \
    GPUASC_PTX_ACCESS(acquire, release, __VA_ARGS__)

GPUASC_PTX_WIDTH(uint8_t, uint32_t, "u8", "r")
GPUASC_PTX_WIDTH(uint16_t, uint16_t, "u16", "h")
GPUASC_PTX_WIDTH(uint32_t, uint32_t, "u32", "r")
GPUASC_PTX_WIDTH(uint64_t, uint64_t, "u64", "l")

GPUASC_INLINE void fence() { asm volatile("fence.acq_rel.gpu;" ::: "memory"); }

// A barrier for all the threads of the block. Unlike __syncthreads, they may reach it at different places in the code.
GPUASC_INLINE void barrier() { asm volatile("barrier.sync 0;" ::: "memory"); }

// A second barrier, for a number of threads in whole warps. Says whether any of them voted yes.
GPUASC_INLINE bool barrier_with_vote(uint32_t threads, bool yes) {
    uint32_t any;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; barrier.red.or.pred p, 1, %1, p; selp.u32 %0, 1, 0, p; }"
                 : "=r"(any)
                 : "r"(threads), "r"(uint32_t(yes))
                 : "memory");
    return any;
}

GPUASC_INLINE uint32_t lane() {
    uint32_t number;
    asm("mov.u32 %0, %%laneid;" : "=r"(number));
    return number;
}

[[noreturn]] GPUASC_INLINE void exit() {
    for (;;) asm volatile("exit;" ::: "memory");
}

GPUASC_INLINE uint64_t nanoseconds() {
    uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

GPUASC_INLINE size_t global(const void* p) { return __cvta_generic_to_global(p); }

// Relaxed, so that it is never served from a stale line of this multiprocessor's cache.
GPUASC_INLINE Pack<uint64_t, 2> load_16_bytes(const void* p) {
    Pack<uint64_t, 2> value;
    asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];"
                 : "=l"(value.at[0]), "=l"(value.at[1])
                 : "l"(global(p))
                 : "memory");
    return value;
}

// Left to itself, the compiler splits this store into one per element.
GPUASC_INLINE void store_16_bytes(void* p, Pack<uint64_t, 2> value) {
    asm volatile("st.global.v2.u64 [%0], {%1, %2};" ::"l"(global(p)), "l"(value.at[0]), "l"(value.at[1]) : "memory");
}

// Packed adds. Each is atomic per element, and needs the whole pack aligned.
GPUASC_INLINE void add(Pack<half, 2>* p, Pack<half, 2> value) {
    asm volatile("red.global.add.noftz.f16x2 [%0], %1;" ::"l"(global(p)), "r"(bits(value)) : "memory");
}

#if __CUDA_ARCH__ >= 900
GPUASC_INLINE void add(Pack<bfloat16_t, 2>* p, Pack<bfloat16_t, 2> value) {
    asm volatile("red.global.add.noftz.bf16x2 [%0], %1;" ::"l"(global(p)), "r"(bits(value)) : "memory");
}

#define GPUASC_PTX_VECTOR_ADD(T, instruction, Register, constraint)                                \
    GPUASC_INLINE void add(Pack<T, 16 / sizeof(T)>* p, Pack<T, 16 / sizeof(T)> value) {            \
        const auto v = bit_cast<Pack<Register, 4>>(value);                                         \
        asm volatile(instruction " [%0], {%1, %2, %3, %4};" ::"l"(global(p)), constraint(v.at[0]), \
                     constraint(v.at[1]), constraint(v.at[2]), constraint(v.at[3])                 \
                     : "memory");                                                                  \
    }

GPUASC_PTX_VECTOR_ADD(float, "red.global.add.v4.f32", float, "f")  // flushes subnormals, like atomicAdd
GPUASC_PTX_VECTOR_ADD(half, "red.global.add.noftz.v4.f16x2", uint32_t, "r")
GPUASC_PTX_VECTOR_ADD(bfloat16_t, "red.global.add.noftz.v4.bf16x2", uint32_t, "r")
#endif

}  // namespace gpuasc::ptx
