"""SIMT threads where a GPU's own limits bear on them. The bodies that take `dev` also run on the native backend."""

import functools
import re

import numpy as np
import pytest

import gpuasc
from gpuasc.backends.cuda.entry import cuda_options, gpu_code
from gpuasc.backends.cuda.shape import Shape, shape_for_threads, shape_for_vf_calls
from gpuasc.backends.cuda.stack import stack_need
from gpuasc.spec.chips import GENERIC
from tests.backends.test_cuda_shapes import h100
from tests.support import nvidia
from tests.support.paths import PROGRAMS

SOURCE = PROGRAMS / "gpu_threads.asc"


@functools.cache
def module():
    return gpuasc.load(SOURCE)


def line_of(comment):
    return next(n for n, line in enumerate(SOURCE.read_text().splitlines(), 1) if line.endswith(comment))


@pytest.fixture(params=["native", pytest.param("cuda", marks=pytest.mark.gpu)])
def dev(request, compiler):
    if request.param == "cuda":
        request.getfixturevalue("cupy")
    return gpuasc.Device(request.param)


@pytest.fixture
def cuda(cupy, compiler):
    return gpuasc.Device("cuda")


@pytest.mark.parametrize(("threads", "block"), [(1, 64), (65, 96), (1024, 1024), (2048, 1024)])
def test_a_pure_kernel_gets_the_block_that_it_asks_for(threads, block):
    assert shape_for_threads(threads) == Shape(1, block)


@pytest.mark.parametrize(
    ("cores", "threads", "block"),
    [(132, 0, 1024), (133, 0, 512), (133, 480, 512), (133, 481, 1024), (9999, 0, 1024)],
)
def test_cores_that_wait_get_the_largest_block_with_which_all_fit(cores, threads, block):
    assert shape_for_vf_calls(cores, threads, h100) == Shape(1, block)


@pytest.mark.parametrize(
    ("threads", "stay"), [(1, 1), (70, 70), (992, 992), (993, 993), (1024, 1024), (1024, 45)]
)
def test_barriers_hold_up_to_1024_threads(dev, threads, stay):
    out = dev.zeros((2, stay), np.uint32)
    module().rotate_twice[2](out, threads, stay)
    np.testing.assert_array_equal(out.numpy(), 2 * ((np.arange(stay) + 3 * 37) % stay + [[0], [10000]]))


def test_a_barrier_of_more_threads_than_a_block_has_is_refused(cuda):
    out = cuda.zeros(1025, np.uint32)
    with pytest.raises(
        gpuasc.KernelFault, match=r"needs all 1,025 threads to run at once.* runs 1,024 for"
    ) as caught:
        module().rotate_twice[1](out, 1025, 1025)
    assert (caught.value.rule, caught.value.location.line) == ("unsupported", line_of("the ring's barrier"))


@pytest.mark.parametrize(("grid", "block"), [(1, 2048), (2, (5, 20, 11)), ((3, 2, 2), (3, 4, 5)), (9, 64)])
def test_each_thread_runs_once_though_warps_take_turns(dev, grid, block):
    count = np.prod(grid) * np.prod(block)
    out = dev.zeros(count, np.uint32)
    module().number_threads[grid, block](out)
    np.testing.assert_array_equal(out.numpy(), np.arange(count) + 1)


@pytest.mark.parametrize(
    ("threads", "culprit"), [(96, 40), (96, 96), (1024, 0), (1024, 992), (1024, 1023), (1024, 1024)]
)
def test_a_fault_stops_the_threads_that_wait_and_leaves_the_device_usable(dev, threads, culprit):
    who, comment = (f", thread {culprit}", "a thread's fault") if culprit < threads else ("", "code's fault")
    with pytest.raises(gpuasc.KernelFault, match=f"out-of-bounds on core 0{who}: element 5,000") as caught:
        module().fault[1](dev.zeros(1, np.uint32), threads, culprit)
    assert caught.value.location.line == line_of(comment)
    out = dev.zeros(1, np.uint32)
    module().fault[1](out, 64, 9999)
    assert out.numpy()[0] == 64


@pytest.mark.parametrize(("threads", "quorum"), [(64, 64), (992, 992), (1024, 992), (2048, 1)])
def test_threads_wait_for_their_own_scalar_code(dev, threads, quorum):
    out, tile = dev.zeros(threads, np.uint32), np.arange(7, 71, dtype=np.uint32)
    module().serve[1](out, dev.array(tile), threads, quorum)
    np.testing.assert_array_equal(out.numpy(), np.resize(tile, threads))


