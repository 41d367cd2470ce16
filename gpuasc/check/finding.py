"""One thing that a check found, and the texts that it is made from."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gpuasc.errors import Location
from gpuasc.text import source_line


class Cause(NamedTuple):
    """One way to break a rule. In the texts, {a} and {b} are the earlier and the later event, and {place} is what they
    touch. A rule may fill in other words of its own."""

    rule: str
    severity: str
    message: str
    hardware: str
    fix: str


class Party(NamedTuple):
    """One side of a finding."""

    location: Location
    core: int | None = None
    pipe: str | None = None
    action: str = ""
    callers: tuple[Location, ...] = ()
    thread: int | None = None  # a SIMT thread of that core, counted with x fastest

    @property
    def role(self) -> str:
        """Such as "core 3, pipe MTE3, a plain copy to GM", with whatever of that is known."""
        parts = [
            None if self.core is None else f"core {self.core}",
            self.pipe and f"pipe {self.pipe}" if self.thread is None else f"thread {self.thread}",
            self.action,
        ]
        return ", ".join(filter(None, parts))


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
            f"{short(self.locations[0]) + ': ' if self.parties else ''}{self.severity}[{self.rule}]: {self.message}"
        ]
        for party in self.parties:
            if party.role:
                lines.append(f"  {short(party.location)}: {party.role}")
            if text := source_line(party.location)[:200]:
                lines.append(f"    {party.location.line:>4} | {text}")
            if party.callers:
                lines.append(f"           called from {', from '.join(map(short, party.callers))}")
        labelled = [*(("note", note) for note in self.notes), ("hardware", self.hardware), ("fix", self.fix)]
        lines += [f"  {label}: {text}" for label, text in labelled if text]
        if self.count > 1:
            lines.append(f"  seen {self.count:,} times")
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


def short(location: Location) -> str:
    """Returns file:line, with the path from the working directory if the file is below that."""
    return str(location).removeprefix(os.getcwd() + os.sep)
