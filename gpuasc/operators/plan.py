"""Asks an operator's host code how it would launch a call."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gpuasc.errors import UsageError
from gpuasc.operators.arguments import Arguments
from gpuasc.operators.columns import Column, fitting_columns
from gpuasc.operators.definition import Definition, Port
from gpuasc.operators.element_types import FORMAT_NAMES, NUMBERS, cpp_name, in_gm, name_of
from gpuasc.operators.errors import HostFailed, UnknownShapes
from gpuasc.operators.host_program import Call, HostProgram, HostTensor
from gpuasc.spec.dtypes import DType
from gpuasc.spec.platforms import SYSTEM_WORKSPACE

_INVALID_KEY = 2**64 - 1  # what GET_TPL_TILING_KEY gives for a value that is not declared

Shape = tuple[int, ...]


class Output(NamedTuple):
    name: str  # of its port; a dynamic port has several
    shape: Shape
    dtype: DType


@dataclass(frozen=True)
class Plan:
    arch: str
    blocks: int
    tiling_key: int
    tiling: bytes = field(repr=False)
    tiling_fields: dict[str, Any]  # the same by name, if the struct is declared with BEGIN_TILING_DATA_DEF
    workspace: int  # the bytes that the kernel gets, which follow the system's part
    outputs: tuple[Output, ...]
    defines: dict[str, str] = field(repr=False)  # the kernel's DTYPE_ and FORMAT_ macros
    printed: str = field(repr=False)  # by the host code
    _column: Column = field(repr=False)


def _defines(definition: Definition, column: Column) -> dict[str, str]:
    defines = {}
    ports = zip((*definition.inputs, *definition.outputs), (*column.inputs, *column.outputs), strict=True)
    for position, (port, type_name) in enumerate(ports):
        is_in_place = position >= len(definition.inputs) and definition.updated_input(port) is not None
        name = f"{port.name}_ref".upper() if is_in_place else port.name.upper()
        if type_name and name.isidentifier():
            defines[f"DTYPE_{name}"] = cpp_name(type_name)
            defines[f"FORMAT_{name}"] = FORMAT_NAMES[port.format_in(column.number)]
    return defines


class Planner:
    """One call's questions: the outputs' types, then their shapes, then the tiling. Each is asked only if need be."""

    def __init__(
        self,
        definition: Definition,
        program: HostProgram,
        arguments: Arguments,
        cores: int,
        deterministic: bool,
    ) -> None:
        self._definition, self._program, self._arguments = definition, program, arguments
        self._blank = Call(
            definition.platform, cores, deterministic, (), (), arguments.attributes, arguments.summary
        )
        # The shapes of each output port, where they are known without asking.
        self._known = [self._known_shapes(number) for number in range(len(definition.outputs))]

    def _known_shapes(self, number: int) -> list[Shape] | None:
        inputs = dict(
            zip((port.name for port in self._definition.inputs), self._arguments.inputs, strict=True)
        )
        tensors = self._arguments.outputs[number] or inputs.get(
            self._definition.outputs[number].shape_follows
        )
        return [tensor.shape for tensor in tensors] if tensors else None

    def _count(self, output: Port) -> int:
        """How many tensors an output has.

        A list that is not given is taken to be as long as the first list of inputs.
        """
        if output.kind != "dynamic":
            return 1
        for port, tensors in zip(self._definition.inputs, self._arguments.inputs, strict=True):
            if port.kind == "dynamic":
                return len(tensors)
        raise UnknownShapes(
            f"only the caller knows how many tensors the list {output.name} has", [output.name]
        )

    def _call(self, column: Column, shapes: list[list[Shape] | None]) -> Call:
        inputs, outputs = [], []
        for port, tensors, kind in zip(
            self._definition.inputs, self._arguments.inputs, column.inputs, strict=True
        ):
            data = [tensor.values(kind).tobytes() if port.host_reads else None for tensor in tensors]
            layout = port.format_in(column.number)
            inputs.append(
                [HostTensor(NUMBERS[kind], layout, t.shape, d) for t, d in zip(tensors, data, strict=True)]
            )
        for port, known, kind in zip(self._definition.outputs, shapes, column.outputs, strict=True):
            layout = port.format_in(column.number)
            outputs.append(
                [HostTensor(NUMBERS[kind], layout, shape) for shape in known or [()] * self._count(port)]
            )
        return dataclasses.replace(self._blank, inputs=inputs, outputs=outputs)

    def _column(self) -> Column:
        columns = fitting_columns(self._definition, self._arguments)
        outputs = zip(self._definition.outputs, self._arguments.outputs, strict=True)
        free = [port.any_type and not given for port, given in outputs]
        if not self._definition.infers_types or not (any(free) or len({c.outputs for c in columns}) > 1):
            return columns[0]
        call = self._call(columns[0], self._known)
        numbers = iter(self._program.ask("types", call)["types"])
        inferred = [[name_of(next(numbers)) for _ in tensors] for tensors in call.outputs]
        wanted = [names[0] if names else "" for names in inferred]
        column = min(columns, key=lambda c: sum(map(str.__ne__, c.outputs, wanted)))
        types = zip(self._definition.outputs, free, wanted, column.outputs, strict=True)
        chosen = [
            new if is_free and new in port.types and new in NUMBERS else old
            for port, is_free, new, old in types
        ]
        return dataclasses.replace(column, outputs=tuple(chosen))

    def _shapes(self, column: Column) -> list[list[Shape] | None]:
        operator, ports = self._definition.name, self._definition.outputs
        unknown = [port.name for port, known in zip(ports, self._known, strict=True) if known is None]
        if not unknown:
            return self._known
        if not self._definition.infers_shapes:
            raise UnknownShapes(
                f"{operator} has no InferShape, so the shapes of its outputs are unknown", unknown
            )
        known = [shapes and [()] * len(shapes) for shapes in self._known]  # InferShape expects them empty
        call = self._call(column, known)
        answers = iter(self._program.ask("shapes", call)["shapes"])
        inferred = [[tuple(next(answers)) for _ in tensors] for tensors in call.outputs]
        for port, shapes in zip(ports, inferred, strict=True):
            if port.name in unknown and (open_shape := next((s for s in shapes if s and min(s) < 0), None)):
                cause = f"the InferShape of {operator} gives {port.name} the shape {list(open_shape)}"
                raise UnknownShapes(f"{cause}, for {call.summary}", unknown)
        return [given or found for given, found in zip(self._known, inferred, strict=True)]

    def plan(self) -> Plan:
        definition = self._definition
        if not definition.has_tiling:
            raise UsageError(
                f"{definition.name} registers no tiling function for {definition.platform.chip.name}; "
                "it needs SetTiling(...) or IMPL_OP_OPTILING(...).Tiling(...) in its op_host/"
            )
        column = self._column()
        call = self._call(column, self._shapes(column))
        reply = self._program.ask("tiling", call)
        if reply["key"] == _INVALID_KEY:
            head = f"the tiling of {definition.name} made an invalid key for {call.summary}"
            raise HostFailed("\n".join([head, *self._program.logged(reply)]))
        ports = zip(definition.outputs, call.outputs, column.outputs, strict=True)
        tiling = reply["tiling"].encode("latin-1")
        return Plan(
            arch=definition.platform.chip.name,
            blocks=reply["blocks"],
            tiling_key=reply["key"],
            tiling=tiling,
            tiling_fields=definition.structs.fields(reply["key"], tiling),
            workspace=max(0, reply["workspace"] - SYSTEM_WORKSPACE),
            outputs=tuple(
                Output(p.name, t.shape, in_gm(kind)) for p, tensors, kind in ports for t in tensors
            ),
            defines=_defines(definition, column),
            printed=reply["printed"],
            _column=column,
        )
