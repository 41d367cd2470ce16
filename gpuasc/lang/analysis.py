"""Facts about a kernel that engines need."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from gpuasc.lang import ir
from gpuasc.spec.calls import Effect, effects_of, possible_modes


def steering(body: list[ir.Stmt], carried: list[ir.Var]) -> list[ir.Var]:
    """Those of `carried` that the loop changes and that can affect what it does.

    If they come round to the same values and memory is as it was, the core is waiting. A mere count of
    attempts is not among them.
    """
    sources: defaultdict[ir.Var, list[ir.Var]] = defaultdict(list)
    pending: list[ir.Var] = []
    changed = set()
    for statement in ir.walk(body, helpers=False):
        changed.add(ir.target_of(statement))
        match statement:
            case ir.Assign(target, value):
                sources[target] += ir.variables(value)
            case ir.Call() | ir.Invoke():
                pending += ir.variables(*statement.arguments)
            case ir.If() | ir.Require():
                pending += ir.variables(statement.condition)
            case ir.For():
                pending += ir.variables(*statement.bounds)
    relevant = set()
    while pending:
        relevant.add(variable := pending.pop())
        pending += sources.pop(variable, [])
    return [variable for variable in carried if variable in relevant and variable in changed]


def _calls(body: list[ir.Stmt]) -> Iterator[ir.Call]:
    return (statement for statement in ir.walk(body, helpers=True) if isinstance(statement, ir.Call))


def _effects(calls: list[ir.Call]) -> Effect:
    """All that these calls do. `load` and `store` are the plain accesses, through the DCache."""
    found = effects_of(*{call.name for call in calls})
    for call in calls:
        if call.name in ("load", "store") and ir.pointer_of(call.arguments[0]).space == "GM":
            found |= Effect.READS_GM if call.name == "load" else Effect.WRITES_GM
        elif call.target is not None and Effect.ATOMIC in effects_of(call.name):
            found |= Effect.READS_GM | Effect.COMMUNICATES
    return found


def _could_wait(loop: ir.While) -> bool:
    """A loop that steers itself through cached data is a search. Waiting takes reads that go around the cache."""
    effects = _effects(list(_calls(loop.body)))
    return Effect.READS_GM in effects and (Effect.FRESH in effects or not loop.steering)


class Traits:
    def __init__(self, kernel: ir.Function) -> None:
        statements, calls = list(ir.walk(kernel.body, helpers=True)), list(_calls(kernel.body))
        names = {call.name for call in calls}
        loops = [statement for statement in statements if isinstance(statement, ir.While)]
        waits = [list(_calls(loop.body)) for loop in loops if _could_wait(loop)]
        barrier = "asc_sync_inter_arrive" in names or Effect.WAITS in effects_of(*names)
        self.spins = barrier or bool(loops)
        self.loops = self.spins or any(isinstance(statement, ir.For) for statement in statements)
        # A core could be waiting for another; and it only looks, so it is not taking a lock or retrying a CAS.
        self.may_wait = barrier or bool(waits)
        self.polls = barrier or any(Effect.WRITES_GM not in _effects(calls) for calls in waits)
        # One core could learn of another's progress, so the order of their accesses can show.
        self.communicates = self.may_wait or Effect.COMMUNICATES in _effects(calls)
        self.modes = possible_modes(names)
        self.variables = len(kernel.parameters) + len({ir.target_of(statement) for statement in statements})
