"""Checks a user's file: a program or a script, under one seed or several."""

from __future__ import annotations

import atexit
import contextlib
import functools
import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from gpuasc.check.checker import Checker
from gpuasc.check.timeline import MOST_SLICES
from gpuasc.check.tracing_backend import ON_THE_CPU
from gpuasc.device.device import Device, wrapped
from gpuasc.device.other_processes import listening
from gpuasc.errors import BackendUnavailable, Error, KernelFault
from gpuasc.program.deadline import ProgramEnded
from gpuasc.program.script import is_script, run_file
from gpuasc.program.sources import Sources
from gpuasc.toolchain.compiler import find_compiler

_OTHER_PROCESS = "a child process opened a Device, and its kernels were not checked; use dev.check() there"


def check_file(
    checker: Checker,
    sources: Sources,
    arguments: Sequence[str],
    timeout: float | None,
    device_options: dict[str, Any],
    seeds: int,
) -> int:
    """The first exit status of the program that is not 0. The findings go to the checker's report."""
    report, options, failures = checker.report, dict(device_options), {}
    checker.command = checker
    if (os.environ.get("GPUASC_BACKEND") if options["backend"] == "auto" else options["backend"]) == "cuda":
        report.note(ON_THE_CPU)
        options["backend"] = "numpy"
        with contextlib.suppress(BackendUnavailable):
            find_compiler()
            options["backend"] = "native"
    elif options["backend"] == "auto" and not is_script(sources.files[0]):
        options["backend"] = "native"
    unwatched = functools.partial(report.note, _OTHER_PROCESS, incomplete=True)

    def is_ours(error: Exception) -> bool:
        return isinstance(error, KernelFault) or (isinstance(error, MemoryError) and checker.explains(error))

    for seed in range(options["seed"], options["seed"] + seeds):
        with contextlib.ExitStack() as watches, _exits_by_exception(), listening(unwatched):
            opened = functools.partial(_watch, checker, watches)
            try:
                if status := run_file(
                    sources, arguments, timeout, {**options, "seed": seed}, opened, is_ours
                ):
                    failures[seed] = status
            except ProgramEnded as ended:
                report.note(ended.message, incomplete=True)
                failures[seed] = ended.status
                break
            except MemoryError as error:
                checker.ran_out_of_memory(error)
                break
            except Error as error:
                if checker.absorb(error, seed):
                    continue
                if not report.findings:
                    raise
                report.note(f"the program was ended by an error: {error}", incomplete=True)
                break
    checker.finish()
    if checker.at_work:
        report.note("the script ended while a daemon thread was in a launch", incomplete=True)
    if failures:
        seed, status = next(iter(failures.items()))
        report.note(f"the program itself failed, with status {status}" + f" under seed {seed}" * (seeds > 1))
    if not report.launches and not report.findings:
        report.note("no kernel was launched, so nothing was checked", incomplete=True)
    if checker.timeline:
        checker.timeline.write()
        if checker.timeline.left_out:
            report.note(f"the timeline has only the first {MOST_SLICES:,} events")
    return next(iter(failures.values()), 0)


def _watch(checker: Checker, watches: contextlib.ExitStack, dev: Device) -> None:
    watches.enter_context(wrapped(dev, checker.wrap))


@contextlib.contextmanager
def _exits_by_exception() -> Iterator[None]:
    """A script that ends in os._exit would take the report with it."""
    real, process = os._exit, os.getpid()
    vars(os)["_exit"] = lambda status: (sys.exit if os.getpid() == process else real)(status)
    try:
        yield
    finally:
        vars(os)["_exit"] = real


@contextlib.contextmanager
def output_to_stderr() -> Iterator[None]:
    """The program's output, from this process or its child."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)
        atexit.register(_divert_at_exit)  # which runs before the script's own handlers


def _divert_at_exit() -> None:
    sys.stdout.flush()
    os.dup2(2, 1)
