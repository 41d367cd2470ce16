"""Tensors written as text, such as `int32[m]:0..n`, and the arithmetic on sizes that such a text may hold."""

from __future__ import annotations

import ast
import math
import operator
import re
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np

from gpuasc.errors import UsageError, either
from gpuasc.spec.dtypes import LIMITS, STORABLE, Array, DType, is_float

Sizes: TypeAlias = Mapping[str, int]

MOST_BYTES = 1 << 30  # in one tensor
_MOST_CHARACTERS = 500
_TYPES: dict[str, DType] = {dtype.name: dtype for dtype in (*STORABLE, np.dtype(bool))}
# What C++ and the frameworks call the float types. They are hints only, since NumPy's `float` is float64.
_OTHER_NAMES = {
    "float": "float32",
    "fp32": "float32",
    "half": "float16",
    "fp16": "float16",
    "bf16": "bfloat16",
}
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
_TENSOR = re.compile(r"\s*(?P<dtype>\w+)\s*\[(?P<shape>[^\]]*)\]\s*(?::(?P<values>.+))?", re.DOTALL)


def evaluate(text: str, sizes: Sizes) -> Any:
    """The number or the list that `text` stands for. Only arithmetic is run."""

    def value(node: ast.AST) -> Any:
        match node:
            case ast.Constant(int() | float() as number):
                return number
            case ast.Name(name) if name in sizes:
                return sizes[name]
            case ast.Name(name):
                raise UsageError(f"the size {name} has no value; give it one, as in --size {name}=1..1000")
            case ast.UnaryOp(ast.USub(), operand):
                return -value(operand)
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](value(left), value(right))
        raise SyntaxError

    def nested(node: ast.AST) -> Any:
        return list(map(nested, node.elts)) if isinstance(node, ast.List | ast.Tuple) else value(node)

    if len(text) > _MOST_CHARACTERS:
        raise UsageError(f"an expression can have at most {_MOST_CHARACTERS} characters")
    try:
        return nested(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, ValueError, RecursionError):
        raise UsageError(
            f"{text!r} is not arithmetic; use numbers, sizes, brackets and + - * / // %"
        ) from None
    except ArithmeticError as error:
        raise UsageError(f"{text!r} fails at {sizes_text(sizes)}: {error}") from None


def sizes_text(sizes: Sizes) -> str:
    return ", ".join(f"{name}={value}" for name, value in sizes.items()) or "the given sizes"


@dataclass(frozen=True)
class Recipe:
    """A tensor at one size. Planning needs only its shape and type, so its values are made when they are asked for."""

    dtype: DType
    shape: tuple[int, ...]
    # Empty for the default values, one number for a constant, or the two ends of a half-open range.
    values: tuple[float, ...]

    @classmethod
    def parse(cls, text: str, sizes: Sizes) -> Recipe:
        parts = _TENSOR.fullmatch(text)
        if parts is None:
            if text.lower().endswith(".bin"):
                raise UsageError(
                    "a .bin file has no type or shape; save the array as FILE.npy with numpy.save"
                )
            raise UsageError(
                "write a tensor as DTYPE[SHAPE], DTYPE[SHAPE]:LOW..HIGH or FILE.npy, as in float32[n,64]"
            )
        if parts["dtype"] not in _TYPES:
            plain = parts["dtype"].lower().removeprefix("dt_").removesuffix("_t")
            meant = _OTHER_NAMES.get(plain, plain)
            choice = meant if meant in _TYPES else either(_TYPES)
            raise UsageError(f"there is no type {parts['dtype']}; use {choice}")
        dtype, shape = _TYPES[parts["dtype"]], evaluate(f"[{parts['shape']}]", sizes)
        if not all(type(length) is int and length >= 0 for length in shape):
            hint = ", so divide with //" if re.search(r"(?<!/)/(?!/)", parts["shape"]) else ""
            raise UsageError(
                f"the shape is {shape} at {sizes_text(sizes)}; lengths are integers from 0 up{hint}"
            )
        if math.prod(filter(None, shape)) * dtype.itemsize > MOST_BYTES:
            raise UsageError(f"at {sizes_text(sizes)} it is over the limit of {MOST_BYTES >> 30} GiB")
        ends = parts["values"].split("..", 1) if parts["values"] else []
        recipe = cls(dtype, tuple(shape), tuple(evaluate(end, sizes) for end in ends))
        recipe._check_values(sizes)
        return recipe

    def _check_values(self, sizes: Sizes) -> None:
        if not self.values or not math.prod(self.shape):
            return
        low, high = self.values[0], self.values[-1]
        if is_float(self.dtype):
            most = float(ml_dtypes.finfo(self.dtype).max)
            fits = all(not isinstance(end, list) and abs(end) <= most for end in self.values)
        else:
            least, most = LIMITS.get(self.dtype, (0, 1))
            is_range = len(self.values) == 2
            fits = (
                all(isinstance(end, int) for end in self.values) and least <= low and high - is_range <= most
            )
        shown = "..".join(map(str, self.values))
        if not fits:
            raise UsageError(f"{self.dtype} cannot hold {shown}, its values at {sizes_text(sizes)}")
        if len(self.values) == 2 and low >= high:
            raise UsageError(f"the range {shown} is empty at {sizes_text(sizes)}; its upper end is left out")

    def blank(self) -> Array:
        """An array of the right shape and type that takes no memory."""
        return np.broadcast_to(np.zeros((), self.dtype), self.shape)

    def make(self, name: str, seed: int) -> Array:
        """The same name and seed give the same values, whatever other tensors there are."""
        if len(self.values) == 1 or not math.prod(self.shape):
            return np.full(self.shape, self.values[0] if math.prod(self.shape) else 0, self.dtype)
        rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
        if not is_float(self.dtype):
            low, high = map(int, self.values or (0, 2))
            return np.asarray(rng.integers(low, high, self.shape, self.dtype))
        start, end = self.values or (-1, 1)
        fractions = rng.random(self.shape)
        values = np.asarray(start * (1 - fractions) + end * fractions).astype(self.dtype)
        values[values >= end] = start  # rounding to a narrow type can reach the end that is left out
        return values
