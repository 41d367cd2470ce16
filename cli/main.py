"""The command group. Commands import what they need when they run, so that `--help` is quick."""

from __future__ import annotations

import itertools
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


class _Group(click.Group):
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
