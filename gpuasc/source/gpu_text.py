"""What only a GPU needs to know of device code: where it may recurse, whether its cores need fences, whether
its threads may wait, and which atomic copies it may make.

The answers come from the text. A wrong yes only costs time, so every doubt counts as a yes.
"""

from __future__ import annotations

import dataclasses
import graphlib
import re
from collections import defaultdict
from collections.abc import Iterator

import tree_sitter
import tree_sitter_cpp
from tree_sitter import Node

from gpuasc.backends.code import Code
from gpuasc.source.lane_places import NAME_NODES, last_name, note_places
from gpuasc.source.syntax import Edits, descendants, hollowed, names_in, text_of
from gpuasc.source.volatile_reads import VolatileReads
from gpuasc.spec.calls import Effect, calls_that, effects_of, possible_modes
from gpuasc.spec.ops import dma_mode

_GUARD = " ::gpuasc::recursive_call(::gpuasc::here()); "
_LOOPS = {"while_statement", "do_statement", "for_statement"}
_TYPES = {
    "float": "float32", "half": "float16", "bfloat16_t": "bfloat16", "int8_t": "int8", "int16_t": "int16",
    "int32_t": "int32",
}  # fmt: skip
_TYPED_SETTER = re.compile(rf"\bSetAtomic(Add|Max|Min)\s*<\s*({'|'.join(_TYPES)})\s*>")


def _only_counts(loop: Node) -> bool:
    """Whether it is a `do ... while (0)`, or a `for` that steps up to a bound and has no other way out."""
    condition = loop.child_by_field_name("condition")
    if condition is None:
        return False
    if loop.type != "for_statement":
        return text_of(condition).strip("() ") in ("0", "false")
    comparison = condition.child_by_field_name("operator")
    return (
        comparison is not None
        and comparison.type in ("<", "<=", ">", ">=")
        and loop.child_by_field_name("update") is not None
        and not any(descendants(loop, {"break_statement", "return_statement"}))
    )


def _count_rounds_locally(body: Node, edits: Edits) -> None:
    """A thread counts the rounds of its loops, to look at the time now and then. A local does that in a register."""
    inner = descendants(
        body, {"call_expression", "lambda_expression", "field_declaration_list"}, enter_matches=False
    )
    calls = [
        node
        for node in inner
        if node.type == "call_expression" and last_name(node.children[0]) == "loop_round"
    ]
    if calls:
        edits.insert(body.start_byte + 1, " uint32_t gpuasc_rounds = 0; ")
    for call in calls:
        edits.insert(call.end_byte - 1, ", gpuasc_rounds")


class GpuText:
    def __init__(self, text: str) -> None:
        self._text = text
        # One byte for each character keeps the parser's offsets the same as those of the text.
        plain = hollowed(text).encode("ascii", "replace")
        self._root = (
            tree_sitter.Parser(tree_sitter.Language(tree_sitter_cpp.language())).parse(plain).root_node
        )
        self._code = plain.decode()
        self._names = names_in(self._code)
        self._functions = list(self._find_functions())
        self._recursive = self._recursive_bodies()

    @property
    def may_recurse(self) -> bool:
        return bool(self._recursive)

    def guarded(self) -> str:
        """The text, in which a function that may call itself first lets the engine look at the stack.

        If it has warp calls, its lanes also note their places.
        """
        edits = Edits(self._text)
        for body in self._recursive:
            edits.insert(body.start_byte + 1, _GUARD)
        if "#define GPUASC_THREADS 1\n" in self._text:
            for _, body in self._functions:
                _count_rounds_locally(body, edits)
        if "#define GPUASC_WARPS 1\n" in self._text:
            reads = VolatileReads(self._root) if "volatile" in self._names else None
            note_places(self._functions, reads, edits)
        return edits.result()

    def _find_functions(self) -> Iterator[tuple[str, Node]]:
        """The name and the body of each that can call the engine."""
        for function in descendants(self._root, {"function_definition"}):
            declarator, body = (
                function.child_by_field_name("declarator"),
                function.child_by_field_name("body"),
            )
            if declarator is None or body is None or body.type != "compound_statement":
                continue
            if "constexpr" in names_in(self._text[function.start_byte : body.start_byte]):
                continue
            yield last_name(declarator), body

    def _recursive_bodies(self) -> list[Node]:
        """The functions on a cycle of calls. Overloads count as one, since they go by name."""
        bodies: defaultdict[str, list[Node]] = defaultdict(list)
        callees: defaultdict[str, set[str]] = defaultdict(set)
        for name, body in self._functions:
            bodies[name].append(body)
            for call in descendants(body, {"call_expression"}):
                callees[name].add(last_name(call.children[0]))
        found: list[Node] = []
        while True:  # one guard on each cycle is enough
            try:
                graphlib.TopologicalSorter(callees).prepare()
                return found
            except graphlib.CycleError as error:
                name = error.args[1][0]
                found += bodies[name]
                del callees[name]

    def modes(self) -> int:
        """Bit n is set if the DMA mode register can hold n. Each mode adds a copy loop to the build."""
        typed = {dma_mode(op.lower(), _TYPES[name]) for op, name in _TYPED_SETTER.findall(self._code)}
        return sum(1 << mode for mode in typed) | possible_modes(names_in(_TYPED_SETTER.sub(" ", self._code)))

    def communicates(self) -> bool:
        """Whether a core could learn of another's progress, so that the order of their accesses could show."""
        effects = effects_of(*self._names)
        if effects & (Effect.COMMUNICATES | Effect.WAITS) or self._uses_an_atomics_result():
            return True
        return Effect.READS_GM in effects and self._has_open_loop()

    def threads_poll(self) -> bool:
        """Whether a SIMT thread could see what the scalar code does after it has started the thread."""
        fresh_reads = calls_that(Effect.FRESH) - calls_that(Effect.ATOMIC)
        return bool(self._names & fresh_reads) or self._uses_an_atomics_result()

    def _has_open_loop(self) -> bool:
        loops = descendants(self._root, _LOOPS)
        return "goto" in self._names or self._root.has_error or not all(map(_only_counts, loops))

    def _uses_an_atomics_result(self) -> bool:
        atomics = calls_that(Effect.ATOMIC)
        mentions = sum(text_of(name) in atomics for name in descendants(self._root, NAME_NODES))
        statements = (node.children[0] for node in descendants(self._root, {"expression_statement"}))
        calls = (node for node in statements if node.type == "call_expression")
        return mentions != sum(last_name(call.children[0]) in atomics for call in calls)


def for_gpu(code: Code) -> Code:
    text = GpuText(f"{code.text};")  # with the semicolon, the GPUASC_ENTRY at its end parses
    loops = code.loops or text.may_recurse
    return dataclasses.replace(
        code,
        text=text.guarded(),
        modes=text.modes(),
        loops=loops,
        communicates=text.communicates(),
        threads_poll=code.has_threads and text.threads_poll(),
    )
