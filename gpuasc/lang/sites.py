"""What the checker needs to know of each call, beyond what it does."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from gpuasc.errors import Location
from gpuasc.lang import ir
from gpuasc.lang.dataflow import BRANCH, EXIT, SKIP, Flow, Flows
from gpuasc.lang.webs import Webs
from gpuasc.spec.events import Site

_USED = ("used",)  # the target of whatever has an effect


def _terms(*expressions: ir.Expr) -> Iterator[ir.Var | ir.Ub]:
    for expression in expressions:
        if isinstance(expression, ir.Op):
            yield from _terms(*expression.operands)
        elif not isinstance(expression, ir.Const):
            yield expression


class _Place(NamedTuple):
    webs: Webs
    jumps: dict[str, Hashable]  # the target that each kind of jump decides
    pointers: Flows  # which tell the UB arrays that a pointer can point into
    guards: frozenset[Hashable] = frozenset()
    always: bool = True

    def reads(self, statement: ir.Stmt, *expressions: ir.Expr) -> set[Hashable]:
        return {
            self.webs.read(statement, it) if isinstance(it, ir.Var) else it for it in _terms(*expressions)
        }

    def writes(self, statement: ir.Stmt, target: Hashable) -> Hashable:
        return self.webs.written(statement, target) if isinstance(target, ir.Var) else target

    def flow(self, statement: ir.Stmt, target: Hashable, *sources: ir.Expr) -> Flow:
        return Flow(
            None, self.writes(statement, target), self.reads(statement, *sources), self.guards, self.always
        )

    def contents(self, call: ir.Call) -> set[Hashable]:
        """A variable for each UB array that the first argument can point into."""
        origins = self.pointers.origins(self.reads(call, call.arguments[0]))
        return {("in", array) for array in origins if isinstance(array, ir.Ub)}

    def inside(self, guard: Hashable, jumps: dict[str, Hashable]) -> _Place:
        return self._replace(jumps={**self.jumps, **jumps}, guards=frozenset([guard]), always=False)


def _flows(body: list[ir.Stmt], place: _Place) -> Iterator[Flow]:
    for statement in body:
        guard = id(statement)
        match statement:
            case ir.Assign(target, value):
                yield place.flow(statement, target, value)
            case ir.Call():
                yield from _call_flows(statement, place)
            case ir.Require(condition):
                yield place.flow(statement, _USED, condition)
            case ir.Jump(kind, value):
                yield place.flow(statement, place.jumps.get(kind), *filter(None, [value]))
                if place.always and place.jumps.get(kind) == EXIT:
                    yield Flow(None, EXIT, {SKIP}, set(), False)
            case ir.Invoke(target, function, arguments):
                for parameter, argument in zip(function.parameters, arguments, strict=False):
                    yield place.flow(statement, parameter, argument)
                yield from _flows(
                    function.body, place._replace(jumps={"return": place.writes(statement, target)})
                )
            case ir.If(condition, then, otherwise):
                yield from (place.flow(statement, target, condition) for target in (guard, BRANCH))
                yield from _flows(then + otherwise, place.inside(guard, {}))
            case ir.For(target, bounds):
                sometimes = place._replace(always=False)
                yield from (sometimes.flow(statement, it, *bounds) for it in (target, guard, BRANCH))
        if isinstance(statement, ir.While | ir.For):
            yield place.flow(statement, guard)
            yield from _flows(statement.body, place.inside(guard, {"break": guard, "continue": guard}))


def _call_flows(call: ir.Call, place: _Place) -> Iterator[Flow]:
    inward = call.name.startswith("asc_copy_gm2ub")
    fills = inward or call.name == "store"
    contents = place.contents(call) if fills or call.name == "load" else set()
    sources = place.reads(call, *call.arguments) | (set() if fills else contents)
    address = place.reads(call, *call.arguments[inward : inward + 1])
    targets: Iterable[Hashable] = contents if fills else [place.writes(call, call.target)]
    for target in targets:
        yield Flow(call, target, sources, place.guards, place.always, address)
    yield place.flow(call, _USED, *call.arguments)


def _with_callers(
    body: list[ir.Stmt], callers: tuple[Location, ...]
) -> Iterator[tuple[ir.Call, tuple[Location, ...]]]:
    for statement in ir.walk(body, helpers=False):
        if isinstance(statement, ir.Call):
            yield statement, callers
        elif isinstance(statement, ir.Invoke):
            yield from _with_callers(statement.function.body, (statement.location, *callers))


def find_sites(kernel: ir.Function) -> dict[int, Site]:
    """The Site of each call in the kernel, by the id of the call."""
    webs = Webs(kernel)
    plain = _flows(kernel.body, _Place(webs, {}, Flows([])))
    pointers = Flows(
        flow for flow in plain if isinstance(flow.target, ir.Var) and isinstance(flow.target.type, ir.Pointer)
    )
    whole = Flows(_flows(kernel.body, _Place(webs, {}, pointers)))
    used = {id(flow.code) for flow in whole.feeding(_USED, BRANCH, guards=False)}
    sites = {
        id(call): Site(call.location, callers, discards=id(call) not in used)
        for call, callers in _with_callers(kernel.body, ())
    }
    for loop in ir.walk(kernel.body, helpers=True):
        if isinstance(loop, ir.While | ir.For):
            place = _Place(webs, {"break": EXIT, "return": EXIT, "continue": SKIP}, pointers)
            count = []
            if isinstance(loop, ir.For):
                counter = webs.written(loop, loop.target)
                count = [Flow(None, target, {counter}, set(), True) for target in (counter, EXIT)]
            flows = Flows([*count, *_flows(loop.body, place)])
            polls, endless = flows.polls()
            refreshes = any(flow.code and flow.code.name.startswith("asc_dcci") for flow in flows.all)
            for key in (id(flow.code) for flow in polls + whole.first_looks(flows, polls)):
                site = sites[key]
                sites[key] = site._replace(waits=True, endless=endless, refreshes=refreshes or site.refreshes)
    return sites
