"""The declarations of a preprocessed source, and edits to its text that keep every line where it was."""

from __future__ import annotations

import bisect
import re
from collections.abc import Iterator
from dataclasses import dataclass

import tree_sitter
import tree_sitter_cpp
from tree_sitter import Node

from gpuasc.errors import CompileError
from gpuasc.source.preprocess import Preprocessed

MOST_NESTING = 256  # of brackets, which is clang's own limit
# The kinds of node that declare a variable, a parameter or a data member.
DECLARATIONS = {
    "declaration", "field_declaration", "parameter_declaration", "optional_parameter_declaration", "for_range_loop",
}  # fmt: skip

_OPAQUE = re.compile(
    r"""^\#.*
      | \b(?:u8|[uUL])?R"([^(\s]{0,16})\((?s:.*?)\)\1"
      | (?<!\\)"(?:[^"\\\n]|\\.)*"
      | (?P<number>\b\d[\w'.]*)
      | (?<!\\)'(?:[^'\\\n]|\\.)*'""",
    re.MULTILINE | re.VERBOSE,
)
_SPACES = ("gm", "ubuf", "local_mem", "cbuf", "ca", "cb", "cc", "fbuf", "ssbuf", "kfc_workspace")
_DEVICE = (
    "global",
    "aicore",
    "vector",
    "cube",
    "simd_vf",
    "simt_vf",
    "simd_callee",
    "simt_callee",
    "callee",
    "mix",
)
_OTHERS = ("host", "schedmode", "launch_bounds", "maxnreg", "extension", "inline", "forceinline")
_KEYWORD = re.compile(
    rf"\b__({'|'.join([*_SPACES, *_DEVICE, *_OTHERS])})__\b"
    r"(?:(?:(?<=__mix__)|(?<=__schedmode__)|(?<=__launch_bounds__)|(?<=__maxnreg__))\s*\(([^()]*(?:\([^()]*\)[^()]*)*)\))?"
)
# bisheng's other spelling of __aicore__. A type follows it, which tells it from an index: `row[aicore] = 1`.
_IN_BRACKETS = re.compile(r"\[\s*aicore\s*\](?=\s*(?!(?:and|or|xor|not_eq)\b)(?:[A-Za-z_]|::|~))")
ATTRIBUTE = re.compile(r"\b__attribute__\s*\(\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)\)")
_OPENING, _CLOSING = re.compile(r"(\boperator\s*)?<<\s*<"), re.compile(r"[()]|>\s*>\s*>(?=\s*\()")
_NAME = re.compile(r"(?:[A-Za-z_\x80-\xff]|\\[uU])(?:[\w\x80-\xff]|\\[uU])*", re.ASCII)
_KEPT_LINE = re.compile(r"#(?: \d|system|pragma pack)")


@dataclass(frozen=True)
class Keyword:
    name: str  # without its underscores
    arguments: str
    start: int
    end: int


@dataclass(frozen=True)
class LaunchSite:
    start: int  # of <<<
    configuration: str
    arguments: int  # just after >>>
    end: int  # just after the closing parenthesis


@dataclass(frozen=True)
class Item:
    """A declaration at namespace level or in a class."""

    whole: Node  # with its template header and linkage
    core: Node
    namespace: str  # 'a::b::'


def names_in(code: str) -> set[str]:
    return set(_NAME.findall(code))


def text_of(node: Node) -> str:
    """A node's text as the parser saw it, which is without the vendor's keywords."""
    return (node.text or b"").decode()


def renamed(text: str, names: re.Pattern[str]) -> str:
    """The text with an underscore after each identifier that matches, outside quotes and directives."""
    tokens = re.compile(
        f"{_OPAQUE.pattern}|(?P<name>{_NAME.pattern})", _OPAQUE.flags & ~re.UNICODE | re.ASCII
    )
    return tokens.sub(lambda m: m[0] + "_" if m["name"] and names.fullmatch(m[0]) else m[0], text)


