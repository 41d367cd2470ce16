// Finds the accesses that clash in a launch with SIMT threads, while it runs. A million threads make too many events to
// keep, so theirs never enter the trace. It sees all other events too, but reports only pairs that have a thread.
//
// Whether a read polls is known only afterwards, so every read of an unordered write counts as a signal, and is a
// clash as well. gpuasc/check/rules/threads.py then excuses those of flags.
#pragma once

#include <string.h>

#include "cuda_kernels/engines/cpu/thread_check/cores.h"
#include "cuda_kernels/engines/cpu/thread_check/trial.h"

namespace gpuasc {

class ThreadJudge final : public ThreadWatcher {
public:
    explicit ThreadJudge(ThreadReport& report) : report(report), clashes(report) {}

    uint64_t take(Core& me, const Event& event) override {
        if (!advance(me)) return event.other;
        met_a_write = false;
        const uint64_t ub = uint64_t(me.ub), address = event.address;
        const Stamp stamp = stamp_of(me, event, now);
        if (event.kind == Kind::ub_read || event.kind == Kind::ub_write) {
            access(me, stamp, ub + address, event);
        } else if (event.kind <= Kind::copy_out) {
            access(me, stamp, address, event);
            Stamp in_ub = stamp;
            in_ub.act = event.kind == Kind::copy_in ? Act::store : Act::load;
            if (event.kind >= Kind::copy_in) access(me, in_ub, ub + event.other, event);
        } else if (event.kind == Kind::dcci) {
            past->dcache.drop(address);
        } else if (event.kind == Kind::vf_call) {
            live->order.start_threads(uint32_t(address), now);
            live->threads.assign(address, {});
            live->heard.clear();
            for (Countdown& loop : countdowns) {
                if (core_of(loop.first) == me.block) loop.left = 0;
            }
        } else if (event.kind == Kind::exit) {
            memory -= live->memory;
            past->live.reset();
        } else {
            live->order.follow(event, now, gatherings);
        }
        if (me.thread && stamp.act <= Act::fresh_load && count_rereads(me, stamp, event)) return event.other;
        return met_a_write && only_reads(stamp) ? try_other_values(me, stamp, event) : event.other;
    }

    void take(const Core& me, ThreadSync what, uint64_t detail, uint16_t site) override {
        if (!advance(me)) return;
        const uint32_t thread = me.thread ? me.thread->number : 0;
        const Stamp stamp = {me.block << agent_bits | thread, now, site, Act::sync, 0};
        switch (what) {
            case ThreadSync::leave: return;
            case ThreadSync::end: return live->order.end_threads(now);
            case ThreadSync::arrive: live->threads[thread].arrival = stamp; return;
            case ThreadSync::open:
                if (const auto trouble = live->open_barrier(now)) file(*trouble);
                return;
            case ThreadSync::meet: return live->meet(uint32_t(detail >> 32), uint32_t(detail));
            case ThreadSync::block_fence:
                past->block_fence = stamp, live->threads[thread].has_fenced = true;
                return live->order.block_fence(thread, now);
            case ThreadSync::chip_fence:
                past->chip_fence = stamp, live->threads[thread].has_fenced = true;
                return live->order.chip_fence(thread, now);
            case ThreadSync::drop_lines: return live->cache.drop(detail);
            case ThreadSync::ub_barrier: return live->order.follow({0, 0, Kind::data_barrier}, now, gatherings);
        }
    }

    // Two stores of the same value may meet. A store's value is known only once it is in memory, as it now is.
    void settle() override {
        if (doubtful.empty()) return;
        if (bits_at(overwritten.start, overwritten.bytes) != overwritten.value) {
            for (const Clash& clash : doubtful) file(clash);
        }
        doubtful.clear();
    }

private:
    static constexpr uint64_t most_cores = 1 << (32 - agent_bits);
    static constexpr uint8_t trials_at_a_site = 4, counts_at_a_site = 255;

    static uint64_t bits_at(uint64_t address, uint64_t bytes) {
        uint64_t value = 0;
        if (bytes == 4) memcpy(&value, reinterpret_cast<const void*>(address), 4);
        else memcpy(&value, reinterpret_cast<const void*>(address), std::min<uint64_t>(bytes, 8));
        return value;
    }

