// The shadow of GM, page by page. A page costs nothing until a launch touches it.
#pragma once

#include <memory>
#include <string_view>
#include <unordered_map>

#include "cuda_kernels/engines/cpu/shadow/ledger.h"

namespace gpuasc {

constexpr int64_t page_bytes = 4096;

// What a page held at some time. Fresh pages of poison or zeros need no copy.
class Image {
public:
    Image() = default;
    Image(const char* from, int64_t bytes) {
        if (bytes >= 2 && std::memcmp(from, from + 2, bytes - 2) == 0) {
            pattern[0] = from[0], pattern[1] = from[1];
        } else {
            copy.reset(new char[bytes]);
            std::memcpy(copy.get(), from, bytes);
        }
    }

    void restore(char* to, int64_t bytes) const {
        if (copy) std::memcpy(to, copy.get(), bytes);
        for (int64_t byte = 0; !copy && byte < bytes; ++byte) to[byte] = pattern[byte % 2];
    }

private:
    std::unique_ptr<char[]> copy;
    char pattern[2] = {};
};

// The pages that launches have written and left with undefined bytes, by their addresses. All others are judged by
// their poison. The digest shows whether something that the shadow does not see, such as DLPack, has changed a page.
class KeptPages {
public:
    void keep(uint64_t address, const char* data, int64_t bytes, Tags tags) {
        pages[address] = {std::move(tags), bytes, digest(data, bytes)};
    }

    // Forgets the pages that share a byte with this range.
    void forget(uint64_t address, uint64_t bytes) {
        if (bytes != 0) pages.erase(first_from(address), pages.lower_bound(address + bytes));
    }

    bool has_any(uint64_t address, uint64_t bytes) const {
        const auto page = first_from(address);
        return page != pages.end() && page->first < address + bytes;
    }

    const Tags* find(uint64_t address, const char* data, int64_t bytes) const {
        const auto page = pages.find(address);
        const bool holds = page != pages.end() && page->second.bytes == bytes;
        return holds && page->second.digest == digest(data, bytes) ? &page->second.tags : nullptr;
    }

    // Runs, defined ones too, that cover the kept pages in a range whose contents are `data`.
    std::vector<TaggedRun> runs(uint64_t address, const char* data, int64_t bytes) const {
        std::vector<TaggedRun> found;
        for (auto page = first_from(address); page != pages.end() && page->first < address + bytes; ++page) {
            const int64_t at = page->first - address, length = page->second.bytes;
            if (at >= 0 && at + length <= bytes && !find(page->first, data + at, length)) continue;
            std::vector<Run> undefined;
            int64_t done = std::max<int64_t>(at, 0);
            const int64_t end = std::min(at + length, bytes);
            page->second.tags.list(done - at, end - at, at, undefined);
            for (const Run& run : undefined) {
                if (done < run.start) found.push_back({done, run.start, 0});
                found.push_back({run.start, done = run.end, step_of(run.tag)});
            }
            if (done < end) found.push_back({done, end, 0});
        }
        return found;
    }

private:
    struct Kept {
        Tags tags;
        int64_t bytes;
        uint64_t digest;
    };

    std::map<uint64_t, Kept>::const_iterator first_from(uint64_t address) const {
        const auto next = pages.lower_bound(address);
        if (next == pages.begin()) return next;
        const auto before = std::prev(next);
        return before->first + before->second.bytes > address ? before : next;
    }

    static uint64_t digest(const char* data, int64_t bytes) {
        return std::hash<std::string_view>()({data, size_t(bytes)});
    }

    std::map<uint64_t, Kept> pages;
};

struct Page {
    Tags tags;
    bool written = false;
    Image before, after;  // of a written page: when the run began, and once it has been undone
};

// One buffer during one run of a launch. Positions are bytes from its start.
class GmBuffer : public FollowedBuffer {
public:
    GmBuffer(const FollowedBuffer& given, const KeptPages& kept, Ledger& ledger)
        : FollowedBuffer(given),
          kept(&kept),
          ledger(&ledger),
          may_be_undefined(poison_bytes != 0 || kept.has_any(address, bytes)) {}

    std::unordered_map<int64_t, Page> pages;  // by their first byte
    Site last_write = {};
    Tag last_write_step = 0;
    bool copied_to = false;

