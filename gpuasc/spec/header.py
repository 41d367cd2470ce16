"""The tables of this folder as C++ headers, which every build is given. `python -m gpuasc.spec.header` prints them.

Each struct comes with assertions of its layout, so a compiler that disagrees with Python stops the build.
"""

from __future__ import annotations

import dataclasses
import enum
import functools
from collections.abc import Iterable, Iterator
from types import ModuleType

from gpuasc.spec import abi, events, shadow, threads
from gpuasc.spec.chips import CHIPS
from gpuasc.spec.faults import FAULTS
from gpuasc.spec.layouts import Struct
from gpuasc.spec.ops import CPP_NAMES, DMA_OPS, DMA_TYPES, ELEMENT_TYPES, OPS, SCALAR_ATOMICS
from gpuasc.spec.vector_types import VectorTypes


def _enum(declaration: str, members: type[enum.IntEnum] | Iterable[str]) -> str:
    """Names without values are numbered from 0."""
    listed = (f"{m.name.lower()} = {m.value}" if isinstance(m, enum.IntEnum) else m for m in members)
    return f"{declaration} {{ {', '.join(listed)} }};"


def _struct(struct: Struct) -> Iterator[str]:
    yield f"struct {struct.name} {{"
    for field in struct.fields:
        yield f"    {field.type} {field.name}{''.join(f'[{length}]' for length in field.shape)};"
    yield "};"
    differs = f'"Python lays {struct.name} out differently"'
    yield f"static_assert(sizeof({struct.name}) == {struct.size}, {differs});"
    yield "#ifndef __CUDACC_RTC__"  # which has no offsetof
    for field in struct.fields:
        yield f"static_assert(offsetof({struct.name}, {field.name}) == {field.offset}, {differs});"
    yield "#endif"


def _structs(module: ModuleType) -> Iterator[str]:
    for value in vars(module).values():
        if isinstance(value, Struct):
            yield from _struct(value)


def _abi() -> Iterator[str]:
    yield '#include "cuda_kernels/core/types.h"'
    yield "namespace gpuasc {"
    for name, value in vars(abi).items():
        if name.isupper() and isinstance(value, int):
            yield f"constexpr int64_t {name.lower()} = {value};"
    yield _enum("enum class Fault : uint32_t", FAULTS)
    yield _enum("enum class Kind : uint8_t", events.Kind)
    yield _enum("enum class ThreadSync", events.ThreadSync)
    yield _enum("enum class Notice", events.Notice)
    yield _enum("enum class Setting", events.Setting)
    yield _enum("enum Flag : uint8_t", events.Flag)
    yield _enum("enum ReportState : uint32_t", abi.ReportState)
    yield _enum("enum class Schedule : uint64_t", abi.Schedule)
    yield _enum("enum class Ending : uint64_t", abi.Ending)
    yield _enum("enum class Request : uint64_t", abi.Request)
    yield from _structs(abi)
    yield "}"


def _shadow() -> Iterator[str]:
    yield '#include "gpuasc/spec/abi.h"'
    yield "namespace gpuasc {"
    yield f"constexpr int scalar_atomics = {shadow.SCALAR_ATOMICS};"
    yield _enum("enum class StepKind : uint32_t", shadow.StepKind)
    yield _enum("enum class Sight : uint32_t", shadow.Sight)
    yield from _structs(shadow)
    yield "}"


def _threads() -> Iterator[str]:
    yield '#include "gpuasc/spec/abi.h"'
    yield "namespace gpuasc {"
    for name in ("AGENT_BITS", "FIRST_PIPE_AGENT", "MOST_CLASHES"):
        yield f"constexpr uint32_t {name.lower()} = {getattr(threads, name)};"
    yield f"constexpr int64_t flag_keys = {events.FLAG_KEYS};"
    yield _enum("enum class Act : uint8_t", threads.Act)
    yield _enum("enum class Trouble : uint8_t", threads.Trouble)
    yield _enum("enum Mark : uint8_t", threads.Mark)
    yield _enum("enum Habit : uint8_t", threads.Habit)
    yield from _structs(threads)
    yield "}"


