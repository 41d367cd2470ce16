"""The report of `gpuasc stress` on the built-in cases under one seed."""

from __future__ import annotations

import dataclasses
import time
from typing import TYPE_CHECKING

import click

from . import output

if TYPE_CHECKING:
    from gpuasc.stress.matrix import Control, Matrix, Outcome

_FORMS = {"tile": "tile", "thread_gm": "thread GM", "thread_ub": "thread UB"}


def show_matrix(matrix: Matrix, cores: int, as_json: bool) -> int:
    """Runs it, and returns the exit status."""
    start = time.perf_counter()
    outcomes = [matrix.run(case) for case in output.with_progress(matrix.cases, "stressing")]
    control = matrix.control()
    seconds = time.perf_counter() - start
    passed = control.passed and not any(outcome.problem for outcome in outcomes)
    if as_json:
        cases = [
            {
                **o.case.fields(),
                "cores": o.cores,
                "updates": o.updates,
                "problem": o.problem,
                "rerun": o.rerun,
            }
            for o in outcomes
        ]
        summary = {
            "passed": passed,
            "cores": cores,
            "seconds": seconds,
            "left_out": matrix.left_out,
            "control": dataclasses.asdict(control),
        }
        output.emit_json(**output.device_fields(matrix.device), **summary, cases=cases)
    else:
        _report(matrix, outcomes, control)
        updates = sum(outcome.updates for outcome in outcomes)
        speed = (
            f"; {updates:,} bulk updates run and checked, {updates / seconds:,.0f} a second"
            if updates
            else ""
        )
        verdict = output.marked("PASS" if passed else "FAIL", passed)
        click.echo(f"\n{verdict}: {_tally(outcomes)} cases exact in {seconds:.1f} s{speed}")
    return 0 if passed else 1


def _tally(outcomes: list[Outcome]) -> str:
    good = sum(not outcome.problem for outcome in outcomes)
    return output.marked(f"{good}/{len(outcomes)}", good == len(outcomes))


def _tables(outcomes: list[Outcome]) -> None:
    operations: dict[str, list[Outcome]] = {}
    kernels = []
    for outcome in outcomes:
        fields = outcome.case.fields()
        if "workload" in fields:
            kernels.append([fields["workload"], f"{outcome.cores:,}", _tally([outcome])])
        else:
            name = f"{_FORMS.get(fields['form'], 'scalar')} {fields['op']}"
            operations.setdefault(name, []).append(outcome)
    rows, columns = [], []
    for name, group in operations.items():
        columns = list(dict.fromkeys(o.case.fields()["contention"] for o in group))
        tallies = [_tally([o for o in group if o.case.fields()["contention"] == c]) for c in columns]
        rows.append([name, " ".join(dict.fromkeys(o.case.fields()["dtype"] for o in group)), *tallies])
    for header, body in (["operation", "types", *columns], rows), (["kernel", "cores", "exact"], kernels):
        if body:
            click.echo()
            output.table(header, body, right=[*columns, "cores", "exact"])


def _report(matrix: Matrix, outcomes: list[Outcome], control: Control) -> None:
    output.heading(matrix.device)
    _tables(outcomes)
    if matrix.left_out:
        click.echo(f"\nleft out: {matrix.left_out}")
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
        click.echo(f"  rerun: {matrix.command()}")
