"""The ways in which an operator's own host code can end a call."""

from __future__ import annotations

from gpuasc.errors import Error, UsageError


class TilingRefused(UsageError):
    """Its tiling or its inference returned a failure: the operator does not take these shapes or attributes."""


class HostFailed(Error):
    """Its host code crashed, hung, or planned a launch that cannot be made. That is a bug in the operator."""
