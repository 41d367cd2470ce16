"""The kernels that a source defines."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from gpuasc.errors import Location
from gpuasc.source.syntax import Item, Syntax, descendants, innermost
from gpuasc.source.tiling import value_of


@dataclass(frozen=True)
class Definition:
    name: str  # with its namespaces
    item: Item
    parameters: list[Node]
    template_parameters: list[Node] | None
    location: Location
    starts_together: bool  # by __schedmode__(1), its blocks wait until there are cores for all of them

    @property
    def is_template(self) -> bool:
        return self.template_parameters is not None


def name_of(syntax: Syntax, parameter: Node) -> str | None:
    """The name of a function's or a template's parameter, if it has one."""
    if parameter.type.endswith("type_parameter_declaration"):
        found = parameter.child_by_field_name("name") or next(iter(parameter.named_children), None)
        unnamed = parameter.type.startswith("optional") and parameter.child_by_field_name("name") is None
        return None if found is None or unnamed else syntax.text(found)
    declarator = parameter.child_by_field_name("declarator")
    name = declarator and innermost(declarator)
    return syntax.text(name) if name and name.type == "identifier" else None


def find_kernels(syntax: Syntax) -> Iterator[Definition]:
    for item in syntax.functions(syntax.items):
        declarator = item.core.child_by_field_name("declarator")
        if "global" not in syntax.marks(item) or declarator is None:
            continue
        lists = descendants(declarator, {"parameter_list"})
        parameters = [p for p in next(lists, declarator).named_children if syntax.text(p) != "void"]
        header = (
            item.whole.child_by_field_name("parameters")
            if item.whole.type == "template_declaration"
            else None
        )
        name = item.namespace + syntax.text(innermost(declarator))
        location = syntax.source.locate(declarator.start_byte)
        keywords = syntax.keywords_in(item.whole.start_byte, declarator.end_byte)
        together = any(
            keyword.name == "schedmode" and value_of(keyword.arguments) != 0 for keyword in keywords
        )
        yield Definition(
            name, item, parameters, list(header.named_children) if header else None, location, together
        )
