"""A check in progress. It replaces the backend of each device that it watches."""

from __future__ import annotations

import contextlib
import re
import warnings
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, cast

from gpuasc.backends.protocol import Backend
from gpuasc.check.catalogue import FAULTS
from gpuasc.check.report import Finding, Party, Report
from gpuasc.check.timeline import Timeline
from gpuasc.check.watched import Watched
from gpuasc.errors import CompileError, Error, KernelFault, UsageError
from gpuasc.trace import MOST_EVENTS

if TYPE_CHECKING:
    from gpuasc.device import Device

# How the compilers and the bulk operations say that a chip has no such call, op or type.
_CHIP_LACKS = re.compile(
    r"^unsupported: |is unsupported on arch|not exist for|has no scalar atomics|^on arch \S+ \w+ (takes int|does not)"
)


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
        self.takes_inner_reports = False  # of `dev.check()` blocks within it

    @contextlib.contextmanager
    def watching(self, dev: Device) -> Iterator[None]:
        before = dev._backend, dev._faulted
        dev._backend, dev._faulted = cast(Backend, Watched(self, dev)), self.absorb
        try:
            yield
        finally:
            dev._backend, dev._faulted = before

    def absorb(self, error: Error, seed: int) -> bool:
        """Makes a finding of an error, if it is the kernel's fault."""
        if isinstance(error, KernelFault):
            rule, core, text = error.rule, error.core, error.message.partition(": ")[2]
        elif isinstance(error, CompileError | UsageError) and _CHIP_LACKS.search(error.message):
            rule, core, text = "unsupported", None, error.message.removeprefix("unsupported: ")
        else:
            return False
        message, *notes = text.split("\n")
        parties = [Party(error.location, core)] if error.location else []
        finding = Finding(rule, "error", message, parties, *FAULTS[rule], notes=notes, seed=seed)
        self.report._add(finding)
        if not self.report._wants(rule, finding.locations):
            self.report._note(f"an ignored {rule} fault cut the work short", incomplete=True)
        return True


@contextlib.contextmanager
def check(dev: Device, ignore: Collection[str], auto_sync: bool, limit: int) -> Iterator[Report]:
    outer = dev._backend.checker if isinstance(dev._backend, Watched) else None
    outer = outer if outer and outer.takes_inner_reports else None
    checker = Checker(ignore, auto_sync, limit, outer.timeline if outer else None)
    try:
        with checker.watching(dev):
            yield checker.report
    except Error as error:
        if not checker.absorb(error, dev.seed):
            raise
    finally:
        if outer:
            outer.report._take(checker.report)
    if checker.report.verdict == "incomplete":
        warnings.warn(f"the check is incomplete: {'; '.join(checker.report.notes)}", stacklevel=3)
