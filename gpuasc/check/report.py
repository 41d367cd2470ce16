"""Findings, merged by their pair of source lines."""

from __future__ import annotations

import copy
import re
from collections.abc import Collection
from typing import Any

import numpy as np

from gpuasc.check.catalogue import RULES
from gpuasc.check.finding import Finding
from gpuasc.errors import Location, UsageError, counted, either
from gpuasc.text import source_line

_IGNORE = re.compile(r"(?:#|//|/\*).*\bgpuasc: *ignore(?: *\[([^\]]*)\]|(?![\w\[-])(.*))")


def _ignored_at(location: Location) -> Collection[str]:
    comment = _IGNORE.search(source_line(location))
    if comment is None:
        return ()
    named = set(re.findall(r"[\w-]+", comment[1] or comment[2] or "")) & set(RULES)
    return named if named or comment[1] is not None else RULES


class Report:
    """What a check has found so far."""

    def __init__(self, ignore: Collection[str] | None = ()) -> None:
        if ignore is not None and not np.iterable(ignore):
            raise UsageError(f"ignore must be a list of rules, not {ignore!r}")
        self._ignored_rules = [] if ignore is None else [ignore] if isinstance(ignore, str) else list(ignore)
        for rule in self._ignored_rules:
            if not isinstance(rule, str) or rule not in RULES:
                raise UsageError(f"there is no rule {rule!r} to ignore; use {either(RULES)}")
        self._found: dict[tuple[str, frozenset[Location]], Finding] = {}
        self._ignored: set[tuple[str, frozenset[Location]]] = set()
        self._complete = True
        self._failed = False  # for another reason than an error
        self.launches = self.accesses = 0
        self.notes: list[str] = []

    @property
    def findings(self) -> list[Finding]:
        """Errors first, and then in the order of the source."""
        return sorted(self._found.values(), key=lambda f: (f.severity, sorted(f.locations)[::-1], f.rule))

    @property
    def verdict(self) -> str:
        """ "pass", "fail" for an error, or "incomplete" if some of the work went unchecked."""
        failed = self._failed or any(finding.severity == "error" for finding in self._found.values())
        return "incomplete" if not self._complete else "fail" if failed else "pass"

    def __repr__(self) -> str:
        return f"<gpuasc report: {self._summary()}>"

    def __str__(self) -> str:
        notes = "".join(f"note: {note}\n" for note in self.notes)
        return "\n\n".join([*map(str, self.findings), notes + self._summary()])

    def as_json(self) -> dict[str, Any]:
        findings = [finding.as_json() for finding in self.findings]
        work = {"launches": self.launches, "accesses": self.accesses, "ignored": len(self._ignored)}
        return {"verdict": self.verdict, "findings": findings, "notes": self.notes, **work}

    def _summary(self) -> str:
        errors = sum(finding.severity == "error" for finding in self._found.values())
        counts = [counted(errors, "error"), counted(len(self._found) - errors, "warning")]
        if self._ignored:
            counts.append(f"{len(self._ignored)} ignored")
        return f"{self.verdict}: {', '.join(counts)} in {self._work()}"

    def _work(self) -> str:
        return f"{counted(self.accesses, 'access', 'es')} of {counted(self.launches, 'launch', 'es')}"

    def fail(self) -> None:
        """Makes the verdict "fail" although no finding is an error, as a program's bad exit status does."""
        self._failed = True

    def note(self, text: str, incomplete: bool = False) -> None:
        """Adds a remark, once. `incomplete` says that some of the work went unchecked."""
        self._complete &= not incomplete
        if text not in self.notes:
            self.notes.append(text)

    def count_work(self, inner: Report) -> None:
        """Adds what another check has looked at, and what it has ignored."""
        self.launches, self.accesses = self.launches + inner.launches, self.accesses + inner.accesses
        self._ignored |= inner._ignored

    def take(self, inner: Report) -> None:
        """Adds everything from the report of a check that ran within this one."""
        self.launches, self.accesses = self.launches + inner.launches, self.accesses + inner.accesses
        for note in inner.notes:
            self.note(note, incomplete=not inner._complete)
        for finding in inner.findings:
            self.add(copy.copy(finding))

    def wants(self, rule: str, locations: Collection[Location]) -> bool:
        """False if the rule is ignored, everywhere or by a comment on one of these lines."""
        key = rule, frozenset(locations)
        if key in self._found:
            return True
        if key not in self._ignored and rule in {*self._ignored_rules}.union(*map(_ignored_at, key[1])):
            self._ignored.add(key)
        return key not in self._ignored

    def add(self, finding: Finding) -> None:
        """Findings of one rule on the same lines become one, which is the most serious of them."""
        if not self.wants(finding.rule, finding.locations):
            return
        key = finding.rule, frozenset(finding.locations)
        earlier = self._found.setdefault(key, finding)
        if earlier is finding:
            return
        stronger = (
            earlier.details.get("verdict") == "not proven" and finding.details.get("verdict") == "differs"
        )
        earlier.count += finding.count
        if stronger or (finding.severity, earlier.severity) == ("error", "warning"):
            self._found[key], finding.count = finding, earlier.count
