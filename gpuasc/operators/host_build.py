"""Builds an operator's host code, with cuda_kernels/api/op_host/, into a program. Each file is cached by itself."""

from __future__ import annotations

import functools
import hashlib
import os
import re
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from gpuasc.errors import CompileError, Location
from gpuasc.operators.folder import HostSources, code_of
from gpuasc.operators.host_includes import HOST_HEADER, HostIncludes, is_cann_install
from gpuasc.source.constants import CONSTANTS
from gpuasc.toolchain import cache, runtime
from gpuasc.toolchain.compiler import find_compiler
from gpuasc.toolchain.workspace import Workspace, builders, workspace

_OURS = runtime.FOLDER / runtime.OPERATOR_HOST
# Unoptimised, since a tiling takes microseconds. Sections let the linker drop what is never called, and with it the
# need for whatever that calls.
_OPTIONS = ("-O0", "-g1", "-w", "-fmax-errors=20", "-ffunction-sections", "-fdata-sections")
_LINK_OPTIONS = ("-no-pie", "-Wl,--gc-sections")  # at a fixed address, the frames of a crash give its line
_MOST_ROUNDS = 4  # of looking for the files that define what is still missing

_UNDEFINED = re.compile(r"undefined (?:reference to [`']|symbol: )(.*?)'?$", re.MULTILINE)
_REFUSED = {
    r"\b(matmul_tiling|TCubeTiling|MatmulApiTiling|MultiCoreMatmulTiling)\b": "A tiling for the Cube core",
    r"\b(MC2|Mc2CcTilingConfig|Mc2InitTiling)\b": "A multi-device operator",
}
_UNKNOWN_NAME = re.compile(
    r"not (been )?declared|undeclared|no member|not a member|does not name|unknown type"
)


@dataclass(frozen=True)
class HostImage:
    program: bytes
    files: tuple[str, ...]  # the operator's sources and headers that went into it
    missing: tuple[str, ...]  # functions that no file defines, so that a call of one crashes


@functools.cache
def _fingerprint() -> str:
    texts = [path.read_bytes() for path in sorted(_OURS.iterdir())]
    return hashlib.sha256(repr((texts, CONSTANTS, _OPTIONS, _LINK_OPTIONS)).encode()).hexdigest()


def _constants_header() -> str:
    def listed(prefix: str) -> str:
        return " ".join(
            f"X({name}, {number})" for name, number in CONSTANTS.items() if name.startswith(prefix)
        )

    return f"#define GPUASC_DATA_TYPES(X) {listed('DT_')}\n#define GPUASC_FORMATS(X) {listed('FORMAT_')}\n"


