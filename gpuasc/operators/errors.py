"""The ways in which an operator's own host code can end a call."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gpuasc.errors import Error, UsageError


class TilingRefused(UsageError):
    """The operator's tiling or inference returned a failure: it does not take these shapes or attributes."""


class UnknownShapes(UsageError):
    """The host code does not say what shapes the outputs have, so the caller must."""

    def __init__(self, cause: str, outputs: Sequence[str]) -> None:
        self.cause, self.outputs = cause, outputs
        example = f"out={{'{outputs[0]}': dev.empty(shape, dtype)}}"
        super().__init__(f"{cause}; give {', '.join(outputs)} with out=, as in {example}")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.cause, self.outputs), self.__dict__


class HostFailed(Error):
    """The operator's host code crashed, hung, or planned a launch that cannot be made.

    That is a bug in the operator.
    """
