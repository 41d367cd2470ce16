"""gpuasc run"""

from __future__ import annotations

from typing import Any

import click

from . import options


@click.command()
@click.argument("file")
@click.argument("arguments", nargs=-1, metavar="[-- ARGUMENTS]")
@click.option("-D", "defines", multiple=True, metavar="NAME[=VALUE]", help="Define a macro. Repeatable.")
@click.option(
    "-I", "include_dirs", multiple=True, metavar="FOLDER", help="Look for includes here. Repeatable."
)
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    metavar="SECONDS",
    help="Stop the program after this long.",
)
@click.option(
    "--resident", type=click.IntRange(min=1), help="Cores that run at once; the other blocks queue."
)
@options.backend
@options.arch
@options.seed
@options.threads
def run(
    file: str,
    arguments: tuple[str, ...],
    defines: tuple[str, ...],
    include_dirs: tuple[str, ...],
    timeout: float | None,
    **device: Any,
) -> None:
    """Compile and run an Ascend C program. It runs with your own rights, and its exit status is passed on."""
    from gpuasc.source.whole import build_and_run

    macros = {
        name: value if equals else None for name, equals, value in (text.partition("=") for text in defines)
    }
    click.get_current_context().exit(build_and_run(file, arguments, macros, include_dirs, timeout, device))
