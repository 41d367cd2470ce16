"""A source's kernels, made ready to launch."""

from __future__ import annotations

import ctypes
import functools
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gpuasc.backends.code import Code
from gpuasc.backends.protocol import Launch
from gpuasc.device.device import Device, backend_of, settings_of
from gpuasc.errors import KernelFault, Location
from gpuasc.source.arguments import Parameter, read_signature
from gpuasc.source.gpu_text import for_gpu
from gpuasc.source.lines import Lines
from gpuasc.source.native_build import load_library
from gpuasc.source.printing import LOG_BYTES, formatted
from gpuasc.source.unit import Unit
from gpuasc.source.variable_memory import Variable, VariableMemory, variables_of
from gpuasc.spec.abi import MOST_UB_ARRAYS, UB_BLOCK, UB_TABLE_BYTES
from gpuasc.spec.calls import Effect, effects_of, possible_modes
from gpuasc.spec.chips import Chip
from gpuasc.spec.dtypes import UINT8
from gpuasc.spec.faults import Extent, Stop, explain

_UB_OVERHEAD = UB_TABLE_BYTES + MOST_UB_ARRAYS * UB_BLOCK  # and an unused block after each array
_STACK_BYTES = 224 << 10
_THREAD_STACK_BYTES = 128 << 10  # see engines/cpu/thread_scheduler.h
_PAIR_BYTES = 128  # for each core, after the log; see pair_counts in api/cpp/cross_core.h


@dataclass(frozen=True)
class Entry:
    code: Code
    parameters: list[Parameter]
    prints: bool
    vector_cores: int  # in each block
    variables: Sequence[Variable]
    memory: VariableMemory
    has_warp_calls: bool
    first_plain_poll: Callable[[], Location | None]

    def run(self, dev: Device, launch: Launch, arrays: Sequence[Extent]) -> KernelFault | None:
        """Launch it, and pass on what it prints. Returns the fault that was only a warning, if any."""
        backend = backend_of(dev)
        launch = launch._replace(cores=launch.cores * self.vector_cores)
        for variable in self.variables:
            memory = self.memory.on(dev, variable)
            launch = launch._replace(regions=[*launch.regions, memory])
            arrays = [*arrays, Extent("GM", memory.address, variable.name)]
        pairs = _PAIR_BYTES * launch.cores if self.vector_cores == 2 else 0
        log = backend.allocate(LOG_BYTES + pairs, UINT8, 0) if self.prints or pairs else None
        try:
            warning = backend.launch(launch._replace(log=log, arrays=arrays))
        except Stop as stop:
            stop.lanes_in_step = self.has_warp_calls
            stop.plain_poll = self.first_plain_poll() if stop.kind in ("deadlock", "timeout") else None
            raise explain(stop, arrays, settings_of(dev).timeout, plain_pointers=True) from None
        finally:
            if log is not None and self.prints:
                sys.stdout.write(formatted(backend.read(log)[:LOG_BYTES].tobytes(), launch.cores))
                sys.stdout.flush()
        return explain(warning, arrays, settings_of(dev).timeout, plain_pointers=True) if warning else None


class Entries:
    """A source's built kernels, by the C++ expression that names each.

    Templates and overloads are built when they are first asked for.
    """

    def __init__(self, unit: Unit, chip: Chip, plain_library: bytes | None = None) -> None:
        self.unit, self._chip = unit, chip
        self._plain_library = plain_library or (unit.library(unit.plain) if unit.plain else b"")
        self._entries: dict[str, Entry] = {}
        self._variables = VariableMemory()

    def __getitem__(self, expression: str) -> Entry:
        if expression not in self._entries:
            self._entries[expression] = self._build(expression)
        return self._entries[expression]

    def _build(self, expression: str) -> Entry:
        unit = self.unit
        number = unit.plain.index(expression) if expression in unit.plain else 0
        image = self._plain_library if expression in unit.plain else unit.library([expression])
        library = load_library(image, unit.flags.debug)
        library.gpuasc_base.restype = ctypes.c_void_p
        parameters = read_signature(library, number, unit.parameter_names(expression))
        device, kernel = unit.device(expression), unit.definition(expression)
        home = kernel.location if kernel else Location(unit.path, 1)

        lines = Lines(unit, image, library.gpuasc_base(), home)
        effects = effects_of(*device.names)
        barrier = Effect.WAITS in effects
        signals = bool(effects & (Effect.FRESH | Effect.READS_GM))
        code = Code(
            text=f"{device.text}{unit.at_definition(expression)}GPUASC_ENTRY({unit.function(expression)})\n",
            chip=self._chip,
            modes=possible_modes(device.names),
            ub_bytes=self._chip.ub_bytes + _UB_OVERHEAD if Effect.USES_UB in effects else 0,
            stack_bytes=_STACK_BYTES + (_THREAD_STACK_BYTES if device.has_threads else 0),
            argument_bytes=sum(-(-parameter.size // 8) * 8 for parameter in parameters),
            loops=barrier or "loop_round" in device.text,
            may_wait=barrier or (signals and "loop_round" in device.text),
            polls=barrier,
            locate=lines.locate,
            describe=lines.describe,
            has_threads=device.has_threads,
            native_entry=ctypes.cast(getattr(library, f"gpuasc_entry_{number}"), ctypes.c_void_p),
            explain=unit.explain,
            for_gpu=for_gpu,
        )
        variables = variables_of(library) if "::gpuasc::in_gm" in device.text else []
        prints = "::gpuasc::print" in device.text or Effect.PRINTS in effects
        return Entry(
            code,
            parameters,
            prints,
            unit.vector_cores(expression),
            variables,
            self._variables,
            Effect.WARP_CALL in effects,
            functools.partial(unit.first_plain_poll, expression),
        )
