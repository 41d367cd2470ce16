"""uninitialized-output: undefined bytes in memory that the host reads or an operator returns."""

from __future__ import annotations

import enum
from collections.abc import Iterable, Mapping

import numpy as np

from gpuasc.backends.native.shadow import Shadow, Step
from gpuasc.check.finding import Cause, Finding
from gpuasc.check.poison import is_poison, poison_bytes
from gpuasc.check.rules.undefined import causes
from gpuasc.check.rules.undefined.wording import KnownBuffer, finding_of
from gpuasc.sorted_groups import groups
from gpuasc.spec.abi import UB_BLOCK
from gpuasc.spec.dtypes import Array
from gpuasc.spec.shadow import StepKind

_PIECE = 1 << 22  # bytes that are searched for poison at a time


class Reading(enum.Enum):
    """Who takes the bytes, as a finding says it. That decides how sure it is that they all matter."""

    OUTPUT = "the operator returns"  # every byte matters
    RANGE = "the host copies"  # it asked for these bytes, but may have rounded their number up to a block
    BUFFER = "the host reads"  # it cannot ask for less than the whole buffer, and may use only a part
    LEFT = "the check ends with"  # the host may read them later, or they may be a workspace's


def undefined_results(
    reading: Reading,
    buffers: Mapping[int, KnownBuffer],
    address: int,
    offset: int,
    raw: Array,
    is_blank: bool,
    shadow: Shadow | None,
) -> list[Finding]:
    """`raw` is a copy of the bytes from `offset` on of the buffer at `address`, which `is_blank` if it held poison."""
    buffer = buffers[address]
    tagged = shadow.runs(address + offset, raw) if shadow else None
    stored: list[tuple[Array, Array, list[Step]]] = []
    unwritten = _poison_runs(raw, offset, poison_bytes(buffer.dtype), tagged) if is_blank else []
    if shadow and tagged is not None and (tagged := tagged[tagged["step"] != 0]).size:
        alike = [tagged[chosen] for chosen in groups(tagged["step"].astype(np.int64))]
        for runs, history in zip(alike, shadow.histories([int(r["step"][0]) for r in alike]), strict=True):
            if history[0].kind == StepKind.STORED:
                stored.append((runs["start"], runs["end"], history))
            elif history[0].kind == StepKind.UNWRITTEN_GM:
                unwritten.append((runs["start"], runs["end"]))

    def finding(cause: Cause, starts: Array, ends: Array, history: list[Step], is_sure: bool) -> Finding:
        elements, place = buffer.place(offset + int(starts[0]), offset + int(ends[0]))
        made = finding_of(cause, history, buffers, reader=reading.value, place=place)
        made.buffer, made.elements = buffer.name, elements
        if starts.size > 1:
            made.notes.append(
                f"in all, {int((ends - starts).sum()):,} such bytes lie in {starts.size:,} places"
            )
        if not is_sure and reading != Reading.OUTPUT:
            made.severity = "warning"
        return made

    found = []
    for starts, ends, history in stored:
        only_fills_block = history[0].detail == 1
        if not (reading == Reading.LEFT and only_fills_block):
            # An overrun of GM is excused only for as long as its bytes reach no result.
            overruns = reading == Reading.RANGE and history[-1].kind == StepKind.SLACK
            is_sure = reading != Reading.LEFT and (overruns or not only_fills_block)
            found.append(finding(causes.STORED, *_joined([(starts, ends)]), history, is_sure))
    if unwritten and reading != Reading.LEFT and not buffer.cut_short:
        starts, ends = _joined(unwritten)
        longest = int((ends - starts).max())
        # Programs give a few scalars a roomy buffer, to keep them on cache lines of their own, and copy all of it.
        holds_scalars = buffer.last_write != 0 and not buffer.copied_to
        is_gap = reading == Reading.RANGE and longest >= UB_BLOCK and not holds_scalars
        is_sure = is_gap or longest == raw.size
        history = shadow.histories([buffer.last_write])[0] if shadow else []
        found.append(finding(causes.NEVER_WRITTEN, starts, ends, history, is_sure))
    return found


def _poison_runs(raw: Array, offset: int, unit: int, tagged: Array | None) -> list[tuple[Array, Array]]:
    """Starts and ends, outside the runs that the shadow knows better."""
    known: Iterable[Array] = (
        [] if tagged is None or not tagged.size else np.stack(_joined([(tagged["start"], tagged["end"])]), 1)
    )
    runs = []
    for first in range(-offset % unit, raw.size, _PIECE):
        flags = is_poison(raw[first : first + _PIECE], unit)
        if not flags.any():
            continue
        for start, end in known:
            flags[max(start - first, 0) : max(end - first, 0)] = False
        edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)) + first
        if edges.size:
            runs.append((edges[::2], edges[1::2]))
    return runs


def _joined(runs: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    """The starts and ends of runs that do not overlap, in order, with neighbours made one."""
    starts, ends = (np.sort(np.concatenate(column)) for column in zip(*runs, strict=True))
    apart = starts[1:] != ends[:-1]
    return starts[np.append(True, apart)], ends[np.append(apart, True)]
