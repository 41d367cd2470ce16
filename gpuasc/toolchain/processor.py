"""The vector instructions of this machine. Light to import."""

from __future__ import annotations

import contextlib


def vector_options() -> tuple[str, ...]:
    """Compiler options for those that go beyond the architecture's baseline. AArch64's baseline has all that we use."""
    with contextlib.suppress(OSError), open("/proc/cpuinfo", encoding="ascii", errors="replace") as lines:
        flags = next((line.split() for line in lines if line.startswith("flags")), [])
        if "avx2" in flags and "f16c" in flags:
            return "-mavx2", "-mf16c"
    return ()
