"""The paths and macros that `load` and `operator` take, checked."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from gpuasc.errors import UsageError
from gpuasc.source.records import type_name


def absolute_path(rule: str, path: object) -> str:
    if not isinstance(path, str | bytes | os.PathLike) or "\0" in os.fsdecode(path):
        raise UsageError(f"{rule}, not {path!r}")
    return os.path.abspath(os.fsdecode(path))


def folders_of(include_dirs: Any) -> list[str]:
    if include_dirs is None:
        return []
    if isinstance(include_dirs, str | bytes | os.PathLike):
        include_dirs = [include_dirs]
    if not np.iterable(include_dirs):
        raise UsageError(f"include_dirs must be a list of folders, not {include_dirs!r}")
    return [absolute_path("include_dirs takes paths", folder) for folder in include_dirs]


def macros_of(function: str, defines: Any) -> dict[str, object]:
    """The user's `defines`, checked, with each dtype replaced by its C++ name."""
    if not isinstance(defines, Mapping | None):
        raise UsageError(
            f"{function} takes a path, and defines as a dict of names and values, not {defines!r}"
        )
    return {name: type_name(value) for name, value in (defines or {}).items()}
