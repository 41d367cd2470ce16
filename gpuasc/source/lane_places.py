"""Has the lanes of a warp note where they are in the text, so that a GPU can tell which are active together.

"Active lanes" in cuda_kernels/engines/cuda/threads.h says how the notes are used. A position is an offset in the text.
"""

from __future__ import annotations

from tree_sitter import Node

from gpuasc.source.syntax import Edits, descendants, names_in, text_of
from gpuasc.source.volatile_reads import VolatileReads
from gpuasc.spec.calls import Effect, calls_that

NAME_NODES = {"identifier", "field_identifier", "operator_name"}
_STATEMENTS = {"expression_statement", "return_statement", "declaration", "if_statement", "switch_statement"}
# The nodes in which a statement can be put before another.
_LISTS = {"compound_statement", "case_statement", "labeled_statement"}
_NOTE = "::gpuasc::lane_at"


def last_name(node: Node) -> str:
    """That is f, for `f`, `a.f`, `A<T>::f<int>` and `*f(int)`."""
    while node.type not in NAME_NODES and node.named_children:
        fields = (node.child_by_field_name(field) for field in ("declarator", "name", "field"))
        node = next(filter(None, fields), node.named_children[-1])
    return text_of(node)


def note_places(functions: list[tuple[str, Node]], reads: VolatileReads | None, edits: Edits) -> None:
    """`functions` has the name and the body of each that is not constexpr. `reads` is None if nothing is volatile."""
    meeting = _names_that_meet(functions, reads)
    # An operator is called without its name, so any statement could lead to it.
    anywhere = any(name.startswith("operator") and name in meeting for name, _ in functions)
    for name, body in functions:
        if anywhere or name in meeting:
            _note_in_scope(body, meeting, reads, edits)


def _meets(body: Node, meeting: set[str], reads: VolatileReads | None) -> bool:
    return not meeting.isdisjoint(names_in(text_of(body))) or (reads is not None and reads.are_in(body))


def _names_that_meet(functions: list[tuple[str, Node]], reads: VolatileReads | None) -> set[str]:
    """The calls at which the lanes of a warp wait for each other, and the user's functions that lead to a meeting."""
    meeting = {
        "WarpLoop",
        *calls_that(Effect.WARP_CALL),
        *calls_that(Effect.THREAD_STEP),
        *calls_that(Effect.ATOMIC),
    }
    meeting |= {name for name, body in functions if _meets(body, meeting, reads)}
    used = [(name, names_in(text_of(body))) for name, body in functions]
    while more := {name for name, names in used if names & meeting} - meeting:
        meeting |= more
    return meeting


def _note_in_scope(body: Node, meeting: set[str], reads: VolatileReads | None, edits: Edits) -> None:
    """Statements get notes for the sake of loops, lambdas and operators. Calls by name and reads get their own."""
    edits.insert(body.start_byte + 1, " const ::gpuasc::WarpScope gpuasc_scope; ")
    pending = body.named_children[::-1]
    while pending:
        node = pending.pop()
        if node.type == "lambda_expression":
            inner = node.child_by_field_name("body")
            if inner and _meets(inner, meeting, reads):
                _note_in_scope(inner, meeting, reads, edits)
        elif node.type != "field_declaration_list":  # the functions of a local class are in `functions`
            if node.type in _STATEMENTS:
                _note_statement(node, edits)
            elif _is_meeting_call(node, meeting):
                _note_call(node, meeting, edits)
            if reads and (span := reads.span_of(node)):
                edits.insert(span[0], f" ::gpuasc::read_at({span[1] - 1}, ")
                edits.insert(span[1], ")")
            pending += node.named_children[::-1]


def _note_statement(statement: Node, edits: Edits) -> None:
    parent, note = statement.parent, f"{_NOTE}({statement.start_byte}); "
    assert parent is not None
    if parent.type in _LISTS:
        edits.insert(statement.start_byte, note)
    elif parent.type == "else_clause" or statement == parent.child_by_field_name("consequence"):
        edits.insert(statement.start_byte, f"{{ {note}")
        edits.insert(statement.end_byte, " }")


def _is_meeting_call(node: Node, meeting: set[str]) -> bool:
    return node.type == "call_expression" and last_name(node.children[0]) in meeting


def _note_call(call: Node, meeting: set[str], edits: Edits) -> None:
    """Has a lane note that it is at this call.

    The position is the call's end, which comes after the calls in its arguments.
    """
    position = call.end_byte - 1
    edits.insert(call.start_byte, f"({_NOTE}({position}), ")
    for argument in call.children[-1].named_children:
        inner = descendants(argument, {"call_expression"})
        if argument.type != "initializer_list" and any(_is_meeting_call(c, meeting) for c in inner):
            edits.insert(argument.start_byte, f"{_NOTE}({position}, ")
            edits.insert(argument.end_byte, ")")
    edits.insert(call.end_byte, ")")
