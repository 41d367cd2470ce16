"""The kernels of a source file, launched from Python."""

from __future__ import annotations

import contextlib
import functools
import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gpuasc.backends.protocol import Dim3, Launch, Memory
from gpuasc.device.buffer import Buffer, memory_for_writing
from gpuasc.device.device import Device, device_of, settings_of, true_or_false, whole_number
from gpuasc.errors import CompileError, UsageError, either
from gpuasc.source.arguments import marshal
from gpuasc.source.entries import Entries, Entry
from gpuasc.source.layouts import Layout, Layouts
from gpuasc.source.options import absolute_path, folders_of, macros_of
from gpuasc.source.records import structs_of
from gpuasc.source.slack import run_with_slack
from gpuasc.source.thread_launch import dim3, with_threads
from gpuasc.source.tiling import KEY
from gpuasc.source.unit import Unit
from gpuasc.spec.chips import CHIPS, GENERIC, Chip
from gpuasc.spec.dtypes import DType
from gpuasc.spec.faults import Extent
from gpuasc.toolchain.flags import Flags


class NoSuchKernel(UsageError, AttributeError):
    pass


class Module:
    """`module.name`, or `module["space::name<float, 8>"]`, is a kernel."""

    def __init__(self, make_unit: Callable[[Chip, int | None], Unit], slack: bool = False) -> None:
        self._make_unit, self._slack = make_unit, slack
        self._built: dict[tuple[Chip, int | None], Entries] = {}
        self._layouts: dict[Unit, Layouts] = {}
        # Each chip has its own build, and which one will run is not known yet. Fail now if none can.
        errors: dict[str, CompileError] = {}
        for chip in CHIPS.values():
            try:
                self._unit = self._for(chip).unit
                return
            except CompileError as error:
                errors[chip.name] = error
        first = next(iter(errors.values()))
        others = [f"For {name}: {error}" for name, error in errors.items() if str(error) != str(first)]
        raise type(first)("\n".join([first.message, *others[:1]]), first.location) from None

    def _for(self, chip: Chip, key: int | None = None) -> Entries:
        if (chip, key) not in self._built:
            self._built[chip, key] = Entries(self._make_unit(chip, key), chip)
        return self._built[chip, key]

    def _entry(self, chip: Chip, key: int | None, expression: str) -> Entry:
        try:
            return self._for(chip, key)[expression]
        except CompileError as error:
            if chip is GENERIC and self._unit.tests_arch:
                alike = either(c.name for c in CHIPS.values() if c is not chip and c.macros == chip.macros)
                others = either(f'Device(arch="{c.name}")' for c in CHIPS.values() if c.macros != chip.macros)
                hint = f"This source tests for the chip, and {chip.name} passes for {alike}; try {others}."
                raise type(error)(f"{error.message}\n{hint}", error.location) from None
            raise

    def _layouts_of(self, chip: Chip, key: int | None, expression: str, position: int) -> list[Layout]:
        unit = self._for(chip, key).unit
        if unit not in self._layouts:
            self._layouts[unit] = Layouts(unit)
        return self._layouts[unit].of_argument(expression, position)

    def __repr__(self) -> str:
        return f"<gpuasc module {self._unit.path!r}>"

    def __dir__(self) -> list[str]:
        return [kernel.name.rpartition("::")[2] for kernel in self._unit.kernels]

    def __getattr__(self, name: str) -> LoadedKernel:
        if name.startswith("_") and name not in (dir(self) if "_unit" in vars(self) else ()):
            raise AttributeError(name)
        return self[name]

    def __getitem__(self, name: str) -> LoadedKernel:
        parts = re.fullmatch(r"([\w:]+)\s*(<[\w\s:,<>*()+-]*>)?", name) if isinstance(name, str) else None
        if parts is None:
            raise UsageError(f"{name!r} does not name a kernel; write it as name or space::name<float, 8>")
        wanted, arguments = parts[1].removeprefix("::"), parts[2] or ""
        try:
            return LoadedKernel(self, _expression(self._unit, wanted, arguments))
        except UsageError:
            for chip in CHIPS.values() if self._unit.tests_arch else ():  # each may have kernels of its own
                with contextlib.suppress(UsageError, CompileError):
                    return LoadedKernel(self, _expression(self._make_unit(chip, None), wanted, arguments))
            raise


def _expression(unit: Unit, wanted: str, arguments: str) -> str:
    known = dict.fromkeys(kernel.name.partition("<")[0] for kernel in unit.kernels)
    found = [wanted] if wanted in known else [full for full in known if full.endswith(f"::{wanted}")]
    if len(found) != 1:
        choice = f"use {either(found or known)}" if known else "it has no __global__ function"
        raise NoSuchKernel(
            f"{'several kernels are' if found else 'no kernel is'} called {wanted} in {unit.path}; {choice}"
        )
    if not arguments and all(k.is_template for k in unit.kernels if k.name == found[0]):
        raise UsageError(f'{wanted} is a template; give its arguments, as in module["{wanted}<float>"]')
    if not arguments and found[0] not in unit.unique:
        raise UsageError(
            f"{wanted} is overloaded, which only a launch from C++ can resolve; give it a name of its own"
        )
    return found[0] + arguments


