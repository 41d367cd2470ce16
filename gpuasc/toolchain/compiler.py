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
from typing import TypeAlias, TypeVar

from gpuasc.errors import BackendUnavailable, CompileError
from gpuasc.toolchain import cache
from gpuasc.toolchain.processor import vector_options
from gpuasc.toolchain.runtime import INCLUDE_OPTIONS, fingerprint, source, write_generated_headers
from gpuasc.toolchain.workspace import Workspace, builders, workspace

T = TypeVar("T")
Explain: TypeAlias = Callable[[bytes], Exception]  # makes an error of the compiler's complaints

_FLAGS = ("-std=c++17", "-ffp-contract=off", "-fno-strict-aliasing", "-fsigned-char", "-pthread")
# The last three let the loops of cuda_kernels/engines/cpu/spread.h become vector code. None changes a result.
_OPTIMISED = ("-O2", "-fPIC", "-fvisibility=hidden", "-fopenmp-simd", "-fno-trapping-math", "-fno-math-errno")
_RUNTIME = "its runtime"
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
        self._optimised = (*_OPTIMISED, *vector_options())
        self.identity = [
            *command,
            self.version,
            platform.system(),
            platform.machine(),
            *platform.libc_ver(),
            *_FLAGS,
            *self._optimised,
        ]

    def run(self, arguments: Sequence[str], place: Workspace) -> subprocess.CompletedProcess[bytes]:
        return place.run([*self._command, *_FLAGS, write_generated_headers(place.folder), *arguments])

    def _step(self, inputs: dict[str, bytes], arguments: Sequence[str], explain: Explain) -> bytes:
        """What one run of the compiler makes of these files."""
        with workspace() as place:
            for name, data in inputs.items():
                Path(place.folder, name).write_bytes(data)
            done = self.run([*arguments, "-o", "output"], place)
            if done.returncode or not Path(place.folder, "output").exists():
                raise explain(done.stderr)
            return Path(place.folder, "output").read_bytes()

    def build(
        self,
        text: bytes,
        name: str,
        options: Sequence[str],
        link: Sequence[str] | None,
        companions: Sequence[Callable[[], bytes]] = (),
        explain: Explain = _failure,
        what: str = "a kernel",
    ) -> bytes:
        """An object file, or with `link` options what it links into.

        `companions` give further objects to link, and run side by side. They must depend on the runtime alone, since
        they are not part of the cache's key. `what` is shown on a terminal meanwhile.
        """

        def make() -> bytes:
            with builders() as pool:
                others = [pool.submit(companion) for companion in companions]
                compiled = self._step({name: text}, ["-c", *options, *INCLUDE_OPTIONS, name], explain)
                objects = [compiled, *(other.result() for other in others)]
            return compiled if link is None else self._link(objects, link, explain)

        return cache.cached([*self.identity, fingerprint(), repr((options, link)), name, text], make, what)

    def _link(self, objects: Sequence[bytes], options: Sequence[str], explain: Explain) -> bytes:
        files = {f"{number}.o": data for number, data in enumerate(objects)}
        return self._step(files, [*files, *options], explain)

    def program(self, objects: Sequence[bytes], options: Sequence[str], explain: Explain) -> bytes:
        """An executable. `options` may name libraries, which can change unseen, so then it is linked every time."""
        link = functools.partial(self._link, objects, options, explain)
        return link() if options else cache.cached([*self.identity, *objects], link, "the program")

    def runtime_object(self, name: str) -> bytes:
        # Without -fno-builtin loops become calls of memcpy, which is hooked in a user's C++.
        options = (*self._optimised, "-fno-builtin")
        return self.build(source(name).encode(), "runtime.cpp", options, None, what=_RUNTIME)

    def library(self, text: str, name: str, options: Sequence[str] = ()) -> ctypes.CDLL:
        """Optimised, and loaded."""
        what = "a kernel" if name == "kernel.cpp" else _RUNTIME
        return load(self.build(text.encode(), name, (*self._optimised, *options), ("-shared",), what=what))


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
