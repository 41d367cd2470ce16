"""gpuasc bench"""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

import click

import gpuasc
from gpuasc.stress.names import BENCH_CONTENTIONS

from . import options, output

if TYPE_CHECKING:
    from gpuasc.bench.compare import Earlier
    from gpuasc.bench.peers import Peers
    from gpuasc.bench.timing import Cell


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
@click.option("--plot", metavar="PATH", help="Draw throughput against cores, as .png, .svg or .pdf.")
@click.option("--compare", metavar="OLD.json", help="Compare with the --json output of an earlier run.")
@click.option("--peers", is_flag=True, help="Time torch, Warp and Numba's simulator too, where installed.")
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
    plot: str | None,
    compare: str | None,
    peers: bool,
    as_json: bool,
    **device: Any,
) -> None:
    """Verify, then time, each operation beside a baseline."""
    from gpuasc.bench import plot as plotting
    from gpuasc.bench.cells import Bench
    from gpuasc.bench.compare import Earlier
    from gpuasc.stress.selection import Selection

    dev, selection = gpuasc.Device(**device), Selection(op, dtype, contention, workload)
    benchmark = Bench(dev, cores, selection, everything, curves=plot is not None, peers=peers)
    earlier = None if compare is None else Earlier(compare)
    if earlier:
        earlier.require_any(case for case, _ in benchmark.plan)
    if plot is not None:
        plotting.check_target(plot)
    cells = [benchmark.measure(*planned) for planned in output.with_progress(benchmark.plan, "timing")]
    machine = f"{dev.backend} on {output.hardware_of(dev)}"
    if plot is not None:
        plotting.save(plotting.draw(cells, f"gpuasc: {machine}"), plot)
    if as_json:
        more: dict[str, Any] = {"compared_with": earlier.machine} if earlier else {}
        if benchmark.peers:
            more["peers"] = {"versions": benchmark.peers.versions, "notes": benchmark.peers.notes}
        output.emit_json(**output.device_fields(dev), **more, cells=[_record(it, earlier) for it in cells])
        return
    output.heading(dev)
    _table(cells)
    if benchmark.peers:
        _standings(cells, benchmark.peers)
    if earlier:
        _changes(cells, earlier, machine)


def _record(cell: Cell, earlier: Earlier | None) -> dict[str, Any]:
    record = {**dataclasses.asdict(cell), **cell.case.fields()}
    del record["case"]
    if earlier:
        change = earlier.change(cell)
        record["change"] = change and dataclasses.asdict(change)
    return record


def _table(cells: list[Cell]) -> None:
    numbers = ["cores", "median ms", "spread", "M/s", "ratio", "target"]
    header = ["case", *numbers[:4], "baseline", "its ms", *numbers[4:]]
    output.table(header, [row for cell in cells for row in _rows(cell)], right=[*numbers, "its ms"])
    targets = [not ratio.missed for cell in cells for ratio in cell.ratios if ratio.target is not None]
    targets += [cell.fits for cell in cells if cell.peak_bytes]
    met = sum(targets)
    click.echo(
        f"\n{len(cells)} cells verified; {met} of {len(targets)} targets met. A ratio above 1 is faster."
    )


def _times(ratio: float) -> str:
    return f"{ratio:.3g}x" if ratio < 100 else f"{ratio:,.0f}x"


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
            [*ours, ratio.baseline, f"{ratio.baseline_median_s * 1e3:.3f}", _times(ratio.ratio), target]
        )
        ours = [""] * len(ours)
    if cell.peak_bytes:
        target = output.marked(f"{'met' if cell.fits else 'MISSED'} 1 GiB", cell.fits)
        rows.append([*ours, f"peak memory {cell.peak_bytes >> 20:,} MiB", "", "", target])
    return rows


def _standings(cells: list[Cell], peers: Peers) -> None:
    rows = []
    for name, version in peers.versions.items():
        ratios = [ratio.ratio for cell in cells for ratio in cell.ratios if ratio.baseline == name]
        lost = sum(ratio < 1 for ratio in ratios)
        extremes = [_times(min(ratios)), _times(max(ratios))] if ratios else ["", ""]
        rows.append([name, version, str(len(ratios) - lost), output.marked(str(lost), not lost), *extremes])
    numbers = ["gpuasc faster", "gpuasc slower", "worst", "best"]
    click.echo()
    output.table(["peer", "version", *numbers], rows, right=numbers)
    for note in peers.notes:
        click.echo(f"note: {output.printable(note)}")


def _changes(cells: list[Cell], earlier: Earlier, machine: str) -> None:
    pairs = [(cell, change) for cell in cells if (change := earlier.change(cell))]
    rows = [
        [
            str(cell.case),
            f"{cell.cores:,}",
            f"{change.old_median_s * 1e3:.3f}",
            f"{cell.median_s * 1e3:.3f}",
            _times(change.ratio),
            {"slower": output.marked("SLOWER", False), "faster": "faster"}.get(change.verdict, ""),
        ]
        for cell, change in sorted(pairs, key=lambda pair: pair[1].ratio)
    ]
    if rows:
        numbers = ["cores", "old ms", "new ms", "ratio"]
        click.echo()
        output.table(["case", *numbers, ""], rows, right=numbers)
    verdicts = [change.verdict for _, change in pairs]
    click.echo(
        f"\nagainst {output.printable(earlier.path)}: {verdicts.count('slower')} slower, "
        f"{verdicts.count('faster')} faster, {verdicts.count('same')} within the noise, "
        f"{len(cells) - len(pairs)} not there at this size"
    )
    if earlier.machine != machine:
        click.echo(f"note: that run was of {output.printable(earlier.machine)}")
