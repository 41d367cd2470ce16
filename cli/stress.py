"""gpuasc stress"""

from __future__ import annotations

from typing import Any

import click

from gpuasc.errors import UsageError
from gpuasc.stress.names import CONTENTIONS

from . import options
from .campaign import report_campaign, show_campaign
from .compiler_command import CompilerCommand, sources_of
from .matrix import show_matrix

_FOR_CASES = ("op", "dtype", "contention", "workload", "cores")
_FOR_FILES = ("defines", "include_dirs", "timeout", "resident", "send")


@click.command(cls=CompilerCommand, params=[options.contention(CONTENTIONS)])
@click.argument("file", required=False)
@click.argument("arguments", nargs=-1, metavar="[MORE FILES] [-- ARGUMENTS]")
@options.op
@options.dtype
@options.workload
@click.option(
    "--cores", type=click.IntRange(min=1), default=4096, show_default=True, help="AI Cores in each case."
)
@click.option(
    "--seeds", type=click.IntRange(1, 2**62), metavar="N", help="Run N seeds, from --seed on. For FILE: 100."
)
@click.option(
    "--duration", callback=options.seconds, metavar="TIME", help="Start seeds for this long: 90s, 15m, 8h."
)
@click.option("--jobs", type=click.IntRange(1, 1024), metavar="N", help="Run N seeds at a time.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
@click.option("--out", metavar="PATH", help="Add each result to this file, and resume from it.")
@click.option("--show", metavar="PATH", help="Report on such a file, and run nothing.")
@click.option(
    "--schedule",
    type=click.Choice(["random", "pct", "both"]),
    help="both takes random for even seeds and pct for odd ones. Default: both for FILE, else random.",
)
@options.defines
@options.include_dirs
@click.option("--send", multiple=True, metavar="PATH", help="A further file or folder that FILE needs.")
@options.timeout
@options.resident
@options.backend
@options.arch
@options.seed
@options.threads
@options.as_json
@click.pass_context
def stress(context: click.Context, /, file: str | None, as_json: bool, **given: Any) -> None:
    """Run FILE under many schedules, and list its distinct outcomes with a command to replay each.

    FILE is an Ascend C program or a Python script. Without it, run every atomic under contention, and check each
    result exactly.
    """
    if given["show"] is not None:
        from gpuasc.campaign.campaign import Campaign

        options.refuse(tuple({"file", *given} - {"show"}), "cannot go with --show, which only reads its file")
        context.exit(report_campaign(Campaign.recorded(given["show"]), as_json))

    from gpuasc.stress.matrix import Matrix
    from gpuasc.stress.selection import Selection

    device = {name: given[name] for name in ("backend", "arch", "threads", "schedule")}
    planned = {name: given[name] for name in ("seeds", "duration", "jobs", "scheduler", "out")}
    selection = Selection(given["op"], given["dtype"], given["contention"], given["workload"])
    if file is None:
        options.refuse(_FOR_FILES, "needs a FILE to run")
        device["schedule"] = device["schedule"] or "random"
        if all(value is None for value in planned.values()):
            if device["schedule"] == "both":
                raise UsageError("--schedule both needs --seeds or --duration")
            matrix = Matrix({**device, "seed": given["seed"]}, given["cores"], selection)
            context.exit(show_matrix(matrix, given["cores"], as_json))

    from gpuasc.campaign.campaign import Campaign, Plan
    from gpuasc.campaign.targets import BuiltIn, Program, Subject, program_options

    subject: Subject = BuiltIn(device, given["cores"], selection)
    if file is not None:
        options.refuse(_FOR_CASES, "is for the built-in cases, and cannot go with FILE")
        if given["scheduler"] is None and given["out"] is None:
            options.refuse(("send",), "does nothing without --scheduler or --out")
        sources, arguments = sources_of(file, given["arguments"], given["defines"], given["include_dirs"])
        subject = Program(
            program_options({**device, "resident": given["resident"]}),
            file,
            arguments,
            dict(sources.defines),
            sources.include_dirs,
            given["timeout"],
            given["send"],
            sources.files[1:],
            sources.flags,
        )
    context.exit(show_campaign(Campaign(subject, Plan(given["seed"], **planned)), as_json))
