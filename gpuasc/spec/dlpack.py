"""DLPack for every element type. NumPy cannot pass bfloat16, so it travels as relabelled uint16."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from typing import Any

from gpuasc.spec.dtypes import BFLOAT16, DType

CPU, CUDA, CUDA_HOST, CUDA_MANAGED = 1, 2, 3, 13  # DLDeviceType
_UINT, _BFLOAT = 1, 4  # DLDataTypeCode
_TYPE_OFFSET = 20  # of DLTensor.dtype, which starts with a code byte and a width byte
_TENSOR_OFFSETS = {b"dltensor": 0, b"dltensor_versioned": 32}

_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _relabel(capsule: object, old: int, new: int) -> bool:
    """Changes a capsule's 16-bit element type from the code `old` to `new`. Returns whether it had that type."""
    name = _name(capsule)
    label = (ctypes.c_uint8 * 2).from_address(_pointer(capsule, name) + _TENSOR_OFFSETS[name] + _TYPE_OFFSET)
    if tuple(label) != (old, 16):
        return False
    label[0] = new
    return True


def export(bits: Any, dtype: DType, shape: tuple[int, ...], options: dict[str, Any]) -> object:
    """A capsule for the unsigned array `bits`, seen as `dtype`."""
    capsule = (bits if dtype == BFLOAT16 else bits.view(dtype)).reshape(shape).__dlpack__(**options)
    if dtype == BFLOAT16:
        _relabel(capsule, _UINT, _BFLOAT)
    return capsule


class _Relabelling:
    """Stands in for a producer, and passes its bfloat16 off as uint16."""

    def __init__(self, producer: Any) -> None:
        self.producer = producer
        self.was_bfloat16 = False

    def __dlpack_device__(self) -> Any:
        return self.producer.__dlpack_device__()

    def __dlpack__(self, **options: Any) -> object:
        capsule = self.producer.__dlpack__(**options)
        self.was_bfloat16 = _relabel(capsule, _BFLOAT, _UINT)
        return capsule


def receive(producer: Any, from_dlpack: Callable[[Any], Any]) -> tuple[Any, DType]:
    """The producer's array as `from_dlpack` gives it, and its real element type."""
    if getattr(producer, "requires_grad", False):
        producer = producer.detach()
    wrapper = _Relabelling(producer)
    array = from_dlpack(wrapper)
    return array, BFLOAT16 if wrapper.was_bfloat16 else array.dtype
