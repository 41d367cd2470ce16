"""How the host compiler builds a user's device code for the native engine."""

from __future__ import annotations

import atexit
import ctypes
import functools
import os
import re
import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path

from gpuasc.spec.chips import Chip
from gpuasc.toolchain import runtime
from gpuasc.toolchain.compiler import Compiler, load
from gpuasc.toolchain.flags import Flags
from gpuasc.toolchain.workspace import builders

LINK_OPTIONS = ("-shared", "-Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset,-z,defs,-z,now")

# The sanitizers make the compiler call engines/cpu/hooks.cpp, which is linked in place of their libraries.
_INSTRUMENTED = (
    "-gdwarf-4", "-fPIC", "-fvisibility=hidden", "-fwrapv", "-fno-builtin", "-fno-exceptions", "-w",
    "-fsanitize=thread,integer-divide-by-zero,bounds", "-DGPUASC_INSTRUMENTED", "-DGPUASC_LOADED=1",
    "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls",  # for engines/cpu/call_path.h
)  # fmt: skip
_EVERY_ACCESS_IN_CLANG = (
    "-mllvm", "-tsan-instrument-read-before-write",  # or the read of `x += 1` has no hook
    "-fno-delete-null-pointer-checks", "-fno-sanitize=local-bounds",  # or a store through null is dropped, or traps
)  # fmt: skip

# What device code may take from the standard library on the CPU, and the names that call for each header.
_HEADERS = {
    "cstdint": r"std",
    "cstring": r"mem(cpy|move|set|cmp)|strlen",
    "limits": r"numeric_limits",
    "algorithm": r"min|max|clamp|swap|fill|copy|sort",
    "array": r"array",
    "utility": r"move|forward|pair|declval|\w*_sequence",
    "math.h": r"(sqrt|exp2?|log2?|pow|sin|cos|tanh?|floor|ceil|round|rint|trunc|f?abs|fmod|fm(in|ax)"
    r"|is(nan|inf|finite)|a?(sin|cos|tan)h?|atan2|sincos|expm1|exp10|log(10|1p|b)|cbrt|hypot|erfc?|[lt]gamma|fma|fdim"
    r"|nearbyint|ll?(rint|round|abs)|copysign|signbit|nextafter|remainder|remquo|modf|frexp|ldexp|scalbn|ilogb)f?",
}

# Only our runtime is optimised. In the user's code the optimiser would merge accesses and delete spins.
# Each compiler skips the other's pragmas.
_OPTIMISER_OFF = '#pragma GCC push_options\n#pragma GCC optimize("O0", "wrapv")\n#pragma clang optimize off'
_OPTIMISER_ON = "#pragma GCC pop_options\n#pragma clang optimize on"
_NO_INLINING = "#define always_inline"  # so that the hooks see each call of the user's functions


def compile_options(compiler: Compiler, chip: Chip, flags: Flags) -> list[str]:
    level = ("-O0", "-g2") if flags.debug else ("-O1", "-g1")
    every_access = _EVERY_ACCESS_IN_CLANG if "clang" in compiler.version else ()
    return [*_INSTRUMENTED, *every_access, *level, *flags.language, f"-DGPUASC_CHIP={chip.number}"]


def thread_options(compiler: Compiler, has_vectors: bool) -> list[str]:
    """Compiler options that give hooks of their own to volatile accesses, and to vectors that are not aligned."""
    alignment = ["-fsanitize=alignment"] if has_vectors else []
    if "clang" in compiler.version:
        return ["-mllvm", "-tsan-distinguish-volatile", *alignment]
    return ["--param=tsan-distinguish-volatile=1", *alignment]


def hooks_object(compiler: Compiler) -> bytes:
    """What every kernel is linked with. The first launch will need the engine too, so that is built meanwhile."""
    with builders() as pool:
        pool.submit(compiler.library, runtime.source("engines/cpu/engine.cpp"), "engine.cpp")
        return compiler.runtime_object("engines/cpu/hooks.cpp")


def registers_object(compiler: Compiler) -> bytes:
    """What only a kernel with register-level code is linked with."""
    return compiler.runtime_object("engines/cpu/registers.cpp")


def preamble(names: Collection[str], api: str) -> list[str]:
    """The lines that come before device code with these identifiers, and with `api` as its #include lines."""
    headers = [name for name, words in _HEADERS.items() if any(re.fullmatch(words, n) for n in names)]
    return [
        _OPTIMISER_OFF,
        *(f"#include <{name}>" for name in headers),
        _OPTIMISER_ON,
        '#include "cuda_kernels/engines/cpu/signature.h"',
        _NO_INLINING,
        api,
        _OPTIMISER_OFF,
    ]


@functools.cache
def load_library(image: bytes, debug: bool) -> ctypes.CDLL:
    """A debugger reads the library's file whenever it needs more of it, so then the file stays until the exit."""
    if not debug:
        return load(image)
    path = Path(tempfile.mkdtemp(prefix="gpuasc-"), "kernels.so")
    atexit.register(shutil.rmtree, path.parent, ignore_errors=True)
    path.write_bytes(image)
    return ctypes.CDLL(str(path), os.RTLD_NOW)
