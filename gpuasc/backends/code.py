"""A kernel as the compiled backends take it, whether it came from Python or from a user's C++."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from gpuasc.errors import Location
from gpuasc.spec.chips import Chip
from gpuasc.spec.events import Site


class Requirement(NamedTuple):
    """A condition that a Python kernel tests as it runs, and the fault that it gives."""

    rule: str
    message: str
    location: Location


class Compilable(Protocol):
    """A kernel, from either front end."""

    @property
    def ub_bytes(self) -> int: ...

    def code(self, traced: bool = False) -> Code: ...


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
    requirements: dict[int, Requirement] = field(default_factory=dict)  # by line
    has_threads: bool = False  # SIMT ones
    threads_poll: bool = True  # so that they may be waiting for the scalar code
    # For a user's C++, which its loader has built for the host already.
    native_entry: ctypes.c_void_p | None = None
    explain: Callable[[str], Exception] | None = None  # a compiler's log
    for_gpu: Callable[[Code], Code] | None = None  # adds what only a GPU needs, which takes a parse

    @property
    def loaded(self) -> bool:
        return self.native_entry is not None

    def code(self, traced: bool = False) -> Code:
        """A user's C++ has one text, traced or not."""
        return self

    def options(self, **more: int) -> list[str]:
        macros = {
            "CHIP": self.chip.number,
            "MODES": self.modes,
            "COMMUNICATES": self.communicates,
            "LOADED": self.loaded,
        }
        return [f"-DGPUASC_{name}={int(value)}" for name, value in {**macros, **more}.items()]
