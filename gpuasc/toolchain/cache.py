"""Compiled code on disk, named by a hash of all that went into it, and safe between processes."""

from __future__ import annotations

import contextlib
import hashlib
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

# An entry is its payload, a SHA-256 of that, and this version mark.
_MARK = b"gpuasc cache 1\n"
_PATIENCE = 60.0  # seconds to wait for another process's build; it may have been suspended


def folder() -> Path:
    if chosen := os.environ.get("GPUASC_CACHE_DIR"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "gpuasc"


def _trailer(payload: bytes) -> bytes:
    return hashlib.sha256(payload).digest() + _MARK


def _read(path: Path) -> bytes | None:
    try:
        entry = path.read_bytes()
    except OSError:
        return None
    payload = entry[: -len(_trailer(b""))]
    return payload if entry[len(payload) :] == _trailer(payload) else None


def _write(path: Path, payload: bytes) -> None:
    with contextlib.suppress(OSError), tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, "entry")
        draft.write_bytes(payload + _trailer(payload))
        draft.replace(path)


def _wait_for_lock(descriptor: int) -> None:
    if sys.platform == "win32":
        return
    import fcntl

    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        time.sleep(0.02)


@contextlib.contextmanager
def _turn_to_build(path: Path) -> Iterator[None]:
    """Keeps others from building the same entry meanwhile. That only saves work, so any part of it may fail."""
    lock = path.with_suffix(".lock")
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            _wait_for_lock(stack.enter_context(lock.open("ab")).fileno())
        try:
            yield
        finally:
            with contextlib.suppress(OSError):
                lock.unlink()


def cached(inputs: Iterable[str | bytes], build: Callable[[], bytes]) -> bytes:
    """What `build` gives for these inputs. A damaged entry is rebuilt; an unwritable cache is only slow."""
    key = hashlib.sha256(_MARK)
    for part in inputs:
        key.update(hashlib.sha256(os.fsencode(part)).digest())
    path = folder() / key.hexdigest()[:40]
    if (payload := _read(path)) is None:
        with _turn_to_build(path):
            if (payload := _read(path)) is None:
                _write(path, payload := build())
    return payload