def _ops() -> Iterator[str]:
    """The lists call X(name, op, T) for every scalar atomic, and X(name, op, T, saturate) for every atomic copy."""
    yield '#include "cuda_kernels/core/types.h"'
    yield "namespace gpuasc {"
    yield _enum("enum class Op", (CPP_NAMES[op] for op in OPS))
    yield "template <class T> constexpr uint8_t type_code = 0;"
    codes = dict(ELEMENT_TYPES.values())
    for cpp, code in {
        **codes,
        "long long": codes["int64_t"],
        "unsigned long long": codes["uint64_t"],
    }.items():
        yield f"template <> inline constexpr uint8_t type_code<{cpp}> = {code:#x};"
    yield "template <class T> constexpr int dma_type_code = 0;"
    for code, name in enumerate(DMA_TYPES, 1):
        yield f"template <> inline constexpr int dma_type_code<{ELEMENT_TYPES[name].cpp}> = {code};"
    yield "}"
    yield "#define GPUASC_SCALAR_ATOMICS(X) " + " ".join(
        f"X({op.cpp}_{name}, {op.cpp}, {ELEMENT_TYPES[name].cpp})"
        for op in SCALAR_ATOMICS
        for name in op.types
    )
    copies = [
        f"X({op}_{name}, {op}, {ELEMENT_TYPES[name].cpp}, false)" for op in DMA_OPS for name in DMA_TYPES
    ]
    copies += [f"X({op}_float16_sat, {op}, half, true)" for op in DMA_OPS]
    yield f"#define GPUASC_ATOMIC_COPIES(X) {' '.join(copies)}"
    yield "#define GPUASC_ONE_OPERAND_ATOMICS(X) " + " ".join(
        f"X(asc_atomic_{op.name}, {op.cpp})" for op in SCALAR_ATOMICS if op.name != "cas"
    )


def _vector_types(types: VectorTypes) -> Iterator[str]:
    """The lists call X(operation, codes...) and X(source's code, codes...), with the codes of the types it can have."""

    def codes(names: str) -> str:
        return "".join(f", {ELEMENT_TYPES[name].code}" for name in names.split())

    operations, reductions = (
        [f"X({name}{codes(taken)})" for names, taken in rows for name in names.split()]
        for rows in (types.operations, types.reductions)
    )
    casts = [
        f"X({ELEMENT_TYPES[name].code}{codes(to)})" for names, to in types.casts for name in names.split()
    ]
    yield f"#define GPUASC_CHIP_VECTOR_TYPES(X) {' '.join(operations)}"
    yield f"#define GPUASC_CHIP_REDUCTIONS(X) {' '.join(reductions)}"
    yield f"#define GPUASC_CHIP_CASTS(X) {' '.join(casts)}"


def _chip() -> Iterator[str]:
    for chip in CHIPS.values():
        yield f"#if GPUASC_CHIP == {chip.number}"
        yield f'#define GPUASC_CHIP_NAME "{chip.name}"'
        for column, value in dataclasses.asdict(chip).items():
            if isinstance(value, int):
                yield f"#define GPUASC_CHIP_{column.upper()} {int(value)}"
        yield from _vector_types(chip.vector_types)
        yield "#endif"


@functools.cache
def generated_headers() -> dict[str, str]:
    """The text of each, by the name that includes it."""
    parts = {"abi": _abi(), "ops": _ops(), "chip": _chip(), "shadow": _shadow(), "threads": _threads()}
    return {f"gpuasc/spec/{name}.h": "\n".join(["#pragma once", *lines, ""]) for name, lines in parts.items()}


if __name__ == "__main__":
    for name, text in generated_headers().items():
        print(f"// {name}\n{text}")
