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
from gpuasc.backends.cuda.stack import StackNeed
from gpuasc.errors import BackendUnavailable, Error, caller
from gpuasc.spec.dtypes import UINT32
from gpuasc.toolchain import runtime

_INSTALL = "install gpuasc with the extra cuda13, or cuda12 for a driver older than 580"
_REASONS = {
    35: f"no NVIDIA driver, or one too old for this CuPy ({_INSTALL})",
    100: "no NVIDIA GPU is visible",
}
# After these statuses every CUDA call of the process fails: bad memory, a kernel's fault, the driver's watchdog.
_FATAL = {214, 226, 700, 702, 710, *range(714, 720)}


class _Active:
    """Makes a device CuPy's current one, and turns CUDA's errors into ours. They can surface at any later call."""

    def __init__(self, cupy: Any, device: Any) -> None:
        self._device = device
        self._errors = cupy.cuda.runtime.CUDARuntimeError, cupy.cuda.driver.CUDADriverError

    def __enter__(self) -> None:
        try:
            self._device.__enter__()
        except self._errors as error:
            raise _translated(error) from error

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            self._device.__exit__(kind, error, traceback)
        except self._errors as later:
            error = error or later
        if isinstance(error, self._errors):
            raise _translated(error) from error


def _translated(error: Any) -> Error:
    cause = str(error).partition("\n")[0]
    if error.status not in _FATAL:
        return Error(f"CUDA refused a call ({cause})", caller())
    return Error(
        f"the GPU stopped a kernel, and the CUDA context is lost ({cause})\n"
        "Its buffers are gone, and this process cannot use the GPU again. The usual cause is a stray pointer in "
        "C++; the native backend checks those, and names the line.",
        caller(),
    )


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
        self.active = _Active(cupy, self.device)
        self.most_threads = self.multiprocessors * int(self.device.attributes["MaxThreadsPerMultiProcessor"])
        self._modules: dict[str, Any] = {}
        self._functions: dict[tuple[str, str], Any] = {}
        count = cupy.empty(1, UINT32)
        count.fill(1)  # not 0, which is a memset: CuPy's own kernels need headers that ours do not
        self.function("probe.cu", "count_threads")((2,), (32,), (count,))
        if (counted := int(count.get()[0])) != 65:
            raise RuntimeError(f"64 threads counted from 1 to {counted}")

    def load(self, source: str, name: str, options: Sequence[str] = ()) -> tuple[Any, StackNeed]:
        """CuPy's module of the source, and the stack that its kernels need."""
        cubin, stack = cached_cubin(self.cupy.cuda.nvrtc, source, name, self.sm, options)
        module = self.cupy.cuda.Module()
        with self.active:
            module.load(cubin)
        return module, stack

    def function(self, file: str, name: str) -> Any:
        """A kernel of a file in cuda_kernels/engines/cuda/."""
        if (file, name) not in self._functions:
            if file not in self._modules:
                self._modules[file], _ = self.load(runtime.source(f"engines/cuda/{file}"), file)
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
