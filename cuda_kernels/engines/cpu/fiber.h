// Switching stacks without the system call of swapcontext, which would cost 25 times as much.
// Include this in one translation unit of a library.
#pragma once

#include <stdint.h>

// Saves the running fiber in *from, and resumes `to`.
extern "C" __attribute__((visibility("hidden"))) void switch_fiber(void** from,
                                                                   void* to) __asm__("gpuasc_switch_fiber");
extern "C" __attribute__((visibility("hidden"))) void enter_fiber() __asm__("gpuasc_enter_fiber");

#if defined(__x86_64__)
__asm__(R"(
    .text
    .p2align 4
gpuasc_switch_fiber:
    pushq %rbp
    pushq %rbx
    pushq %r12
    pushq %r13
    pushq %r14
    pushq %r15
    movq %rsp, (%rdi)
    movq %rsi, %rsp
    popq %r15
    popq %r14
    popq %r13
    popq %r12
    popq %rbx
    popq %rbp
    ret
gpuasc_enter_fiber:
    movq %r14, %rdi
    callq *%r15
    ud2
)");
constexpr int saved_words = 7, resume_word = 6;
#elif defined(__aarch64__)
__asm__(R"(
    .text
    .p2align 4
gpuasc_switch_fiber:
    sub sp, sp, #160
    stp x19, x20, [sp, #0]
    stp x21, x22, [sp, #16]
    stp x23, x24, [sp, #32]
    stp x25, x26, [sp, #48]
    stp x27, x28, [sp, #64]
    stp x29, x30, [sp, #80]
    stp d8, d9, [sp, #96]
    stp d10, d11, [sp, #112]
    stp d12, d13, [sp, #128]
    stp d14, d15, [sp, #144]
    mov x2, sp
    str x2, [x0]
    mov sp, x1
    ldp x19, x20, [sp, #0]
    ldp x21, x22, [sp, #16]
    ldp x23, x24, [sp, #32]
    ldp x25, x26, [sp, #48]
    ldp x27, x28, [sp, #64]
    ldp x29, x30, [sp, #80]
    ldp d8, d9, [sp, #96]
    ldp d10, d11, [sp, #112]
    ldp d12, d13, [sp, #128]
    ldp d14, d15, [sp, #144]
    add sp, sp, #160
    ret
gpuasc_enter_fiber:
    mov x0, x20
    blr x19
    brk #0
)");
constexpr int saved_words = 20, resume_word = 11;
#else
#error "gpuasc can switch stacks on x86-64 and AArch64 only"
#endif

// A fiber that will call body(argument) on the stack ending at `top`. The body must never return.
inline void* new_fiber(void* top, void (*body)(void*), void* argument) {
    void** const saved = reinterpret_cast<void**>(reinterpret_cast<uintptr_t>(top) & ~uintptr_t(15)) - saved_words;
    for (int i = 0; i < saved_words; ++i) saved[i] = nullptr;
    saved[0] = reinterpret_cast<void*>(body);
    saved[1] = argument;
    saved[resume_word] = reinterpret_cast<void*>(enter_fiber);
    return saved;
}
