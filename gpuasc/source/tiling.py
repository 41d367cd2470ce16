"""What the vendor's operator build adds to a source: its tiling key, its tiling structs and its DTYPE macros.

The macros of api/cpp/macros.h leave calls of `gpuasc_key_is` and `gpuasc_register` in the preprocessed text.
"""

from __future__ import annotations

import ast
import dataclasses
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from gpuasc.errors import UsageError, either
from gpuasc.source.preprocess import Preprocessed
from gpuasc.source.syntax import Edits, hollowed

if TYPE_CHECKING:
    from gpuasc.spec.dtypes import DType

KEY = "TILING_KEY_VAR"

# NumPy's name: that in C++, and the value of ORIG_DTYPE_*.
TYPES = {
    "float32": ("float", "DT_FLOAT"),
    "float16": ("half", "DT_FLOAT16"),
    "bfloat16": ("bfloat16_t", "DT_BF16"),
    "float64": ("double", "DT_DOUBLE"),
    "bool": ("bool", "DT_BOOL"),
    **{f"{u}int{n}": (f"{u}int{n}_t", f"DT_{u.upper()}INT{n}") for u in ("", "u") for n in (8, 16, 32, 64)},
}

_ARGUMENTS = r"\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)"
_KEY_TEST = re.compile(rf"\bgpuasc_key_is\s*{_ARGUMENTS}")
_BRANCH = re.compile(r"\bif\s*(?:constexpr\s*)?(\([\s(]*gpuasc_key_is[^{};]{0,4096}\))\s*\{")
_ELSE = re.compile(r"\}\s*else\b\s*")
_REGISTRATION = re.compile(r'\bgpuasc_register\s*\(\s*(""\s*),([^;]{0,4096})\)\s*;')
_ARITHMETIC = (
    ast.Expression, ast.Constant, ast.BoolOp, ast.boolop, ast.Compare, ast.cmpop, ast.UnaryOp, ast.unaryop,
    ast.BinOp, ast.Add, ast.Sub, ast.Mult,
)  # fmt: skip


class Structs(NamedTuple):
    default: str  # the name of the one that GET_TILING_DATA reads
    text: str
    dtypes: Mapping[str, DType]  # by name
    # Further definitions by name, each after those that it uses. A source's own struct of the same name wins.
    fallbacks: Mapping[str, str] = {}

    def definitions_for(self, code: str) -> str:
        left_out = set(re.findall(r"\b(?:struct|class)\s+(?:alignas\(\w+\)\s*)?(\w+)\s*[:{]", code))
        texts = [self.text]
        for name, text in self.fallbacks.items():
            if left_out.isdisjoint(re.findall(r"(\w+) [{\w]", text)):  # its own name, and its members' types
                texts.append(text)
            else:
                left_out.add(name)
        return " ".join(texts)


class NoSuchKey(UsageError):
    """The kernel has no branch for the tiling key."""


class _Branch(NamedTuple):
    start: int
    end: int
    dead: bool
    is_else: bool


def value_of(expression: str) -> int | None:
    """The value of a C expression in integer literals, or None if it is more than that."""
    text = re.sub(r"(?<=[\da-fA-F])[uUlL]+\b", "", " ".join(expression.split()))
    text = re.sub(r"\b0+(?=\d)", "0o", text).replace("&&", " and ").replace("||", " or ")
    try:
        tree = ast.parse(text, mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    for node in ast.walk(tree):
        if not isinstance(node, _ARITHMETIC) or not isinstance(getattr(node, "value", 0), int):
            return None
    try:
        return int(eval(compile(tree, "<key>", "eval"), {}))
    except (TypeError, RecursionError):
        return None


def with_original_types(defines: Mapping[str, object]) -> dict[str, object]:
    codes = dict(TYPES.values(), int="DT_INT32", float32_t="DT_FLOAT", float16_t="DT_FLOAT16")
    originals = {
        f"ORIG_{name}": codes[str(value)]
        for name, value in defines.items()
        if str(name).startswith("DTYPE_") and str(value) in codes
    }
    return {**originals, **defines}


def keys_of(code: str) -> list[int | None]:
    """Every key that the text tests for. None stands for one that only the compiler can work out."""
    tests = _KEY_TEST.finditer(code)
    return list(dict.fromkeys(value_of(key) for test in tests for key in test[1].split(",")[1:]))


def _block_end(code: str, start: int) -> int:
    """The position of the brace that closes the block which opened just before `start`."""
    depth = 1
    for brace in re.compile("[{}]").finditer(code, start):
        if (depth := depth + (1 if brace[0] == "{" else -1)) == 0:
            return brace.start()
    return start


def _branches(code: str, key: int) -> Iterator[_Branch]:
    """The blocks of each `if` that tests the key, and of the `else` that ends a chain of them."""

    def outcome(test: re.Match[str]) -> str:
        return "unknown" if None in keys_of(test[0]) else str(int(key in keys_of(test[0])))

    passed_over = set()  # where an `else` begins, after a branch that is taken
    for branch in _BRANCH.finditer(code):
        holds, end = value_of(_KEY_TEST.sub(outcome, branch[1])), _block_end(code, branch.end())
        yield _Branch(branch.end(), end, holds == 0, False)
        if rest := _ELSE.match(code, end):
            if holds or branch.start() in passed_over:
                passed_over.add(rest.end())
            if code.startswith("{", rest.end()):
                start = rest.end() + 1
                yield _Branch(start, _block_end(code, start), rest.end() in passed_over, True)


def specialised(source: Preprocessed, key: int | None, structs: Structs | None) -> Preprocessed:
    """The source with the generated structs, and without the branches of other keys, which may use what we lack."""
    if not structs and "gpuasc_" not in source.text:
        return source
    code, edits = hollowed(source.text), Edits(source.text)
    if key is not None:
        keys, branches = keys_of(code), list(_branches(code, key))
        takes_any = re.search(r"![\s(]*gpuasc_key_is", code) or any(
            b.is_else and re.sub(r"\breturn\b|[;\s]", "", code[b.start : b.end]) for b in branches
        )
        if keys and None not in keys and key not in keys and not takes_any:
            raise NoSuchKey(
                f"{source.files[0]} has no branch for tiling key {key}; use {either(map(str, keys))}"
            )
        for branch in branches:
            if branch.dead:
                edits.blank(branch.start, branch.end)
    registered = []
    for call in _REGISTRATION.finditer(code):
        edits.blank(*call.span())
        condition = source.text[slice(*call.span(1))].split('"')[1]
        if value_of(condition.replace(KEY, str(key))):
            registered.append((call.start(), " ".join(call[2].split())))
    for use in re.finditer(r"\bgpuasc_tiling\b", code):
        earlier = [name for offset, name in registered if offset < use.start()]
        if names := earlier or [name for _, name in registered] or ([structs.default] if structs else []):
            edits.replace(*use.span(), names[-1])
    edited = dataclasses.replace(source, text=edits.result())
    return edited.with_prelude("<tiling>", structs.definitions_for(code)) if structs else edited