def _spaces(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def hollowed(text: str) -> str:
    """The text at the same length, with blanks for its directives and for what is inside quotes."""

    def hollow(match: re.Match[str]) -> str:
        if match["number"]:
            return match[0].replace("'", "0")
        empty = {"#": "", "'": "0"}.get(match[0][0], '""')
        return empty + _spaces(match[0][len(empty) :])

    return _OPAQUE.sub(hollow, text)


class Syntax:
    def __init__(self, source: Preprocessed) -> None:
        self.source = source
        self.code = hollowed(source.text)
        self._refuse_deep_nesting()
        self.keywords = [Keyword(m[1], m[2] or "", *m.span()) for m in _KEYWORD.finditer(self.code)]
        self.keywords += [Keyword("aicore", "", *m.span()) for m in _IN_BRACKETS.finditer(self.code)]
        self.keywords.sort(key=lambda keyword: keyword.start)
        self._keyword_starts = [keyword.start for keyword in self.keywords]
        self.launches = list(self._find_launches())
        # The parser gets standard C++ of the same length, so that its offsets still hold.
        plain = Edits(self.code.replace("__typeof__", "decltype  "))
        for keyword in self.keywords:
            after_declarator = self.code[max(0, keyword.start - 80) : keyword.start].rstrip().endswith("]")
            silent = after_declarator or keyword.name == "extension"
            word = "" if silent else "const" if keyword.name in _SPACES else "inline"
            plain.replace(
                keyword.start, keyword.end, word + _spaces(self.code[keyword.start + len(word) : keyword.end])
            )
        for attribute in ATTRIBUTE.finditer(self.code):
            plain.blank(*attribute.span())
        for launch in self.launches:
            plain.blank(launch.start, launch.arguments)
        parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_cpp.language()))
        self.items = list(
            _items(parser.parse(re.sub(r"[\x80-\xff]", "_", plain.result()).encode()).root_node, "", self)
        )

    def _refuse_deep_nesting(self) -> None:
        depths = {"(": 0, "{": 0}
        for bracket in re.finditer(r"[(){}]", self.code):
            kind = "(" if bracket[0] in "()" else "{"
            depths[kind] = max(0, depths[kind] + (1 if bracket[0] == kind else -1))
            if depths[kind] > MOST_NESTING:
                raise self.error(f"brackets are nested more than {MOST_NESTING} deep", bracket.start())

    def _find_launches(self) -> Iterator[LaunchSite]:
        for opening in _OPENING.finditer(self.code):
            if opening[1]:
                continue
            depth, closing = 0, None
            for token in _CLOSING.finditer(self.code, opening.end()):
                depth += {"(": 1, ")": -1}.get(token[0], 0)
                if depth == 0 and closing is None and token[0][0] == ">":
                    closing = token
                elif depth < 0 or (depth == 0 and closing):
                    break
            else:
                depth = -1
            if closing is None or depth < 0 or ";" in self.code[opening.end() : closing.start()]:
                raise self.error(
                    "a launch is written kernel<<<blocks, ub_bytes, stream>>>(arguments)", opening.start()
                )
            configuration = re.sub(r"\n#.*|\n", " ", self.source.text[opening.end() : closing.start()])
            yield LaunchSite(opening.start(), configuration, closing.end(), token.end())

    def error(self, message: str, offset: int) -> CompileError:
        return CompileError(message, self.source.locate(offset))

    def text(self, node: Node) -> str:
        return " ".join(self.code[node.start_byte : node.end_byte].split())

    def keywords_in(self, start: int, end: int) -> list[Keyword]:
        return self.keywords[
            bisect.bisect_left(self._keyword_starts, start) : bisect.bisect_left(self._keyword_starts, end)
        ]

    def marks(self, item: Item) -> set[str]:
        """A function's keywords, with "constexpr" if it is, and "device" if it runs on a core."""
        body = item.core.child_by_field_name("body")
        end = body.start_byte if body else item.core.end_byte
        marks = {keyword.name for keyword in self.keywords_in(item.whole.start_byte, end)}
        if any(
            self.text(child) == "constexpr" for child in item.core.children if child.type == "type_qualifier"
        ):
            marks.add("constexpr")
        return marks | {"device"} if marks & set(_DEVICE) else marks

    def members(self, items: list[Item]) -> Iterator[Item]:
        """These items, and those in their classes."""
        for item in items:
            yield item
            if item.core.type != "function_definition":
                for body in descendants(item.core, {"field_declaration_list"}, enter_matches=False):
                    yield from self.members(list(_items(body, item.namespace, self)))

    def functions(self, items: list[Item]) -> Iterator[Item]:
        """The function definitions among these items and in their classes."""
        members = self.members(items)
        return (
            i for i in members if i.core.type == "function_definition" and i.core.child_by_field_name("body")
        )

    def function_name(self, item: Item) -> str:
        """A function's name without its class, namespaces and template arguments."""
        declarator = item.core.child_by_field_name("declarator")
        name = self.text(innermost(declarator)) if declarator else ""
        return name.rpartition("::")[2].partition("<")[0].strip()

    def declared_inside(self, node: Node) -> set[str]:
        """The names of the parameters, locals and data members within a node."""
        inner = (found for child in node.named_children for found in descendants(child, DECLARATIONS))
        return {
            self.text(innermost(d)) for found in inner for d in found.children_by_field_name("declarator")
        }


