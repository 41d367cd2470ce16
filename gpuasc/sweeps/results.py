"""What the sizes of a sweep have shown so far, merged across sizes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import TypeAlias

from gpuasc.check.finding import Finding
from gpuasc.errors import Location
from gpuasc.sweeps.recipes import Sizes, sizes_text
from gpuasc.sweeps.report import KeyRow, SweepFinding, SweepReport
from gpuasc.sweeps.search import Launch, Point, smallness
from gpuasc.sweeps.trials import Outcome

Rerun: TypeAlias = Callable[[Sizes, int], str]  # the command for some sizes and a seed


class Results:
    def __init__(self, report: SweepReport, size_names: list[str]) -> None:
        self._report, self._size_names = report, size_names
        self.tried: set[Point] = set()
        self._failed: set[Point] = set()
        self._findings: dict[tuple[str, frozenset[Location]], dict[Point, Finding]] = defaultdict(dict)
        self._unseen: dict[str, set[Point]] = defaultdict(set)  # by the note that says what went unchecked

    def sizes(self, point: Point) -> dict[str, int]:
        return dict(zip(self._size_names, point, strict=True))

    def add(self, outcome: Outcome) -> None:
        point, inner = tuple(outcome.sizes.values()), outcome.report
        self.tried.add(point)
        self._report.count_work(inner)
        for finding in inner.findings:
            shown = self._findings[finding.rule, frozenset(finding.locations)]
            shown[point] = min(shown.get(point, finding), finding, key=lambda it: (it.severity, it.seed))
            if finding.severity == "error":
                self._failed.add(point)
        for note in inner.notes:
            if inner.verdict == "incomplete":
                self._unseen[note].add(point)
            else:
                self._report.note(note)

    def smallest_points(self) -> set[Point]:
        return set(map(_smallest, self._findings.values()))

    def write_findings(self, rerun: Rerun | None) -> None:
        for shown in self._findings.values():
            point = _smallest(shown)
            finding = SweepFinding(**vars(shown[point]), sizes=self.sizes(point), shown_at=len(shown))
            finding.rerun = rerun(finding.sizes, finding.seed) if rerun else None
            self._report.add(finding)
        for note, points in sorted(self._unseen.items(), key=lambda it: min(map(smallness, it[1]))):
            where = sizes_text(self.sizes(min(points, key=smallness)))
            more = f" and {len(points) - 1:,} more" if len(points) > 1 else ""
            self._report.note(f"at {where}{more}, {note}", incomplete=True)
        self._report.sizes_run = len(self.tried)

    def write_keys(self, launches: Mapping[Point, Launch | None]) -> None:
        # For each key, the block count at each of its points, from the smallest point up.
        by_key: dict[int, dict[Point, int]] = defaultdict(dict)
        for point in sorted(self.tried, key=smallness):
            if (launch := launches[point]) and launch.key >= 0:
                by_key[launch.key][point] = launch.blocks
        for key, blocks in sorted(by_key.items()):
            points, span = list(blocks), (min(blocks.values()), max(blocks.values()))
            ends = self.sizes(points[0]), self.sizes(points[-1])
            self._report.keys.append(KeyRow(key, len(points), len(self._failed & set(points)), span, *ends))


def _smallest(shown: Mapping[Point, Finding]) -> Point:
    """What is a warning at one size and an error at another is shown as the error."""
    return min(shown, key=lambda point: (shown[point].severity, smallness(point)))