def test_a_wait_for_threads_that_cannot_start_says_so(cupy, compiler):
    dev = gpuasc.Device("cuda", timeout=0.2)
    with pytest.raises(gpuasc.KernelFault, match="1,024 threads have not started: the GPU runs 992 beside"):
        module().serve[1](dev.zeros(1024, np.uint32), dev.zeros(64, np.uint32), 1024, 1024)


@pytest.mark.parametrize(
    ("cores", "threads"), [(1, 1024), (3, 128), (12, 64)]
)  # 12 fit gpusim only as small blocks
def test_threads_wait_for_later_warps_and_cores(dev, cores, threads):
    order = dev.zeros(cores * threads // 32, np.uint32)
    module().last_first[cores](dev.zeros(1, np.uint32), order, threads)
    np.testing.assert_array_equal(order.numpy(), np.arange(0, cores * threads, 32)[::-1])


def test_a_call_that_outgrows_its_block_runs_again_from_the_same_gm(cuda, gpusim):
    count, total = cuda.array(np.uint32([5])), 5
    for threads, block in [(64, 512), (600, 1024)]:
        module().grow[6](count, threads)
        total += 6 * (32 + threads)
        stats = gpusim.stats("gpuasc_entry")
        assert (count.numpy()[0], stats.threads // stats.blocks) == (total, block)


def rows_of_warp(keys):
    """What active_lanes writes, worked out for all the lanes at once, as the chip's masks would."""
    rows = np.zeros((len(keys), 16), np.uint32)

    def mask(lanes):
        return sum(1 << int(lane) for lane in np.flatnonzero(lanes))

    def record(column, *sides):
        for lanes in sides:
            rows[lanes, column] = mask(lanes)

    def has(bit):
        return keys & bit != 0

    every = np.ones(len(keys), bool)
    for column, bit in [(0, 1), (1, 2), (4, 16)]:
        record(column, has(bit), ~has(bit))
    rows[:, 2] = mask(~has(4))
    rows[:, 3] = mask(has(8)) * int(has(8).sum()) % 2**32
    record(5, every)
    record(6, keys % 3 == 0, keys % 3 == 1)
    looping = every
    for round_number in range(3):
        looping = looping & (round_number < keys % 4)
        record(7 + round_number, looping)
        rest = looping & ~has(64 << round_number)
        record(10 + round_number, rest)
        looping = looping & ~(rest & has(512 << round_number))
    record(13, every)
    rows[~has(4096), 14] = max(keys[~has(4096)] % 7, default=0)
    record(15, ~has(4096))
    return rows


@pytest.mark.every_arch
@pytest.mark.parametrize("threads", [20, 256, 1100])
def test_warp_calls_act_on_the_lanes_that_the_chip_has_active(dev, threads):
    keys = np.random.default_rng(threads).integers(0, 8192, threads, np.uint32)
    rows = dev.zeros((threads, 16), np.uint32)
    module().active_lanes[1, threads](rows, dev.array(keys))
    expected = np.concatenate([rows_of_warp(keys[first : first + 32]) for first in range(0, threads, 32)])
    np.testing.assert_array_equal(rows.numpy(), expected)


def test_the_if_side_runs_first_and_lanes_that_have_left_hold_no_barrier(dev):
    out, thread = dev.zeros(96, np.uint32), np.arange(96)
    module().publish[1, 96](dev.zeros(24, np.uint32), out)
    counted = np.array([0, 24, 24 + 16, 24 + 16 + 8])[thread % 4]
    np.testing.assert_array_equal(out.numpy(), 100 + (thread ^ 8) // 8 + 1000 * counted)


def test_the_lanes_of_a_warp_read_one_value_from_a_word_that_is_changing(dev):
    module().watch[1, 96](dev.zeros(2, np.uint32), disagreements := dev.zeros(8, np.uint32))
    assert disagreements.numpy().tolist() == [0] * 8


@pytest.mark.parametrize(("kernel", "sm"), [("serve", 75), ("publish", 90)])
def test_the_real_assembler_takes_it_and_polling_threads_read_around_l1(compiler, kernel, sm, tmp_path):
    code = gpu_code(module()._for(GENERIC)[kernel].code)
    built = nvidia.build(code.text, "kernel.cu", sm, cuda_options(code))
    assert not stack_need(built.ptx).recurses
    loads = re.findall(r"\bLDG?\.E\S*", "".join(nvidia.sass_by_kernel(built, tmp_path).values()))
    words = {load for load in loads if not re.search(r"\d", load)}  # other widths are the runtime's own
    assert words and all("STRONG" in load for load in words), words
