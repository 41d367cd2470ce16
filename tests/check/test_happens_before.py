"""Random programs, judged by the checker and by a plain graph of the hardware's ordering rules."""

import itertools
import os
import random
from collections import defaultdict

import numpy as np

import gpuasc
from gpuasc import (
    PIPE_MTE2,
    PIPE_MTE3,
    PIPE_S,
    asc_atomic_add,
    asc_copy_gm2ub,
    asc_copy_ub2gm,
    asc_disable_dma_atomic,
    asc_get_block_idx,
    asc_load_dev,
    asc_set_atomic_add,
    asc_set_atomic_max,
    asc_store_dev,
    asc_sync,
    asc_sync_data_barrier,
    asc_sync_inter_arrive,
    asc_sync_inter_wait,
    asc_sync_mte2,
    asc_sync_notify,
    asc_sync_pipe,
    asc_sync_wait,
)

SKIPPED_TARGETS = ("threads",)
OPS = """in add max plain read write scalar all pipe2 pipe3 cast2 notify23 wait23 notify32 wait32 notify30 wait30
notify03 wait03 arrive2 arrive3 pass0 pass2 pass3 raise count poll""".split()  # noqa: SIM905
STEPS = 64


@gpuasc.kernel
def interpret(program, numbers, gm, flags, sink):
    me = asc_get_block_idx()
    tiles, unique, kept = gpuasc.ub(32, np.int32), gpuasc.ub(16 * STEPS, np.int32), 0
    asc_copy_gm2ub(unique, numbers + me * 16 * STEPS, 64 * STEPS)
    asc_copy_gm2ub(tiles, numbers, 128)
    asc_sync()
    for step in range(STEPS):
        row = program + (me * STEPS + step) * 4
        op, a, b, size = row[0], row[1], row[2], row[3] * 32
        if op < 0:
            break
        if op == 0:
            asc_copy_gm2ub(tiles + 8 * b, gm + 8 * a, size)
        elif op in (1, 2):
            asc_set_atomic_add(np.int32)
            if op == 2:
                asc_set_atomic_max(np.int32)
            asc_copy_ub2gm(gm + 8 * a, tiles + 8 * b, size)
            asc_disable_dma_atomic()
        elif op == 3:
            asc_copy_ub2gm(gm + 8 * a, unique + 16 * step, size)
        elif op == 4:
            kept += tiles[8 * b]
        elif op == 5:
            tiles[8 * b] = 2
        elif op == 6:
            asc_atomic_add(gm + 8 * a, 1)
            asc_sync_data_barrier(gpuasc.DSB_DDR)
        elif op == 7:
            asc_sync()
        elif op == 8:
            asc_sync_pipe(PIPE_MTE2)
        elif op == 9:
            asc_sync_pipe(PIPE_MTE3)
        elif op == 10:
            asc_sync_mte2(1)
        elif op == 11:
            asc_sync_notify(PIPE_MTE2, PIPE_MTE3, 0)
        elif op == 12:
            asc_sync_wait(PIPE_MTE2, PIPE_MTE3, 0)
        elif op == 13:
            asc_sync_notify(PIPE_MTE3, PIPE_MTE2, 0)
        elif op == 14:
            asc_sync_wait(PIPE_MTE3, PIPE_MTE2, 0)
        elif op == 15:
            asc_sync_notify(PIPE_MTE3, PIPE_S, 0)
        elif op == 16:
            asc_sync_wait(PIPE_MTE3, PIPE_S, 0)
        elif op == 17:
            asc_sync_notify(PIPE_S, PIPE_MTE3, 0)
        elif op == 18:
            asc_sync_wait(PIPE_S, PIPE_MTE3, 0)
        elif op == 19:
            asc_sync_inter_arrive(PIPE_MTE2, 0)
        elif op == 20:
            asc_sync_inter_arrive(PIPE_MTE3, 0)
        elif op == 21:
            asc_sync_inter_wait(PIPE_S, 0)
        elif op == 22:
            asc_sync_inter_wait(PIPE_MTE2, 0)
        elif op == 23:
            asc_sync_inter_wait(PIPE_MTE3, 0)
        elif op == 24:
            asc_store_dev(flags + a, 1)
        elif op == 25:
            asc_atomic_add(flags + a, 1)
        elif op == 26:
            while asc_load_dev(flags + a) < b:
                pass
    asc_store_dev(sink + me, kept)


def random_program(rng):
    """Built in one order in which it can run, so that it cannot hang."""
    cores = [[] for _ in range(rng.randint(1, 3))]
    notified, care = set(), rng.choice([0.5, 0.8, 0.95])
    for flag in range(rng.randint(3, 9)):
        me = rng.randrange(len(cores))
        cores[me].append((rng.choice(OPS[:7]), rng.randrange(3), rng.randrange(3), rng.randint(1, 2)))
        if rng.random() < care - 0.3:
            cores[me].append(("all", 0, 0, 0))
        elif rng.random() < care:
            op = rng.choice(["pipe2", "pipe3", "cast2", "23", "32", "30", "03"])
            if op.isdigit() and (me, op) not in notified:
                cores[me].append((f"notify{op}", 0, 0, 0))
                notified.add((me, op))
            cores[me] += [] if op.isdigit() else [(op, 0, 0, 0)]
        for core, pipes in sorted(notified):
            if rng.random() < 0.7:
                cores[core].append((f"wait{pipes}", 0, 0, 0))
                notified.remove((core, pipes))
        choice = rng.random() / care
        if choice < 0.4:
            for steps in cores:
                steps += [(f"arrive{rng.choice('233')}", 0, 0, 0), (f"pass{rng.choice('0023')}", 0, 0, 0)]
        elif choice < 1:
            senders = [me] if choice < 0.8 else range(len(cores))
            for core in senders:
                cores[core].append(("raise" if choice < 0.8 else "count", flag, 0, 0))
            for steps in rng.sample(cores, rng.randint(1, len(cores))):
                steps.append(("poll", flag, len(senders), 0))
    return cores


