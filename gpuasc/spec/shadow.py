"""What the native engine's shadow memory tells Python about undefined bytes and UB buffers."""

from __future__ import annotations

import enum

from gpuasc.spec import abi  # noqa: F401  (it defines Site)
from gpuasc.spec.layouts import Struct

SCALAR_ATOMICS = 256


class StepKind(enum.IntEnum):
    """Every undefined byte has a history: a chain of steps that starts with its origin."""

    # Origins, and what their `detail` is.
    REPORTED = 0  # a finding has named these bytes already
    UNWRITTEN_UB = 1  # the buffer's size, or 0 outside all buffers
    UNWRITTEN_GM = 2  # the buffer's address
    SLACK = 3  # GM after the end of a buffer; its address
    PADDING = 4  # that a copy wrote with no stated value
    BEYOND_BUFFER = 5  # a vector call read past the end of its operand's buffer; that buffer's size
    WORK_AREA = 6
    POSSIBLE_WORK_AREA = 7  # the vendor's code uses it for some types and chips only
    EARLIER_TILE = 8  # what a queue's buffer held before AllocTensor handed it out again
    UNWRITTEN_REGISTER = 17
    # What happened to the bytes since.
    COMPUTED = 9
    REDUCED = 10
    SCALAR_READ = 11
    STORED = 12  # to GM; `detail` is 1 if they only filled up the last block of a copy
    # Places that a sighting names.
    SEEN = 13  # at an atomic, `detail` is the DMA mode, or SCALAR_ATOMICS plus the op's code
    FREED = 14
    POINTER_TAKEN = 15  # the buffer's size
    LAST_WRITE = 16  # to a buffer in GM
    # Origins of a value that a call gives to a thread.
    ATOMIC_RESULT = 18  # of a 16-bit atomic
    INACTIVE_LANE = 19  # the source of a shuffle


class Sight(enum.IntEnum):
    """What the shadow saw. The sighting's step says where; that step's parent is the history, or a second place."""

    ACCUMULATOR = 0
    ATOMIC_SOURCE = 1
    NEIGHBOUR_STORED = 2  # lanes from beyond a UB buffer reached GM
    SCALAR_USE = 3  # Python decides by rerunning the launch whether it matters
    USE_AFTER_FREE = 4
    STRAY_POINTER = 5  # `start` is the byte, counted from the buffer that the pointer was taken from
    SMALL_WORK_AREA = 6  # `start` bytes are there, and `end` are needed
    READS_OWN_RESULT = 7  # a repeat reads what an earlier repeat of its call wrote
    ACCUMULATES = 8  # likewise, lane for lane, but in a form that the vendor does not list
    PARTIAL_OVERLAP = 9  # within one repeat
    WRITTEN = 10  # no finding: the last line that wrote a buffer in GM; `start` is 1 if any copy did
    HARMLESS_USE_AFTER_FREE = 11


STEP = Struct(
    "Step",
    site="Site",
    callers="const void*[4]",
    detail="int64_t",
    kind="uint32_t",
    parent="uint32_t",  # 0 for none
)

SIGHTING = Struct(
    "Sighting",
    sight="uint32_t",
    step="uint32_t",
    count="uint64_t",
    # Of the first instance:
    core="uint64_t",  # the upper half is 0, or 1 more than the number of a SIMT thread
    buffer="uint64_t",  # the address of a buffer in GM, or 0
    start="int64_t",  # in bytes from there
    end="int64_t",
    element_bytes="uint32_t",
    defined_later="uint32_t",  # for an accumulator: a plain write followed in the same launch
)

# A buffer in GM. On a GPU, the launch runs on a copy in host memory, so the two addresses differ.
FOLLOWED_BUFFER = Struct(
    "FollowedBuffer",
    address="uint64_t",
    host="char*",
    bytes="uint64_t",
    poison_bytes="uint64_t",  # how many bytes of poison in a row count as unwritten; 0 if it never held poison
)

# Part of one burst of a copy from GM, whose bytes a probe is to follow. With an address of 0, `start` and `end`
# are instead offsets in UB, between which the scalar reads of that line are to be probed.
PROBED_READ = Struct(
    "ProbedRead",
    block="int64_t",
    line="int64_t",
    address="uint64_t",  # of the burst, on the host
    bytes="int64_t",
    start="int64_t",  # of the part, in bytes from there
    end="int64_t",
)

TAGGED_RUN = Struct("TaggedRun", start="int64_t", end="int64_t", step="uint64_t")  # step 0: defined
