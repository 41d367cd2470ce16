"""An emulator of the atomic operations of Ascend NPUs."""

import sys as _sys
from importlib import import_module as _import_module
from importlib.machinery import ModuleSpec as _ModuleSpec, PathFinder as _PathFinder
from pathlib import Path as _Path
from typing import TYPE_CHECKING, Any

from gpuasc.errors import (
    BackendUnavailable as BackendUnavailable,
    CompileError as CompileError,
    Error as Error,
    KernelFault as KernelFault,
    UsageError as UsageError,
)

__version__ = "0.1.0"


class _BesideThePackage:
    """In a checkout, finds cli/, cuda_kernels/ and examples/, which lie beside this package instead of inside it."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> _ModuleSpec | None:
        if name not in ("gpuasc.cli", "gpuasc.cuda_kernels", "gpuasc.examples"):
            return None
        return _PathFinder.find_spec(name, [str(_Path(__file__).parent.parent)])


if not (_Path(__file__).parent / "cuda_kernels").is_dir():
    _sys.meta_path.insert(0, _BesideThePackage())

if TYPE_CHECKING:
    from gpuasc.device.buffer import Buffer as Buffer
    from gpuasc.device.device import Device as Device
    from gpuasc.device.python_kernel import kernel as kernel
    from gpuasc.lang.calls import *  # noqa: F403
    from gpuasc.operators.operator import operator as operator
    from gpuasc.source.module import load as load
    from gpuasc.sweeps.sweep import sweep as sweep

# Imported on first use, so that `gpuasc --help` does not wait for NumPy.
_HOMES = {
    "Buffer": "device.buffer",
    "Device": "device.device",
    "kernel": "device.python_kernel",
    "load": "source.module",
    "sweep": "sweeps.sweep",
    "operator": "operators.operator",
}
_KERNEL_NAMES = ("asc_", "PIPE_", "EVENT_", "DSB_", "ub", "Pointer")  # how those in lang/calls.py start
_ERRORS = ["BackendUnavailable", "CompileError", "Error", "KernelFault", "UsageError"]


def _kernel_names() -> dict[str, object]:
    declared = vars(_import_module("gpuasc.lang.calls"))
    return {name: value for name, value in declared.items() if name.startswith(_KERNEL_NAMES)}


def _look_up(name: str) -> Any:
    if name == "__all__":
        return __dir__()
    if name in _HOMES:
        found = getattr(_import_module(f"gpuasc.{_HOMES[name]}"), name)
    elif name.startswith(_KERNEL_NAMES) and name in _kernel_names():
        found = _kernel_names()[name]
    else:
        raise AttributeError(f"module 'gpuasc' has no attribute {name!r}")
    globals()[name] = found
    return found


def __dir__() -> list[str]:
    return [*_ERRORS, *_HOMES, *_kernel_names()]


if not TYPE_CHECKING:  # a type checker that saw this would take any misspelt name for Any
    __getattr__ = _look_up
