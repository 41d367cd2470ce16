"""How far the sum of one element can move, in words and in figures."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

from gpuasc.spec.dtypes import FLOAT64, Array, bits

_LISTED_ADDS = 4096


@dataclass
class Element:
    """One element's adds of anything but zero, in the order in which they ran."""

    address: int
    initial: Any
    events: Array
    operands: Array
    saturates: bool

    def sum(self, order: Array) -> Any:
        """Rounded after each add."""
        terms = np.concatenate([self.initial[None], self.operands[order]])
        total = np.add.accumulate(terms, dtype=terms.dtype)[-1]
        if self.saturates and not np.isfinite(total):
            most = np.finfo(terms.dtype).max
            total = functools.reduce(lambda old, term: max(-most, min(old + term, most)), terms)
        return total


def account(element: Element, other: Array | None, cores: Array) -> tuple[list[str], dict[str, Any]]:
    """The bound is Jeannerod and Rump's: n adds in any order are off by at most n u times the sum of magnitudes."""
    operands, limits, size = element.operands, ml_dtypes.finfo(element.operands.dtype), element.operands.size
    terms = [float(element.initial), *operands.astype(FLOAT64).tolist()]
    exact, magnitude = math.fsum(terms), math.fsum(map(abs, terms))
    bound: float | None = (size - (terms[0] == 0)) * float(limits.eps) / 2 * magnitude
    # A partial sum is also off by no more than the sum of its own magnitudes, for no add errs by more than its operand.
    bound = min(bound or 0, magnitude)
    if magnitude + bound > float(limits.max):
        bound = None
    reach = (
        "some order may overflow" if bound is None else f"every order ends within {_rounded_up(bound)} of it"
    )
    notes = [f"the exact sum of these {size:,} adds onto {terms[0]:.9g} is {exact!r}, and {reach}"]
    details: dict[str, Any] = {
        "verdict": "not proven" if other is None else "differs",
        "exact": exact,
        "bound": bound,
        "orders": [],
    }
    if size <= _LISTED_ADDS:
        details |= {"initial": terms[0], "operands": terms[1:], "cores": cores.tolist()}
    if other is None:
        note = "not proven: every legal order that was tried gives the same bits"
        if (operands == operands[0]).all():
            note += "; these operands are all equal, so it takes other data to show"
        return [*notes, note], details
    skipped = max(0, min(int(np.flatnonzero(other != np.arange(size))[0]), size - 6))
    for label, order in (
        ("differs: as they ran", np.arange(size)),
        ("differs: in another legal order", other),
    ):
        result = element.sum(order)
        pattern = f"0x{int(bits(result)):0{2 * operands.itemsize}x}"
        shown = [f"{value:.4g}" for value in operands[order[skipped : skipped + 6]].astype(FLOAT64)]
        before, after = "..., " if skipped else "", ", ..." if skipped + 6 < size else ""
        listed = before + ", ".join(shown) + after
        notes.append(f"{label} ({listed}) they give {float(result):.9g}, bits {pattern}")
        outcome = {"result": float(result) if np.isfinite(result) else str(result), "bits": pattern}
        details["orders"].append(outcome | ({"order": order.tolist()} if size <= _LISTED_ADDS else {}))
    return notes, details


def _rounded_up(bound: float) -> str:
    return f"{bound * 1.005:.3g}"
