"""gpuasc run"""

from __future__ import annotations

from typing import Any

import click

from . import options
from .compiler_command import CompilerCommand, sources_of


@click.command(cls=CompilerCommand)
@click.argument("file")
@click.argument("arguments", nargs=-1, metavar="[MORE FILES] [-- ARGUMENTS]")
@options.defines
@options.include_dirs
@options.timeout
@options.resident
@options.backend
@options.arch
@options.seed
@options.schedule
@options.threads
def run(
    file: str,
    arguments: tuple[str, ...],
    defines: tuple[str, ...],
    include_dirs: tuple[str, ...],
    timeout: float | None,
    **device: Any,
) -> None:
    """Run an Ascend C program or a Python script. It has your own rights, and its exit status is passed on."""
    from gpuasc.program.script import run_file

    sources, arguments = sources_of(file, arguments, defines, include_dirs)
    status = run_file(sources, arguments, timeout, device)
    click.get_current_context().exit(status)
