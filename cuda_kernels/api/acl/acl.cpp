// The ACL calls, in the user's process. GM belongs to the Python process that started it, which
// gpuasc/program/acl_server.py describes. Each call has finished when it returns.
#include "acl/acl.h"

#include <cxxabi.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#define GPUASC_HOST_PASS
#define GPUASC_CHIP 0
#include "cuda_kernels/api/acl/host_program.h"
#include "cuda_kernels/api/acl/platform.h"
#include "gpuasc/spec/abi.h"

namespace {

using gpuasc::Request;

constexpr size_t chunk = 16 << 20;

struct State {
    std::recursive_mutex lock;
    bool initialised = false, device_set = false;
    uint64_t saturate = 2;  // 2 leaves it to the device
    uintptr_t handles = 0;
    std::map<uintptr_t, size_t> gm;
    std::set<void*> host, streams, contexts;
    std::map<void*, aclError> unreported;  // by stream
    std::map<void*, uint64_t> unwaited;    // by stream, the number of its first launch since it was synchronised
    uint64_t launches = 0;
    std::string message;
};

State& state() {
    static State* const only = new State;  // never destroyed: a user's static destructors may still call
    return *only;
}

int channel = -1;

// A kernel that has been called and awaits its configuration, which may itself launch others.
struct Call {
    std::string bytes;  // starts with its name
    Call* outer;
};
thread_local Call* pending;

__attribute__((constructor(101))) void connect() {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setvbuf(stdout, nullptr, _IOLBF, 0);  // so that output survives a crash, and keeps its order with the kernels'
    if (const char* const number = getenv("GPUASC_CHANNEL")) channel = atoi(number);
    fcntl(channel, F_SETFD, FD_CLOEXEC);
}

[[noreturn]] void die(const std::string& why) {
    fflush(nullptr);
    fprintf(stderr, "error: %s\n", why.c_str());
    _exit(1);
}

template <class Call, class Byte> void transfer(Call call, Byte* bytes, size_t size) {
    while (size != 0) {
        const ssize_t done = call(channel, bytes, size);
        if (done < 0 && errno == EINTR) continue;
        if (done < 0 && errno == EFAULT) die("aclrtMemcpy was given host memory that is not there");
        if (done <= 0) die("the link to gpuasc is broken");
        bytes += done, size -= done;
    }
}

uint64_t ask(Request request, uint64_t a, uint64_t b, const void* payload = nullptr, size_t size = 0) {
    const gpuasc::RequestHeader header = {request, a, b, size};
    transfer(write, reinterpret_cast<const char*>(&header), sizeof header);
    transfer(write, static_cast<const char*>(payload), size);
    uint64_t answer;
    transfer(read, reinterpret_cast<char*>(&answer), sizeof answer);
    return answer;
}

thread_local aclError last_error = ACL_SUCCESS;

// Many programs ignore the results of their calls, so each failure is also said aloud.
aclError refuse(const char* call, aclError code, const char* why) {
    state().message = std::string(call) + " returned " + std::to_string(code) + ": " + why;
    fprintf(stderr, "warning: %s\n", state().message.c_str());
    return last_error = code;
}

// How many bytes of an allocation lie from here on, or -1 for an address outside GM.
int64_t room_in_gm(const void* pointer) {
    const uintptr_t address = reinterpret_cast<uintptr_t>(pointer);
    auto found = state().gm.upper_bound(address);
    if (found == state().gm.begin()) return -1;
    const uint64_t reserved = ((--found)->second + 31) / 32 * 32 + 32, offset = address - found->first;
    return offset < reserved ? reserved - offset : -1;
}

void write_chunks(const void* to, const char* from, size_t count, bool advance) {
    for (size_t at = 0; at < count; at += chunk) {
        ask(Request::write_gm, reinterpret_cast<uintptr_t>(to) + at, 0, from + advance * at,
            std::min(chunk, count - at));
    }
}

void read_chunks(char* to, const void* from, size_t count) {
    for (size_t at = 0; at < count; at += chunk) {
        transfer(read, to + at,
                 ask(Request::read_gm, reinterpret_cast<uintptr_t>(from) + at, std::min(chunk, count - at)));
    }
}

bool is_stream(void* stream) { return stream == nullptr || state().streams.count(stream); }
void* new_handle(std::set<void*>& kind) { return *kind.insert(reinterpret_cast<void*>(++state().handles * 64)).first; }

}  // namespace

