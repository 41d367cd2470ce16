"""The sources of the C++ runtime, in cuda_kernels/."""

from __future__ import annotations

import functools
import hashlib
import importlib
from pathlib import Path

FOLDER = Path(str(importlib.import_module("gpuasc.cuda_kernels").__file__)).parent


@functools.cache
def source(name: str) -> str:
    return (FOLDER / name).read_text("utf-8")


@functools.cache
def headers() -> dict[str, str]:
    """Every header, by the name that includes it."""
    names = sorted(path.relative_to(FOLDER).as_posix() for path in FOLDER.rglob("*.h"))
    return {name: source(name) for name in names}


@functools.cache
def fingerprint() -> str:
    """Changes whenever the runtime does."""
    bodies = [source(f"native/{path.name}") for path in sorted(FOLDER.glob("native/*.cpp"))]
    return hashlib.sha256(repr((headers(), bodies)).encode()).hexdigest()
