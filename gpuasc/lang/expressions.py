"""Python expressions to IR. Effects become statements, in Python's order of evaluation."""

from __future__ import annotations

import ast
import functools
import inspect
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

import ml_dtypes
import numpy as np

from gpuasc.lang import ir, values
from gpuasc.lang.intrinsics import compile_intrinsic, named_dtype
from gpuasc.lang.scope import Scope
from gpuasc.lang.values import Refusal, Static, Value
from gpuasc.lang.vocabulary import Intrinsic
from gpuasc.spec.dtypes import UINT64, is_float

OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**",
    ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.LShift: "<<", ast.RShift: ">>",
    ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=",
    ast.USub: "neg", ast.UAdd: "+", ast.Invert: "~",
}  # fmt: skip
# The shift and the mask of each field of asc_get_store_atomic_config().
_CONFIG_FIELDS = {
    "config": (0, 2**64 - 1),
    "atomic_type": (0, 7),
    "atomic_op": (3, 3),
    "reserved1": (5, 2**59 - 1),
}
_AT_COMPILE_TIME = (np.dtype, np.iinfo, np.finfo, ml_dtypes.finfo)


def quoted(node: ast.AST) -> str:
    try:
        return ast.unparse(node)
    except ValueError:  # an integer of more digits than Python will print
        return "..."


def unsupported(node: ast.AST) -> Refusal:
    text = quoted(node).partition("\n")[0]
    return Refusal(f"`{text[:60]}` is not part of the kernel language; `gpuasc docs kernels` says what is")


def evaluate(scope: Scope, node: ast.expr) -> Value:
    """Compiles an expression and returns its value. Its calls and loads are added to the current block."""
    with scope.at(node):
        return _bounded(scope, _evaluate(scope, node))


def _bounded(scope: Scope, value: Value) -> Value:
    """Puts a large expression into a temporary: later passes recurse over it, and may write an operand twice."""
    return scope.held(value) if isinstance(value, ir.Op) and value.size > 40 else value


def _reduce(scope: Scope, name: str, operands: list[Value]) -> Value:
    return functools.reduce(lambda a, b: _bounded(scope, values.binary(name, a, b)), operands)


def _evaluate(scope: Scope, node: ast.expr) -> Value:
    match node:
        case ast.Constant(value):
            return Static(value)
        case ast.Name(name):
            return scope.look_up(name)
        case ast.Attribute(owner, name):
            return _attribute(scope, evaluate(scope, owner), name)
        case ast.Subscript(owner, index):
            return _subscript(scope, evaluate(scope, owner), index)
        case ast.UnaryOp(ast.Not(), operand):
            return values.unary("not", condition(scope, operand))
        case ast.UnaryOp(operator, operand):
            return values.unary(OPERATORS[type(operator)], evaluate(scope, operand))
        case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
            return arithmetic(scope, OPERATORS[type(operator)], evaluate(scope, left), evaluate(scope, right))
        case ast.Compare(left, operators, rights):
            return _compare(scope, evaluate(scope, left), list(zip(operators, rights, strict=True)))
        case ast.BoolOp(operator, operands):
            return _short_circuit(scope, isinstance(operator, ast.And), operands, evaluate)
        case ast.IfExp(test, then, otherwise):
            test_value = condition(scope, test)
            return _choose(
                scope, test_value, lambda: evaluate(scope, then), lambda: evaluate(scope, otherwise)
            )
        case ast.Call():
            return _call(scope, node)
    raise unsupported(node)


def condition(scope: Scope, node: ast.expr) -> Value:
    """Compiles a test. Returns a bool, or a Static if the answer is known at compile time."""
    with scope.at(node):
        if isinstance(node, ast.BoolOp):
            return _short_circuit(scope, isinstance(node.op, ast.And), node.values, condition)
        return values.truth(evaluate(scope, node))


def arithmetic(scope: Scope, name: str, a: Value, b: Value) -> Value:
    """A binary operation, with a test for an integer divisor of 0."""
    result = values.binary(name, a, b)
    if name in ("/", "//", "%") and not isinstance(result, Static) and not is_float(values.common_type(a, b)):
        scope.require(values.truth(b), "division-by-zero", "the divisor is 0")
    return result


