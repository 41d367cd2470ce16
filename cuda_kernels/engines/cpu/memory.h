// Address space for the cores' stacks and UB. The system gives it memory only where it is touched.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <mutex>
#include <new>
#include <vector>

namespace gpuasc {

class Mapping {
public:
    const uint64_t bytes, margin;

    // No access is allowed to `margin` bytes on each side, and nothing else can be placed there.
    Mapping(uint64_t bytes, uint64_t margin) : bytes(bytes), margin(margin) {
        whole = mmap(nullptr, bytes + 2 * margin, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (whole == MAP_FAILED) throw std::bad_alloc();
        if (mprotect(start(), bytes, PROT_READ | PROT_WRITE) != 0) {
            munmap(whole, bytes + 2 * margin);
            throw std::bad_alloc();
        }
#ifdef MADV_NOHUGEPAGE
        madvise(start(), bytes, MADV_NOHUGEPAGE);  // most cores use a small part of their share
#endif
    }
    Mapping(const Mapping&) = delete;
    ~Mapping() { munmap(whole, bytes + 2 * margin); }

    char* start() const { return static_cast<char*>(whole) + margin; }

    // Zeroes the pages that are in memory, which is much quicker than having the system supply them again.
    // Gives up if they are more than `most` bytes.
    bool zero(uint64_t most) {
        const uint64_t page = sysconf(_SC_PAGESIZE);
        std::vector<unsigned char> in_memory((bytes + page - 1) / page);
        if (mincore(start(), bytes, in_memory.data()) != 0) return false;
        if (std::count(in_memory.begin(), in_memory.end(), 1) * page > most) return false;
        for (size_t i = 0; i < in_memory.size(); ++i) {
            if (in_memory[i]) std::memset(start() + i * page, 0, page);
        }
        return true;
    }

private:
    void* whole;
};

// Keeps a mapping from one launch for the next, which then need not wait for the system to supply its pages.
class Spare {
public:
    std::unique_ptr<Mapping> take(uint64_t bytes, uint64_t margin) {
        const std::lock_guard<std::mutex> hold(lock);
        if (kept && kept->bytes >= bytes && kept->margin == margin) return std::move(kept);
        return std::make_unique<Mapping>(bytes, margin);
    }

    // `touched` is the most bytes of it that this launch may have used.
    void keep(std::unique_ptr<Mapping> mapping, uint64_t touched) {
        const std::lock_guard<std::mutex> hold(lock);
        if (mapping && touched <= most_bytes) kept = std::move(mapping);
    }

    // The same, for memory of which nothing may show in the next launch.
    void keep_zeroed(std::unique_ptr<Mapping> mapping) {
        if (mapping && mapping->bytes <= most_bytes && mapping->zero(most_zeroed)) keep(std::move(mapping), 0);
    }

private:
    static constexpr uint64_t most_bytes = 64 << 20;
    static constexpr uint64_t most_zeroed = 2 << 20;  // since each later launch zeroes as much again, however small
    std::mutex lock;
    std::unique_ptr<Mapping> kept;
};

}  // namespace gpuasc