    // False once the launch is too large to follow.
    bool advance(const Core& me) {
        settle();
        if (report.needed_bytes != 0) return false;
        const uint64_t used = memory + gm.memory + Clock::bytes_in_use.load(std::memory_order_relaxed);
        if (used > report.most_bytes) return report.needed_bytes = used, false;
        if (++now == 0 || me.launch->cores > most_cores) return report.needed_bytes = ~uint64_t(0), false;
        if (cores.size() <= me.block) cores.resize(me.block + 1);
        past = &cores[me.block];
        if (!past->live) past->live.reset(new LiveCore{CoreOrder(me.block, me.launch->cores)});
        live = past->live.get();
        const uint64_t mine = live->ub.memory + live->cache.memory() + live->threads.size() * sizeof(ThreadState);
        memory += mine - std::exchange(live->memory, mine);
        return true;
    }

    void access(const Core& me, Stamp stamp, uint64_t start, const Event& event) {
        const uint64_t end = start + event.bytes,
                       ub = start - uint64_t(me.ub) < me.launch->ub_bytes ? uint64_t(me.ub) : 0;
        if (is_thread(stamp) || is_on(s_lane, stamp))
            note_habits(is_thread(stamp) ? live->threads[agent_of(stamp)] : live->scalar, stamp, start, event);
        if (!only_reads(stamp)) overwritten = {start, event.bytes, 0};
        (ub ? live->ub : gm)
            .for_each_cell(start, end, [&](Page& page, uint32_t cell, uint64_t address, uint32_t bytes) {
                const Touch touch = {stamp, address, bytes, ub};
                if (stamp.act <= Act::update) read(page, cell, touch);
                if (!only_reads(stamp)) write(page, cell, touch);
            });
        if (!doubtful.empty()) overwritten.value = bits_at(start, event.bytes);
        if (is_thread(stamp) && stamp.act == Act::update) remember(past->atomics, {start, stamp, {}});
        if (ub == 0) use_caches(stamp, start, end);
    }

    void note_habits(ThreadState& who, Stamp& stamp, uint64_t address, const Event& event) {
        if (event.kind == Kind::atomic && Op(event.mode) == Op::cas)
            who.recent.for_each_site_that_read(address, [&](uint16_t site) { report.habits[site] |= Habit::seeds; });
        if (only_reads(stamp)) {
            const uint64_t value = is_atomic(stamp) ? event.other : bits_at(address, event.bytes);
            report.habits[stamp.site] |= who.recent.note(stamp, address, value);
        } else {
            who.recent.forget();
            who.lanes_met = 0;
            if (std::exchange(who.has_fenced, false)) stamp.marks |= Mark::follows_fence;
        }
    }

    // Runs a Trial for a read of an unordered write, to learn whether it polls. Like the trial, this returns once for
    // each attempt and then for good, each time with the old value that an atomic is to give.
    uint64_t try_other_values(Core& me, Stamp read, const Event& event) {
        const bool is_in_ub = event.kind == Kind::ub_read;
        if (!me.threads || !(me.thread || (is_in_ub && is_on(s_lane, read))) || event.bytes > 8) return event.other;
        if (report.habits[read.site] & Habit::spins || read.marks & Mark::takes) return event.other;
        if (trials_at[read.site] == trials_at_a_site) return event.other;
        ++trials_at[read.site];
        const uint64_t address = event.address + (is_in_ub ? uint64_t(me.ub) : 0);
        trial.run(me, reinterpret_cast<char*>(address), event.bytes, bits_at(address, event.bytes),
                  Trial::Question::would_wait);
        if (trial.is_running) return trial.shown;
        if (trial.would_wait) report.habits[read.site] |= Habit::polls | Habit::spins;
        return event.other;
    }

    // A load that seems to poll does not, if its loop has the same length for every value that a Trial shows it, and
    // then for the real ones too. Returns whether it ran a trial, and so may return more than once.
    bool count_rereads(Core& me, Stamp read, const Event& event) {
        const bool is_in_ub = event.kind == Kind::ub_read;
        const uint64_t address = event.address + (is_in_ub ? uint64_t(me.ub) : 0);
        for (Countdown& loop : countdowns) {
            if (loop.first.who == read.who && loop.address == address && --loop.left == 0)
                report.habits[loop.first.site] |= Habit::fixed_count;
        }
        if (!(report.habits[read.site] & Habit::polls) || counts_at[read.site] == counts_at_a_site) return false;
        if (!(is_in_ub || met_a_write) || event.bytes > 8) return false;  // a constant's memory may be read-only
        trial.run(me, reinterpret_cast<char*>(address), event.bytes, bits_at(address, event.bytes),
                  Trial::Question::fixed_rereads);
        if (trial.is_running) return true;
        // The last round of any loop has no rereads, so that tells nothing.
        counts_at[read.site] = trial.fixed_rereads == 0u ? counts_at[read.site] + 1 : counts_at_a_site;
        if (trial.fixed_rereads > 0u) countdowns.push_back({read, address, *trial.fixed_rereads});
        return true;
    }

