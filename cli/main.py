"""The command group. Commands import what they need when they run, so that `--help` is quick."""

from __future__ import annotations

import errno
import itertools
import os
import sys
from typing import Any

import click

import gpuasc
from gpuasc.errors import Error

from .bench import bench
from .check import check
from .docs import docs
from .info import info
from .output import emit_error, emit_json
from .run import run
from .stress import stress

_CANNOT_WRITE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EBADF)


def _discard_writes_to(descriptor: int) -> None:
    os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    os.set_inheritable(descriptor, True)


class _Group(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        for descriptor, name in (1, "stdout"), (2, "stderr"):
            if getattr(sys, name) is None:  # it was closed; the next file that we open would take its place
                _discard_writes_to(descriptor)
                setattr(sys, name, open(descriptor, "w"))  # noqa: SIM115
        try:
            return super().main(*args, **kwargs)
        except OSError as error:
            if error.errno not in _CANNOT_WRITE:
                raise
            _discard_writes_to(1)  # or Python tries again as it exits
            click.echo(f"error: cannot write {error.filename or 'the output'}: {error.strerror}", err=True)
            sys.exit(2)

    def invoke(self, context: click.Context) -> Any:
        words = list(context.args)
        try:
            return super().invoke(context)
        except Error as error:
            emit_error(error, as_json=context.meta.get("json", False))
            usage = gpuasc.UsageError, gpuasc.CompileError, gpuasc.BackendUnavailable
            context.exit(2 if isinstance(error, usage) else getattr(error, "status", 1))
        except click.UsageError as error:
            if "--json" in itertools.takewhile(lambda word: word != "--", words):
                emit_json(error={"type": "UsageError", "message": error.format_message()})
            raise
        except KeyboardInterrupt:
            click.echo("interrupted", err=True)
            context.exit(130)


@click.group(
    cls=_Group,
    commands=[info, stress, bench, run, check, docs],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(gpuasc.__version__, prog_name="gpuasc")
def main() -> None:
    """Emulate the atomic operations of Ascend NPUs on an NVIDIA GPU or any CPU.

    Exit status: 0 for a pass, 1 for a failure, 2 for bad usage or a compile error.
    """
