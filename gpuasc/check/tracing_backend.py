"""A backend that runs the work with a trace, and has it judged."""

from __future__ import annotations

import contextlib
import dataclasses
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gpuasc.backends.code import Code
from gpuasc.backends.host import HostMemory, apart_from, elements
from gpuasc.backends.native.backend import NativeBackend
from gpuasc.backends.numpy.backend import NumpyBackend
from gpuasc.backends.numpy.traced_updates import Serial
from gpuasc.backends.protocol import Backend, Launch, Memory, Operand, Settings, Stream, poison_slack
from gpuasc.backends.trace import Trace
from gpuasc.check.catalogue import FAMILIES
from gpuasc.check.event_table import EventTable, TooMuch
from gpuasc.check.finding import Finding, Party
from gpuasc.check.limits import OUT_OF_MEMORY, too_many_overlaps, trace_was_full
from gpuasc.check.rules.family import Evidence, Family
from gpuasc.check.rules.undefined.family import Undefined
from gpuasc.check.rules.undefined.results import Reading
from gpuasc.errors import BackendUnavailable, KernelFault, Location, caller
from gpuasc.spec.abi import UB_TABLE_BYTES
from gpuasc.spec.chips import Chip
from gpuasc.spec.dtypes import TYPE_CODES, Array
from gpuasc.spec.events import Kind, Site
from gpuasc.spec.faults import Extent, Stop, explain

if TYPE_CHECKING:
    from gpuasc.check.checker import Checker

ON_THE_CPU = "the check ran on the CPU, because a GPU leaves no trace"
_IN_LOCKSTEP = (
    "the numpy backend runs cores in lockstep, which can hide a barrier that waits for too few cores, or an update "
    "that is lost in a loop; the native backend shows those, and needs a C++ compiler"
)
_IN_SLACK = (
    "frameworks leave up to 63 spare bytes after a tensor, so this does no harm unless their values are used",
    "copy only the bytes that the buffer has, with DataCopyPad",
)


def _engine_for(backend: str, settings: Settings) -> Backend:
    """Returns the backend that runs a checked launch. Native shows more, so it is used
    unless the user has asked for numpy or has no compiler."""
    if backend != "numpy" or not settings.backend_named:
        with contextlib.suppress(BackendUnavailable):
            return NativeBackend(settings)
    return NumpyBackend(settings)


