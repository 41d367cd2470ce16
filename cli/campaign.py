"""The report of `gpuasc stress` on many seeds."""

from __future__ import annotations

import itertools
import math
import sys
from typing import TYPE_CHECKING, Any

import click

from gpuasc.errors import counted

from . import output

if TYPE_CHECKING:
    from gpuasc.campaign.campaign import Campaign, Outcome
    from gpuasc.campaign.result import Result

_MOST_FAILURES, _MOST_PASSES, _MOST_LINES = 8, 4, 6
_MOST_RANGES = 8
_BAR = 20
_INCOMPLETE = 3  # the exit status; 1 would say that a bug was found


def show_campaign(campaign: Campaign, as_json: bool) -> int:
    """Runs it, and returns the exit status."""
    announced = False

    def say(text: str) -> None:
        print(output.printable(text), file=sys.stderr)  # rich moves sys.stderr clear of its status line

    with output.status_line() as show:

        def arrived(result: Result) -> None:
            nonlocal announced
            if result.status and not announced:
                announced = True
                say(f"seed {result.seed} fails: {campaign.subject.replay(result)}")
            total = f" of {campaign.plan.count:,}" if campaign.plan.count else ""
            show(f"stressing: {campaign.runs:,}{total} seeds, {campaign.failures:,} failed")

        campaign.run(arrived, say)
    return report_campaign(campaign, as_json)


def report_campaign(campaign: Campaign, as_json: bool) -> int:
    """Prints its results so far, and returns the exit status."""
    if as_json:
        output.emit_json(**_fields(campaign))
    else:
        _report(campaign)
    if campaign.interrupted:
        return 130
    if campaign.breakdown and not campaign.failures:
        return _INCOMPLETE
    return 0 if campaign.passed else 1


def _arch(campaign: Campaign) -> str:
    return " and ".join(sorted(campaign.archs)) or str(campaign.subject.options["arch"])


def _ranges(seeds: list[int]) -> str:
    """For example '0 to 5, 8'."""
    runs = [
        [seed for _, seed in run]
        for _, run in itertools.groupby(enumerate(sorted(seeds)), lambda it: it[1] - it[0])
    ]
    texts = [f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return ", ".join(texts if len(texts) <= _MOST_RANGES else [*texts[:_MOST_RANGES], "..."])


def _fields(campaign: Campaign) -> dict[str, Any]:
    names = (
        "passed",
        "runs",
        "failures",
        "resumed",
        "interrupted",
        "breakdown",
        "other_builds",
        "repeats",
        "seconds",
    )
    outcomes = [
        {
            "count": len(outcome.seeds),
            "schedules": dict(sorted(outcome.schedules.items())),
            **{
                name: getattr(outcome.example, name)
                for name in ("status", "stdout", "stderr", "digest", "build")
            },
            "replay": campaign.subject.replay(outcome.example),
            "seeds": sorted(outcome.seeds),
        }
        for outcome in campaign.outcomes()
    ]
    return {
        "program": campaign.identity["program"],
        "arch": _arch(campaign),
        "machines": [{"backend": b, "hardware": h, "runs": n} for (b, h), n in campaign.machines.items()],
        "seeded": campaign.is_seeded,
        **{name: getattr(campaign, name) for name in names},
        "outcomes": outcomes,
    }


def _report(campaign: Campaign) -> None:
    click.echo(output.printable(f"{campaign.subject.name}, arch {_arch(campaign)}"))
    for (backend, hardware), runs in campaign.machines.items():
        click.echo(output.printable(f"{counted(runs, 'run')} with {backend}{hardware and f' on {hardware}'}"))
    outcomes = campaign.outcomes()
    for failed, most in (True, _MOST_FAILURES), (False, _MOST_PASSES):
        group = [outcome for outcome in outcomes if bool(outcome.example.status) == failed]
        for outcome in group[:most]:
            _outcome(campaign, outcome)
        if rest := group[most:]:
            kind, runs = "failing" if failed else "passing", sum(len(outcome.seeds) for outcome in rest)
            click.echo(
                f"\n{counted(len(rest), f'more {kind} outcome')} in {counted(runs, 'run')}; --json lists all"
            )
    click.echo()
    if not campaign.is_seeded:
        click.echo("note: on a GPU or on threads no seed fixes the order, so a replay can end differently")
    if campaign.repeats is False:
        click.echo(
            f"note: seed {campaign.repeated_seed} ended differently when run again, so replays are not exact. "
            "Does the program print times or addresses, or draw unseeded random numbers?"
        )
    for build, seeds in campaign.other_builds.items():
        note = f"note: another build of gpuasc, {build}, ran seeds {_ranges(seeds)}; they may not replay with this one"
        click.echo(output.printable(note))
    if campaign.breakdown:
        click.echo(output.printable(f"note: the campaign could not go on: {campaign.breakdown}"))
    if campaign.interrupted:
        verdict = "INTERRUPTED"
    elif campaign.breakdown and not campaign.failures:
        verdict = "INCOMPLETE"
    else:
        verdict = "PASS" if campaign.passed else "FAIL"
    resumed = f" ({campaign.resumed:,} resumed)" if campaign.resumed else ""
    click.echo(
        f"{output.marked(verdict, campaign.passed)}: {campaign.failures:,} of {counted(campaign.runs, 'run')} "
        f"failed{resumed}; {counted(len(outcomes), 'distinct outcome')}; {campaign.seconds:.1f} s"
    )


def _outcome(campaign: Campaign, outcome: Outcome) -> None:
    example, count = outcome.example, len(outcome.seeds)
    bar = "#" * math.ceil(_BAR * count / campaign.runs)
    verdict = output.marked(
        f"FAIL {bar:{_BAR}}" if example.status else f"pass {bar:{_BAR}}", not example.status
    )
    schedules = ", ".join(
        f"{runs:,} {name}" for name, runs in sorted(outcome.schedules.items(), reverse=True)
    )
    click.echo(f"\n{verdict} {counted(count, 'run')} ({schedules}), exit status {example.status}")
    for text in example.stdout, example.stderr:
        lines = [line for line in text.splitlines() if line.strip()]
        if len(lines) > _MOST_LINES:
            lines = ["...", *lines[-_MOST_LINES:]]
        for line in lines:
            click.echo(f"  | {output.printable(line)}")
    label = "replay (from another build)" if example.build in campaign.other_builds else "replay"
    click.echo(f"  {label}: {output.printable(campaign.subject.replay(example))}")
