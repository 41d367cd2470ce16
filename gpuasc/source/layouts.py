"""Which structs a kernel reads its arguments as, and how the compiler lays them out."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from tree_sitter import Node

from gpuasc.errors import CompileError
from gpuasc.source.kernels import Definition, name_of
from gpuasc.source.syntax import descendants, innermost
from gpuasc.source.unit import Unit
from gpuasc.spec.dtypes import BFLOAT16, DType

_MARK = 0x9D3C_71E5_A842_06BF  # any number that an object file would not hold by chance
_CLASSES = ("struct_specifier", "class_specifier")
# What GET_TILING_DATA and its kin in api/cpp/macros.h leave, and casts. Each gives a struct, and where it is read.
_MACROS = (
    r"(?P<struct>[\w:]+) (\w+) ?; ?::gpuasc::read_tiling\(& ?\2 ?, sizeof \2 ?, ?(?P<address>[^;]*);",
    r"::gpuasc::read_tiling\([^;]*?&\(\(const (?P<struct>[\w:]+) ?\*\)\((?P<address>[^;]*)\)\)->",
    r"const (?P<struct>[\w:]+) ?\* ?\w+ = \(const (?P=struct) ?\*\)\((?P<address>[^;]*);",
)
_CAST = (
    r"[(<] ?(?:const |__gm__ )*(?P<struct>[\w:]+) ?(?:const |__gm__ )*\* ?[)>][ (]*(?P<address>\w+) ?[);,]"
)


class Layout(NamedTuple):
    name: str
    dtype: DType
    is_whole_argument: bool  # GET_TILING_DATA reads one struct, but a pointer may lead to many


class _Struct(NamedTuple):
    name: str  # with its namespaces
    node: Node


class _Member(NamedTuple):
    name: str
    expression: str  # the C++ type of its struct
    members: list[_Member] | None  # if it is a struct itself, or an array of them


class _Unreadable(Exception):
    """The struct has something that a NumPy record cannot stand for."""


def dtype_of(kind: int, size: int) -> DType | None:
    """The dtype of a Parameter of engines/cpu/signature.h, or None if it is no number."""
    if chr(kind) == "V" or size > 8:
        return None
    return BFLOAT16 if chr(kind) == "E" else np.dtype(f"{chr(kind)}{size}")


class Layouts:
    def __init__(self, unit: Unit) -> None:
        self._unit, self._syntax = unit, unit.syntax
        self._known: dict[tuple[str, int], list[Layout]] = {}
        self._structs: list[_Struct] = []
        self._aliases: dict[str, str] = {}
        for item in self._syntax.items:
            core = item.core
            kind = core.child_by_field_name("type") or core
            names = [kind.child_by_field_name("name")] if kind.type in _CLASSES else []
            if core.type in ("type_definition", "alias_declaration"):
                names.append(core.child_by_field_name("declarator") or core.child_by_field_name("name"))
            for name in map(self._syntax.text, filter(None, names)):
                if kind.type not in _CLASSES:
                    self._aliases[name] = self._syntax.text(kind)
                elif kind.child_by_field_name("body") and item.whole.type != "template_declaration":
                    self._structs.append(_Struct(item.namespace + name, kind))

    def of_argument(self, entry: str, position: int) -> list[Layout]:
        """The layouts of the structs that a kernel reads an argument as. Empty if we can find none."""
        if (entry, position) not in self._known:
            kernel = self._unit.definition(entry)
            uses = dict(self._uses(entry, kernel, position)) if kernel else {}
            found = [(self._find(name), whole) for name, whole in uses.items()]
            try:
                layouts = [Layout(s.name, self._dtype(s), whole) for s, whole in found if s]
            except (_Unreadable, CompileError):
                message = f"argument {position + 1} of {entry} is passed unchecked: a record cannot describe its struct"
                warnings.warn(message, stacklevel=4)
                layouts = []
            self._known[entry, position] = layouts
        return self._known[entry, position]

    def _uses(self, entry: str, kernel: Definition, position: int) -> Iterator[tuple[str, bool]]:
        """The names of the types that it is read as, each with its Layout.is_whole_argument."""
        if position >= len(kernel.parameters):
            return
        parameter = kernel.parameters[position]
        if kind := parameter.child_by_field_name("type"):
            yield self._syntax.text(kind), False
        name, body = name_of(self._syntax, parameter), self._syntax.text(kernel.item.whole)
        yield from ((use["struct"], False) for use in re.finditer(_CAST, body) if use["address"] == name)
        reads = [use for pattern in _MACROS for use in re.finditer(pattern, body)]
        if not reads and position == len(kernel.parameters) - 1:  # by convention the tiling, read in a helper
            reached = " ".join(self._unit.device(entry).text.split())
            yield from ((use["struct"], True) for pattern in _MACROS for use in re.finditer(pattern, reached))
        yield from ((use["struct"], True) for use in reads if use["address"].strip("() ") == name)

    def _find(self, name: str, beside: str = "") -> _Struct | None:
        """The struct whose full name ends in `name`.

        If there are several, it is the one in the namespace of the struct `beside`.
        """
        name = re.sub(r"\b(struct|class|const) | ", "", name).removeprefix("::")
        name = self._aliases.get(name, name)
        alike = {s.name: s for s in self._structs if f"::{s.name}".endswith(f"::{name}")}
        nearest = alike.get(f"{beside.rpartition('::')[0]}::{name}") or alike.get(name)
        return nearest or (next(iter(alike.values())) if len(alike) == 1 else None)

    def _dtype(self, struct: _Struct) -> DType:
        if self._unit.structs and struct.name in self._unit.structs.dtypes:
            return self._unit.structs.dtypes[struct.name]
        members = self._members(struct, f"::{struct.name}", 0)
        questions = [f"sizeof(::{struct.name})", *_questions(members)]
        answers = iter(self._evaluate(struct, questions))
        return _record(members, next(answers), answers)

    def _evaluate(self, struct: _Struct, expressions: list[str]) -> list[int]:
        """The compiler works them out into an array, which we find in its output by the number before them."""
        unit, values = self._unit, "".join(f"uint64_t({expression}), " for expression in expressions)
        text = (
            f'#include "cuda_kernels/engines/cpu/signature.h"\n{unit.device(struct.name).text}'
            f"uint64_t gpuasc_answers[] = {{{_MARK}UL, {values}}};\n"
        )
        options = ["-w", "-fno-access-control", "-DGPUASC_LOADED=1", f"-DGPUASC_CHIP={unit.chip.number}"]
        compiled = unit.compiler.build(
            text.encode(), "layout.cpp", [*options, *unit.flags.language], None, what=struct.name
        )
        start = compiled.index(np.uint64(_MARK).tobytes()) + 8
        return [int(answer) for answer in np.frombuffer(compiled, np.uint64, len(expressions), start)]

    def _members(self, struct: _Struct, expression: str, depth: int) -> list[_Member]:
        text, members = self._syntax.text, []
        if depth > 16:  # two names that we cannot tell apart have led in a circle
            raise _Unreadable
        for clause in (child for child in struct.node.children if child.type == "base_class_clause"):
            for base in (child for child in clause.named_children if child.type != "access_specifier"):
                if (parent := self._find(text(base), struct.name)) is None:
                    raise _Unreadable
                members += self._members(parent, expression, depth + 1)
        body = struct.node.child_by_field_name("body")
        for field in body.named_children if body else ():
            kind = field.child_by_field_name("type")
            if field.type != "field_declaration" or kind is None or "static" in map(text, field.children):
                continue
            if kind.type == "union_specifier" or any(c.type == "bitfield_clause" for c in field.children):
                raise _Unreadable
            for declarator in field.children_by_field_name("declarator"):
                if any(descendants(declarator, {"function_declarator"})):
                    continue
                name = text(innermost(declarator))
                is_inline = kind.type in _CLASSES and kind.child_by_field_name("body")
                inner = _Struct(struct.name, kind) if is_inline else self._find(text(kind), struct.name)
                nested = self._members(inner, _element(expression, name), depth + 1) if inner else None
                members.append(_Member(name, expression, nested))
        return members


def _element(struct: str, member: str) -> str:
    """The C++ type of a member, or of its elements if it is an array."""
    return f"std::remove_cv_t<std::remove_all_extents_t<decltype({struct}::{member})>>"


def _questions(members: list[_Member]) -> Iterator[str]:
    """Four constant expressions for each member, whose values `_record` reads."""
    for name, struct, nested in members:
        element = _element(struct, name)
        yield from (
            f"__builtin_offsetof({struct}, {name})",
            f"sizeof({struct}::{name})",
            f"sizeof({element})",
        )
        yield f"std::is_pointer_v<{element}> ? 'u' : gpuasc::describe<{element}>().kind"
        yield from _questions(nested or [])


def _record(members: list[_Member], size: int, answers: Iterator[int]) -> DType:
    formats, offsets = [], []
    for member in members:
        offset, whole, each, kind = (next(answers) for _ in range(4))
        element = dtype_of(kind, each) if member.members is None else _record(member.members, each, answers)
        if element is None:
            raise _Unreadable
        offsets.append(offset)
        formats.append(element if whole == each else np.dtype((element, whole // each)))
    names = [member.name for member in members]
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})
