"""Throughput against size: a panel for each operation, and a line for each contention."""

from __future__ import annotations

import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from gpuasc.bench.timing import Cell
from gpuasc.errors import BackendUnavailable, Error, UsageError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MARK, _VERSION = "gpuasc bench plot, version", 1
_FORMATS = {".png": "Software", ".svg": "Creator", ".pdf": "Creator"}  # and the metadata that takes the mark
_STYLES = {
    "hot": ("#d55e00", "o", "hot: one address"),
    "skewed": ("#e69f00", "v", "skewed"),
    "bins": ("#009e73", "s", "bins: 1,024 addresses"),
    "spread": ("#0072b2", "^", "spread: an address each"),
    "": ("#333333", "D", "kernel"),
}
_COLUMNS = 4


def check_target(path: str) -> None:
    """Refuses a path that the plot cannot be written to, before any time goes into measuring."""
    target = Path(path)
    if target.suffix.lower() not in _FORMATS:
        raise UsageError(f"--plot: {path} must end in .png, .svg or .pdf")
    if not (target.parent.is_dir() and os.access(target.parent, os.W_OK)):
        raise UsageError(f"--plot: {target.parent} is not a folder that can be written")
    if target.exists() and not (
        target.is_file() and os.access(target, os.R_OK | os.W_OK) and _MARK.encode() in target.read_bytes()
    ):
        raise UsageError(
            f"--plot: {path} exists and is not a plot that gpuasc can replace; choose another name"
        )
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        raise BackendUnavailable('--plot needs matplotlib: pip install "gpuasc[plot]"') from None


def draw(cells: Sequence[Cell], title: str) -> Figure:
    from matplotlib.figure import Figure

    panels: dict[str, list[Cell]] = {}
    for cell in sorted(cells, key=lambda cell: "workload" in cell.case.fields()):
        contention = cell.case.fields().get("contention", "")
        panels.setdefault(str(cell.case).removesuffix(f", {contention}"), []).append(cell)
    columns = min(len(panels), _COLUMNS)
    rows = -(-len(panels) // columns)
    figure = Figure(figsize=(max(8, 3.2 * columns), 1.4 + 2.4 * rows), layout="constrained")
    first = None
    for number, (name, group) in enumerate(panels.items()):
        axes = figure.add_subplot(rows, columns, number + 1, sharey=first)
        first = first or axes
        _panel(axes, name, group)
    lines = {line.get_label(): line for axes in figure.axes for line in axes.lines}
    labels = sorted(map(str, lines), key=lambda label: label.startswith("baseline"))
    figure.legend([lines[it] for it in labels], labels, loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(title, parse_math=False, wrap=True)
    figure.supylabel("million updates a second", fontsize="medium")
    return figure


def _panel(axes: Axes, name: str, cells: list[Cell]) -> None:
    for contention, (colour, marker, label) in _STYLES.items():
        line = [cell for cell in cells if cell.case.fields().get("contention", "") == contention]
        line.sort(key=lambda cell: cell.lanes)
        if line:
            lanes = [cell.lanes for cell in line]
            ours = [cell.lanes / cell.median_s / 1e6 for cell in line]
            axes.plot(lanes, ours, color=colour, marker=marker, markersize=4, label=label)
            theirs = [rate / cell.ratios[0].ratio for rate, cell in zip(ours, line, strict=True)]
            axes.plot(
                lanes,
                theirs,
                ":",
                marker=".",
                color="#999999",
                zorder=1,
                label="baseline, named in each panel",
            )
    axes.set_xscale("log", base=2)
    axes.set_yscale("log")
    sizes = sorted({cell.lanes for cell in cells})
    ticks = sizes[:: -(-len(sizes) // 5)]
    axes.set_xticks(ticks, [f"{size:,}" for size in ticks], fontsize="small")
    axes.set_xlabel("cores" if all(cell.cores == cell.lanes for cell in cells) else "updates")
    axes.set_title(name, fontsize="medium")
    baselines = dict.fromkeys(cell.ratios[0].baseline for cell in cells)
    axes.text(0.97, 0.04, "\n".join(baselines), transform=axes.transAxes, ha="right", size=8, color="#777777")
    axes.grid(alpha=0.25)


def save(figure: Figure, path: str) -> None:
    suffix, image = Path(path).suffix.lower(), io.BytesIO()
    figure.savefig(image, format=suffix[1:], metadata={_FORMATS[suffix]: f"{_MARK} {_VERSION}"})
    try:
        Path(path).write_bytes(image.getvalue())
    except OSError as error:
        raise Error(f"--plot: cannot write {path}: {error.strerror}") from None
