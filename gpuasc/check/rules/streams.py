"""A warning of deadlock: kernels with a barrier between cores, on streams that the chip may run at the same time."""

from __future__ import annotations

from gpuasc.check.finding import Cause, Party
from gpuasc.check.rules.family import Evidence, Family
from gpuasc.spec.events import Kind

_SHARED_CORES = Cause(
    "deadlock", "warning", "this barrier's kernel can run beside one on another stream that has a barrier too",
    "if the two need more cores than there are, each can get some and wait for ever for the rest",
    "declare the kernels __schedmode__(1), or synchronise the first stream before the second launch",
)  # fmt: skip

# The keys of flags within one block. Below them are the chip's flags, and above them the addresses of workspaces.
_PAIR_KEYS = range(16, 1 << 24)


class Streams(Family):
    causes = (_SHARED_CORES,)

    def __init__(self) -> None:
        # For each stream, its last launch with a barrier: the launch's number, and its place.
        self._latest: dict[int, tuple[int, Party]] = {}

    def check(self, evidence: Evidence) -> None:
        table, stream = evidence.table, evidence.stream
        if stream is None:
            return
        waits = table.having(Kind.PASS)
        waits = waits[(table.address[waits] < _PAIR_KEYS.start) | (table.address[waits] >= _PAIR_KEYS.stop)]
        if not table.block[waits].any():  # no barrier, or only one core at it
            return
        for handle, first in stream.unwaited.items():
            number, other = self._latest.get(handle, (-1, None))
            if other and handle != stream.handle and number >= first:
                (finding,) = table.report(_SHARED_CORES, None, waits[:1])
                finding.parties += [Party(stream.location, action="launches it"), other]
        self._latest[stream.handle] = stream.number, Party(stream.location, action="launches the other")
