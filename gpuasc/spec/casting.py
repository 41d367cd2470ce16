"""Users' host data as NumPy arrays of the right type, refusing what would not survive the conversion."""

from __future__ import annotations

import functools
import numbers
from typing import Any

import ml_dtypes
import numpy as np

from gpuasc.errors import UsageError
from gpuasc.spec import dlpack
from gpuasc.spec.dtypes import BFLOAT16, FLOAT64, LIMITS, Array, DType, bits, is_float


def host_array(data: Any, name: str, *, integers: bool) -> Array:
    """`data` in this machine's byte order. With `integers`, Python ints stay exact whatever their size."""
    if type(data) is np.ndarray and (dtype := data.dtype).kind in "iuf" and dtype.isnative:  # the usual case
        return data
    if isinstance(data, np.ma.MaskedArray):
        raise UsageError(f"{name} is a masked array; pass only the elements that take part")
    try:
        array = _read(data)
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        ragged = "inhomogeneous" in str(error)
        cause = "its rows differ in length" if ragged else str(error)
        raise UsageError(f"{name} cannot be read as an array: {cause}") from error
    if integers and array.dtype == FLOAT64 and isinstance(data, list | tuple):
        array = np.array(data, dtype=object)  # NumPy rounds a list such as [2**63 + 1, -1] to float64
    if array.dtype.kind == "O":
        for item in array.flat:
            if not isinstance(item, numbers.Real | np.bool_ | ml_dtypes.bfloat16):
                raise UsageError(f"{name} must hold real numbers, not {type(item).__name__}")
    elif array.dtype.kind not in "biuf" and array.dtype.newbyteorder("=") != BFLOAT16:
        raise UsageError(f"{name} must hold real numbers, not {array.dtype}")
    return array if array.dtype.isnative else array.byteswap().view(array.dtype.newbyteorder("="))


def _read(data: Any) -> Array:
    if isinstance(data, np.ndarray) or not hasattr(data, "__dlpack__"):
        return np.asarray(data)
    on_host = data.__dlpack_device__()[0] in (dlpack.CPU, dlpack.CUDA_HOST)
    array, dtype = dlpack.receive(data, functools.partial(np.from_dlpack, device=None if on_host else "cpu"))
    return np.asarray(array).view(dtype)


def element_name(name: str, array: Array, flat_index: int) -> str:
    """'value[3] = 7', for a message."""
    where = ", ".join(map(str, np.unravel_index(flat_index, array.shape)))
    item = array.flat[flat_index]
    shown = f"an integer of {item.bit_length()} bits" if isinstance(item, int) and abs(item) > 1e40 else item
    return f"{name}[{where}] = {shown}" if where else f"{name} = {shown}"


def cast(array: Array, dtype: DType, name: str) -> Array:
    """Integers must fit exactly. Floats are rounded, but a finite value may not become infinite."""
    if array.dtype == dtype:
        return array
    with np.errstate(all="ignore"):
        if is_float(dtype):
            result, misfits = _to_float(array, dtype)
            if misfits.any():
                holds = f"finite values up to {float(ml_dtypes.finfo(dtype).max):g}"
                raise _misfit(name, array, misfits, dtype, holds)
            return result
        low, high = LIMITS[dtype]
        if array.dtype.kind in "biu" and (
            array.size == 0 or low <= int(array.min()) <= int(array.max()) <= high
        ):
            return array.astype(dtype)
        wide = array.astype(FLOAT64) if is_float(array.dtype) and array.itemsize < 8 else array
        # high + 1 is a power of two, so it is exact as a float where high is not.
        misfits = ~np.asarray((wide >= low) & (wide < high + 1), dtype=bool)
        if not misfits.any():
            misfits = np.asarray(wide % 1 != 0, dtype=bool)
        if misfits.any():
            raise _misfit(name, array, misfits, dtype, f"whole numbers from {low} to {high}")
        return wide.astype(dtype)


def _to_float(array: Array, dtype: DType) -> tuple[Array, Array]:
    if array.dtype.kind == "O":
        largest = np.finfo(FLOAT64).max.item()
        huge = np.array([largest < abs(item) < np.inf for item in array.flat], bool).reshape(array.shape)
        if huge.any():
            return array, huge
        array = array.astype(FLOAT64)
    elif array.itemsize == 2:
        array = array.astype(np.float32)  # float16 and bfloat16 have no direct conversion
    result = (_rounded_to_odd(array) if dtype == BFLOAT16 else array).astype(dtype)
    return result, np.isinf(result) & np.isfinite(array)


def _rounded_to_odd(array: Array) -> Array:
    """The values as float32, with the last bit set wherever that is inexact.

    Rounding those to bfloat16 gives what one direct rounding would. ml_dtypes instead rounds to nearest twice, which
    can be off by one.
    """
    near = array.astype(np.float32)
    even_and_inexact = (bits(near) & 1 == 0) & (near != array) & np.isfinite(near)
    beyond = np.where(near < array, np.float32(np.inf), np.float32(-np.inf))
    return np.where(even_and_inexact, np.nextafter(near, beyond), near)


def _misfit(name: str, array: Array, misfits: Array, dtype: DType, holds: str) -> UsageError:
    culprit = element_name(name, array, int(np.argmax(misfits)))
    return UsageError(f"{culprit} does not fit {dtype}, which holds {holds}")
