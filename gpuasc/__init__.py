"""An emulator of the atomic operations of Ascend NPUs."""

from importlib import import_module as _import_module
from pathlib import Path as _Path
from typing import TYPE_CHECKING

from gpuasc.errors import BackendUnavailable, CompileError, Error, KernelFault, UsageError

__version__ = "0.1.0"

# In a checkout, cli/ and cuda_kernels/ lie beside this package instead of inside it.
if not (_Path(__file__).parent / "cuda_kernels").is_dir():
    __path__.append(str(_Path(__file__).parent.parent))

if TYPE_CHECKING:
    from gpuasc.buffer import Buffer
    from gpuasc.device import Device

__all__ = ["BackendUnavailable", "Buffer", "CompileError", "Device", "Error", "KernelFault", "UsageError"]

# Imported on first use, so that `gpuasc --help` does not wait for NumPy.
_HOMES = {"Buffer": "buffer", "Device": "device"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'gpuasc' has no attribute {name!r}")
    return getattr(_import_module(f"gpuasc.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
