"""Why a core stopped, as every engine reports it, and what to tell the user."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from gpuasc.errors import KernelFault, Location

# Kind: rule, and a message from the subject and the details. In the order of Fault in gpuasc/launch.h.
FAULTS = {
    "out_of_bounds": ("out-of-bounds", ""),  # details: start of the array, element, its size, bytes accessed
    "misaligned": ("misaligned", "{subject} is {0:,}, which is not a multiple of {1}"),
    "out_of_range": ("bad-argument", "{subject} is {0:,}, and must be from {1:,} to {2:,}"),
    "no_such_mode": ("unsupported", "a copy in an atomic mode that does not exist: type {0}, op {1}"),
    "never_notified": ("deadlock", "it waits for event {0}, which it has not notified on this pair of pipes"),
    "lock_misused": ("deadlock", "mutex {0} must be locked and unlocked in turn"),
    "barrier_overrun": ("bad-argument", "a 16th arrival at flag {0} without a wait; the counter stops at 15"),
    "requirement": ("", ""),  # the kernel's own statement has both
    "deadlock": ("deadlock", "it waits for a change in GM, and so does every other running core"),
    "timeout": (
        "timeout",
        "no core has finished for {timeout:g} s; if that is expected, raise Device(timeout=...)",
    ),
}


@dataclass
class Stop(Exception):
    """Raised by a backend. For a deadlock or a timeout, the first detail says whether cores were still queued."""

    kind: str
    core: int
    location: Location
    subject: str = ""
    details: Sequence[int] = ()
    resident: int = 0


@dataclass(frozen=True)
class Extent:
    """An array that a fault can name."""

    space: str
    start: int
    size: int
    name: str


def explain(stop: Stop, arrays: Sequence[Extent], timeout: float) -> KernelFault:
    rule, template = FAULTS[stop.kind]
    text = template.format(*stop.details, subject=stop.subject, timeout=timeout)
    if stop.kind == "out_of_bounds":
        text = _out_of_bounds(stop, arrays)
    elif stop.kind in ("deadlock", "timeout") and stop.details[0]:
        text += (
            f"\nOnly {stop.resident:,} cores are resident, and the others start as those finish. "
            "If it waits for one of the others, launch fewer cores or raise Device(resident=...)."
        )
    return kernel_fault(rule, text, stop.core, stop.location)


def kernel_fault(rule: str, text: str, core: int, location: Location) -> KernelFault:
    return KernelFault(f"{rule} on core {core}: {text}", location, rule=rule, core=core)


def _out_of_bounds(stop: Stop, arrays: Sequence[Extent]) -> str:
    start, at, itemsize, count = stop.details
    array = next((a for a in arrays if (a.space, a.start) == (stop.subject, start)), None)
    access = f"element {at:,}" if count == itemsize else f"a copy of {count:,} bytes from element {at:,}"
    if array is None:
        return f"{access} is outside every allocation in {stop.subject}"
    elements = f"{array.size // itemsize:,} elements, " * (itemsize > 1)
    return f"{access} is outside {array.name} ({elements}{array.size:,} bytes)"