def _write(place: Workspace, name: str, data: bytes) -> None:
    path = Path(place.folder, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def _compile_error(output: str, files: Iterable[str]) -> CompileError:
    """The first error, at the innermost of the operator's lines that led to it."""
    lines = output.splitlines()
    first = next((line for line in lines if "error: " in line), None)
    if first is None:
        return CompileError("the compiler failed on the operator's host code:\n" + "\n".join(lines[:20]))
    known = set(files)
    places = (re.match(r"(.+?):(\d+):", line) for line in (first, *lines))
    place = next((found for found in places if found and os.path.normpath(found[1]) in known), None)
    cause = first.partition("error: ")[2]
    with_source = " ".join([cause, *lines[lines.index(first) + 1 :][:1]])  # clang++ may not repeat the name
    if refused := next((what for names, what in _REFUSED.items() if re.search(names, with_source)), None):
        cause += f"\n{refused} is unsupported; gpuasc runs operators on the vector cores of one device."
    elif "nlohmann/json" in cause:
        cause += (
            "\nInstall it (`apt install nlohmann-json3-dev`), or give its folder in include_dirs= or with -I."
        )
    elif re.search("No such file|file not found", cause):
        cause += "\nGive its folder in include_dirs=, or with -I."
    elif _UNKNOWN_NAME.search(cause):
        cause += "\nIf that name is the vendor's, gpuasc lacks it; `gpuasc docs operators` lists what it has."
    return CompileError(cause, Location(os.path.normpath(place[1]), int(place[2])) if place else None)


def _defines(code: str, symbol: str) -> bool:
    """Whether a source seems to define what the linker misses, such as `space::Class::Method(int)`."""
    of_class = re.fullmatch(r"(?:vtable|typeinfo) for (?:.*::)?(\w+)", symbol)
    names = re.sub(r"\[abi:\w+\]", "", symbol).partition("(")[0].split("::")
    if of_class:
        return f"{of_class[1]}::" in code
    *owners, name = map(re.escape, names)
    is_in_scope = not owners or re.search(rf"\b{owners[-1]}\b", code)
    return bool(is_in_scope and re.search(rf"(?<![\w.>]){name}\s*\([^;{{}}]*\)\s*(const\s*)?[:{{]", code))


class HostBuilder:
    def __init__(
        self, name: str, sources: HostSources, include_dirs: Sequence[str], defines: Sequence[str]
    ) -> None:
        self._compiler, self._one_writer = find_compiler(), threading.Lock()
        self._name, self._sources, self._defines = name, sources, defines
        self._folders = [*(f for f in include_dirs if not is_cann_install(f)), *sources.include_dirs]
        self._includes = functools.cache(lambda source: HostIncludes(str(source), self._folders, defines))

    def _cached(self, inputs: Iterable[str], build: Callable[[], bytes], what: str) -> bytes:
        return cache.cached([*self._compiler.identity, _fingerprint(), *inputs], build, what)

    def _compile(self, place: Workspace, arguments: Sequence[str], files: Iterable[str] = ()) -> bytes:
        _write(place, "generated/gpuasc/op_host_constants.h", _constants_header().encode())
        done = self._compiler.run(
            [*_OPTIONS, *arguments, f"-I{runtime.FOLDER.parent}", "-o", "output"], place
        )
        if done.returncode:
            raise _compile_error(os.fsdecode(done.stderr).replace(f"{place.folder}/mirror", ""), files)
        return Path(place.folder, "output").read_bytes()

    def _ours(self, name: str, *options: str) -> bytes:
        def build() -> bytes:
            with workspace() as place:
                return self._compile(place, [*options, str(_OURS / name)])

        return self._cached([name, *options], build, "its host framework")

    def _framework(self) -> bytes:
        """Our two sources as one object, since reading their headers is half of the work."""
        return self._ours("main.cpp", "-c", "-g0", "-include", "cuda_kernels/api/op_host/framework.cpp")

    def _our_header(self, shared: Workspace) -> list[str]:
        """Options that include it first. Precompiled, it halves a file's time; clang's form cannot be moved."""
        header = Path(shared.folder, "op_host.h")
        with self._one_writer:  # the precompiled form is large, so all files read one copy
            if not header.exists():
                if "clang" not in self._compiler.version:
                    _write(shared, "op_host.h.gch", self._ours("op_host.h", "-x", "c++-header"))
                header.write_text(f'#include "{HOST_HEADER}"\n')
        return ["-include", str(header)]

    def _inputs_of(self, source: Path) -> list[str]:
        contents = self._includes(source).contents
        return [repr((self._defines, self._folders, list(contents))), *contents.values()]

    def _object(self, source: Path, shared: Workspace) -> bytes:
        def build() -> bytes:
            with workspace() as place:
                includes, mirror = self._includes(source), f"{place.folder}/mirror"
                *paths, file = includes.lay_out(place.folder, mirror)
                options = [*self._our_header(shared), *self._defines, f"-ffile-prefix-map={mirror}=", *paths]
                return self._compile(place, ["-c", *options, "-x", "c++", file], includes.contents)

        return self._cached(self._inputs_of(source), build, source.name)

    def _link(self, objects: Sequence[bytes], *options: str) -> tuple[bytes, list[str]]:
        """The program, or else what is undefined in it."""
        with workspace() as place:
            for number, data in enumerate(objects):
                _write(place, f"{number}.o", data)
            names = [f"{number}.o" for number in range(len(objects))]
            done = self._compiler.run([*names, *_LINK_OPTIONS, *options, "-o", "output"], place)
            if done.returncode == 0:
                return Path(place.folder, "output").read_bytes(), []
        output = os.fsdecode(done.stderr)
        if missing := list(dict.fromkeys(_UNDEFINED.findall(output))):
            return b"", missing
        raise CompileError(f"the host code of {self._name} does not link:\n{output[:2000]}")

    def _files_of(self, sources: Iterable[Path]) -> list[str]:
        return list(dict.fromkeys(path for source in sources for path in self._includes(source).contents))

    def _attempt(self, borrowed: Sequence[Path]) -> HostImage:
        sources = [*borrowed, *self._sources.files]

        def build() -> bytes:
            with workspace() as shared, builders() as pool:
                # The first file precompiles the header, and meanwhile our framework keeps another thread busy.
                theirs = [pool.submit(self._object, source, shared) for source in sources[:1]]
                ours = pool.submit(self._framework)
                theirs += [pool.submit(self._object, source, shared) for source in sources[1:]]
                objects = [job.result() for job in (ours, *theirs)]
            program, missing = self._link(objects)
            if missing:  # they may be in a branch for another chip, or in a file that the next attempt adds
                program, _ = self._link(objects, "-Wl,--unresolved-symbols=ignore-all", "-Wl,-z,lazy")
            return "\n".join(missing).encode() + b"\0" + program

        inputs = ["program", *(part for source in sources for part in self._inputs_of(source))]
        missing, _, program = self._cached(inputs, build, f"the host code of {self._name}").partition(b"\0")
        return HostImage(program, tuple(self._files_of(sources)), tuple(missing.decode().splitlines()))

    def build(self, spare_sources: Callable[[Sequence[str]], Iterable[Path]]) -> HostImage:
        """Some operators call into their neighbours. `spare_sources` gives files to search, from the headers used."""
        borrowed: list[Path] = []
        image = self._attempt(borrowed)
        for _ in range(_MOST_ROUNDS):
            if not image.missing:
                break
            used = {*borrowed, *self._sources.files}
            spare = {source: code_of(source) for source in spare_sources(image.files) if source not in used}
            definers = (next((s for s in spare if _defines(spare[s], name)), None) for name in image.missing)
            if not (found := list(dict.fromkeys(filter(None, definers)))):
                break
            borrowed += found
            image = self._attempt(borrowed)
        return image
