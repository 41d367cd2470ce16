"""IR to Ascend C. Of the user's text, only names go in, and those reduced to plain identifiers."""

from __future__ import annotations

import math
import re
from typing import TypeAlias

from gpuasc.lang import ir
from gpuasc.spec.dtypes import BFLOAT16, FLOAT16, FLOAT32, INTEGERS, DType, bits, is_float

Site: TypeAlias = ir.Call | ir.Require | ir.While | ir.For  # the statements at which a core can stop
_Line: TypeAlias = tuple[str, Site | None]

# A kernel is too long for the host's optimiser past this many lines. A line at which a core can stop brings much
# of the runtime with it, and counts as several.
_MOST_OPTIMISED, _SITE_COST = 1200, 12

_ELEMENTS: dict[DType, str] = {
    **{dtype: f"{dtype}_t" for dtype in INTEGERS},
    FLOAT32: "float",
    FLOAT16: "half",
    BFLOAT16: "bfloat16_t",
    ir.BOOL: "bool",
}
# The same types with Python's arithmetic, from api/python.h.
_NUMBERS: dict[DType, str] = {
    **{dtype: f"{dtype.kind}{8 * dtype.itemsize}" for dtype in (*INTEGERS, FLOAT32, FLOAT16)},
    BFLOAT16: "bf16",
    ir.BOOL: "bool",
    ir.CONFIG: "u64",
}
_TAKEN = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl concept const consteval
    constexpr constinit const_cast continue co_await co_return co_yield decltype default delete do double
    dynamic_cast else enum explicit export extern false float for friend goto if inline int long mutable namespace
    new noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires
    return short signed sizeof static static_assert static_cast struct switch template this thread_local throw true
    try typedef typeid typename typeof union unsigned using virtual void volatile while xor xor_eq
    py gpuasc kernels half memcpy printf offsetof linux unix errno block_idx block_num stdin stdout stderr
