// Reruns of a launch that ask whether what it reads is ever used: by copies from GM, or by scalar code from UB.
#pragma once

#include "cuda_kernels/engines/cpu/shadow/follower.h"

namespace gpuasc {

// Those bytes get a tag as they reach UB, and all others count as defined. The tag travels as that of undefined bytes
// does. They are used if it reaches GM or scalar code.
class ReadProbe final : public Follower {
public:
    // `ledger` must not keep histories, and `buffers` must not hold poison.
    ReadProbe(Ledger& ledger, const KeptPages& none, const std::vector<FollowedBuffer>& buffers,
              const ProbedRead* reads, uint64_t count)
        : Follower(ledger, none, buffers, false, Garbage()) {
        for (const ProbedRead* read = reads; read != reads + count; ++read)
            bursts[{read->block, read->line, read->address, read->bytes}].parts.emplace_back(read->start, read->end);
    }

    // If a burst did not come again, as when another core took its ticket, nothing is known of its bytes.
    bool all_dropped() const {
        return !used && std::all_of(bursts.begin(), bursts.end(), [](auto& burst) { return burst.second.came; });
    }

    void copy_in(Core& me, const char* to, const char* from, int64_t bytes, Site site) override {
        Follower::copy_in(me, to, from, bytes, site);
        const auto burst = bursts.find({me.block, site.line, uint64_t(from), bytes});
        UbShadow& ub = ub_of(me);
        const int64_t at = ub.position(to);
        if (burst == bursts.end() || !ub.covers(at, at + bytes)) return;
        burst->second.came = true;
        for (const auto& [start, end] : burst->second.parts) ub.tags.fill(at + start, at + end, probed);
    }

    void copy_out(Core& me, const char* to, const char* from, int64_t bytes, Site site) override {
        use(me, from, bytes);
        Follower::copy_out(me, to, from, bytes, site);
    }

    void read(Core& me, const void* address, int64_t bytes, Site) override { use(me, address, bytes); }
    void update(Core& me, const void* address, int64_t bytes, Op op, Site site) override {
        use(me, address, bytes);  // an exchange reads too
        Follower::update(me, address, bytes, op, site);
    }

    void skip_store(Core& me, const char* to, int64_t bytes, Tag tag) override {
        UbShadow& ub = ub_of(me);
        const int64_t at = ub.position(to);
        if (ub.covers(at, at + bytes)) ub.tags.fill(at, at + bytes, tag);
    }

    void steer_store(Core&, Tag tag) override { used |= tag != 0; }
    void read_reduced(Core& me, Site) override { used |= ub_of(me).reduced != 0; }
    void expose(Core&, const char*, int64_t, Site) override {}  // stray pointers are no concern of this run

private:
    static constexpr Tag probed = reported;  // the one tag that travels without a history

    struct Burst {
        std::vector<std::pair<int64_t, int64_t>> parts;
        bool came = false;
    };

    void use(Core& me, const void* address, int64_t bytes) {
        if (!is_in_ub(me, address)) return;
        UbShadow& ub = ub_of(me);
        const int64_t at = ub.position(address);
        used |= ub.covers(at, at + bytes) && ub.tags.first(at, at + bytes) != 0;
    }

    std::map<std::tuple<int64_t, int64_t, uint64_t, int64_t>, Burst> bursts;  // by block, line, address and length
    bool used = false;
};

// No tag can follow a value through a kernel's variables. So in this run some scalar reads of UB get garbage, and the
// run is compared with one in which they do not. The shadow is called before a read but not after it, so the garbage
// lies in UB until the core next does something else there.
class ValueProbe final : public Follower {
public:
    // As for a ReadProbe, nothing may count as undefined.
    ValueProbe(Ledger& ledger, const KeptPages& none, const std::vector<FollowedBuffer>& buffers,
               const ProbedRead* reads, uint64_t count, uint8_t garbage)
        : Follower(ledger, none, buffers, true, Garbage()), garbage(garbage) {
        for (const ProbedRead* read = reads; read != reads + count; ++read)
            ranges[{read->block, read->line}].emplace(read->end, read->start);
    }

    void read(Core& me, const void* address, int64_t bytes, Site site) override {
        Follower::read(me, address, bytes, site);
        const auto probed = ranges.find({me.block, site.line});
        if (me.thread || probed == ranges.end() || !is_in_ub(me, address)) return;
        char* const start = static_cast<char*>(const_cast<void*>(address));
        const auto range = probed->second.upper_bound(start - me.ub);
        if (range == probed->second.end() || range->second >= start - me.ub + bytes) return;
        hidden[me.block] = {start, {start, start + bytes}};
        std::memset(start, garbage, bytes);
    }

    // When a struct is copied, the calls for its read and its write both come first, so the garbage must stay.
    void write(Core& me, const void* address, int64_t bytes, Site site) override {
        auto kept = hidden.extract(me.block);
        Follower::write(me, address, bytes, site);
        if (!kept) return;
        const char* const start = static_cast<const char*>(address);
        const Hidden& old = kept.mapped();
        const bool overwrites_it = start < old.start + old.bytes.size() && old.start < start + bytes;
        hidden.insert(std::move(kept));
        if (overwrites_it) before_using_ub(me);
    }

    // Stray pointers are no concern of this run either.
    void expose(Core&, const char*, int64_t, Site) override {}
    void use_pointer(Core&, const void*, int64_t, Site) override {}

private:
    struct Hidden {
        char* start;
        std::vector<char> bytes;
    };

    void before_using_ub(Core& me) override {
        if (const auto kept = hidden.extract(me.block))
            std::copy(kept.mapped().bytes.begin(), kept.mapped().bytes.end(), kept.mapped().start);
    }

    const uint8_t garbage;
    std::map<std::pair<int64_t, int64_t>, std::map<int64_t, int64_t>> ranges;  // by block and line; from end to start
    std::map<int64_t, Hidden> hidden;  // by block: what the garbage has replaced
};

}  // namespace gpuasc
