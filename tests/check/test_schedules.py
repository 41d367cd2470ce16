"""The scheduler as an oracle: a program whose result differs between two schedules must get a finding.

The programs have no tickets, locks or floats, which may differ from run to run without being wrong.
"""

import os
import random

import numpy as np

import gpuasc
from tests.support.findings import said
from tests.support.paths import PROGRAMS

# In the order of interpreter.asc.
OPS = """load peek cached_load store exch cas add sub max min or and xor cached_store copy_in copy_out copy_add
barrier count wait""".split()  # noqa: SIM905
READS, WRITES = [*OPS[:3], "copy_in"], [op for op in OPS[3:17] if op != "copy_in"]
STEPS, WORDS, SCHEDULES = 32, 3, 24


def random_program(rng):
    """Phases in which the cores use the words in a way that is often safe, with a barrier that is often whole."""
    cores = [[] for _ in range(rng.randint(2, 4))]
    for phase in range(rng.randint(1, 3)):
        for word in rng.sample(range(WORDS), rng.randint(1, 2)):
            usual, owner = rng.choice(READS + WRITES), rng.choice([None, *cores])
            for steps in cores:
                if rng.random() < 0.12:
                    steps.append((rng.choice(READS + WRITES), word, rng.randrange(4)))
                if owner is None:
                    steps.append((usual, word, rng.randrange(4)))
                elif owner is steps:
                    steps += [(rng.choice(ops), word, rng.randrange(4)) for ops in (READS, WRITES)]
        ending, awaited = rng.random(), len(cores) - (rng.random() < 0.15)
        for steps in cores:
            if ending < 0.45:
                steps.append(("barrier", 0, 0))
            elif ending < 0.9:
                steps += [("count", phase, 0), ("wait", phase, awaited)]
    return cores


def run(kernel, dev, cores):
    table = np.full((len(cores), STEPS, 3), -1, np.int32)
    for rows, steps in zip(table, cores, strict=True):
        rows[: len(steps)] = np.reshape([(OPS.index(op), *rest) for op, *rest in steps], (-1, 3))
    words, kept = dev.array(np.full(16 * WORDS, 2, np.int32)), dev.zeros(len(cores), np.int32)
    kernel[len(cores)](dev.array(table), STEPS, words, dev.zeros(3, np.int32), kept)
    return words.numpy().tobytes() + kept.numpy().tobytes()


def test_a_program_whose_result_varies_gets_a_finding(compiler):
    kernel, verdicts = gpuasc.load(PROGRAMS / "interpreter.asc").interpret, set()
    for number in range(int(os.environ.get("GPUASC_TEST_PROGRAMS", 60))):
        cores, dev = random_program(random.Random(number)), gpuasc.Device("native", seed=number)
        with dev.check() as report:
            results = {run(kernel, dev, cores)}
        for seed in range(SCHEDULES):
            schedule = ("random", "pct")[seed % 2]
            results.add(run(kernel, gpuasc.Device("native", seed=seed, schedule=schedule), cores))
        assert len(results) == 1 or report.verdict == "fail", (number, cores, said(report))
        verdicts.add((len(results) > 1, report.verdict))
    assert verdicts >= {(True, "fail"), (False, "pass")}
