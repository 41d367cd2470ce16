// One run of one launch: the Shadow that its cores call.
#pragma once

#include <set>

#include "cuda_kernels/engines/cpu/shadow/gm.h"
#include "cuda_kernels/engines/cpu/shadow/vector.h"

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

class Follower final : public Shadow {
public:
    Follower(Ledger& ledger, const KeptPages& kept, const std::vector<FollowedBuffer>& given, bool is_rerun,
             Garbage garbage)
        : ledger(ledger), is_rerun(is_rerun), garbage(std::move(garbage)) {
        for (const FollowedBuffer& buffer : given) buffers.emplace_back(buffer, kept, ledger);
    }

    std::vector<GmBuffer> buffers;  // sorted by their addresses on the host
    std::vector<Write> writes;
    uint64_t path = 0;  // in a rerun, a digest of every access's line and address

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

    void pad(Core& me, const char* to, int64_t bytes, bool undefined, const char* model, Site site) override {
        UbShadow& ub = ub_of(me);
        const int64_t at = ub.position(to);
        if (bytes <= 0 || !ub.covers(at, at + bytes)) return;
        if (undefined) ub.tags.fill(at, at + bytes, ledger.step(StepKind::padding, me, site));
        else ub.tags.fill(at, at + bytes, model ? ub.tags.at(ub.position(model)) : 0);
    }

    void execute(Core& me, const Instruction& in, const Lanes& lanes, Site site) override {
        note_path(me, site, in.dst.span.address() - me.ub, mixed(lanes.count, lanes.repeats));
        VectorFollower(ub_of(me), ledger, me, lanes, site).execute(in, overlaps);
    }

    void reduce(Core& me, const Reduction& r, const Lanes& lanes, Site site) override {
        note_path(me, site, r.dst.address() - me.ub, mixed(lanes.count, lanes.repeats));
        VectorFollower(ub_of(me), ledger, me, lanes, site).reduce(r);
    }

    void define(Core& me, const char* to, int64_t bytes, Site site) override {
        UbShadow& ub = ub_of(me);
        const int64_t at = ub.position(to);
        if (pieces.empty()) ub.require_not_freed(at, Accessor::vector, site);
        if (ub.covers(at, at + bytes)) append(pieces, at, at + bytes, 0);
    }

    void move(Core& me, const char* to, const Span& from, int64_t offset, int64_t bytes, Site site) override {
        define(me, to, bytes, site);
        const int64_t at = ub_of(me).position(to);
        if (!ub_of(me).covers(at, at + bytes)) return;
        list_source(me, from, offset, bytes, site);
        for (const Run& run : runs)
            append(pieces, at + run.start, at + run.end, ledger.after(run.tag, StepKind::computed, me, site));
    }

    void depend(Core& me, const char* to, int64_t bytes, const Span& on, int64_t first_bit, int64_t bits,
                Site site) override {
        const int64_t at = ub_of(me).position(to), skipped = first_bit % 8;
        if (!ub_of(me).covers(at, at + bytes)) return;
        list_source(me, on, first_bit / 8, (skipped + bits + 7) / 8, site);
        for (const Run& run : runs) {
            for (int64_t bit = std::max(8 * run.start, skipped); bit < std::min(8 * run.end, skipped + bits); ++bit) {
                if (defined_bits(run.tag) >> bit % 8 & 1) continue;
                return append(pieces, at, at + bytes, ledger.after(step_of(run.tag), StepKind::computed, me, site));
            }
        }
    }

    void commit(Core& me, Site) override {
        for (const Run& piece : pieces) ub_of(me).tags.fill(piece.start, piece.end, piece.tag);
        pieces.clear();
        source_start = nullptr;
    }

    void new_register(Core& me, Tag& tag, Site site) override {
        tag = ledger.step(StepKind::unwritten_register, me, site);
    }

