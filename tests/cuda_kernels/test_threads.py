"""SIMT threads: their indices, their order, waits, warp calls, math and faults."""

import functools
import itertools

import numpy as np
import pytest

import gpuasc
from tests.support.commands import cli
from tests.support.paths import ROOT

SKIPPED_TARGETS = ("numpy",)  # for C++ it calls the native backend
HYBRID, PURE = (ROOT / "tests/programs" / name for name in ("threads.asc", "warps.asc"))
load = functools.cache(gpuasc.load)


def run(dev, case, x, y=1, z=1, cores=1, words=4096, dynamic_ub=0):
    out = dev.zeros(words, np.int32)
    load(HYBRID).cases[cores, dynamic_ub](case, out, x, y, z)
    return out.numpy()


def line_of(comment):
    return next(
        n for n, line in enumerate(HYBRID.read_text().splitlines(), 1) if line.endswith(f"// {comment}")
    )


@pytest.mark.parametrize("shape", [(1, 1, 1), (5, 7, 3), (128, 4, 2)])
def test_every_thread_runs_once_with_its_indices(dev, shape):
    places = [place[::-1] for place in itertools.product(*map(range, shape[::-1]))]
    expected = [[*place, 64 + number % 32] for number, place in enumerate(places)] * 2
    assert run(dev, 0, *shape, cores=2, words=4 * len(expected)).reshape(-1, 4).tolist() == expected


