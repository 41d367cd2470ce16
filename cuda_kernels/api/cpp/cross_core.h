// Synchronisation between cores. Where the vendor passes flags in GM by copies, uncached scalar accesses to the
// same words give the same order here, in a form that the checker follows.
#pragma once

#include "cuda_kernels/api/cpp/tensor.h"

namespace gpuasc {

constexpr int sync_all_flag = 14;  // the vendor's

// A core's flag has a 32-byte block to itself.
struct GmFlags {
    const AscendC::GlobalTensor<int32_t>& workspace;
    Site site;

    GPUASC_INLINE int32_t get(int64_t number) const { return load<true>(workspace.element(8 * number, site), site); }
    GPUASC_INLINE void set(int64_t number, int32_t value) const {
        store<true>(workspace.element(8 * number, site), value, site);
    }

    GPUASC_INLINE void await(int64_t number, int32_t value) const {
        for (While<0> loop(site); get(number) != value;) loop.again();
        changed();
    }
};

GPUASC_INLINE void keep_at(int32_t* word, int32_t value) {
    if (read_gm<true>(word) != value) hw::store_release(word_at(word), bits(value)), changed();
}

// Each core counts its arrivals, and waits until the others have as many. Kernels have every core clear the counts
// just before, which the vendor's code survives by writing its own again. That is no race, so only the barrier is
// traced.
GPUASC_NOINLINE void meet_in_gm(Pointer<int32_t, Space::gm> counts, int64_t me, int64_t cores, Site site) {
    int32_t* const mine = (counts + 8 * me).element(site);
    asc_sync(site);
    switch_point(site);
    const uint32_t before = read_gm<true>(mine);
    if (before == 0x7ffa7ffa) fail(Fault::misuse, site, "the workspace of SyncAll must start as zeros");
    const int32_t round = before + 1;
    trace(Kind::arrive, PIPE_S, site, uint64_t(counts.base + counts.at));
    for (int64_t other = 0; other < cores; ++other) {
        int32_t* const theirs = (counts + 8 * other).element(site);
        for (While<0> loop(site); keep_at(mine, round), read_gm<true>(theirs) < round;) loop.again();
    }
    keep_at(mine, round);
    trace(Kind::pass, PIPE_S, site, uint64_t(counts.base + counts.at));
    changed();
}

// For each core and flag id, how often it has arrived and how often it has passed. They follow the printf log.
GPUASC_INLINE uint32_t* pair_counts(uint32_t block, int id) {
    return reinterpret_cast<uint32_t*>(launch().log + log_bytes / 8) + 2 * (16 * block + id);
}

GPUASC_INLINE uint64_t pair_key(int id) { return 16 * (1 + get_block_idx()) + id; }

GPUASC_INLINE void arrive_in_pair(pipe_t pipe, int id, Site site) {
    if (asc_get_sub_block_num() != 2)
        fail(Fault::unsupported, site, "CrossCoreSetFlag<1> needs a __mix__(1, 2) kernel");
    uint32_t* const mine = pair_counts(core().block, id);
    if (mine[0] - mine[1] == 15) fail(Fault::barrier_overrun, site, "", id);
    switch_point(site);
    trace(Kind::arrive, pipe, site, pair_key(id));
    hw::store_release(mine, mine[0] + 1);
    changed();
}

GPUASC_INLINE void wait_in_pair(pipe_t pipe, int id, Site site) {
    uint32_t* const mine = pair_counts(core().block, id);
    for (While<0> loop(site); mine[0] == mine[1] || read_gm<true>(pair_counts(core().block ^ 1, id)) == mine[1];) {
        loop.again();
    }
    ++mine[1];
    trace(Kind::pass, pipe, site, pair_key(id));
    changed();
}

}  // namespace gpuasc