    void load_register(Core& me, Tag* tags, const char* from, int64_t bytes, int64_t& inside, Site site) override {
        UbShadow& ub = accessed(me, from, bytes, Accessor::vector, site);
        const int64_t start = ub.position(from);
        const auto [low, high] = ub.buffer_around(start, start + inside);
        inside = std::min(inside, high - start);
        std::fill_n(tags, inside, 0);
        if (inside < bytes)
            std::fill(tags + inside, tags + bytes, ledger.step(StepKind::beyond_buffer, me, site, high - low));
        runs.clear();
        if (ub.covers(start, start + inside)) ub.tags.list(start, start + inside, -start, runs);
        for (const Run& run : runs) std::fill(tags + run.start, tags + run.end, run.tag);
    }

    void store_register(Core& me, const char* to, const Tag* tags, int64_t bytes, Site site) override {
        UbShadow& ub = accessed(me, to, bytes, Accessor::vector, site);
        const int64_t start = ub.position(to);
        if (!ub.covers(start, start + bytes)) return;
        ub.use_pointer(start, start + bytes, site);
        for (int64_t first = 0, end = 0; first < bytes; first = end) {
            while (end < bytes && tags[end] == tags[first]) ++end;
            ub.tags.fill(start + first, start + end, ledger.after(tags[first], StepKind::computed, me, site));
        }
    }

    void carry(Core& me, Tag& result, Tag tag, bool is_reduction, Site site) override {
        result = ledger.after(step_of(tag), is_reduction ? StepKind::reduced : StepKind::computed, me, site);
    }

    void label(Core& me, const char* start, int64_t bytes, Site site) override {
        ub_of(me).label(start - me.ub, start - me.ub + bytes, site);
    }
    void declare(Core& me, const char* start, int64_t bytes, Site site) override {
        ub_of(me).declare(start - me.ub, start - me.ub + bytes, site);
    }
    void undeclare(Core& me, const char* start, int64_t bytes) override {
        ub_of(me).undeclare(start - me.ub, start - me.ub + bytes);
    }
    void take(Core& me, const char* start, Site site) override { ub_of(me).take(start - me.ub, site); }
    void give_back(Core& me, const char* start, bool vector_fills_it, Site site) override {
        ub_of(me).give_back(start - me.ub, vector_fills_it, site);
    }
    void expose(Core& me, const char* start, int64_t bytes, Site site) override {
        UbShadow& ub = ub_of(me);
        ub.expose(ub.position(start), ub.position(start) + bytes, site);
    }
    void use_pointer(Core& me, const void* address, int64_t bytes, Site site) override {
        UbShadow& ub = ub_of(me);
        ub.use_pointer(ub.position(address), ub.position(address) + bytes, site);
    }

    void work_area(Core& me, const Span& work, int64_t bytes, bool certain, const char* result, int64_t result_bytes,
                   Site site) override {
        UbShadow& ub = ub_of(me);
        const int64_t room = std::max<int64_t>(work.bytes - work.at, 0), start = ub.position(work.address());
        if (certain && room < bytes) ub.see(Sight::small_work_area, site, 0, room, bytes);
        const int64_t end = start + std::min(room, bytes), kept = ub.position(result);
        if (start == end || !ub.covers(start, end)) return;
        if (certain) ub.require_not_freed(start, Accessor::vector, site);
        const Tag lost = ledger.step(certain ? StepKind::work_area : StepKind::possible_work_area, me, site);
        ub.tags.fill(start, std::min(end, kept), lost);
        ub.tags.fill(std::max(start, kept + result_bytes), end, lost);
    }

private:
    static constexpr int element_sizes[8] = {0, 4, 2, 2, 4, 1, 2, 0};  // by the type in a DMA mode

    // As a Sighting's `core` has it.
    static uint64_t who(const Core& me) { return (me.thread ? me.thread->number + uint64_t(1) : 0) << 32 | me.block; }

    static bool is_in_ub(const Core& me, const void* address) {
        return uintptr_t(address) - uintptr_t(me.ub) < me.launch->ub_bytes;
    }

