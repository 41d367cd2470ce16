"""The state of one function while it is being compiled."""

from __future__ import annotations

import ast
import builtins
import contextlib
import inspect
import tokenize
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from types import CodeType, FunctionType
from typing import Any, TypeAlias

from gpuasc.chips import Chip
from gpuasc.errors import CompileError, Location
from gpuasc.lang import ir
from gpuasc.lang.values import Refusal, Static, Value, from_python

MOST_NODES = 200_000  # of syntax, counting a helper once for each call
_MISSING = object()

Names: TypeAlias = dict[str, Value]

_definitions: weakref.WeakKeyDictionary[FunctionType, ast.FunctionDef] = weakref.WeakKeyDictionary()


def definition(function: FunctionType) -> ast.FunctionDef:
    """The function's syntax tree, with the line numbers of its file."""
    if function not in _definitions:
        _definitions[function] = _parse(function.__code__)
    return _definitions[function]


def _parse(code: CodeType) -> ast.FunctionDef:
    where = Location(code.co_filename, code.co_firstlineno)
    if code.co_name == "<lambda>":
        raise CompileError("a lambda cannot run on an AI Core; use def", where)
    unreadable = (
        f"the source of {code.co_name} cannot be read, or has changed since it was imported; "
        "define it in a file or a notebook"
    )
    try:
        lines, first = inspect.getsourcelines(code)
        indented = lines[0][0].isspace()
        node = ast.parse("if 1:\n" * indented + "".join(lines)).body[0]
    except (OSError, SyntaxError, IndexError, tokenize.TokenError) as error:
        raise CompileError(unreadable, where) from error
    node = node.body[0] if isinstance(node, ast.If) else node
    if isinstance(node, ast.AsyncFunctionDef):
        raise CompileError("an async function cannot run on an AI Core", where)
    if not isinstance(node, ast.FunctionDef) or node.name != code.co_name:
        raise CompileError(unreadable, where)
    return ast.increment_lineno(node, first - 1 - indented)


def assigned_names(*nodes: ast.AST) -> set[str]:
    found = (child for node in nodes for child in ast.walk(node))
    return {node.id for node in found if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


@dataclass
class Unit:
    """What a kernel and its helpers share."""

    chip: Chip
    compile_helper: Callable[[Scope, dict[str, Value]], ir.Function]
    ub: list[ir.Ub] = field(default_factory=list)
    # How to read each outside value that was used, and what it was: a change means compiling again.
    captured: list[tuple[Callable[[], Any], Any]] = field(default_factory=list)
    nodes: int = 0

    def capture(self, read: Callable[[], Any]) -> Value:
        thing = read()
        self.captured.append((read, thing))
        return from_python(thing)


@dataclass
class Edge:
    """A path that will join others: its variables, and the block to whose end conversions can be added."""

    names: Names
    block: list[ir.Stmt]
    jump: ir.Jump | None = None  # the block's last statement, which conversions must come before

    def add(self, statement: ir.Stmt) -> None:
        self.block.insert(len(self.block) - (self.jump is not None), statement)


class Scope:
    def __init__(self, unit: Unit, function: FunctionType, caller: Scope | None = None) -> None:
        self.unit, self.function = unit, function
        self.callers: tuple[FunctionType, ...] = (*caller.callers, caller.function) if caller else ()
        self.tree = definition(function)
        self.location = Location(function.__code__.co_filename, self.tree.lineno)
        self.names: Names = {}
        self.block: list[ir.Stmt] = []
        self.reachable = True
        self.loops: list[list[Edge]] = []  # the breaks and continues of each enclosing loop
        self.returns: list[tuple[ir.Jump, Value]] = []
        self.conflicts: dict[str, str] = {}  # why a name was lost where paths joined
        self._locals = assigned_names(*self.tree.body)
        self._variables: dict[tuple[str, ir.Type], ir.Var] = {}

    @contextlib.contextmanager
    def at(self, node: ast.stmt | ast.expr) -> Iterator[None]:
        """Attribute statements and refusals to this node's line."""
        outer, self.location = self.location, Location(self.location.file, node.lineno)
        try:
            self.unit.nodes += 1
            if self.unit.nodes > MOST_NODES:
                raise Refusal(
                    f"the kernel is too large: over {MOST_NODES:,} nodes with its helpers written out"
                )
            yield
        except Refusal as refusal:
            raise CompileError(str(refusal), self.location) from None
        finally:
            self.location = outer

    @contextlib.contextmanager
    def branch(self) -> Iterator[Edge]:
        """Compile into a new block, with a copy of the variables."""
        saved = self.names, self.block, self.reachable
        edge = Edge(dict(self.names), [])
        self.names, self.block = edge.names, edge.block
        try:
            yield edge
            edge.names = self.names
        finally:
            self.names, self.block, self.reachable = saved

    def variable(self, name: str, kind: ir.Type) -> ir.Var:
        """A Python name is one variable for each type that it takes."""
        return self._variables.setdefault((name, kind), ir.Var(name, kind))

    def held(self, value: Value) -> Value:
        """The value as it is now, to be used twice or after assignments."""
        if isinstance(value, Static | ir.Const):
            return value
        temporary = ir.Var("", value.type)
        self.block.append(ir.Assign(temporary, value))
        return temporary

    def call(self, name: str, arguments: tuple[ir.Expr, ...], result: ir.Type | None) -> Value:
        target = None if result is None else ir.Var("", result)
        self.block.append(ir.Call(target, name, arguments, self.location))
        return target or Static(None)

    def require(self, condition: Value, rule: str, message: str) -> None:
        if not isinstance(condition, Static):
            self.block.append(ir.Require(condition, rule, message, self.location))
        elif not condition.object:
            self.block.append(
                ir.Require(ir.Const(ir.BOOL.type(False), ir.BOOL), rule, message, self.location)
            )

    def look_up(self, name: str) -> Value:
        if name in self.names:
            return self.names[name]
        if name in self.conflicts:
            raise Refusal(self.conflicts[name])
        if name in self._locals:
            raise Refusal(
                f"{name} may have no value here; give it one on every path, before the if or the loop"
            )
        function = self.function
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))

        def read() -> Any:
            if name in cells:
                with contextlib.suppress(ValueError):
                    return cells[name].cell_contents
                return _MISSING
            return function.__globals__.get(name, vars(builtins).get(name, _MISSING))

        if read() is _MISSING:
            hint = "; import it from gpuasc" if name.startswith(("asc_", "PIPE_", "DSB_", "EVENT_")) else ""
            raise Refusal(f"{name} is not defined{hint}")
        return self.unit.capture(read)
