"""Why a core stopped, as every engine reports it, and what to tell the user."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from gpuasc.errors import KernelFault, Location
from gpuasc.spec.deadlocks import Waiter, describe_deadlock

# For each kind of fault: its rule, and a message made from its subject and details. C++ has these kinds as `Fault`.
FAULTS = {
    "out_of_bounds": (
        "out-of-bounds",
        "",
    ),  # details: start of the array, element, its size, bytes used, bytes there
    "misaligned": ("misaligned", "{subject} is {0:,}, which is not a multiple of {1}"),
    "out_of_range": ("bad-argument", "{subject} is {0:,}, and must be from {1:,} to {2:,}"),
    "no_such_mode": ("unsupported", "a copy in an atomic mode that does not exist: type {0}, op {1}"),
    "never_notified": ("deadlock", "it waits for event {0}, which it has not notified on this pair of pipes"),
    "lock_misused": ("deadlock", "mutex {0} must be locked and unlocked in turn"),
    "barrier_overrun": ("bad-argument", "a 16th arrival at flag {0} without a wait; the counter stops at 15"),
    "requirement": ("", ""),  # the kernel's own statement has both
    "deadlock": ("deadlock", ""),  # deadlocks.py has the words
    "timeout": (
        "timeout",
        "no core has finished for {timeout:g} s; if that is expected, raise Device(timeout=...) or --timeout",
    ),
    "assertion": ("assertion-failed", "[ASSERT] {subject}"),
    "unsupported": ("unsupported", "{subject}"),
    "ub_full": ("out-of-bounds", "this brings the UB to {0:,} bytes, and the chip has {1:,}"),
    "stack_full": ("crash", "its stack is full; keep large arrays in UB, and do not recurse without end"),
    "division_by_zero": ("division-by-zero", "the divisor is 0, or the quotient does not fit"),
    "crash": ("crash", "it was stopped by signal {0}"),
    "misuse": ("bad-argument", "{subject}"),
    "tensor_overrun": (
        "out-of-bounds",
        "an access of {0:,} bytes from byte {1:,} is outside the tensor's UB buffer ({2:,} bytes)",
    ),
    "too_much_ub": (
        "unsupported",
        "the cores that run at once use over {0:,} bytes of UB; launch fewer, or allow it with Device(resident=...)",
    ),
    "array_overrun": ("out-of-bounds", "element {0:,} is outside its array, of type {subject}"),
    "no_free_buffer": (
        "deadlock",
        "AllocTensor waits for ever: of the queue's buffers ({0}), none is free; call FreeTensor first",
    ),
    "outside_threads": ("unsupported", "{subject} is for SIMT threads, and scalar code cannot use it"),
    "over_launch_bound": (
        "bad-argument",
        "it is started with {0:,} threads, and its launch bound is {1:,}; raise that with __launch_bounds__",
    ),
    "block_too_small": (
        "unsupported",
        "a barrier needs all {0:,} threads to run at once, and the GPU runs {1:,} for each of these cores (1,024 at "
        "most); start fewer threads or cores, or use the native backend",
    ),
    "timeout_with_queued_threads": (
        "timeout",
        "no core has finished for {timeout:g} s, and some of this core's {0:,} threads have not started: the GPU runs "
        "{1:,} beside the scalar code, and 32 more once that waits for PIPE_V. If it waits for one of the others, "
        "start fewer threads or use the native backend",
    ),
    "no_room_for_simt_cache": (
        "out-of-bounds",
        "this brings the UB to {0:,} bytes, and a kernel with threads can have {1:,}; their cache needs the rest",
    ),
}
_NEAR = 1 << 24


@dataclass
class Stop(Exception):
    """Raised by a backend. For a deadlock or a timeout, the first detail says whether cores were still queued."""

    kind: str
    core: int
    location: Location
    subject: str = ""
    details: Sequence[int] = ()
    resident: int = 0
    callers: tuple[Location, ...] = ()  # of the function that holds `location`, innermost first
    waiters: Sequence[Waiter] = ()  # in a deadlock
    started: int = 0  # how many cores had started by then
    lanes_in_step: bool = False  # the kernel has warp calls
    plain_poll: Location | None = None  # a loop of the kernel's that an optimising compiler would remove
    thread: int | None = None  # of the core, if it was a SIMT thread


@dataclass(frozen=True)
class Extent:
    """An array that a fault can name."""

    space: str
    start: int
    name: str


def explain(
    stop: Stop, arrays: Sequence[Extent], timeout: float, plain_pointers: bool = False
) -> KernelFault:
    rule, template = FAULTS[stop.kind]
    text = template.format(*stop.details, subject=stop.subject, timeout=timeout)
    if stop.kind == "out_of_bounds":
        text = _out_of_bounds(stop, arrays, plain_pointers)
    elif stop.kind == "deadlock":
        text = describe_deadlock(stop.waiters, stop.started, functools.partial(_array_at, arrays))
        if stop.lanes_in_step:
            text += "\nThe lanes of a warp go in step, so a thread must not wait for one of its own warp."
    if stop.kind in ("deadlock", "timeout") and stop.details[0]:
        text += (
            f"\nOnly {stop.resident:,} cores are resident, and the others start as those finish. "
            "If it waits for one of the others, launch fewer cores or raise Device(resident=...)."
        )
    if stop.plain_poll:
        text += (
            f"\nThe loop at {stop.plain_poll} has only plain loads, so an optimising compiler removes it. If it should "
            "wait, make them volatile; to remove it here too, pass -ffinite-loops."
        )
    return kernel_fault(rule, text, stop.core, stop.location, stop.callers, stop.thread)


def kernel_fault(
    rule: str,
    text: str,
    core: int,
    location: Location,
    callers: tuple[Location, ...] = (),
    thread: int | None = None,
) -> KernelFault:
    who = f"core {core}" if thread is None else f"core {core}, thread {thread}"
    return KernelFault(
        f"{rule} on {who}: {text}", location, rule=rule, core=core, callers=callers, thread=thread
    )


def _array_at(arrays: Sequence[Extent], address: int) -> str | None:
    below = [array for array in arrays if array.space == "GM" and array.start <= address]
    return max(below, key=lambda array: array.start).name if below else None


def _out_of_bounds(stop: Stop, arrays: Sequence[Extent], plain_pointers: bool) -> str:
    start, at, itemsize, count, size = stop.details
    name = next((a.name for a in arrays if (a.space, a.start) == (stop.subject, start)), None)
    # A plain pointer does not know its array. The nearest is only worth naming if it is near.
    if plain_pointers and (size == 0 or not -_NEAR < at * itemsize < size + _NEAR):
        address = f"address {(start + at * itemsize) % 2**64:#x}" if stop.subject == "GM" else "the address"
        return f"{address} is outside all the {stop.subject} that the kernel was given"
    unit = "byte" if plain_pointers and itemsize == 1 else "element"
    access = f"{unit} {at:,}" if count == itemsize else f"an access of {count:,} bytes from {unit} {at:,}"
    elements = f"{size // itemsize:,} elements, " * (itemsize > 1)
    return f"{access} is outside {name or 'its UB array'} ({elements}{size:,} bytes)"
