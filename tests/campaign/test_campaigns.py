"""gpuasc stress over many seeds, on this machine and on a Dask cluster."""

import contextlib
import fcntl
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from gpuasc.backends.numpy.backend import NumpyBackend
from gpuasc.campaign import program_files
from tests.cli.test_commands import lost_update
from tests.conftest import missing
from tests.support.commands import cli
from tests.support.paths import DATA, ROOT

ENVIRONMENT = {"PYTHONPATH": str(ROOT)}
# Which of three cores comes first decides the outcome, and the third fails. Needs no compiler.
SCRIPT = """
import os, sys, time
import gpuasc
dev = gpuasc.Device()
{}
first = dev.atomic("add", dev.zeros(1, "int32"), [0, 0, 0], 1).numpy().argmin()
print("first", first)
assert first != 2
"""


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def script(line=""):
    Path("race.py").write_text(SCRIPT.format(line))
    return "race.py", "--backend=numpy"


def stress(*arguments):
    result = cli("stress", "--json", *arguments)
    return {**json.loads(result.stdout), "exit": result.exit_code}


def seeds_in(path):
    return [json.loads(line)["seed"] for line in Path(path).read_text().splitlines()[1:]]


def wait_for(condition):
    for _ in range(6000):
        if found := condition():
            return found
        time.sleep(0.02)
    pytest.fail("it never happened")