    int64_t length_of(int64_t page) const { return std::min<int64_t>(page_bytes, bytes - page); }

    void list(int64_t start, int64_t end, int64_t shift, std::vector<Run>& runs) {
        if (may_be_undefined) {
            for_pages(start, end, [&](int64_t at, Page& page, int64_t low, int64_t high) {
                page.tags.list(low, high, at + shift, runs);
            });
        }
        if (end > int64_t(bytes)) {
            append(runs, std::max<int64_t>(start, bytes) + shift, end + shift,
                   ledger->step_without_site(StepKind::slack, address));
        }
    }

    // Must come before the bytes themselves change.
    void will_write(int64_t start, int64_t end) {
        for_pages(start, end, [&](int64_t at, Page& page, int64_t, int64_t) {
            if (!page.written) page.before = Image(host + at, length_of(at));
            page.written = true;
        });
    }

    void fill(int64_t start, int64_t end, Tag tag) {
        may_be_undefined |= tag != 0;
        if (!may_be_undefined) return;
        for_pages(start, end, [&](int64_t, Page& page, int64_t low, int64_t high) { page.tags.fill(low, high, tag); });
    }

    void undo() {
        for (auto& [at, page] : pages) {
            if (!page.written) continue;
            page.after = Image(host + at, length_of(at));
            page.before.restore(host + at, length_of(at));
        }
    }

    void redo() {
        for (auto& [at, page] : pages) {
            if (page.written) page.after.restore(host + at, length_of(at));
        }
    }

    // After `undo`: a page as this run left it.
    void result(int64_t at, char* to) const {
        const auto page = pages.find(at);
        if (page != pages.end() && page->second.written) page->second.after.restore(to, length_of(at));
        else std::memcpy(to, host + at, length_of(at));
    }

    // Gives up the tags, of which later launches get those that poison does not tell. `undo` and `redo` still work.
    void hand_over(KeptPages& to) {
        for (auto& [at, page] : pages) {
            Tags tags = std::move(page.tags);
            if (!page.written || !may_be_undefined) continue;
            to.forget(address + at, length_of(at));
            if (tags.first(0, length_of(at))) to.keep(address + at, host + at, length_of(at), std::move(tags));
        }
    }

private:
    template <class Visit> void for_pages(int64_t start, int64_t end, Visit visit) {
        end = std::min<int64_t>(end, bytes);
        for (int64_t at = start - start % page_bytes; at < end && start < end; at += page_bytes) {
            if (at != latest_at) latest = &page_at(at), latest_at = at;
            visit(at, *latest, std::max(start, at) - at, std::min(end - at, page_bytes));
        }
    }

    Page& page_at(int64_t at) {
        const auto [place, is_new] = pages.try_emplace(at);
        Page& page = place->second;
        if (!is_new) return page;
        const int64_t length = length_of(at);
        if (const Tags* const earlier = kept->find(address + at, host + at, length)) page.tags = *earlier;
        else page.tags.grow(length, 0), tag_poison(page.tags, host + at, length);
        return page;
    }

    // Tags the runs of poison as unwritten, by the rule of gpuasc/check/poison.py.
    // One last byte is too little to go by, unless poison comes before it.
    void tag_poison(Tags& tags, const char* data, int64_t length) {
        if (poison_bytes == 0) return;
        const Tag unwritten = ledger->step_without_site(StepKind::unwritten_gm, address);
        const char* const poison = "\xfa\x7f\xfa\x7f";
        if (length >= 4 && std::memcmp(data, poison, 2) == 0 && std::memcmp(data, data + 2, length - 2) == 0)
            return tags.fill(0, length, unwritten);
        int64_t run = 0;  // where the poison before `at` starts
        for (int64_t at = 0; at < length; at += poison_bytes) {
            const int64_t size = std::min<int64_t>(poison_bytes, length - at);
            const bool is_poison = data[at] == poison[0] && std::memcmp(data + at, poison, size) == 0;
            if (is_poison && (size > 1 || run < at)) continue;
            tags.fill(run, at, unwritten);
            run = at + size;
        }
        tags.fill(run, length, unwritten);
    }

    const KeptPages* kept;
    Ledger* ledger;
    bool may_be_undefined;
    Page* latest = nullptr;
    int64_t latest_at = -1;
};

}  // namespace gpuasc
