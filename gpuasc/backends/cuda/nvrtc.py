"""CUDA C++ to a cubin. This goes around CuPy's own compile step, which forces -ftz=true on every kernel."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

from gpuasc.backends.cuda.stack import StackNeed, stack_need
from gpuasc.errors import CompileError
from gpuasc.toolchain import cache, runtime

OPTIONS = ("--std=c++17", "--ftz=false", "--fmad=false", "--device-as-default-execution-space")
# Leaves out the assembler's slowest passes, which take half the build of an operator. It came with NVRTC 13.
QUICK_ASSEMBLY = "--ptxas-options=--Ofast-compile=min"
_STACK_NEED = struct.Struct("<Q?")  # comes before the cubin in the cache


class Build(NamedTuple):
    cubin: bytes
    ptx: str
    log: str


def compile_cuda(nvrtc: Any, source: str, name: str, sm: int, options: Sequence[str] = ()) -> Build:
    """Build for sm_<sm> with `cupy.cuda.nvrtc`. It needs no GPU and no driver."""
    if nvrtc.getVersion() < (13, 0):
        options = [option for option in options if option != QUICK_ASSEMBLY]
    headers = runtime.headers()
    texts, names = [text.encode() for text in headers.values()], [header.encode() for header in headers]
    program = nvrtc.createProgram(source, name, texts, names)
    try:
        nvrtc.compileProgram(program, [*OPTIONS, *options, f"-arch=sm_{sm}"])
        cubin = nvrtc.getCUBIN(program) + b"\0"  # CuPy drops the last byte, as if it ended a string
        ptx = nvrtc.getPTX(program)
        return Build(cubin, ptx.decode() if isinstance(ptx, bytes) else ptx, nvrtc.getProgramLog(program))
    except nvrtc.NVRTCError as error:
        raise CompileError(
            f"NVRTC cannot build {name} for sm_{sm}:\n{nvrtc.getProgramLog(program)}"
        ) from error
    finally:
        nvrtc.destroyProgram(program)


def cached_cubin(
    nvrtc: Any, source: str, name: str, sm: int, options: Sequence[str] = ()
) -> tuple[bytes, StackNeed]:
    def build() -> bytes:
        built = compile_cuda(nvrtc, source, name, sm, options)
        return _STACK_NEED.pack(*stack_need(built.ptx)) + built.cubin

    compiler = f"{nvrtc.__name__} {nvrtc.getVersion()} sm_{sm}"
    entry = cache.cached([compiler, *OPTIONS, *options, name, source, runtime.fingerprint()], build)
    return entry[_STACK_NEED.size :], StackNeed(*_STACK_NEED.unpack_from(entry))
