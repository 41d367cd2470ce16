"""Options that several commands share."""

from __future__ import annotations

import click

from gpuasc.errors import either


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
    "--arch", "--npu-arch", default="generic", metavar="NAME", help="generic (default), dav-2201 or dav-3510."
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
threads = click.option(
    "--threads",
    type=click.IntRange(min=1),
    help="For native: run freely on this many threads, with no seeded order.",
)


def contention(names: tuple[str, ...]) -> click.Option:
    return click.Option(
        ["--contention"], multiple=True, metavar="NAME", help=f"Only {either(names)}. Repeatable."
    )
