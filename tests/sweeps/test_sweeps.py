"""Whole sweeps of the example operator, from the command line and from Python."""

import contextlib
import json
import math
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import gpuasc
from gpuasc.sweeps import trials
from tests.campaign.test_campaigns import spawn, wait_for  # noqa: F401
from tests.conftest import missing
from tests.support.commands import cli
from tests.support.paths import ROOT

pytestmark = pytest.mark.usefixtures("compiler")

FOLDER = ROOT / "examples/scatter_sum"
ARGUMENTS = {"x": "float32[n,8]", "index": "int32[n]:0..10", "rows": 10}
WORDS = "--input=x=float32[n,8]", "--input=index=int32[n]:0..10", "--attr=rows=10"
BUG = "-DIDLE_CORES_LEAVE"


def check(*words, folder=FOLDER):
    result = cli("check", folder, "--json", "--budget=1h", "--ignore=order-dependent", *words)
    return {**json.loads(result.stdout), "exit": result.exit_code}


def sweep(sizes, arguments=ARGUMENTS, **options):
    return gpuasc.sweep(
        FOLDER, arguments, sizes, **{"budget": math.inf, "ignore": ["order-dependent"], **options}
    )


def scatter_sum(x, index, rows):
    y = np.zeros((rows, x.shape[1]))
    np.add.at(y, index, x)
    return y


