"""What a deadlock and other faults say, and the warning of a deadlock between streams."""

import numpy as np
import pytest

import gpuasc
from gpuasc import (
    PIPE_MTE3,
    PIPE_S,
    asc_get_block_idx,
    asc_load_dev,
    asc_sync_inter_arrive,
    asc_sync_inter_wait,
)
from tests.support.findings import check_command
from tests.support.paths import PROGRAMS

PROGRAM = PROGRAMS / "stops.asc"


def line_of(text):
    return next(
        number for number, line in enumerate(PROGRAM.read_text("utf-8").splitlines(), 1) if text in line
    )


def test_a_deadlock_names_the_calls_and_the_cores(compiler):
    (finding,) = check_command(PROGRAM, "--", "deadlock")[1]["findings"]
    assert finding["message"].startswith("it waits in SyncAll,")
    call = "CrossCoreWaitFlag or asc_sync_inter_wait"
    assert finding["notes"] == [
        "Waiting here: cores 0-2, 4.",
        f"Waiting at {PROGRAM}:{line_of('WaitFlag(2)')}, in {call} for flag 2: core 5.",
        f"Waiting at {PROGRAM}:{line_of('while')}, in a loop that polls allocation 1: core 6.",
        "Already out of the kernel: cores 3, 7.",
    ]


@gpuasc.kernel
def stuck(flags):
    if asc_get_block_idx() % 2 == 1:
        return
    while asc_get_block_idx() == 2 and asc_load_dev(flags) == 0:
        pass
    asc_sync_inter_arrive(PIPE_MTE3, 0)
    asc_sync_inter_wait(PIPE_S, 0)


def test_so_does_a_run_on_any_cpu_backend(device):
    dev = device(resident=10)
    if dev.backend == "cuda":
        pytest.skip("a GPU knows a deadlock only as a timeout")
    with pytest.raises(gpuasc.KernelFault) as caught:
        stuck[40](dev.zeros(1, np.int32))
    first, here, there, left, queued = caught.value.message.splitlines()
    assert "it waits in asc_sync_inter_wait" in first and queued.startswith("Only 10 cores")
    assert "in a loop" in there and there.endswith(": core 2.")
    assert here.startswith("Waiting here: cores 0, 4, ") and left.startswith(
        "Already out of the kernel: cores 1, 3, "
    )


def put(out, at):
    out[at] = 1


@gpuasc.kernel
def overruns(out):
    put(out, 0)
    put(out, 9)


def test_a_fault_shows_its_callers(dev):
    with dev.check() as report:
        overruns[1](dev.zeros(1))
    (party,) = report.findings[0].parties
    assert [caller.line for caller in party.callers] == [party.location.line + 6]
    if dev.backend == "numpy":  # outside a check, compiled calls of a Python helper share one text
        with pytest.raises(gpuasc.KernelFault, match=f"Called from .*py:{party.callers[0].line}"):
            overruns[1](dev.zeros(1))


def test_so_does_a_fault_in_cpp(compiler):
    (finding,) = check_command(PROGRAM, "--", "overrun")[1]["findings"]
    (place,) = finding["locations"]
    assert [place["line"], *(caller["line"] for caller in place["callers"])] == [
        line_of(text) for text in ("void put(", "void put_far(", "if (overruns)")
    ]


@pytest.mark.parametrize("which", ["two streams", "other stream waited for"])
def test_barriers_on_streams_that_may_overlap(compiler, which):
    status, report = check_command(PROGRAM, "--", which)
    (finding,) = report["findings"]
    assert (status, finding["rule"], finding["severity"]) == (0, "deadlock", "warning")
    assert [place["line"] for place in finding["locations"]] == [
        line_of(text) for text in ("if (really)", "else meets<<<", "first>>>(true)")
    ]


@pytest.mark.parametrize(
    "which", ["stream waited for", "device waited for", "one stream", "one barrier", "batch"]
)
def test_barriers_that_cannot_overlap(compiler, which):
    assert check_command("--strict", PROGRAM, "--", which)[0] == 0
