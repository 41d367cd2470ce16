// One run of one launch: the Shadow that its cores call. This half has scalar code, and all that touches GM.
#pragma once

#include <set>

#include "cuda_kernels/engines/cpu/shadow/gm.h"
#include "cuda_kernels/engines/cpu/shadow/identity.h"
#include "cuda_kernels/engines/cpu/shadow/ub_follower.h"

namespace gpuasc {

// The shadow cannot see a value once scalar code has loaded it. So a launch that loads undefined bytes is run again
// with other garbage in them, and the runs are compared.
struct Garbage {
    std::set<uint32_t> reads;  // the steps of the scalar reads that get it
    uint8_t byte = 0;
};

struct Atomic {
    int element_bytes;  // 0 for a plain write
    int code;           // a DMA mode, or scalar_atomics plus an op
};

// A write to GM, which a rerun lists so that a difference can be laid at the line that wrote it.
struct Write {
    GmBuffer* buffer;
    int64_t start, end;
    uint32_t core;
    Atomic atomic;
    Tag step;
};

class Follower : public UbFollower {
public:
    Follower(Ledger& ledger, const KeptPages& kept, const std::vector<FollowedBuffer>& given, bool is_rerun,
             Garbage garbage)
        : UbFollower(ledger, is_rerun), garbage(std::move(garbage)) {
        for (const FollowedBuffer& buffer : given) buffers.emplace_back(buffer, kept, ledger);
    }
    virtual ~Follower() = default;

    std::vector<GmBuffer> buffers;  // sorted by their addresses on the host
    std::vector<Write> writes;

    void read(Core& me, const void* address, int64_t bytes, Site site) override {
        runs.clear();
        if (is_in_ub(me, address)) {
            UbShadow& ub = accessed(me, address, bytes, me.thread ? Accessor::vector : Accessor::scalar, site);
            const int64_t start = ub.position(address);
            if (!ub.covers(start, start + bytes) || ub.tags.first(start, start + bytes) == 0) return;
            ub.tags.list(start, start + bytes, -start, runs);
        } else if (const auto [buffer, start] = in_gm(me, address, bytes, site); buffer) {
            buffer->list(start, start + bytes, -start, runs);
            if (is_rerun && !runs.empty()) buffer->will_write(start, start + bytes);
        }
        for (const Run& run : runs) scalar_use(me, (char*)address + run.start, run.end - run.start, run.tag, site);
    }

    void read_reduced(Core& me, Site site) override {
        if (const Tag tag = ub_of(me).reduced) scalar_use(me, (char*)&me.tensors.reduced, 4, tag, site);
    }

    void unreliable(Core& me, void* result, int64_t bytes, Unreliable why, Site site) override {
        const StepKind origin = why == Unreliable::atomic_result ? StepKind::atomic_result : StepKind::inactive_lane;
        scalar_use(me, static_cast<char*>(result), bytes, ledger.step_without_site(origin, 0), site);
    }

    void write(Core& me, const void* address, int64_t bytes, Site site) override {
        if (is_in_ub(me, address)) {
            UbShadow& ub = accessed(me, address, bytes, me.thread ? Accessor::vector : Accessor::scalar, site);
            const int64_t start = ub.position(address);
            if (ub.covers(start, start + bytes)) ub.tags.fill(start, start + bytes, 0);
        } else if (const auto [buffer, start] = in_gm(me, address, bytes, site); buffer) {
            will_write(me, *buffer, start, start + bytes, {}, site);
            buffer->fill(start, start + bytes, 0);
        }
    }

    void update(Core& me, const void* address, int64_t bytes, Op op, Site site) override {
        if (op == Op::exch) return write(me, address, bytes, site);
        const Atomic atomic = {int(bytes), scalar_atomics + int(op)};
        if (is_in_ub(me, address)) return read(me, address, bytes, site);  // and what is undefined stays so
        if (const auto [buffer, start] = in_gm(me, address, bytes, site); buffer) {
            will_write(me, *buffer, start, start + bytes, atomic, site);
            accumulate(me, *buffer, start, start + bytes, atomic, site);
        }
    }

    void copy_in(Core& me, const char* to, const char* from, int64_t bytes, Site site) override {
        UbShadow& ub = accessed(me, to, bytes, Accessor::copy, site);
        const int64_t at = ub.position(to);
        if (!ub.covers(at, at + bytes)) return;
        runs.clear();
        if (const auto [buffer, start] = in_gm(me, from, bytes, site); buffer)
            buffer->list(start, start + bytes, at - start, runs);
        ub.tags.fill(at, at + bytes, 0);
        for (const Run& run : runs) ub.tags.fill(run.start, run.end, run.tag);
    }

