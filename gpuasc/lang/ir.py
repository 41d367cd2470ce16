"""The typed form of a kernel.

Expressions are pure and total, so an engine may evaluate them eagerly and in any order. Whatever reads
memory, has an effect or can fault is a statement. The operands of an Op already have the type it works in.
"""

from __future__ import annotations

import enum
import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from gpuasc.errors import Location
from gpuasc.spec.dtypes import DType

BOOL: DType = np.dtype(np.bool_)
CONFIG: DType = np.dtype([("config", np.uint64)])  # what asc_get_store_atomic_config returns


@dataclass(frozen=True)
class Pointer:
    element: DType
    space: str  # "GM" or "UB"

    def __str__(self) -> str:
        return f"a pointer to {self.element} in {self.space}"


Type: TypeAlias = DType | Pointer


@dataclass(frozen=True, eq=False)
class Const:
    value: Any  # a NumPy scalar
    type: DType
    symbol: enum.Enum | None = None  # how the source spells it


@dataclass(frozen=True, eq=False)
class Var:
    name: str  # for people; the identity of the object is what counts
    type: Type


@dataclass(frozen=True, eq=False)
class Op:
    """name is one of:

    + - * / // % & | ^ << >> min max   two operands; a shift's count is int64
    < <= > >= == != and or not         give bool
    neg ~ abs select                   select is (condition, then, otherwise)
    cast view                          to `type`, by value and by bits
    offset                             a pointer and an int64 count of elements
    block_idx block_num                no operands
    """

    name: str
    operands: tuple[Expr, ...]
    type: Type

    @functools.cached_property
    def size(self) -> int:
        """How many operations it has when written out."""
        return 1 + sum(operand.size for operand in self.operands if isinstance(operand, Op))


@dataclass(frozen=True, eq=False)
class Ub:
    """A pointer to the start of an array in the core's UB."""

    offset: int
    count: int
    type: Pointer
    location: Location


Expr: TypeAlias = Const | Var | Op | Ub


@dataclass
class Assign:
    target: Var
    value: Expr


@dataclass
class Call:
    """An asc_* call, or "load" or "store" for p[i]."""

    target: Var | None
    name: str
    arguments: tuple[Expr, ...]
    location: Location


@dataclass
class Require:
    condition: Expr
    rule: str
    message: str
    location: Location


@dataclass
class Invoke:
    """A call of a helper. Each call has a Function of its own."""

    target: Var | None
    function: Function
    arguments: tuple[Expr, ...]
    location: Location


@dataclass
class If:
    condition: Expr
    then: list[Stmt]
    otherwise: list[Stmt]


@dataclass
class While:
    """Repeats until a Jump leaves it. `steering` holds the variables that can make one round unlike the last."""

    body: list[Stmt]
    steering: list[Var]
    location: Location


@dataclass
class For:
    target: Var
    bounds: tuple[Expr, ...]  # start, stop and step, as int64
    body: list[Stmt]
    location: Location


@dataclass
class Jump:
    kind: str  # "break", "continue" or "return"
    value: Expr | None = None


Stmt: TypeAlias = Assign | Call | Require | Invoke | If | While | For | Jump


@dataclass
class Function:
    name: str
    parameters: list[Var] = field(default_factory=list)
    body: list[Stmt] = field(default_factory=list)
    result: Type | None = None


def walk(body: list[Stmt], *, helpers: bool) -> Iterator[Stmt]:
    """Every statement, nested ones included; with `helpers`, those of called functions too."""
    for statement in body:
        yield statement
        match statement:
            case If(_, then, otherwise):
                yield from walk(then + otherwise, helpers=helpers)
            case While() | For():
                yield from walk(statement.body, helpers=helpers)
            case Invoke() if helpers:
                yield from walk(statement.function.body, helpers=helpers)


def target_of(statement: Stmt) -> Var | None:
    return statement.target if isinstance(statement, Assign | Call | Invoke | For) else None


def variables(*expressions: Expr) -> Iterator[Var]:
    for expression in expressions:
        if isinstance(expression, Var):
            yield expression
        elif isinstance(expression, Op):
            yield from variables(*expression.operands)


def dtype_of(expression: Expr) -> DType:
    assert not isinstance(expression.type, Pointer)
    return expression.type


def pointer_of(expression: Expr) -> Pointer:
    assert isinstance(expression.type, Pointer)
    return expression.type
