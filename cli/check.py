"""gpuasc check"""

from __future__ import annotations

import contextlib
import os
from typing import TYPE_CHECKING, Any

import click

from gpuasc.errors import UsageError
from gpuasc.toolchain.flags import read_flags

from . import options, sweep
from .compiler_command import CompilerCommand, sources_of
from .output import emit_json

if TYPE_CHECKING:
    from gpuasc.check.report import Report
    from gpuasc.program.sources import Sources


@click.command(cls=CompilerCommand)
@click.argument("file", metavar="FILE|FOLDER")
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
def check(file: str, arguments: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Report what another order could break.

    FILE is an Ascend C program or a Python script, which is run. Or it is an operator's FOLDER, with op_host/ and
    op_kernel/, which is run at the sizes where bugs live: see `gpuasc docs sweeps`.
    """
    from gpuasc.check.sarif import SarifFile
    from gpuasc.program.check_file import output_to_stderr

    sources, arguments = sources_of(file, arguments, given["defines"], given["include_dirs"])
    auto_sync = read_flags(sources.flags).auto_sync and not given["no_auto_sync"]
    sarif_file = None if given["sarif"] is None else SarifFile(given["sarif"])
    report: Report
    status, interrupted = 0, False
    with output_to_stderr() if as_json else contextlib.nullcontext():
        if not os.path.isdir(file):
            options.refuse(
                [it.name for it in sweep.OPTIONS], f"is for an operator's folder, which {file} is not"
            )
            report, status = _check_program(sources, arguments, auto_sync, given)
        elif extra := [*sources.files[1:], *arguments]:
            raise UsageError(
                f"a folder takes no further files or arguments, such as {extra[0]!r}; use --input"
            )
        else:
            report, interrupted = sweep.check_folder(sources, auto_sync, given)
    if status or (given["strict"] and report.findings):
        report.fail()
    if as_json:
        emit_json(**report.as_json(), program_status=status)
    else:
        click.echo(_coloured(str(report)))
    if sarif_file:
        sarif_file.write(report, file)
    click.get_current_context().exit(130 if interrupted else int(report.verdict != "pass"))


check.params += sweep.OPTIONS  # after the others, so that --help lists them together


def _check_program(
    sources: Sources, arguments: tuple[str, ...], auto_sync: bool, given: dict[str, Any]
) -> tuple[Report, int]:
    """The report, and the program's exit status."""
    from gpuasc.check.checker import Checker
    from gpuasc.check.timeline import Timeline
    from gpuasc.program.check_file import check_file

    timeline = None if given["timeline"] is None else Timeline(given["timeline"])
    checker = Checker(given["ignore"], auto_sync, given["limit"], timeline)
    device = {name: given[name] for name in ("backend", "arch", "seed", "schedule", "resident")}
    return checker.report, check_file(checker, sources, arguments, given["timeout"], device, given["seeds"])


def _coloured(text: str) -> str:
    for severity, colour in (("error", "red"), ("warning", "yellow")):
        text = text.replace(f": {severity}[", f": {click.style(severity, fg=colour, bold=True)}[")
    return text
