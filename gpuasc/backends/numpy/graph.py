"""A kernel as basic blocks, in an order in which only a loop's next round goes backward."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gpuasc.lang import ir
from gpuasc.spec.dtypes import INT64, UINT64

Instruction = ir.Assign | ir.Call | ir.Require


@dataclass
class _Selection:
    """The `variables` whose bits are set in `mask`.

    Most selections are never listed, so that is put off until needed.
    """

    variables: list[ir.Var]
    mask: int

    def __iter__(self) -> Iterator[ir.Var]:
        return iter(self._listed)

    @functools.cached_property
    def _listed(self) -> list[ir.Var]:
        digits = np.frombuffer(f"{self.mask:b}".encode(), np.uint8)[::-1]
        return [self.variables[bit] for bit in np.flatnonzero(digits == ord("1"))]


@dataclass(eq=False)
class Block:
    """Ends by going to `successors[0]`, or if `condition` is false to `successors[1]`; or ends the core."""

    instructions: list[Instruction] = field(default_factory=list)
    condition: ir.Expr | None = None
    successors: tuple[Block, ...] = ()
    loop: ir.While | ir.For | None = None  # the innermost that it is in
    is_head: bool = False
    enters: Block | None = None  # the head of the while loop that it starts afresh
    number: int = 0
    live: Iterable[ir.Var] = ()  # on entry


class _Targets(NamedTuple):
    """Where each kind of Jump goes."""

    blocks: dict[str, Block]
    result: ir.Var | None


def _count(number: int) -> ir.Const:
    return ir.Const(np.uint64(number), UINT64)


class Graph:
    def __init__(self, kernel: ir.Function) -> None:
        self.blocks = [Block()]
        self._loops: list[ir.While | ir.For] = []
        end = Block()
        self._add(kernel.body, _Targets({"return": end}, None))
        self._go_on_in(end)
        for number, block in enumerate(self.blocks):
            block.number = number
        self._find_live_variables()

    def _end_block(self, *successors: Block, condition: ir.Expr | None = None) -> None:
        """Close the current block, unless a jump already has."""
        if not self.blocks[-1].successors:
            self.blocks[-1].successors, self.blocks[-1].condition = successors, condition

    def _go_on_in(self, block: Block) -> None:
        self._end_block(block)
        block.loop = self._loops[-1] if self._loops else None
        self.blocks.append(block)

    def _emit(self, *instructions: Instruction) -> None:
        self.blocks[-1].instructions += instructions

    def _add(self, body: list[ir.Stmt], targets: _Targets) -> None:
        for statement in body:
            match statement:
                case ir.Call(_, "asc_sync_inter_wait", arguments, location):
                    passed = ir.Var("", ir.BOOL)
                    attempt = ir.Call(passed, statement.name, arguments, location)
                    self._emit_wait(attempt, passed)
                case ir.Call() if self._loops and isinstance(self._loops[-1], ir.While):
                    self._emit(statement)
                    self._go_on_in(Block())  # so that a core can be held back between any two accesses
                case ir.Assign() | ir.Call() | ir.Require():
                    self._emit(statement)
                case ir.Jump(kind, value):
                    if value is not None and targets.result is not None:
                        self._emit(ir.Assign(targets.result, value))
                    self._end_block(targets.blocks[kind])
                case ir.If(condition, then, otherwise):
                    yes, no, after = Block(), Block(), Block()
                    self._end_block(yes, no if otherwise else after, condition=condition)
                    self._go_on_in(yes)
                    self._add(then, targets)
                    if otherwise:
                        self._end_block(after)
                        self._go_on_in(no)
                        self._add(otherwise, targets)
                    self._go_on_in(after)
                case ir.Invoke(target, function, arguments):
                    self._emit(*map(ir.Assign, function.parameters, arguments))
                    after = Block()
                    self._add(function.body, _Targets({"return": after}, target))
                    self._go_on_in(after)
                case ir.While() | ir.For():
                    self._add_loop(statement, targets)

    def _emit_wait(self, attempt: ir.Call, passed: ir.Var) -> None:
        head, after = Block([attempt], is_head=True), Block()
        self.blocks[-1].enters = head
        self._go_on_in(head)
        head.loop = ir.While([], [], attempt.location)
        self._end_block(after, head, condition=passed)
        self._go_on_in(after)

    def _add_loop(self, loop: ir.While | ir.For, outer: _Targets) -> None:
        head, after = Block(is_head=True), Block()
        self._loops.append(loop)
        if isinstance(loop, ir.While):
            self.blocks[-1].enters = head
            self._go_on_in(head)
        else:
            at, step, left = ir.Var("", INT64), ir.Var("", INT64), ir.Var("", UINT64)
            length = ir.Op("range_length", loop.bounds, UINT64)
            self._emit(
                ir.Assign(at, loop.bounds[0]), ir.Assign(step, loop.bounds[2]), ir.Assign(left, length)
            )
            self._go_on_in(head)
            self._end_block(body := Block(), after, condition=ir.Op("!=", (left, _count(0)), ir.BOOL))
            self._go_on_in(body)
            self._emit(ir.Assign(loop.target, at), ir.Assign(at, ir.Op("+", (at, step), INT64)))
            self._emit(ir.Assign(left, ir.Op("-", (left, _count(1)), UINT64)))
        self._add(loop.body, _Targets({**outer.blocks, "break": after, "continue": head}, outer.result))
        self._end_block(head)
        self._loops.pop()
        self._go_on_in(after)

    def _find_live_variables(self) -> None:
        """Sets of variables are the bits of integers, so that thousands stay cheap across thousands of blocks."""
        summaries = [_reads_and_writes(block) for block in self.blocks]
        variables = list(dict.fromkeys(variable for reads, _ in summaries for variable in reads))
        bit_of = {variable: bit for bit, variable in enumerate(variables)}
        live = [sum(1 << bit_of[variable] for variable in reads) for reads, _ in summaries]
        written = [sum(1 << bit_of[v] for v in writes if v in bit_of) for _, writes in summaries]
        changed = True
        while changed:
            changed = False
            for block in reversed(self.blocks):
                before = live[block.number]
                for successor in block.successors:
                    live[block.number] |= live[successor.number] & ~written[block.number]
                changed |= live[block.number] != before
        for block, mask in zip(self.blocks, live, strict=True):
            block.live = _Selection(variables, mask)


def _reads_and_writes(block: Block) -> tuple[set[ir.Var], set[ir.Var]]:
    """The variables that the block reads before it writes them, and those that it writes."""
    reads = set(ir.variables(block.condition)) if block.condition else set()
    writes = set()
    for instruction in reversed(block.instructions):
        if target := ir.target_of(instruction):
            writes.add(target)
            reads.discard(target)
        reads.update(ir.variables(*_operands(instruction)))
    return reads, writes


def _operands(instruction: Instruction) -> tuple[ir.Expr, ...]:
    if isinstance(instruction, ir.Call):
        return instruction.arguments
    return (instruction.value if isinstance(instruction, ir.Assign) else instruction.condition,)
