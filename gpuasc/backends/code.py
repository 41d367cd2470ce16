"""A kernel as the compiled backends take it, whether it came from Python or from a user's C++."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field

from gpuasc.errors import Location
from gpuasc.lang import ir
from gpuasc.lang.emit import Source
from gpuasc.lang.program import Program
from gpuasc.spec.chips import Chip
from gpuasc.spec.events import Site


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
    describe: Callable[[list[list[tuple[str, int]]]], list[Site]]  # from such places, each with its callers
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


_codes: weakref.WeakKeyDictionary[Program, dict[bool, Code]] = weakref.WeakKeyDictionary()


def code_of(program: Program | Code, traced: bool = False) -> Code:
    """In a traced build each call of a helper has a text of its own, so that a line tells its callers."""
    if isinstance(program, Code):
        return program
    codes = _codes.setdefault(program, {})
    if traced not in codes:
        source = Source(program.kernel, shares_helpers=False) if traced else program.source
        traits, home, sites = program.traits, program.location, program.sites if traced else {}
        parameters = program.kernel.parameters
        codes[traced] = Code(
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
            describe=lambda chains: [
                sites.get(id(source.sites.get(chain[0][1])), Site(home)) for chain in chains
            ],
            communicates=traits.communicates,
            pointers=sum(isinstance(parameter.type, ir.Pointer) for parameter in parameters),
            requirements={line: site for line, site in source.sites.items() if isinstance(site, ir.Require)},
        )
    return codes[traced]
