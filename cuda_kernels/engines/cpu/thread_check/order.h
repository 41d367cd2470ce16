// Happens-before for one core with SIMT threads: what each of its pipes and threads knows to be done.
//
// A core has two groups of lanes. Work that a `landed` lane covers is visible to the whole chip, and work that a
// `near` lane covers only to the same core. Each thread has a lane in both, and so has each pipe. The lane of pipe V
// covers every thread as well, because a vf call is work on that pipe.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "cuda_kernels/engines/cpu/thread_check/clock.h"
#include "gpuasc/spec/threads.h"

namespace gpuasc {

enum Pipe : uint32_t { s_lane, v_lane, mte2_lane, mte3_lane, all_pipes };  // as in an Event

inline uint32_t core_of(Stamp stamp) { return stamp.who >> agent_bits; }
inline uint32_t agent_of(Stamp stamp) { return stamp.who % (1 << agent_bits); }
inline bool is_thread(Stamp stamp) { return agent_of(stamp) < first_pipe_agent; }
inline bool is_on(Pipe pipe, Stamp stamp) { return agent_of(stamp) == first_pipe_agent + pipe; }

// The scalar pipe issues a vf call, so its earlier loads are done by then. Its stores need a sync, so the loads have a
// lane of their own.
constexpr uint32_t scalar_loads = first_pipe_agent + all_pipes;

inline uint64_t landed_lane(uint32_t core, uint32_t agent) { return uint64_t(2 * core) << Clock::place_bits | agent; }
inline uint64_t near_lane(uint32_t core, uint32_t agent) { return landed_lane(core, agent) + (1 << Clock::place_bits); }

// Whether an access is done, to someone on `asking_core` who knows this clock.
inline bool covers(const Clock& clock, Stamp access, uint32_t asking_core) {
    const uint32_t core = core_of(access);
    const auto by = [&](uint32_t agent) {
        return clock[landed_lane(core, agent)] >= access.time ||
               (core == asking_core && clock[near_lane(core, agent)] >= access.time);
    };
    if (clock.is_empty()) return false;
    if (is_thread(access) && by(first_pipe_agent + v_lane)) return true;
    return by(agent_of(access)) || (is_on(s_lane, access) && access.act <= Act::fresh_load && by(scalar_loads));
}

// One round of a barrier between cores.
struct Gathering {
    Clock known;
    uint64_t passes = 0;
};
using Gatherings = std::map<std::pair<int64_t, uint32_t>, Gathering>;  // by key and round

class CoreOrder {
public:
    CoreOrder(uint32_t core, uint64_t cores) : core(core), cores(cores), blank(2 * cores) {
        std::fill_n(pipes, 4, blank);
    }

    // ---- Questions

    const Clock& clock_of(Stamp now) const {
        return is_thread(now) ? threads[agent_of(now)] : pipes[agent_of(now) - first_pipe_agent];
    }

    // All threads of a vf call know this besides their own clocks, which therefore stay empty until one has a fence.
    const Clock& at_call() const { return start; }

    bool is_before(Stamp earlier, Stamp now) const {
        if (core_of(earlier) == core) {
            if (earlier.who == now.who && (is_thread(now) || is_on(s_lane, now))) return true;
            const bool is_vector_work = is_thread(earlier) || is_on(v_lane, earlier);
            if (is_vector_work && (is_on(v_lane, now) || (is_thread(now) && earlier.time < barriers.back())))
                return true;
        }
        return covers(clock_of(now), earlier, core) || (is_thread(now) && covers(start, earlier, core));
    }

    // ---- Flags

    // What an atomic adds to its word's signal. A plain write leaves only its clock, and `learn` makes up the rest.
    Clock released_by_atomic(Stamp now) const {
        return is_on(s_lane, now) ? clock_of(now).raised(lane(s_lane), now.time) : clock_of(now);
    }

    // A read has seen the write `source`, and the signal that its word carries.
    void learn(Stamp now, Stamp source, const Clock& signal) {
        Clock known = blank.joined(signal);
        if (is_on(s_lane, source))
            known = known.raised(landed_lane(core_of(source), first_pipe_agent + s_lane), source.time);
        if (is_thread(now)) {
            if (!known.is_empty()) threads[agent_of(now)] = threads[agent_of(now)].joined(known);
            return;
        }
        const auto next_barrier = std::upper_bound(barriers.begin(), barriers.end(), source.time);
        if (is_thread(source) && core_of(source) == core && next_barrier != barriers.begin())
            known = known.raised(near_lane(core, first_pipe_agent + v_lane), next_barrier[-1]);
        hold(all_pipes, known);
    }

    // ---- Threads

    void start_threads(uint32_t count, Time now) {
        start = pipes[v_lane].joined(pipes[s_lane]).raised(landed_lane(core, scalar_loads), now);
        threads.assign(count, from_earlier_calls);
        barriers.assign(1, now);
        for_fences = blank;
    }

    // A flag that the scalar code has set on pipe V in the meantime goes up only now.
    void end_threads(Time now) {
        from_earlier_calls = known_to_any_thread();
        pipes[v_lane] = pipes[v_lane].joined(from_earlier_calls);
        threads.clear();
        for (const int64_t key : std::exchange(set_during_call, {})) {
            for (Clock& signal : sent[key]) signal = signal.joined(finished(v_lane, now));
        }
    }

