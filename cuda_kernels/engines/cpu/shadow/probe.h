// A rerun of a launch that asks whether some bytes that its copies read from GM are ever used.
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

}  // namespace gpuasc
