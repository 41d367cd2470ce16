"""gpuasc stress"""

from __future__ import annotations

import dataclasses
import itertools
import time
from typing import TYPE_CHECKING

import click

from gpuasc.stress.names import CONTENTIONS

from . import options, output

if TYPE_CHECKING:
    from gpuasc.stress.campaign import Campaign, Control, Outcome


@click.command(params=[options.contention(CONTENTIONS)])
@options.op
@options.dtype
@click.option(
    "--cores", type=click.IntRange(min=1), default=4096, show_default=True, help="AI Cores in each case."
)
@options.backend
@options.arch
@options.seed
@options.as_json
def stress(
    op: tuple[str, ...],
    dtype: tuple[str, ...],
    contention: tuple[str, ...],
    cores: int,
    backend: str,
    arch: str,
    seed: int,
    as_json: bool,
) -> None:
    """Run every atomic under contention, and check each result exactly."""
    from gpuasc.stress.campaign import Campaign
    from gpuasc.stress.selection import Selection

    campaign = Campaign(backend, arch, seed, cores, Selection(op, dtype, contention))
    start = time.perf_counter()
    outcomes = [campaign.run(case) for case in output.with_progress(campaign.cases, "stressing")]
    control = campaign.control()
    seconds = time.perf_counter() - start
    passed = control.passed and not any(outcome.problem for outcome in outcomes)
    if as_json:
        cases = [
            {**output.case_fields(o.case), "updates": o.updates, "problem": o.problem, "rerun": o.rerun}
            for o in outcomes
        ]
        summary = {
            "passed": passed,
            "cores": cores,
            "seconds": seconds,
            "control": dataclasses.asdict(control),
        }
        output.emit_json(**output.device_fields(campaign.device), **summary, cases=cases)
    else:
        _report(campaign, outcomes, control)
        good, updates = sum(not o.problem for o in outcomes), sum(o.updates for o in outcomes)
        click.echo(
            f"{output.marked('PASS' if passed else 'FAIL', passed)}: {good} of {len(outcomes)} cases exact at "
            f"{cores:,} cores; {updates:,} updates run and checked in {seconds:.1f} s ({updates / seconds:,.0f}/s)"
        )
    click.get_current_context().exit(0 if passed else 1)


def _report(campaign: Campaign, outcomes: list[Outcome], control: Control) -> None:
    def row_name(outcome: Outcome) -> str:
        return f"{'tile' if outcome.case.form == 'tile' else 'scalar'} {outcome.case.op}"

    def tally(group: list[Outcome]) -> str:
        good = sum(not outcome.problem for outcome in group)
        return output.marked(f"{good}/{len(group)}", good == len(group))

    output.heading(campaign.device)
    columns = list(dict.fromkeys(outcome.case.contention for outcome in outcomes))
    rows = []
    for name, members in itertools.groupby(sorted(outcomes, key=row_name), row_name):
        group = list(members)
        dtypes = " ".join(dict.fromkeys(str(outcome.case.dtype) for outcome in group))
        rows.append([name, dtypes, *(tally([o for o in group if o.case.contention == c]) for c in columns)])
    output.table(["operation", "types", *columns], rows, right=columns)
    for outcome in outcomes:
        if outcome.problem:
            click.echo(
                f"\n{output.marked('FAIL', False)} {outcome.case}: {outcome.problem}\n  rerun: {outcome.rerun}"
            )
    verdict = (
        f"{control.cores - control.plain:,} lost, caught" if control.caught else "NOT caught losing updates"
    )
    click.echo(f"\ncontrol: {control.cores:,} cores add 1 to a counter")
    click.echo(f"  atomic add  {output.marked(f'{control.atomic:,}', control.atomic == control.cores)}")
    click.echo(f"  plain +=    {control.plain:,} ({output.marked(verdict, control.caught)})")
    if not control.passed:
        click.echo(f"  rerun: {campaign.command()}")
