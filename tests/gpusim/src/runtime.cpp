// The CUDA runtime. hook.py sends each cudaX that CuPy calls to gpusim_cudaX.
#include <cstring>

#include "allocations.h"
#include "device.h"

namespace gpusim {
namespace {

using allocations::Kind;
using device::guarded;
using device::Stream;
using device::stream_of;

struct Event {
    device::Ticket ticket = 0;
};

// The start of cudaDeviceProp, which is the same in CUDA 12 and 13.
struct DeviceProperties {
    char name[256], uuid[16], luid[8];
    u32 luid_mask;
    u64 memory_bytes, shared_per_block;
    int registers_per_block, warp_size;
    u64 pitch;
    int threads_per_block, block[3], grid[3];
};

constexpr size_t least_properties_bytes = 1008;  // sizeof(cudaDeviceProp) in CUDA 13; it was larger before

struct PointerAttributes {
    Kind kind;
    int device;
    u64 device_pointer, host_pointer;
};

enum class CopyKind { host_to_host, host_to_device, device_to_host, device_to_device, inferred };

constexpr int stack_size_limit = 0;  // cudaLimitStackSize

// By the numbers of cudaDeviceAttr. The rest are 0: a feature that is absent, or a clock that is not simulated.
int device_attribute(int attribute) {
    const std::map<int, u32> known = {
        {1, limits::threads_per_block},
        {2, limits::threads_per_block},  // in x
        {3, limits::threads_per_block},  // in y
        {4, limits::block_z},
        {5, limits::grid_x},
        {6, limits::grid_yz},
        {7, limits::grid_yz},
        {8, limits::shared_by_default},
        {10, warp_size},
        {12, limits::registers},  // of a block
        {16, settings().multiprocessors},
        {39, limits::threads_per_multiprocessor},
        {41, true},  // unified addressing
        {75, settings().architecture / 10},
        {76, settings().architecture % 10},
        {81, limits::shared_per_multiprocessor},
        {82, limits::registers},  // of a multiprocessor
        {83, true},               // managed memory
        {95, true},               // cooperative launches
        {97, limits::shared_on_request},
        {106, limits::blocks_per_multiprocessor},
        {111, limits::shared_reserved_per_block},
    };
    return known.contains(attribute) ? known.at(attribute) : 0;
}

void check_device(int number) {
    if (number != 0) fail(Status::invalid_device, "there is no device %d", number);
}

void check_limit(int limit) {
    if (limit != stack_size_limit) fail(Status::not_supported, "of the limits, only cudaLimitStackSize is implemented");
}

void check_range(const void* start, u64 bytes, bool must_be_on_device) {
    const u64 address = reinterpret_cast<u64>(start);
    if (bytes != 0 && (must_be_on_device || allocations::in_arena(address)) && !allocations::contains(address, bytes)) {
        fail(Status::invalid_value, "%lu bytes at %#lx: %s", bytes, address, allocations::describe(address).c_str());
    }
}

Status query(device::Ticket ticket) {
    bool done = false;
    const Status status = guarded([&] { done = device::is_done(ticket); });
    return status == Status::success && !done ? Status::not_ready : status;
}

// CuPy frees from destructors, where an error would only bury the fault that came first.
Status release(u64 address) {
    if (guarded(device::wait_for_all) != Status::success) return Status::success;
    return guarded([&] { allocations::release(address); });
}

}  // namespace

// hook.py sends here every call that this file lacks.
GPUSIM_EXPORT Status gpusim_unsupported(const char* name) {
    return guarded([&] { fail(Status::not_supported, "%s is not implemented", name); });
}

// ---- The device

GPUSIM_EXPORT const char* gpusim_cudaGetErrorString(Status status) { return device::error_text(status); }

GPUSIM_EXPORT Status gpusim_cudaGetLastError() {
    return guarded([] {});
}

GPUSIM_EXPORT Status gpusim_cudaDriverGetVersion(int* version) {
    *version = 13000;
    return Status::success;
}

GPUSIM_EXPORT Status gpusim_cudaGetDeviceCount(int* count) {
    *count = 1;
    return Status::success;
}

GPUSIM_EXPORT Status gpusim_cudaGetDevice(int* number) {
    *number = 0;
    return Status::success;
}

GPUSIM_EXPORT Status gpusim_cudaSetDevice(int number) {
    return number == 0 ? Status::success : guarded([&] { check_device(number); });
}

GPUSIM_EXPORT Status gpusim_cudaDeviceGetAttribute(int* value, int attribute, int number) {
    return guarded([&] {
        check_device(number);
        *value = device_attribute(attribute);
    });
}

GPUSIM_EXPORT Status gpusim_cudaGetDeviceProperties(DeviceProperties* properties, int number) {
    return guarded([&] {
        check_device(number);
        memset(static_cast<void*>(properties), 0, least_properties_bytes);
        *properties = {
            .name = "gpusim",
            .memory_bytes = limits::memory_bytes,
            .shared_per_block = limits::shared_by_default,
            .registers_per_block = limits::registers,
            .warp_size = warp_size,
            .threads_per_block = limits::threads_per_block,
            .block = {limits::threads_per_block, limits::threads_per_block, limits::block_z},
            .grid = {limits::grid_x, limits::grid_yz, limits::grid_yz},
        };
    });
}

GPUSIM_EXPORT Status gpusim_cudaDeviceGetLimit(u64* value, int limit) {
    return guarded([&] {
        check_limit(limit);
        *value = device::stack_limit;
    });
}

GPUSIM_EXPORT Status gpusim_cudaDeviceSetLimit(int limit, u64 value) {
    return guarded([&] {
        check_limit(limit);
        if (value > limits::stack_bytes) fail(Status::invalid_value, "a stack cannot be over 512 KB");
        device::stack_limit = round_up(value, 16);
    });
}

GPUSIM_EXPORT Status gpusim_cudaDeviceSynchronize() {
    ++device::traffic.synchronisations;
    return guarded(device::wait_for_all);
}

// ---- Memory

GPUSIM_EXPORT Status gpusim_cudaMalloc(u64* address, u64 bytes) {
    return guarded([&] { *address = allocations::allocate(bytes, Kind::device); });
}

GPUSIM_EXPORT Status gpusim_cudaMallocManaged(u64* address, u64 bytes, u32) {
    return guarded([&] { *address = allocations::allocate(bytes, Kind::managed); });
}

GPUSIM_EXPORT Status gpusim_cudaHostAlloc(u64* address, u64 bytes, u32) {
    return guarded([&] { *address = allocations::allocate(bytes, Kind::pinned); });
}

GPUSIM_EXPORT Status gpusim_cudaFree(u64 address) { return release(address); }

GPUSIM_EXPORT Status gpusim_cudaFreeHost(u64 address) { return release(address); }

GPUSIM_EXPORT Status gpusim_cudaMemGetInfo(u64* free, u64* total) {
    return guarded([&] {
        *free = allocations::bytes_free();
        *total = limits::memory_bytes;
    });
}

GPUSIM_EXPORT Status gpusim_cudaPointerGetAttributes(PointerAttributes* attributes, u64 address) {
    return guarded([&] {
        const Kind kind = allocations::kind_at(address);
        const bool known = kind != Kind::none;
        *attributes = {kind, known ? 0 : -2, known ? address : 0, kind == Kind::device ? 0 : address};
    });
}

// Copies and fills wait for their stream and are then done at once, which is one of the orders a device allows.
GPUSIM_EXPORT Status gpusim_cudaMemcpyAsync(void* to, const void* from, u64 bytes, CopyKind kind, Stream* stream) {
    return guarded([&] {
        device::wait(stream_of(stream).last);
        check_range(to, bytes, kind == CopyKind::host_to_device || kind == CopyKind::device_to_device);
        check_range(from, bytes, kind == CopyKind::device_to_host || kind == CopyKind::device_to_device);
        memmove(to, from, bytes);
        if (kind == CopyKind::host_to_device) ++device::traffic.uploads;
        if (kind == CopyKind::device_to_host) device::traffic.downloaded_bytes += bytes;
    });
}

GPUSIM_EXPORT Status gpusim_cudaMemcpy(void* to, const void* from, u64 bytes, CopyKind kind) {
    return gpusim_cudaMemcpyAsync(to, from, bytes, kind, nullptr);
}

GPUSIM_EXPORT Status gpusim_cudaMemsetAsync(void* to, int value, u64 bytes, Stream* stream) {
    return guarded([&] {
        device::wait(stream_of(stream).last);
        check_range(to, bytes, true);
        memset(to, value, bytes);
    });
}

GPUSIM_EXPORT Status gpusim_cudaMemset(void* to, int value, u64 bytes) {
    return gpusim_cudaMemsetAsync(to, value, bytes, nullptr);
}

// ---- Streams and events

GPUSIM_EXPORT Status gpusim_cudaStreamCreateWithFlags(Stream** stream, u32 flags) {
    return guarded([&] { *stream = new Stream{.non_blocking = (flags & 1) != 0}; });
}

GPUSIM_EXPORT Status gpusim_cudaStreamCreate(Stream** stream) { return gpusim_cudaStreamCreateWithFlags(stream, 0); }

GPUSIM_EXPORT Status gpusim_cudaStreamCreateWithPriority(Stream** stream, u32 flags, int) {
    return gpusim_cudaStreamCreateWithFlags(stream, flags);
}

GPUSIM_EXPORT Status gpusim_cudaStreamDestroy(Stream* stream) {
    delete stream;
    return Status::success;
}

GPUSIM_EXPORT Status gpusim_cudaStreamGetFlags(Stream* stream, u32* flags) {
    return guarded([&] { *flags = stream_of(stream).non_blocking; });
}

GPUSIM_EXPORT Status gpusim_cudaStreamIsCapturing(Stream*, int* capturing) {
    return guarded([&] { *capturing = 0; });
}

GPUSIM_EXPORT Status gpusim_cudaStreamQuery(Stream* stream) { return query(stream_of(stream).last); }

GPUSIM_EXPORT Status gpusim_cudaStreamSynchronize(Stream* stream) {
    ++device::traffic.synchronisations;
    return guarded([&] { device::wait(stream_of(stream).last); });
}

GPUSIM_EXPORT Status gpusim_cudaStreamWaitEvent(Stream* stream, const Event* event, u32) {
    return guarded([&] { stream_of(stream).last = std::max(stream_of(stream).last.load(), event->ticket); });
}

GPUSIM_EXPORT Status gpusim_cudaEventCreateWithFlags(Event** event, u32) {
    return guarded([&] { *event = new Event; });
}

GPUSIM_EXPORT Status gpusim_cudaEventCreate(Event** event) { return gpusim_cudaEventCreateWithFlags(event, 0); }

GPUSIM_EXPORT Status gpusim_cudaEventDestroy(Event* event) {
    delete event;
    return Status::success;
}

GPUSIM_EXPORT Status gpusim_cudaEventRecord(Event* event, Stream* stream) {
    return guarded([&] { event->ticket = stream_of(stream).last; });
}

GPUSIM_EXPORT Status gpusim_cudaEventQuery(const Event* event) { return query(event->ticket); }

GPUSIM_EXPORT Status gpusim_cudaEventSynchronize(const Event* event) {
    return guarded([&] { device::wait(event->ticket); });
}

}  // namespace gpusim
