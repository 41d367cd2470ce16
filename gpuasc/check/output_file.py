"""The files that a check writes beside its report."""

from __future__ import annotations

import os

from gpuasc.errors import UsageError


def reserve(path: str, what: str, start: bytes) -> str:
    """The absolute path. Refuses one that cannot be written, or a file that does not begin as ours do."""
    try:
        with open(path, "a+b") as file:
            file.seek(0)
            if file.read(len(start)) not in (b"", start):
                raise UsageError(f"{path} exists and is not a {what}; choose another name")
    except OSError as error:
        raise UsageError(f"cannot write the {what} to {path}: {error.strerror}") from None
    return os.path.abspath(path)
