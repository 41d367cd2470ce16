// For each word of GM or UB, the few earlier accesses that a later one must come after.
//
// Memory follows the bytes that a launch touches, and not the number of its accesses: a word keeps its last write, and
// two witnesses each of the reads and of the atomics since then.
#pragma once

#include <array>
#include <unordered_map>
#include <vector>

#include "cuda_kernels/engines/cpu/thread_check/clock.h"
#include "gpuasc/spec/threads.h"

namespace gpuasc {

using Witnesses = std::array<Stamp, 2>;

// Its cells are as wide as the narrowest access so far. Each column is allocated when it is first written.
class Page {
public:
    static constexpr uint32_t bytes = 1024;

    Stamp write(uint32_t cell) const { return writes.empty() ? Stamp() : writes[cell]; }
    Witnesses reads(uint32_t cell) const { return readers.empty() ? Witnesses() : readers[cell]; }
    Witnesses updates(uint32_t cell) const { return updaters.empty() ? Witnesses() : updaters[cell]; }
    // What a reader of the cell learns.
    Clock signal(uint32_t cell) const { return signals.empty() ? Clock() : signals[cell]; }

    Witnesses& reads_to_change(uint32_t cell) { return allocated(readers)[cell]; }
    Witnesses& updates_to_change(uint32_t cell) { return allocated(updaters)[cell]; }

    void set_signal(uint32_t cell, const Clock& clock) {
        if (!signals.empty() || !clock.is_empty()) allocated(signals)[cell] = clock;
    }

    void overwrite(uint32_t cell, Stamp stamp) {
        allocated(writes)[cell] = stamp;
        if (!readers.empty()) readers[cell] = {};
        if (!updaters.empty()) updaters[cell] = {};
    }

private:
    friend class History;

    template <class T> std::vector<T>& allocated(std::vector<T>& column) {
        if (column.empty()) column.resize(bytes >> shift), *memory += column.size() * sizeof(T);
        return column;
    }

    template <class T> void split(std::vector<T>& column, int levels) {
        std::vector<T> finer(column.size() << levels);
        for (size_t cell = 0; cell < finer.size(); ++cell) finer[cell] = column[cell >> levels];
        *memory += (finer.size() - column.size()) * sizeof(T);
        column.swap(finer);
    }

    void narrow_to(int new_shift) {
        const int levels = std::exchange(shift, new_shift) - new_shift;
        split(writes, levels), split(readers, levels), split(updaters, levels), split(signals, levels);
    }

    int shift = 5;     // a cell has 1 << shift bytes
    uint64_t* memory;  // its history's count
    std::vector<Stamp> writes;
    std::vector<Witnesses> readers, updaters;
    std::vector<Clock> signals;
};

class History {
public:
    uint64_t memory = 0;  // bytes

    // Calls visit(page, cell, the cell's address, its size) for each cell of a range.
    template <class Visit> void for_each_cell(uint64_t start, uint64_t end, Visit visit) {
        while (start < end) {
            const uint64_t stop = std::min(end, (start / Page::bytes + 1) * Page::bytes);
            Page& page = page_at(start / Page::bytes);
            if (const int shift = __builtin_ctzll(start | stop); shift < page.shift) page.narrow_to(shift);
            for (const uint32_t size = 1 << page.shift; start < stop; start += size)
                visit(page, uint32_t(start % Page::bytes >> page.shift), start, size);
        }
    }

private:
    Page& page_at(uint64_t number) {
        const auto [place, is_new] = pages.try_emplace(number);
        if (is_new) place->second.memory = &memory, memory += sizeof(Page);
        return place->second;
    }

    std::unordered_map<uint64_t, Page> pages;
};

}  // namespace gpuasc
