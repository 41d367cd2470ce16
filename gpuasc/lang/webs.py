"""Tells apart the unrelated uses of one variable, so that reusing a name means the same as choosing a new one.

A web is a set of assignments and reads of a variable that are connected, because a read may see those assignments.
"""

from __future__ import annotations

from typing import TypeAlias

from gpuasc.lang import ir

# For each variable that has been assigned, a version that stands for its value. A version is a Var of its own.
_Versions: TypeAlias = dict[ir.Var, ir.Var]


def _expressions(statement: ir.Stmt) -> tuple[ir.Expr, ...]:
    match statement:
        case ir.Call() | ir.Invoke():
            return statement.arguments
        case ir.If() | ir.Require():
            return (statement.condition,)
        case ir.For():
            return statement.bounds
        case ir.Assign() | ir.Jump() if statement.value is not None:
            return (statement.value,)
    return ()


def _assigned(body: list[ir.Stmt]) -> set[ir.Var]:
    return set(filter(None, map(ir.target_of, ir.walk(body, helpers=False))))


class Webs:
    def __init__(self, kernel: ir.Function) -> None:
        self._reads: dict[tuple[int, ir.Var], ir.Var] = {}  # by the statement's id and the variable
        self._writes: dict[tuple[int, ir.Var], ir.Var] = {}
        self._inputs: dict[ir.Var, list[ir.Var]] = {}  # of the versions that stand where paths join
        self._parents: dict[ir.Var, ir.Var] = {}
        self._follow(kernel.body, {}, {})
        # Paths join for every variable, but that connects its versions only if the joined one is read.
        pending = list(self._reads.values())
        while pending:
            joined = pending.pop()
            for version in self._inputs.pop(joined, ()):
                self._parents[self._root(version)] = self._root(joined)
                pending.append(version)

    def read(self, statement: ir.Stmt, variable: ir.Var) -> ir.Var:
        """A variable that stands for the whole web."""
        return self._root(self._reads.get((id(statement), variable), variable))

    def written(self, statement: ir.Stmt, variable: ir.Var) -> ir.Var:
        return self._root(self._writes.get((id(statement), variable), variable))

    def _root(self, version: ir.Var) -> ir.Var:
        while (parent := self._parents.get(version, version)) is not version:
            self._parents[version] = self._parents.get(parent, parent)  # which keeps the paths short
            version = parent
        return version

    def _assign(self, statement: ir.Stmt, variable: ir.Var) -> ir.Var:
        self._writes[id(statement), variable] = version = ir.Var(variable.name, variable.type)
        return version

    def _join(self, paths: list[_Versions], variables: set[ir.Var]) -> _Versions:
        """New versions of these variables."""
        joined = {variable: ir.Var(variable.name, variable.type) for variable in variables}
        for variable, version in joined.items():
            self._inputs[version] = [path.get(variable, variable) for path in paths]
        return joined

    def _follow(
        self, body: list[ir.Stmt], now: _Versions, jumps: dict[str, list[_Versions]]
    ) -> list[_Versions]:
        """Updates `now`, and returns it in a list unless every path jumps away. Those that do go into `jumps`."""
        for statement in body:
            for variable in ir.variables(*_expressions(statement)):
                self._reads[id(statement), variable] = now.get(variable, variable)
            match statement:
                case ir.Jump(kind):
                    jumps.get(kind, []).append(now)
                    return []
                case ir.If(_, then, otherwise):
                    ends = self._follow(then, dict(now), jumps) + self._follow(otherwise, dict(now), jumps)
                    now.update(self._join(ends, _assigned(then + otherwise)))
                case ir.While() | ir.For():
                    self._follow_loop(statement, now)
                case ir.Invoke(_, function):
                    given = {name: self._assign(statement, name) for name in function.parameters}
                    self._follow(function.body, now | given, {})
            if not isinstance(statement, ir.For) and (target := ir.target_of(statement)):
                now[target] = self._assign(statement, target)
        return [now]

    def _follow_loop(self, loop: ir.While | ir.For, now: _Versions) -> None:
        changed = _assigned([loop])
        head = self._join([now], changed)
        start = now | head
        jumps: dict[str, list[_Versions]] = {"break": [], "continue": []}
        if isinstance(loop, ir.For):
            jumps["break"].append(head)
            start[loop.target] = self._assign(loop, loop.target)
        for end in self._follow(loop.body, start, jumps) + jumps["continue"]:
            for variable, version in head.items():
                self._inputs[version].append(end[variable])
        now.update(self._join(jumps["break"], changed))
