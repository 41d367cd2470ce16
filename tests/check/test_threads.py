"""The rules about SIMT threads: cases with known verdicts, and random programs against an oracle."""

import functools
import re
from collections import Counter

import numpy as np
import pytest

import gpuasc
from gpuasc.bench import checked_operators
from tests.support import thread_programs
from tests.support.findings import said
from tests.support.paths import PROGRAMS

SOURCE = PROGRAMS / "thread_rules.asc"
CASES = re.findall(r"// (\d+) on (\d+): (.*): (.*)", SOURCE.read_text("utf-8"))


@functools.cache
def module(name):
    return gpuasc.load(PROGRAMS / name)


def checked(case, cores, seed=0, **options):
    dev = gpuasc.Device("native", arch="dav-3510", seed=seed)
    gm = dev.zeros(1024, np.int32)
    with dev.check(**options) as report:
        module(SOURCE.name).cases[cores](gm, case)
        gm.numpy()
    return report


@pytest.mark.parametrize(("case", "cores", "title", "expected"), CASES)
def test_a_case_gets_its_verdict_in_any_order(compiler, case, cores, title, expected):
    for seed in range(4):
        report = checked(int(case), int(cores), seed)
        assert (said(report) or "silent") == expected, report


def test_a_finding_names_cores_and_threads(compiler):
    (finding,) = checked(4, 1).findings
    places = finding.as_json()["locations"]
    assert sorted((place["core"], place["thread"]) for place in places) == [(0, 0), (0, 40)]
    assert (finding.buffer, finding.elements) == ("gm", (0, 1)) and "core 0, thread 40" in str(finding)
    (fault,) = checked(29, 1).findings
    assert fault.parties[0].thread == 37


def test_a_narrow_fence_is_shown_with_its_flag(compiler):
    (finding,) = checked(11, 2).findings
    lines = [place["text"] for place in finding.as_json()["locations"]]
    assert "covers only its block" in finding.message
    assert "*flag = 1" in lines[2] and "asc_threadfence_block" in lines[3]


def test_threads_past_the_limit_make_the_check_incomplete(compiler):
    with pytest.warns(UserWarning, match="following the threads.*--limit="):
        assert checked(16, 8, limit=200).verdict == "incomplete"


def test_random_programs_against_the_oracle(compiler):
    outcomes = Counter()
    for seed in range(250):
        program, dev = thread_programs.Program(seed), gpuasc.Device("native", arch="dav-3510", seed=seed)
        table = program.table()
        steps, data, flags = dev.array(table.ravel()), dev.zeros(64, np.int32), dev.zeros(64, np.int32)
        with dev.check() as report:
            module("thread_interpreter.asc").interpret[thread_programs.CORES](steps, data, flags)
        program.take_tickets(steps.numpy().reshape(table.shape))
        races = thread_programs.races(program)

        found = report.findings
        racing = {frozenset((step.core, step.thread) for step in pair) for pair in races}
        for finding in found:
            assert frozenset((p.core, p.thread) for p in finding.parties[:2]) in racing, (seed, report)
        assert bool(found) == bool(races), (seed, races)
        outcomes.update({finding.rule for finding in found} or ["none"])
    assert min(outcomes[name] for name in ("none", "thread-race", "missing-fence", "vf-race")) >= 5, outcomes


def test_the_benchmark_checks_threads_against_a_budget(compiler, monkeypatch):
    monkeypatch.setattr(checked_operators, "in_new_process", lambda *_: None)
    trial = checked_operators.checked_operator_trial(gpuasc.Device("native"), "check_threads", 5000)
    assert trial.problem is None and trial.baselines[-1].call == 60
