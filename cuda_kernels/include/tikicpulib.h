// The vendor's CPU-debug library, for tests that launch a kernel with ICPU_RUN_KF. See api/acl/cpu_debug.cpp.
#pragma once

// The vendor's header brings these in, and tests count on it.
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "kernel_operator.h"

// gpuasc/source/cpu_debug.py knows these by their numbers.
enum class KernelMode { MIX_MODE, AIC_MODE, AIV_MODE, MIX_AIC_1_1 };

namespace AscendC {

// GM that starts as zeros, and that the host reads and writes directly.
void* GmAlloc(size_t size);
void GmFree(void* pointer);

void SetKernelMode(KernelMode mode);

}  // namespace AscendC

namespace gpuasc::host {

void set_tiling_key(uint64_t key);

// Launches the kernel that has just been called. False if it failed, which has then been reported.
bool run_called_kernel(int64_t blocks, const char* file, int line);

}  // namespace gpuasc::host

#ifdef GPUASC_GOOGLETEST
#include <gtest/gtest.h>
#define GPUASC_FAIL_TEST ADD_FAILURE() << "the kernel did not run to its end"
#else
#define GPUASC_FAIL_TEST
#endif

// From securec.h. They are macros so that a test's GET_TILING_DATA can use them in device code.
#define EOK 0
#define memcpy_s(to, room, from, count) (uint64_t(count) > uint64_t(room) ? ERANGE : (memcpy(to, from, count), EOK))
#define memset_s(to, room, value, count) (uint64_t(count) > uint64_t(room) ? ERANGE : (memset(to, value, count), EOK))

#define ICPU_SET_TILING_KEY(key) ::gpuasc::host::set_tiling_key(key)

#define ICPU_RUN_KF(kernel, blocks, ...)                                      \
    do {                                                                      \
        kernel(__VA_ARGS__);                                                  \
        if (!::gpuasc::host::run_called_kernel(blocks, __FILE__, __LINE__)) { \
            GPUASC_FAIL_TEST;                                                 \
        }                                                                     \
    } while (0)
