"""The report of a sweep: each finding once, at its smallest size, and the tiling keys that were reached."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from typing import Any

from gpuasc.check.finding import Finding
from gpuasc.check.report import Report
from gpuasc.errors import counted
from gpuasc.sweeps.recipes import sizes_text

_MOST_KEYS_SHOWN = 20


@dataclass
class SweepFinding(Finding):
    sizes: dict[str, int] = field(default_factory=dict)  # the smallest that showed it
    shown_at: int = 1  # this many of the sizes that ran
    rerun: str | None = None  # a command, if the sweep came from the command line

    def __str__(self) -> str:
        lines = [super().__str__()]
        if self.sizes and self.shown_at > 1:
            lines.append(
                f"  sizes: {sizes_text(self.sizes)}, the smallest of {self.shown_at:,} that showed it"
            )
        elif self.sizes:
            lines.append(f"  sizes: {sizes_text(self.sizes)}")
        if self.rerun:
            lines.append(f"  rerun: {self.rerun}")
        return "\n".join(lines)


@dataclass(frozen=True)
class KeyRow:
    key: int
    runs: int  # of different sizes
    failures: int  # those of them with an error
    blocks: tuple[int, int]  # the fewest and the most
    smallest: dict[str, int]
    largest: dict[str, int]

    def cells(self) -> list[str]:
        blocks = " to ".join(map(str, dict.fromkeys(self.blocks)))
        sizes = " to ".join(dict.fromkeys(map(sizes_text, (self.smallest, self.largest))))
        return [str(self.key), f"{self.runs:,}", f"{self.failures:,}", blocks, sizes]


class SweepReport(Report):
    def __init__(self, operator: str, arch: str, ignore: Collection[str]) -> None:
        super().__init__(ignore)
        self.operator, self.arch = operator, arch
        self.sizes_run = self.sizes_refused = self.sizes_left_out = 0
        self.keys: list[KeyRow] = []
        self.keys_not_reached: list[int] = []

    def __str__(self) -> str:
        notes = "".join(f"note: {note}\n" for note in self.notes)
        return "\n\n".join([*map(str, self.findings), self._table(), notes + self._summary()])

    def _table(self) -> str:
        rows = [["key", "run", "failed", "blocks", "sizes"], *(row.cells() for row in self.keys)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [f"{self.operator} on {self.arch}"]
        lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        if missed := self.keys_not_reached:
            shown = ", ".join(map(str, missed[:_MOST_KEYS_SHOWN]))
            more = f" and {len(missed) - _MOST_KEYS_SHOWN:,} more" if missed[_MOST_KEYS_SHOWN:] else ""
            lines.append(f"keys not reached: {shown}{more}; they may need other sizes, types or attributes")
        return "\n".join(lines)

    def _work(self) -> str:
        parts = [counted(self.sizes_run, "size")]
        if self.sizes_refused:
            parts.append(f"{self.sizes_refused:,} refused by the tiling")
        if self.sizes_left_out:
            parts.append(f"{self.sizes_left_out:,} left out")
        return "; ".join(parts)

    def as_json(self) -> dict[str, Any]:
        names = ("operator", "arch", "sizes_run", "sizes_refused", "sizes_left_out", "keys_not_reached")
        sweep = {**{name: getattr(self, name) for name in names}, "keys": list(map(asdict, self.keys))}
        return {**super().as_json(), "sweep": sweep}
