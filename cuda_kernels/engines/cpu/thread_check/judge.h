// Finds the accesses that clash in a launch with SIMT threads, while it runs. A million threads make too many events to
// keep, so theirs never enter the trace. It sees all other events too, but reports only pairs that have a thread.
//
// Whether a read polls is known only afterwards, so every read of an unordered write counts as a signal, and is a
// clash as well. gpuasc/check/rules/threads.py then excuses those of flags.
#pragma once

#include <string.h>

#include <memory>

#include "cuda_kernels/engines/cpu/recorder.h"
#include "cuda_kernels/engines/cpu/thread_check/cache.h"
#include "cuda_kernels/engines/cpu/thread_check/history.h"
#include "cuda_kernels/engines/cpu/thread_check/polls.h"
#include "cuda_kernels/engines/cpu/thread_check/trial.h"
#include "gpuasc/spec/ops.h"

namespace gpuasc {

class ThreadJudge final : public ThreadWatcher {
public:
    explicit ThreadJudge(ThreadReport& report) : report(report) {}

    uint64_t take(Core& me, const Event& event) override {
        if (!advance(me)) return event.other;
        met_a_write = false;
        const uint64_t ub = uint64_t(me.ub), address = event.address;
        const Stamp stamp = stamp_of(me, event);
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
        } else if (event.kind == Kind::exit) {
            memory -= live->memory;
            past->live.reset();
        } else {
            live->order.follow(event, now, gatherings);
        }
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
            case ThreadSync::open: return open_barrier();
            case ThreadSync::meet: return meet(uint32_t(detail >> 32), uint32_t(detail));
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
    static constexpr uint8_t trials_at_a_site = 4;

    struct ThreadState {
        RecentReads recent;
        Stamp arrival = {};       // at the barrier that has not opened yet
        bool has_fenced = false;  // since its last write
        uint32_t lanes_met = 0;   // likewise
    };

    // A read that saw an unordered write, or an atomic. Each is the latest at its site.
    struct FlagUse {
        uint64_t address;
        Stamp access, source;
    };

    struct LiveCore {
        CoreOrder order;
        History ub;
        Cache<128> cache;
        std::vector<ThreadState> threads;
        ThreadState scalar;
        std::vector<FlagUse> heard;
        uint64_t memory = 0;  // as last counted
    };

    // What later accesses of other cores need to know, even when this one has ended.
    struct PastCore {
        std::unique_ptr<LiveCore> live;
        Cache<64> dcache;
        std::vector<FlagUse> atomics;
        Stamp block_fence = {}, chip_fence = {};  // the latest of any thread
    };

    // The part of an access that lies in one cell.
    struct Touch {
        Stamp stamp;
        uint64_t address, bytes, ub;  // `ub` is where the core's UB starts, or 0 in GM
    };

    static uint64_t bits_at(uint64_t address, uint64_t bytes) {
        uint64_t value = 0;
        if (bytes == 4) memcpy(&value, reinterpret_cast<const void*>(address), 4);
        else memcpy(&value, reinterpret_cast<const void*>(address), std::min<uint64_t>(bytes, 8));
        return value;
    }

    static bool is_atomic(Stamp s) { return s.act == Act::update || s.act == Act::idle_update; }
    static bool only_reads(Stamp s) { return s.act <= Act::idle_update; }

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

    static uint8_t mark_of_atomic(Op op, uint64_t operand) {
        if (op == Op::cas || op == Op::exch) return Mark::takes;
        const bool is_one = operand == 1 || operand == ~uint32_t(0) || operand == ~uint64_t(0);
        return op == Op::inc || op == Op::dec || ((op == Op::add || op == Op::sub) && is_one) ? Mark::counts : 0;
    }

