"""Every rule, and what is said of each way to break it."""

from __future__ import annotations

from typing import NamedTuple


class Cause(NamedTuple):
    """In the texts, {a} and {b} are the earlier and the later access, and {place} is what they touch."""

    rule: str
    severity: str
    message: str
    hardware: str
    fix: str


_DSB = "put asc_sync_data_barrier(DSB_DDR) or asc_sync() after the scalar write, and after its dcci if it has one"
_LATE_SCALAR = "a scalar write may still be on its way to GM when later work starts"

CAUSES = {
    "pipes": Cause(
        "pipe-race", "error", "{b} is not ordered after {a} of the same core, on {place}",
        "pipes run side by side, and two copies on one pipe may finish in either order", "{sync}",
    ),
    "pipes without a DSB": Cause(
        "pipe-race", "warning", "no data barrier lies between {a} and {b} of the same core, on {place}",
        _LATE_SCALAR, _DSB,
    ),
    "cores": Cause(
        "data-race", "error", "{a} and {b} of different cores are not ordered, on {place}",
        "either may come first, so an update can be lost or a value read too early",
        "make both the same atomic, or put a barrier, flag or lock between them, after the first has completed",
    ),
    "cores without a DSB": Cause(
        "data-race", "warning", "{a} may not have completed when its core signals the one that does {b}, on {place}",
        _LATE_SCALAR, _DSB,
    ),
    "stale line": Cause(
        "dcache-hazard", "error", "{b} may hit a line that was cached before {a} changed {place}",
        "nothing updates a core's DCache, so the load can return the old value",
        "call asc_dcci_single on the address before the load, and in each round if it polls; or use asc_load_dev",
    ),
    "dirty line": Cause(
        "dcache-hazard", "error", "{a} may still be in its core's DCache when {b} uses {place}",
        "a scalar store reaches GM only on a dcci, an eviction or the core's end; barriers do not flush it",
        "call asc_dcci_single on the address after the store; or use asc_store_dev",
    ),
    "shared line": Cause(
        "dcache-hazard", "error", "{a} dirties a cache line that can be written back over {place}, undoing {b}",
        "all 64 bytes of a line are written back, with the neighbours as they were when it was cached",
        "give each writer 64 bytes of its own, or use asc_store_dev; a dcci alone does not help",
    ),
    "shared line without a DSB": Cause(
        "dcache-hazard", "warning", "no data barrier lies between {b} on {place} and the cache line of {a}",
        _LATE_SCALAR, _DSB,
    ),
    "left on": Cause(
        "atomic-left-on", "error", "a core ends in the mode that is set here, {mode}",
        "the mode outlives the kernel, so the plain copies of the next one on that core combine instead of overwrite",
        "call asc_disable_dma_atomic() or SetAtomicNone() on every path out, early returns included",
    ),
    "inherited": Cause(
        "atomic-left-on", "error", "{b} can run in the mode that an earlier launch left on, {mode}",
        "it would combine with {place} instead of overwriting it",
        "turn the mode off at the end of the earlier kernel, and start this one with asc_init()",
    ),
    "mode's type": Cause(
        "atomic-dtype-mismatch", "error", "the mode is {mode}, but the copy goes to {dtype}, at {place}",
        "the mode's type decides how the bits are combined, whatever the pointers say",
        "set the mode with {dtype}; if the bits are meant as another type, cast the pointer",
    ),
    "configuration": Cause(
        "unsupported", "warning", "the result of {b} depends on whether the store-atomic configuration governs copies",
        "the vendor's overview says that it does, which arch generic follows; its code suggests that it does not",
        "set the mode with asc_set_atomic_add and its kin, and clear it with asc_disable_dma_atomic()",
    ),
    "accumulator": Cause(
        "uninitialized-accumulator", "error", "{b} combines with {place}, which nothing has initialised",
        "nothing clears GM; fresh memory is often zero, which hides the bug until it is reused",
        "first write the identity: 0 for add, the lowest value for max, the highest for min",
    ),
    "source": Cause(
        "uninitialized-source", "error", "{b} brings uninitialised UB to {place}",
        "whatever an earlier kernel or tile left in those lanes is combined into GM",
        "fill the spare lanes with the identity, or copy only the bytes that hold data",
    ),
    "order": Cause(
        "order-dependent", "warning", "unordered {dtype} adds meet on {place}, and their sum is not exact",
        "each add rounds, so the bits of the result can change from run to run",
        "order the adds, or keep a partial sum for each core and reduce those in a fixed order",
    ),
    "precision": Cause(
        "precision-loss", "warning", "{place} ends at {result:.9g}, but its adds sum to {exact:.9g}",
        "{dtype} rounds after every add, and an addend far smaller than the sum is lost", "{wider}",
    ),
    "overflow": Cause(
        "overflow", "warning", "{b} takes {place} out of the range of {dtype}: {old} {sign} {operand}",
        "a float becomes infinite or saturates; whether an integer copy wraps is not documented",
        "accumulate in a wider type",
    ),
}  # fmt: skip

# What stops a core is a finding too. Rule: what the hardware would do, and the fix.
FAULTS = {
    "out-of-bounds": (
        "it damages or reads whatever lies there, or the core faults",
        "check the index; for a tail, use a byte-exact copy or pad the buffer",
    ),
    "misaligned": (
        "the core faults, or moves the wrong bytes",
        "start UB rows on 32 bytes and GM addresses on an element; for an odd length, use an _align copy",
    ),
    "deadlock": (
        "a waiting block keeps its core for ever, and queued blocks never start",
        "make every block reach the barrier or set its flag, and launch no more blocks than the chip has cores",
    ),
    "unsupported": ("the chip has no such instruction", "use an op and type that it has, or a single writer"),
    **dict.fromkeys(["timeout", "bad-argument", "assertion-failed", "division-by-zero", "crash"], ("", "")),
}

RULES = tuple(dict.fromkeys([*(cause.rule for cause in CAUSES.values()), *FAULTS]))
