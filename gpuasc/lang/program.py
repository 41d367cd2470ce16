"""A kernel compiled for one chip and one list of argument types: what a backend launches."""

from __future__ import annotations

import functools
from types import FunctionType

from gpuasc.errors import CompileError
from gpuasc.lang import ir
from gpuasc.lang.analysis import Traits
from gpuasc.lang.emit import Source
from gpuasc.lang.intrinsics import ub_bytes
from gpuasc.lang.scope import TOO_DEEP, Scope, Unit
from gpuasc.lang.sites import find_sites
from gpuasc.lang.statements import compile_function
from gpuasc.spec.chips import Chip
from gpuasc.spec.events import Site


class Program:
    def __init__(self, function: FunctionType, chip: Chip, parameters: dict[str, ir.Type]) -> None:
        unit = Unit(chip, compile_function)
        scope = Scope(unit, function)
        try:
            self.kernel = compile_function(
                scope, {name: ir.Var(name, kind) for name, kind in parameters.items()}
            )
        except RecursionError:
            raise CompileError(TOO_DEEP, scope.location) from None
        self.chip = chip
        self.location = scope.location
        self.ub = unit.ub
        self.ub_bytes = ub_bytes(unit.ub)
        self.traits = Traits(self.kernel)
        self._captured = unit.captured

    @functools.cached_property
    def source(self) -> Source:
        return Source(self.kernel)

    @functools.cached_property
    def sites(self) -> dict[int, Site]:
        return find_sites(self.kernel)

    def is_current(self) -> bool:
        """Whether the constants and helpers that it took from outside are still the same."""
        try:
            return all(
                (now := read()) is then
                or (type(now) is type(then) and repr(now) == repr(then) and now == then)
                for read, then in self._captured
            )
        except Exception:
            return False
