"""The part of `gpuasc check` that takes an operator's folder."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from gpuasc.errors import UsageError, either

from . import options, output

if TYPE_CHECKING:
    from gpuasc.operators.definition import Definition
    from gpuasc.program.sources import Sources
    from gpuasc.sweeps.report import SweepReport


def _repeatable(flag: str, name: str, metavar: str, meaning: str) -> click.Option:
    return click.Option([flag, name], multiple=True, metavar=metavar, help=f"For FOLDER: {meaning}")


OPTIONS: list[click.Parameter] = [
    _repeatable("--input", "inputs", "NAME=TENSOR", "an input, such as 'index=int32[m]:0..n' or x=FILE.npy."),
    _repeatable("--output", "outputs", "NAME=TENSOR", "an output's shape, or what it starts with: y=zeros."),
    _repeatable("--attr", "attributes", "NAME=VALUE", "an attribute."),
    _repeatable("--size", "sizes", "NAME=LOW..HIGH", "a size's one value, or the range to sweep."),
    click.Option(["--name"], metavar="TYPE", help="For FOLDER: which of its operators."),
    click.Option(
        ["--cores"], type=click.IntRange(min=1), help="For FOLDER: the cores that the tiling is told of."
    ),
    click.Option(
        ["--deterministic"], is_flag=True, default=None, help="For FOLDER: ask the tiling for that mode."
    ),
    click.Option(
        ["--budget"],
        callback=options.seconds,
        metavar="TIME",
        help="For FOLDER: start sizes for this long. Default: 30s.",
    ),
    click.Option(
        ["--jobs"], type=click.IntRange(1, 1024), metavar="N", help="For FOLDER: N sizes at a time."
    ),
    click.Option(
        ["--scheduler"], metavar="ADDRESS", help="For FOLDER: run on this Dask scheduler's workers."
    ),
]
# What a rerun of one size leaves out, or sets for itself.
_NOT_RERUN = ("sizes", "seed", "seeds", "budget", "jobs", "scheduler", "sarif", "timeline", "as_json")


def check_folder(sources: Sources, auto_sync: bool, given: Mapping[str, Any]) -> tuple[SweepReport, bool]:
    """The report, and whether Ctrl-C cut it short."""
    from gpuasc.check.timeline import Timeline
    from gpuasc.operators.operator import operator
    from gpuasc.sweeps.sweep import USUAL_BUDGET, Effort, Sweep, device_options
    from gpuasc.sweeps.trials import Options

    sizes = _sizes(given["sizes"])
    seeds = range(given["seed"], given["seed"] + given["seeds"])
    effort = Effort(seeds, given["budget"] or USUAL_BUDGET, given["jobs"], given["scheduler"])
    timeline = None
    if given["timeline"] is not None:
        if any(it[1:] for it in sizes.values()) or effort.jobs or effort.scheduler:
            raise UsageError(
                "--timeline shows one size: give each --size one value, and no --jobs or --scheduler"
            )
        timeline = Timeline(given["timeline"])
    op = operator(sources.files[0], given["name"], sources.include_dirs, sources.defines)
    others = {name: given[name] for name in ("schedule", "resident", "timeout") if given[name] is not None}
    device = device_options(op, given["backend"], given["arch"], **others)
    launch = {name: given[name] for name in ("cores", "deterministic")}
    run_options = Options(device, launch, given["ignore"], auto_sync, given["limit"], timeline)
    rerun = functools.partial(_rerun, _words_to_rerun(sources))
    sweep = Sweep(
        op, _arguments(op.definition(device["arch"]), given), sizes, run_options, effort, rerun=rerun
    )
    interrupted = True
    with contextlib.suppress(KeyboardInterrupt), output.status_line() as show:
        sweep.run(show, lambda text: print(output.printable(text), file=sys.stderr))
        interrupted = False
    if timeline:
        timeline.write()
    return sweep.report, interrupted


def _pairs(flag: str, words: Sequence[str], example: str) -> list[tuple[str, str]]:
    for word in words:
        if "=" not in word:
            raise UsageError(f"{flag} takes NAME=VALUE, as in {flag} {example}, not {word!r}")
    return [(name.strip(), value) for name, _, value in (word.partition("=") for word in words)]


def _sizes(words: Sequence[str]) -> dict[str, range]:
    sizes = {}
    for name, text in _pairs("--size", words, "n=1..1000"):
        parts = re.fullmatch(r"\s*(\d{1,19})\s*(?:\.\.\s*(\d{1,19})\s*(?::\s*([1-9]\d{0,18})\s*)?)?", text)
        if parts is None:
            raise UsageError(
                f"--size {name}={text}: write one value, LOW..HIGH, or LOW..HIGH:STEP, from 0 up"
            )
        if name in sizes:
            raise UsageError(f"--size {name} is given twice")
        sizes[name] = range(int(parts[1]), int(parts[2] or parts[1]) + 1, int(parts[3] or 1))
    return sizes


def _arguments(definition: Definition, given: Mapping[str, Any]) -> dict[str, Any]:
    outputs = [port for port in definition.outputs if definition.updated_input(port) is None]
    lists = {port.name for port in (*definition.inputs, *outputs) if port.kind == "dynamic"}
    arguments: dict[str, Any] = {}
    for flag, noun, declared, example in (
        ("--input", "input", definition.inputs, "'x=float32[n,64]'"),
        ("--output", "output", outputs, "y=zeros"),
        ("--attr", "attribute", definition.attributes, "axis=0"),
    ):
        names = [it.name for it in declared]
        for name, text in _pairs(flag, given[f"{noun}s"], example):
            if name not in names:
                choice = f"use {either(names)}" if names else "it takes none"
                raise UsageError(f"{flag}: {definition.name} has no {noun} {name!r}; {choice}")
            if name in lists and text != "zeros":
                arguments.setdefault(name, []).append(text)
            elif name in arguments:
                raise UsageError(f"{flag} {name} is given twice")
            else:
                arguments[name] = text
    missing = [
        f"--input '{port.name}={port.types[0]}[...]'"
        for port in definition.inputs
        if port.kind == "required" and port.name not in arguments
    ]
    missing += [
        f"--attr {it.name}=..." for it in definition.attributes if it.required and it.name not in arguments
    ]
    if missing:
        raise UsageError(f"{definition.name} needs {' '.join(missing)}\n{definition}")
    return arguments


def _words_to_rerun(sources: Sources) -> list[str]:
    context, folder = click.get_current_context(), sources.files[0]
    words = [os.path.join(".", folder) if folder.startswith("-") else folder, *sources.flags]
    for option in context.command.params:
        name = str(option.name)
        if isinstance(option, click.Option) and name not in _NOT_RERUN and options.is_given(name):
            value = context.params[name]
            for item in value if option.multiple else [value]:
                words += [option.opts[0]] if option.is_flag else [option.opts[0], str(item)]
    return words


def _rerun(words: list[str], sizes: Mapping[str, int], seed: int) -> str:
    from gpuasc.campaign.targets import quoted

    fixed = [word for name, value in sizes.items() for word in ("--size", f"{name}={value}")]
    seeded = ["--seed", str(seed)] if seed else []
    return " ".join(map(quoted, ["gpuasc", "check", *words, *fixed, *seeded]))
