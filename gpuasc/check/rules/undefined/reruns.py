"""Runs a launch again, without a trace and without its output."""

from __future__ import annotations

import dataclasses

from gpuasc.backends.native.backend import NativeBackend
from gpuasc.backends.protocol import Launch, Settings
from gpuasc.errors import KernelFault
from gpuasc.spec.faults import Stop


class Reruns:
    def __init__(self, launch: Launch, settings: Settings, seconds: float) -> None:
        """`seconds` is how long the real run took. Garbage can make a loop all but endless."""
        self._launch = launch._replace(trace=None)
        self._settings = dataclasses.replace(settings, timeout=min(settings.timeout, 2 + 10 * seconds))

    def faults(self, shadow: int) -> bool:
        """Runs it with the shadow at this address. Each rerun has a new backend, and so the same seed."""
        backend, log = NativeBackend(self._settings), self._launch.log
        if log is not None:
            log = backend.allocate(log.bits.size, log.dtype, 0)
        try:
            backend.launch(self._launch._replace(shadow=shadow, log=log))
        except (Stop, KernelFault):
            return True
        return False