    Stamp stamp_of(const Core& me, const Event& event) const {
        // To scalar code, `volatile` is no way around the DCache.
        const bool in_ub = event.kind == Kind::ub_read || event.kind == Kind::ub_write;
        const bool is_fresh = event.flags & Flag::is_volatile && (me.thread || in_ub);
        Act act = Act::sync;
        switch (event.kind) {
            case Kind::load:
            case Kind::ub_read: act = is_fresh ? Act::fresh_load : Act::load; break;
            case Kind::store:
            case Kind::ub_write: act = is_fresh ? Act::fresh_store : Act::store; break;
            case Kind::load_dev:
            case Kind::copy_in: act = Act::fresh_load; break;
            case Kind::store_dev: act = Act::fresh_store; break;
            case Kind::copy_out: act = event.mode ? Act::update : Act::fresh_store; break;
            case Kind::atomic: act = event.flags & Flag::unchanged ? Act::idle_update : Act::update; break;
            default: break;
        }
        uint8_t marks = event.flags & Flag::tensor_call ? Mark::by_tensor_call : 0;
        if (event.kind == Kind::atomic) marks |= mark_of_atomic(Op(event.mode), event.value);
        const uint32_t agent = me.thread ? me.thread->number : first_pipe_agent + event.pipe;
        return {me.block << agent_bits | agent, now, event.site, act, marks};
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

    // For a read of an unordered write. Returns what an atomic is to see, also at the start of each of the attempts.
    uint64_t try_other_values(Core& me, Stamp read, const Event& event) {
        const bool is_in_ub = event.kind == Kind::ub_read;
        if (!me.threads || !(me.thread || (is_in_ub && is_on(s_lane, read))) || event.bytes > 8) return event.other;
        if (report.habits[read.site] & Habit::spins || read.marks & Mark::takes) return event.other;
        if (trials_at[read.site] == trials_at_a_site) return event.other;
        ++trials_at[read.site];
        const uint64_t address = event.address + (is_in_ub ? uint64_t(me.ub) : 0);
        trial.run(me, reinterpret_cast<char*>(address), event.bytes, bits_at(address, event.bytes));
        if (trial.is_running) return trial.shown;
        if (trial.would_wait) report.habits[read.site] |= Habit::polls | Habit::spins;
        return event.other;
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

    static void remember(std::vector<FlagUse>& uses, const FlagUse& use) {
        for (FlagUse& known : uses) {
            if (known.access.site == use.access.site) return void(known = use);
        }
        uses.push_back(use);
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
        blame_a_flag(found, touch);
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

    // A race is put down to a missing fence if the earlier side's block went on to set a flag, which the later side
    // has read. This only chooses the words of a finding.
    void blame_a_flag(Clash& race, const Touch& touch) const {
        const Stamp earlier = race.earlier, later = race.later;
        if (!is_thread(earlier)) return;
        const PastCore& other = cores[core_of(earlier)];
        for (const FlagUse& heard : live->heard) {
            if (heard.address == touch.address || heard.access.site == later.site || heard.access.act == Act::load)
                continue;
            if (heard.access.who / warp_size != later.who / warp_size && !is_before(heard.access, later)) continue;
            Stamp flag = heard.source;
            for (const FlagUse& atomic : other.atomics) {
                if (atomic.address == heard.address && core_of(flag) != core_of(earlier)) flag = atomic.access;
            }
            if (core_of(flag) != core_of(earlier) || flag.time < earlier.time || flag.site == earlier.site) continue;
            if (!is_thread(flag) || flag.who == later.who) continue;
            const bool is_narrow = core_of(earlier) != core_of(later) && other.block_fence.time > earlier.time &&
                                   other.chip_fence.time < earlier.time;
            race.trouble = is_narrow ? Trouble::narrow_fence : Trouble::no_fence;
            race.third = flag, race.fourth = is_narrow ? other.block_fence : heard.access;
            return;
        }
    }

    void meet(uint32_t first_thread, uint32_t lanes) {
        for (uint32_t left = lanes; left != 0; left &= left - 1)
            live->threads[first_thread + __builtin_ctz(left)].lanes_met |= lanes;
        live->order.meet(first_thread, lanes);
    }

    void open_barrier() {
        std::vector<ThreadState>& threads = live->threads;
        const auto has_come = [](const ThreadState& thread) { return thread.arrival.time != 0; };
        const auto first = std::find_if(threads.begin(), threads.end(), has_come);
        if (first == threads.end()) return;
        const Touch waiting = {first->arrival, 0, uint64_t(std::count_if(threads.begin(), threads.end(), has_come)), 0};
        const auto absent = std::find_if_not(threads.begin(), threads.end(), has_come);
        const auto elsewhere = std::find_if(threads.begin(), threads.end(), [&](const ThreadState& thread) {
            return has_come(thread) && thread.arrival.site != waiting.stamp.site;
        });
        if (absent != threads.end()) {
            Clash missed = clash(Trouble::missed_barrier, waiting.stamp, waiting);
            missed.earlier.who += uint32_t(absent - first), missed.address = threads.size();
            file(missed);
        } else if (elsewhere != threads.end()) {
            file(clash(Trouble::other_barrier, elsewhere->arrival, waiting));
        }
        for (ThreadState& thread : threads) thread.arrival = {};
        live->order.open_barrier(now);
    }

    // ---- The report

    static Clash clash(Trouble trouble, Stamp earlier, const Touch& touch) {
        return {trouble, touch.ub != 0, earlier, touch.stamp, {}, {}, touch.address - touch.ub, touch.bytes, 1};
    }

    // Keeps the first of those that would get the same verdict, and counts the rest.
    void file(const Clash& clash) {
        const auto kind = [](Stamp s) { return uint64_t(s.site) << 8 | uint64_t(s.act) << 4 | s.marks; };
        const bool is_one_core = core_of(clash.earlier) == core_of(clash.later);
        const uint64_t key = kind(clash.earlier) << 40 | kind(clash.later) << 16 | uint64_t(clash.trouble) << 2 |
                             clash.in_ub << 1 | is_one_core;
        if (const auto known = positions.find(key); known != positions.end()) {
            if (std::exchange(known->second.counted_at, now) != now) ++report.clashes[known->second.position].count;
        } else if (report.clash_count < most_clashes) {
            positions[key] = {report.clash_count, now};
            report.clashes[report.clash_count++] = clash;
        } else {
            report.needed_bytes = ~uint64_t(0);
        }
    }

    struct Filed {
        uint64_t position;
        Time counted_at;
    };

    ThreadReport& report;
    std::unordered_map<uint64_t, Filed> positions;
    Time now = 0;
    History gm;
    bool met_a_write = false;  // the latest read did, and is not ordered after it
    Trial trial = {};
    uint8_t trials_at[most_sites] = {};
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