    void copy_out(Core& me, const char* to, const char* from, int64_t bytes, Site site) override {
        UbShadow& ub = accessed(me, from, bytes, Accessor::copy, site);
        const int64_t at = ub.position(from);
        const auto [buffer, start] = in_gm(me, to, bytes, site);
        if (!buffer || !ub.covers(at, at + bytes)) return;
        const int mode = me.registers.mode;
        const Atomic atomic = {element_sizes[mode & 7], mode};
        const int64_t end = start + bytes;
        buffer->copied_to = true;
        will_write(me, *buffer, start, end, atomic, site);
        if (atomic.element_bytes != 0)
            accumulate(me, *buffer, start, start + without_identity(from, bytes, mode), atomic, site);
        else buffer->fill(start, end, 0);
        runs.clear();
        ub.tags.list(at, at + bytes, start - at, runs);
        if (runs.empty()) return;
        const int64_t first = runs.front().start;
        if (atomic.element_bytes != 0) {
            return see(Sight::atomic_source, me, site, runs.front().tag, *buffer, first, runs.back().end, atomic);
        }
        const bool only_fills_block = first > start && end - first < ub_block;
        for (const Run& run : runs) {
            const bool is_neighbours = ledger.origin(run.tag) == StepKind::beyond_buffer;
            if (is_neighbours) see(Sight::neighbour_stored, me, site, run.tag, *buffer, run.start, run.end, {});
            const Tag stored = ledger.after(run.tag, StepKind::stored, me, site, only_fills_block);
            buffer->fill(run.start, run.end, is_neighbours ? reported : stored);
        }
    }

private:
    // The core, and the thread if there is one, packed for a Sighting's `core`.
    static uint64_t who(const Core& me) { return (me.thread ? me.thread->number + uint64_t(1) : 0) << 32 | me.block; }

    // Returns the buffer that holds an address, and the position in it. A constant of the source is in no buffer.
    std::pair<GmBuffer*, int64_t> in_gm(const Core& me, const void* address, int64_t bytes, Site site) {
        const auto is_before = [](const void* p, const GmBuffer& buffer) { return p < buffer.host; };
        const auto next = std::upper_bound(buffers.begin(), buffers.end(), address, is_before);
        if (next == buffers.begin()) return {};
        GmBuffer& buffer = next[-1];
        const int64_t start = static_cast<const char*>(address) - buffer.host;
        if (start >= whole_blocks(buffer.bytes) + ub_block * (me.launch->slack != 0)) return {};
        note_path(me, site, buffer.address + start, bytes);
        return {&buffer, start};
    }

    void see(Sight sight, const Core& me, Site site, Tag history, const GmBuffer& buffer, int64_t start, int64_t end,
             Atomic atomic) {
        const Tag seen = ledger.step(StepKind::seen, me, site, atomic.code, history);
        ledger.see(sight, seen, who(me), buffer.address, start, end, atomic.element_bytes);
    }

    void scalar_use(const Core& me, char* at, int64_t bytes, Tag tag, Site site) {
        if (ledger.kind(tag) == StepKind::reported) return;
        const Tag read = ledger.step(StepKind::scalar_read, me, site, 0, without_scalar_read(tag));
        ledger.see(Sight::scalar_use, read, who(me));
        if (!garbage.reads.count(read)) return;
        const uint8_t kept = defined_bits(tag);
        for (int64_t i = 0; i < bytes; ++i) at[i] = char((at[i] & kept) | (garbage.byte & ~kept));
    }

    // A history has one scalar read at most, or it would grow with every launch that carries the bytes on.
    Tag without_scalar_read(Tag tag) const {
        for (uint32_t step = step_of(tag); step != 0; step = ledger.steps[step].parent) {
            if (ledger.kind(step) == StepKind::scalar_read) return ledger.steps[step].parent;
        }
        return tag;
    }

    // An accumulator keeps its tag, because an atomic does not define it. But the host need not be told again.
    void accumulate(const Core& me, GmBuffer& buffer, int64_t start, int64_t end, Atomic atomic, Site site) {
        runs.clear();
        buffer.list(start, std::min<int64_t>(end, buffer.bytes), 0, runs);
        if (runs.empty()) return;
        const auto history = [&](Tag tag) {
            return ledger.kind(tag) == StepKind::reported ? ledger.steps[step_of(tag)].parent : step_of(tag);
        };
        if (const Tag first = history(runs.front().tag))
            see(Sight::accumulator, me, site, first, buffer, runs.front().start, runs.back().end, atomic);
        for (const Run& run : runs) buffer.fill(run.start, run.end, ledger.as_reported(history(run.tag)));
    }

    void will_write(const Core& me, GmBuffer& buffer, int64_t start, int64_t end, Atomic atomic, Site site) {
        buffer.will_write(start, end);
        if (site.file != buffer.last_write.file || site.line != buffer.last_write.line)
            buffer.last_write = site, buffer.last_write_step = ledger.step(StepKind::last_write, me, site);
        if (is_rerun && garbage.reads.empty())
            writes.push_back({&buffer, start, end, me.block, atomic, buffer.last_write_step});
    }

    const Garbage garbage;
};

}  // namespace gpuasc
