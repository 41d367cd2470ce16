"""From the history of undefined bytes to a finding that names the lines they went through."""

from __future__ import annotations

import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gpuasc.backends.native.shadow import Step
from gpuasc.check.finding import Cause, Finding, Party
from gpuasc.spec.dtypes import DType
from gpuasc.spec.shadow import StepKind

# What a step's line did.
_ACTIONS = {
    StepKind.UNWRITTEN_UB: "makes the UB buffer",
    StepKind.PADDING: "pads with no stated value",
    StepKind.BEYOND_BUFFER: "reads past the end of a buffer",
    StepKind.WORK_AREA: "overwrites its work area",
    StepKind.POSSIBLE_WORK_AREA: "may overwrite its work area",
    StepKind.EARLIER_TILE: "hands the buffer out again",
    StepKind.UNWRITTEN_REGISTER: "declares the register",
    StepKind.COMPUTED: "computes with undefined lanes",
    StepKind.REDUCED: "reduces undefined lanes",
    StepKind.SCALAR_READ: "reads an undefined value",
    StepKind.STORED: "stores undefined data",
    StepKind.FREED: "frees the buffer",
    StepKind.POINTER_TAKEN: "takes the pointer",
    StepKind.LAST_WRITE: "the last write to the buffer",
}
_ORIGINS = {
    StepKind.UNWRITTEN_UB: "a part of {ub} that nothing wrote",
    StepKind.UNWRITTEN_GM: "a part of {gm} that nothing wrote",
    StepKind.SLACK: "beyond the end of {gm}",
    StepKind.PADDING: "the padding of a copy",
    StepKind.BEYOND_BUFFER: "beyond the end of {ub}",
    StepKind.WORK_AREA: "a work area, which the vendor's call overwrites",
    StepKind.POSSIBLE_WORK_AREA: "a work area, which the vendor's call overwrites for some types and chips",
    StepKind.EARLIER_TILE: "an earlier tile: nothing has written them since AllocTensor",
    StepKind.UNWRITTEN_REGISTER: "lanes of a register that nothing wrote",
}
# A kernel can rely on such bytes and be right, so they give only warnings.
_DOUBTFUL = (StepKind.POSSIBLE_WORK_AREA, StepKind.EARLIER_TILE)


@dataclass
class KnownBuffer:
    """A buffer in GM that a checked kernel was given."""

    name: str
    size: int  # in bytes
    dtype: DType
    bits: weakref.ref[Any]  # dead once the buffer is freed
    last_write: int = 0  # a step
    copied_to: bool = False
    cut_short: bool = False  # its latest launch faulted, so it is no news that parts of it are unwritten
    judged: bool = False  # as an operator's output, and nothing has changed it since

    def place(self, start: int, end: int, element_bytes: int = 0) -> tuple[tuple[int, int], str]:
        """The elements that hold these bytes, and a phrase for them."""
        size = element_bytes or self.dtype.itemsize
        first, last = start // size, -(-end // size)
        span, plural = (f"{first}", "") if last == first + 1 else (f"{first}:{last}", "s")
        if not element_bytes and self.dtype == "uint8":
            return (first, last), f"byte{plural} {span} of {self.name}"
        if self.name.isidentifier():
            return (first, last), f"{self.name}[{span}]"
        return (first, last), f"element{plural} {span} of {self.name}"


def finding_of(
    cause: Cause, history: Sequence[Step], buffers: Mapping[int, KnownBuffer], action: str = "", **words: Any
) -> Finding:
    """`history` runs backwards in time. `action` is what its first step did, if that is a sighting."""
    message, hardware, fix = (text.format(**words) for text in cause[2:])
    finding = Finding(cause.rule, cause.severity, message, [], hardware, fix)
    for kind, _, site in history:
        if site and site.location not in finding.locations:
            finding.parties.append(
                Party(site.location, action=_ACTIONS.get(kind, action), callers=site.callers)
            )
    if history and (origin := history[-1]).kind in _ORIGINS:
        gm = buffers[origin.detail].name if origin.detail in buffers else "a buffer in GM"
        ub = f"a UB buffer of {origin.detail:,} bytes" if origin.detail else "UB"
        if gm != words.get("buffer") or len(history) > 2 or origin.kind != StepKind.UNWRITTEN_GM:
            finding.notes.append(f"the bytes come from {_ORIGINS[origin.kind].format(gm=gm, ub=ub)}")
        if origin.kind in _DOUBTFUL:
            finding.severity = "warning"
    return finding