"""
_RESERVED = {*_TAKEN.split(), *_NUMBERS.values()}


class _Names:
    """Gives each thing a distinct identifier, close to its Python name."""

    def __init__(self, outer: _Names | None = None) -> None:
        self._used: set[str] = set(outer._used if outer else _RESERVED)
        self._counts: dict[str, int] = {}
        self._given: dict[ir.Var, str] = {}

    def fresh(self, wanted: str) -> str:
        base = re.sub(r"[^A-Za-z0-9]+", "_", wanted).strip("_") or "t"
        if re.match(r"\d|asc_|.*_t$|.*[A-Z]", base):  # macros and the runtime's own names look like these
            base = f"v_{base}_"
        name = base
        while name in self._used:
            self._counts[base] = self._counts.get(base, 1) + 1
            name = f"{base}{self._counts[base]}"
        self._used.add(name)
        return name

    def __getitem__(self, variable: ir.Var) -> str:
        if variable not in self._given:
            self._given[variable] = self.fresh(variable.name)
        return self._given[variable]


def _type(kind: ir.Type) -> str:
    if isinstance(kind, ir.Pointer):
        return f"py::{kind.space.title()}<{_ELEMENTS[kind.element]}>"
    return _NUMBERS[kind]


def _literal(constant: ir.Const) -> str:
    if (symbol := constant.symbol) is not None:
        family = type(symbol).__name__
        return f"{family}::{symbol.name}" if family.startswith("asc_") else symbol.name
    if constant.type == ir.BOOL:
        return "true" if constant.value else "false"
    if not is_float(constant.type):
        number = int(constant.value)
        return (
            f"{number}u" if number >= 2**63 else f"(-{2**63 - 1} - 1)" if number == -(2**63) else str(number)
        )
    if math.isfinite(constant.value):
        return f"{FLOAT32.type(constant.value)!s}f"
    return f"py::from_bits<{_ELEMENTS[constant.type]}>({int(bits(constant.value)):#x})"


class _Writer:
    """One function."""

    def __init__(self, module: Source, function: ir.Function) -> None:
        self.module, self.function = module, function
        statements = list(ir.walk(function.body, helpers=False))
        self.helpers = {id(s): module.helper(s.function) for s in statements if isinstance(s, ir.Invoke)}
        self.names = _Names(module.names)
        targets = dict.fromkeys(filter(None, map(ir.target_of, statements)))
        self.locals = [variable for variable in targets if variable not in function.parameters]
        self.lines: list[_Line] = []
        for variable in sorted([*function.parameters, *self.locals], key=lambda variable: not variable.name):
            self.names[variable]  # the user's names have first pick

    def write(self, name: str, is_kernel: bool) -> list[_Line]:
        parameters, function = [], self.function
        for variable in function.parameters:
            own, kind = self.names[variable], variable.type
            if is_kernel:
                raw, pointer = self.names.fresh(f"{own}_arg"), isinstance(kind, ir.Pointer)
                element = _ELEMENTS[kind.element if isinstance(kind, ir.Pointer) else kind]
                parameters.append(f"__gm__ {element}* {raw}" if pointer else f"{element} {raw}")
                self.line(1, f"{_type(kind)} {own} = {f'py::bound({raw})' if pointer else raw};")
            else:
                parameters.append(f"{_type(kind)} {own}")
        for kind in dict.fromkeys(variable.type for variable in self.locals):
            self.line(1, f"{_type(kind)} {', '.join(self.names[v] for v in self.locals if v.type == kind)};")
        if self.lines:
            self.lines.append(("", None))
        self.block(1, function.body)
        result = "void" if function.result is None else _type(function.result)
        head = f"{'__global__ __vector__' if is_kernel else '__aicore__ inline'} {result} {name}"
        return [(f"{head}({', '.join(parameters)})", None), ("{", None), *self.lines, ("}", None), ("", None)]

    def line(self, depth: int, text: str, site: Site | None = None) -> None:
        self.lines.append(("    " * depth + text, site))

    def block(self, depth: int, body: list[ir.Stmt]) -> None:
        for statement in body:
            self.statement(depth, statement)

    def statement(self, depth: int, statement: ir.Stmt) -> None:
        target = ir.target_of(statement)
        result = f"{self.names[target]} = " if target else ""
        match statement:
            case ir.Assign(_, value):
                self.line(depth, f"{result}{self.text(value)};")
            case ir.Call(_, name, arguments):
                own = name in ("load", "store", "asc_get_store_atomic_config")
                typed = name == "asc_set_copy_pad_val"  # the one call whose argument's type is not implied
                given = self.typed(arguments[0], bare=True) if typed else self.list(arguments)
                self.line(depth, f"{result}{'py::' * own}{name}({given});", statement)
            case ir.Invoke(_, _, arguments):  # qualified, or a function of py:: could be chosen instead
                self.line(depth, f"{result}kernels::{self.helpers[id(statement)]}({self.list(arguments)});")
            case ir.Require(condition, rule):
                self.line(depth, f"py::require({self.text(condition)});  // {rule}", statement)
            case ir.Jump(kind, value):
                self.line(depth, f"{kind};" if value is None else f"{kind} {self.text(value)};")
            case ir.If(condition, then, otherwise):
                self.line(depth, f"if ({self.text(condition)}) {{")
                self.block(depth + 1, then)
                while len(otherwise) == 1 and isinstance(otherwise[0], ir.If):
                    self.line(depth, f"}} else if ({self.text(otherwise[0].condition)}) {{")
                    self.block(depth + 1, otherwise[0].then)
                    otherwise = otherwise[0].otherwise
                if otherwise:
                    self.line(depth, "} else {")
                    self.block(depth + 1, otherwise)
                self.line(depth, "}")
            case ir.While() | ir.For():
                self.line(depth, f"for ({self.loop_head(statement)}) {{", statement)
                self.block(depth + 1, statement.body)
                self.line(depth, "}")

    def loop_head(self, loop: ir.While | ir.For) -> str:
        name = self.names.fresh("loop")
        if isinstance(loop, ir.For):
            return f"py::Range {name}({self.list(loop.bounds)}); {name}.next({self.names[loop.target]});"
        parts = {True: (".base", ".at"), False: ("",)}
        words = [
            self.names[v] + part for v in loop.steering for part in parts[isinstance(v.type, ir.Pointer)]
        ]
        return f"py::While<{len(words)}> {name}(py::here());; {name}.again({', '.join(words)})"

    def list(self, expressions: tuple[ir.Expr, ...]) -> str:
        return ", ".join(map(self.text, expressions))

    def text(self, expression: ir.Expr) -> str:
        """For a place that converts to the right type by itself."""
        match expression:
            case ir.Const():
                return _literal(expression)
            case ir.Var():
                return self.names[expression]
            case ir.Ub(offset, count, kind):
                return f"py::ub<{_ELEMENTS[kind.element]}>({offset}, {count})"
        name, operands = expression.name, expression.operands
        if not operands:
            return f"asc_get_{name}()"
        if name == "cast":
            return f"py::cast<{_type(expression.type)}>({self.typed(operands[0], bare=True)})"
        if name == "view":
            return f"py::view<{_type(expression.type)}>({self.typed(operands[0], bare=True)})"
        if name == "select":
            return f"{self.typed(operands[0])} ? {self.typed(operands[1])} : {self.typed(operands[2])}"
        if name in ("neg", "~", "not"):
            return {"neg": "-", "not": "!"}.get(name, name) + self.typed(operands[0])
        first, *others = operands
        if name in ("abs", "min", "max", "//", "%"):
            function = {"//": "floor_div", "%": "mod"}.get(name, name)
            return f"py::{function}({', '.join([self.typed(first, bare=True), *map(self.text, others)])})"
        right = self.typed(others[0]) if _is_compound(others[0]) else self.text(others[0])
        return f"{self.typed(first)} {({'and': '&&', 'or': '||', 'offset': '+'}).get(name, name)} {right}"

    def typed(self, expression: ir.Expr, bare: bool = False) -> str:
        """The expression's text as an operand, with the exact C++ type, since that type picks the operation."""
        text = self.text(expression)
        plain = isinstance(expression, ir.Const) or (
            isinstance(expression, ir.Op) and not expression.operands
        )
        if (
            expression.type == ir.BOOL
            and isinstance(expression, ir.Op)
            and expression.name in ("&", "|", "^")
        ):
            return f"bool({text})"
        if plain and expression.type != ir.BOOL:
            return f"{_type(expression.type)}({text})"
        return f"({text})" if _is_compound(expression) and not bare else text