class LoadedKernel:
    """`kernel[cores](*args)`, or `kernel[cores, dynamic_ub_bytes](*args)`. An operator also takes `tiling_key=`.

    A pure SIMT kernel takes `kernel[grid, block]` or `kernel[grid, block, dynamic_ub_bytes]`, where a shape is a
    number or a tuple of up to three.
    """

    def __init__(self, module: Module, expression: str) -> None:
        self._module, self._expression = module, expression

    def __repr__(self) -> str:
        return f"<gpuasc kernel {self._expression} of {self._module._unit.path!r}>"

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        raise UsageError(f"say how many cores run it: {self._expression}[cores](...)")

    def __getitem__(self, shape: int | tuple[Any, ...]) -> Callable[..., None]:
        if self._module._unit.is_pure(self._expression):
            if not isinstance(shape, tuple) or len(shape) not in (2, 3):
                raise UsageError(
                    f"every thread runs this kernel, so say how many there are: {self._expression}[grid, block](...)"
                )
            grid, block = dim3("the grid", shape[0]), dim3("the block", shape[1])
            size = whole_number("the dynamic UB size", shape[2] if shape[2:] else 0, 0)
            return functools.partial(self._launch, math.prod(grid), size, (grid, block))
        cores, dynamic_ub = shape if isinstance(shape, tuple) and len(shape) == 2 else (shape, 0)
        cores = whole_number("the number of cores", cores, 1)
        return functools.partial(
            self._launch, cores, whole_number("the dynamic UB size", dynamic_ub, 0, GENERIC.ub_bytes), None
        )

    def _launch(
        self,
        cores: int,
        dynamic_ub: int,
        shapes: tuple[Dim3, Dim3] | None,
        /,
        *args: Any,
        device: Device | None = None,
        tiling_key: int | None = None,
        **unknown: Any,
    ) -> None:
        if unknown:
            raise UsageError(
                f"{self._expression} takes its arguments by position, and has no {either(unknown)}="
            )
        dev = device_of({f"argument {i}": given for i, given in enumerate(args, 1)}, device)
        if dev is None:
            raise UsageError(f"{self._expression} has no buffer to say which device runs it; pass device=")
        chip = settings_of(dev).chip
        chip.check_cores(cores)
        key = None if tiling_key is None else whole_number("tiling_key", tiling_key, 0, 2**64 - 1)
        entry = self._module._entry(chip, key, self._expression)
        if len(args) != len(entry.parameters):
            signature = ", ".join(map(str, entry.parameters))
            raise UsageError(f"{self._expression} takes ({signature}), and was given {len(args)} arguments")
        layouts = functools.partial(self._module._layouts_of, chip, key, self._expression)
        checked = [
            marshal(parameter, given, dev, functools.partial(layouts, position))
            for position, (parameter, given) in enumerate(zip(entry.parameters, args, strict=True))
        ]
        values = [memory_for_writing(given) if isinstance(given, Buffer) else given for given in checked]
        regions = {p.name: v for p, v in zip(entry.parameters, values, strict=True) if isinstance(v, Memory)}
        launch = Launch(entry.code, cores, values, list(regions.values()), dynamic_ub=dynamic_ub)
        if shapes:
            launch = with_threads(launch, chip, *shapes)
        names = [Extent("GM", memory.address, name) for name, memory in regions.items()]
        if self._module._slack:
            run_with_slack(entry, dev, launch, names)
        else:
            entry.run(dev, launch, names)


def load(
    path: str | os.PathLike[str],
    defines: Mapping[str, object] | None = None,
    include_dirs: Sequence[str | os.PathLike[str]] | None = (),
    tiling: DType | Mapping[str, DType] | None = None,
    *,
    debug: bool = False,
    slack: bool = False,
) -> Module:
    """Compile the kernels of an Ascend C file. They run with your own rights, as any C++ would.

    `tiling` gives, as record dtypes by name, the structs that the vendor's build would generate for an operator.
    With `debug`, a debugger can show the kernels' variables. With `slack`, each buffer ends in the spare bytes
    that frameworks leave, filled with poison: a read that is rounded up to 32 bytes is then a warning, not a fault.
    """
    macros, folders = macros_of("load", defines), folders_of(include_dirs)
    where = absolute_path("load takes a path", path)
    flags, structs = Flags(debug=true_or_false("debug", debug)), structs_of(tiling)

    def make_unit(chip: Chip, key: int | None) -> Unit:
        return Unit(
            where, chip, macros if key is None else {**macros, KEY: f"{key}UL"}, folders, structs, flags
        )

    return Module(make_unit, true_or_false("slack", slack))
