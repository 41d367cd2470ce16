"""The system's C++ compiler. Light to import."""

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
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from gpuasc.errors import BackendUnavailable, CompileError
from gpuasc.toolchain import cache
from gpuasc.toolchain.runtime import INCLUDE_OPTIONS, fingerprint, source, write_generated_headers

T = TypeVar("T")


MOST_OUTPUT = 32 << 20  # bytes that are read from a compiler; a few macros can expand to any size

_FLAGS = ("-std=c++17", "-ffp-contract=off", "-fno-strict-aliasing", "-fsigned-char", "-pthread")
_OPTIMISED = ("-O2", "-fPIC", "-fvisibility=hidden")
_HOW = "install g++ or clang++ (`apt install g++`, `dnf install gcc-c++`), or set CXX"


def _failure(output: bytes) -> Exception:
    return CompileError(f"the C++ compiler failed:\n{output.decode(errors='replace')[:4000]}")


class Compiler:
    def __init__(self, command: tuple[str, ...]) -> None:
        self._command = command
        try:
            version = subprocess.run([*command, "--version"], capture_output=True, check=True).stdout
        except (OSError, subprocess.CalledProcessError) as error:
            raise BackendUnavailable(
                f"native is unavailable: {shlex.join(command)} does not run; {_HOW}"
            ) from error
        self.version = version.decode(errors="replace").partition("\n")[0]
        self._identity = [
            *command,
            self.version,
            platform.system(),
            platform.machine(),
            *platform.libc_ver(),
            *_FLAGS,
        ]

    def run(self, arguments: Sequence[str], folder: str) -> subprocess.CompletedProcess[bytes]:
        environment = {**os.environ, "LC_ALL": "C"}  # its messages are read
        command = [*self._command, *_FLAGS, write_generated_headers(folder), *arguments]
        with tempfile.TemporaryFile() as log:
            with subprocess.Popen(
                command,
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
            ) as child:
                assert child.stdout is not None
                try:
                    output = child.stdout.read(MOST_OUTPUT + 1)  # then the closed pipe ends the compiler
                except BaseException:
                    child.kill()
                    raise
            log.seek(0)
            return subprocess.CompletedProcess(command, child.returncode, output, log.read(MOST_OUTPUT))

    def build(
        self,
        text: bytes,
        name: str,
        options: Sequence[str],
        link: Sequence[str] | None,
        companion: Callable[[], bytes] | None = None,
        explain: Callable[[bytes], Exception] = _failure,
    ) -> bytes:
        """An object file, or with `link` options what it links into, with the object that `companion` gives."""

        def make() -> bytes:
            with tempfile.TemporaryDirectory(prefix="gpuasc-") as folder:

                def step(output: str, *arguments: str) -> bytes:
                    done = self.run([*arguments, "-o", output], folder)
                    if done.returncode or not Path(folder, output).exists():
                        raise explain(done.stderr)
                    return Path(folder, output).read_bytes()

                Path(folder, name).write_bytes(text)
                compiled = step("first.o", "-c", *options, *INCLUDE_OPTIONS, name)
                if companion:
                    Path(folder, "second.o").write_bytes(companion())
                return (
                    compiled
                    if link is None
                    else step("linked", "first.o", *["second.o"] * bool(companion), *link)
                )

        return cache.cached([*self._identity, fingerprint(), repr((options, link)), name, text], make)

    def runtime_object(self, name: str) -> bytes:
        return self.build(source(name).encode(), "runtime.cpp", _OPTIMISED, None)

    def library(self, text: str, name: str, options: Sequence[str] = ()) -> ctypes.CDLL:
        """Optimised, and loaded."""
        return load(self.build(text.encode(), name, (*_OPTIMISED, *options), ("-shared",)))


def from_private_file(image: bytes, use: Callable[[Path], T]) -> T:
    """Run or load compiled code from a copy that no other process can truncate or replace."""
    failure = None
    for parent in (None, cache.folder()):  # the system's temporary folder may forbid execution
        try:
            with tempfile.TemporaryDirectory(prefix="gpuasc-", dir=parent) as folder:
                path = Path(folder, hashlib.sha256(image).hexdigest()[:15])
                path.write_bytes(image)
                path.chmod(0o700)
                return use(path)
        except OSError as error:
            failure = failure or error
    raise BackendUnavailable(f"native is unavailable: compiled code cannot be loaded ({failure})")


@functools.cache
def load(image: bytes) -> ctypes.CDLL:
    return from_private_file(image, lambda path: ctypes.CDLL(str(path), os.RTLD_NOW))


_compiler = functools.cache(Compiler)


def find_compiler() -> Compiler:
    if os.name != "posix" or platform.machine().lower() not in ("x86_64", "amd64", "aarch64", "arm64"):
        raise BackendUnavailable("native is unavailable: it needs a Unix on x86-64 or AArch64")
    try:
        command = shlex.split(os.environ.get("CXX", ""))
    except ValueError as error:
        raise BackendUnavailable(f"native is unavailable: CXX cannot be read ({error})") from None
    found = next(filter(None, map(shutil.which, command[:1] or ["g++", "clang++", "c++"])), None)
    if found is None:
        cause = f"CXX names {command[0]!r}, which does not exist" if command else "there is no C++ compiler"
        raise BackendUnavailable(f"native is unavailable: {cause}; {_HOW}")
    return _compiler((os.path.abspath(found), *command[1:]))
