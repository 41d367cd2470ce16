"""The file of `--out`: a line of JSON that says which campaign it is, then a line for each result."""

from __future__ import annotations

import dataclasses
import json
import os
from collections.abc import Iterator
from typing import Any

from gpuasc.campaign.result import Result
from gpuasc.errors import Error, UsageError

VERSION = 1
_FORMAT = "gpuasc campaign"
_LONGEST_LINE = 16 << 20


def _line(fields: dict[str, Any]) -> bytes:
    return json.dumps(fields).encode() + b"\n"


def _result(line: bytes) -> Result | None:
    try:
        result = Result(**json.loads(line))
    except (ValueError, TypeError):
        return None
    typed = all(type(getattr(result, f.name)).__name__ == f.type for f in dataclasses.fields(result))
    return result if typed else None


class Journal:
    """Nothing in the file changes until all of it has been read and found to be this campaign's."""

    def __init__(self, path: str, campaign: dict[str, Any]) -> None:
        import fcntl

        self._path = path
        self._header = _line({"format": _FORMAT, "version": VERSION, "campaign": campaign})
        if os.path.exists(path) and not os.path.isfile(path):
            raise UsageError(f"--out: {path} is not a regular file")
        try:
            self._file = open(path, "a+b")  # noqa: SIM115 (until close)
        except OSError as error:
            raise UsageError(f"--out: cannot write {path}: {error.strerror}") from None
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise UsageError(f"--out: another campaign is writing to {path}") from None
        except OSError:
            pass  # some network file systems have no locks

    def read(self) -> Iterator[Result]:
        """The results so far. A last line without its end was cut short by a crash, and is dropped."""
        self._file.seek(0)
        first = self._file.readline(_LONGEST_LINE)
        if not first.endswith(b"\n") and self._header.startswith(first):
            self._file.truncate(0)
            return
        self._check(first)
        for number, line in enumerate(self._file, 2):
            if not line.endswith(b"\n"):
                self._file.truncate(self._file.tell() - len(line))
                return
            if (result := _result(line)) is None:
                raise UsageError(
                    f"--out: line {number} of {self._path} is damaged; delete that line to go on"
                )
            yield result

    def _check(self, line: bytes) -> None:
        try:
            header = json.loads(line)
            known, version = header["format"] == _FORMAT and line.endswith(b"\n"), header["version"]
            theirs = dict(header["campaign"]) if version == VERSION else {}
        except (ValueError, TypeError, KeyError):
            known = False
        if not known:
            raise UsageError(f"--out: {self._path} exists and is not a campaign's file; choose another name")
        if version != VERSION:
            raise UsageError(f"--out: {self._path} has version {version!r}, and this gpuasc reads {VERSION}")
        if differences := _differences(theirs, json.loads(self._header)["campaign"]):
            raise UsageError(
                f"--out: {self._path} is from a different campaign ({'; '.join(differences[:3])}); "
                "choose another name"
            )

    def add(self, result: Result) -> None:
        """Unbuffered, so that it outlives a kill."""
        number = self._file.fileno()
        data = self._header * (os.fstat(number).st_size == 0) + _line(dataclasses.asdict(result))
        try:
            while data:
                data = data[os.write(number, data) :]
        except OSError as error:
            raise Error(f"--out: cannot write {self._path}: {error.strerror}") from None

    def close(self) -> None:
        self._file.close()


def _differences(theirs: dict[str, Any], ours: dict[str, Any]) -> list[str]:
    found = []
    for key in {**ours, **theirs}:
        old, new = theirs.get(key), ours.get(key)
        if key == "sources" and isinstance(old, dict) and isinstance(new, dict):
            found += [f"{name} has changed" for name in {**new, **old} if old.get(name) != new.get(name)]
        elif old != new:
            found.append(f"{key} was {json.dumps(old)}, and is now {json.dumps(new)}")
    return found