def races(cores):
    """Whether two accesses that clash are unordered within a core, and between cores.

    Each step has a start and an end. A `soft` edge only says that the scalar pipe had issued the work before.
    """
    edges, soft, accesses, posts = defaultdict(set), defaultdict(set), [], defaultdict(list)
    for core, steps in enumerate(cores):
        work, gates, sent, rounds = defaultdict(list), defaultdict(list), {}, 0
        for number, (op, a, b, size) in enumerate(steps):
            start, end = (core, number, "start"), (core, number, "end")
            name, digits = op.rstrip("0123"), [int(digit) for digit in op if digit.isdigit()]
            pipe = {"in": 2, "add": 3, "max": 3, "plain": 3}.get(
                op, digits[-(name == "wait")] if digits else 0
            )
            edges[start].add(end)
            for gate in gates[pipe]:
                edges[gate].add(start)
            for earlier in work[0]:
                (edges if pipe == 0 else soft)[earlier].add(start)
            drained = {"all": [0, 2, 3], "pipe": [pipe], "cast": [pipe], "notify": [pipe], "arrive": [pipe]}
            for earlier in itertools.chain(*(work[p] + gates[p] for p in drained.get(name, []))):
                edges[earlier].add(start)
            held = {"all": 0, "pipe": pipe, "cast": 3, "wait": pipe, "pass": pipe, "poll": 0}.get(name)
            if name == "poll":
                gates["heard"].append(end)
            elif held is not None:
                for p in (0, 2, 3) if held == 0 else (held,):
                    gates[p].append(end)
            if name == "wait" and pipe == 0:  # which lets through only what the flag carries
                edges[sent[op[-2:]]].add(("carried", end))
                for p in (2, 3):
                    gates[p][-1] = ("carried", end)
            if name == "pass" and pipe == 0:
                for p in (2, 3):
                    gates[p][-1] = ("carried", end)
            if name == "notify":
                sent[op[-2:]] = end
            elif name == "wait":
                edges[sent[op[-2:]]].add(end)
            elif name in ("arrive", "raise", "count"):
                posts[("round", rounds) if name == "arrive" else a].append(end)
            elif name == "pass":
                posts["awaited", ("round", rounds)] += [end, ("carried", end)]
                rounds += 1
            elif name == "poll":
                posts["awaited", a].append(end)
            if pipe == 0 or op in OPS[:7]:
                work[pipe].append(end)
            in_gm, in_ub = {("GM", a + i) for i in range(size)}, {(core, b + i) for i in range(size)}
            touched = {
                "in": [(in_gm, "read"), (in_ub, None)],
                "add": [(in_gm, "add"), (in_ub, "read")],
                "max": [(in_gm, "max"), (in_ub, "read")],
                "plain": [(in_gm, None)],
                "read": [({(core, b)}, "read")],
                "write": [({(core, b)}, None)],
                "scalar": [({("GM", a)}, "scalar")],
            }
            accesses += [(start, end, *part) for part in touched.get(op, [])]
    for key in [key for key in posts if not (isinstance(key, tuple) and key[0] == "awaited")]:
        for post, wait in itertools.product(posts[key], posts["awaited", key]):
            core = wait[1][0] if wait[0] == "carried" else wait[0]
            (edges if core == post[0] and isinstance(key, tuple) else soft)[post].add(wait)

    def reaches(source, target, graphs):
        seen, pending = set(), [source]
        while pending:
            new = {node for graph in graphs for node in graph[pending[-1]]} - seen
            pending[-1:] = new
            seen |= new
        return target in seen

    found = set()
    for x, y in itertools.combinations(accesses, 2):
        if x[0] != y[0] and x[2] & y[2] and (x[3] is None or x[3] != y[3]):
            within = x[0][0] == y[0][0]
            graphs = [edges] if within else [edges, soft]
            if not reaches(x[1], y[0], graphs) and not reaches(y[1], x[0], graphs):
                found.add("pipe-race" if within else "data-race")
    return found


def test_the_checker_agrees_with_the_graph(device):
    verdicts = set()
    for seed in range(int(os.environ.get("GPUASC_TEST_PROGRAMS", 60))):
        cores, dev = random_program(random.Random(seed)), device(seed=seed)
        table = np.full((len(cores), STEPS, 4), -1)
        for rows, steps in zip(table, cores, strict=True):
            for row, (op, *numbers) in zip(rows, steps, strict=False):
                row[:] = OPS.index(op), *numbers
        with dev.check(ignore=["flag-left-set", "flag-set-twice"]) as report:  # the graph knows only races
            buffers = dev.array(np.arange(1, 33), np.int32), dev.zeros(9, np.int32), dev.zeros(3, np.int64)
            interpret[len(cores)](
                dev.array(table), dev.array(np.arange(1, 48 * STEPS + 1), np.int32), *buffers
            )
        found, expected = {finding.rule for finding in report.findings}, races(cores)
        # Behind a race within a core, one between cores on the same bytes may stay hidden until that is mended.
        assert found == expected or (found, len(expected)) == ({"pipe-race"}, 2), (seed, cores, str(report))
        verdicts.add(frozenset(found))
    assert len(verdicts) == 4
