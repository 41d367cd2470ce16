"""Asks the native engine which cores are parked in a deadlock, and tells from the word that each reads why."""

from __future__ import annotations

import ctypes
import functools
import os

import numpy as np

from gpuasc.backends.code import Code
from gpuasc.backends.protocol import Launch
from gpuasc.errors import Location
from gpuasc.spec import abi
from gpuasc.spec.deadlocks import Waiter
from gpuasc.spec.dtypes import Array
from gpuasc.spec.faults import FAULTS

_SYNC_ALL_FLAG = 14


def is_deadlocked(shared: Array) -> bool:
    fault = shared.view(abi.SHARED.dtype)[0]["fault"]
    return bool(fault["state"] == abi.ReportState.REPORT_FILED and list(FAULTS)[fault["fault"]] == "deadlock")


def list_waiters(
    engine: ctypes.CDLL, run: int, slots: int, launch: Launch, code: Code, shared: Array
) -> list[Waiter]:
    parked = np.zeros(slots, abi.WAITER.dtype)
    count = engine.gpuasc_waiters(ctypes.c_void_p(run), ctypes.c_void_p(parked.ctypes.data))
    released = shared.view(abi.SHARED.dtype)[0]["released"]

    @functools.cache
    def locate(file: int, line: int) -> Location:
        return code.locate("", file) if line < 0 else code.locate(os.fsdecode(ctypes.string_at(file)), line)

    def call(word: int) -> str:
        flag = (word - released.ctypes.data) // released.itemsize
        if launch.log and 0 <= word - launch.log.address < launch.log.bits.nbytes:
            return "CrossCoreWaitFlag for the other core of its block"
        if not 0 <= flag < released.size:
            return ""
        if not code.loaded:
            return "asc_sync_inter_wait"
        return (
            "SyncAll"
            if flag == _SYNC_ALL_FLAG
            else f"CrossCoreWaitFlag or asc_sync_inter_wait for flag {flag}"
        )

    return [Waiter(core, locate(*site), call(word), word) for core, site, word in parked[:count].tolist()]
