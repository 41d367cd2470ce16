"""Proving a deadlock: while memory is quiet, every core has come round a loop to a state it was in before."""

from __future__ import annotations

import numpy as np

from gpuasc.backends.numpy.arithmetic import SLOT, Address, Frame
from gpuasc.backends.numpy.graph import Block
from gpuasc.backends.numpy.machine import Machine
from gpuasc.lang import ir
from gpuasc.spec.dtypes import UINT64, Array, bits


class Watch:
    """Finds the cores that are stuck in loops. It is valid only while no write changes memory and no core finishes."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._rounds: dict[Block, Array] = {}
        self._earlier: dict[Block, list[Array]] = {}
        # The head of the loop that each slot is stuck in, or 0.
        self.stuck = np.zeros(machine.resident, np.int32)

    def enter(self, head: Block, frame: Frame) -> None:
        """Forgets the earlier rounds of the cores that enter this loop afresh."""
        if head in self._rounds:
            self._rounds[head][frame[SLOT]] = 0

    def visit(self, head: Block, loop: ir.While, frame: Frame) -> None:
        """Note which cores of the frame are stuck in this loop.

        The state to compare with is renewed at doubling distances, which finds a cycle of any length (Brent).
        """
        machine, slots = self._machine, frame[SLOT]
        now = [register[slots] for register in machine.registers.values()]
        live = set(head.live)
        for value in (frame[variable] for variable in loop.steering if variable in live):
            parts = (np.int64(hash(value.array)), value.at) if isinstance(value, Address) else (value,)
            now += [np.broadcast_to(bits(part).astype(UINT64), slots.shape)[:, None] for part in parts]
        if head not in self._rounds or len(now) != len(self._earlier[head]):
            self._rounds[head] = np.zeros(machine.resident, np.int64)
            self._earlier[head] = [np.zeros((machine.resident, part.shape[1]), part.dtype) for part in now]
        rounds = self._rounds[head][slots]
        same: Array = rounds > 0
        renew = rounds & (rounds - 1) == 0
        for earlier, part in zip(self._earlier[head], now, strict=True):
            same &= (earlier[slots] == part).all(1)
            earlier[slots[renew]] = part[renew]
        self._rounds[head][slots] += 1
        self.stuck[slots[same]] = head.number
