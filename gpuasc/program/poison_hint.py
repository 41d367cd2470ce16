"""Tells a user who runs a program without a check that it has been handed poison."""

from __future__ import annotations

from gpuasc.check.poison import is_poison
from gpuasc.spec.dtypes import Array


def poison_hint(data: Array, offset: int, name: str) -> str | None:
    """`data` holds the bytes from `offset` on of the allocation with this name."""
    skipped = -offset % 4
    poisoned = is_poison(data[skipped:], 4)
    if not poisoned.any():
        return None
    return (
        f"hint: the host has copied {int(poisoned.sum()):,} bytes of poison, from byte "
        f"{offset + skipped + int(poisoned.argmax()):,} of {name} on. As floats they read as NaN.\n"
        "Either nothing wrote that GM, or a kernel stored UB that nothing wrote. `gpuasc check` names the line."
    )
