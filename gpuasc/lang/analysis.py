"""Facts about a kernel that engines need."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from gpuasc.lang import ir
from gpuasc.lang.vocabulary import MODE_SETTERS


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


def _is_on_gm(call: ir.Call) -> bool:
    return call.name in ("load", "store") and ir.pointer_of(call.arguments[0]).space == "GM"


def _reads_gm(call: ir.Call) -> bool:
    if call.name.startswith("asc_atomic_"):
        return call.target is not None
    return call.name.startswith(("asc_load_dev", "asc_copy_gm2ub")) or (
        call.name == "load" and _is_on_gm(call)
    )


def _writes_gm(call: ir.Call) -> bool:
    writers = ("asc_atomic_", "asc_store_dev", "asc_copy_ub2gm")
    return call.name.startswith(writers) or (call.name == "store" and _is_on_gm(call))


def _could_wait(loop: ir.While) -> bool:
    """A loop that steers itself through cached data is a search. Waiting takes reads that go around the cache."""
    calls = list(_calls(loop.body))
    fresh = any(call.name.startswith(("asc_load_dev", "asc_atomic_", "asc_dcci")) for call in calls)
    return any(map(_reads_gm, calls)) and (fresh or not loop.steering)


class Traits:
    def __init__(self, kernel: ir.Function) -> None:
        statements, calls = list(ir.walk(kernel.body, helpers=True)), list(_calls(kernel.body))
        names = {call.name for call in calls}
        loops = [statement for statement in statements if isinstance(statement, ir.While)]
        waits = [list(_calls(loop.body)) for loop in loops if _could_wait(loop)]
        barrier = "asc_sync_inter_arrive" in names or "asc_sync_inter_wait" in names
        self.spins = barrier or bool(loops)
        self.loops = self.spins or any(isinstance(statement, ir.For) for statement in statements)
        # A core could be waiting for another; and it only looks, so it is not taking a lock or retrying a CAS.
        self.may_wait = barrier or bool(waits)
        self.polls = barrier or any(not any(map(_writes_gm, calls)) for calls in waits)
        # One core could learn of another's progress, so the order of their accesses can show.
        self.communicates = (
            self.may_wait
            or any(name.startswith(("asc_load_dev", "asc_dcci", "asc_sync_data_barrier")) for name in names)
            or any(call.name.startswith("asc_atomic_") and call.target for call in calls)
        )
        # Bit n is set if the DMA mode register can hold n.
        modes = {MODE_SETTERS[name] for name in names if name in MODE_SETTERS}
        self.modes = (
            2**32 - 1 if "asc_set_store_atomic_config_v1" in names else sum(1 << mode for mode in modes)
        )
        self.variables = len(kernel.parameters) + len({ir.target_of(statement) for statement in statements})
