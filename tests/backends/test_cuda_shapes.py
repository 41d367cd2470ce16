"""A thread or a block for each core, and the UB that each is given."""

import functools
import warnings

import numpy as np
import pytest

import gpuasc
from gpuasc.backends.cuda import launcher
from gpuasc.backends.cuda.shape import THREAD_PER_CORE, Shape, choose_shape
from tests.support.kernels import define
from tests.support.paths import PROGRAMS


def h100(shape):
    return 132 * min(32, 1024 // (shape.cores * shape.threads_per_core)) * shape.cores


@pytest.mark.parametrize(
    ("cores", "ub_used", "options", "shape"),
    [
        (48, 100_000, {}, Shape(1, 1024)),
        (256, 100_000, {}, Shape(1, 512)),
        (48, 4096, {}, Shape(1, 128)),
        (48, 64, {}, THREAD_PER_CORE),
        (48, 64, {"may_grow": True}, Shape(1, 256)),
        (48, None, {"may_grow": True}, Shape(1, 1024)),
        (65_536, None, {"may_grow": True}, THREAD_PER_CORE),
        (65_536, 1024, {"may_grow": True}, THREAD_PER_CORE),
        (65_536, 32_768, {}, Shape(1, 128)),
        (65_536, 32_768, {"waits": True}, THREAD_PER_CORE),
        (2000, 32_768, {"waits": True}, Shape(1, 64)),
        (48, 100_000, {"prefer": "thread"}, THREAD_PER_CORE),
        (65_536, 32, {"prefer": "block"}, Shape(1, 64)),
        (65_536, 32, {"prefer": "block", "waits": True}, THREAD_PER_CORE),
    ],
)
def test_the_choice_follows_ub_and_the_number_of_cores(cores, ub_used, options, shape):
    assert choose_shape(cores, ub_used, h100, **options) == shape


def test_a_bad_preference_is_refused(cupy, monkeypatch):
    monkeypatch.setenv("GPUASC_CUDA_CORE", "warp")
    with pytest.raises(gpuasc.UsageError, match="GPUASC_CUDA_CORE must be thread or block, not 'warp'"):
        gpuasc.Device("cuda")


@functools.cache
def module():
    return gpuasc.load(PROGRAMS / "gpu_cores.asc")


@pytest.fixture
def plans(monkeypatch, compiler):
    """The plan of each run that reaches the GPU."""
    seen, run = [], launcher.Launcher._run
    monkeypatch.setattr(launcher.Launcher, "_run", lambda *given: (seen.append(given[-1]), run(*given))[1])
    return seen


def totals_of(kernel, cores, count, dev=None):
    totals = (dev or gpuasc.Device("cuda")).zeros(3, np.int32)
    module()[kernel][cores](totals, count)
    assert totals.numpy()[:2].tolist() == [cores, cores * (cores - 1) // 2]
    return totals.numpy()


def test_ub_is_poisoned_and_reserved_as_far_as_it_is_used(gpusim, plans):
    cores = 4096
    for _ in range(2):
        totals_of("alone", cores, 256)
    assert plans[-1].shape == THREAD_PER_CORE and plans[-1].ub_bytes < 6000
    assert 1024 <= gpusim.stats("gpuasc_entry").global_store_bytes / cores < 1200


def test_cores_that_outgrow_their_ub_start_again_on_the_same_gm(cupy, plans):
    totals_of("alone", 600, 8)
    totals_of("alone", 600, 8)
    plans.clear()
    totals_of("alone", 600, 3000)  # each run counts its starts, so one that was not undone would show
    assert len(plans) == 2 and plans[0].ub_bytes < 12_000 < plans[1].ub_bytes
    plans.clear()
    totals_of("alone", 600, 3000)
    assert len(plans) == 1 and plans[0].shape.threads_per_core > 1


def test_a_barrier_is_not_limited_by_ub_that_nobody_uses(cupy, plans, monkeypatch):
    """The budget would hold 200 cores with all of the chip's UB."""
    monkeypatch.setattr("gpuasc.backends.protocol.RESIDENT_BYTES", 50 << 20)
    assert totals_of("together", 1000, 256)[2] == 1000


def test_a_barrier_whose_ub_does_not_fit_blames_the_ub(cupy, plans, monkeypatch):
    dev = gpuasc.Device("cuda")
    totals, empty = dev.zeros(3, np.int32), cupy.empty

    def at_most_20_mb(count, dtype):
        if count > 20e6:
            raise MemoryError
        return empty(count, dtype)

    monkeypatch.setattr(cupy, "empty", at_most_20_mb)
    with pytest.raises(
        gpuasc.UsageError, match=r"the 1,000 cores that run at once need [\d,]+ bytes of UB each"
    ):
        module().together[1000](totals, 10_000)
    assert not totals.numpy().any()


def test_a_barrier_takes_exactly_the_cores_that_the_gpu_holds(cupy):
    """CuPy would not refuse one block more: it would drop it, with a warning."""
    k = define("p", "asc_sync_inter_arrive(PIPE_V, 0)\nasc_sync_inter_wait(PIPE_V, 0)\nasc_atomic_add(p, 1)")
    p = gpuasc.Device("cuda").zeros(1, np.int32)
    with pytest.raises(gpuasc.UsageError, match="can run only") as caught:
        k[10**7](p)
    most = int(caught.value.message.rpartition("=")[2].rstrip(")"))
    with pytest.raises(gpuasc.UsageError, match="can run only"):
        k[most + 1](p)
    with warnings.catch_warnings(action="error"):
        k[most](p)
    assert p.numpy()[0] == most
