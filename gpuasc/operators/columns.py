"""Finds the columns of an operator's table of types that a call's tensors fit."""

from __future__ import annotations

from dataclasses import dataclass

from gpuasc.errors import UsageError
from gpuasc.operators.arguments import Arguments, Tensor
from gpuasc.operators.definition import Definition, Port
from gpuasc.operators.element_types import NUMBERS, PLAIN_FORMAT

_SHOWN_COLUMNS = 12


@dataclass(frozen=True)
class Column:
    number: int
    inputs: tuple[str, ...]  # the type of each port, or "" for an absent input
    outputs: tuple[str, ...]


def _nearest(choices: tuple[str, ...], tensors: list[Tensor]) -> tuple[int, str] | None:
    """The type that all the tensors fit best, and how far they are from it."""
    fitting = []
    for choice in choices:
        distances = [tensor.distance_to(choice) for tensor in tensors]
        if None not in distances and choice in NUMBERS:
            fitting.append((sum(filter(None, distances)), choice))
    return min(fitting, key=lambda fit: fit[0], default=None)


def _fit(definition: Definition, arguments: Arguments, number: int) -> tuple[int, Column] | None:
    distance, by_name = 0, dict[str, str]()

    def type_of(port: Port, tensors: list[Tensor]) -> str | None:
        nonlocal distance
        nearest = _nearest(
            (by_name[port.follows],) if port.follows in by_name else port.types_in(number), tensors
        )
        if nearest is None:
            return None
        distance += nearest[0]
        by_name[port.name] = nearest[1]
        return nearest[1]

    given = zip(definition.inputs, arguments.inputs, strict=True)
    inputs = [type_of(port, tensors) if tensors else "" for port, tensors in given]
    outputs = [type_of(*each) for each in zip(definition.outputs, arguments.outputs, strict=True)]
    if None in inputs or None in outputs:
        return None
    return distance, Column(number, tuple(map(str, inputs)), tuple(map(str, outputs)))


def fitting_columns(definition: Definition, arguments: Arguments) -> list[Column]:
    """The columns of types that fit the arguments best. They may differ in their outputs; plain formats come first."""
    fits = list(filter(None, (_fit(definition, arguments, number) for number in definition.columns)))
    if not fits:
        raise _mismatch(definition, arguments)
    least = min(distance for distance, _ in fits)
    best = [column for distance, column in fits if distance == least]
    return sorted(
        best, key=lambda c: sum(port.format_in(c.number) != PLAIN_FORMAT for port in definition.inputs)
    )


def _mismatch(definition: Definition, arguments: Arguments) -> UsageError:
    ports = list(
        zip((*definition.inputs, *definition.outputs), (*arguments.inputs, *arguments.outputs), strict=True)
    )

    def misses(number: int) -> int:
        return sum(_nearest(port.types_in(number), tensors) is None for port, tensors in ports if tensors)

    given = dict.fromkeys(f"{port.name}={t.data.dtype.name}" for port, tensors in ports for t in tensors)
    table = definition.type_table(sorted(definition.columns, key=misses))
    more = ["  ... (print the operator for all)"] if len(table) > _SHOWN_COLUMNS + 1 else []
    if any(cell.startswith("DT_") for line in table[:2] for cell in line.split()):
        more.append("gpuasc lacks the types whose names start with DT_.")
    head = f"{definition.name} on {definition.platform.chip.name} does not take {', '.join(given)}\nIt takes:"
    return UsageError("\n".join([head, *table[: _SHOWN_COLUMNS + 1], *more]))
