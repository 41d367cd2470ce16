// Starting threads, and which thread this is.
#pragma once

#include "cuda_kernels/api/loaded.h"
#include "cuda_kernels/api/simt/types.h"
#include "cuda_kernels/core/threads.h"

namespace gpuasc {

// The first parameter of a vf call. A function with a pack of arguments can get its caller's line in no other way.
struct ThreadRequest {
    Dim3 shape;
    Site site;

    GPUASC_INLINE ThreadRequest(Dim3 shape, Site site = here()) : shape(shape), site(site) {}
};

template <class T> struct Copied {
    using type = T;
};
template <class T> struct Copied<T&> : Copied<T> {};
template <class T> struct Copied<T&&> : Copied<T> {};

// A call of `function`, with its own copy of the arguments: the scalar code may leave their scope before it ends.
template <auto function, class... Rest> struct BoundCall {
    template <class... Ready> GPUASC_INLINE void operator()(Ready&... ready) { function(ready...); }
};
template <auto function, class Next, class... Rest> struct BoundCall<function, Next, Rest...> {
    typename Copied<Next>::type next;
    BoundCall<function, Rest...> rest;

    template <class... Others>
    GPUASC_INLINE BoundCall(const typename Copied<Next>::type& next, const Others&... others)
        : next(next), rest(others...) {}
    template <class... Ready> GPUASC_INLINE void operator()(Ready&... ready) { rest(ready..., next); }
};

// A different address for each function. Taking the function's own would make a GPU build a second copy of it.
template <auto function> GPUASC_INLINE const char* tag_of() {
    static const char tag = 0;
    return &tag;
}

template <auto function, class... Arguments>
GPUASC_INLINE void call_threads(ThreadRequest request, const Arguments&... arguments) {
    static_assert(GPUASC_CHIP_MOST_THREADS != 0 || sizeof(function) == 0,
                  GPUASC_CHIP_LACKS GPUASC_CHIP_NAME " has no SIMT threads");
    const Dim3 shape = request.shape;
    const uint64_t plane = uint64_t(shape.x) * shape.y, count = plane >> 31 ? plane >> 1 : plane * shape.z;
    require_range("the number of threads", count, 1, GPUASC_CHIP_MOST_THREADS, request.site);
    finish_threads(request.site);
    require_room_for_threads(request.site);
    core().tensors.overlay.running = tag_of<function>();
    start_threads(shape, BoundCall<function, Arguments...>(arguments...), request.site);
}

// A pure kernel is one vf call, in a kernel of the same signature.
template <auto kernel> struct PureKernel;
template <class... Parameters, void (*kernel)(Parameters...)> struct PureKernel<kernel> {
    static GPUASC_INLINE void run(Parameters... arguments) {
        const Launch& given = launch();
        const Site nowhere = {"", 0};
        start_core(false);
        call_threads<kernel>({Dim3(given.threads_x, given.threads_y, given.threads_z), nowhere}, arguments...);
        finish_threads(nowhere);
    }
};

// Starts a kernel that has threads. It does not end before they do.
struct ThreadsOfKernel {
    Site site;

    GPUASC_INLINE ~ThreadsOfKernel() { finish_threads(site); }
};

// The first statement of every function that threads start in.
GPUASC_INLINE void enter_threads(int64_t launch_bound, Site site) {
    require_thread("a __simt_vf__ function", site);
    const Dim3& shape = thread_shape();
    const uint32_t count = shape.x * shape.y * shape.z;
    if (count > launch_bound) fail(Fault::over_launch_bound, site, "", count, launch_bound);
}

// The launch bound that __maxnreg__ stands for.
GPUASC_INLINE constexpr int64_t threads_with(int64_t registers) {
    return registers <= 16 ? 2048 : registers <= 32 ? 1024 : registers <= 64 ? 512 : 256;
}

// In a user's text, threadIdx becomes builtin_threadIdx(), and so on.
GPUASC_INLINE Dim3 builtin_threadIdx(GPUASC_SITE) { return require_thread("threadIdx", site), thread_index(); }
GPUASC_INLINE Dim3 builtin_blockDim(GPUASC_SITE) { return require_thread("blockDim", site), thread_shape(); }
GPUASC_INLINE Dim3 builtin_gridDim() { return {launch().grid_x, launch().grid_y, launch().grid_z}; }

GPUASC_INLINE Dim3 builtin_blockIdx() {
    const uint32_t block = core().block, width = launch().grid_x, height = launch().grid_y;
    if (block < width) return {block, 0, 0};
    return {block % width, block / width % height, block / width / height};
}

// And threadIdx.x becomes builtin_threadIdx_x(), which is much quicker in unoptimised code.
#define GPUASC_INDICES(axis)                                                         \
    GPUASC_INLINE uint32_t builtin_threadIdx_##axis(GPUASC_SITE) {                   \
        return require_thread("threadIdx", site), thread_index().axis;               \
    }                                                                                \
    GPUASC_INLINE uint32_t builtin_blockDim_##axis(GPUASC_SITE) {                    \
        return require_thread("blockDim", site), thread_shape().axis;                \
    }                                                                                \
    GPUASC_INLINE uint32_t builtin_gridDim_##axis() { return launch().grid_##axis; } \
    GPUASC_INLINE uint32_t builtin_blockIdx_##axis() { return builtin_blockIdx().axis; }
GPUASC_INDICES(x)
GPUASC_INDICES(y)
GPUASC_INDICES(z)

}  // namespace gpuasc

template <auto function, class... Arguments>
GPUASC_TRANSPARENT void asc_vf_call(gpuasc::ThreadRequest threads, Arguments... arguments) {
    gpuasc::call_threads<function>(threads, arguments...);
}
