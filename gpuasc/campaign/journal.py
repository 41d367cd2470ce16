"""The file of `--out`: a line of JSON that says which campaign it is, then a line for each result."""

from __future__ import annotations

import dataclasses
import json
import os
import shlex
from collections.abc import Iterator
from typing import Any, BinaryIO

from gpuasc.campaign.result import Result, build
from gpuasc.errors import Error, UsageError

VERSION = 1
_FORMAT = "gpuasc campaign"
_LONGEST_LINE = 16 << 20


def _line(fields: dict[str, Any]) -> bytes:
    return json.dumps(fields).encode() + b"\n"


class Reader:
    """Reads a journal of any build of gpuasc, and changes nothing in it."""

    def __init__(self, file: BinaryIO, path: str, option: str) -> None:
        """`option` is the one that named the file, for messages."""
        self._file, self._path, self._option = file, path, option
        line = file.readline(_LONGEST_LINE)
        try:
            header = json.loads(line)
            known, version = header["format"] == _FORMAT and line.endswith(b"\n"), header["version"]
            self.campaign: dict[str, Any] = dict(header["campaign"]) if version == VERSION else {}
        except (ValueError, TypeError, KeyError, RecursionError):
            known = False
        if not known:
            raise UsageError(f"{option}: {path} exists and is not a campaign's file; choose another name")
        if version != VERSION:
            raise UsageError(f"{option}: {path} has version {version!r}, and this gpuasc reads {VERSION}")
        self.build = self.campaign.pop("gpuasc", "")  # that started the campaign
        self.whole_bytes = len(line)  # up to the end of the last whole line that has been read
        self.lacks_newline = False  # after that line

    def results(self) -> Iterator[Result]:
        """Each recorded result. Blank lines are skipped, and so is a last line that a crash has cut short."""
        for number, line in enumerate(self._file, 2):
            if (result := self._result(line)) is not None:
                yield result
            elif not line.endswith(b"\n"):
                return
            elif line.strip():
                raise UsageError(
                    f"{self._option}: line {number} of {self._path} is damaged; delete that line to go on"
                )
            self.whole_bytes += len(line)
            self.lacks_newline = not line.endswith(b"\n")

    def _result(self, line: bytes) -> Result | None:
        """One line as a Result.

        The lines of gpuasc 0.1.0 name no build and no arch, so for those the header's apply.
        """
        try:
            result = Result(**{"build": self.build, "arch": self.campaign.get("arch"), **json.loads(line)})
        except (ValueError, TypeError, RecursionError):
            return None
        typed = all(type(getattr(result, f.name)).__name__ == f.type for f in dataclasses.fields(result))
        return result if typed else None


class Journal:
    """Nothing in the file changes until all of it has been read and found to be this campaign's."""

    def __init__(self, path: str, campaign: dict[str, Any]) -> None:
        import fcntl

        self._path = path
        self._campaign = json.loads(json.dumps(campaign))  # as it will be read back: tuples become lists
        self._header = _line(
            {"format": _FORMAT, "version": VERSION, "campaign": {**campaign, "gpuasc": build()}}
        )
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
        """The results so far. Afterwards the file ends in a whole line, ready for more."""
        self._file.seek(0)
        first = self._file.readline(_LONGEST_LINE)
        if not first.endswith(b"\n") and self._header.startswith(first):  # a crash cut the header short
            self._file.truncate(0)
            return
        self._file.seek(0)
        reader = Reader(self._file, self._path, "--out")
        if differences := _differences(reader.campaign, self._campaign, reader.build == build()):
            raise UsageError(
                f"--out: {self._path} is from a different campaign ({'; '.join(differences[:3])}); "
                f"choose another name. To see its results: gpuasc stress --show {shlex.quote(self._path)}"
            )
        yield from reader.results()
        if self._file.tell() > reader.whole_bytes:
            self._file.truncate(reader.whole_bytes)
        if reader.lacks_newline:
            self._append(b"\n")

    def add(self, result: Result) -> None:
        header = self._header if os.fstat(self._file.fileno()).st_size == 0 else b""
        self._append(header + _line(dataclasses.asdict(result)))

    def _append(self, data: bytes) -> None:
        """Writes without a buffer, so that the data outlives a kill."""
        try:
            while data:
                data = data[os.write(self._file.fileno(), data) :]
        except OSError as error:
            raise Error(f"--out: cannot write {self._path}: {error.strerror}") from None

    def close(self) -> None:
        self._file.close()


def _differences(theirs: dict[str, Any], ours: dict[str, Any], same_build: bool) -> list[str]:
    """Another build may have known fewer options, and found fewer of the program's files. That is no change."""
    found = []
    for key in {**ours, **theirs}:
        old, new = theirs.get(key), ours.get(key)
        if key == "sources" and isinstance(old, dict) and isinstance(new, dict):
            names = {**new, **old} if same_build else old
            found += [f"{name} has changed" for name in names if old.get(name) != new.get(name)]
        elif old != new and (key in theirs or new):
            found.append(f"{key} was {json.dumps(old)}, and is now {json.dumps(new)}")
    return found
