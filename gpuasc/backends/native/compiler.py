"""The system's C++ compiler."""

from __future__ import annotations

import ctypes
import functools
import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from gpuasc import cache
from gpuasc.backends import runtime
from gpuasc.errors import BackendUnavailable, CompileError

FLAGS = ("-std=c++17", "-ffp-contract=off", "-fno-strict-aliasing", "-pthread")
_LIBRARY = ("-O2", "-fPIC", "-shared", "-fvisibility=hidden")
_HOW = (
    "install g++ or clang++ (`apt install g++`, `dnf install gcc-c++`, `xcode-select --install`), or set CXX"
)


class Compiler:
    def __init__(self, command: tuple[str, ...]) -> None:
        self.command = command
        try:
            version = subprocess.run([*command, "--version"], capture_output=True, check=True).stdout
        except (OSError, subprocess.CalledProcessError) as error:
            raise BackendUnavailable(
                f"native is unavailable: {shlex.join(command)} does not run; {_HOW}"
            ) from error
        self.version = version.decode(errors="replace").partition("\n")[0]
        self._libraries: dict[bytes, ctypes.CDLL] = {}

    def run(self, arguments: Sequence[str | Path], folder: str | Path) -> subprocess.CompletedProcess[str]:
        command = [*self.command, *FLAGS, *arguments]
        return subprocess.run(
            command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
        )

    def identity(self) -> list[str]:
        """All that a build depends on, besides its own source and options."""
        system = " ".join([platform.system(), platform.machine(), *platform.libc_ver()])
        return [*self.command, self.version, system, *FLAGS, runtime.fingerprint()]

    def library(self, source: str, name: str, options: Sequence[str] = ()) -> ctypes.CDLL:
        """Build, or fetch from the cache, and load."""

        def build() -> bytes:
            with tempfile.TemporaryDirectory(prefix="gpuasc-") as folder:
                Path(folder, name).write_text(source, "utf-8")
                done = self.run([*_LIBRARY, *options, "-I", runtime.FOLDER, name, "-o", "built"], folder)
                if done.returncode or not Path(folder, "built").exists():
                    raise CompileError(f"{self.command[0]} cannot build {name}:\n{done.stderr[:4000]}")
                return Path(folder, "built").read_bytes()

        image = cache.cached([*self.identity(), *_LIBRARY, *options, name, source], build)
        digest = hashlib.sha256(image).digest()
        if digest not in self._libraries:
            self._libraries[digest] = _load(image, digest.hex())
        return self._libraries[digest]


def _load(image: bytes, name: str) -> ctypes.CDLL:
    """From a private copy, which no other process can truncate or replace."""
    failure = None
    for parent in (None, cache.folder()):  # the system's temporary folder may forbid execution
        try:
            with tempfile.TemporaryDirectory(prefix="gpuasc-", dir=parent) as folder:
                Path(folder, name).write_bytes(image)
                return ctypes.CDLL(str(Path(folder, name)), os.RTLD_NOW)
        except OSError as error:
            failure = failure or error
    raise BackendUnavailable(f"native is unavailable: compiled code cannot be loaded ({failure})")


_compiler = functools.cache(Compiler)


def find_compiler() -> Compiler:
    if os.name != "posix" or platform.machine().lower() not in ("x86_64", "amd64", "aarch64", "arm64"):
        raise BackendUnavailable("native is unavailable: it needs Linux or macOS on x86-64 or AArch64")
    try:
        command = shlex.split(os.environ.get("CXX", ""))
    except ValueError as error:
        raise BackendUnavailable(f"native is unavailable: CXX cannot be read ({error})") from None
    candidates = command[:1] or ["g++", "clang++", "c++"]
    found = next(filter(None, map(shutil.which, candidates)), None)
    if found is None:
        cause = f"CXX names {command[0]!r}, which does not exist" if command else "there is no C++ compiler"
        raise BackendUnavailable(f"native is unavailable: {cause}; {_HOW}")
    return _compiler((os.path.abspath(found), *command[1:]))
