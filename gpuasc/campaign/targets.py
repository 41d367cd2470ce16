"""What a campaign runs under each seed: the built-in cases, or a user's program."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import hashlib
import os
import shlex
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from gpuasc.backends.protocol import SCHEDULES
from gpuasc.campaign import program_files
from gpuasc.campaign.forked import run_forked
from gpuasc.campaign.result import Result
from gpuasc.device.device import Device, backend_of
from gpuasc.errors import BackendUnavailable, CompileError, Error, UsageError
from gpuasc.program.acl_server import Server
from gpuasc.program.child import device_for, run_program
from gpuasc.program.run_program import Build
from gpuasc.program.script import is_script, run_file
from gpuasc.program.sources import Sources
from gpuasc.spec.chips import chip_named
from gpuasc.stress.matrix import Matrix, flags
from gpuasc.stress.selection import Selection
from gpuasc.toolchain import runtime
from gpuasc.toolchain.workspace import builders

Options: TypeAlias = dict[str, Any]  # of Device, without the seed. The schedule can also be "both".
Start: TypeAlias = Callable[[Options, Callable[[Device], None]], int]  # the end of run_file's signature


def under_seed(options: Options, seed: int) -> Options:
    """With both schedules the seed picks one, so that a result never depends on which other seeds are run."""
    if options["schedule"] != "both":
        return {**options, "seed": seed}
    backend = "native" if options["backend"] == "auto" else options["backend"]
    return {**options, "backend": backend, "seed": seed, "schedule": SCHEDULES[seed % 2]}


def quoted(word: str) -> str:
    """For a shell, and on one line whatever it holds."""
    if word.isprintable():
        return shlex.quote(word)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(word)) + "'"


def _check_options(options: Options) -> None:
    for seed in 0, 1:
        Device(**under_seed(options, seed))


@dataclass(frozen=True)
class BuiltIn:
    options: Options
    cores: int
    selection: Selection

    name = "the built-in cases"
    is_isolated = False

    @property
    def files(self) -> dict[str, bytes]:
        return {}

    def identity(self) -> dict[str, Any]:
        return {"program": None, **self.options, "cores": self.cores, **dataclasses.asdict(self.selection)}

    def replay(self, result: Result) -> str:
        options = {**under_seed(self.options, result.seed), "backend": result.backend, "cores": self.cores}
        return shlex.join(["gpuasc", "stress", *flags({**options, **dataclasses.asdict(self.selection)})])

    def prepare(self, root: str) -> Callable[[int], Result]:
        _check_options(self.options)
        return self._run

    def _run(self, seed: int) -> Result:
        options = under_seed(self.options, seed)
        matrix = Matrix(options, self.cores, self.selection)
        problems = [f"{it.case}: {it.problem}" for it in map(matrix.run, matrix.cases) if it.problem]
        if not matrix.control().passed:
            problems.append("the control failed")
        text = "\n".join(problems) or f"{len(matrix.cases)} cases exact"
        if matrix.left_out:
            text += f"\nleft out: {matrix.left_out}"
        backend = backend_of(matrix.device)
        return Result.of(
            seed,
            options["schedule"],
            backend.name,
            backend.hardware,
            options["arch"],
            int(bool(problems)),
            text.encode(),
            b"",
        )


@dataclass(frozen=True)
class Program:
    options: Options
    file: str
    arguments: Sequence[str]
    defines: dict[str, str | None]
    include_dirs: Sequence[str]
    timeout: float | None
    extra_files: Sequence[str]
    more_sources: Sequence[str] = ()  # besides `file`
    compiler_flags: Sequence[str] = ()

    is_isolated = True  # it forks, so it needs a Runner

    @property
    def name(self) -> str:
        return self.file

    @functools.cached_property
    def files(self) -> dict[str, bytes]:
        extra = [*self.more_sources, *self.extra_files]
        return program_files.gather(self.file, self.include_dirs, repr(self.defines), extra)

    def identity(self) -> dict[str, Any]:
        """By contents and not by place, so that a campaign can go on in another checkout."""
        home = os.path.dirname(os.path.abspath(self.file))
        digests = {
            os.path.relpath(path, home): hashlib.sha256(data).hexdigest()[:16]
            for path, data in self.files.items()
        }
        command = {name: getattr(self, name) for name in ("arguments", "defines", "timeout")}
        # These two are left out when empty, as in the journals of builds that lacked them.
        if self.more_sources:
            command["more_sources"] = [os.path.relpath(file, home) for file in self.more_sources]
        if self.compiler_flags:
            command["compiler_flags"] = self.compiler_flags
        folders = [os.path.relpath(folder, home) for folder in self.include_dirs]
        return {
            "program": os.path.basename(self.file), **self.options, **command, "include_dirs": folders,
            "sources": digests,
        }  # fmt: skip

    def replay(self, result: Result) -> str:
        options = {**under_seed(self.options, result.seed), "timeout": self.timeout}
        if options["arch"] == "generic":
            del options["arch"]
        words = [os.path.join(".", f) if f.startswith("-") else f for f in (self.file, *self.more_sources)]
        words += [*flags(options), *self.compiler_flags]
        words += [f"-D{name}" if text is None else f"-D{name}={text}" for name, text in self.defines.items()]
        words += [f"-I{folder or '.'}" for folder in self.include_dirs]
        if self.arguments:
            words += "--", *self.arguments
        return " ".join(map(quoted, ["gpuasc", "run", *words]))

    def prepare(self, root: str) -> Callable[[int], Result]:
        """`root` is where program_files.unpack put the files, or empty for their own place."""
        if self.options["backend"] != "cuda":  # a CUDA context does not survive a fork
            _check_options(self.options)
        runtime.fingerprint()  # once, instead of in each fork

        def unpacked(*paths: str) -> list[str]:
            return [root + path if os.path.isabs(path) else path for path in paths]

        files, folders = unpacked(self.file, *self.more_sources), unpacked(*self.include_dirs)
        sources = Sources(files, self.defines, folders, self.compiler_flags)
        return functools.partial(self._run, self._starter(sources), os.fsencode(root))

    def _starter(self, sources: Sources) -> Start:
        """What `gpuasc run` does, with Ascend C parsed and built once for all seeds."""
        file = sources.files[0]
        if is_script(file):
            return functools.partial(run_file, sources, self.arguments, self.timeout)
        with builders() as pool:
            image, entries = Build(sources, chip_named(self.options["arch"]), pool).result()
        for kernels in entries:
            for name in kernels.unit.plain:
                with contextlib.suppress(Error):  # raised again if it is launched
                    kernels[name]

        def start(options: Options, opened: Callable[[Device], None]) -> int:
            opened(dev := device_for(options, self.timeout))
            return run_program(image, file, self.arguments, Server(dev, entries), self.timeout)

        return start

    def _run(self, start: Start, root: bytes, seed: int) -> Result:
        options = under_seed(self.options, seed)
        work = functools.partial(_as_the_child, start, options)
        status, *output, notes = run_forked(work, full_exit=is_script(self.file))
        for note in notes:
            if isinstance(note, Error):
                raise note
        if status == 0 and not notes:
            raise UsageError(
                f"{self.file} opened no gpuasc.Device in its own process, so no seed can change it"
            )
        stdout, stderr = (text.replace(root, b"") if root else text for text in output)
        hardware = notes[0][0] if notes else ""
        arch = " and ".join(sorted({arch for _, arch in notes})) or options["arch"]
        return Result.of(
            seed, options["schedule"], options["backend"], hardware, arch, status, stdout, stderr
        )


def _as_the_child(start: Start, options: Options, send: Callable[[Any], None]) -> int:
    """Sends the hardware and arch of each device that opens, and an error that no other seed would avoid."""
    opened = []

    def announce(dev: Device) -> None:
        opened.append(dev.backend)
        send((backend_of(dev).hardware, dev.arch))

    np.random.seed()  # as in a new process; an inherited state would hide unseeded inputs
    try:
        return start(options, announce)
    except Error as error:
        if isinstance(error, CompileError | BackendUnavailable) or (
            isinstance(error, UsageError) and not opened
        ):
            send(error)
        print(f"error: {error}", file=sys.stderr)
        return getattr(error, "status", 2 if isinstance(error, UsageError) else 1)


Subject: TypeAlias = BuiltIn | Program


def recorded_subject(identity: dict[str, Any]) -> Subject:
    """Rebuilds a subject from its `identity`, far enough to name it and to print replays from the program's folder."""
    options = {name: identity[name] for name in ("backend", "arch", "threads", "schedule")}
    if identity["program"] is None:
        chosen = {field.name: tuple(identity[field.name]) for field in dataclasses.fields(Selection)}
        return BuiltIn(options, identity["cores"], Selection(**chosen))
    known = {
        field.name: identity[field.name] for field in dataclasses.fields(Program) if field.name in identity
    }
    return Program(
        {**options, "resident": identity["resident"]}, identity["program"], extra_files=(), **known
    )


def program_options(options: Options) -> Options:
    """The defaults for a user's program: the backend whose order a seed fixes best, and every schedule it has."""
    backend = options["backend"]
    if backend == "auto":
        backend = os.environ.get("GPUASC_BACKEND", "") if options["schedule"] in (None, "random") else ""
        backend = "native" if backend in ("", "auto") else backend
    both = backend == "native" and not options["threads"]
    return {**options, "backend": backend, "schedule": options["schedule"] or ("both" if both else "random")}
