"""Carries out a plan: puts the call's tensors in GM, and launches the kernel as a framework would."""

from __future__ import annotations

import math
import warnings
from typing import Any

import numpy as np

from gpuasc.backends.protocol import Launch, Memory
from gpuasc.device.buffer import Buffer, memory_for_writing
from gpuasc.device.device import Device
from gpuasc.errors import CompileError, caller
from gpuasc.operators.arguments import Arguments, Tensor
from gpuasc.operators.checking import checked_as_operator
from gpuasc.operators.definition import Definition, Port
from gpuasc.operators.errors import HostFailed
from gpuasc.operators.kernels import Kernels
from gpuasc.operators.plan import Plan
from gpuasc.source.slack import run_with_slack
from gpuasc.spec.casting import cast
from gpuasc.spec.dtypes import POISON, UINT8, UINT16, UINT64
from gpuasc.spec.faults import Extent

# A kernel may read its largest struct whichever the host wrote, so the vendor's build leaves room for that.
_LEAST_TILING_BYTES = 4096
_NO_SHAPES = 0xFFFFFFFF
_warned: dict[Any, Any] = {}  # so that a sweep shows a warning once, and not at every size


def _in_gm(dev: Device, tensor: Tensor, type_name: str) -> Buffer:
    return tensor.data if isinstance(tensor.data, Buffer) else dev.array(tensor.values(type_name))


def _tiling(dev: Device, data: bytes, room: int) -> Buffer:
    padded = np.full(max(len(data), room, _LEAST_TILING_BYTES) // 2 + 1, POISON, UINT16).view(UINT8)
    padded[: len(data)] = np.frombuffer(data, UINT8)
    return dev.array(padded)


def _tensor_list(dev: Device, buffers: list[Buffer]) -> Buffer:
    """What ListTensorDesc reads: the offset of the addresses, each shape after its rank and number, the addresses.

    The first shape's number is the count instead. Tensors that differ in rank have no shapes in it.
    """
    shapes = [len(buffers) << 32, _NO_SHAPES]
    if len({len(buffer.shape) for buffer in buffers}) == 1:
        heads = [len(buffer.shape) | (number or len(buffers)) << 32 for number, buffer in enumerate(buffers)]
        shapes = [word for head, buffer in zip(heads, buffers, strict=True) for word in (head, *buffer.shape)]
    addresses = [memory_for_writing(buffer).address for buffer in buffers]
    descriptor = dev.array(np.array([8 * (1 + len(shapes)), *shapes, *addresses], UINT64))
    memory_for_writing(descriptor).addresses = len(addresses)
    return descriptor


def _outputs(
    dev: Device, definition: Definition, arguments: Arguments, plan: Plan, inputs: list[list[Buffer]]
) -> list[list[Buffer]]:
    """Poison, unless the operator declares a first value or the caller gives one."""
    outputs, fills = [], []
    for number, port in enumerate(definition.outputs):
        planned = [output for output in plan.outputs if output.name == port.name]
        if (updated := definition.updated_input(port)) is not None and inputs[updated]:
            outputs.append(inputs[updated])
            continue
        given = [_in_gm(dev, tensor, plan._column.outputs[number]) for tensor in arguments.outputs[number]]
        outputs.append(given or [dev.empty(output.shape or 1, output.dtype) for output in planned])
        declared = port.initial_value(plan._column.number)
        for buffer in outputs[-1]:
            if declared is not None:
                fills.append((buffer, np.array(declared).astype(buffer.dtype)))
            elif (fill := arguments.fills[number]) is not None:
                fills.append((buffer, cast(np.array(fill), buffer.dtype, "out")))
    for buffer, value in fills:
        buffer.write(value)
    return outputs


def launch(dev: Device, definition: Definition, kernels: Kernels, arguments: Arguments, plan: Plan) -> Any:
    """The outputs: a buffer, or a tuple of several. A dynamic one is a list."""
    chip = definition.platform.chip
    if any(port.shape_from_kernel for port in definition.outputs):
        raise CompileError(f"unsupported: OutputShapeDependOnCompute, which {definition.name} declares")
    has_work = any(math.prod(output.shape) for output in plan.outputs)
    if plan.blocks > chip.max_cores or (plan.blocks == 0 and has_work):
        raise HostFailed(
            f"the tiling of {definition.name} asks for {plan.blocks:,} blocks for {arguments.summary}; "
            f"SetBlockDim takes 1 to {chip.max_cores:,}"
        )
    if has_work and definition.structs.largest and not plan.tiling:
        text = (
            f"the tiling of {definition.name} leaves its data empty, so the kernel reads poison; "
            "call GetRawTilingData()->SetDataSize(...) after SaveToBuffer"
        )
        warnings.warn_explicit(text, UserWarning, *(caller() or (definition.name, 0)), registry=_warned)
    entry = kernels.entry(plan) if plan.blocks else None
    given = zip(arguments.inputs, plan._column.inputs, strict=True)
    inputs = [[_in_gm(dev, tensor, type_name) for tensor in tensors] for tensors, type_name in given]
    workspace = dev.empty(plan.workspace, UINT8)
    outputs = _outputs(dev, definition, arguments, plan, inputs)

    regions: dict[int, tuple[Memory, str]] = {}  # a buffer that serves twice keeps its first name

    def region(buffer: Buffer, name: str) -> Memory:
        return regions.setdefault(id(buffer), (memory_for_writing(buffer), name))[0]

    def argument(port: Port, buffers: list[Buffer]) -> Any:
        if port.kind != "dynamic":
            return region(buffers[0], port.name) if buffers else np.zeros((), UINT64)
        for number, buffer in enumerate(buffers):
            region(buffer, f"tensor {number} of {port.name}")
        descriptors.append(_tensor_list(dev, buffers))
        return region(descriptors[-1], f"the list {port.name}")

    descriptors: list[Buffer] = []
    tiling = _tiling(dev, plan.tiling, definition.structs.largest)
    values = list(map(argument, (*definition.inputs, *definition.outputs), (*inputs, *outputs)))
    values += region(workspace, "workspace"), region(tiling, "tiling")
    if entry is not None:
        names = [Extent("GM", memory.address, name) for memory, name in regions.values()]
        results = {
            regions[id(b)][1]: (p, b)
            for p, each in zip(definition.outputs, outputs, strict=True)
            for b in each
        }
        with checked_as_operator(dev, definition, kernels.options, results):
            run_with_slack(
                entry, dev, Launch(entry.code, plan.blocks, values, [m for m, _ in regions.values()]), names
            )
    returned = [
        each if p.kind == "dynamic" else each[0] for p, each in zip(definition.outputs, outputs, strict=True)
    ]
    return returned[0] if len(returned) == 1 else tuple(returned)
