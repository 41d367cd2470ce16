"""The host's half of a program: device functions are removed, and each kernel sends its arguments away."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Collection

from gpuasc.source.kernels import Definition, name_of
from gpuasc.source.syntax import Edits, Item, Syntax, names_in
from gpuasc.source.threads import replace_own_vectors, without_our_types

_HOST = "::gpuasc::host::"
_CALLEE = re.compile(r"(\w+)\s*(<[^;{}]*>)?\s*$")


def without_keywords(syntax: Syntax) -> Edits:
    edits = Edits(syntax.source.text)
    for keyword in syntax.keywords:
        edits.blank(keyword.start, keyword.end, "inline" if keyword.name.endswith("inline") else "")
    return edits


def _stub(syntax: Syntax, kernel: Definition, edits: Edits, file_number: int) -> str:
    tags = []
    for parameter in kernel.template_parameters or ():
        if (name := name_of(syntax, parameter)) is None:
            break  # it has a default, or nobody could give it
        wrapper = "Types" if parameter.type.endswith("type_parameter_declaration") else "Values"
        tags.append(f"{_HOST}{wrapper}<{name}{'...' * parameter.type.startswith('variadic')}>")
    arguments = [f'"{kernel.name}"', str(file_number)]
    for number, parameter in enumerate(kernel.parameters):
        if (name := name_of(syntax, parameter)) is None:
            name = f"gpuasc_{number}"
            equals = next((child.start_byte for child in parameter.children if child.type == "="), None)
            edits.insert(equals or parameter.end_byte, f" {name} ")
        arguments.append(name + "..." * parameter.type.startswith("variadic"))
    return f"{{ {_HOST}call<{_HOST}Types<{', '.join(tags)}>>({', '.join(arguments)}); }}"


def _remove_device_functions(syntax: Syntax, edits: Edits) -> None:
    """One that the rest still names stays: whole if it is constexpr, and otherwise without its body."""
    functions = [(item, syntax.marks(item)) for item in syntax.functions(syntax.items)]
    functions = [(item, marks) for item, marks in functions if "device" in marks and "host" not in marks]
    rest = Edits(syntax.code)
    for item, marks in functions:
        body = item.core.child_by_field_name("body")
        rest.blank(
            body.start_byte if body and "global" in marks else item.whole.start_byte, item.whole.end_byte
        )
    named = names_in(rest.result()) | {"operator"}
    constants: dict[str, list[Item]] = {}
    for item, marks in functions:
        for name in names_in(syntax.function_name(item)) if "constexpr" in marks else ():
            constants.setdefault(name, []).append(item)
    pending, wanted = list(named), set()
    while pending:
        for item in constants.pop(pending.pop(), ()):
            wanted.add(item)
            pending += (mentioned := names_in(syntax.text(item.whole)))
            named |= mentioned
    for item, marks in functions:
        body = item.core.child_by_field_name("body")
        if body is None or "global" in marks or ("constexpr" in marks and item in wanted):
            continue
        if (
            "constexpr" not in marks
            and item.core.child_by_field_name("type")
            and syntax.function_name(item) in named
        ):
            edits.blank(body.start_byte, body.end_byte, "{ __builtin_unreachable(); }")
        else:
            edits.blank(item.whole.start_byte, item.whole.end_byte)


def host_text(
    syntax: Syntax,
    kernels: list[Definition],
    file_number: int,
    pure: Collection[str],
    own_names: Collection[str],
) -> bytes:
    """`pure` names the kernels that every thread runs, whose second launch argument is a block of threads.
    `own_names` are those that the user declares outside any namespace."""
    pure = {name.rpartition("::")[2] for name in pure}
    edits = without_keywords(syntax)
    _remove_device_functions(syntax, edits)
    replace_own_vectors(syntax, edits)
    for kernel in kernels:
        body = kernel.item.core.child_by_field_name("body")
        assert body is not None
        edits.blank(body.start_byte, body.end_byte, _stub(syntax, kernel, edits, file_number))
    for launch in syntax.launches:
        line = syntax.source.locate(launch.start).line
        edits.blank(launch.start, launch.arguments)
        callee = _CALLEE.search(syntax.code[max(0, launch.start - 400) : launch.start]) if pure else None
        call = "launch_threads" if callee and callee[1] in pure else "launch"
        edits.insert(launch.end, f", {_HOST}{call}(__builtin_FILE(), {line}, {launch.configuration})")
    system = [without_our_types(headers, own_names) for headers in syntax.source.system]
    return dataclasses.replace(syntax.source, system=system).with_system_headers(edits.result())
