"""Choosing part of the matrix."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from gpuasc.errors import UsageError, either
from gpuasc.stress.cases import Case


@dataclass(frozen=True)
class Selection:
    """Names to keep; none means all."""

    op: tuple[str, ...] = ()
    dtype: tuple[str, ...] = ()
    contention: tuple[str, ...] = ()

    def pick(self, cases: Iterable[Case]) -> list[Case]:
        kept = list(cases)
        for field in ("op", "dtype", "contention"):
            wanted, offered = getattr(self, field), dict.fromkeys(str(getattr(case, field)) for case in kept)
            for name in wanted:
                if name not in offered:
                    raise UsageError(
                        f"no case has {field} {name!r} with these options; use {either(offered)}"
                    )
            kept = [case for case in kept if not wanted or str(getattr(case, field)) in wanted]
        return kept