namespace AscendC {

template <bool vector_only = true, const SyncAllConfig& config = DEFAULT_SYNC_ALL_CONFIG>
GPUASC_INLINE void SyncAll(GPUASC_SITE) {
    constexpr pipe_t before = vector_only ? config.triggerPipe : PIPE_ALL,
                     after = vector_only ? config.waitPipe : PIPE_ALL;
    static_assert(GPUASC_CHIP_BARRIERS_BY_PIPE || (before == PIPE_ALL && after == PIPE_ALL),
                  GPUASC_CHIP_LACKS GPUASC_CHIP_NAME " has no SyncAllConfig");
    if (before == PIPE_ALL) asc_sync(site);
    asc_sync_inter_arrive(before == PIPE_ALL ? PIPE_MTE3 : before, gpuasc::sync_all_flag, site);
    asc_sync_inter_wait(after == PIPE_ALL ? PIPE_S : after, gpuasc::sync_all_flag, site);
}

template <bool vector_only = true>
GPUASC_INLINE void SyncAll(const GlobalTensor<int32_t>& workspace, const LocalTensor<int32_t>&, int32_t used = 0,
                           GPUASC_SITE) {
    const int64_t cores = used ? used : vector_only ? get_block_num() : gpuasc::launch().cores;
    gpuasc::meet_in_gm(workspace.element(0, site), vector_only ? get_block_idx() : asc_get_block_idx(), cores, site);
}

template <uint8_t mode, pipe_t pipe> GPUASC_INLINE void CrossCoreSetFlag(uint16_t id, GPUASC_SITE) {
    static_assert(mode < 2, "unsupported: CrossCoreSetFlag with the Cube core (modes 2 and 4)");
    uint16_t& in_pair = gpuasc::core().tensors.pair_flags;
    in_pair = (in_pair & ~(1 << id % 16)) | mode << id % 16;
    if constexpr (mode == 0) asc_sync_inter_arrive(pipe, id, site);
    else gpuasc::arrive_in_pair(pipe, id % 16, site);
}

// The flag's mode is the one that this core last set it in. On a chip without barriers by pipe, every pipe waits.
template <uint8_t mode = 0, pipe_t pipe = PIPE_S> GPUASC_INLINE void CrossCoreWaitFlag(uint16_t id, GPUASC_SITE) {
    static_assert(mode < 2, "unsupported: CrossCoreWaitFlag for the Cube core (modes 2 and 4)");
    constexpr pipe_t held = GPUASC_CHIP_BARRIERS_BY_PIPE ? pipe : PIPE_S;
    if (gpuasc::core().tensors.pair_flags >> id % 16 & 1) gpuasc::wait_in_pair(held, id % 16, site);
    else asc_sync_inter_wait(held, id, site);
}

#define GPUASC_FLIP_FLAG(Name, before, after)                                                                   \
    template <bool vector_only = true>                                                                          \
    GPUASC_INLINE void Name(const GlobalTensor<int32_t>& workspace, const LocalTensor<int32_t>&, int32_t block, \
                            int32_t event, GPUASC_SITE) {                                                       \
        const gpuasc::GmFlags flags{workspace, site};                                                           \
        const int64_t number = get_block_num() * (vector_only ? 1 : 2) * event + block;                         \
        asc_sync(site), flags.await(number, before), flags.set(number, after), asc_sync(site);                  \
    }
GPUASC_FLIP_FLAG(IBSet, 0, 1)
GPUASC_FLIP_FLAG(IBWait, 1, 0)

// One group of cores waits for another, which may be a round ahead. Each core has 512 bytes, with the number of
// its arrivals at their start and that of its waits 64 bytes on.
template <PipeMode> class GroupBarrier {
public:
    GPUASC_INLINE GroupBarrier(uint8_t* workspace, uint32_t arriving, uint32_t waiting) : sizes{arriving, waiting} {
        counts.SetGlobalBuffer(reinterpret_cast<int32_t*>(workspace));
    }

    GPUASC_INLINE void Arrive(uint32_t index, GPUASC_SITE) { take_turn(0, index, site); }
    GPUASC_INLINE void Wait(uint32_t index, GPUASC_SITE) { take_turn(1, index, site); }
    GPUASC_INLINE uint64_t GetWorkspaceLen() const { return 512 * sizes[sizes[1] > sizes[0]]; }

private:
    GPUASC_INLINE void take_turn(int waits, uint32_t index, gpuasc::Site site) {
        const gpuasc::GmFlags flags{counts, site};
        gpuasc::require_range("the index in the group", index, 0, int64_t(sizes[waits]) - 1, site);
        const int32_t round = ++rounds[waits];
        asc_sync(site);
        for (uint32_t other = 0; other < sizes[!waits]; ++other) flags.await(16 * other + 2 * !waits, round - !waits);
        flags.set(16 * index + 2 * waits, round);
        asc_sync(site);
    }

    GlobalTensor<int32_t> counts;
    uint32_t sizes[2];
    int32_t rounds[2] = {};
};

// The ordered chain. A core's flag holds the round that it has finished, and the last core clears them all.
// The round is kept in UB, after a block for each core.
GPUASC_INLINE void InitDetermineComputeWorkspace(const GlobalTensor<int32_t>& workspace, const LocalTensor<int32_t>& ub,
                                                 GPUASC_SITE) {
    const gpuasc::GmFlags flags{workspace, site};
    asc_sync(site);
    for (int64_t core = 0; asc_get_block_idx() == 0 && core < get_block_num(); ++core) flags.set(core, 0);
    ub.SetValue(8 * get_block_num(), 1, site);
    asc_sync(site);
}

GPUASC_INLINE void WaitPreBlock(const GlobalTensor<int32_t>& workspace, const LocalTensor<int32_t>& ub, GPUASC_SITE) {
    const gpuasc::GmFlags flags{workspace, site};
    const int64_t me = asc_get_block_idx();
    asc_sync(site);
    if (me != 0) flags.await(me - 1, ub.GetValue(8 * get_block_num(), site));
    flags.await(me, 0);
}

GPUASC_INLINE void NotifyNextBlock(const GlobalTensor<int32_t>& workspace, const LocalTensor<int32_t>& ub,
                                   GPUASC_SITE) {
    const gpuasc::GmFlags flags{workspace, site};
    const int64_t me = asc_get_block_idx(), cores = get_block_num();
    asc_sync(site);
    const int32_t round = ub.GetValue(8 * cores, site);
    if (me + 1 != cores) flags.set(me, round);
    for (int64_t core = me; me + 1 == cores && core >= 0; --core) flags.set(core, 0);  // core 0 goes on at the last
    ub.SetValue(8 * cores, round + 1, site);
    asc_sync(site);
}

}  // namespace AscendC
