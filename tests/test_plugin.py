"""The pytest plugin, as a user's project meets it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
TESTS = """
import numpy as np
import pytest
import gpuasc
from gpuasc.examples import rules, tickets


@pytest.fixture
def prepared(asc_device):
    rules.run(asc_device, "atomic-left-on", False)


SHARED = gpuasc.Device()


def test_shared_device():
    rules.run(SHARED, "pipe-race", False)

def test_expects_a_fault():
    with pytest.raises(gpuasc.KernelFault):
        rules.run(SHARED, "misaligned", False)

def test_clean(asc_device):
    tickets.run(asc_device, 64)

def test_hidden_bug(asc_device):
    rules.run(asc_device, "pipe-race", False)

def test_bug_in_a_fixture(prepared):
    pass

def test_own_device():
    rules.run(gpuasc.Device(), "data-race", False)

def test_warning(asc_device):
    rules.run(asc_device, "overflow", False)

def test_expects_a_finding(asc_device):
    with asc_device.check() as report:
        rules.run(asc_device, "pipe-race", False)
    assert report.verdict == "fail"

def test_one_seed(asc_device):
    assert asc_device.seed != 2 or asc_device.arch != "dav-3510"
"""


@pytest.fixture
def run(tmp_path):
    def run(*options, tests=TESTS):
        (tmp_path / "test_mine.py").write_text(tests)
        plugins = ["-p", "gpuasc.pytest_plugin", "-p", "no:cacheprovider"]
        done = subprocess.run(
            [sys.executable, "-m", "pytest", *plugins, "-v", *options],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
            capture_output=True,
            text=True,
        )
        outcomes = dict(re.findall(r"^test_mine.py::(\S+) (PASSED|FAILED|ERROR)", done.stdout, re.M))
        return done.returncode, outcomes, done.stdout + done.stderr

    return run


def test_the_check_fails_tests_that_pass_without_it(run):
    status, outcomes, _ = run()
    assert (status, len(outcomes), set(outcomes.values())) == (0, 9, {"PASSED"})
    status, outcomes, text = run("--asc-check", "-W", "error")
    failed = {"test_hidden_bug", "test_bug_in_a_fixture", "test_own_device", "test_shared_device"}
    assert outcomes == {name: "FAILED" if name in failed else "PASSED" for name in outcomes} and status == 1
    assert "error[pipe-race]" in text and "warning[overflow]" in text and "--asc-seed 0 --asc-check" in text


def test_a_matrix_and_the_rerun_of_its_failure(run, compiler):
    matrix = "--asc-backend numpy --asc-backend native --asc-arch generic,dav-3510 --asc-seeds 3 -k one_seed"
    _, outcomes, text = run(*matrix.split())
    assert len(outcomes) == 12
    assert [name for name in outcomes if outcomes[name] == "FAILED"] == [
        "test_one_seed[numpy-dav-3510-seed2]",
        "test_one_seed[native-dav-3510-seed2]",
    ]
    rerun = re.search(r"seed 2; rerun with (.*)", text)[1]
    assert run(*rerun.split(), "-k", "one_seed")[1] == {"test_one_seed": "FAILED"}


@pytest.mark.parametrize(
    ("option", "said"), [("--asc-backend=tpu", "unknown backend 'tpu'"), ("--asc-seeds=0", "at least 1")]
)
def test_a_bad_option_stops_the_run(run, option, said):
    status, outcomes, text = run(option)
    assert (status, outcomes) == (4, {}) and said in text


def test_a_bug_in_a_teardown_is_not_lost(run):
    tests = TESTS.replace("(asc_device):\n    rules", "(asc_device):\n    yield\n    rules", 1)
    status, outcomes, text = run("--asc-check", "-k", "fixture", tests=tests)
    assert (status, outcomes) == (1, {"test_bug_in_a_fixture": "ERROR"}) and "atomic-left-on" in text


def test_unused_it_imports_no_numpy(run):
    tests = (
        "import sys\ndef test_light():\n    assert 'gpuasc' in sys.modules and 'numpy' not in sys.modules\n"
    )
    assert run("--asc-check", "--asc-seeds=3", tests=tests)[1] == {"test_light": "PASSED"}
