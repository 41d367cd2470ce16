"""Random programs of SIMT threads for tests/programs/thread_interpreter.asc, and an oracle for their races.

The oracle has no clocks and no witnesses. It searches a graph of all the steps, and compares every pair of accesses.
"""

import itertools
import random
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

END, LOAD, STORE, ADD, FENCE, BLOCK_FENCE, BARRIER, SET, TICKET, POLL, V_TO_S, S_TO_V, ALL_CORES = range(13)
CORES, WARPS, STEPS, WORDS = 2, 3, 32, 64
SCALAR = WARPS  # a core's rows are its warps in the first call, its scalar code, and its warps in the second
ROWS = 2 * WARPS + 1
PRIVATE, IN_BLOCK, EVERYWHERE = range(3)  # how far an access has been made visible


@dataclass(eq=False)
class Step:
    core: int
    row: int
    op: int
    word: int = 0
    value: int = 0

    @property
    def place(self):
        return (self.core, self.word) if self.word < 0 else self.word

    @property
    def thread(self):
        return None if self.row == SCALAR else self.row % (WARPS + 1) * 32


class Program:
    """Hands words from agent to agent, mostly with the right syncs. Its steps are in an order that works."""

    def __init__(self, seed):
        self._random, self._numbers, self.steps = random.Random(seed), itertools.count(1), []
        words = [self._random.choice([n, n, ~n]) for n in range(self._random.randint(1, 2))]
        self._latest = dict.fromkeys(words)
        self._call(0)
        self._between_calls()
        self._call(WARPS + 1)

    def _add(self, core, row, op, word=0, value=0):
        self.steps.append(Step(core, row, op, word, value))

    def _mostly(self):
        return self._random.random() < 0.88

    def _barrier(self, core, first_row):
        for row in range(first_row, first_row + WARPS):
            self._add(core, row, BARRIER)

    def _access(self, agent, word):
        ops = [LOAD, STORE] if agent[1] == SCALAR else [LOAD, STORE, STORE, ADD]
        self._add(*agent, self._random.choice(ops), word, next(self._numbers))
        self._latest[word] = agent

    def _call(self, first_row):
        def any_warp(core):
            return core, first_row + self._random.randrange(WARPS)

        for _ in range(self._random.randint(1, 4)):
            word = self._random.choice(list(self._latest))
            target, source = any_warp(self._random.randrange(CORES) * (word >= 0)), self._latest[word]
            if source and source[1] != SCALAR and self._mostly():
                source = source[0], first_row + source[1] % (WARPS + 1)
                if source[0] == target[0] and self._random.random() < 0.4:
                    self._barrier(source[0], first_row)
                else:
                    self._signal(source, target, any_warp, first_row)
            self._access(target, word)

    def _signal(self, source, target, any_warp, first_row):
        choose = self._random.choice
        if self._mostly():
            self._add(*source, choose([FENCE, FENCE, FENCE, BLOCK_FENCE]))
        way = choose(["direct", "direct", "relay", "sender's barrier", "reader's barrier"])
        if way == "relay":
            middle = any_warp(self._random.randrange(CORES))
            self._flag(source, middle)
            source = middle
        elif way == "sender's barrier":
            self._barrier(source[0], first_row)
            source = any_warp(source[0])
        if way in ("relay", "sender's barrier") and choose([False, True]):
            self._add(*source, FENCE)
        self._flag(source, any_warp(target[0]) if way == "reader's barrier" else target)
        if way == "reader's barrier":
            self._barrier(target[0], first_row)

    def _flag(self, source, target):
        """A counter has word 0. Its poll waits for a ticket of its own, because the others may come in any order."""
        word = next(self._numbers)
        self._add(*source, self._random.choice([SET, TICKET]), word)
        self._add(*target, POLL, word, 1)
        if self._random.random() < 0.2:
            self._add(*source, TICKET)
            self._add(*target, TICKET)

    def _between_calls(self):
        for word in [word for word in self._latest if word < 0 and self._random.random() < 0.6]:
            if self._mostly():
                self._add(0, SCALAR, V_TO_S)
            self._access((0, SCALAR), word)
            if self._mostly():
                self._add(0, SCALAR, S_TO_V)
        if self._random.random() < 0.4:
            for core in range(CORES):
                self._add(core, SCALAR, ALL_CORES)
            self._latest = dict.fromkeys(self._latest)

    def rows(self):
        rows = defaultdict(list)
        for step in self.steps:
            rows[step.core, step.row].append(step)
        return rows

    def table(self):
        table = np.zeros((CORES, ROWS, STEPS, 3), np.int32)
        for at, steps in self.rows().items():
            table[at][: len(steps)] = [(step.op, step.word, step.value) for step in steps]
        return table

    def take_tickets(self, table):
        """From the table as a run has left it."""
        for at, steps in self.rows().items():
            for step, (_, _, value) in zip(steps, table[at].tolist(), strict=False):
                step.value = value


