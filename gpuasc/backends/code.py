"""A kernel as the compiled backends take it, whether it came from Python or from a user's C++."""

from __future__ import annotations

import ctypes
import functools
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field

from gpuasc.chips import Chip
from gpuasc.errors import Location
from gpuasc.lang import ir
from gpuasc.lang.program import Program
from gpuasc.trace import Site


@dataclass(frozen=True, eq=False)
class Code:
    text: str  # ends in a GPUASC_ENTRY
    chip: Chip
    modes: int  # bit n is set if the DMA mode register can hold n
    ub_bytes: int
    stack_bytes: int  # that its own variables may take
    argument_bytes: int
    loops: bool
    may_wait: bool  # for another core
    polls: bool  # so that it must be resident together with the cores it waits for
    locate: Callable[[str, int], Location]  # from a Report's file and line
    describe: Callable[[list[tuple[str, int]]], list[Site]]  # likewise, for a trace
    communicates: bool = True
    pointers: int = 0  # how many allocations it can use, if that is fixed
    requirements: dict[int, ir.Require] = field(default_factory=dict)  # by line
    # For a user's C++, which its loader has built for the host already.
    native_entry: ctypes.c_void_p | None = None
    explain: Callable[[str], Exception] | None = None  # a compiler's log

    @property
    def loaded(self) -> bool:
        return self.native_entry is not None

    def options(self, **more: int) -> list[str]:
        macros = {
            "CHIP": self.chip.number,
            "MODES": self.modes,
            "COMMUNICATES": self.communicates,
            "LOADED": self.loaded,
        }
        return [f"-DGPUASC_{name}={int(value)}" for name, value in {**macros, **more}.items()]


_codes: weakref.WeakKeyDictionary[Program, Code] = weakref.WeakKeyDictionary()


def _describe(reference: weakref.ref[Program], places: list[tuple[str, int]]) -> list[Site]:
    program = reference()
    assert program is not None
    calls = (program.source.sites.get(line) for _, line in places)
    return [program.sites[call] if isinstance(call, ir.Call) else Site(program.location) for call in calls]


def code_of(program: Program | Code) -> Code:
    if isinstance(program, Code):
        return program
    if program not in _codes:
        source, traits, home = program.source, program.traits, program.location
        parameters = program.kernel.parameters
        _codes[program] = Code(
            text=f"{source.text}GPUASC_ENTRY({source.entry})\n",
            chip=program.chip,
            modes=traits.modes,
            ub_bytes=program.ub_bytes,
            stack_bytes=32 * traits.variables,
            argument_bytes=8 * len(parameters),
            loops=traits.loops,
            may_wait=traits.may_wait,
            polls=traits.polls,
            locate=lambda _, line: source.sites[line].location if line in source.sites else home,
            describe=functools.partial(_describe, weakref.ref(program)),
            communicates=traits.communicates,
            pointers=sum(isinstance(parameter.type, ir.Pointer) for parameter in parameters),
            requirements={line: site for line, site in source.sites.items() if isinstance(site, ir.Require)},
        )
    return _codes[program]