def element(scope: Scope, pointer: Value, index: ast.expr) -> ir.Expr:
    """The address of pointer[index]."""
    if not values.is_pointer(pointer):
        outside = isinstance(pointer, Static) and hasattr(type(pointer.object), "shape")
        hint = "; pass it to the kernel as a buffer" if outside else ""
        raise Refusal(f"only a pointer has elements, not {values.describe(pointer)}{hint}")
    if isinstance(index, ast.Slice | ast.Tuple):
        raise Refusal("a pointer takes one index: write p[row * width + column], or p + n for the rest of p")
    distance = evaluate(scope, index)
    at_start = isinstance(values.literal(distance), int) and values.literal(distance) == 0
    return values.settle(pointer if at_start else values.binary("+", pointer, distance))


def _subscript(scope: Scope, owner: Value, index: ast.expr) -> Value:
    if isinstance(owner, Static) and isinstance(owner.object, tuple | list | dict | np.ndarray):
        key, table = evaluate(scope, index), owner.object
        if not isinstance(key, Static):
            raise Refusal(f"{values.describe(owner)} takes only a constant index; pass a buffer instead")
        return _at_compile_time(scope, lambda: table[key.object])
    address = element(scope, owner, index)
    return scope.call("load", (address,), ir.pointer_of(address).element)


def _at_compile_time(scope: Scope, read: Callable[[], Any]) -> Value:
    with values.foreign_code():
        return scope.unit.capture(read)


def _attribute(scope: Scope, owner: Value, name: str) -> Value:
    if isinstance(owner, Static):
        return _at_compile_time(scope, functools.partial(getattr, owner.object, name))
    if owner.type is ir.CONFIG:
        if name in _CONFIG_FIELDS:
            shift, mask = _CONFIG_FIELDS[name]
            raw: Value = ir.Op("view", (owner,), UINT64)
            raw = values.binary(">>", raw, Static(shift)) if shift else raw
            return raw if name == "config" else values.binary("&", raw, Static(mask))
    elif name == "dtype":
        return Static(owner.type.element if isinstance(owner.type, ir.Pointer) else owner.type)
    hint = "; pass the length as an argument" if name in ("size", "shape") else ""
    raise Refusal(f"{values.describe(owner)} has no attribute {name}{hint}")


