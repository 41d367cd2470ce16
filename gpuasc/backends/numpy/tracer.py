"""Puts the calls of a kernel into a trace, as the C++ runtime does. copies.py traces the copies."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from gpuasc.backends.numpy.arithmetic import BLOCK, Address
from gpuasc.backends.numpy.machine import Cores
from gpuasc.lang import ir
from gpuasc.spec.calls import MODE_SETTERS
from gpuasc.spec.dtypes import TYPE_CODES, UINT64, Array, bits
from gpuasc.spec.events import ALL, MTE2, MTE3, Kind, S, V

_PIPES = {0: S, 1: V, 4: MTE2, 5: MTE3, 6: ALL}
_BROADCASTS = {"asc_sync_mte2": MTE2, "asc_sync_mte3": MTE3, "asc_sync_vec": V}
_WITH_A_PIPE = {
    "asc_sync_pipe": Kind.BARRIER,
    "asc_lock": Kind.LOCK,
    "asc_unlock": Kind.UNLOCK,
    "asc_sync_inter_arrive": Kind.ARRIVE,
    "asc_sync_inter_wait": Kind.PASS,
}
_DSB_UB = 2


def traced(action: Callable[..., Any], cores: Cores, *arguments: Any) -> Any:
    """Make the call, and trace it."""
    name = cores.call.name
    result = action(cores, *arguments)
    if name in ("load", "asc_load_dev", "store") and isinstance(arguments[0].array, ir.Ub):
        ub, size = arguments[0].array, arguments[0].array.type.element.itemsize
        kind = Kind.UB_WRITE if name == "store" else Kind.UB_READ
        cores.record(kind, S, address=ub.offset + arguments[0].at * size, bytes=size)
    elif name in ("load", "asc_load_dev"):
        _load(cores, arguments[0], result)
    elif name in _WITH_A_PIPE:
        kind, key = _WITH_A_PIPE[name], arguments[1] if arguments[1:] else 0
        key = key & 15 if kind in (Kind.ARRIVE, Kind.PASS) else key
        cores.record(kind, _PIPES[int(arguments[0])], result if kind == Kind.PASS else None, address=key)
    elif name in ("asc_sync_notify", "asc_sync_wait"):
        source, target = (_PIPES[int(pipe)] for pipe in arguments[:2])
        kind, pipe = (Kind.NOTIFY, source) if name == "asc_sync_notify" else (Kind.WAIT, target)
        cores.record(kind, pipe, address=(source * 4 + target) * 8 + arguments[2])
    elif name in _BROADCASTS and arguments:
        cores.record(Kind.BROADCAST, _BROADCASTS[name])
    elif name in ("asc_sync", "asc_sync_vec") or name.endswith("_sync"):
        cores.record(Kind.BARRIER, ALL)
    elif name == "asc_sync_data_barrier" and arguments[0] != _DSB_UB:
        cores.record(Kind.DATA_BARRIER, S)
    elif name.startswith("asc_dcci_"):
        cores.record(Kind.DCCI, S, address=_address(cores, arguments[0]) | 1 if arguments else 0)
    elif name in MODE_SETTERS or name == "asc_init":
        cores.record(Kind.MODE, S, address=MODE_SETTERS.get(name, 0))
    elif name.startswith("asc_set_store_atomic_config"):
        cores.record(
            Kind.CONFIG, S, address=arguments[0] & 7 | (arguments[1] & 3) << 3 if "v1" in name else 0xFF
        )
    return result


def _address(cores: Cores, pointer: Address) -> Any:
    assert isinstance(pointer.array, int)
    gm = cores.machine.gm[pointer.array]
    return gm.ctypes.data + pointer.at * gm.itemsize


def _load(cores: Cores, pointer: Address, found: Any) -> None:
    dtype, address = found.dtype, cores.each(_address(cores, pointer))
    cached = cores.call.name == "load"
    kept = None if cached else news(cores)(slice(None), address, cores.each(bits(found)), True)
    kind = Kind.LOAD if cached else Kind.LOAD_DEV
    cores.record(kind, S, kept, address=address, bytes=dtype.itemsize, type=TYPE_CODES[dtype])


def news(cores: Cores) -> Callable[..., Array]:
    """Returns a filter that leaves out each poll which only repeats its core's last one.

    Cores here poll in every sweep, where the native engine would park them, so those would fill the trace.
    """
    return functools.partial(_differs_from_last, cores)


def _differs_from_last(cores: Cores, lanes: Any, place: Array, found: Array, unchanged: Any) -> Array:
    slots, (last, fresh) = cores.slots[lanes], cores.machine.polls
    now = np.empty((slots.size, 4), UINT64)
    now[:, 0], now[:, 1], now[:, 2], now[:, 3] = id(cores.call), cores.frame[BLOCK][lanes], place, found
    differs: Array = ~(fresh[slots] & unchanged & (last[slots] == now).all(1))
    last[slots], fresh[slots] = now, unchanged
    return differs
