"""The text of what cores passed to printf. cuda_kernels/core/print.h writes the log."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator

LOG_BYTES = 4 << 20

_CONVERSION = re.compile(r"%([-+ #0]*)(\*|\d{0,4})(\.\*|\.\d{0,4})?(hh|h|ll|l|z|j|t)?([diuoxXfFeEgGcsp%])")
_WIDTHS = {"hh": 8, "h": 16, None: 32}


def _values(record: bytes) -> Iterator[str | int | float]:
    at = 16
    while at < len(record):
        kind, value = struct.unpack_from("Qq", record, at)
        at += 16
        if kind == ord("s"):
            yield record[at : at + value].decode(errors="replace")
            at += -(-value // 8) * 8
        else:
            yield struct.unpack_from("d", record, at - 8)[0] if kind == ord("f") else value


def _text(record: bytes) -> str:
    values = _values(record)

    def star(_: re.Match[str]) -> str:
        number = next(values, 0)
        return str(min(abs(number), 9999)) if isinstance(number, int) else ""

    def convert(match: re.Match[str]) -> str:
        flags, width, precision, length, kind = match.groups()
        width, precision = (re.sub(r"\*", star, part or "") for part in (width, precision))
        value = "%" if kind == "%" else next(values, match[0])
        if isinstance(value, str) or kind == "s":
            kind = "s"
        elif isinstance(value, float) and kind not in "fFeEgG":
            kind = "g"  # C would print garbage
        elif isinstance(value, int) and kind in "diuoxXcp":
            size = 64 if kind == "p" else 8 if kind == "c" else _WIDTHS.get(length, 64)
            signed = 1 << (size - 1) if kind in "di" else 0
            value = (value + signed) % (1 << size) - signed
            flags, kind = (flags + "#", "x") if kind == "p" else (flags, kind)
        return f"%{flags}{width}{precision}{kind}" % value

    return _CONVERSION.sub(convert, str(next(values)))


def formatted(log: bytes, cores: int) -> str:
    """Core by core, each line with the vendor's prefix."""
    texts: dict[int, list[str]] = {}
    (asked,), at = struct.unpack_from("Q", log), 8
    while at + 16 <= len(log):
        size, core = struct.unpack_from("2Q", log, at)
        if size == 0:
            break
        texts.setdefault(core, []).append(_text(log[at : at + size]))
        at += size
    lines = [
        f"[AIV Block {core}/{cores}] {line}\n"
        for core in sorted(texts)
        for line in "".join(texts[core]).removesuffix("\n").split("\n")
    ]
    if asked + 8 > len(log):
        lines.append(f"[some output was dropped: one launch can print {LOG_BYTES >> 20} MiB]\n")
    return "".join(lines)
