"""What a check says when a launch was too large for it, with the limit that would do."""

from __future__ import annotations

from gpuasc.backends.trace import DATA_PER_EVENT, LARGEST_LIMIT, THREAD_BYTES_PER_EVENT, Trace
from gpuasc.spec.abi import MOST_SITES

OUT_OF_MEMORY = "the check ran out of memory, so these are only the findings so far; check a smaller case"


def trace_was_full(trace: Trace) -> str:
    if len(trace.sites) >= MOST_SITES:
        return (
            f"a launch made accesses from more than {MOST_SITES:,} places, counting each chain of callers, "
            "so only its start was checked; no limit raises that"
        )
    events, data = trace.count + trace.lost_events, trace.data_bytes + trace.lost_bytes
    return (
        f"a launch passed the limit of {trace.limit:,} events or {trace.limit * DATA_PER_EVENT:,} bytes of copied "
        f"data, so only its start was checked; {_advice(max(events, -(-data // DATA_PER_EVENT), trace.limit + 1))}"
    )


def too_many_overlaps(needed_limit: int) -> str:
    return f"the accesses of a launch overlap in more ways than the limit allows; {_advice(needed_limit)}"


def too_much_for_threads(reached_bytes: int) -> str:
    """`reached_bytes` is all ones if what ran out was not memory."""
    if reached_bytes == 2**64 - 1:
        return (
            "a launch with threads passed 2^32 accesses, 2^20 cores or 2^14 kinds of clash, so only its start was "
            "checked; no limit raises that"
        )
    return (
        "following the threads of a launch took more memory than the limit allows, so only its start was checked; "
        f"{_advice(reached_bytes // THREAD_BYTES_PER_EVENT + 1).replace('it needs', 'it needs at least')}"
    )


def _advice(needed: int) -> str:
    """It rounds up to a power of two, so that like launches share a note."""
    if needed > LARGEST_LIMIT:
        factor = -(-needed // LARGEST_LIMIT)
        return f"check a case about {factor:,} times smaller with --limit={LARGEST_LIMIT}, the largest"
    return f"it needs --limit={1 << (needed - 1).bit_length()}, or a smaller case"
