"""The backends, by name."""

from __future__ import annotations

import contextlib
import dataclasses
import os
from collections.abc import Callable

from gpuasc.backends.cuda import gpu
from gpuasc.backends.cuda.backend import CudaBackend
from gpuasc.backends.native.backend import NativeBackend
from gpuasc.backends.numpy.backend import NumpyBackend
from gpuasc.backends.protocol import Backend, Settings
from gpuasc.errors import BackendUnavailable, UsageError, either

BACKENDS: dict[str, Callable[[Settings], Backend]] = {
    "cuda": CudaBackend,
    "numpy": NumpyBackend,
    "native": NativeBackend,
}


def open_backend(name: object, settings: Settings) -> Backend:
    origin = ""
    if settings.schedule != "random":
        if name not in ("auto", "native") or settings.threads:
            raise UsageError(f'the {settings.schedule} schedule needs backend "native", without threads')
        name = "native"
    if name == "auto" and (chosen := os.environ.get("GPUASC_BACKEND")):
        name, origin = chosen, " in GPUASC_BACKEND"
    if settings.threads and name != "native":
        raise UsageError('threads is an option of the native backend; choose backend "native"')
    if name == "auto":
        settings = dataclasses.replace(settings, backend_named=False)
        if gpu.might_have_gpu():
            with contextlib.suppress(BackendUnavailable):
                return CudaBackend(settings)
        return NumpyBackend(settings)
    if not isinstance(name, str) or name not in BACKENDS:
        raise UsageError(f"unknown backend {name!r}{origin}; use {either(['auto', *BACKENDS])}")
    return BACKENDS[name](settings)
