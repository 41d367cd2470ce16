"""Findings, merged by their pair of source lines."""

from __future__ import annotations

import copy
import linecache
import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gpuasc.check.catalogue import RULES
from gpuasc.errors import Location, UsageError, counted, either

_IGNORE = re.compile(r"(?:#|//|/\*).*\bgpuasc: *ignore(?: *\[([^\]]*)\]|(?![\w\[-])(.*))")


class Party(NamedTuple):
    """One side of a finding."""

    location: Location
    core: int | None = None
    pipe: str | None = None
    action: str = ""
    callers: tuple[Location, ...] = ()


@dataclass
class Finding:
    """The first instance of something, and how often the same lines did it. The first party is the one to look at."""

    rule: str
    severity: str
    message: str
    parties: list[Party]
    hardware: str
    fix: str
    buffer: str | None = None
    elements: tuple[int, int] | None = None  # the first, and one past the last
    count: int = 1
    notes: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    seed: int = 0

    @property
    def locations(self) -> list[Location]:
        return [party.location for party in self.parties]

    def __str__(self) -> str:
        lines = [
            f"{_short(self.locations[0]) + ': ' if self.parties else ''}{self.severity}[{self.rule}]: {self.message}"
        ]
        for location, core, pipe, action, callers in self.parties:
            if who := ", ".join(
                filter(None, [f"core {core}" * (core is not None), pipe and f"pipe {pipe}", action])
            ):
                lines.append(f"  {_short(location)}: {who}")
            lines += [f"    {location.line:>4} | {text}" for text in [source_line(location)[:200]] if text]
            lines += [f"           called from {', from '.join(map(_short, callers))}"] * bool(callers)
        labelled = [*(("note", note) for note in self.notes), ("hardware", self.hardware), ("fix", self.fix)]
        lines += [f"  {label}: {text}" for label, text in labelled if text]
        lines += [f"  seen {self.count:,} times"] * (self.count > 1)
        return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", "\n".join(lines))

    def as_json(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if name != "parties"}
        locations = []
        for party in self.parties:
            facts = {**party._asdict(), "callers": [caller._asdict() for caller in party.callers]}
            locations.append(
                {**facts.pop("location")._asdict(), "text": source_line(party.location), **facts}
            )
        return {**fields, "locations": locations}


def _short(location: Location) -> str:
    return str(location).removeprefix(os.getcwd() + os.sep)


def source_line(location: Location) -> str:
    """A C++ file is in UTF-8 or GBK, and a notebook's cell is in no file."""
    if location.file.endswith(".py") or not os.path.isfile(location.file):
        linecache.checkcache(location.file)
        return linecache.getline(*location).strip()
    with open(location.file, "rb") as file:
        raw = b"".join(file.read().splitlines()[location.line - 1 : location.line])
    try:
        return raw.decode("utf-8-sig").strip()
    except UnicodeDecodeError:
        return raw.decode("gb18030", "replace").strip()


def _ignored_at(location: Location) -> Collection[str]:
    comment = _IGNORE.search(source_line(location))
    if comment is None:
        return ()
    named = set(re.findall(r"[\w-]+", comment[1] or comment[2] or "")) & set(RULES)
    return named if named or comment[1] is not None else RULES


class Report:
    """What a check has found so far."""

    def __init__(self, ignore: Collection[str] = ()) -> None:
        self._ignored_rules = [ignore] if isinstance(ignore, str) else list(ignore)
        for rule in self._ignored_rules:
            if rule not in RULES:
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
        counts += [f"{len(self._ignored)} ignored"] * bool(self._ignored)
        work = f"{counted(self.accesses, 'access', 'es')} of {counted(self.launches, 'launch', 'es')}"
        return f"{self.verdict}: {', '.join(counts)} in {work}"

    def _note(self, text: str, incomplete: bool = False) -> None:
        self._complete &= not incomplete
        if text not in self.notes:
            self.notes.append(text)

    def _take(self, inner: Report) -> None:
        self.launches, self.accesses = self.launches + inner.launches, self.accesses + inner.accesses
        for note in inner.notes:
            self._note(note, incomplete=not inner._complete)
        for finding in inner.findings:
            self._add(copy.copy(finding))

    def _wants(self, rule: str, locations: Collection[Location]) -> bool:
        key = rule, frozenset(locations)
        if key in self._found:
            return True
        if key not in self._ignored and rule in {*self._ignored_rules}.union(*map(_ignored_at, key[1])):
            self._ignored.add(key)
        return key not in self._ignored

    def _add(self, finding: Finding) -> None:
        if not self._wants(finding.rule, finding.locations):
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
