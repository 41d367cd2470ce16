"""Options that a command lays over every Device that a user's script opens."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Overrides:
    """A field at its default leaves the script's own choice alone. `seed` is added to the script's."""

    backend: str = "auto"
    arch: str = "generic"
    seed: int = 0
    schedule: str = "random"
    resident: int | None = None
    threads: int | None = None
    opened: Callable[[Any], None] | None = None  # is told of each Device

    def choose(self, name: str, scripts: Any) -> Any:
        ours = getattr(self, name)
        return scripts if ours == getattr(Overrides, name) else ours


_stack = [Overrides()]


def current() -> Overrides:
    return _stack[-1]


@contextlib.contextmanager
def applied(overrides: Overrides) -> Iterator[None]:
    _stack.append(overrides)
    try:
        yield
    finally:
        _stack.pop()
