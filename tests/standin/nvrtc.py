"""cupy.cuda.nvrtc on the host compiler. Its "cubin" is a shared library."""

import ctypes
import functools
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

from gpuasc.toolchain import cache, runtime

HERE = Path(__file__).parent
CXX = shlex.split(os.environ.get("CXX", "")) or [shutil.which("g++") or "clang++"]
FLAGS = ["-std=c++17", "-O1", "-fPIC", "-ffp-contract=off", "-fno-strict-aliasing", "-w"]
END = b"end of cubin\0"

# Part of the cache key, so that a change to the stand-in rebuilds what it built.
_files = b"".join(path.read_bytes() for path in sorted(HERE.glob("*.*")))
__name__ = f"stand-in {CXX} {hashlib.sha256(_files).hexdigest()}"


class NVRTCError(RuntimeError):
    pass


def have_compiler():
    return shutil.which(CXX[0]) is not None


def _cxx(*arguments, folder):
    done = subprocess.run([*CXX, *FLAGS, *map(str, arguments)], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise NVRTCError(done.stderr)
    return done.stdout


def load_library(image, mode=ctypes.RTLD_LOCAL):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, hashlib.sha256(image).hexdigest())
        path.write_bytes(image)
        return ctypes.CDLL(str(path), mode)


@functools.cache
def grid_library():
    def build():
        with tempfile.TemporaryDirectory() as folder:
            _cxx(
                "-O2",
                "-shared",
                "-pthread",
                *runtime.INCLUDE_OPTIONS,
                runtime.write_generated_headers(folder),
                HERE / "grid.cpp",
                "-o",
                "out",
                folder=folder,
            )
            return Path(folder, "out").read_bytes()

    return load_library(
        cache.cached([__name__, runtime.source("engines/cpu/fiber.h")], build), ctypes.RTLD_GLOBAL
    )


def getVersion():
    return 13, 0


def createProgram(source, name, headers, names):
    assert all(isinstance(item, bytes) for item in [*headers, *names])
    files = {name.decode(): text for name, text in zip(names, headers, strict=True)}
    files |= {"cuda_kernels/engines/cuda/ptx.h": (HERE / "ptx.h").read_bytes()}
    return SimpleNamespace(source=source, name=name, files=files, log="", image=None)


def compileProgram(program, options):
    (sm,) = [option.removeprefix("-arch=sm_") for option in options if option.startswith("-arch=")]
    defines = [
        f"-D__CUDA_ARCH__={int(sm)}0",
        "-D__CUDACC_RTC__",
        "-D__CUDACC_VER_MAJOR__=13",
        "-D__CUDACC_VER_MINOR__=0",
    ]
    defines += [option for option in options if option.startswith("-D")]
    front = ["-nostdinc", "-I.", "-include", HERE / "cuda.h", *defines, "-x", "c++", "main"]
    with tempfile.TemporaryDirectory() as folder:
        for name, text in program.files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(text)
        main = Path(folder, "main")
        main.write_text(f'#line 1 "{program.name}"\n{program.source}', "utf-8")
        try:
            kernels = re.findall(
                r'"C"\s+STANDIN_KERNEL\s+void\s+(\w+)', _cxx("-E", "-P", *front, folder=folder)
            )
            with main.open("a") as file:
                file.writelines(f"\nSTANDIN_EXPORT({name})" for name in kernels)
            _cxx(
                "-c",
                "-DSTANDIN_KERNEL=",
                "-fsanitize=alignment",
                "-fvisibility=hidden",
                *front,
                "-o",
                "main.o",
                folder=folder,
            )
            _cxx("-shared", "main.o", "-o", "out", folder=folder)
        except NVRTCError as error:
            program.log = str(error)
            raise
        program.image = Path(folder, "out").read_bytes() + END


def getCUBIN(program):
    return program.image[:-1]  # as CuPy does


def getPTX(program):
    return b""


def getProgramLog(program):
    return program.log


def destroyProgram(program):
    program.files = None
