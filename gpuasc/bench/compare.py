"""This run's cells against those of an earlier `gpuasc bench --json`."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpuasc.bench.timing import Cell
from gpuasc.errors import UsageError
from gpuasc.stress.cases import Case
from gpuasc.stress.workloads import Workload

_NOISE = 0.2  # two runs of the same code often differ by this much
_CASE_FIELDS = "form", "op", "dtype", "contention", "workload"


def _case(fields: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(str(fields.get(name)) for name in _CASE_FIELDS)


@dataclass(frozen=True)
class Change:
    old_median_s: float
    ratio: float  # above 1, this run is faster
    verdict: str  # "slower", "faster", or "same" within the noise


class Earlier:
    def __init__(self, path: str) -> None:
        self.path = path
        try:
            report = json.loads(Path(path).read_bytes())
            if report["version"] != 1:
                raise UsageError(
                    f"--compare: {path} has version {report['version']!r}, and this gpuasc reads 1"
                )
            self.machine = f"{report['backend']} on {report['hardware']}"
            self._cells = {
                (_case(cell), cell["lanes"]): (float(cell["median_s"]), float(cell["spread"]))
                for cell in report["cells"]
            }
            if not all(0 < median < math.inf and spread >= 0 for median, spread in self._cells.values()):
                raise ValueError
        except OSError as error:
            raise UsageError(f"--compare: cannot read {path}: {error.strerror}") from None
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            raise UsageError(f"--compare: {path} is not the output of gpuasc bench --json") from None

    def require_any(self, cases: Iterable[Case | Workload]) -> None:
        if not {case for case, _ in self._cells} & {_case(case.fields()) for case in cases}:
            raise UsageError(f"--compare: {self.path} has none of these cases; use the options that made it")

    def change(self, cell: Cell) -> Change | None:
        """None if the earlier run has no such cell at this size."""
        if (found := self._cells.get((_case(cell.case.fields()), cell.lanes))) is None:
            return None
        median, spread = found
        ratio, margin = median / cell.median_s, 1 + max(_NOISE, spread + cell.spread)
        return Change(
            median, ratio, "faster" if ratio > margin else "slower" if ratio < 1 / margin else "same"
        )
