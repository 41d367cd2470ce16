"""gpuasc check"""

from __future__ import annotations

import contextlib
from typing import Any

import click

from gpuasc.toolchain.flags import read_flags

from . import options
from .compiler_command import CompilerCommand, sources_of
from .output import emit_json


@click.command(cls=CompilerCommand)
@click.argument("file")
@click.argument("arguments", nargs=-1, metavar="[MORE FILES] [-- ARGUMENTS]")
@click.option("--ignore", multiple=True, metavar="RULE", help="Leave this rule out. Repeatable.")
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@click.option(
    "--seeds", type=click.IntRange(min=1), default=1, help="Check this many schedules, from --seed on."
)
@click.option(
    "--no-auto-sync", is_flag=True, help="The vendor's compiler adds no syncs between tensor calls."
)
@click.option(
    "--limit", type=click.IntRange(1, 1 << 26), default=1 << 23, help="The most events in one launch."
)
@click.option("--timeline", metavar="FILE", help="Write the trace for Perfetto.")
@click.option("--sarif", metavar="FILE", help="Write the findings as SARIF, for pull requests.")
@options.defines
@options.include_dirs
@options.timeout
@options.resident
@options.backend
@options.arch
@options.seed
@options.schedule
@options.as_json
def check(
    file: str,
    arguments: tuple[str, ...],
    ignore: tuple[str, ...],
    strict: bool,
    seeds: int,
    no_auto_sync: bool,
    limit: int,
    timeline: str | None,
    sarif: str | None,
    defines: tuple[str, ...],
    include_dirs: tuple[str, ...],
    timeout: float | None,
    as_json: bool,
    **device: Any,
) -> None:
    """Run an Ascend C program or a Python script, and report what another order could break."""
    from gpuasc.check.checker import Checker
    from gpuasc.check.sarif import SarifFile
    from gpuasc.check.timeline import Timeline
    from gpuasc.program.check_file import check_file, output_to_stderr

    sources, arguments = sources_of(file, arguments, defines, include_dirs)
    auto_sync = read_flags(sources.flags).auto_sync and not no_auto_sync
    checker = Checker(ignore, auto_sync, limit, None if timeline is None else Timeline(timeline))
    sarif_file = None if sarif is None else SarifFile(sarif)
    with output_to_stderr() if as_json else contextlib.nullcontext():
        status = check_file(checker, sources, arguments, timeout, device, seeds)
    report = checker.report
    if status or (strict and report.findings):
        report.fail()
    if as_json:
        emit_json(**report.as_json(), program_status=status)
    else:
        click.echo(_coloured(str(report)))
    if sarif_file:
        sarif_file.write(report, file)
    click.get_current_context().exit(int(report.verdict != "pass"))


def _coloured(text: str) -> str:
    for severity, colour in (("error", "red"), ("warning", "yellow")):
        text = text.replace(f": {severity}[", f": {click.style(severity, fg=colour, bold=True)}[")
    return text
