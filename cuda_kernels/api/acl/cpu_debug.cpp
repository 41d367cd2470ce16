// The calls of tikicpulib.h. A CPU-debug test is linked with this file in place of acl.cpp.
//
// The test reads and writes GM directly, but GM belongs to the Python process, and may be on a GPU. So each allocation
// has a copy here, mapped at the same address, which keeps pointers valid even where the test stores them in GM.
// The copies go to GM before each launch, and come back after it.
#include <errno.h>
#include <sys/mman.h>

#include "cuda_kernels/api/acl/acl.cpp"
#include "tikicpulib.h"

namespace {

constexpr uint64_t mode_not_set = ~uint64_t(0);
constexpr int most_collisions = 12;

uint64_t tiling_key = 0, kernel_mode = mode_not_set;

// The size of each allocation.
std::map<char*, size_t>& copies() {
    static auto* const only = new std::map<char*, size_t>;
    return *only;
}

size_t page() { return sysconf(_SC_PAGESIZE); }

// The size of an allocation's mapping: whole pages, and a guard page at the end.
size_t mapped_bytes(size_t size) { return (size + page() - 1) / page() * page() + page(); }

// False if something of this process already lies there.
bool map_copy(char* start, size_t size) {
    const size_t bytes = mapped_bytes(size);
    void* const got = mmap(start, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (got == MAP_FAILED) die("GmAlloc: there is no memory for " + std::to_string(size) + " bytes");
    if (got == start) mprotect(start + bytes - page(), page(), PROT_NONE);
    else munmap(got, bytes);
    return got == start;
}

template <class Action> void for_each_chunk(Action action) {
    for (const auto& [start, size] : copies()) {
        for (size_t at = 0; at < size; at += chunk) action(start + at, std::min(chunk, size - at));
    }
}

}  // namespace

void* AscendC::GmAlloc(size_t size) {
    LOCKED;
    std::vector<uint64_t> in_the_way;  // held meanwhile, so that the next attempt gets another address
    for (int collisions = 0; collisions < most_collisions; ++collisions) {
        const uint64_t address = ask(Request::allocate_pages, size, page());
        if (address == 0) die("GmAlloc: there is no memory for " + std::to_string(size) + " bytes");
        char* const start = reinterpret_cast<char*>(address);
        if (map_copy(start, size)) {
            for (const uint64_t held : in_the_way) ask(Request::release, held, 0);
            copies()[start] = size;
            return start;
        }
        in_the_way.push_back(address);
        const uint64_t filler = ask(Request::allocate_pages, uint64_t(1) << (20 + collisions), page());
        if (filler != 0) in_the_way.push_back(filler);
    }
    die("GmAlloc found no address that is free both on the device and in the program");
}

void AscendC::GmFree(void* pointer) {
    LOCKED;
    if (pointer == nullptr) return;
    const auto freed = copies().extract(static_cast<char*>(pointer));
    if (!freed) die("GmFree was given a pointer that GmAlloc did not give, or that was freed before");
    munmap(pointer, mapped_bytes(freed.mapped()));
    ask(Request::release, reinterpret_cast<uintptr_t>(pointer), 0);
}

void AscendC::SetKernelMode(KernelMode mode) { kernel_mode = uint64_t(mode); }

void gpuasc::host::set_tiling_key(uint64_t key) { tiling_key = key; }

bool gpuasc::host::run_called_kernel(int64_t blocks, const char* file, int line) {
    LOCKED;
    for_each_chunk([](char* start, size_t size) { ask(Request::update_gm, uintptr_t(start), 0, start, size); });
    ask(Request::choose_build, tiling_key, kernel_mode);
    finish_call(blocks, 0, nullptr, file, line);
    for_each_chunk(
        [](char* start, size_t size) { transfer(read, start, ask(Request::peek_gm, uintptr_t(start), size)); });
    state().unwaited.erase(nullptr);
    return state().unreported.erase(nullptr) == 0;
}
