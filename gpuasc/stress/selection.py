"""Choosing part of the matrix."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

from gpuasc.errors import UsageError, either
from gpuasc.stress.cases import Case
from gpuasc.stress.workloads import Workload

Item = TypeVar("Item", Case, Workload)


@dataclass(frozen=True)
class Selection:
    """Names to keep. Naming only workloads leaves out the bulk operations, and the other way round."""

    op: tuple[str, ...] = ()
    dtype: tuple[str, ...] = ()
    contention: tuple[str, ...] = ()
    workload: tuple[str, ...] = ()

    def cases(self, offered: Iterable[Case]) -> list[Case]:
        return self._pick(list(offered), ("op", "dtype", "contention"))

    def workloads(self, offered: Iterable[Workload]) -> list[Workload]:
        return self._pick(list(offered), ("workload",))

    def _pick(self, kept: list[Item], fields: tuple[str, ...]) -> list[Item]:
        if self != Selection() and not any(getattr(self, field) for field in fields):
            return []
        for field in fields:
            wanted, offered = getattr(self, field), dict.fromkeys(item.fields()[field] for item in kept)
            for name in wanted:
                if name not in offered:
                    hint = f"; use {either(offered)}" if offered else ""
                    raise UsageError(f"no case has {field} {name!r} with these options{hint}")
            kept = [item for item in kept if not wanted or item.fields()[field] in wanted]
        return kept
