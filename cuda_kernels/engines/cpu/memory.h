// Address space for the cores' stacks and UB. The system gives it memory only where it is touched.
#pragma once

#include <sys/mman.h>

#include <memory>
#include <mutex>
#include <new>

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

private:
    void* whole;
};

// Keeps the UB of the last small launch for the next one, which then need not wait for the system to supply pages.
// Cores poison UB before they use it, so nothing of the earlier launch shows.
class SpareUb {
public:
    static std::unique_ptr<Mapping> take(uint64_t bytes, uint64_t margin) {
        const std::lock_guard<std::mutex> hold(lock);
        if (spare && spare->bytes >= bytes) return std::move(spare);
        return std::make_unique<Mapping>(bytes, margin);
    }

    static void keep(std::unique_ptr<Mapping> used) {
        const std::lock_guard<std::mutex> hold(lock);
        if (used && used->bytes <= most_bytes) spare = std::move(used);
    }

private:
    static constexpr uint64_t most_bytes = 32 << 20;
    static inline std::mutex lock;
    static inline std::unique_ptr<Mapping> spare;
};

}  // namespace gpuasc