def is_gone(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    return True


@pytest.fixture
def spawn():
    started = []

    def start(*words, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, **options}
        environment = {**os.environ, **ENVIRONMENT}
        command = [sys.executable, "-m", *map(str, words)]
        started.append(subprocess.Popen(command, env=environment, start_new_session=True, **options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def test_pct_finds_a_scripts_bug_and_the_command_replays_it(compiler):
    report = stress(ROOT / "examples/late_setup.py", "--seeds=6", "--seed=12")
    failure, success = report["outcomes"]
    assert (report["exit"], report["version"], report["repeats"]) == (1, 1, True)
    assert list(failure["schedules"]) == ["pct"] and success["schedules"]["random"] == 3
    assert sorted(failure["seeds"] + success["seeds"]) == list(range(12, 18))
    assert failure["replay"].replace(f"{ROOT}/", "") in (ROOT / "docs/campaigns.md").read_text()
    for outcome in failure, success:
        again = cli(*shlex.split(outcome["replay"])[1:])
        assert (again.exit_code, again.stdout) == (outcome["status"], outcome["stdout"])


def test_a_programs_outcomes_replay_through_a_shell(compiler):
    word = "[red]it's $HOME\n\x1b[2J"
    arguments = ROOT / "tests/programs/lost_update.asc", "-DSTEP=(2 + 3)", "--seeds=6", "--", word
    result = cli("stress", *arguments)
    lines = result.stdout.splitlines()
    assert [line[:4] for line in lines if "exit status" in line] == ["FAIL", "pass"]
    assert "  | [red]it's $HOME" in lines and "  | \\x1b[2J 5" in lines and result.exit_code == 1
    command = next(line for line in lines if "replay" in line).replace("replay:", f"{sys.executable} -m")
    again = subprocess.run(["bash", "-c", command], env={**os.environ, **ENVIRONMENT}, capture_output=True)
    assert (again.returncode, again.stdout.decode()) == (3, f"{word} 5\n")


def test_each_run_starts_afresh_and_any_ending_is_an_outcome():
    ending = "[os._exit, lambda _: os.kill(os.getpid(), 9), time.sleep, str][dev.seed](77)"
    report = stress(
        *script(f"assert not hasattr(os, 'used'); os.used = sys.stdin.read(); {ending}; sys.exit()"),
        *("--seeds=4", "--timeout=2"),
    )
    assert [(it["seeds"], it["status"]) for it in report["outcomes"]] == [
        ([0], 77), ([1], 137), ([2], 124), ([3], 0),
    ]  # fmt: skip
    assert "--timeout=2" in report["outcomes"][2]["replay"]


def test_output_that_no_seed_fixes_is_pointed_out():
    result = cli("stress", *script("import numpy; print(numpy.random.rand()); sys.exit()"), "--seeds=6")
    assert "replays are not exact" in result.stdout and "2 more passing outcomes in 2 runs" in result.stdout


def test_built_in_cases_fail_with_a_replay(monkeypatch):
    monkeypatch.setattr(NumpyBackend, "atomic", lost_update)
    report = stress("--backend=numpy", "--op=xor", "--op=sub", "--contention=hot", "--cores=9", "--seeds=2")
    assert (report["exit"], report["failures"]) == (1, 2)
    outcome = report["outcomes"][-1]
    again = cli(*shlex.split(outcome["replay"])[1:]).stdout
    assert "--seed=1" in outcome["replay"] and all(line in again for line in outcome["stdout"].splitlines())


def test_duration_ends_a_campaign():
    report = stress("--backend=numpy", "--op=inc", "--cores=9", "--duration=0.001m", "--jobs=2")
    assert report["passed"] and report["outcomes"][0]["seeds"] == list(range(report["runs"]))


def test_out_resumes_after_a_torn_line():
    arguments = *script("print(dev.seed, file=open('ran', 'a'))"), "--out=log"
    whole = stress(*arguments, "--seeds=6")
    lines = Path("log").read_bytes().splitlines(keepends=True)
    Path("log").write_bytes(b"".join([*lines[:2], *lines[3:5], lines[5][:40]]))
    Path("ran").unlink()
    resumed = stress(*arguments, "--seeds=6")
    assert resumed["outcomes"] == whole["outcomes"] and resumed["resumed"] == 3
    assert Path("ran").read_text().split()[:-1] == [
        "1",
        "4",
        "5",
    ]  # the last is the check that a seed repeats
    assert seeds_in("log") == [0, 2, 3, 1, 4, 5] and json.loads(lines[0])["version"] == 1
    assert stress(*arguments, "--seeds=2", "--seed=3")["resumed"] == 2


def test_out_never_changes_a_file_that_is_not_its_own():
    arguments = *script("import helper"), "--seeds=1", "--out=log"
    Path("helper.py").write_text("")
    stress(*arguments)
    good = Path("log").read_bytes()

    def refusal(contents, *more):
        Path("log").write_bytes(contents)
        report = stress(*arguments, *more)
        assert report["exit"] == 2 and Path("log").read_bytes() == contents
        return report["error"]["message"]

    for contents in b"my notes", b"[1]\n", b'{"version": 1}\n', b"\xff\n":
        assert "not a campaign's file" in refusal(contents)
    assert "has version 2" in refusal(good.replace(b'"version": 1', b'"version": 2'))
    assert "line 2 of log is damaged" in refusal(good.replace(b'"seed": 0', b'"seed": "0"') + b"torn")
    assert 'arch was "generic", and is now "dav-3510"' in refusal(good + b"torn", "--arch=dav-3510")
    with open("log") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert "another campaign" in refusal(good)
    Path("helper.py").write_text("# edited")
    assert "helper.py has changed" in refusal(good)


@pytest.fixture
def released_journal():
    for name in "counter.py", "campaign.jsonl":
        shutil.copy(DATA / "released-0.1.0" / name, name)
    return Path("campaign.jsonl").read_bytes()


def test_a_released_journal_keeps_every_line_and_goes_on(released_journal, compiler):
    arguments = "counter.py", "--out=campaign.jsonl", "--seeds=8"
    report = stress(*arguments)
    assert (report["exit"], report["resumed"], report["runs"]) == (0, 6, 8)
    assert report["other_builds"] == {"0.1.0 (runtime 713f9de2)": [0, 1, 2, 3, 4, 5]}
    (outcome,) = report["outcomes"]
    assert "--seed=6" in outcome["replay"]  # the lowest that this build ran
    assert Path("campaign.jsonl").read_bytes().startswith(released_journal)
    assert seeds_in("campaign.jsonl") == list(range(8))
    assert "(runtime 713f9de2), ran seeds 0 to 5; they may not replay" in cli("stress", *arguments).stdout


def test_the_journal_of_a_changed_program_is_refused_but_shown(released_journal):
    Path("counter.py").write_text("# edited")
    message = stress("counter.py", "--out=campaign.jsonl")["error"]["message"]
    assert "counter.py has changed" in message and "gpuasc stress --show campaign.jsonl" in message
    Path("counter.py").unlink()
    Path("campaign.jsonl").write_bytes(released_journal + b'{"seed": 6, "sch')
    shown = cli("stress", "--show=campaign.jsonl")
    assert shown.exit_code == 0 and "6 runs (3 random, 3 pct)" in shown.stdout and "  | [8]" in shown.stdout
    assert "replay (from another build): gpuasc run counter.py --backend=native" in shown.stdout
    assert Path("campaign.jsonl").read_bytes().endswith(b'"sch')


def test_show_gives_the_report_of_the_campaign():
    for arguments in script(), ("--backend=numpy", "--op=inc", "--cores=9"):
        Path("log").unlink(missing_ok=True)
        ran, shown = stress(*arguments, "--seeds=4", "--out=log"), stress("--show=log")
        assert [shown[key] for key in ("outcomes", "exit", "program")] == [
            ran[key] for key in ("outcomes", "exit", "program")
        ]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text + b"\n",
        lambda text: text + b"  \r\n\n",
        lambda text: text.rstrip(),
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text,
    ],
)
def test_a_journal_that_an_editor_has_saved_loses_nothing(saved):
    arguments = "--backend=numpy", "--op=inc", "--cores=9", "--out=log"
    stress(*arguments, "--seeds=2")
    Path("log").write_bytes(saved(Path("log").read_bytes()))
    assert stress(*arguments, "--seeds=3")["resumed"] == 2
    assert stress("--show=log")["outcomes"][0]["seeds"] == [0, 1, 2]


def test_the_seed_of_a_killed_job_runs_again():
    kill = "if dev.seed == 1 and not os.path.exists('pid'): print(os.getpid(), file=open('pid', 'w'), flush=True); "
    arguments = *script(kill + "os.kill(os.getppid(), 9); time.sleep(600)"), "--seeds=4", "--jobs=2"
    first = stress(*arguments)
    wait_for(lambda: is_gone(int(Path("pid").read_text())))
    assert first["runs"] == 4 and first["outcomes"] == stress(*arguments)["outcomes"]


def test_a_seed_that_always_kills_its_job_ends_the_campaign_with_a_report():
    arguments = script("dev.seed == 1 and (os.kill(os.getppid(), 9), time.sleep(600)); sys.exit()")
    result = cli("stress", *arguments, "--seeds=3")
    assert result.exit_code == 3 and "INCOMPLETE: 0 of 1 run failed" in result.stdout
    assert "seed 1 ended with status -9, 3 times over" in result.stdout


def test_the_header_names_the_arch_that_the_script_chose():
    Path("own.py").write_text("import gpuasc; gpuasc.Device(arch='dav-2201')")
    assert cli("stress", "own.py", "--backend=numpy", "--seeds=1").stdout.startswith(
        "own.py, arch dav-2201\n"
    )


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_campaign_keeps_its_results_and_leaves_no_process(spawn, stop):
    arguments = script("if dev.seed == 3: os.mkdir(f'pid-{os.getpid()}'); time.sleep(600)")
    campaign = spawn("gpuasc", "stress", *arguments, "--out=log", "--json")
    (marker,) = wait_for(lambda: list(Path().glob("pid-*")))
    os.killpg(campaign.pid, stop)
    printed, _ = campaign.communicate()
    wait_for(lambda: is_gone(marker.name[4:]))
    assert seeds_in("log") == [0, 1, 2]
    if stop == signal.SIGINT:
        report = json.loads(printed)
        assert (campaign.returncode, report["runs"], report["interrupted"]) == (130, 3, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("race.py --op=add", "--op is for the built-in cases"),
        ("race.py --cores=4096", "--cores is for the built-in cases"),
        ("-DX --seeds=2", "-D needs a FILE"),
        ("--schedule=both", "needs --seeds"),
        ("--schedule=both --seeds=1", 'pct schedule needs backend "native"'),
        ("--seeds=2 --op=mul", "no case has op 'mul'"),
        ("--duration=soon", "not a time"),
        ("--duration=0", "not a time"),
        ("--jobs=2 --scheduler=x", "each worker is one job"),
        ("--scheduler=", "needs an address"),
        ("--show=log", "--backend cannot go with --show"),
        ("--out=.", "not a regular file"),
        ("--out=nowhere/log", "cannot write nowhere/log"),
        ("race.py --out=race.py", "the program's own files"),
        ("race.py --send=nothing --out=log", "nothing does not exist"),
        ("race.py --send=idle.py", "without --scheduler"),
        ("nothing.asc", "nothing.asc is not a file"),
        ("race.py -DX", "-D and -I are for Ascend C"),
        ("idle.py", "opened no gpuasc.Device"),
        ("broken.py", "broken.py:1: "),
    ],
)
def test_bad_usage(arguments, message):
    script()
    Path("idle.py").write_text("print(1)")
    Path("broken.py").write_text("print(")
    result = cli("stress", *arguments.split(), "--backend=numpy")
    assert result.exit_code == 2 and message in result.stderr and not result.stdout


