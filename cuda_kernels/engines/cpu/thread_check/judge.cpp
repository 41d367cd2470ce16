// The judge of SIMT threads as a library of its own, which only a check of a kernel with threads builds.
#include "cuda_kernels/engines/cpu/thread_check/judge.h"

using namespace gpuasc;

#pragma GCC visibility push(default)

extern "C" void gpuasc_open_judge(Trace* trace, ThreadReport* report) {
    trace->thread_judge = static_cast<ThreadWatcher*>(new ThreadJudge(*report));
}

extern "C" void gpuasc_close_judge(Trace* trace) {
    ThreadJudge* const judge = static_cast<ThreadJudge*>(static_cast<ThreadWatcher*>(trace->thread_judge));
    if (!judge) return;
    delete judge;
    trace->thread_judge = nullptr;
}

#pragma GCC visibility pop