    void use_caches(Stamp stamp, uint64_t start, uint64_t end) {
        if (is_on(s_lane, stamp) && (stamp.act == Act::load || stamp.act == Act::store))
            past->dcache.fill(start, end, stamp, live->order);
        if (!is_thread(stamp) || stamp.act == Act::fresh_load) return;
        if (stamp.act == Act::load) live->cache.fill(start, end, stamp, live->order);
        else if (stamp.act == Act::store) live->cache.write_through(start, end, stamp);
        else live->cache.drop(start);
    }

    // ---- One cell

    bool is_before(Stamp earlier, Stamp later) const { return live->order.is_before(earlier, later); }

    // All agree on the order of one word's values. So a write also comes before whatever follows a read that saw it,
    // as when the last holder of a ticket resets the counter. Most atomics drop their result, so only those that
    // look like a lock's or a ticket's count as having seen anything.
    bool was_seen(Stamp write, const Page& page, uint32_t cell, Stamp later) const {
        const auto saw_it = [&](Stamp witness) { return witness.time > write.time && is_before(witness, later); };
        for (const Stamp witness : page.reads(cell)) {
            if (saw_it(witness)) return true;
        }
        for (const Stamp witness : page.updates(cell)) {
            const bool is_reset = witness.marks & Mark::counts && later.act > Act::update;
            if ((is_reset || witness.marks & Mark::takes) && saw_it(witness)) return true;
        }
        return false;
    }

    // For a load or an atomic.
    void read(Page& page, uint32_t cell, const Touch& touch) {
        const Stamp stamp = touch.stamp;
        const Witnesses updates = page.updates(cell);
        Stamp source = {};  // the latest write, if it is not ordered before this read
        for (const Stamp write : {page.write(cell), updates[0], updates[1]}) {
            if (write.time == 0) continue;
            const bool is_synced = is_before(write, stamp);
            if (!is_synced && write.time > source.time) source = write;
            if (is_atomic(write) && is_atomic(stamp)) continue;
            const bool races = !is_synced && !was_seen(write, page, cell, stamp);
            if (races) race(write, touch);
            if (!races || !is_thread(stamp)) check_caches(write, touch, is_synced);  // a scalar poll needs its dcci
        }
        if (source.time != 0) met_a_write = true, hear(source, page.signal(cell), touch);
        if (only_reads(stamp)) add_witness(page.reads_to_change(cell), stamp);
    }

    // For a store or an atomic that changes its word.
    void write(Page& page, uint32_t cell, const Touch& touch) {
        const Stamp stamp = touch.stamp;
        for (const Stamp read : page.reads(cell)) {
            if (read.time != 0 && !(is_atomic(read) && is_atomic(stamp)) && !is_before(read, stamp)) race(read, touch);
        }
        if (is_atomic(stamp)) {
            const Clock released = live->order.released_by_atomic(stamp);
            if (!released.is_empty()) page.set_signal(cell, page.signal(cell).continued(released, now));
            return add_witness(page.updates_to_change(cell), stamp);
        }
        const Witnesses updates = page.updates(cell);
        for (const Stamp write : {page.write(cell), updates[0], updates[1]}) {
            if (write.time == 0) continue;
            if (is_before(write, stamp) || was_seen(write, page, cell, stamp)) check_caches(write, touch, true);
            else race(write, touch);
        }
        page.overwrite(cell, stamp);
        const bool may_be_flag = is_thread(stamp) || is_on(s_lane, stamp) || touch.ub == 0;
        page.set_signal(cell, may_be_flag ? live->order.clock_of(stamp).off_its_line() : Clock());
    }

    // The new access stands for those that come before it. Of three that are unordered, the two that are kept are on
    // different cores or pipes if possible, because no later access can then be in order with both by a barrier alone.
    void add_witness(Witnesses& pair, Stamp stamp) {
        const auto unit = [](Stamp s) { return is_thread(s) ? core_of(s) << agent_bits : s.who; };
        for (Stamp& witness : pair) {
            if (witness.time != 0 && is_before(witness, stamp)) witness = {};
        }
        if (pair[0].time == 0) pair[0] = std::exchange(pair[1], {});
        const bool replaces_first = pair[0].time == 0 || (pair[1].time != 0 && unit(pair[1]) != unit(stamp) &&
                                                          (unit(pair[0]) == unit(stamp) || !is_thread(pair[0])));
        pair[replaces_first ? 0 : 1] = stamp;
    }

