"""Options that several commands share."""

from __future__ import annotations

import re
from collections.abc import Collection

import click
from click.core import ParameterSource

from gpuasc.errors import UsageError, either
from gpuasc.spec.chips import CHIPS


def seconds(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    parts = re.fullmatch(r"(\d+\.?\d*|\.\d+)([smh]?)", text)
    if parts is None or float(parts[1]) == 0:
        raise click.BadParameter(f"{text!r} is not a time such as 90, 90s, 15m or 8h")
    return float(parts[1]) * {"m": 60, "h": 3600}.get(parts[2], 1)


def is_given(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) != ParameterSource.DEFAULT


def refuse(names: Collection[str | None], reason: str) -> None:
    """Raises if the command line has one of these parameters."""
    for option in click.get_current_context().command.params:
        if option.name in names and is_given(str(option.name)):
            raise UsageError(f"{option.opts[0]} {reason}")


def _remember_json(context: click.Context, _: click.Parameter, value: bool) -> bool:
    context.meta["json"] = value  # errors are reported as JSON too
    return value


backend = click.option(
    "--backend",
    default="auto",
    metavar="NAME",
    help="cuda, numpy or native. Default: $GPUASC_BACKEND, else the best.",
)
arch = click.option(
    "--arch",
    "--npu-arch",
    default="generic",
    metavar="NAME",
    help=f"{either(CHIPS)}; the first is the default.",
)
seed = click.option(
    "--seed", type=click.IntRange(min=0), default=0, help="Fixes inputs and, on the CPU, the order."
)
as_json = click.option(
    "--json", "as_json", is_flag=True, callback=_remember_json, help="Print one JSON object."
)
op = click.option(
    "--op", multiple=True, metavar="NAME", help="Only this op; copy is the plain store. Repeatable."
)
dtype = click.option("--dtype", multiple=True, metavar="NAME", help="Only this element type. Repeatable.")
workload = click.option("--workload", multiple=True, metavar="NAME", help="Only this kernel. Repeatable.")
schedule = click.option(
    "--schedule",
    type=click.Choice(["random", "pct"]),
    default="random",
    help="How the seed orders cores: at random (default), or by priority on the native backend.",
)
defines = click.option(
    "-D", "defines", multiple=True, metavar="NAME[=VALUE]", help="Define a macro. Repeatable."
)
include_dirs = click.option(
    "-I", "include_dirs", multiple=True, metavar="FOLDER", help="Look for includes here. Repeatable."
)
timeout = click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    metavar="SECONDS",
    help="Stop the program after this long.",
)
resident = click.option(
    "--resident", type=click.IntRange(min=1), help="Cores that run at once; the other blocks queue."
)
threads = click.option(
    "--threads",
    type=click.IntRange(min=1),
    help="For native: run freely on this many threads, with no seeded order.",
)


def contention(names: tuple[str, ...]) -> click.Option:
    return click.Option(
        ["--contention"], multiple=True, metavar="NAME", help=f"Only {either(names)}. Repeatable."
    )
