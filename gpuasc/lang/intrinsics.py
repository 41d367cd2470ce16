"""Checking a call of an asc_* function against its forms, and compiling it."""

from __future__ import annotations

import inspect
from typing import Any

import numpy as np

from gpuasc.errors import either
from gpuasc.lang import ir, values
from gpuasc.lang.scope import Scope
from gpuasc.lang.values import ChipRefusal, Refusal, Static, Value
from gpuasc.lang.vocabulary import CHOICES, Form, Intrinsic
from gpuasc.spec.abi import UB_BLOCK
from gpuasc.spec.atomics import why_not_dma, why_not_scalar
from gpuasc.spec.calls import typed_setter
from gpuasc.spec.chips import CHIPS, GENERIC
from gpuasc.spec.dtypes import FLOAT32, INT64, DType, is_float


def named_dtype(value: Value) -> DType | None:
    """The element type that a value such as np.int32, "half" or float names."""
    if not isinstance(value, Static) or not isinstance(value.object, type | str | np.dtype):
        return None
    try:
        return FLOAT32 if value.object is float else np.dtype(value.object)
    except Exception:  # NumPy parses a string as Python, and asks a class for its attributes
        return None


def compile_intrinsic(
    scope: Scope, called: Intrinsic, args: list[Value], keywords: dict[str, Value]
) -> Value:
    name = called.name
    form, given = _choose_form(scope, called, args, keywords)
    if name == "ub":
        return _declare_ub(scope, given["count"], _element_type(given["dtype"]))
    if "dtype" in given:
        dtype = _element_type(given["dtype"])
        if reason := why_not_dma(dtype):
            raise ChipRefusal(reason)
        return scope.call(typed_setter(name, dtype), (), None)
    if name in ("asc_get_block_idx", "asc_get_block_num"):
        return ir.Op(name.removeprefix("asc_get_"), (), INT64)
    arguments: list[ir.Expr] = []
    for parameter, kind in form.parameters.items():
        if len(arguments) == 1 and name.startswith("asc_atomic_"):
            _check_element(scope, name, ir.pointer_of(arguments[0]).element)
        value = given[parameter]
        if kind == "Element" and name.endswith(("_and", "_or", "_xor")) and (values.literal(value) or 0) < 0:
            value = values.cast(value, ir.pointer_of(arguments[0]).element)  # a mask such as ~8
        arguments.append(_argument(f"{parameter} of {name}", kind, value, arguments))
    if name.startswith("asc_atomic_") or name in ("asc_load_dev", "asc_store_dev"):
        element = ir.pointer_of(arguments[0]).element
        _check_element(scope, name, element)
        return scope.call(name, tuple(arguments), None if name == "asc_store_dev" else element)
    if name.startswith("asc_copy_") and "align" in name:
        _check_aligned_copy(scope, name, *(ir.pointer_of(end).element for end in arguments[:2]))
    if "tpipe" in given and values.literal(given["pipe"]) == values.literal(given["tpipe"]):
        raise Refusal(f"{name} needs two different pipes; within one, use asc_sync_pipe")
    return scope.call(name, tuple(arguments), ir.CONFIG if name == "asc_get_store_atomic_config" else None)


def _choose_form(
    scope: Scope, called: Intrinsic, args: list[Value], keywords: dict[str, Value]
) -> tuple[Form, dict[str, Value]]:
    chip = scope.unit.chip.name
    forms = [form for form in called.forms if chip in form.chips]
    if not forms:
        able = either(name for name in CHIPS if any(name in form.chips for form in called.forms))
        raise ChipRefusal(f"{called.name} is unsupported on arch {chip}; it needs {able}")
    for form in forms:
        parameters = [inspect.Parameter(p, inspect.Parameter.POSITIONAL_OR_KEYWORD) for p in form.parameters]
        try:
            return form, dict(inspect.Signature(parameters).bind(*args, **keywords).arguments)
        except TypeError:
            continue
    signatures = either(f"({', '.join(form.parameters)})" for form in forms)
    raise Refusal(f"on arch {chip}, {called.name} takes {signatures}")


def _argument(role: str, kind: str, value: Value, earlier: list[ir.Expr]) -> ir.Expr:
    if kind in ("GM", "UB"):
        if isinstance(value, Static) or not isinstance(value.type, ir.Pointer) or value.type.space != kind:
            hint = "; write p + i, not p[i]" if not values.is_pointer(value) else ""
            raise Refusal(f"{role} must be a pointer into {kind}, not {values.describe(value)}{hint}")
        return value
    if kind == "Element":
        return values.convert(value, ir.pointer_of(earlier[0]).element)
    if kind == "Number":
        if isinstance(value, Static) and values.literal(value) != 0:
            raise Refusal(f"{role} needs the type of the copied elements; write it as np.float16(1), say")
        return values.convert(value, values.number_type(value))
    if kind in CHOICES:
        choice: Any = next((c for c in CHOICES[kind] if c == values.literal(value)), None)
        if choice is None:
            raise Refusal(f"{role} must be the constant {either(c.name for c in CHOICES[kind])}")
        return ir.Const(np.int64(choice), INT64, choice)
    return values.integer(value, role)


def _check_element(scope: Scope, name: str, element: DType) -> None:
    chip = scope.unit.chip
    if name.startswith("asc_atomic_"):
        if reason := why_not_scalar(chip, name.removeprefix("asc_atomic_"), element):
            raise ChipRefusal(reason)
    elif is_float(element) and chip is not GENERIC:
        raise ChipRefusal(f"on arch {chip.name}, {name} takes integers only, not {element}")


def _check_aligned_copy(scope: Scope, name: str, to: DType, source: DType) -> None:
    if to != source:
        raise Refusal(f"{name} needs two pointers of one type, not {to} and {source}")
    chip = scope.unit.chip
    if to.itemsize == 8 and not any(direction in name for direction in chip.aligned_copies_of_64_bits):
        raise ChipRefusal(f"on arch {chip.name}, {name} does not take {to}; use the plain copy")


def _element_type(value: Value) -> DType:
    dtype = named_dtype(value)
    if dtype is None or dtype not in values.NUMBERS[1:]:
        given = values.describe(value) if dtype is None else dtype
        raise Refusal(f"the type must be {either(values.NUMBERS[1:])}, not {given}")
    return dtype


def ub_bytes(arrays: list[ir.Ub]) -> int:
    end = arrays[-1].offset + arrays[-1].count * arrays[-1].type.element.itemsize if arrays else 0
    return -(-end // UB_BLOCK) * UB_BLOCK


def _declare_ub(scope: Scope, count: Value, dtype: DType) -> ir.Ub:
    number = count.value.item() if isinstance(count, ir.Const) else values.literal(count)
    if not isinstance(number, int) or not 0 < number < 2**63:
        raise Refusal(
            "the size of a UB array must be a positive constant, and an argument of the kernel is not one"
        )
    arrays, chip = scope.unit.ub, scope.unit.chip
    arrays.append(ir.Ub(ub_bytes(arrays), number, ir.Pointer(dtype, "UB"), scope.location))
    if ub_bytes(arrays) > chip.ub_bytes:
        raise Refusal(
            f"this brings the UB to {ub_bytes(arrays):,} bytes, and {chip.name} has {chip.ub_bytes:,}"
        )
    return arrays[-1]
