"""Compiled code on disk, named by a hash of all that went into it, and safe between processes."""

from __future__ import annotations

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

# An entry is its payload, a SHA-256 of that, and this version mark.
_MARK = b"gpuasc cache 1\n"


def folder() -> Path:
    if chosen := os.environ.get("GPUASC_CACHE_DIR"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "gpuasc"


def _trailer(payload: bytes) -> bytes:
    return hashlib.sha256(payload).digest() + _MARK


def cached(inputs: Iterable[str | bytes], build: Callable[[], bytes]) -> bytes:
    """What `build` gives for these inputs. A damaged entry is rebuilt; an unwritable cache is only slow."""
    key = hashlib.sha256(_MARK)
    for part in inputs:
        key.update(hashlib.sha256(os.fsencode(part)).digest())
    path = folder() / key.hexdigest()[:40]
    with contextlib.suppress(OSError):
        entry = path.read_bytes()
        payload = entry[: -len(_trailer(b""))]
        if entry[len(payload) :] == _trailer(payload):
            return payload
    payload = build()
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            draft = Path(scratch, "entry")
            draft.write_bytes(payload + _trailer(payload))
            draft.replace(path)
    return payload
