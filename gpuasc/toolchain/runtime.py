"""The sources of the C++ runtime, in cuda_kernels/."""

from __future__ import annotations

import functools
import hashlib
import importlib
from pathlib import Path

from gpuasc.spec.header import generated_headers

FOLDER = Path(str(importlib.import_module("gpuasc.cuda_kernels").__file__)).parent
VENDOR_NAMES = FOLDER / "include"
OPERATOR_HOST = (
    "api/op_host/"  # for operators' host code alone: no kernel is built with it, or rebuilt for it
)

# Our own files include each other as "cuda_kernels/...", so that no header of a user's has the same name.
INCLUDE_OPTIONS = (f"-I{VENDOR_NAMES}", f"-I{FOLDER.parent}")


@functools.cache
def source(name: str) -> str:
    """The text of a file, by its path in cuda_kernels/."""
    return (FOLDER / name).read_text("utf-8")


def write_generated_headers(folder: str) -> str:
    """Puts the headers made from gpuasc/spec under a compiler's working folder, and returns its option for them."""
    for name, text in generated_headers().items():
        path = Path(folder, "generated", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    return "-isystemgenerated"


def _names(pattern: str) -> list[str]:
    names = (path.relative_to(FOLDER).as_posix() for path in FOLDER.rglob(pattern))
    return sorted(name for name in names if not name.startswith(OPERATOR_HOST))


@functools.cache
def headers() -> dict[str, str]:
    """The text of every header, by the name that includes it."""
    return generated_headers() | {
        name.removeprefix("include/") if name.startswith("include/") else f"cuda_kernels/{name}": source(name)
        for name in _names("*.h")
    }


@functools.cache
def fingerprint() -> str:
    """A hash that changes whenever the runtime does."""
    bodies = [source(name) for name in _names("*.cpp")]
    return hashlib.sha256(repr((headers(), bodies)).encode()).hexdigest()
