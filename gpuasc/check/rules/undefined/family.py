"""Follows undefined bytes through one device's launches, and on to the host."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence

from gpuasc.backends.code import Code
from gpuasc.backends.native.backend import NativeBackend
from gpuasc.backends.native.shadow import Shadow
from gpuasc.backends.protocol import Backend, Launch, Memory
from gpuasc.check.finding import Finding, Party
from gpuasc.check.rules.family import Evidence, Family
from gpuasc.check.rules.undefined.causes import CAUSES
from gpuasc.check.rules.undefined.from_shadow import FollowedLaunch
from gpuasc.check.rules.undefined.from_trace import check_trace
from gpuasc.check.rules.undefined.results import Reading, undefined_results
from gpuasc.check.rules.undefined.wording import KnownBuffer
from gpuasc.errors import KernelFault, caller
from gpuasc.spec.dtypes import UINT8, Array
from gpuasc.spec.faults import Stop


class Undefined(Family):
    """A native launch is followed by the shadow memory. Other work is judged from its trace, by fewer rules."""

    causes = CAUSES

    def __init__(self) -> None:
        self._shadow: Shadow | None = None
        self._followed: FollowedLaunch | None = None
        self._buffers: dict[int, KnownBuffer] = {}  # by address on the device
        self._freed: list[int] = []
        self._unread: set[int] = set()  # the buffers that a kernel has had since the host last read them

    def launch(self, cpu: Backend, launch: Launch, originals: Sequence[Memory]) -> Stop | None:
        """Runs it on `cpu`. `originals` are its regions on the device, of which the launch may have copies."""
        self._forget_freed()
        names = {array.start: array.name for array in reversed(launch.arrays) if array.space == "GM"}
        for original, region in zip(originals, launch.regions, strict=True):
            self._remember(original, names.get(region.address, "GM"))
        addresses = [original.address for original in originals]
        try:
            if not (isinstance(cpu, NativeBackend) or isinstance(launch.program, Code)):
                return cpu.launch(launch)
            self._shadow = self._shadow or Shadow()
            self._followed = FollowedLaunch(self._shadow, self._buffers)
            return self._followed.run(cpu, launch, addresses)
        except (Stop, KernelFault):
            for address in addresses:
                self._buffers[address].cut_short = True
            raise

    @property
    def probe(self) -> Callable[[Array], bool] | None:
        """The `probe` of the latest launch's Evidence. Only a launch that the shadow followed has one."""
        return self._followed.probe if self._followed else None

    def release(self) -> None:
        """The latest launch has been judged, and will not be run again."""
        self._followed = None
        if self._shadow:
            self._shadow.release()

    def before_launch(self, regions: Sequence[Memory]) -> None:
        self.release()

    def check(self, evidence: Evidence) -> None:
        table = evidence.table
        racing = {
            location
            for f in table.findings
            if f.rule.endswith(("-race", "-fence"))
            for location in f.locations
        }
        if self._followed is None:
            check_trace(evidence, racing)
            return
        for finding in self._followed.findings(racing):
            finding.seed = table.settings.seed
            table.findings.append(finding)
            table.events_of[id(finding)] = []

    def written(self, memory: Memory) -> None:
        """Takes note that the host has written this memory, itself or by a copy within the device."""
        if known := self._buffers.get(memory.address):
            known.judged = False
        if self._shadow:
            self._shadow.forget(memory.address, memory.bits.nbytes)

    def read(self, memory: Memory, data: Array, reading: Reading | None = None) -> list[Finding]:
        """The host has got `data` from `memory`, which is a buffer or a part of one."""
        self._forget_freed()
        start = memory.address
        holders = (address for address, known in self._buffers.items() if 0 <= start - address < known.size)
        address = start if start in self._buffers else next(holders, None)
        if address is None:
            return []
        self._unread.discard(address)
        if self._buffers[address].judged:  # the host's read would only repeat those findings
            return []
        self._buffers[address].judged = reading == Reading.OUTPUT
        if reading is None:
            reading = Reading.BUFFER if memory.bits is self._buffers[address].bits() else Reading.RANGE
        raw = data.reshape(-1).view(UINT8)
        found = undefined_results(
            reading, self._buffers, address, start - address, raw, memory.blank, self._shadow
        )
        if reading == Reading.BUFFER and (line := caller()):
            for finding in found:
                finding.parties.append(Party(line, action="reads the buffer"))
        return found

    def left_over(self, read: Callable[[Memory], Array]) -> list[Finding]:
        """Judges the buffers that are still unread when a check ends, because the host may read them afterwards."""
        self._forget_freed()
        found = []
        for address in sorted(self._unread):
            known = self._buffers.get(address)
            bits = known and known.bits()
            if known and bits is not None and self._shadow and self._shadow.keeps(address, known.size):
                memory = Memory(bits, known.dtype)
                found += self.read(memory, read(memory), Reading.LEFT)
        return found

    def _remember(self, memory: Memory, name: str) -> None:
        address, freed = memory.address, self._freed
        if address not in self._buffers:
            bits = weakref.ref(memory.bits, lambda _: freed.append(address))
            self._buffers[address] = KnownBuffer(name, memory.bits.nbytes, memory.dtype, bits)
        known = self._buffers[address]
        known.name, known.cut_short, known.judged = name, False, False
        self._unread.add(address)

    def _forget_freed(self) -> None:
        """Drops what is known of freed buffers. That cannot be done as they are freed, which may be during a launch."""
        while self._freed:
            address = self._freed.pop()
            size = self._buffers.pop(address).size
            self._unread.discard(address)
            if self._shadow:
                self._shadow.forget(address, size)
