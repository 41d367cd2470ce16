// The device as the host sees it: a queue of launches, streams, and errors.
//
// Launches run one after another on a thread of their own, so the host can poll, and write to memory from a
// non-blocking stream, while a kernel runs.
#pragma once

#include <atomic>

#include "machine.h"

#define GPUSIM_EXPORT extern "C" [[gnu::visibility("default")]]

namespace gpusim::device {

// Launches are numbered from 1. Work that follows one waits for its ticket.
using Ticket = u64;

struct Stream {
    bool non_blocking = false;
    std::atomic<Ticket> last = 0;
};

// The default stream and all blocking ones share one order.
Stream& stream_of(Stream* handle);

void submit(Launch launch, Stream& stream);
bool is_done(Ticket ticket);
void wait(Ticket ticket);
void wait_for_all();

// After a fault in a kernel, every call fails in the same way until the process ends.
void throw_sticky_error();

std::optional<Stats> latest_stats(const char* kernel);

extern std::atomic<u64> stack_limit;

// What has crossed between the host and the device since the process began.
struct Traffic {
    std::atomic<u64> launches, uploads, downloaded_bytes, synchronisations;
};
extern Traffic traffic;

// Keeps the message for error_text, which CuPy puts into its exception.
Status remember(const Error& error);
const char* error_text(Status status);

// The frame of a driver or runtime call.
template <class Body> Status guarded(Body body) {
    try {
        throw_sticky_error();
        body();
        return Status::success;
    } catch (const Error& error) {
        return remember(error);
    } catch (const std::bad_alloc&) {
        return remember({Status::out_of_memory, "the host is out of memory"});
    }
}

}  // namespace gpusim::device