def test_the_seed_fixes_the_order_and_a_plain_add_loses_updates(compiler):
    assert run(gpuasc.Device("native"), 0, 2048, words=4 * 2048)[-4] == 2047
    first, again, other = (run(gpuasc.Device("native", seed=seed), 1, 256, cores=2) for seed in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()
    for seed in range(10):
        plain, atomic = run(gpuasc.Device("native", seed=seed), 1, 64)[:2]
        assert 0 < plain < atomic == 64
        assert 0 < run(gpuasc.Device("native", seed=seed), 2, 64)[0] < 64


def test_threads_wait_for_other_warps_and_other_cores(dev):
    total = functools.reduce(lambda total, turn: total + total % 7 + turn, range(12), 0)
    assert run(dev, 3, 128, cores=3)[:2].tolist() == [12, total]


def test_threads_and_their_scalar_code_wait_for_each_other(dev):
    assert run(dev, 4, 128)[:2].tolist() == [128, 128]


@pytest.mark.parametrize("threads", [None, 2])
@pytest.mark.parametrize("case", [5, 6])
def test_a_wait_that_cannot_end_is_a_deadlock(compiler, case, threads):
    with pytest.raises(gpuasc.KernelFault, match="deadlock on core") as caught:
        run(gpuasc.Device("native", threads=threads), case, 96, cores=2)
    assert case == 5 or caught.value.location.line == line_of("never")


@pytest.mark.parametrize(
    ("case", "threads", "comment", "message"),
    [
        (0, 2049, "too many", "the number of threads is 2,049, and must be from 1 to 2,048"),
        (0, 0, "too many", "the number of threads is 0"),
        (7, 64, "past the end", "out-of-bounds on core 0, thread 37: element 4,096 is outside out"),
        (8, 1, "wide", "no 64-bit atomics on UB"),
        (10, 1, "odd vector", "is 8, which is not a multiple of 16"),
        (9, 1, "odd atomic", "misaligned"),
        (11, 9, "past the request", r"thread 8: element 8 is outside its UB array \(8 elements"),
        (12, 1, "no room", "224,032 bytes, and a kernel with threads can have 221,184"),
        (13, 1025, "bound", "started with 1,025 threads, and its launch bound is 1,024"),
        (14, 1, "scalar", "threadIdx is for SIMT threads"),
        (16, 221_185, "large buffer", "221,216 bytes, and a kernel with threads can have 221,184"),
        (
            17,
            1,
            "plain poll",
            r"deadlock(?s:.*)The loop at \S*threads.asc:\d+ has only plain loads.*-ffinite-loops",
        ),
    ],
)
def test_a_fault_names_its_cause_and_line(compiler, case, threads, comment, message):
    with pytest.raises(gpuasc.KernelFault, match=message) as caught:
        run(gpuasc.Device("native"), case, threads, dynamic_ub=32)
    assert caught.value.location.line == line_of(comment)


def test_the_static_ub_of_different_vector_functions_overlays(dev):
    assert run(dev, 15, 1, dynamic_ub=32)[:6].tolist() == [30_000, -30_000, 1, 40_000, -40_000, 2]


def test_buffers_can_take_all_the_ub_that_threads_leave(dev):
    assert run(dev, 16, 221_184)[1] == 1


def test_the_compilers_builtins_count_bits_and_the_clock_advances(dev):
    assert run(dev, 18, 1)[:6].tolist() == [56, 60, 4, 4, -1, 64]


def test_vectors_compute_element_by_element(dev):
    out = run(dev, 19, 1)
    assert out[:4].view(np.float32).tolist() == [4.5, 11.75, 19.5, 24]
    assert out[4:5].view(np.float16).tolist() == [2048, 0.75]


def test_uint_div_divides(dev):
    random = np.random.default_rng(0)
    for by, wide_by in (1, 1), (7, 3), (1024, 2**40), (2**31 - 1, 2**63 - 1), (641, 10**12 + 39):
        narrow, wide = (random.integers(0, 2**bits, 64, kind) for bits, kind in ((31, "u4"), (63, "u8")))
        buffers = dev.array(narrow), dev.array(wide)
        load(HYBRID).quotients[1](*buffers, 64, by, wide_by)
        assert [b.numpy().tolist() for b in buffers] == [(narrow // by).tolist(), (wide // wide_by).tolist()]


def test_casts_bit_counts_and_math(dev):
    edges = [0, 1 + 2**-11, -1 - 3 * 2**-11, 2**-25, -1e-9, 2.5, 65519, 65521, -1e6, 3e9]
    x = np.array([*edges, *np.random.default_rng(0).standard_normal(54) * 100], np.float32)
    halves, whole, reals = dev.zeros((64, 6), np.float16), dev.zeros((64, 8), np.int32), dev.zeros((64, 4))
    load(HYBRID).math[1](dev.array(x), halves, whole, reals, 64)
    with np.errstate(over="ignore"):
        near = x.astype(np.float16)
        down = np.where(near > x, np.nextafter(near, np.float16(-np.inf)), near)
        up = np.where(near < x, np.nextafter(near, np.float16(np.inf)), near)
    away = np.where(x - down == up - x, np.where(x < 0, down, up), near)
    expected = np.stack([near, np.where(x < 0, up, down), down, up, near.clip(-65504, 65504), away], 1)
    assert halves.numpy().tolist() == expected.tolist()
    for value, word, found in zip(x.tolist(), x.view("u4").tolist(), whole.numpy().tolist(), strict=True):
        counts = [word.bit_count(), 32 - word.bit_length(), (word & -word).bit_length()]
        assert (found[:3], found[3] % 2**32) == (counts, int(f"{word:032b}"[::-1], 2))
        assert found[4:] == [min(value // 1, 2**31 - 1), (word - (word >> 31 << 32)) * -12345 >> 32, 0, 2]
    assert (
        reals.numpy().tolist() == np.stack([np.floor(x), np.rint(x), np.sqrt(abs(x)), x.clip(1)], 1).tolist()
    )


def test_a_pure_kernel_takes_a_grid_and_a_block(dev):
    out = dev.zeros((24, 4), np.uint32)
    load(PURE).places[(2, 3, 4), (7, 9)](out)
    assert out.numpy().tolist() == [[x, y, z, 63] for z in range(4) for y in range(3) for x in range(2)]


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        (4, r"say how many there are: places\[grid, block\]"),
        ((1, (64, 64)), "1 to 2,048 threads, not 4,096"),
        ((1, (1, 1, 1, 1)), "a tuple of up to three"),
        (((2, 0), 1), "each size of the grid"),
        ((1, 1, 221_185), "can have 221,184 bytes of UB"),
    ],
)
def test_a_wrong_launch_is_refused(compiler, shape, message):
    with pytest.raises(gpuasc.UsageError, match=message):
        load(PURE).places[shape](gpuasc.Device("native").zeros(4, np.uint32))


@pytest.mark.parametrize(("n", "width"), [(3, 32), (5, 8), (37, 16)])
def test_shuffles_votes_and_reductions(dev, n, width):
    given, out = np.random.default_rng(n).integers(-1000, 1000, 64, np.int32), dev.zeros((64, 12), np.int32)
    load(PURE).exchanges[1, 64](dev.array(given), out, n, width)
    for thread, row in enumerate(out.numpy().tolist()):
        lane, at = thread % 32, thread % width
        warp, group = given[thread - lane :][:32].tolist(), given[thread - at :][:width].tolist()
        sources = n % width, at - n if at >= n else at, at + n if at + n < width else at, at ^ n % width
        assert row[:4] == [group[source] for source in sources]
        assert row[4] % 2**32 == sum((value & 1) << i for i, value in enumerate(warp))
        assert row[5:10] == [min(warp) > -900, max(warp) > 900, sum(warp), min(warp), max(warp)]
        assert row[10:] == [2**lane - 1, -(2**lane)]


def places_passed(choice):
    """Names each place at which `branches` makes a note. Lanes are active together if they pass the same one."""
    yield "side", choice & 1
    for turn in range((choice >> 1 & 3) + 1):
        yield "round", turn
        if not choice >> (4 + turn) & 1:
            yield from (("inner", turn, i) for i in range((choice >> 8 & 1) + 1) if choice >> (9 + i) & 1)
            if choice >> (12 + turn) & 1:
                break
    yield "after"
    for turn in range((choice >> 16 & 3) + 1):
        if turn and choice >> 18 & 1:
            yield "body", turn
        yield "condition", turn
    if not choice >> 19 & 1:
        yield "end"


@pytest.mark.parametrize("seed", range(3))
def test_lanes_rejoin_after_branches_and_loops(device, seed):
    dev, choices = device(seed=seed), np.random.default_rng(seed).integers(0, 2**20, 80, np.uint32)
    out, paths = dev.zeros((80, 32), np.uint32), [list(places_passed(choice)) for choice in choices.tolist()]
    load(PURE).branches[1, 80](dev.array(choices), out)
    for thread, row in enumerate(out.numpy().tolist()):
        warp = paths[thread // 32 * 32 :][:32]
        masks = [sum((place in path) << lane for lane, path in enumerate(warp)) for place in paths[thread]]
        assert row == masks + [0] * (32 - len(masks))


def test_lanes_of_one_warp_take_a_lock_in_turn(dev):
    load(PURE).locked[2, 40](dev.zeros(1, np.uint32), count := dev.zeros(1, np.uint32))
    assert count.numpy()[0] == 80


def test_a_fence_keeps_the_lanes_of_a_warp_in_step(dev):
    load(PURE).relay[2, 64](dev.zeros(1, np.uint32), rows := dev.zeros((5, 32), np.uint32))
    expected = itertools.accumulate(
        range(4), lambda row, _: np.roll(row, -1) + range(32), initial=np.zeros(32)
    )
    assert rows.numpy().tolist() == [row.tolist() for row in expected]


@pytest.mark.parametrize(
    ("arch", "statement", "message"),
    [
        ("dav-3510", "asc_atomic_sub((half*)p, 1)", "only add, min and max take half"),
        ("dav-3510", "asc_atomic_add((int16_t*)p, 1)", "atomics take 32- and 64-bit integers"),
        ("dav-2201", "*p = threadIdx.x", "dav-2201 has no SIMT threads"),
    ],
)
def test_what_the_chip_lacks_is_refused_at_its_line(compiler, tmp_path, arch, statement, message):
    source = tmp_path / "k.asc"
    source.write_text(
        f"__global__ void k(int* p) {{ {statement}; }}\nint main() {{ k<<<1, 1, 0, nullptr>>>(0); }}"
    )
    result = cli("run", source, "--arch", arch)
    assert result.exit_code != 0 and "k.asc:1: " in result.stderr and message in result.stderr


def test_enable_simt_makes_a_bare_kernel_pure(compiler, tmp_path, capfd):
    source = tmp_path / "k.asc"
    source.write_text('__global__ void k() { printf("thread\\n"); }\nint main() { k<<<2, 3>>>(); }')
    assert cli("run", "--enable-simt", source).stdout.count("thread\n") == 6


def test_a_host_program_sees_that_its_launch_was_refused(compiler, tmp_path, capfd):
    (source := tmp_path / "k.asc").write_text("""#include <cstdio>
        #include "acl/acl.h"
        struct Table { struct Row { int x; }; aclrtStream stream; };
        __global__ void k(Table::Row* rows) { rows[threadIdx.x].x = 1; }
        int main() {
            k<<<1, 4096, 0, nullptr>>>(nullptr);
            for (int i = 0; i < 2; ++i) printf("%d;", aclrtGetLastError(ACL_RT_THREAD_LEVEL));
        }""")
    result = cli("run", source)
    assert result.exit_code != 0 and "k.asc:6: a block takes 1 to 2,048 threads, not 4,096" in result.stderr
    assert "107000;0;" in capfd.readouterr().out


@pytest.mark.parametrize("backend", ["native", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_host_and_thread_code_share_types_of_their_own(compiler, request, capfd, backend):
    if backend == "cuda":
        request.getfixturevalue("cupy")
    result = cli("run", ROOT / "tests/programs/host_and_threads.asc", "-ffinite-loops", "--backend", backend)
    assert (result.exit_code, capfd.readouterr().out) == (0, "324 on 72 and 36 cores\n"), result.stderr


def test_the_example_counts_right(compiler):
    assert cli("run", ROOT / "examples/histogram_threads.asc", "--arch=dav-3510").exit_code == 0
