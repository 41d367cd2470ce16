"""The C++ sources in cuda_kernels/, and the names that they give things."""

from __future__ import annotations

import functools
import hashlib
import importlib
from pathlib import Path

from gpuasc.dtypes import FLOAT16, UNSIGNED, DType
from gpuasc.lang.program import Program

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
    """Changes whenever a header does."""
    return hashlib.sha256(repr(headers()).encode()).hexdigest()


def kernel_unit(program: Program) -> tuple[str, list[str]]:
    """The text and the options from which either compiler builds a kernel."""
    traits = program.traits
    macros = {
        "CHIP": program.chip.number,
        "COMMUNICATES": int(traits.communicates),
        "MODES": hex(traits.modes),
    }
    text = f"{program.source.text}GPUASC_ENTRY({program.source.entry})\n"
    return text, [f"-DGPUASC_{name}={value}" for name, value in macros.items()]


@functools.cache
def scalar_entry(op: str, dtype: DType, returns: bool) -> str:
    prefix = "bit_" if op in ("and", "or", "xor") else ""
    return f"{'fetch' if returns else 'reduce'}_{prefix}{op}_{dtype}"


@functools.cache
def store_entry(op: str | None, dtype: DType, saturate: bool) -> str:
    if op is None:
        return f"store_plain_{UNSIGNED[dtype.itemsize]}"
    return f"store_{op}_{dtype}{'_sat' if saturate and dtype == FLOAT16 else ''}"
