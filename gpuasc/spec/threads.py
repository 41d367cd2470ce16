"""What the native engine tells Python about the accesses of SIMT threads, which are judged as they happen."""

from __future__ import annotations

import enum

from gpuasc.spec.abi import MOST_SITES
from gpuasc.spec.layouts import Struct

AGENT_BITS = 12  # an agent is a thread or a pipe of one core
FIRST_PIPE_AGENT = 2048  # the agents below this are threads
MOST_CLASHES = 1 << 14  # of different kinds or at different lines, in one launch


class Act(enum.IntEnum):
    """In order: those that only read, the one that reads and writes, and those that only write."""

    LOAD = 0  # in GM, through the cache of whoever makes it
    FRESH_LOAD = 1  # volatile, around the cache, or by a copy
    IDLE_UPDATE = 2  # an atomic that left the same bits
    UPDATE = 3
    STORE = 4
    FRESH_STORE = 5
    SYNC = 6  # no access


class Mark(enum.IntEnum):
    """Bits that describe one access."""

    TAKES = 1  # a cas or an exchange, which is how a lock is taken
    FOLLOWS_FENCE = 2  # its thread's first write since a fence
    BY_TENSOR_CALL = 4
    COUNTS = 8  # an atomic that adds or takes away 1, as one that draws a ticket does


class Habit(enum.IntEnum):
    """Bits that describe what the reads at one site were seen to do."""

    POLLS = 1  # a loop came back to the same word
    SPINS = 2  # and waited, for the word had not changed
    SEEDS = 4  # a cas on the same word followed
    FIXED_COUNT = 8  # the loop is no poll after all, because its length does not depend on the word


class Trouble(enum.IntEnum):
    """The comments say what a clash's `third` and `fourth` are."""

    RACE = 0
    NO_FENCE = 1  # the write of the flag, and its read
    NARROW_FENCE = 2  # the write of the flag, and the fence
    STALE_LINE = 3  # the access that cached the line
    STALE_DCACHE = 4  # likewise
    DIRTY_DCACHE = 5
    SAME_WARP = 6  # `later` read what a lane of its warp wrote, and the two have not been in step since
    MISSED_BARRIER = 7  # `earlier` names a thread that has ended; `bytes` threads of `address` came
    OTHER_BARRIER = 8


# One access or sync. `who` is the core, shifted by AGENT_BITS, and the agent. `time` is 0 for none.
STAMP = Struct("Stamp", who="uint32_t", time="uint32_t", site="uint16_t", act="Act", marks="uint8_t")

# The first instance of one trouble between two sites.
CLASH = Struct(
    "Clash",
    trouble="Trouble",
    in_ub="uint8_t",
    earlier="Stamp",
    later="Stamp",
    third="Stamp",
    fourth="Stamp",
    address="uint64_t",  # in UB, an offset
    bytes="uint64_t",
    count="uint64_t",
)

THREAD_REPORT = Struct(
    "ThreadReport",
    most_bytes="uint64_t",  # of memory that the judge may use
    needed_bytes="uint64_t",  # if not 0, it gave up on reaching this; all ones if more memory would not help
    clash_count="uint64_t",
    clashes=f"Clash[{MOST_CLASHES}]",
    habits=f"uint8_t[{MOST_SITES}]",
)