def _is_compound(expression: ir.Expr) -> bool:
    functions = ("cast", "view", "abs", "min", "max", "//", "%")
    return isinstance(expression, ir.Op) and bool(expression.operands) and expression.name not in functions


class Source:
    """A kernel as text, with the statement behind each line at which a core can stop."""

    def __init__(self, kernel: ir.Function, shares_helpers: bool = True) -> None:
        self.names, self._shares_helpers = _Names(), shares_helpers
        self._helpers: dict[object, str] = {}
        self._lines: list[_Line] = []
        name = self.names.fresh(kernel.name)
        body = _Writer(self, kernel).write(name, is_kernel=True)
        self._lines += [*body, ("}  // namespace kernels", None)]
        headers = ["c_api/asc_simd.h", "cuda_kernels/api/python.h"]
        if sum(_SITE_COST if site else 1 for _, site in self._lines) > _MOST_OPTIMISED:
            headers = ["cuda_kernels/api/python_long.h"]
        opening = [*(f'#include "{header}"' for header in headers), "", "namespace kernels {", ""]
        self._lines[:0] = [(line, None) for line in opening]
        self.entry = f"kernels::{name}"
        self.text = "".join(f"{line}\n" for line, _ in self._lines)
        self.sites = {number: site for number, (_, site) in enumerate(self._lines, 1) if site}

    def helper(self, function: ir.Function) -> str:
        """Write the helper, unless an earlier call needed the very same text, and return its name."""
        lines = _Writer(self, function).write("@", is_kernel=False)
        key = function.name, *((text, site and site.location) for text, site in lines)
        if key not in self._helpers or not self._shares_helpers:
            name = self._helpers[key] = self.names.fresh(function.name)
            self._lines += [(text.replace("@", name), site) for text, site in lines]
        return self._helpers[key]
