"""Finding a GPU that works, and loading code onto it."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import importlib
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from gpuasc.backends.cuda.nvrtc import cached_cubin
from gpuasc.errors import BackendUnavailable
from gpuasc.spec.dtypes import UINT32
from gpuasc.toolchain import runtime

_INSTALL = "install gpuasc with the extra cuda13, or cuda12 for a driver older than 580"
_REASONS = {
    35: f"no NVIDIA driver, or one too old for this CuPy ({_INSTALL})",
    100: "no NVIDIA GPU is visible",
}


@contextlib.contextmanager
def _step(failure: str) -> Iterator[None]:
    """A broken CUDA installation can raise nearly anything; keep the cause, on one line."""
    try:
        yield
    except BackendUnavailable:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:300]
        reason = _REASONS.get(getattr(error, "status", 0), f"{failure} ({cause})")
        raise BackendUnavailable(f"cuda is unavailable: {reason}") from error


class Gpu:
    """One CUDA device, shown to run our code."""

    def __init__(self, cupy: Any, number: int) -> None:
        self.cupy = cupy
        self.device = cupy.cuda.Device(number)
        self.sm = int(self.device.compute_capability)
        self.multiprocessors = int(self.device.attributes["MultiProcessorCount"])
        name = cupy.cuda.runtime.getDeviceProperties(number)["name"].decode()
        with _step(f"NVRTC cannot be loaded; {_INSTALL}"):
            major, minor = cupy.cuda.nvrtc.getVersion()
        oldest = 70 if major < 13 else 75
        if self.sm < oldest:
            hint = "; the extra cuda12 supports it" if self.sm >= 70 else ""
            raise BackendUnavailable(f"cuda is unavailable: {name} is sm_{self.sm}, below sm_{oldest}{hint}")
        self.description = f"{name} (sm_{self.sm}), CuPy {cupy.__version__}, NVRTC {major}.{minor}"
        self._modules: dict[str, Any] = {}
        self._functions: dict[tuple[str, str], Any] = {}
        count = cupy.empty(1, UINT32)
        count.fill(1)  # not 0, which is a memset: CuPy's own kernels need headers that ours do not
        self.function("probe.cu", "count_threads")((2,), (32,), (count,))
        if (counted := int(count.get()[0])) != 65:
            raise RuntimeError(f"64 threads counted from 1 to {counted}")

    def load(self, source: str, name: str, options: Sequence[str] = ()) -> Any:
        module = self.cupy.cuda.Module()
        with self.device:
            module.load(cached_cubin(self.cupy.cuda.nvrtc, source, name, self.sm, options))
        return module

    def function(self, file: str, name: str) -> Any:
        """A kernel of a file in cuda_kernels/engines/cuda/."""
        if (file, name) not in self._functions:
            if file not in self._modules:
                self._modules[file] = self.load(runtime.source(f"engines/cuda/{file}"), file)
            self._functions[file, name] = self._modules[file].get_function(name)
        return self._functions[file, name]


_gpu = functools.cache(Gpu)


def might_have_gpu() -> bool:
    """A quick no, where it is certain: importing CuPy to ask takes half a second."""
    try:
        return sys.platform != "linux" or "cupy" in sys.modules or bool(ctypes.CDLL("libcuda.so.1"))
    except OSError:
        return False


def import_cupy() -> Any:
    return importlib.import_module("cupy")


def current_gpu() -> Gpu:
    """CuPy's current device, or BackendUnavailable with the first step that failed."""
    with _step(f"CuPy cannot be imported; {_INSTALL}"):
        cupy = import_cupy()
    with _step("the CUDA runtime does not start"):
        if cupy.cuda.runtime.getDeviceCount() == 0:
            raise BackendUnavailable(f"cuda is unavailable: {_REASONS[100]}")
        number = cupy.cuda.runtime.getDevice()
    with _step("a test kernel does not run"):
        return _gpu(cupy, number)
