"""What is said of each way to use undefined bytes, or to misuse a UB buffer."""

from __future__ import annotations

from gpuasc.check.finding import Cause

_GARBAGE = "the chip clears neither UB nor GM, so the bytes hold whatever an earlier kernel or tile left"
_DEFINE = "write the bytes first, or leave them out with the count or the mask"

ACCUMULATOR = Cause(
    "uninitialized-accumulator", "error", "{b} combines with {place}, which nothing has initialised",
    "nothing clears GM; fresh memory is often zero, which hides the bug until it is reused",
    "first write the identity: 0 for add, the lowest value for max, the highest for min",
)  # fmt: skip
ATOMIC_SOURCE = Cause(
    "uninitialized-source", "error", "{b} brings uninitialised {source} to {place}",
    "whatever an earlier kernel or tile left in those lanes is combined into GM",
    "fill the spare lanes with the identity, or copy only the bytes that hold data",
)  # fmt: skip
DECIDES = Cause(
    "uninitialized-value", "error", "an undefined value decides a branch or an address, and with it {effect}",
    _GARBAGE, "write the bytes before scalar code reads them",
)  # fmt: skip
STEERS = DECIDES._replace(
    severity="warning",
    message="an undefined value decides a branch or an address, though no result changed with other garbage",
)
NOT_FOLLOWED = DECIDES._replace(
    severity="warning", message="scalar code reads an undefined value, in a launch that then timed out"
)
ATOMIC_RESULT = Cause(
    "atomic-result", "error", "the result of a 16-bit atomic is used",
    "it is no old value but a plain load after the update, and the vendor forbids its use",
    "drop the result; for the old value, update the enclosing 32-bit word with a pair or a cas loop",
)  # fmt: skip
INACTIVE_LANE = Cause(
    "inactive-lane", "error", "a shuffle reads a lane that is not active, and the value is used",
    "a lane that has ended, is on the other side of a branch or lies past the block's end gives garbage",
    "let every lane reach the shuffle, the idle ones with a neutral value; or test the source against asc_activemask",
)  # fmt: skip
STORED = Cause(
    "uninitialized-output",
    "error",
    "{reader} {place}, where a kernel stored undefined data",
    _GARBAGE,
    _DEFINE,
)
NEVER_WRITTEN = Cause(
    "uninitialized-output", "error", "{reader} {place}, which nothing has written",
    "nothing clears GM; fresh memory is often zero, which hides the bug until it is reused",
    "check the lengths and offsets of the kernel's copies; or clear the buffer, or read only what was written",
)  # fmt: skip
NEIGHBOUR = Cause(
    "out-of-bounds", "error", "a vector call reads past the end of its UB buffer, and those lanes reach {place}",
    "the lanes hold whatever lies in the next buffer", "enlarge the buffer, or lower the count",
)  # fmt: skip
STRAY_POINTER = Cause(
    "out-of-bounds", "error", "a plain pointer reaches byte {start:,} of a UB buffer of {size:,} bytes",
    "it damages or reads whatever lies there, which is often the next buffer",
    "check the index; if the other buffer is meant, take a pointer from that one",
)  # fmt: skip
SMALL_WORK_AREA = Cause(
    "out-of-bounds", "error", "the work area has {start:,} bytes, and the vendor's call needs {end:,}",
    "the call overwrites whatever follows the work area", "give it a temporary buffer of {end:,} bytes or more",
)  # fmt: skip
USE_AFTER_FREE = Cause(
    "use-after-free", "error", "a queue's buffer is used after FreeTensor has given it back",
    "FreeTensor lets the pipe that fills the buffer start on the next tile, without waiting for later work",
    "call FreeTensor after the last use, or keep the data in a TBuf",
)  # fmt: skip
HARMLESS_USE_AFTER_FREE = USE_AFTER_FREE._replace(
    severity="warning",
    hardware="the next tile cannot overtake this access, but the data is lost once an AllocTensor comes before it",
)
_APART = "make the destination coincide with the source, or give it bytes of its own"
READS_OWN_RESULT = Cause(
    "operand-overlap", "error", "a repeat reads what an earlier repeat of the call wrote; the destination {offset}",
    "repeats are pipelined, so a later one may find the old values or the new", _APART,
)  # fmt: skip
ACCUMULATES = READS_OWN_RESULT._replace(
    severity="warning",
    message="each repeat accumulates onto the result of the one before, in a form that the vendor does not allow",
    fix="accumulate in the second source of Add, Sub, Mul, Max or Min, with a repeat stride of 0",
)
PARTIAL_OVERLAP = Cause(
    "operand-overlap", "warning", "the destination overlaps part of a source within a repeat; it {offset}",
    "the vendor supports only operands that coincide or are apart", _APART,
)  # fmt: skip

CAUSES = tuple(cause for cause in list(globals().values()) if isinstance(cause, Cause))
