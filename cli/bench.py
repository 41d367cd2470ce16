"""gpuasc bench"""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

import click

import gpuasc
from gpuasc.stress.names import BENCH_CONTENTIONS

from . import options, output

if TYPE_CHECKING:
    from gpuasc.stress.timing import Cell


@click.command(params=[options.contention(BENCH_CONTENTIONS)])
@options.op
@options.dtype
@options.workload
@click.option(
    "--all", "everything", is_flag=True, help="Every op, type and contention, not only the usual ones."
)
@click.option(
    "--cores",
    type=click.IntRange(min=1),
    multiple=True,
    help="Cores, or for tiles elements in all. Repeatable. Default: 4096 and 1048576.",
)
@options.backend
@options.arch
@options.seed
@options.threads
@options.as_json
def bench(
    op: tuple[str, ...],
    dtype: tuple[str, ...],
    contention: tuple[str, ...],
    workload: tuple[str, ...],
    everything: bool,
    cores: tuple[int, ...],
    as_json: bool,
    **device: Any,
) -> None:
    """Verify, then time, each operation beside a baseline."""
    from gpuasc.stress.bench import Bench
    from gpuasc.stress.selection import Selection

    dev = gpuasc.Device(**device)
    benchmark = Bench(dev, cores, Selection(op, dtype, contention, workload), everything)
    cells = [benchmark.measure(*planned) for planned in output.with_progress(benchmark.plan, "timing")]
    if as_json:
        records = [{**dataclasses.asdict(cell), **cell.case.fields()} for cell in cells]
        output.emit_json(
            **output.device_fields(dev), cells=[{k: r[k] for k in r if k != "case"} for r in records]
        )
        return
    output.heading(dev)
    numbers = ["cores", "median ms", "spread", "M/s", "ratio", "target"]
    header = ["case", *numbers[:4], "baseline", "its ms", *numbers[4:]]
    output.table(header, [row for cell in cells for row in _rows(cell)], right=[*numbers, "its ms"])
    targets = [ratio for cell in cells for ratio in cell.ratios if ratio.target is not None]
    met = sum(not ratio.missed for ratio in targets)
    click.echo(
        f"\n{len(cells)} cells verified; {met} of {len(targets)} targets met. A ratio above 1 is faster."
    )


def _rows(cell: Cell) -> list[list[str]]:
    rate = cell.lanes / cell.median_s / 1e6
    ours = [
        str(cell.case),
        f"{cell.cores:,}",
        f"{cell.median_s * 1e3:.3f}",
        f"{cell.spread:.0%}",
        f"{rate:,.1f}",
    ]
    rows = []
    for ratio in cell.ratios:
        verdict = f"{'MISSED' if ratio.missed else 'met'} {ratio.target}"
        target = "" if ratio.target is None else output.marked(verdict, not ratio.missed)
        rows.append(
            [*ours, ratio.baseline, f"{ratio.baseline_median_s * 1e3:.3f}", f"{ratio.ratio:.3g}x", target]
        )
        ours = [""] * len(ours)
    return rows
