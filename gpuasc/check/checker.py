"""A check in progress. It wraps the backend of each device that it watches."""

from __future__ import annotations

import contextlib
import mmap
import os
import warnings
from collections.abc import Callable, Collection, Iterator
from typing import cast

from gpuasc.backends.protocol import Backend
from gpuasc.backends.trace import MOST_EVENTS
from gpuasc.check.catalogue import FAULTS
from gpuasc.check.finding import Finding, Party
from gpuasc.check.limits import OUT_OF_MEMORY
from gpuasc.check.report import Report
from gpuasc.check.timeline import Timeline
from gpuasc.check.tracing_backend import TracingBackend
from gpuasc.errors import ChipLacks, Error, KernelFault, Location


class Checker:
    def __init__(
        self,
        ignore: Collection[str] = (),
        auto_sync: bool = True,
        limit: int = MOST_EVENTS,
        timeline: Timeline | None = None,
    ) -> None:
        self.report = Report(ignore)
        self.auto_sync, self.limit, self.timeline = auto_sync, limit, timeline
        self.command: Checker | None = None  # that of `gpuasc check`, which hears of every check within it
        self.allows_caught_faults = False  # as a test that expects one needs
        self._last_error: Error | None = None
        self._out_of_memory: MemoryError | None = None
        self.at_work: set[int] = set()  # the threads that are in a launch
        self._process, self._forked = os.getpid(), mmap.mmap(-1, 1)  # a byte that forks share

    def note_process(self) -> None:
        """Remembers if a launch is in a forked child, whose findings cannot reach this report."""
        self._forked[0] |= os.getpid() != self._process
        if self.command and self.command is not self:
            self.command.note_process()

    def finish(self) -> None:
        if self._forked[0]:
            self.report.note("kernels ran in a forked process, whose findings are lost", incomplete=True)
            self._forked[0] = 0

    def ran_out_of_memory(self, error: MemoryError) -> None:
        self._out_of_memory = error
        self.report.note(OUT_OF_MEMORY, incomplete=True)

    def explains(self, error: MemoryError) -> bool:
        """Whether the check itself ran out of memory, which its report says, and not the user's own code."""
        return error is self._out_of_memory

    def wrap(self, backend: Backend) -> Backend:
        """A backend that does the same work, and has this check judge it."""
        return cast(Backend, TracingBackend(self, backend))

    def absorb(self, error: Error, seed: int) -> bool:
        """Makes a finding of an error, if it is the kernel's fault."""
        if error is self._last_error:
            return True
        callers: tuple[Location, ...] = ()
        thread = None
        if isinstance(error, KernelFault):
            callers, thread = error.callers, error.thread
            rule, core, text = error.rule, error.core, error.message.partition(": ")[2]
        elif isinstance(error, ChipLacks):
            rule, core, text = "unsupported", None, error.message.removeprefix("unsupported: ")
        else:
            return False
        self._last_error = error
        message, *notes = text.split("\n")
        parties = [Party(error.location, core, callers=callers, thread=thread)] if error.location else []
        finding = Finding(rule, "error", message, parties, *FAULTS[rule], notes=notes, seed=seed)
        self.report.add(finding)
        if not self.report.wants(rule, finding.locations):
            self.report.note(f"an ignored {rule} fault cut the work short", incomplete=True)
        return True


Install = Callable[[Callable[[Backend], Backend]], contextlib.AbstractContextManager[object]]


@contextlib.contextmanager
def check(
    install: Install, device_name: str, ignore: Collection[str], auto_sync: bool, limit: int
) -> Iterator[Report]:
    """The block of `dev.check()`. `install(wrap)` lets the device use `wrap(its backend)` for a while."""
    checker, seed = Checker(ignore, auto_sync, limit), 0

    def wrap(backend: Backend) -> Backend:
        nonlocal seed
        seed = backend.settings.seed
        if isinstance(backend, TracingBackend) and backend.checker.command:
            checker.command, checker.timeline = backend.checker.command, backend.checker.command.timeline
        return checker.wrap(backend)

    try:
        with install(wrap) as backend:
            yield checker.report
            cast(TracingBackend, backend).check_unread_results()
    except Error as error:
        if not checker.absorb(error, seed):
            raise
    except MemoryError as error:
        if not checker.explains(error):
            raise
    finally:
        checker.finish()
        if checker.command:
            checker.command.report.take(checker.report)
    if not checker.report.launches and checker.report.verdict == "pass":
        checker.report.note(f"nothing was launched on {device_name}")
    if checker.report.verdict == "incomplete":
        warnings.warn(f"the check is incomplete: {'; '.join(checker.report.notes)}", stacklevel=3)
