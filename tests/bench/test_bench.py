"""gpuasc bench: --plot, --compare, --peers and the checker's cells."""

import functools
import json
import sys
from pathlib import Path

import numpy as np
import pytest

import gpuasc
from gpuasc.bench import checker_cells, peers, plot, timing
from gpuasc.spec.dtypes import INT32
from gpuasc.stress.cases import Case
from tests.conftest import missing
from tests.support.commands import cli

SMALL = "bench", "--backend=numpy", "--op=add", "--dtype=int32", "--contention=hot", "--cores=64"


@pytest.fixture(autouse=True)
def _in_a_folder_with_few_samples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(timing, "_MOST_SAMPLES", 5)


@pytest.fixture
def matplotlib():
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        missing("matplotlib")


def test_compare_marks_only_changes_beyond_the_noise(monkeypatch):
    monkeypatch.setattr(timing, "seconds", lambda dev, call: 0.004)
    report = json.loads(cli(*SMALL, "--json").stdout)
    for cell, median in zip(report["cells"], (0.001, 0.0044, 0.008), strict=True):
        cell["median_s"] = median
    Path("old.json").write_text(json.dumps({**report, "hardware": "an abacus"}))
    cells = json.loads(cli(*SMALL, "--cores=2048", "--compare=old.json", "--json").stdout)["cells"]
    changes = [cell["change"] and (cell["change"]["ratio"], cell["change"]["verdict"]) for cell in cells]
    assert changes == [(0.25, "slower"), (pytest.approx(1.1), "same"), (2, "faster"), None, None, None]
    text = cli(*SMALL, "--compare=old.json").stdout
    assert "0.25x  SLOWER" in text and "1 slower, 1 faster, 1 within" in text and "an abacus" in text


def test_the_plot_shows_each_cells_throughput(matplotlib):
    def cell(contention, lanes, seconds):
        ratios = [timing.Ratio("them", seconds / 2, 0.5, None)]
        return timing.Cell(Case("old", "add", INT32, contention), lanes, lanes, seconds, 0, 5, ratios)

    (axes,) = plot.draw(
        [cell("hot", 10**6, 0.5), cell("hot", 1000, 0.001), cell("spread", 1000, 1e-4)], ""
    ).axes
    drawn = [(line.get_label().split()[0], line.get_xydata().round(6).tolist()) for line in axes.lines]
    assert drawn[:3] == [
        ("hot:", [[1000, 1], [10**6, 2]]), ("baseline,", [[1000, 2], [10**6, 4]]), ("spread:", [[1000, 10]]),
    ]  # fmt: skip


@pytest.mark.parametrize(("name", "start"), [("a.png", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")])
def test_a_plot_may_replace_only_a_plot(matplotlib, name, start):
    assert cli("bench", "--backend=numpy", "--workload=histogram", "--cores=8", "--plot", name).exit_code == 0
    assert Path(name).read_bytes().startswith(start)
    plot.check_target(name)
    Path(name).write_bytes(start)
    assert "not a plot" in cli(*SMALL, "--plot", name).stderr and Path(name).read_bytes() == start


def test_the_checker_is_timed_against_less_work_and_its_memory_measured():
    ballast = np.ones(400 << 20, np.uint8)  # ours must not count
    arguments = "bench", "--backend=numpy", "--workload=check_signals", "--cores=2560", "--json"
    (cell,) = json.loads(cli(*arguments).stdout)["cells"]
    unchecked, budget, tenth = cell["ratios"]
    assert (cell["cores"], cell["lanes"]) == (64, 2560) and 10 << 20 < cell["peak_bytes"] < ballast.nbytes
    assert budget["target"] == 1 and budget["baseline_median_s"] >= 10 and unchecked["target"] is None
    assert tenth["ratio"] == pytest.approx(10 * tenth["baseline_median_s"] / cell["median_s"])


@pytest.mark.parametrize("name", checker_cells.CHECKS)
def test_the_checkers_kernels_are_clean_and_fully_traced(monkeypatch, name):
    monkeypatch.setattr(checker_cells, "in_new_process", lambda *_: None)
    assert checker_cells.check_trial(gpuasc.Device("numpy"), name, 1024).problem is None


@pytest.mark.filterwarnings("ignore:the check is incomplete")
def test_a_check_that_gave_up_is_not_timed(monkeypatch):
    monkeypatch.setattr(gpuasc.Device, "check", functools.partialmethod(gpuasc.Device.check, limit=100))
    result = cli("bench", "--backend=numpy", "--workload=check_counter")
    assert result.exit_code == 1 and "not timed" in result.stderr and "incomplete" in result.stderr


def test_peers_are_verified_and_their_wins_reported(monkeypatch):
    """The real ones are too large for CI. These take their place in the table."""

    def right(module, work):
        return None if work.old is not None else lambda: module.add.at(work.gm, work.index, work.value)

    table = {
        "right": ("numpy", "numpy", right),
        "idle": ("numpy", "numpy", lambda module, work: lambda: None),
        "broken": ("numpy", "numpy", lambda module, work: 1 / 0),
        "absent": ("no-such-package", "nothing", None),
    }
    monkeypatch.setattr(peers, "PEERS", table)
    monkeypatch.setattr(timing, "seconds", lambda dev, call: 0.001 if "right" in repr(call) else 0.004)
    text = cli(*SMALL, "--peers").stdout
    assert ["right", np.__version__, "0", "2", "0.25x", "0.25x"] in [
        line.split() for line in text.splitlines()
    ]
    assert (
        text.count("idle is wrong") == text.count("broken fails") == 3 and "absent is not installed" in text
    )
    monkeypatch.setattr(peers, "PEERS", {"absent": table["absent"]})
    assert "--peers found none" in cli(*SMALL, "--peers").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--compare=nothing", "cannot read nothing"),
        ("--compare=stress.json", "not the output of gpuasc bench"),
        ("--compare=future.json", "has version 2"),
        ("--compare=empty.json", "none of these cases"),
        ("--plot=a.gif", "must end in .png"),
        ("--plot=nowhere/a.png", "nowhere is not a folder"),
        ("--plot=a.png", "gpuasc[plot]"),
        ("--plot=a.png --workload=launch", "only one size"),
        ("--peers --op=xor", "these options have none"),
    ],
)
def test_bad_usage_is_refused_before_any_timing(monkeypatch, arguments, message):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    Path("stress.json").write_text('{"version": 1, "cases": []}')
    Path("future.json").write_text('{"version": 2}')
    Path("empty.json").write_text('{"version": 1, "backend": "", "hardware": "", "cells": []}')
    result = cli("bench", "--backend=numpy", *arguments.split())
    assert result.exit_code == 2 and message in result.stderr and "timing" not in result.stderr
