"""What the calls of calls.py are declared with: the kinds of their parameters, and the constants that they take."""

from __future__ import annotations

import enum
import functools
import inspect
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn, Protocol, SupportsFloat, SupportsIndex, TypeAlias, TypeVar, cast

from numpy.typing import DTypeLike

from gpuasc.errors import UsageError
from gpuasc.spec.chips import CHIPS, Chip, chips_with
from gpuasc.spec.dtypes import DType

T = TypeVar("T", covariant=True)
Function = TypeVar("Function", bound=Callable[..., Any])


class Pipe(enum.IntEnum):
    """The pipes of a core, with the vendor's numbers."""

    PIPE_S = 0
    PIPE_V = 1
    PIPE_M = 2
    PIPE_MTE1 = 3
    PIPE_MTE2 = 4
    PIPE_MTE3 = 5
    PIPE_ALL = 6
    PIPE_FIX = 10


class Barrier(enum.IntEnum):
    """The memory whose scalar accesses asc_sync_data_barrier waits for: all, GM or UB."""

    DSB_ALL = 0
    DSB_DDR = 1
    DSB_UB = 2


class asc_load_l2_cache_mode(enum.IntEnum):
    """How a copy into UB uses the L2 cache. It changes no result."""

    NORMAL_FIRST_VICTIM = 0
    NORMAL_LAST_VICTIM = 1
    NORMAL_PERSISTENT = 2
    NOTALLOC_KEEP = 4
    NOTALLOC_CLEAN = 5
    NOTALLOC_DROP = 6


class asc_store_l2_cache_mode(enum.IntEnum):
    """How a copy into GM uses the L2 cache. It changes no result."""

    NORMAL_FIRST_VICTIM = 0
    NORMAL_LAST_VICTIM = 1
    NORMAL_PERSISTENT = 2
    NOTALLOC_CLEAN = 4


class Pointer(Protocol[T]):
    """For annotations: what a buffer argument, or `gpuasc.ub(...)`, is inside a kernel. Offsets count elements."""

    @property
    def dtype(self) -> DType: ...

    def __getitem__(self, offset: SupportsIndex, /) -> T: ...

    def __setitem__(self, offset: SupportsIndex, value: SupportsFloat, /) -> None: ...

    def __add__(self, offset: SupportsIndex, /) -> Pointer[T]: ...

    def __sub__(self, offset: SupportsIndex, /) -> Pointer[T]: ...


class StoreAtomicConfig(Protocol):
    """What asc_get_store_atomic_config returns: the whole register, and its two fields."""

    config: int
    atomic_type: int
    atomic_op: int


# The annotations of parameters. A type checker sees their types, and the kernel compiler goes by their names.
GM: TypeAlias = Pointer[T]
UB: TypeAlias = Pointer[T]
Element: TypeAlias = SupportsFloat  # a value of the type that the call's first pointer points to
Number: TypeAlias = SupportsFloat
Int: TypeAlias = SupportsIndex
ElementType: TypeAlias = DTypeLike
CorePipe: TypeAlias = Pipe
CorePipeOrAll: TypeAlias = Pipe
QueuedPipe: TypeAlias = Pipe  # any but the scalar pipe, which issues work to the others
QueuedPipeOrAll: TypeAlias = Pipe

_CORE_PIPES = (Pipe.PIPE_S, Pipe.PIPE_V, Pipe.PIPE_MTE2, Pipe.PIPE_MTE3)

# The annotations that allow only a few constants.
CHOICES: dict[str, tuple[enum.IntEnum, ...]] = {
    "CorePipe": _CORE_PIPES,
    "CorePipeOrAll": (*_CORE_PIPES, Pipe.PIPE_ALL),
    "QueuedPipe": _CORE_PIPES[1:],
    "QueuedPipeOrAll": (*_CORE_PIPES[1:], Pipe.PIPE_ALL),
    "Barrier": tuple(Barrier),
    "asc_load_l2_cache_mode": tuple(asc_load_l2_cache_mode),
    "asc_store_l2_cache_mode": tuple(asc_store_l2_cache_mode),
}


@dataclass(frozen=True)
class Form:
    """One overload of a call."""

    parameters: dict[str, str]  # the name of each one's annotation
    chips: tuple[str, ...]


class Intrinsic:
    """A call that the kernel compiler knows. It keeps the signature and docstring of its declaration."""

    def __init__(self, declaration: Callable[..., Any]) -> None:
        self.name = declaration.__name__
        self.forms = [_form_of(overload) for overload in typing.get_overloads(declaration) or [declaration]]
        functools.update_wrapper(self, declaration)

    def __repr__(self) -> str:
        return f"<gpuasc call {self.name}>"

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise UsageError(f"{self.name} runs on an AI Core; call it inside a function marked @gpuasc.kernel")


def _form_of(declaration: Callable[..., Any]) -> Form:
    parameters = inspect.signature(declaration).parameters.values()
    kinds = {parameter.name: parameter.annotation.partition("[")[0] for parameter in parameters}
    return Form(kinds, getattr(declaration, "chips", tuple(CHIPS)))


def intrinsic(declaration: Function) -> Function:
    """Makes a call from its declaration. To a type checker it stays the function that it looks like."""
    return cast(Function, Intrinsic(declaration))


def only_where(capability: Callable[[Chip], bool]) -> Callable[[Function], Function]:
    """Limits a declaration to the chips that pass a test."""

    def mark(declaration: Function) -> Function:
        vars(declaration)["chips"] = chips_with(capability)
        return declaration

    return mark