def test_the_smallest_size_with_an_idle_core_is_found_and_reruns():
    def has_idle_core(rows):
        cores = min(rows // 16, 20)
        return cores > 1 and math.ceil(rows / cores) * (cores - 1) >= rows

    report = check(*WORDS, BUG, "--size=n=250..1000", "--cores=20", "--seed=3")
    (finding,) = report["findings"]
    assert (report["exit"], report["verdict"], finding["rule"]) == (1, "fail", "deadlock")
    assert finding["sizes"] == {"n": next(filter(has_idle_core, range(1000)))} and finding["shown_at"] > 1
    (row,) = report["sweep"]["keys"]
    assert (row["key"], row["blocks"], row["failures"]) == (2, [15, 20], finding["shown_at"])
    assert report["sweep"]["keys_not_reached"] == [1]

    again = json.loads(cli(*shlex.split(finding["rerun"])[1:], "--json").stdout)
    assert again["findings"] == [{**finding, "shown_at": 1}] and again["sweep"]["sizes_run"] == 1


def test_jobs_and_seeds():
    words = *WORDS, BUG, "--size=n=288..290", "--seeds=2"
    report = check(*words)
    assert report == check(*words, "--jobs=2") and report["launches"] == 6 and report["findings"]


def test_a_cluster_names_the_users_own_files(spawn, tmp_path, monkeypatch):  # noqa: F811
    try:
        import distributed  # noqa: F401
    except ImportError:
        missing("Dask")
    monkeypatch.chdir(tmp_path)
    loopback = "--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"
    spawn("distributed.cli.dask_scheduler", *loopback, "--port=0", "--scheduler-file=scheduler.json")

    def announced():
        with contextlib.suppress(OSError, ValueError):
            return json.loads(Path("scheduler.json").read_text())["address"]

    address = wait_for(announced)
    words = *WORDS, BUG, "--size=n=288..290"
    idle = check(*words, f"--scheduler={address}", "--budget=0.5s")
    assert idle["verdict"] == "incomplete" and "no worker" in idle["notes"][-1]
    spawn("distributed.cli.dask_worker", address, *loopback, "--no-nanny", f"--local-directory={tmp_path}")
    assert check(*words, f"--scheduler={address}") == check(*words)


def test_a_reference_gives_the_smallest_wrong_size():
    def wrong_from_22(x, index, rows, n):
        return scatter_sum(x, index, rows) + (n >= 22)

    report = sweep({"n": range(1, 101)}, reference=wrong_from_22, cores=2)
    (finding,) = report.findings
    assert (finding.rule, finding.sizes, finding.buffer) == ("wrong-result", {"n": 22}, "y")
    one, two = report.keys
    assert (one.smallest, one.largest, two.smallest, two.largest) == tuple({"n": n} for n in (1, 31, 32, 100))
    assert "sizes: n=22, the smallest of" in str(report) and str(report).endswith(f"{report.sizes_run} sizes")


def test_arguments_from_a_function_and_from_a_file(tmp_path):
    np.save(tmp_path / "index.npy", np.arange(5, dtype=">i4"))

    def arguments(m):
        return {
            "x": np.ones((5, m), np.float32),
            "index": str(tmp_path / "index.npy"),
            "rows": "m+4",
            "y": "zeros",
        }

    report = sweep({"m": range(4)}, arguments, reference=lambda m: np.arange(m + 4)[:, None].repeat(m, 1) < 5)
    assert (report.verdict, report.sizes_run, report.sizes_refused) == ("pass", 3, 1)
    assert "a row must have 1 to" in report.notes[0]


@pytest.mark.parametrize("options", [{"budget": 1e-9}, {"limit": 10}, {"budget": 1e-9, "seeds": 10**9}])
def test_what_was_not_seen_is_no_pass(options):
    report = sweep({"n": range(20, 24)}, **options)
    assert report.verdict == "incomplete" and report.sizes_run >= 1
    assert ("ran out with" if "budget" in options else "at n=2") in "".join(report.notes)


def test_ctrl_c_keeps_what_was_found(monkeypatch):
    real = trials.Trials._run

    def run(self, op, root, trial):
        if trial.sizes["n"] == 291:
            raise KeyboardInterrupt
        return real(self, op, root, trial)

    monkeypatch.setattr(trials.Trials, "_run", run)
    report = check(*WORDS, BUG, "--size=n=289..292")
    assert (report["exit"], report["verdict"], report["sweep"]["sizes_left_out"]) == (130, "incomplete", 1)
    assert report["findings"][0]["sizes"] == {"n": 289}


def test_a_tiling_that_fails_at_some_sizes_and_a_key_that_cannot_be_built(tmp_path):
    folder = shutil.copytree(FOLDER, tmp_path / "scatter_sum")

    def edit(name, old, new):
        path = folder / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    edit(
        "op_host/scatter_sum_tiling.cpp", "SetBlockDim(cores)", "SetBlockDim(rows / (rows - 30) ? cores : 1)"
    )
    edit("op_kernel/scatter_sum.cpp", "SyncAll();", "NoSuchCall();")
    report = check(*WORDS, "--size=n=28..34", folder=folder)
    (finding,) = report["findings"]
    assert (finding["rule"], finding["sizes"]) == ("bad-tiling", {"n": 30})
    assert "SetBlockDim" in finding["locations"][0]["text"]
    assert report["verdict"] == "incomplete" and "key 2 cannot be built" in report["notes"][0]
    assert (report["sweep"]["sizes_left_out"], report["sweep"]["keys_not_reached"]) == (3, [2])
    assert check(*WORDS, "--size=n=40", folder=folder)["error"]["type"] == "CompileError"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((), "needs --input 'x=float32[...]' --input 'index=int32[...]' --attr rows=..."),
        (WORDS, "x=float32[n,8]: the size n has no value"),
        ((*WORDS, "--size=n=5", "--size=k=1..9"), "no argument uses the size k"),
        ((*WORDS, "--size=n=9..1"), "empty"),
        ((*WORDS, "--size=n=1-9"), "LOW..HIGH"),
        ((*WORDS, "--size=n=1..9999999999"), "limit of 1 GiB"),
        ((*WORDS, "--input=y=float32[1]"), "no input 'y'; use x or index"),
        ((*WORDS, "--attr=rows=3"), "given twice"),
        ((*WORDS, "--output=y"), "NAME=VALUE"),
        ((*WORDS, "--size=n=1..9", "--timeline=t.json"), "one size"),
        ((*WORDS, "--size=n=5", "--jobs=2", "--scheduler=tcp://127.0.0.1:1"), "each worker is one job"),
        ((*WORDS[:2], "--attr=rows=0", "--size=n=1..3"), "all 3 sizes were refused"),
        ((*WORDS[1:], "--input=x=int8[n,8]", "--size=n=5"), "float16"),
        ((*WORDS[1:], "--input=x=none.npy", "--size=n=5"), "cannot read"),
        ((*WORDS[:2], "--attr=rows=ten", "--size=n=5"), "The attribute is of type int, as in rows=1"),
        ((*WORDS, "--size=n=5", "--arch=ascend910b"), "The 910B, A2 and A3 are dav-2201"),
        (("more",), "no further files"),
    ],
)
def test_bad_usage(words, cause):
    report = check(*words)
    assert report["exit"] == 2 and cause in report["error"]["message"]


def test_a_file_takes_no_sizes():
    result = cli("check", ROOT / "examples/tickets.py", "--size=n=1")
    assert result.exit_code == 2 and "--size is for an operator's folder" in result.stderr


@pytest.mark.parametrize("command", ["run", "stress"])
def test_other_commands_say_where_a_folder_goes(command):
    result = cli(command, FOLDER)
    assert result.exit_code == 2
    assert result.stderr.startswith(
        f"error: {FOLDER} is not a file; give an operator's folder to `gpuasc check`"
    )


def test_a_kernels_file_leads_to_its_folder(tmp_path):
    for part in "op_host", "op_kernel":
        (tmp_path / part).mkdir()
    (tmp_path / "op_kernel/k.cpp").write_text("__global__ void k() {}")
    result = cli("check", tmp_path / "op_kernel/k.cpp")
    assert result.exit_code == 2 and result.stderr.endswith(f"give `gpuasc check` the folder {tmp_path}\n")


def test_an_input_can_be_a_path(tmp_path):
    np.save(tmp_path / "x.npy", np.asfortranarray(np.arange(40, dtype=np.float32).reshape(5, 8)))
    report = sweep({"n": 5}, {**ARGUMENTS, "x": tmp_path / "x.npy"}, reference=scatter_sum)
    assert report.verdict == "pass"