    void open_barrier(Time now) {
        std::fill(threads.begin(), threads.end(), known_to_any_thread());
        barriers.push_back(now);
        for_fences = blank;
    }

    // Lanes that meet are in step, so they share what fences and flags have told them. It is no fence itself.
    void meet(uint32_t first_thread, uint32_t lanes) {
        Clock known = blank;
        for (uint32_t left = lanes; left != 0; left &= left - 1)
            known = known.joined(threads[first_thread + __builtin_ctz(left)]);
        for (uint32_t left = lanes; left != 0 && !known.is_empty(); left &= left - 1)
            threads[first_thread + __builtin_ctz(left)] = known;
    }

    void block_fence(uint32_t thread, Time now) {
        threads[thread] = threads[thread].raised(near_lane(core, thread), now);
    }

    // It also covers what the thread knows of others in its block, by a barrier or by their narrower fences.
    void chip_fence(uint32_t thread, Time now) {
        if (for_fences.is_empty()) for_fences = start.raised(lane(v_lane), barriers.back());
        Clock& mine = threads[thread];
        mine = mine.joined(for_fences).with_pair_merged(2 * core).raised(landed_lane(core, thread), now);
    }

    // ---- Pipes. gpuasc/check/order/pipes.py gives the syncs the same meanings, for accesses that are not threads'.

    void follow(const Event& sync, Time now, Gatherings& gatherings) {
        const Pipe pipe = Pipe(sync.pipe);
        const int64_t key = sync.address;
        if (sync.kind == Kind::barrier || sync.kind == Kind::data_barrier) {
            const Clock known = finished(pipe, now);
            if (pipe != s_lane) hold(pipe, known);
        } else if (sync.kind == Kind::notify) {
            const Clock known = finished(pipe, now);
            if (key < 0 || key >= flag_keys || sent[key].empty()) sent[key].push_back(known);  // a flag holds one
            if (pipe == v_lane && !threads.empty()) set_during_call.push_back(key);
        } else if (sync.kind == Kind::wait && !sent[key].empty()) {
            hold(pipe, sent[key].front());
            sent[key].pop_front();
        } else if (sync.kind == Kind::broadcast) {
            const Clock known = finished(pipe, now);
            for (const Pipe target : {v_lane, mte2_lane, mte3_lane}) {
                if (target != pipe) hold(target, known);
            }
            if (pipe == v_lane) hold(s_lane, known);
        } else if (sync.kind == Kind::unlock) {
            unlocked[{key, pipe}] = finished(pipe, now);
        } else if (sync.kind == Kind::lock) {
            for (const Pipe source : {s_lane, v_lane, mte2_lane, mte3_lane}) {
                if (source != pipe) hold(pipe, unlocked[{key, source}]);
            }
        } else if (sync.kind == Kind::arrive) {
            Clock& known = gatherings[{key, arrivals[key]++}].known;
            known = known.joined(finished(pipe, now).raised(lane(s_lane), now));
        } else if (sync.kind == Kind::pass) {
            const auto round = gatherings.try_emplace({key, passes[key]++}).first;
            hold(pipe, round->second.known);
            if (++round->second.passes == cores) gatherings.erase(round);
        }
    }

    void hand_over(Pipe from, Pipe to, Time now) { hold(to, finished(from, now)); }

private:
    uint64_t lane(Pipe pipe) const { return landed_lane(core, first_pipe_agent + pipe); }

    Clock known_to_any_thread() const {
        Clock known = blank;
        for (const Clock& thread : threads) known = known.joined(thread);
        return known;
    }

    // What is known once the earlier work on a pipe has finished.
    Clock finished(Pipe pipe, Time now) {
        Clock known = blank;
        for (const Pipe each : {s_lane, v_lane, mte2_lane, mte3_lane}) {
            if (pipe == each || pipe == all_pipes) known = known.joined(pipes[each]).raised(lane(each), now);
        }
        if (pipe == s_lane) pipes[s_lane] = known;
        return known;
    }

    // The scalar pipe issues all work, so what holds it holds every pipe.
    void hold(Pipe pipe, const Clock& known) {
        for (const Pipe each : {s_lane, v_lane, mte2_lane, mte3_lane}) {
            if (pipe == each || pipe == s_lane || pipe == all_pipes) pipes[each] = pipes[each].joined(known);
        }
    }

    const uint32_t core;
    const uint64_t cores;
    const Clock blank;

    Clock pipes[4];  // each holds for whatever starts on that pipe from now on
    std::map<int64_t, std::deque<Clock>> sent;
    std::map<std::pair<int64_t, Pipe>, Clock> unlocked;
    std::map<int64_t, uint32_t> arrivals, passes;

    std::vector<Clock> threads;  // of the vf call that is running
    std::vector<int64_t> set_during_call;
    std::vector<Time> barriers;  // the start of the latest vf call, and then each of its barriers
    Clock start;
    Clock from_earlier_calls = blank;  // what their fences and flags gave, which a later flag passes on
    Clock for_fences;                  // `start` and the last barrier; empty until a fence needs it
};

}  // namespace gpuasc
