// The shadow of one core's UB, and its buffers. Positions are bytes from the start of that UB.
#pragma once

#include "cuda_kernels/core/vector/span.h"
#include "cuda_kernels/engines/cpu/shadow/ledger.h"

namespace gpuasc {

enum class Accessor { scalar, vector, copy };

class UbShadow {
public:
    Tag reduced = 0;  // the tag of the register that holds the last reduction's result

    // Starts afresh when the next block gets this UB.
    void attach(Core& core, Ledger& to) {
        if (me != nullptr && block == core.block) return void(me = &core);
        *this = {};
        me = &core, ledger = &to, block = core.block;
    }

    int64_t position(const void* address) const { return int64_t(uintptr_t(address) - uintptr_t(me->ub)); }

    // False for a range that leaves UB. The access will fault, so there is nothing to follow.
    bool covers(int64_t start, int64_t end) {
        if (start < 0 || end < start || uint64_t(end) > me->launch->ub_bytes) return false;
        if (end > tags.size()) tags.grow(end, ledger->keeps_histories ? outside_buffers : 0);
        return true;
    }

    Tags tags;

    void label(int64_t start, int64_t end, Site site) {
        if (!covers(start, end) || start == end) return;
        const Tag unwritten = ledger->step(StepKind::unwritten_ub, *me, site, end - start);
        // What a kernel left there before TPipe::Reset is still there.
        tags.replace(start, whole_blocks(end), unwritten,
                     [&](Tag tag) { return tag != 0 && ledger->kind(tag) == StepKind::unwritten_ub; });
    }

    void declare(int64_t start, int64_t end, Site site) {
        label(start, end, site);
        Buffer added = {start, end};
        for (Buffer& other : buffers) {
            if (other.start < end && start < other.end) other.shared = added.shared = true;
        }
        buffers.push_back(added);
    }

    void undeclare(int64_t start, int64_t end) {
        const auto is_inside = [&](const Buffer& b) { return start <= b.start && b.end <= end; };
        buffers.erase(std::remove_if(buffers.begin(), buffers.end(), is_inside), buffers.end());
    }

    void take(int64_t start, Site site) {
        Buffer* const buffer = buffer_at(start);
        if (!buffer || !buffer->freed) return;
        buffer->freed = 0;
        tags.replace(start, buffer->end, ledger->step(StepKind::earlier_tile, *me, site), [](Tag t) { return t == 0; });
    }

    void give_back(int64_t start, bool vector_fills_it, Site site) {
        if (Buffer* const buffer = buffer_at(start)) {
            buffer->freed = ledger->step(StepKind::freed, *me, site);
            buffer->vector_fills_it = vector_fills_it;
        }
        has_freed = true;
    }

    // An access starts here. The next tile cannot overtake it if scalar code makes it, which is done before the next
    // AllocTensor; or if the vector pipe makes it and also fills the buffer.
    void require_not_freed(int64_t start, Accessor by, Site site) {
        const Buffer* const buffer = has_freed ? buffer_at(start) : nullptr;
        if (!buffer || !buffer->freed) return;
        const bool in_time = by == Accessor::scalar || (by == Accessor::vector && buffer->vector_fills_it);
        see(in_time ? Sight::harmless_use_after_free : Sight::use_after_free, site, buffer->freed);
    }

    void expose(int64_t start, int64_t end, Site site) {
        if (!covers(start, end) || start == end) return;
        if (exposed.size() < end) exposed.grow(end, 0), exposed_ends.resize(exposed.size() / Tags::block);
        if (exposed_ends[start / Tags::block] >= end) return;
        for (int64_t block = start / Tags::block; block * Tags::block < end; ++block)
            exposed_ends[block] = std::max(exposed_ends[block], int32_t(end));
        if (exposed.at(start) != 0 && exposed.at(end - 1) != 0) return;
        exposed.fill(start, end, ledger->step(StepKind::pointer_taken, *me, site, end - start));
    }

    // A plain pointer has forgotten its buffer. But it must have come from one that a pointer was taken from.
    void use_pointer(int64_t start, int64_t end, Site site) {
        if (exposed.size() == 0 || !covers(start, end) || start == end) return;
        const auto is_exposed = [&](int64_t at) { return at < exposed.size() && exposed.at(at) != 0; };
        if (is_exposed(start) && is_exposed(end - 1)) return;
        int64_t near = start - start % Tags::block;  // the nearest such buffer below, or else above
        while (near >= 0 && !is_exposed(near)) near -= Tags::block;
        if (near < 0) near = start - start % Tags::block;
        while (near < exposed.size() && !is_exposed(near)) near += Tags::block;
        if (!is_exposed(near)) return;
        const Tag taken = exposed.at(near);
        int64_t first = near;
        while (first > 0 && exposed.at(first - 1) == taken) first -= Tags::block;
        const int64_t size = ledger->steps[taken].detail;
        first += (near - first) / size * size;  // neighbours that one line has exposed
        see(Sight::stray_pointer, site, taken, (is_exposed(start) ? first + size : start) - first);
    }

    // A span that was made from a plain pointer covers several buffers. It belongs to the one that it points into.
    std::pair<int64_t, int64_t> buffer_of(const Span& span) {
        const int64_t start = position(span.start), end = start + span.bytes;
        const Buffer* const buffer = buffer_at(start + span.at);
        const bool is_all_of_ub =
            uint64_t(span.bytes) > me->launch->ub_bytes / 2 && buffer && start <= buffer->start && buffer->end <= end;
        return is_all_of_ub ? std::pair(buffer->start, buffer->end) : std::pair(start, end);
    }

    // The buffer in which an access through a plain pointer starts. One that has not come from InitBuffer is known
    // only by the pointer that was taken from it. Failing both, it is taken to end where the access does.
    std::pair<int64_t, int64_t> buffer_around(int64_t start, int64_t end) {
        if (const Buffer* const buffer = buffer_at(start)) return {buffer->start, buffer->end};
        const Tag taken = start < exposed.size() ? exposed.at(start) : 0;
        if (taken == 0) return {end, end};
        const int64_t last = whole_blocks(exposed_ends[start / Tags::block]);
        return {last - ledger->steps[taken].detail, last};
    }

    // Reports a write that leaves its buffer through a span from a plain pointer. Through a tensor, it would fault.
    void require_inside(int64_t end, int64_t buffer_start, int64_t buffer_end, Site site) {
        if (end > buffer_end) use_pointer(buffer_start, end, site);
    }

    void see(Sight sight, Site site, Tag parent = 0, int64_t start = 0, int64_t end = 0) {
        ledger->see(sight, ledger->step(StepKind::seen, *me, site, 0, parent), block, 0, start, end);
    }

private:
    struct Buffer {
        int64_t start, end;
        Tag freed = 0;        // the step of the FreeTensor that gave it back
        bool shared = false;  // pools overlap here, so an address does not tell which buffer is meant
        bool vector_fills_it = false;
    };

    Buffer* buffer_at(int64_t at) {
        for (Buffer& buffer : buffers) {
            if (buffer.start <= at && at < buffer.end) return buffer.shared ? nullptr : &buffer;
        }
        return nullptr;
    }

    Core* me = nullptr;
    Ledger* ledger = nullptr;
    uint32_t block = 0;
    bool has_freed = false;
    std::vector<Buffer> buffers;
    Tags exposed;                       // for each byte, the step at which a pointer into its buffer was first taken
    std::vector<int32_t> exposed_ends;  // for each block, the furthest end of such a buffer that includes it
};

}  // namespace gpuasc
