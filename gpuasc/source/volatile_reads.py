"""Finds the expressions of device code that may read volatile memory.

On the chip, a warp makes such a read once for all its active lanes. For a GPU to do the same, each of these expressions
is passed through `read_at` of cuda_kernels/engines/cuda/threads.h, which goes by its type. So finding too many is safe.
"""

from __future__ import annotations

from collections.abc import Iterable

from tree_sitter import Node

from gpuasc.source.syntax import DECLARATIONS, descendants, innermost, names_in, text_of

_NEVER_RUN = {
    "decltype", "sizeof_expression", "template_argument_list", "static_assert_declaration", "parameter_list",
    "lambda_capture_specifier", "qualified_identifier",
}  # fmt: skip
_KINDS = {"pointer_expression", "subscript_expression", "field_expression", "identifier", "binary_expression"}


def _names(declarations: Iterable[Node]) -> set[str]:
    return {text_of(innermost(d)) for node in declarations for d in node.children_by_field_name("declarator")}


def _operator(node: Node) -> str:
    operator = node.child_by_field_name("operator")
    return operator.type if operator else ""


def _has_reference(node: Node | None) -> bool:
    return node is not None and any(descendants(node, {"reference_declarator"}))


class VolatileReads:
    def __init__(self, root: Node) -> None:
        self._types = set(map(text_of, descendants(root, {"type_identifier"})))
        self._bit_fields = _names(filter(None, (n.parent for n in descendants(root, {"bitfield_clause"}))))
        self._take_references = {
            text_of(innermost(function)).rpartition("::")[2]
            for function in descendants(root, {"function_declarator"})
            if _has_reference(function.child_by_field_name("parameters"))
        }
        # The names whose types mention `volatile`, or an earlier one of these names.
        self._volatile = {"volatile"}
        for node in descendants(root, {*DECLARATIONS, "type_definition", "alias_declaration"}):
            before_value = names_in(text_of(node).partition("=")[0])
            takes_type_of_value = not before_value.isdisjoint({"auto", "using"})
            if self._mentions_volatile(node) if takes_type_of_value else before_value & self._volatile:
                self._volatile |= _names([node]) | set(map(text_of, node.children_by_field_name("name")))

    def are_in(self, body: Node) -> bool:
        return any(map(self.span_of, descendants(body, _KINDS)))

    def span_of(self, node: Node) -> tuple[int, int] | None:
        """Where the read starts and ends, if this node is one."""
        if self._may_be_volatile(node) and self._is_read(node):
            start = node.start_byte
        elif self._is_cast_of_pointee(node):
            start = node.children[1].start_byte
        else:
            return None
        return None if _enclosing(node, _NEVER_RUN) else (start, node.end_byte)

    def _mentions_volatile(self, node: Node) -> bool:
        return not self._volatile.isdisjoint(names_in(text_of(node)))

    def _may_be_volatile(self, node: Node) -> bool:
        if node.type == "field_expression":
            return self._mentions_volatile(node) and text_of(node.children[-1]) not in self._bit_fields
        if node.type == "identifier":
            name = text_of(node)
            return name in self._volatile and name not in self._bit_fields and name not in self._types
        return node.type == "subscript_expression" or (
            node.type == "pointer_expression" and _operator(node) == "*"
        )

    def _is_cast_of_pointee(self, node: Node) -> bool:
        """The parser takes `(T)*p` for a product."""
        if node.type != "binary_expression" or _operator(node) != "*":
            return False
        left = node.children[0]
        return left.type == "parenthesized_expression" and text_of(left)[1:-1].strip() in self._types

    def _is_read(self, node: Node) -> bool:
        """False where the code needs the object itself, and not its value."""
        while (user := node.parent) is not None and user.type == "parenthesized_expression":
            node = user
        assert user is not None
        if node in user.children_by_field_name("declarator"):
            return False
        match user.type:
            case "assignment_expression" | "call_expression" | "subscript_expression" | "template_function":
                return node != user.children[0]
            case "pointer_expression" | "field_expression":
                return _operator(user) in ("*", "->")
            case "init_declarator":
                return not _has_reference(user.children[0])
            case "argument_list" if user.parent is not None:
                callee = user.parent.children[0]
                return not _has_reference(callee) and self._take_references.isdisjoint(
                    names_in(text_of(callee))
                )
            case "return_statement":
                return not _returns_a_reference(user)
        return user.type != "update_expression" and not user.type.endswith("declarator")


def _enclosing(node: Node, kinds: set[str]) -> Node | None:
    outer = node.parent
    while outer is not None and outer.type not in kinds:
        outer = outer.parent
    return outer


def _returns_a_reference(statement: Node) -> bool:
    function = _enclosing(statement, {"function_definition", "lambda_expression"})
    declarator = function.child_by_field_name("declarator") if function else None
    return declarator is not None and declarator.type == "reference_declarator"
