// Comes before the host half of a user's program. There a kernel's body is `call(...)`, and a launch is
// `kernel(arguments), launch(configuration)`.
#pragma once

#include <typeinfo>

#include "c_api/asc_simd.h"
#include "cuda_kernels/core/thread_types.h"
#include "utils/debug/asc_assert.h"

namespace gpuasc::host {

// Template arguments, for their names.
template <class...> struct Types {};
template <auto...> struct Values {};

// `source` is the number of the file that defines the kernel, among those of the program.
void begin_call(const char* kernel, int source, const std::type_info& template_arguments,
                const std::type_info& signature);
void add_argument(const void* bytes, size_t size);
void finish_call(int64_t blocks, uint64_t dynamic_ub, void* stream, const char* file, int line,
                 const Dim3* grid_and_block = nullptr);

template <class TemplateArguments, class... Parameters>
void call(const char* kernel, int source, const Parameters&... arguments) {
    static_assert((__is_trivially_copyable(Parameters) && ...), "a kernel's arguments must be plain data");
    begin_call(kernel, source, typeid(TemplateArguments), typeid(void(Parameters...)));
    (add_argument(&arguments, sizeof arguments), ...);
}

// The second argument was once a pointer, and older programs pass nullptr.
template <class Size = int, class Stream = void*>
void launch(const char* file, int line, int64_t blocks, Size dynamic_ub = 0, Stream stream = nullptr) {
    finish_call(blocks, uint64_t(dynamic_ub), (void*)(uintptr_t)stream, file, line);
}

// Launches a pure SIMT kernel.
template <class Size = int, class Stream = void*>
void launch_threads(const char* file, int line, Dim3 grid, Dim3 block, Size dynamic_ub = 0, Stream stream = nullptr) {
    const Dim3 both[] = {grid, block};
    finish_call(0, uint64_t(dynamic_ub), (void*)(uintptr_t)stream, file, line, both);
}

template <class Size, class Stream>
void launch(const char* file, int line, Dim3 grid, Dim3 block, Size dynamic_ub, Stream stream) {
    launch_threads(file, line, grid, block, dynamic_ub, stream);
}

}  // namespace gpuasc::host
