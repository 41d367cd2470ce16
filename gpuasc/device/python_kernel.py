"""Python kernels as users hold them."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

from gpuasc.backends.protocol import Launch, Memory
from gpuasc.backends.python_program import PythonProgram
from gpuasc.device.buffer import Buffer, memory_for_writing
from gpuasc.device.device import Device, backend_of, device_of, settings_of, whole_number
from gpuasc.errors import CompileError, Location, UsageError
from gpuasc.lang import ir, values
from gpuasc.lang.scope import definition
from gpuasc.spec.chips import GENERIC, Chip
from gpuasc.spec.faults import Extent, Stop, explain

MOST_PARAMETERS = 128  # CUDA takes 4,096 bytes of them


class Kernel:
    """The program of one AI Core. `kernel[cores](*args)` runs it on the device of its buffers."""

    def __init__(self, function: FunctionType) -> None:
        functools.update_wrapper(self, function)
        self.__gpuasc_function__ = function  # how another kernel knows to call this one as a helper
        self._name = function.__name__
        self._location = Location(function.__code__.co_filename, function.__code__.co_firstlineno)
        self._signature = inspect.signature(function, follow_wrapped=False)
        self._programs: dict[tuple[Chip | ir.Type, ...], PythonProgram] = {}
        with contextlib.suppress(CompileError):  # raised again at the launch
            definition(function)  # now, before the file can change

    def __repr__(self) -> str:
        return f"<gpuasc.kernel {self._name}>"

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        raise UsageError(f"say how many cores run it: {self._name}[cores](...)")

    def __getitem__(self, cores: int) -> Callable[..., None]:
        return functools.partial(self._launch, whole_number("the number of cores", cores, 1))

    def source(self, /, *args: Any, **kwargs: Any) -> str:
        """The Ascend C that the kernel becomes for arguments like these."""
        arguments = self._bind(args, kwargs)
        dev = device_of(arguments)
        return self._program(settings_of(dev).chip if dev else GENERIC, arguments).source.text

    def _launch(self, cores: int, /, *args: Any, **kwargs: Any) -> None:
        arguments = self._bind(args, kwargs)
        dev = device_of(arguments)
        if dev is None:
            raise UsageError(f"{self._name} needs at least one buffer, to know which device runs it")
        run(dev, self._program(settings_of(dev).chip, arguments), cores, arguments)

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        parameters = self._signature.parameters
        if any(p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in parameters.values()):
            raise CompileError("a kernel cannot take *args or **kwargs", self._location)
        if len(parameters) > MOST_PARAMETERS:
            raise CompileError(f"a kernel takes at most {MOST_PARAMETERS} arguments", self._location)
        try:
            bound = self._signature.bind(*args, **kwargs)
        except TypeError as error:
            raise UsageError(f"{self._name}({', '.join(parameters)}): {error}") from None
        bound.apply_defaults()
        return {name: _argument(name, given) for name, given in bound.arguments.items()}

    def _program(self, chip: Chip, arguments: dict[str, Any]) -> PythonProgram:
        types = {
            name: ir.Pointer(a.dtype, "GM") if isinstance(a, Buffer) else a.dtype
            for name, a in arguments.items()
        }
        key = (chip, *types.values())
        if key not in self._programs or not self._programs[key].is_current():
            self._programs[key] = PythonProgram(self.__gpuasc_function__, chip, types)
        return self._programs[key]


def kernel(function: Callable[..., None]) -> Kernel:
    """Mark a function as the program of one AI Core. `gpuasc docs kernels` describes the language."""
    if not isinstance(function, FunctionType):
        raise UsageError(f"@gpuasc.kernel goes on a plain function, not on {type(function).__name__}")
    return Kernel(function)


def _argument(name: str, given: Any) -> Buffer | np.generic:
    if isinstance(given, Buffer):
        if given.dtype not in values.NUMBERS:
            raise UsageError(
                f"{name} holds {given.dtype}, which an AI Core lacks; use dev.array(data, np.float32)"
            )
        return given
    value = values.from_python(given)
    if isinstance(value, values.Static) and values.literal(value) is None:
        hint = "; put it in GM with dev.array(...)" if hasattr(given, "__len__") else ""
        raise UsageError(f"{name} must be a buffer or a number, not {type(given).__name__}{hint}")
    try:
        constant = values.settle(value)
    except values.Refusal as refusal:
        raise UsageError(f"{name}: {refusal}") from None
    assert isinstance(constant, ir.Const)
    scalar: np.generic = constant.value
    return scalar


def run(dev: Device, program: PythonProgram, cores: int, arguments: dict[str, Any]) -> None:
    program.chip.check_cores(cores)
    given = {name: memory_for_writing(a) if isinstance(a, Buffer) else a for name, a in arguments.items()}
    regions = {name: a for name, a in given.items() if isinstance(a, Memory)}
    arrays = [Extent("GM", memory.address, name) for name, memory in regions.items()]
    arrays += [Extent("UB", ub.offset, f"the UB array of line {ub.location.line}") for ub in program.ub]
    try:
        backend_of(dev).launch(Launch(program, cores, list(given.values()), list(regions.values()), arrays))
    except Stop as stop:
        raise explain(stop, arrays, settings_of(dev).timeout) from None