class TracingBackend:
    """Runs the work on a CPU, in a seeded order and with a trace. All else goes to the device's own backend."""

    def __init__(self, checker: Checker, backend: Backend) -> None:
        self.checker, self._families = checker, [family() for family in FAMILIES]
        self._undefined = next(family for family in self._families if isinstance(family, Undefined))
        self._one_at_a_time = threading.RLock()  # the families and the shadow memory keep state
        self._own: Backend = getattr(backend, "_own", backend)
        # A named chip has only so many cores, and a block that waits for a queued one hangs it.
        resident = backend.settings.resident or backend.settings.chip.vector_cores
        self._settings = settings = dataclasses.replace(backend.settings, threads=0, resident=resident)
        self._cpu: Backend = _engine_for(backend.name, settings)
        self._auto_sync = True  # unless the kernel is known to be built without
        self._rng = np.random.default_rng(settings.seed)
        self._on_host = isinstance(self._own, HostMemory)
        if not self._on_host:
            checker.report.note(ON_THE_CPU)
        elif backend.settings.threads:
            checker.report.note("the check ran in a seeded order, not on threads")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._own, name)

    @contextlib.contextmanager
    def _mirrored(self, written: list[Memory | None]) -> Iterator[Any]:
        """Gives a function that copies a GPU's memory to the host, and returns any other argument as it is.

        When the block ends, the copies of `written` go back to the GPU.
        """
        copies: dict[tuple[int, int], Memory] = {}

        def on_host(given: Any) -> Any:
            if self._on_host or not isinstance(given, Memory):
                return given
            key = given.address, given.bits.nbytes
            if key not in copies:
                copies[key] = self._cpu.allocate(given.bits.size, given.dtype, None)
                self._cpu.write(copies[key], self._own.read(given))
                copies[key].blank, copies[key].variable = given.blank, given.variable
            return copies[key]

        try:
            yield on_host
        finally:
            for memory in () if self._on_host else filter(None, written):
                self._own.write(memory, elements(on_host(memory)))

    @contextlib.contextmanager
    def _traced(
        self, cores: int, regions: list[Memory], arrays: list[Extent], stream: Stream | None = None
    ) -> Iterator[Trace]:
        """Gives the block a trace to fill, and then judges it, even after a fault.

        If memory runs out during the work, that is raised. If it runs out in judging, the check is only incomplete.
        """
        try:
            trace = Trace(self.checker.limit)
            for family in self._families:
                family.before_launch(regions)
            with np.errstate(all="ignore"):
                yield trace
        except (Stop, KernelFault):
            self._judge(trace, cores, regions, arrays, stream)
            raise
        except MemoryError as error:
            self.checker.ran_out_of_memory(error)
            raise
        self._judge(trace, cores, regions, arrays, stream)

    def _judge(
        self, trace: Trace, cores: int, regions: list[Memory], arrays: list[Extent], stream: Stream | None
    ) -> None:
        checker, report = self.checker, self.checker.report
        checker.note_process()
        report.launches += 1
        try:
            trace.finish()
            if trace.full:
                report.note(trace_was_full(trace), incomplete=True)
            table = EventTable(trace, cores, regions, arrays, self._settings)
            report.accesses += int(np.count_nonzero(table.kind <= Kind.UB_WRITE)) + trace.merged
            evidence = Evidence(table, checker.auto_sync and self._auto_sync, stream)
            evidence.probe = self._undefined.probe
            self._apply_rules(evidence)
            if checker.timeline:
                checker.timeline.add(table, [f for f in table.findings if report.wants(f.rule, f.locations)])
        except MemoryError:
            report.note(OUT_OF_MEMORY, incomplete=True)
        finally:
            self._undefined.release()

    def _apply_rules(self, evidence: Evidence) -> None:
        """Whatever stops the rules, their findings so far reach the report."""
        report = self.checker.report
        try:
            with np.errstate(all="ignore"):
                for family in self._families if evidence.table.count else ():
                    family.check(evidence)
        except TooMuch as excess:
            report.note(too_many_overlaps(excess.needed_limit), incomplete=True)
        finally:
            for finding in evidence.table.findings:
                report.add(finding)
            for note in evidence.notes:
                report.note(note)
            for note in evidence.unseen:
                report.note(note, incomplete=True)

    def launch(self, launch: Launch) -> None:
        self.checker.at_work.add(threading.get_ident())
        try:
            with self._one_at_a_time:
                self._launch(launch)
        finally:
            self.checker.at_work.discard(threading.get_ident())

    def _launch(self, launch: Launch) -> None:
        loaded = isinstance(launch.program, Code)  # numpy hands such a kernel to the native engine
        if self._cpu.name == "numpy" and not loaded and launch.cores > 1:
            self.checker.report.note(_IN_LOCKSTEP)
        with self._mirrored([*launch.regions, launch.log]) as on_host:
            originals = launch.regions
            regions, arguments = list(map(on_host, launch.regions)), list(map(on_host, launch.arguments))
            moved = {old.address: new.address for old, new in zip(launch.regions, regions, strict=True)}
            arrays = [
                dataclasses.replace(a, start=moved[a.start]) if a.space == "GM" else a for a in launch.arrays
            ]
            launch = launch._replace(regions=regions, arguments=arguments, log=on_host(launch.log))
            if not self._on_host:
                self._complete_copies(launch, originals, moved)
            try:
                with self._traced(
                    launch.cores,
                    regions,
                    arrays + [Extent("UB", UB_TABLE_BYTES, "UB")] * loaded,
                    launch.stream,
                ) as trace:
                    traced = launch._replace(trace=trace, arrays=arrays)
                    if overrun := self._undefined.launch(self._cpu, traced, originals):
                        self._report_slack(explain(overrun, arrays, self._settings.timeout, loaded))
            except (Stop, KernelFault) as error:
                fault = (
                    explain(error, arrays, self._settings.timeout, loaded)
                    if isinstance(error, Stop)
                    else error
                )
                if not self.checker.allows_caught_faults:
                    self.checker.absorb(fault, self._settings.seed)
                raise fault from None

    def _complete_copies(self, launch: Launch, originals: Sequence[Memory], moved: Mapping[int, int]) -> None:
        """The launch's regions are copies on the host. They need their own slack, and each other's new addresses."""
        for original, copy in zip(originals, launch.regions, strict=True):
            if launch.slack:
                poison_slack(self._cpu, copy)
            if original.addresses:
                addresses = copy.bits[-original.addresses :]
                addresses[:] = [moved[address] for address in addresses.tolist()]

    def _report_slack(self, overrun: KernelFault) -> None:
        parties = [Party(overrun.location, overrun.core, callers=overrun.callers)] if overrun.location else []
        message = overrun.message.partition(": ")[2].partition("\n")[0]
        finding = Finding(overrun.rule, "warning", message, parties, *_IN_SLACK, seed=self._settings.seed)
        self.checker.report.add(finding)

    @contextlib.contextmanager
    def built_for(self, chip: Chip, auto_sync: bool, more_rules: Sequence[Family]) -> Iterator[None]:
        """Within the block, launches are judged for this chip and sync setting, and by `more_rules` too."""
        with self._one_at_a_time:
            before = self._settings, self._auto_sync, self._families
            self._settings, self._auto_sync = dataclasses.replace(self._settings, chip=chip), auto_sync
            self._families = [*self._families, *more_rules]
            try:
                yield
            finally:
                self._settings, self._auto_sync, self._families = before

    @contextlib.contextmanager
    def _bulk(self, gm: Memory, cores: int, discards: bool) -> Iterator[Serial]:
        with self._one_at_a_time, self._traced(cores, [gm], [Extent("GM", gm.address, "buffer")]) as trace:
            yield Serial(
                trace, Site(caller() or Location("", 0), discards=discards), np.arange(cores), self._rng
            )

    def write(self, memory: Memory, source: Operand) -> None:
        self._own.write(memory, source)
        with self._one_at_a_time:
            self._undefined.written(memory)

    def read(self, memory: Memory) -> Array:
        data = self._own.read(memory)
        self._report(lambda: self._undefined.read(memory, data))
        return data

    def peek(self, memory: Memory) -> Array:
        """A read that is not a use of the data."""
        return self._own.read(memory)

    def check_output(self, memory: Memory) -> None:
        """Every byte of an operator's output must be defined, whether or not the host reads it."""
        self._report(lambda: self._undefined.read(memory, self._own.read(memory), Reading.OUTPUT))

    def check_unread_results(self) -> None:
        """Called when a check's block ends, because the host may read its results afterwards."""
        self._report(lambda: self._undefined.left_over(elements if self._on_host else self._own.read))

    def _report(self, find: Callable[[], list[Finding]]) -> None:
        with self._one_at_a_time:
            findings = find()
        for finding in findings:
            finding.seed = self._settings.seed
            self.checker.report.add(finding)

    def guards(self, gm: Memory, index: Memory) -> bool:
        return False

    def atomic(
        self,
        op: str,
        gm: Memory,
        cores: int,
        index: Operand,
        value: Operand,
        compare: Operand | None,
        old: Memory | None,
    ) -> None:
        with (
            self._mirrored([gm, old]) as on_host,
            self._bulk(gm := on_host(gm), cores, old is None) as serial,
        ):
            at, values, compares = (
                None if given is None else np.broadcast_to(apart_from(gm, on_host(given)), cores)
                for given in (index, value, compare)
            )
            assert at is not None and values is not None
            found = serial.update(Kind.ATOMIC, op, elements(gm), at.astype(np.int64), values, compares)
            if old is not None:
                elements(on_host(old))[:] = found

    def store(
        self, op: str | None, gm: Memory, cores: int, offsets: Operand, tiles: Operand, length: int
    ) -> None:
        with self._mirrored([gm]) as on_host, self._bulk(gm := on_host(gm), cores, True) as serial:
            starts = np.broadcast_to(apart_from(gm, on_host(offsets)), cores)
            rows = np.broadcast_to(apart_from(gm, on_host(tiles)).reshape(-1, length), (cores, length))
            serial.copy(op, elements(gm), starts, rows, self._settings.saturate, TYPE_CODES[gm.dtype], None)
