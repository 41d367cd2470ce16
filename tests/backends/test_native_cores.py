"""A C++ core's stack and UB on the native engine, and launches of very many cores."""

import functools

import numpy as np
import pytest

import gpuasc
from gpuasc.backends import protocol
from gpuasc.backends.native import backend
from tests.support.kernels import define
from tests.support.paths import PROGRAMS

pytestmark = pytest.mark.usefixtures("compiler")

SOURCE = PROGRAMS / "stacks.asc"
POISON = 0x7FFA7FFA
module = functools.cache(lambda: gpuasc.load(SOURCE))


@pytest.fixture(params=[None, 2], ids=["seeded", "threads"])
def native(request):
    return gpuasc.Device("native", threads=request.param)


def fault_of(launch, *arguments):
    """The rule, the comment at the end of the blamed line, and the message."""
    with pytest.raises(gpuasc.KernelFault) as caught:
        launch(*arguments)
    line = SOURCE.read_text().splitlines()[caught.value.location.line - 1]
    return caught.value.rule, line.partition("// ")[2], caught.value.message


@pytest.mark.parametrize(
    ("which", "good", "bad", "line", "index"),
    [(0, 8, 16, "written", 8), (1, 7, 8, "read", 8), (1, 0, -1, "read", -1), (2, 1, 2, "member", 2)],
)
def test_an_index_outside_a_local_array(native, which, good, bad, line, index):
    out = native.zeros(1, np.int32)
    module().locals[3](out, which, good)
    rule, blamed, message = fault_of(module().locals[3], out, which, bad)
    assert (rule, blamed) == ("out-of-bounds", line)
    assert f"element {index} is outside its array" in message


@pytest.mark.parametrize(("which", "line"), [(4, "too large"), (5, "too large"), (6, "varying")])
@pytest.mark.parametrize("cores", [1, 5])
def test_a_local_array_over_the_stack_limit(native, which, line, cores):
    out = native.zeros(1, np.int32)
    rule, blamed, message = fault_of(module().locals[cores], out, which, 100_000)
    assert (rule, blamed) == ("crash", line) and "stack is full" in message
    module().locals[cores](out, 3, 0)
    assert out.numpy()[0] == 49_999


def test_a_stack_shows_nothing_of_an_earlier_launch(native):
    out = native.zeros(1, np.int32)
    for _ in range(3):
        module().locals[1](out, 7, 0)
    assert out.numpy()[0] == 0


def test_a_loop_with_a_large_local_array_waits_only_when_it_does(native):
    module().waits[3](native.array([1], np.int32), 100_000)
    assert fault_of(module().waits[3], native.zeros(1, np.int32), 100_000)[:2] == ("deadlock", "waits")


@pytest.mark.parametrize("at", [70_108, 1_000_000, 10_000_000, -5_000, -10_000_000])
def test_a_stray_ub_pointer_is_blamed_on_ub(native, at):
    rule, line, message = fault_of(module().strays[4], native.zeros(1 << 22), at)
    assert (rule, line) == ("out-of-bounds", "strays")
    assert "UB" in message and "GM" not in message and "large" not in message


def test_ub_is_poisoned_once_for_each_core_wherever_it_is_first_reached():
    dev = gpuasc.Device("native", resident=2)
    seen = dev.zeros((5, 3), np.uint32)
    for _ in range(2):  # the second launch gets the memory of the first
        module().fresh_ub[5](seen)
        assert seen.numpy().tolist() == [[POISON, 7, POISON]] * 5


def test_as_many_cores_meet_as_their_use_of_ub_allows(native, monkeypatch):
    for owner in (protocol, backend):
        monkeypatch.setattr(owner, "RESIDENT_BYTES", 16 << 20)  # 60 cores with all their UB
    counts = native.zeros(2, np.int32)
    module().meet[700](counts, 1024, 0)
    assert counts.numpy().tolist() == [700, 700]
    with pytest.raises(gpuasc.KernelFault, match=r"Only 1\d\d cores are resident"):
        module().meet[700](counts, 100_000, 0)
    with pytest.raises(gpuasc.KernelFault, match="use over 33,554,432 bytes of UB"):
        module().meet[700](counts, 1024, 100_000)


def test_among_very_many_cores_each_runs_once_a_seed_replays_and_plain_updates_are_lost():
    k = define("counts, order", "counts[0] += 1\norder[asc_atomic_add(counts + 1, 1)] = asc_get_block_idx()")
    cores = 300_000

    def run(seed):
        dev = gpuasc.Device("native", seed=seed)
        counts, order = dev.zeros(2, np.int32), dev.zeros(cores, np.int32)
        k[cores](counts, order)
        assert counts.numpy()[0] < cores // 2
        assert np.array_equal(np.sort(order.numpy()), np.arange(cores))
        return order.numpy().tobytes()

    assert run(1) == run(1) != run(2)


def test_among_very_many_cores_neighbours_still_race():
    k, dev = define("pairs", "pairs[asc_get_block_idx() // 2] += 1"), gpuasc.Device("native")
    pairs = dev.zeros(1 << 19, np.int32)
    k[1 << 20](pairs)
    assert np.count_nonzero(pairs.numpy() == 1) > 100
