"""The state of one function while it is being compiled."""

from __future__ import annotations

import ast
import builtins
import contextlib
import functools
import inspect
import tokenize
import weakref
from collections import ChainMap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from types import CodeType, FunctionType
from typing import Any, NamedTuple, TypeAlias

from gpuasc.errors import CompileError, Location
from gpuasc.lang import ir
from gpuasc.lang.values import Refusal, Static, Value, from_python
from gpuasc.spec.chips import Chip

MOST_NODES = 200_000  # syntax nodes in a kernel, counting a helper again for each call of it
TOO_DEEP = "the kernel is nested too deeply; split its longest expression, or chain of elif or of helpers"
_MISSING = object()

Names: TypeAlias = dict[str, Value | None]  # None: the name has no value on some path

_NAMES_PER_NODE = 16  # carrying this many names to where paths join costs as much as a node


class Definition(NamedTuple):
    """A function's syntax tree, and the names that it assigns."""

    tree: ast.FunctionDef  # with the line numbers of its file
    assigned: dict[str, None]


_definitions: weakref.WeakKeyDictionary[FunctionType, Definition] = weakref.WeakKeyDictionary()


def definition(function: FunctionType) -> Definition:
    """Read once, so that a later edit of the file cannot change a function that has been defined."""
    if function not in _definitions:
        tree = _parse(function.__code__)
        _definitions[function] = Definition(tree, assigned_names(*tree.body))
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
    except (RecursionError, MemoryError):  # as the parser reports its own depth
        raise CompileError(TOO_DEEP, where) from None
    node = node.body[0] if isinstance(node, ast.If) else node
    if isinstance(node, ast.AsyncFunctionDef):
        raise CompileError("an async function cannot run on an AI Core", where)
    if not isinstance(node, ast.FunctionDef) or node.name != code.co_name:
        raise CompileError(unreadable, where)
    return ast.increment_lineno(node, first - 1 - indented)


def assigned_names(*nodes: ast.AST) -> dict[str, None]:
    """The names that these nodes assign. A dict serves as an ordered set, so generated text never varies."""
    found = (child for node in nodes for child in ast.walk(node))
    return {node.id: None for node in found if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


@dataclass
class Unit:
    """What a kernel and its helpers share."""

    chip: Chip
    compile_helper: Callable[[Scope, dict[str, Value]], ir.Function]
    ub: list[ir.Ub] = field(default_factory=list)
    # How to read each outside value that was used, and what it was: a change means compiling again.
    captured: list[tuple[Callable[[], Any], Any]] = field(default_factory=list)
    nodes: float = 0
    # Cached, because an inner loop is compiled again each time that its outer loop is.
    assigned_in: Callable[[ast.AST], dict[str, None]] = field(
        default_factory=lambda: functools.cache(assigned_names)
    )

    def spend(self, nodes: float) -> None:
        """Counts work towards the limit on a kernel's size, and refuses the kernel once it is passed."""
        self.nodes += nodes
        if self.nodes > MOST_NODES:
            raise Refusal(f"the kernel is too large: over {MOST_NODES:,} nodes with its helpers written out")

    def capture(self, read: Callable[[], Any]) -> Value:
        """Reads a value from outside the kernel, and remembers it so that a later change is noticed."""
        thing = read()
        self.captured.append((read, thing))
        return from_python(thing)


@dataclass
class Edge:
    """One of the paths that meet after an `if` or at a loop's head.

    It holds the names that the path has changed, and its last block, where values are converted to their joint type.
    """

    changes: Names
    block: list[ir.Stmt]
    jump: ir.Jump | None = None  # the block's last statement, which conversions must come before

    def add(self, statement: ir.Stmt) -> None:
        self.block.insert(len(self.block) - (self.jump is not None), statement)


class Loop(NamedTuple):
    """A loop that is being compiled, and the `break` and `continue` paths found in it so far."""

    layers: int  # how many layers of Scope.names lie outside the loop
    jumps: list[Edge]


class _AtLine:
    """What Scope.at returns. It is a class because contextlib's generators took a third of the compiler's time."""

    def __init__(self, scope: Scope, line: int) -> None:
        self._scope, self._outer, self._line = scope, scope.line, line

    def __enter__(self) -> None:
        self._scope.line = self._line

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Refusal):
            raise error.becomes(str(error), self._scope.location) from None
        self._scope.line = self._outer


