"""A report as SARIF 2.1.0, which code hosts read to show findings in pull requests."""

from __future__ import annotations

import json
import urllib.parse
from importlib import metadata
from pathlib import Path
from typing import Any

from gpuasc.check.finding import Finding, Party
from gpuasc.check.output_file import reserve
from gpuasc.check.report import Report
from gpuasc.errors import Location, UsageError

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_START = f'{{"$schema": "{_SCHEMA}"'.encode()


class SarifFile:
    def __init__(self, path: str) -> None:
        """Refuses at once a path that cannot be written, or that holds something else."""
        self._path = reserve(path, "SARIF report", _START)
        self._root = Path.cwd()  # now, because the program may change it

    def write(self, report: Report, program: str) -> None:
        """A finding with no line of its own is shown at the start of `program`."""
        rules = sorted({finding.rule for finding in report.findings})
        driver = {"name": "gpuasc", "version": metadata.version("gpuasc"), "rules": list(map(_rule, rules))}
        complete = report.verdict != "incomplete"
        notes = [
            {"level": "note" if complete else "warning", "message": {"text": note}} for note in report.notes
        ]
        run = {
            "tool": {"driver": driver},
            "invocations": [{"executionSuccessful": complete, "toolExecutionNotifications": notes}],
            "originalUriBaseIds": {"SRCROOT": {"uri": self._root.as_uri().rstrip("/") + "/"}},
            "results": [
                self._result(finding, rules.index(finding.rule), program) for finding in report.findings
            ],
            "properties": {"verdict": report.verdict},
        }
        try:
            Path(self._path).write_text(
                json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}) + "\n"
            )
        except OSError as error:
            raise UsageError(f"cannot write the SARIF report to {self._path}: {error.strerror}") from None

    def _result(self, finding: Finding, rule_index: int, program: str) -> dict[str, Any]:
        parties = [party for party in finding.parties if party.location.file] or [Party(Location(program, 1))]
        labelled = [("Hardware: ", finding.hardware), ("Fix: ", finding.fix)]
        lines = [finding.message, *finding.notes, *(label + text for label, text in labelled if text)]
        first, *others = (self._place(party.location, party.role) for party in parties)
        # Two cores that race on one line have the same stack, and SARIF wants each stack once.
        chains = dict.fromkeys((party.location, *party.callers) for party in parties if party.callers)
        return {
            "ruleId": finding.rule,
            "ruleIndex": rule_index,
            "level": finding.severity,
            "message": _message("\n".join(lines)),
            "locations": [first],
            "relatedLocations": [{"id": number, **place} for number, place in enumerate(others, 1)],
            "stacks": [{"frames": [{"location": self._place(at)} for at in chain]} for chain in chains],
            "occurrenceCount": finding.count,
            "properties": {"seed": finding.seed},
        }

    def _place(self, location: Location, text: str = "") -> dict[str, Any]:
        """A file below the working directory gets a relative path, which is how a code host knows it."""
        path = self._root / location.file
        if path.is_relative_to(self._root):
            relative = urllib.parse.quote(bytes(path.relative_to(self._root)))
            artifact = {"uri": relative, "uriBaseId": "SRCROOT"}
        else:
            artifact = {"uri": path.as_uri()}
        place = {
            "physicalLocation": {"artifactLocation": artifact, "region": {"startLine": max(1, location.line)}}
        }
        return {**place, "message": _message(text)} if text else place


def _rule(name: str) -> dict[str, Any]:
    return {"id": name, "help": {"text": f"`gpuasc docs rules` explains {name}."}}


def _message(text: str) -> dict[str, str]:
    """In SARIF, `[text](target)` is a link. A user's own text, such as an assertion's, must not become one."""
    return {"text": text.replace("](", "] (").encode(errors="replace").decode()}
