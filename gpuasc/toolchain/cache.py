"""Compiled code on disk, named by a hash of all that went into it, and safe between processes."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from gpuasc.errors import UsageError
from gpuasc.toolchain.progress import compiling

# An entry is its payload, a SHA-256 of that, and this version mark.
_MARK = b"gpuasc cache 1\n"
_PATIENCE = 60.0  # seconds to wait for another process's build; it may have been suspended
_DEFAULT_MIB = 1024
_OURS = re.compile(r"[0-9a-f]{40}")  # the folder may hold files of the user's too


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


def _most_bytes() -> int:
    given = os.environ.get("GPUASC_CACHE_MIB") or str(_DEFAULT_MIB)
    if not given.isdecimal():
        raise UsageError(f"GPUASC_CACHE_MIB must be a whole number of MiB, not {given!r}")
    return int(given) << 20


def _trim(cache: Path, room: int) -> None:
    """Keeps the most recently used entries that fit."""
    entries = []
    with contextlib.suppress(OSError), os.scandir(cache) as listing:
        for entry in listing:
            with contextlib.suppress(OSError):  # another process may be trimming too
                if _OURS.fullmatch(entry.name):
                    entries.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
    for _, size, path in sorted(entries, reverse=True):
        if (room := room - size) < 0:
            with contextlib.suppress(OSError):
                os.unlink(path)


@contextlib.contextmanager
def _turn_to_build(path: Path) -> Iterator[None]:
    """Keeps others from building the same entry meanwhile. That only saves work, so any part of it may fail."""
    from filelock import FileLock  # not at the top: a run that finds everything cached should not wait for it

    lock = path.with_suffix(".lock")
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # a timeout is one
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            stack.enter_context(FileLock(lock, timeout=_PATIENCE))
        try:
            yield
        finally:
            with contextlib.suppress(OSError):
                lock.unlink()


def cached(inputs: Iterable[str | bytes], build: Callable[[], bytes], what: str = "a kernel") -> bytes:
    """What `build` gives for these inputs. A damaged entry is rebuilt; an unwritable cache is only slow.

    `what` is shown on a terminal while it is built.
    """
    key = hashlib.sha256(_MARK)
    for part in inputs:
        # Not os.fsencode: a part may be a source's text, which the locale's encoding may not hold.
        data = part.encode("utf-8", "surrogateescape") if isinstance(part, str) else part
        key.update(hashlib.sha256(data).digest())
    path = folder() / key.hexdigest()[:40]
    if (payload := _read(path)) is not None:
        with contextlib.suppress(OSError):
            os.utime(path)  # marks it as recently used
        return payload
    room = _most_bytes()
    with compiling(what), _turn_to_build(path):
        if (payload := _read(path)) is None:
            _write(path, payload := build())
            _trim(path.parent, room)
    return payload