    UbShadow& ub_of(Core& me) {
        if (me.ub != latest_ub || !latest) latest = &ubs[me.ub], latest_ub = me.ub;
        latest->attach(me, ledger);
        return *latest;
    }

    UbShadow& accessed(Core& me, const void* address, int64_t bytes, Accessor by, Site site) {
        UbShadow& ub = ub_of(me);
        note_path(me, site, ub.position(address), bytes);
        ub.require_not_freed(ub.position(address), by, site);
        return ub;
    }

    // The buffer and the place in it. No buffer for a constant of the source.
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

    // A sum, so that the order of the cores does not matter.
    void note_path(const Core& me, Site site, uint64_t address, uint64_t bytes) {
        if (is_rerun) path += mixed(mixed(mixed(mixed(uint64_t(site.file), site.line), me.block), address), bytes);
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

    // Less the elements that pad an atomic copy to a block with the identity of its op, for those change nothing.
    static int64_t without_identity(const char* tile, int64_t bytes, int mode) {
        // By type: the lowest finite value, and minus infinity. Their complements give the highest.
        constexpr uint32_t lowest[8][2] = {
            {},           {0xff7fffff, 0xff800000}, {0xfbff, 0xfc00}, {0x8000, 0x8000}, {1u << 31, 1u << 31},
            {0x80, 0x80}, {0xff7f, 0xff80}};
        const int type = mode & 7, size = element_sizes[type];
        const bool is_real = lowest[type][0] != lowest[type][1];
        const uint32_t sign = 1u << (8 * size - 1);
        const int64_t least = std::max<int64_t>(bytes - ub_block + size, size);
        for (; bytes > least; bytes -= size) {
            uint32_t last = 0;
            std::memcpy(&last, tile + bytes - size, size);
            if (Op(mode >> 3) == Op::min) last ^= is_real ? sign : sign | (sign - 1);
            const bool is_identity = Op(mode >> 3) == Op::add ? last == 0 || (is_real && last == sign)
                                                              : last == lowest[type][0] || last == lowest[type][1];
            if (!is_identity) break;
        }
        return bytes;
    }

    void will_write(const Core& me, GmBuffer& buffer, int64_t start, int64_t end, Atomic atomic, Site site) {
        buffer.will_write(start, end);
        if (site.file != buffer.last_write.file || site.line != buffer.last_write.line)
            buffer.last_write = site, buffer.last_write_step = ledger.step(StepKind::last_write, me, site);
        if (is_rerun && garbage.reads.empty())
            writes.push_back({&buffer, start, end, me.block, atomic, buffer.last_write_step});
    }

    // Leaves the undefined bytes of a piece's source in `runs`, counted from its start.
    void list_source(Core& me, const Span& span, int64_t offset, int64_t bytes, Site site) {
        UbShadow& ub = ub_of(me);
        if (span.address() != source_start) {
            source_start = span.address(), source_buffer = ub.buffer_of(span);
            ub.require_not_freed(ub.position(source_start), Accessor::vector, site);
        }
        const int64_t start = ub.position(source_start) + offset, end = start + bytes;
        const auto [low, high] = source_buffer;
        runs.clear();
        if (!ub.covers(start, end)) return;
        ub.tags.list(start, end, -start, runs);
        if (start >= low && end <= high) return;
        const Tag beyond = ledger.step(StepKind::beyond_buffer, me, site, high - low);
        if (start < low) runs.push_back({0, std::min(low, end) - start, beyond});
        if (end > high) runs.push_back({std::max(high, start) - start, bytes, beyond});
    }

    Ledger& ledger;
    const bool is_rerun;
    const Garbage garbage;
    std::unordered_map<const char*, UbShadow> ubs;
    UbShadow* latest = nullptr;
    const char *latest_ub = nullptr, *source_start = nullptr;
    std::pair<int64_t, int64_t> source_buffer;
    std::vector<Run> runs, pieces;
    Overlaps overlaps;
};

}  // namespace gpuasc