def test_a_missing_dask_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "gpuasc.campaign.cluster", raising=False)
    assert "gpuasc[dask]" in stress("--scheduler=anywhere")["error"]["message"]


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def test_a_programs_files_are_found():
    needed = {
        "app/main.py": "import numpy, near\nfrom pack.inner import part\nload('k.asc', include_dirs=[here / 'own'])",
        "app/own/c.h": "",
        "app/near.py": "import main",
        "app/pack/__init__.py": "",
        "app/pack/inner/part.py": "from .. import cousin",
        "app/pack/cousin.py": "not Python",
        "app/k.asc": '#include "../common/a.inc"\n#include <cstdio>\n#include <c.h>',
        "common/a.inc": "# include <b.h>",
        "headers/b.h": "#include NAME",
        "headers/named.h": "",
        "data/deep/input.bin": "",
    }
    write({**needed, "app/unused.py": "", "headers/unused.h": ""})
    found = program_files.gather("app/main.py", ["headers"], '"named.h"', ["data"])
    assert {os.path.relpath(path): data.decode() for path, data in found.items()} == needed


def test_a_cluster_that_loses_a_worker_gives_the_local_results(spawn, compiler, tmp_path):
    try:
        import distributed  # noqa: F401
    except ImportError:
        missing("Dask")
    loopback = "--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"
    spawn("distributed.cli.dask_scheduler", *loopback, "--port=0", "--scheduler-file=scheduler.json")

    def announced():
        with contextlib.suppress(OSError, ValueError):
            return json.loads(Path("scheduler.json").read_text())["address"]

    address = wait_for(announced)

    def worker():
        options = "--no-nanny", "--nthreads=1", f"--local-directory={tmp_path / 'worker'}"
        return spawn("distributed.cli.dask_worker", address, *loopback, *options)

    # The first run of seed 3 stalls. The files are then deleted, so the second worker has only what it is sent.
    stall = f"mark = {str(tmp_path / 'stalled')!r}\nif dev.seed == 3 and not os.path.exists(mark):"
    stall += " open(mark, 'w').write(str(os.getpid())); time.sleep(600)"
    files = {"app/race.py": SCRIPT.format(f"import helper\n{stall}"), "app/helper.py": "print('helped')"}
    write(files)
    arguments = tmp_path / "app/race.py", "--backend=numpy", "--seeds=8"
    idle = spawn("gpuasc", "stress", *arguments, f"--scheduler={address}", "--duration=0.1s")
    assert idle.wait(60) == 1  # with no worker, the time runs out all the same
    doomed = worker()
    campaign = spawn("gpuasc", "stress", *arguments, f"--scheduler={address}", "--out=log", "--json")
    stalled = wait_for(lambda: Path("stalled").exists() and Path("stalled").read_text())
    for name in files:
        Path(name).unlink()
    doomed.kill()
    worker()
    remote = json.loads(campaign.communicate(timeout=120)[0])
    write(files)
    assert remote["outcomes"] == stress(*arguments, "--jobs=2")["outcomes"] and remote["failures"] > 0
    assert sorted(seeds_in("log")) == list(range(8))
    wait_for(lambda: is_gone(stalled))

    program = ROOT / "tests/programs/lost_update.asc", "-DSTEP=(2 + 3)", "--seeds=6"
    assert stress(*program, f"--scheduler={address}")["outcomes"] == stress(*program)["outcomes"]
