"""What an operator declares for one chip: its ports, their types, and its attributes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gpuasc.errors import UsageError
from gpuasc.operators.attributes import Attribute, attribute_of
from gpuasc.operators.element_types import PLAIN_FORMAT, name_of
from gpuasc.operators.folder import snake_case
from gpuasc.operators.host_program import text_of
from gpuasc.operators.tiling_structs import TilingStructs
from gpuasc.spec.platforms import Platform

_KINDS = {0: "optional", 1: "optional", 3: "dynamic"}  # by ops::Option; any other is required


@dataclass(frozen=True)
class Port:
    """The lists of all ports form a table: a call takes one column of it. A list of one item fills its row."""

    name: str
    kind: str  # required, optional or dynamic
    types: tuple[str, ...]
    formats: tuple[int, ...]
    any_type: bool  # `types` is no row of the table: each goes with every column
    follows: str  # an input whose type it has, or ""
    shape_follows: str
    host_reads: bool  # the tiling or the inference reads its values
    shape_from_kernel: bool
    initial_values: tuple[float, ...]  # that the framework fills an output with

    def types_in(self, column: int) -> tuple[str, ...]:
        return self.types if self.any_type or len(self.types) == 1 else self.types[column : column + 1]

    def format_in(self, column: int) -> int:
        return self.formats[min(column, len(self.formats) - 1)]

    def initial_value(self, column: int) -> float | None:
        return self.initial_values[min(column, len(self.initial_values) - 1)] if self.initial_values else None


@dataclass(frozen=True)
class Definition:
    name: str
    platform: Platform
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    attributes: tuple[Attribute, ...]
    kernel_stem: str  # of its file's name
    kernel_name: str
    structs: TilingStructs
    has_tiling: bool
    infers_shapes: bool
    infers_types: bool

    @property
    def columns(self) -> range:
        rows = (port.types for port in (*self.inputs, *self.outputs) if not port.any_type)
        return range(max([1, *map(len, rows)]))

    def updated_input(self, output: Port) -> int | None:
        """An output with an input's name is that input, updated in place."""
        return next((number for number, port in enumerate(self.inputs) if port.name == output.name), None)

    def type_table(self, columns: Sequence[int] | None = None) -> list[str]:
        """A line for each way to choose the types, under one with the ports' names."""
        ports = [*self.inputs, *(port for port in self.outputs if self.updated_input(port) is None)]
        rows = [tuple(port.name for port in ports)]
        for column in self.columns if columns is None else columns:
            rows.append(
                tuple(f"as {p.follows}" if p.follows else "|".join(p.types_in(column)) for p in ports)
            )
        widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
        return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in dict.fromkeys(rows)]

    def __str__(self) -> str:
        lines = [f"inputs: {', '.join(self._label(port, False) for port in self.inputs)}"]
        lines.append(f"outputs: {', '.join(self._label(port, True) for port in self.outputs)}")
        lines.append(f"attributes: {', '.join(map(str, self.attributes)) or 'none'}")
        return "\n".join([*lines, "types:", *self.type_table()])

    def _label(self, port: Port, is_output: bool) -> str:
        traits = {
            "optional": port.kind == "optional",
            "a list": port.kind == "dynamic",
            "values read on the host": port.host_reads,
            "in place": is_output and self.updated_input(port) is not None,
            "cleared": bool(port.initial_values),
        }
        notes = ", ".join(trait for trait, holds in traits.items() if holds)
        return f"{port.name} ({notes})" if notes else port.name


def _port(general: dict[str, Any], for_chip: Sequence[dict[str, Any]], host_reads: bool) -> Port:
    """A chip's configuration replaces what it sets."""
    port = dict(general)
    for again in (other for other in for_chip if other["name"] == general["name"]):
        port |= {key: value for key, value in again.items() if value and key != "option"}
        port["option"] = general["option"] if again["option"] < 0 else again["option"]
        port["any_type"] = again["any_type"] if again["types"] else general["any_type"]
    formats = port["formats"] or [PLAIN_FORMAT]
    if port["any_format"]:
        formats = [PLAIN_FORMAT if PLAIN_FORMAT in formats else formats[0]]
    return Port(
        name=text_of(port["name"]),
        kind=_KINDS.get(port["option"], "required"),
        types=tuple(map(name_of, port["types"])),
        formats=tuple(formats),
        any_type=bool(port["any_type"]),
        follows=text_of(port["type_follows"]),
        shape_follows=text_of(port["shape_follows"]),
        host_reads=host_reads or bool(port["read_on_host"]),
        shape_from_kernel=bool(port["shape_from_kernel"]),
        initial_values=tuple(map(float.fromhex, port["initial_values"])),
    )


def definition_of(name: str, platform: Platform, described: dict[str, Any]) -> Definition | None:
    """Reads the host program's reply to "describe". None if the operator does not declare the chip."""
    if "configs" not in described:
        raise UsageError(f"OP_ADD({name}) is left out of the build; define the macro that its #if asks for")
    configs = (config for soc in platform.socs for config in described["configs"] if config["soc"] == soc)
    if (config := next(configs, None)) is None:
        return None
    read = described["read_on_host"]
    return Definition(
        name,
        platform,
        inputs=tuple(_port(port, config["inputs"], n in read) for n, port in enumerate(described["inputs"])),
        outputs=tuple(_port(port, config["outputs"], False) for port in described["outputs"]),
        attributes=tuple(map(attribute_of, described["attributes"] + described["private_attributes"])),
        kernel_stem=text_of(config["file"]) or snake_case(name),
        kernel_name=text_of(config["function"]) or snake_case(name),
        structs=TilingStructs(name, described["tiling_classes"]),
        has_tiling=bool(described["has_tiling"]),
        infers_shapes=bool(described["infers_shapes"]),
        infers_types=bool(described["infers_types"]),
    )
