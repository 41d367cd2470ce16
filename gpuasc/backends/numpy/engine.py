"""Runs a kernel's cores as arrays.

Cores at the same block form a frame. A sweep runs every block that has cores, in order, and those that go
round a loop wait for the next sweep. So each core advances, whatever the others wait for.
"""

from __future__ import annotations

import heapq
import itertools
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, NoReturn

import numpy as np

from gpuasc.backends.numpy.arithmetic import BLOCK, BLOCK_NUM, SLOT, Address, Evaluator, Frame, evaluator
from gpuasc.backends.numpy.calls import handler
from gpuasc.backends.numpy.frames import joined, subset
from gpuasc.backends.numpy.graph import Block, Graph, Instruction
from gpuasc.backends.numpy.machine import Cores, Machine, first_core
from gpuasc.backends.numpy.stuck_cores import Watch
from gpuasc.backends.numpy.tracer import traced
from gpuasc.backends.protocol import Launch, Memory, Settings
from gpuasc.backends.stopwatch import Stopwatch
from gpuasc.lang import ir
from gpuasc.lang.program import Program
from gpuasc.spec.chips import Chip
from gpuasc.spec.deadlocks import Waiter
from gpuasc.spec.dtypes import Array
from gpuasc.spec.events import Kind, Site
from gpuasc.spec.faults import Stop, kernel_fault

_PATIENCE = 16  # sweeps without a core finishing before looking for a deadlock, and between jostles


class _Code(NamedTuple):
    block: Block
    steps: list[Callable[[Machine, Frame], None]]
    condition: Evaluator | None


_compiled: weakref.WeakKeyDictionary[Program, list[_Code]] = weakref.WeakKeyDictionary()


def _step(instruction: Instruction, chip: Chip) -> Callable[[Machine, Frame], None]:
    target = ir.target_of(instruction)
    if isinstance(instruction, ir.Call):
        action, arguments = handler(instruction, chip), [evaluator(a) for a in instruction.arguments]

        def call(machine: Machine, frame: Frame) -> None:
            given: list[Any] = [Cores(machine, frame, instruction), *[a(frame) for a in arguments]]
            result = traced(action, *given) if machine.launch.trace else action(*given)
            if target:
                frame[target] = result

        return call
    if isinstance(instruction, ir.Assign):
        value = evaluator(instruction.value)
        return lambda machine, frame: frame.__setitem__(instruction.target, value(frame))
    holds = evaluator(instruction.condition)

    def require(machine: Machine, frame: Frame) -> None:
        if not holds(frame).all():
            core = int(frame[BLOCK][first_core(frame, ~holds(frame))])
            raise kernel_fault(instruction.rule, instruction.message, core, instruction.location)

    return require


def _code_of(program: Program) -> list[_Code]:
    if program not in _compiled:
        _compiled[program] = [
            _Code(
                b,
                [_step(i, program.chip) for i in b.instructions],
                evaluator(b.condition) if b.condition else None,
            )
            for b in Graph(program.kernel).blocks
        ]
    return _compiled[program]


