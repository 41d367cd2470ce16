"""Python statements to IR. A name takes the type of what is assigned to it; where paths join, types merge."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from gpuasc.lang import ir, values
from gpuasc.lang.analysis import steering
from gpuasc.lang.expressions import OPERATORS, arithmetic, condition, element, evaluate, quoted, unsupported
from gpuasc.lang.scope import Edge, Loop, Names, Scope
from gpuasc.lang.values import Refusal, Static, Value
from gpuasc.spec.dtypes import INT64


def compile_function(scope: Scope, arguments: dict[str, Value]) -> ir.Function:
    """Static arguments are built in, and the others become parameters."""
    tree = scope.tree
    with scope.at(tree):
        if tree.args.vararg or tree.args.kwarg:
            raise Refusal("a helper cannot take *args or **kwargs")
        function = ir.Function(tree.name, body=scope.block)
        for name, value in arguments.items():
            if not isinstance(value, Static):
                value = scope.variable(name, value.type)
                function.parameters.append(value)
            scope.bind(name, value)
        _block(scope, tree.body)
        results = [value for _, value in scope.returns]
        if scope.reachable:  # the function can run off its end
            results.append(Static(None))
        if not all(map(_is_none, results)):
            function.result = values.merged_type(results, f"the result of {tree.name}")
            for jump, value in scope.returns:
                jump.value = values.conform(value, function.result)
    return function


def _is_none(value: Value) -> bool:
    return isinstance(value, Static) and value.object is None


def _block(scope: Scope, nodes: list[ast.stmt]) -> None:
    for node in nodes:
        if scope.reachable:
            with scope.at(node):
                _statement(scope, node)


def _statement(scope: Scope, node: ast.stmt) -> None:
    match node:
        case ast.Pass():
            pass
        case ast.Expr(expression):
            value = evaluate(scope, expression)
            if isinstance(value, Static) and callable(value.object):
                raise Refusal("this names a function without calling it; add ()")
            _redirect(scope, value, None)
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(sources)) if len(targets) == len(sources):
            for target, value in zip(targets, [scope.held(evaluate(scope, s)) for s in sources], strict=True):
                _assign(scope, target, value, only_use=False)
        case ast.Assign(targets, source):
            value = evaluate(scope, source) if len(targets) == 1 else scope.held(evaluate(scope, source))
            for target in targets:
                _assign(scope, target, value, only_use=len(targets) == 1)
        case ast.AnnAssign(target, _, source) if source is not None:
            _assign(scope, target, evaluate(scope, source), only_use=True)
        case ast.AugAssign(target, operator, source) if type(operator) in OPERATORS:
            _update(scope, target, OPERATORS[type(operator)], source)
        case ast.Assert(test, message):
            words = message.value if isinstance(message, ast.Constant) else None
            text = f": {words if isinstance(words, str) else quoted(message)}" if message else ""
            scope.require(condition(scope, test), "assertion-failed", f"assert {quoted(test)}{text}")
        case ast.If():
            _if(scope, node)
        case ast.While(orelse=[]) | ast.For(orelse=[]):
            _loop(scope, node)
        case ast.While() | ast.For():
            raise Refusal("a loop in a kernel cannot have an else")
        case ast.Break() | ast.Continue():
            _leave(scope, "break" if isinstance(node, ast.Break) else "continue")
        case ast.Return(result):
            value = Static(None) if result is None else evaluate(scope, result)
            if not scope.callers and not _is_none(value):
                raise Refusal("a kernel returns nothing; store its result in GM")
            scope.returns.append((_jump(scope, "return"), value))
        case _:
            raise unsupported(node)


def _redirect(scope: Scope, value: Value, target: ir.Var | None) -> bool:
    """Spares a temporary: if `value` is the result of the call just emitted, that call writes `target` instead."""
    last = scope.block[-1] if scope.block else None
    if isinstance(last, ir.Call | ir.Invoke) and last.target is value and not last.target.name:
        last.target = target
        return True
    return False


def _assign(scope: Scope, target: ast.expr, value: Value, *, only_use: bool) -> None:
    """`only_use` says that nothing else needs the value, so a call may write its result straight to the target."""
    if isinstance(target, ast.Subscript):
        _store(scope, element(scope, evaluate(scope, target.value), target.slice), value)
    elif not isinstance(target, ast.Name):
        raise unsupported(target)
    elif isinstance(value, Static):
        scope.bind(target.id, value)
    else:
        variable = scope.variable(target.id, value.type)
        scope.bind(target.id, variable)
        if not (only_use and _redirect(scope, value, variable)):
            scope.block.append(ir.Assign(variable, value))


def _store(scope: Scope, address: ir.Expr, value: Value) -> None:
    scope.call("store", (address, values.convert(value, ir.pointer_of(address).element)), None)


def _update(scope: Scope, target: ast.expr, operator: str, source: ast.expr) -> None:
    if isinstance(target, ast.Subscript):
        address = element(scope, evaluate(scope, target.value), target.slice)
        old = scope.call("load", (address,), ir.pointer_of(address).element)
        _store(scope, address, arithmetic(scope, operator, old, evaluate(scope, source)))
    else:
        new = arithmetic(scope, operator, evaluate(scope, target), evaluate(scope, source))
        _assign(scope, target, new, only_use=True)


def _jump(scope: Scope, kind: str) -> ir.Jump:
    jump = ir.Jump(kind)
    scope.block.append(jump)
    scope.reachable = False
    return jump


def _leave(scope: Scope, kind: str) -> None:
    loop = scope.loops[-1]
    loop.jumps.append(Edge(scope.changes_since(loop.layers), scope.block, _jump(scope, kind)))


def _arriving(scope: Scope, edges: list[Edge], name: str) -> list[Value | None]:
    """The value that the name has at the end of each edge."""
    before = scope.value_of(name)
    return [edge.changes.get(name, before) for edge in edges]


def _merged(scope: Scope, edges: list[Edge], names: Iterable[str]) -> Names:
    """For each name, a variable whose type holds its value from every edge, or None if some edge lacks it."""
    merged: Names = dict.fromkeys(names)
    scope.carry(len(merged) * len(edges))
    for name in merged:
        arriving = [value for value in _arriving(scope, edges, name) if value is not None]
        if len(arriving) < len(edges):
            continue
        if all(value is arriving[0] for value in arriving):
            merged[name] = arriving[0]
            continue
        try:
            merged[name] = scope.variable(name, values.merged_type(list(dict.fromkeys(arriving)), name))
        except Refusal as refusal:
            scope.conflicts[name] = str(refusal)  # an error only if the name is read again
    return merged


def _bring(scope: Scope, edges: list[Edge], names: Names) -> None:
    """End each edge with the assignments that put its values into these variables."""
    for name, variable in names.items():
        if not isinstance(variable, ir.Var):
            continue
        for edge, value in zip(edges, _arriving(scope, edges, name), strict=True):
            if value is not variable and value is not None:
                scope.unit.spend(1)
                edge.add(ir.Assign(variable, values.conform(value, variable.type)))


def _join(scope: Scope, edges: list[Edge]) -> None:
    """Goes on after a point where these paths meet."""
    scope.reachable = bool(edges)
    merged = _merged(scope, edges, (name for edge in edges for name in edge.changes))
    _bring(scope, edges, merged)
    for name, value in merged.items():
        scope.bind(name, value)


def _if(scope: Scope, node: ast.If) -> None:
    test = condition(scope, node.test)
    if isinstance(test, Static):
        _block(scope, node.body if test.object else node.orelse)
        return
    blocks, edges = [], []
    for body in (node.body, node.orelse):
        with scope.branch() as edge:
            _block(scope, body)
            if scope.reachable:
                edges.append(edge)
        blocks.append(edge.block)
    scope.block.append(ir.If(test, *blocks))
    _join(scope, edges)


def _range(scope: Scope, node: ast.For) -> tuple[ir.Expr, ...]:
    call = node.iter
    callee = evaluate(scope, call.func) if isinstance(call, ast.Call) and not call.keywords else None
    if not (isinstance(callee, Static) and callee.object is range and isinstance(node.target, ast.Name)):
        raise Refusal("a for loop in a kernel must be `for name in range(...)`")
    assert isinstance(call, ast.Call)
    bounds = [evaluate(scope, argument) for argument in call.args]
    if not 1 <= len(bounds) <= 3:
        raise Refusal("range takes 1 to 3 arguments")
    start, stop, step = [Static(0), *bounds, Static(1)] if len(bounds) == 1 else [*bounds, Static(1)][:3]
    scope.require(values.truth(step), "bad-argument", "the step of a range is 0")
    return tuple(values.integer(bound, "an argument of range") for bound in (start, stop, step))


def _loop(scope: Scope, node: ast.While | ast.For) -> None:
    """Compiles the body again and again, widening the types of the names it changes, until they stay the same."""
    bounds = _range(scope, node) if isinstance(node, ast.For) else ()
    head: Names = {}  # the values at the start of each round; a literal that the loop changes needs a type
    for name in scope.unit.assigned_in(node):
        if (value := scope.value_of(name)) is not None and values.literal(value) is not None:
            head[name] = scope.variable(name, values.number_type(value))
        elif value is not None:
            head[name] = value
    ub_count, return_count = len(scope.unit.ub), len(scope.returns)
    counter = ir.Var("", INT64)
    while True:
        changes = {name: value for name, value in head.items() if value is not scope.value_of(name)}
        body, repeats, exits = _round(scope, node, counter, changes)
        if isinstance(node, ast.For):  # its normal exit is at the head, so breaks must agree with that
            repeats, exits = repeats + exits, []
        changed = dict.fromkeys(name for edge in repeats for name in edge.changes if name in head)
        widened = head | _merged(scope, [Edge(head, []), *repeats], changed)
        if widened == head:
            break
        head = widened
        del scope.unit.ub[ub_count:], scope.returns[return_count:]
    _bring(scope, [Edge({}, scope.block), *repeats], {name: head[name] for name in [*changes, *changed]})
    if isinstance(node, ast.For):
        first = body[0]
        assert isinstance(first, ir.Assign)
        scope.block.append(ir.For(first.target, bounds, body[1:], scope.location))
        scope.names.update(changes)
    else:
        _join(scope, exits)
        carried = [variable for variable in head.values() if isinstance(variable, ir.Var)]
        scope.block.append(ir.While(body, steering(body, carried), scope.location))


def _round(
    scope: Scope, node: ast.While | ast.For, counter: ir.Var, changes: Names
) -> tuple[list[ir.Stmt], list[Edge], list[Edge]]:
    """Compiles the body once. Returns it, the edges that go round again, and the edges that leave the loop."""
    scope.loops.append(Loop(len(scope.names.maps), []))
    with scope.branch(changes) as end:
        if isinstance(node, ast.For):
            _assign(scope, node.target, counter, only_use=False)
        elif not isinstance(test := values.unary("not", condition(scope, node.test)), Static):
            with scope.branch() as stop:
                _leave(scope, "break")
            scope.block.append(ir.If(test, stop.block, []))
        elif test.object:
            _leave(scope, "break")
        _block(scope, node.body)
        edges = scope.loops.pop().jumps
        if scope.reachable:
            edges.append(end)
    exits = [edge for edge in edges if edge.jump and edge.jump.kind == "break"]
    return end.block, [edge for edge in edges if not edge.jump or edge.jump.kind == "continue"], exits