def _edges(program):
    """For each node: (next node, the visibility that an access needs to pass, the least that it has afterwards)."""
    edges, rows = defaultdict(list), program.rows()
    for core, row in itertools.product(range(CORES), range(ROWS)):
        steps, call = rows[core, row], row // (WARPS + 1)
        if row == SCALAR:
            for step, following in itertools.pairwise(steps):
                edges[step].append((following, PRIVATE, PRIVATE))
            for step in steps:
                if step.op in (V_TO_S, ALL_CORES):
                    edges["end", core, 0].append((step, PRIVATE, IN_BLOCK))
                if step.op in (S_TO_V, LOAD):
                    edges[step].append((("start", core, 1), PRIVATE, IN_BLOCK))
                if step.op == ALL_CORES:
                    edges[step] += [(("start", other, 1), PRIVATE, EVERYWHERE) for other in range(CORES)]
            continue
        barriers = itertools.count()
        nodes = [("barrier", core, call, next(barriers)) if step.op == BARRIER else step for step in steps]
        for node, following in itertools.pairwise([("start", core, call), *nodes, ("end", core, call)]):
            edges[node].append((following, PRIVATE, IN_BLOCK if isinstance(following, tuple) else PRIVATE))
        edges["end", core, 0].append((("start", core, 1), PRIVATE, IN_BLOCK))
    for write, read in itertools.permutations(program.steps, 2):
        sees_it = read.op == POLL or (read.op == TICKET and read.value > write.value)
        if write.op in (SET, TICKET) and write.word == read.word and sees_it:
            edges[write].append((read, IN_BLOCK, PRIVATE))
    return edges


def _after(access, edges):
    """The steps that must see this access."""
    seen, pending = set(), [(access, PRIVATE)]
    while pending:
        node, reach = state = pending.pop()
        if state in seen:
            continue
        seen.add(state)
        if isinstance(node, Step) and node.core == access.core:
            reach = max(reach, {FENCE: EVERYWHERE, BLOCK_FENCE: IN_BLOCK}.get(node.op, PRIVATE))
        for following, needed, given in edges[node]:
            # A scalar load is done when the next call is issued. That says nothing of the stores before it.
            waits_for_stores = (
                isinstance(node, Step) and node.op == LOAD and following == ("start", node.core, 1)
            )
            if reach >= needed and not (waits_for_stores and node is not access):
                pending.append((following, max(reach, given)))
    steps = [(node, reach) for node, reach in seen if isinstance(node, Step)]
    return {step for step, reach in steps if step.core == access.core or reach == EVERYWHERE}


def races(program):
    edges, accesses = _edges(program), [step for step in program.steps if step.op in (LOAD, STORE, ADD)]
    after = {access: _after(access, edges) for access in accesses}
    return [
        (a, b)
        for a, b in itertools.combinations(accesses, 2)
        if a.place == b.place and (a.op != b.op or a.op == STORE) and b not in after[a] and a not in after[b]
    ]