class Engine:
    def __init__(self, launch: Launch, settings: Settings, rng: np.random.Generator) -> None:
        program = launch.program
        assert isinstance(program, Program)
        self._program = program
        resident = settings.resident_cores(
            launch.cores, program.ub_bytes + 16 * program.traits.variables + 64
        )
        self._code = _code_of(program)
        self._machine = Machine(launch, settings, resident, rng)
        self._started = self._running = 0
        self._due: list[int] = []  # a heap of the blocks still to run in this sweep
        self._now: dict[int, list[Frame]] = {}
        self._later: dict[int, list[Frame]] = {}
        self._freed: list[Array] = []
        self._watch: Watch | None = None

    def run(self) -> None:
        machine = self._machine
        self._start(np.arange(machine.resident))
        stopwatch, idle_sweeps, deadline = Stopwatch(), 0, machine.settings.timeout
        while self._later:
            self._sweep(jostle=idle_sweeps % _PATIENCE == _PATIENCE // 2 and idle_sweeps > _PATIENCE)
            idle_sweeps += 1
            if self._freed:
                self._replace_finished()
                idle_sweeps, deadline = 0, stopwatch.seconds() + machine.settings.timeout
            elif stopwatch.seconds() > deadline:
                self._fail("timeout")
            if not machine.quiet:
                machine.quiet = idle_sweeps % _PATIENCE == _PATIENCE - 1 and self._program.traits.spins
                self._watch = Watch(machine) if machine.quiet else None
            elif self._watch and np.count_nonzero(self._watch.stuck) == self._running:
                self._fail("deadlock")

    def _start(self, slots: Array) -> None:
        launch = self._machine.launch
        blocks = np.arange(self._started, self._started + slots.size)
        frame: Frame = {SLOT: slots, BLOCK: blocks, BLOCK_NUM: np.int64(launch.cores)}
        for position, (parameter, given) in enumerate(
            zip(self._program.kernel.parameters, launch.arguments, strict=True)
        ):
            frame[parameter] = Address(position, np.int64(0)) if isinstance(given, Memory) else given
        self._started += slots.size
        self._running += slots.size
        self._later[0] = [frame]

    def _replace_finished(self) -> None:
        machine = self._machine
        self._running -= sum(slots.size for slots in self._freed)
        if queued := machine.launch.cores - self._started:
            slots = np.concatenate(self._freed)[:queued]
            machine.reset(slots)
            self._start(slots)
        self._freed, machine.quiet = [], False

    def _sweep(self, jostle: bool) -> None:
        machine, watch = self._machine, self._watch
        self._now, self._later, self._due = self._later, {}, sorted(self._later)
        while self._due:
            block, steps, condition = self._code[heapq.heappop(self._due)]
            for frame in joined(self._now.pop(block.number), block.live):
                if isinstance(block.loop, ir.While):
                    if jostle and not (frame := self._hold_some_back(block, frame))[SLOT].size:
                        continue
                    if watch and machine.quiet and block.is_head:
                        watch.visit(block, block.loop, frame)
                for step in steps:
                    step(machine, frame)
                if watch and block.enters:
                    watch.enter(block.enters, frame)
                if not block.successors:
                    self._freed.append(frame[SLOT])
                    if trace := machine.launch.trace:
                        trace.add(Site(self._program.location), frame[BLOCK], Kind.EXIT)
                else:
                    self._branch(block, frame, True if condition is None else condition(frame))

    def _hold_some_back(self, block: Block, frame: Frame) -> Frame:
        """Cores in perfect step can defeat each other for ever, as two that each try the other's lock do."""
        held = self._machine.rng.random(frame[SLOT].size) < 0.25
        if held.any():
            self._later.setdefault(block.number, []).append(subset(frame, block.live, held.nonzero()[0]))
        return subset(frame, block.live, (~held).nonzero()[0])

    def _branch(self, block: Block, frame: Frame, taken: Array | bool) -> None:
        if isinstance(taken, np.ndarray):
            count = int(np.count_nonzero(taken))
            if 0 < count < taken.size:
                for successor, chosen in zip(block.successors, (taken, ~taken), strict=True):
                    self._send(block, successor, subset(frame, successor.live, chosen.nonzero()[0]))
                return
            taken = count > 0
        self._send(block, block.successors[0 if taken else 1], frame)

    def _send(self, source: Block, target: Block, frame: Frame) -> None:
        if target.number <= source.number:
            self._later.setdefault(target.number, []).append(frame)
        elif target.number in self._now:
            self._now[target.number].append(frame)
        else:
            self._now[target.number] = [frame]
            heapq.heappush(self._due, target.number)

    def _fail(self, kind: str) -> NoReturn:
        """Between sweeps every core is in a loop. Blame the first one, if possible one that runs."""
        machine, stuck = self._machine, self._watch.stuck if self._watch else None
        candidates = []
        for number, frames in self._later.items():
            for frame in frames:
                heads = np.zeros(frame[SLOT].size, int) if stuck is None else stuck[frame[SLOT]]
                lane = first_core(frame, heads.all() | (heads == 0))
                candidates.append((bool(heads[lane]), int(frame[BLOCK][lane]), int(heads[lane]) or number))
        _, core, number = min(candidates)
        loop = self._code[number].block.loop
        assert loop is not None
        stop = Stop(kind, core, loop.location, "", [self._started < machine.launch.cores], machine.resident)
        if kind == "deadlock":
            stop.waiters, stop.started = list(self._waiters()), self._started
        raise stop

    def _waiters(self) -> Iterator[Waiter]:
        assert self._watch is not None
        for frame in itertools.chain(*self._later.values()):
            for core, head in zip(
                frame[BLOCK].tolist(), self._watch.stuck[frame[SLOT]].tolist(), strict=True
            ):
                block = self._code[head].block
                assert block.loop is not None
                names = {step.name for step in block.instructions if isinstance(step, ir.Call)}
                yield Waiter(
                    core, block.loop.location, "asc_sync_inter_wait" if "asc_sync_inter_wait" in names else ""
                )
