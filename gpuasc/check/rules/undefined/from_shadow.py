"""Runs a native launch with the shadow memory, and makes findings of what that saw."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import Any

from gpuasc.backends.native.shadow import FollowedBuffer, Shadow, Step
from gpuasc.backends.protocol import Backend, Launch
from gpuasc.check.event_table import mode_name
from gpuasc.check.finding import Finding
from gpuasc.check.poison import poison_bytes
from gpuasc.check.rules.undefined import causes
from gpuasc.check.rules.undefined.reruns import Reruns
from gpuasc.check.rules.undefined.scalar_uses import Change, ScalarUses, values_are_dropped
from gpuasc.check.rules.undefined.wording import KnownBuffer, finding_of
from gpuasc.errors import KernelFault, Location
from gpuasc.spec.dtypes import Array
from gpuasc.spec.faults import Stop
from gpuasc.spec.ops import OPS
from gpuasc.spec.shadow import SCALAR_ATOMICS, Sight, StepKind

_CAUSES = {
    Sight.ACCUMULATOR: causes.ACCUMULATOR,
    Sight.ATOMIC_SOURCE: causes.ATOMIC_SOURCE,
    Sight.NEIGHBOUR_STORED: causes.NEIGHBOUR,
    Sight.USE_AFTER_FREE: causes.USE_AFTER_FREE,
    Sight.HARMLESS_USE_AFTER_FREE: causes.HARMLESS_USE_AFTER_FREE,
    Sight.STRAY_POINTER: causes.STRAY_POINTER,
    Sight.SMALL_WORK_AREA: causes.SMALL_WORK_AREA,
    Sight.READS_OWN_RESULT: causes.READS_OWN_RESULT,
    Sight.ACCUMULATES: causes.ACCUMULATES,
    Sight.PARTIAL_OVERLAP: causes.PARTIAL_OVERLAP,
}
_RESULTS = {StepKind.ATOMIC_RESULT: causes.ATOMIC_RESULT, StepKind.INACTIVE_LANE: causes.INACTIVE_LANE}


class FollowedLaunch:
    def __init__(self, shadow: Shadow, buffers: Mapping[int, KnownBuffer]) -> None:
        self._shadow, self._buffers = shadow, buffers
        self._changes: dict[int, Change] = {}
        self._timed_out = False
        self._reruns: Reruns | None = None  # once the launch has run to its end

    def run(self, cpu: Backend, launch: Launch, addresses: Sequence[int]) -> Stop | None:
        """`addresses` are those of the launch's regions on the device."""
        followed = {
            FollowedBuffer(address, m.address, m.bits.nbytes, poison_bytes(m.dtype) if m.blank else 0)
            for address, m in zip(addresses, launch.regions, strict=True)
            if m.bits.size
        }
        shadow = self._shadow.begin(launch.program.code(True), list(followed))
        started = time.monotonic()
        try:
            try:
                warning = cpu.launch(launch._replace(shadow=shadow))
            except (Stop, KernelFault) as fault:
                self._timed_out = isinstance(fault, Stop) and fault.kind == "timeout"
                self._judge_scalar_uses(Reruns(launch, cpu.settings, time.monotonic() - started))
                raise
            self._reruns = Reruns(launch, cpu.settings, time.monotonic() - started)
            self._judge_scalar_uses(self._reruns)
            return warning
        finally:
            self._shadow.end()

    def probe(self, reads: Array) -> bool:
        """Runs the launch again, to see whether the bytes of these PROBED_READ records are all dropped."""
        if self._reruns is None:
            return False
        if not reads["address"].any():
            return values_are_dropped(self._shadow, self._reruns, reads)
        shadow = self._shadow.begin_probe(reads)
        try:
            faulted = self._reruns.faults(shadow)
        finally:
            dropped = self._shadow.end_probe()
        return dropped and not faulted

    def _judge_scalar_uses(self, reruns: Reruns) -> None:
        reads = [int(seen["step"]) for seen in self._shadow.sightings() if seen["sight"] == Sight.SCALAR_USE]
        if reads and not self._timed_out:
            results = {read for read in reads if self._shadow.origin(read) in _RESULTS}
            self._changes = ScalarUses(self._shadow, reruns).judge(reads, results)

    def findings(self, racing: set[Location]) -> list[Finding]:
        """`racing` has the lines with races. Where a clear races with a use, the race alone is the finding."""
        sightings = []
        for seen in self._shadow.sightings():
            if seen["sight"] == Sight.WRITTEN:
                buffer = self._buffers[int(seen["buffer"])]
                buffer.last_write = int(seen["step"])
                buffer.copied_to |= bool(seen["start"])
            elif seen["sight"] != Sight.SCALAR_USE or self._timed_out or seen["step"] in self._changes:
                sightings.append(seen)
        found = []
        for seen, history in zip(
            sightings, self._shadow.histories([s["step"] for s in sightings]), strict=True
        ):
            if history and history[-1].kind in _RESULTS and seen["step"] not in self._changes:
                continue  # a launch that timed out was not run again
            finding = self._finding(seen, history)
            finding.count = int(seen["count"])
            thread, core = divmod(int(seen["core"]), 1 << 32)
            finding.parties[0] = finding.parties[0]._replace(core=core, thread=thread - 1 if thread else None)
            may_be_early = seen["defined_later"] or seen["sight"] == Sight.SCALAR_USE
            if not (may_be_early and finding.locations[0] in racing):
                found.append(finding)
        return found

    def _finding(self, seen: Any, history: list[Step]) -> Finding:
        sight, start, end = Sight(seen["sight"]), int(seen["start"]), int(seen["end"])
        if sight == Sight.SCALAR_USE:
            return self._scalar_use(self._changes.get(int(seen["step"])), history)
        if not seen["buffer"]:
            side = "after" if start > 0 else "before"
            offset = (
                f"starts {abs(start):,} bytes {side} the source" if start else "starts where the source does"
            )
            words: dict[str, Any] = {"start": start, "end": end, "size": history[-1].detail, "offset": offset}
            return finding_of(_CAUSES[sight], history, self._buffers, **words)

        buffer, code = self._buffers[int(seen["buffer"])], history[0].detail
        elements, place = buffer.place(start, end, int(seen["element_bytes"]))
        if code >= SCALAR_ATOMICS and int(seen["core"]) >> 32:
            action, pipe, source = f"a thread's atomic {OPS[code - SCALAR_ATOMICS]}", "V", "data"
        elif code >= SCALAR_ATOMICS:
            action, pipe, source = f"a scalar atomic {OPS[code - SCALAR_ATOMICS]}", "S", "data"
        elif code:
            action, pipe, source = f"an atomic copy ({mode_name(code)})", "MTE3", "UB"
        else:
            action, pipe, source = "a plain copy to GM", "MTE3", "UB"
        is_neighbours = history[-1].kind == StepKind.BEYOND_BUFFER
        cause = causes.NEIGHBOUR if is_neighbours else _CAUSES[sight]
        words = {"b": action, "place": place, "source": source, "buffer": buffer.name}
        finding = finding_of(cause, history, self._buffers, action, **words)
        finding.buffer, finding.elements = buffer.name, elements
        finding.parties[0] = finding.parties[0]._replace(pipe=pipe)
        if is_neighbours:  # the read is the line to look at
            finding.parties.reverse()
        return finding

    def _scalar_use(self, change: Change | None, history: list[Step]) -> Finding:
        if change and history[-1].kind in _RESULTS:
            finding = finding_of(_RESULTS[history[-1].kind], history, self._buffers)
            finding.parties[0] = finding.parties[0]._replace(pipe="V", action="gets the result")
            if not (change.fault or change.result):
                finding.severity = "warning"
                finding.notes.append(
                    "it decides a branch or an address, though no result changed with other values"
                )
            return finding
        if change is None:
            return finding_of(causes.NOT_FOLLOWED, history, self._buffers)
        if not (change.fault or change.result):
            return finding_of(causes.STEERS, history, self._buffers)
        effect = "whether the kernel faults or hangs" if change.fault else "what the kernel leaves in GM"
        return finding_of(causes.DECIDES, history, self._buffers, effect=effect)
