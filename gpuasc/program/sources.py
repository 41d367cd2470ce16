"""What a command line says about a program's files and how to compile them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Sources(NamedTuple):
    files: Sequence[str]  # one Python script, or the C++ files of one program
    defines: Mapping[str, str | None]
    include_dirs: Sequence[str]
    flags: Sequence[str]  # bisheng's, for toolchain.flags.read_flags