#define LOCKED const std::lock_guard<std::recursive_mutex> hold(state().lock)
#define REQUIRE(condition, code, why) \
    if (!(condition)) return refuse(__func__, ACL_ERROR_##code, why)
#define ON_DEVICE \
    LOCKED;       \
    REQUIRE(state().device_set || !state().contexts.empty(), RT_CONTEXT_NULL, "call aclrtSetDevice first")

aclError aclInit(const char*) {
    LOCKED;
    REQUIRE(!state().initialised, REPEAT_INITIALIZE, "it was called before");
    state().initialised = true;
    return ACL_SUCCESS;
}

aclError aclFinalize() {
    LOCKED;
    state().initialised = false;
    return ACL_SUCCESS;
}

const char* aclGetRecentErrMsg() {
    LOCKED;
    static thread_local std::string given;
    given = std::move(state().message);
    state().message.clear();
    return given.empty() ? nullptr : given.c_str();
}

aclError aclrtGetLastError(aclrtLastErrLevel) { return std::exchange(last_error, ACL_SUCCESS); }

aclError aclrtGetDeviceCount(uint32_t* count) {
    LOCKED;
    REQUIRE(count, INVALID_PARAM, "count is null");
    *count = 1;
    return ACL_SUCCESS;
}

aclError aclrtGetDeviceInfo(uint32_t deviceId, aclrtDevAttr attr, int64_t* value) {
    LOCKED;
    const bool of_cubes = attr == ACL_DEV_ATTR_AICORE_CORE_NUM || attr == ACL_DEV_ATTR_CUBE_CORE_NUM;
    REQUIRE(deviceId == 0, RT_INVALID_DEVICEID, "there is only device 0");
    REQUIRE(value, INVALID_PARAM, "value is null");
    REQUIRE(of_cubes || attr == ACL_DEV_ATTR_VECTOR_CORE_NUM, INVALID_PARAM, "only the numbers of cores are known");
    *value = of_cubes ? gpuasc::host::platform.cube_cores : gpuasc::host::platform.vector_cores;
    return ACL_SUCCESS;
}

aclError aclrtSetDevice(int32_t deviceId) {
    LOCKED;
    REQUIRE(deviceId == 0, RT_INVALID_DEVICEID, "there is only device 0");
    state().device_set = true;
    return ACL_SUCCESS;
}

aclError aclrtResetDevice(int32_t deviceId) {
    LOCKED;
    REQUIRE(deviceId == 0, RT_INVALID_DEVICEID, "there is only device 0");
    state().device_set = false;
    state().unreported.clear();
    state().unwaited.clear();
    return ACL_SUCCESS;
}

aclError aclrtSynchronizeDevice() {
    ON_DEVICE;
    const aclError result = state().unreported.empty() ? ACL_SUCCESS : state().unreported.begin()->second;
    state().unreported.clear();
    state().unwaited.clear();
    return result;
}

aclError aclrtSetDeviceSatMode(aclrtFloatOverflowMode mode) {
    ON_DEVICE;
    state().saturate = mode == ACL_RT_OVERFLOW_MODE_SATURATION;
    return ACL_SUCCESS;
}

aclError aclrtCreateContext(aclrtContext* context, int32_t deviceId) {
    LOCKED;
    REQUIRE(context, INVALID_PARAM, "context is null");
    REQUIRE(deviceId == 0, RT_INVALID_DEVICEID, "there is only device 0");
    *context = new_handle(state().contexts);
    return ACL_SUCCESS;
}

aclError aclrtDestroyContext(aclrtContext context) {
    LOCKED;
    REQUIRE(state().contexts.erase(context), INVALID_PARAM, "there is no such context");
    return ACL_SUCCESS;
}

aclError aclrtCreateStream(aclrtStream* stream) {
    ON_DEVICE;
    REQUIRE(stream, INVALID_PARAM, "stream is null");
    *stream = new_handle(state().streams);
    return ACL_SUCCESS;
}

aclError aclrtSynchronizeStream(aclrtStream stream) {
    ON_DEVICE;
    REQUIRE(is_stream(stream), RT_PARAM_INVALID, "there is no such stream");
    state().unwaited.erase(stream);
    const auto failed = state().unreported.extract(stream);
    return failed ? failed.mapped() : ACL_SUCCESS;
}

aclError aclrtDestroyStream(aclrtStream stream) {
    LOCKED;
    REQUIRE(state().streams.erase(stream), INVALID_PARAM, "there is no such stream");
    state().unwaited.erase(stream);
    return ACL_SUCCESS;
}

aclError aclrtMalloc(void** devPtr, size_t size, aclrtMemMallocPolicy) {
    LOCKED;
    REQUIRE(devPtr && size != 0, INVALID_PARAM, "the pointer is null or the size is 0");
    REQUIRE(state().device_set || !state().contexts.empty(), RT_CONTEXT_NULL, "call aclrtSetDevice first");
    const uintptr_t address = ask(Request::allocate, size, 0);
    REQUIRE(address != 0, RT_MEMORY_ALLOCATION, "there is not that much memory");
    state().gm[address] = size;
    *devPtr = reinterpret_cast<void*>(address);
    return ACL_SUCCESS;
}

aclError aclrtFree(void* devPtr) {
    LOCKED;
    REQUIRE(devPtr, INVALID_PARAM, "the pointer is null");
    REQUIRE(state().gm.erase(reinterpret_cast<uintptr_t>(devPtr)), RT_PARAM_INVALID,
            "aclrtMalloc did not give this, or it was freed");
    ask(Request::release, reinterpret_cast<uintptr_t>(devPtr), 0);
    return ACL_SUCCESS;
}

aclError aclrtMallocHost(void** hostPtr, size_t size) {
    LOCKED;
    REQUIRE(hostPtr && size != 0, INVALID_PARAM, "the pointer is null or the size is 0");
    REQUIRE(posix_memalign(hostPtr, 64, size) == 0, RT_MEMORY_ALLOCATION, "there is not that much memory");
    state().host.insert(*hostPtr);
    return ACL_SUCCESS;
}

aclError aclrtFreeHost(void* hostPtr) {
    LOCKED;
    REQUIRE(hostPtr, INVALID_PARAM, "the pointer is null");
    REQUIRE(state().host.erase(hostPtr), RT_PARAM_INVALID, "aclrtMallocHost did not give this, or it was freed");
    free(hostPtr);
    return ACL_SUCCESS;
}

aclError aclrtMemcpy(void* dst, size_t destMax, const void* src, size_t count, aclrtMemcpyKind kind) {
    ON_DEVICE;
    if (count == 0) return ACL_SUCCESS;
    REQUIRE(dst && src, INVALID_PARAM, "a pointer is null");
    REQUIRE(count <= destMax, INVALID_PARAM, "count is more than destMax");
    const int64_t to_room = room_in_gm(dst), from_room = room_in_gm(src);
    const int real_kind = (to_room >= 0) + 2 * (from_room >= 0);
    REQUIRE(kind == ACL_MEMCPY_DEFAULT || kind == real_kind, RT_PARAM_INVALID,
            "the kind does not match where the pointers point");
    REQUIRE(count <= uint64_t(to_room) && count <= uint64_t(from_room), RT_PARAM_INVALID,
            "count goes past the end of an allocation");
    if (to_room >= 0 && from_room >= 0)
        ask(Request::copy_gm, reinterpret_cast<uintptr_t>(dst), count, &src, sizeof src);
    else if (from_room >= 0) read_chunks(static_cast<char*>(dst), src, count);
    else if (to_room >= 0) write_chunks(dst, static_cast<const char*>(src), count, true);
    else memmove(dst, src, count);
    return ACL_SUCCESS;
}

aclError aclrtMemset(void* devPtr, size_t maxCount, int32_t value, size_t count) {
    ON_DEVICE;
    REQUIRE(devPtr, INVALID_PARAM, "the pointer is null");
    REQUIRE(count <= maxCount, INVALID_PARAM, "count is more than maxCount");
    const int64_t room = room_in_gm(devPtr);
    REQUIRE(count <= uint64_t(room), RT_PARAM_INVALID, "count goes past the end of the allocation");
    if (room < 0) memset(devPtr, value, count);
    else write_chunks(devPtr, std::vector<char>(std::min(chunk, count), char(value)).data(), count, false);
    return ACL_SUCCESS;
}

aclError aclrtMemcpyAsync(void* dst, size_t destMax, const void* src, size_t count, aclrtMemcpyKind kind,
                          aclrtStream stream) {
    LOCKED;
    REQUIRE(is_stream(stream), RT_PARAM_INVALID, "there is no such stream");
    return aclrtMemcpy(dst, destMax, src, count, kind);
}

aclError aclrtMemsetAsync(void* devPtr, size_t maxCount, int32_t value, size_t count, aclrtStream stream) {
    LOCKED;
    REQUIRE(is_stream(stream), RT_PARAM_INVALID, "there is no such stream");
    return aclrtMemset(devPtr, maxCount, value, count);
}

float aclFloat16ToFloat(aclFloat16 value) { return gpuasc::bit_cast<half>(value); }
aclFloat16 aclFloatToFloat16(float value) { return gpuasc::bits(half(value)); }

namespace gpuasc::host {

static void add_text(const char* text) { pending->bytes.append(text).push_back(0); }

static void no_call_is_pending() {
    if (pending) die(std::string(pending->bytes.c_str()) + " is a kernel, and was called without <<<...>>>");
}

void begin_call(const char* kernel, int source, const std::type_info& template_arguments,
                const std::type_info& signature) {
    static const int at_exit = atexit(no_call_is_pending);
    (void)at_exit;
    pending = new Call{"", pending};
    add_text(kernel);
    add_text(std::to_string(source).c_str());
    for (const std::type_info* type : {&template_arguments, &signature}) {
        char* const name = abi::__cxa_demangle(type->name(), nullptr, nullptr, nullptr);
        add_text(name ? name : type->name());
        free(name);
    }
}

void add_argument(const void* bytes, size_t size) {
    pending->bytes.append(static_cast<const char*>(bytes), size).append(-size % 8, 0);
}

// Numbers the launch, and gives its number, its stream, and the pairs of `unwaited`.
static std::string join_stream(void* stream) {
    const uint64_t number = state().launches++;
    state().unwaited.emplace(stream, number);
    std::string text = std::to_string(number) + " " + std::to_string(uintptr_t(stream));
    for (const auto& [handle, first] : state().unwaited) {
        text += " " + std::to_string(uintptr_t(handle)) + " " + std::to_string(first);
    }
    return text;
}

void finish_call(int64_t blocks, uint64_t dynamic_ub, void* stream, const char* file, int line,
                 const Dim3* grid_and_block) {
    LOCKED;
    const std::string place = file + (":" + std::to_string(line));
    if (!pending) die(place + ": only a __global__ function can be launched");
    if (!is_stream(stream)) die(place + ": there is no such stream");
    std::string shapes;
    for (int i = 0; grid_and_block && i < 2; ++i) {
        const Dim3& shape = grid_and_block[i];
        for (const uint32_t size : {shape.x, shape.y, shape.z}) shapes += std::to_string(size) + ' ';
    }
    const std::string payload = place + '\0' + shapes + '\0' + join_stream(stream) + '\0' +
                                std::to_string(state().saturate) + '\0' + pending->bytes;
    delete std::exchange(pending, pending->outer);
    fflush(stdout);
    if (const aclError result = ask(Request::launch, blocks, dynamic_ub, payload.data(), payload.size())) {
        state().unreported.emplace(stream, last_error = result);
        state().message = "the kernel launched at " + place + " failed";
    }
}

}  // namespace gpuasc::host