    // A read has seen the unordered write `source`, which may be the setting of a flag.
    void hear(Stamp source, const Clock& signal, const Touch& touch) {
        const Stamp stamp = touch.stamp;
        // A copy in UB, or a vector call, decides nothing.
        if (!is_thread(stamp) && !is_on(s_lane, stamp) && (touch.ub != 0 || is_atomic(stamp))) return;
        if (!is_thread(stamp) && !is_thread(source) && core_of(source) == core_of(stamp)) return;
        live->order.learn(stamp, source, signal);
        remember(live->heard, {touch.address, stamp, source});
        // Attempts on a lock are left out, because a loop that holds the whole critical section is safe.
        if (!only_reads(stamp) || stamp.marks & Mark::takes) return;
        if (!is_thread(stamp) || source.who / warp_size != stamp.who / warp_size) return;
        const bool have_rejoined = live->threads[agent_of(source)].lanes_met >> stamp.who % warp_size & 1;
        if (!have_rejoined) file(clash(Trouble::same_warp, source, touch));
    }

    // For a write that comes before this access.
    void check_caches(Stamp write, const Touch& touch, bool is_synced) {
        const Stamp stamp = touch.stamp;
        if (touch.ub != 0) return;
        if (is_thread(stamp) && is_on(s_lane, write) && write.act == Act::store) {
            const auto* const line = cores[core_of(write)].dcache.find(touch.address);
            if (line && line->fill.time <= write.time) return file(clash(Trouble::dirty_dcache, write, touch));
        }
        if (stamp.act != Act::load) return;
        Clash stale = clash(is_thread(stamp) ? Trouble::stale_line : Trouble::stale_dcache, write, touch);
        if (is_thread(stamp) && !(is_thread(write) && core_of(write) == core_of(stamp)))
            stale.third = live->cache.stale_since(touch.address, write, is_synced);
        else if (is_on(s_lane, stamp) && is_thread(write))
            stale.third = past->dcache.stale_since(touch.address, write, is_synced);
        if (stale.third.time != 0) file(stale);
    }

    void race(Stamp earlier, const Touch& touch) {
        const Stamp stamp = touch.stamp;
        if (!is_thread(earlier) && !is_thread(stamp)) return add_automatic_sync(earlier, stamp);
        Clash found = clash(Trouble::race, earlier, touch);
        blame_a_flag(found, touch, cores[core_of(earlier)], *live);
        const bool are_stores = earlier.act > Act::update && stamp.act > Act::update;
        if (are_stores && is_thread(earlier) && is_thread(stamp) && overwritten.bytes <= 8) doubtful.push_back(found);
        else file(found);
    }

    // The compiler orders the scalar pipe against the others between tensor calls, and threads may rely on that.
    void add_automatic_sync(Stamp earlier, Stamp later) {
        const auto pipe = [](Stamp s) { return Pipe(agent_of(s) - first_pipe_agent); };
        if (core_of(earlier) == core_of(later) && earlier.marks & later.marks & Mark::by_tensor_call &&
            is_on(s_lane, earlier) != is_on(s_lane, later))
            live->order.hand_over(pipe(earlier), pipe(later), now - 1);
    }

    void file(const Clash& clash) { clashes.add(clash, now); }

    ThreadReport& report;
    ClashList clashes;
    Time now = 0;
    History gm;
    bool met_a_write = false;  // the latest read saw a write that it is not ordered after
    Trial trial = {};
    uint8_t trials_at[most_sites] = {}, counts_at[most_sites] = {};
    struct Countdown {
        Stamp first;
        uint64_t address;
        int64_t left;  // of the rereads that a trial foretold
    };
    std::vector<Countdown> countdowns;  // at most one for each site
    Gatherings gatherings;
    std::deque<PastCore> cores;  // by block
    PastCore* past = nullptr;    // the core whose event this is
    LiveCore* live = nullptr;
    uint64_t memory = 0;  // bytes, of all live cores

    struct {
        uint64_t start, bytes, value;
    } overwritten = {};           // by the latest store
    std::vector<Clash> doubtful;  // its races with other stores
};

}  // namespace gpuasc