def _items(parent: Node, namespace: str, syntax: Syntax) -> Iterator[Item]:
    for whole in parent.named_children:
        core = whole
        while (
            core.type in ("template_declaration", "linkage_specification", "friend_declaration")
            and core.named_children
        ):
            core = core.named_children[-1]
        body = core.child_by_field_name("body") if core.type == "namespace_definition" else core
        if body is not None and body.type == "declaration_list":
            name = core.child_by_field_name("name")
            yield from _items(body, f"{namespace}{syntax.text(name)}::" if name else namespace, syntax)
        else:
            yield Item(whole, core, namespace)


def descendants(node: Node, types: set[str], *, enter_matches: bool = True) -> Iterator[Node]:
    pending = [node]
    while pending:
        current = pending.pop()
        if current.type in types:
            yield current
        if enter_matches or current.type not in types:
            pending += reversed(current.named_children)


def innermost(declarator: Node) -> Node:
    """The name that a declarator declares, or its abstract end if it has none."""
    while declarator.type.endswith("declarator"):
        wrapped = declarator.type in (
            "reference_declarator",
            "parenthesized_declarator",
            "variadic_declarator",
        )
        inner = (
            next(reversed(declarator.named_children), None)
            if wrapped
            else declarator.child_by_field_name("declarator")
        )
        if inner is None:
            break
        declarator = inner
    return declarator


class Edits:
    """Changes to a text, by offsets into the original. One that lies inside an earlier, wider one is dropped."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._edits: list[tuple[int, int, str]] = []

    def replace(self, start: int, end: int, new: str) -> None:
        self._edits.append((start, end, new))

    def insert(self, offset: int, new: str) -> None:
        self.replace(offset, offset, new)

    def blank(self, start: int, end: int, new: str = "") -> None:
        """Spaces in place of all but the line breaks and line markers."""
        old = self._text[start:end]
        blanked = "\n".join(line if _KEPT_LINE.match(line) else " " * len(line) for line in old.split("\n"))
        self.replace(start, end, new + blanked)

    def result(self) -> str:
        parts: list[str] = []
        done = 0
        for start, end, new in sorted(self._edits, key=lambda edit: (edit[0], edit[0] != edit[1], -edit[1])):
            if start >= done:
                parts += self._text[done:start], new
                done = end
        return "".join([*parts, self._text[done:]])
