// Turns a crash inside a user's kernel into a return, so that it does not take Python with it.
#pragma once

#include <setjmp.h>
#include <signal.h>
#include <stdint.h>

#include <mutex>
#include <vector>

namespace gpuasc {

// While one exists, a crash on its thread jumps to `landing`. Crashes on other threads go where they went before.
class CrashGuard {
public:
    sigjmp_buf landing;
    volatile int signal = 0;
    void* volatile instruction = nullptr;
    volatile uintptr_t stack_pointer = UINTPTR_MAX;

    CrashGuard() : spare_stack(64 << 10) {
        stack_t stack = {};
        stack.ss_sp = spare_stack.data();
        stack.ss_size = spare_stack.size();
        sigaltstack(&stack, &earlier_stack);
        mine = this;
        const std::lock_guard<std::mutex> hold(lock);
        if (users++ != 0) return;
        struct sigaction action = {};
        action.sa_sigaction = handle;
        action.sa_flags = SA_SIGINFO | SA_ONSTACK;
        for (const int number : signals) sigaction(number, &action, &earlier[number]);
    }

    ~CrashGuard() {
        mine = nullptr;
        sigaltstack(&earlier_stack, nullptr);
        const std::lock_guard<std::mutex> hold(lock);
        if (--users != 0) return;
        for (const int number : signals) sigaction(number, &earlier[number], nullptr);
    }

private:
    static void handle(int number, siginfo_t*, [[maybe_unused]] void* context) {
        if (mine == nullptr) {
            sigaction(number, &earlier[number], nullptr);
            raise(number);
            return;
        }
#if defined(__linux__) && defined(__x86_64__)
        mine->instruction = reinterpret_cast<char*>(static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP]) + 1;
        mine->stack_pointer = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RSP];
#elif defined(__linux__)
        mine->instruction = reinterpret_cast<char*>(static_cast<ucontext_t*>(context)->uc_mcontext.pc) + 1;
        mine->stack_pointer = static_cast<ucontext_t*>(context)->uc_mcontext.sp;
#endif
        mine->signal = number;
        siglongjmp(mine->landing, 1);
    }

    static constexpr int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};
    static inline thread_local CrashGuard* mine;
    static inline std::mutex lock;
    static inline int users;
    static inline struct sigaction earlier[32];

    std::vector<char> spare_stack;
    stack_t earlier_stack;
};

}  // namespace gpuasc