def _choose(scope: Scope, test: Value, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
    """Evaluate only the side that `test` picks."""
    if isinstance(test, Static):
        return then() if test.object else otherwise()
    with scope.branch() as yes:
        a = then()
    with scope.branch() as no:
        b = otherwise()
    kind = values.merged_type([a, b], "this value")
    first, second = values.conform(a, kind), values.conform(b, kind)
    if yes.block or no.block or isinstance(kind, ir.Pointer):
        result = ir.Var("", kind)
        yes.add(ir.Assign(result, first))
        no.add(ir.Assign(result, second))
        scope.block.append(ir.If(test, yes.block, no.block))
        return result
    if kind == ir.BOOL and values.literal(b) is False:
        return ir.Op("and", (test, first), kind)
    if kind == ir.BOOL and values.literal(a) is True:
        return ir.Op("or", (test, second), kind)
    return ir.Op("select", (test, first, second), kind)


def _short_circuit(
    scope: Scope, is_and: bool, operands: list[ast.expr], operand: Callable[[Scope, ast.expr], Value]
) -> Value:
    """Compiles `a and b ...` or `a or b ...`. As in Python, the result is the operand that decided it."""
    first = operand(scope, operands[0])
    if len(operands) == 1:
        return first
    if not isinstance(first, Static) and first.type == ir.BOOL:
        test: Value = first
        decided: Value = Static(not is_and)
    else:
        decided = scope.held(first)
        test = values.truth(decided)
    sides = lambda: _short_circuit(scope, is_and, operands[1:], operand), lambda: decided
    return _choose(scope, test, *(sides if is_and else sides[::-1]))


def _compare(scope: Scope, left: Value, rest: list[tuple[ast.cmpop, ast.expr]]) -> Value:
    """Compiles a chain such as `a < b <= c`, in which each operand is evaluated once."""
    (operator, node), *rest = rest
    if isinstance(operator, ast.In | ast.NotIn) and isinstance(node, ast.Tuple) and node.elts and not rest:
        tests = [values.binary("==", left, evaluate(scope, option)) for option in node.elts]
        found = _reduce(scope, "|", tests)
        return found if isinstance(operator, ast.In) else values.unary("not", found)
    right = evaluate(scope, node)
    if (
        isinstance(operator, ast.Is | ast.IsNot)
        and isinstance(right, Static)
        and values.literal(right) is None
    ):
        same = isinstance(left, Static) and left.object is right.object
        result: Value = Static(same == isinstance(operator, ast.Is))
    elif type(operator) in OPERATORS:
        result = values.binary(OPERATORS[type(operator)], left, right)
    else:
        raise Refusal(
            "`in` needs its options written out, as in `x in (1, 2)`, and `is` does not compare numbers"
        )
    return (
        _choose(scope, result, lambda: _compare(scope, right, rest), lambda: Static(False))
        if rest
        else result
    )


def _call(scope: Scope, node: ast.Call) -> Value:
    if isinstance(node.func, ast.Attribute) and node.func.attr == "view" and len(node.args) == 1:
        return _view(evaluate(scope, node.func.value), evaluate(scope, node.args[0]))
    callee = evaluate(scope, node.func)
    if not isinstance(callee, Static) or any(keyword.arg is None for keyword in node.keywords):
        raise unsupported(node)
    called = callee.object
    args = [evaluate(scope, argument) for argument in node.args]
    keywords = {str(keyword.arg): evaluate(scope, keyword.value) for keyword in node.keywords}
    if isinstance(called, Intrinsic):
        return compile_intrinsic(scope, called, args, keywords)
    with values.foreign_code():
        function = getattr(called, "__gpuasc_function__", called)
    if isinstance(function, FunctionType) and not _is_from_a_library(function):
        return _invoke(scope, function, args, keywords)
    if not keywords and (result := _builtin(scope, called, args)) is not None:
        return result
    if called is len and len(args) == 1:
        if not isinstance(sized := args[0], Static):
            raise Refusal("a pointer has no length; pass the length as an argument")
        return _at_compile_time(scope, functools.partial(len, sized.object))
    raise unsupported(node)


def _is_from_a_library(function: FunctionType) -> bool:
    if str(function.__module__).partition(".")[0] in ("numpy", "torch"):
        return True
    file = function.__code__.co_filename
    return file.startswith(("<frozen", str(getattr(sys, "_stdlib_dir", "<")))) and "-packages" not in file


def _builtin(scope: Scope, called: Any, args: list[Value]) -> Value | None:
    """Compiles min, max, abs or a cast. Returns None for any other call."""
    if (called is min or called is max) and len(args) >= 2:
        return _reduce(scope, called.__name__, args)
    if len(args) != 1:
        return None
    (value,) = args
    if called is abs:
        return values.unary("abs", value)
    if isinstance(value, Static):
        scalar = isinstance(value.object, int | float | str) and any(
            called is kind for kind in (int, float, bool)
        )
        if scalar or any(called is function for function in _AT_COMPILE_TIME):
            with values.foreign_code():
                return values.from_python(called(value.object))
    dtype = named_dtype(Static(called)) if isinstance(called, type) else None
    return None if dtype is None or dtype.kind in "OSU" else values.cast(value, dtype)


def _view(value: Value, target: Value) -> Value:
    source, dtype = values.number_type(value), named_dtype(target)
    if (
        dtype is None
        or dtype not in values.NUMBERS
        or ir.BOOL in (source, dtype)
        or dtype.itemsize != source.itemsize
    ):
        raise Refusal(f"{source} can be viewed only as another number type of {source.itemsize} bytes")
    return ir.Op("view", (values.settle(value),), dtype)


def _invoke(scope: Scope, function: FunctionType, args: list[Value], keywords: dict[str, Value]) -> Value:
    """Compiles a helper anew for this call, since its argument types and constants may differ from another's."""
    if function is scope.function or function in scope.callers:
        raise Refusal(f"{function.__name__} calls itself, and a kernel cannot recurse; use a loop")
    signature = inspect.signature(function, follow_wrapped=False)
    try:
        given = signature.bind(*args, **keywords).arguments
    except TypeError as error:
        raise Refusal(f"{function.__name__}(): {error}") from None
    bound = {name: given.get(name, values.from_python(p.default)) for name, p in signature.parameters.items()}
    helper = scope.unit.compile_helper(Scope(scope.unit, function, scope), bound)
    target = None if helper.result is None else ir.Var("", helper.result)
    scope.block.append(
        ir.Invoke(
            target, helper, tuple(v for v in bound.values() if not isinstance(v, Static)), scope.location
        )
    )
    return target or Static(None)
