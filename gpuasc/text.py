"""Users' C++ files as text, in whichever encoding they were saved."""

from __future__ import annotations

import linecache
import os
from pathlib import Path


def decode(data: bytes) -> str:
    """The text by its byte order mark if it has one, and else in the first of these encodings that fits."""
    from bs4 import UnicodeDammit  # not at the top: every command imports this module, and few decode

    if not data:
        return ""  # UnicodeDammit would log that it could not decode it
    return str(UnicodeDammit(data, user_encodings=["utf-8", "gb18030", "latin-1"]).unicode_markup)


def source_line(location: tuple[str, int]) -> str:
    """The text at a file and line, or an empty one if it cannot be read."""
    file, line = location
    if file.endswith(".py") or not os.path.isfile(file):  # Python knows its own files, and a notebook's cells
        linecache.checkcache(file)
        return linecache.getline(file, line).strip()
    try:
        text = decode(Path(file).read_bytes())
    except OSError:
        return ""
    # As bytes, since str.splitlines also breaks at a form feed and others that a compiler does not count.
    return b"".join(text.encode().splitlines()[line - 1 : line]).decode().strip()