class Scope:
    """The names of one function at the point being compiled, and the block that its statements go into."""

    def __init__(self, unit: Unit, function: FunctionType, caller: Scope | None = None) -> None:
        self.unit, self.function = unit, function
        self.callers: tuple[FunctionType, ...] = (*caller.callers, caller.function) if caller else ()
        self.tree, self._locals = definition(function)
        self.line = self.tree.lineno
        # A layer for each enclosing branch, so that a join costs only what the branches changed.
        self.names: ChainMap[str, Value | None] = ChainMap()
        self.block: list[ir.Stmt] = []
        self.reachable = True
        self.loops: list[Loop] = []
        self.returns: list[tuple[ir.Jump, Value]] = []
        self.conflicts: dict[str, str] = {}  # why a name was lost where paths joined
        self._variables: dict[tuple[str, ir.Type], ir.Var] = {}

    @property
    def location(self) -> Location:
        return Location(self.function.__code__.co_filename, self.line)

    def at(self, node: ast.stmt | ast.expr) -> _AtLine:
        """Attribute statements and refusals to this node's line."""
        self.unit.spend(1)
        return _AtLine(self, node.lineno)

    @contextlib.contextmanager
    def branch(self, changes: Names | None = None) -> Iterator[Edge]:
        """Compile into a new block, with the changes to names kept apart."""
        saved = self.names, self.block, self.reachable
        edge = Edge(dict(changes or {}), [])
        self.names, self.block = self.names.new_child(edge.changes), edge.block
        try:
            yield edge
        finally:
            self.names, self.block, self.reachable = saved

    def variable(self, name: str, kind: ir.Type) -> ir.Var:
        """A Python name is one variable for each type that it takes."""
        return self._variables.setdefault((name, kind), ir.Var(name, kind))

    def value_of(self, name: str) -> Value | None:
        for layer in self.names.maps:
            if name in layer:
                return layer[name]
        return None

    def bind(self, name: str, value: Value | None) -> None:
        if self.value_of(name) is not value:
            self.names[name] = value

    def changes_since(self, layers: int) -> Names:
        """The names bound in branches deeper than `layers`, with their latest values."""
        changes: Names = {}
        for layer in reversed(self.names.maps[:-layers]):
            changes.update(layer)
        self.carry(len(changes))
        return changes

    def carry(self, names: int) -> None:
        """Counts the work of taking this many names to where paths join."""
        self.unit.spend(names / _NAMES_PER_NODE)

    def held(self, value: Value) -> Value:
        """Copies the value into a temporary, so that it can be used twice or after its variables have changed."""
        if isinstance(value, Static | ir.Const):
            return value
        temporary = ir.Var("", value.type)
        self.block.append(ir.Assign(temporary, value))
        return temporary

    def call(self, name: str, arguments: tuple[ir.Expr, ...], result: ir.Type | None) -> Value:
        """Emits a call. Returns the temporary that holds its result, or a Static None."""
        target = None if result is None else ir.Var("", result)
        self.block.append(ir.Call(target, name, arguments, self.location))
        return target or Static(None)

    def require(self, condition: Value, rule: str, message: str) -> None:
        """Emits a test that faults the core unless the condition holds."""
        if not isinstance(condition, Static):
            self.block.append(ir.Require(condition, rule, message, self.location))
        elif not condition.object:
            self.block.append(
                ir.Require(ir.Const(ir.BOOL.type(False), ir.BOOL), rule, message, self.location)
            )

    def look_up(self, name: str) -> Value:
        """The value of a name: a local, or else a constant from the closure, the globals or the builtins."""
        if (value := self.value_of(name)) is not None:
            return value
        if name in self.conflicts:
            raise Refusal(self.conflicts[name])
        if name in self._locals:
            raise Refusal(
                f"{name} may have no value here; give it one on every path, before the if or the loop"
            )
        function = self.function
        free = function.__code__.co_freevars
        cell = (function.__closure__ or ())[free.index(name)] if name in free else None

        def read() -> Any:
            if cell is not None:
                with contextlib.suppress(ValueError):
                    return cell.cell_contents
                return _MISSING
            return function.__globals__.get(name, vars(builtins).get(name, _MISSING))

        if read() is _MISSING:
            hint = "; import it from gpuasc" if name.startswith(("asc_", "PIPE_", "DSB_", "EVENT_")) else ""
            raise Refusal(f"{name} is not defined{hint}")
        return self.unit.capture(read)
