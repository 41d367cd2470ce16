// The half of the Shadow that stays within a core's UB: vector calls, registers, padding and the lives of buffers.
#pragma once

#include <unordered_map>

#include "cuda_kernels/engines/cpu/shadow/vector.h"

namespace gpuasc {

class UbFollower : public Shadow {
public:
    uint64_t path = 0;  // in a rerun, a digest of every access's line and address

    void steer(Core& me, const char* from, int64_t bits, Site site) override {
        UbShadow& ub = ub_of(me);
        const int64_t at = ub.position(from), whole = bits / 8;
        if (!ub.covers(at, at + (bits + 7) / 8)) return;
        const bool ends_undefined = bits % 8 != 0 && (~defined_bits(ub.tags.at(at + whole)) & low_bits(bits % 8));
        if (ends_undefined || ub.tags.first(at, at + whole)) read(me, from, whole + ends_undefined, site);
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

protected:
    UbFollower(Ledger& ledger, bool is_rerun) : ledger(ledger), is_rerun(is_rerun) {}
    ~UbFollower() = default;

    static bool is_in_ub(const Core& me, const void* address) {
        return uintptr_t(address) - uintptr_t(me.ub) < me.launch->ub_bytes;
    }

    virtual void before_using_ub(Core&) {}  // for ValueProbe

    UbShadow& ub_of(Core& me) {
        before_using_ub(me);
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

    // Adds an access to `path`. That is a sum, so that the order of the cores does not matter.
    void note_path(const Core& me, Site site, uint64_t address, uint64_t bytes) {
        if (is_rerun) path += mixed(mixed(mixed(mixed(uint64_t(site.file), site.line), me.block), address), bytes);
    }

    Ledger& ledger;
    const bool is_rerun;
    std::vector<Run> runs;  // scratch space for one call

private:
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

    std::unordered_map<const char*, UbShadow> ubs;  // by the address of a core's UB
    UbShadow* latest = nullptr;                     // the entry that was looked up last
    const char* latest_ub = nullptr;
    // Of the instruction that comes piece by piece: the tags that it will write, and its latest source.
    std::vector<Run> pieces;
    const char* source_start = nullptr;
    std::pair<int64_t, int64_t> source_buffer;
    Overlaps overlaps;
};

}  // namespace gpuasc
