"""What each call does, for all the cores of a frame at once."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from gpuasc.backends.numpy import lanes
from gpuasc.backends.numpy.arithmetic import Address
from gpuasc.backends.numpy.copies import copy
from gpuasc.backends.numpy.machine import Cores
from gpuasc.backends.numpy.tracer import news
from gpuasc.lang import ir
from gpuasc.spec.calls import MODE_SETTERS
from gpuasc.spec.chips import Chip
from gpuasc.spec.dtypes import bits
from gpuasc.spec.events import Kind

_STORES = {"store": Kind.STORE, "asc_store_dev": Kind.STORE_DEV}


def _load(cores: Cores, pointer: Address) -> Any:
    array, at = cores.element(pointer)
    return array[at]


def _update(op: str, returns: bool, cores: Cores, pointer: Address, *operands: Any) -> Any:
    """A scalar atomic; a store is an exchange."""
    machine = cores.machine
    array, at = cores.element(pointer)
    at, values = cores.each(at), cores.each(operands[-1])
    before = bits(array)[at] if machine.quiet else None
    old = np.empty(at.size, array.dtype) if returns or machine.quiet else None
    compare = cores.each(operands[0]) if op == "cas" else None
    if isinstance(pointer.array, ir.Ub):
        array[at], old = values, None
    elif machine.launch.trace:
        kind = _STORES.get(cores.call.name, Kind.ATOMIC)
        old = cores.serial().update(kind, op, array, at, values, compare, news(cores))
    else:
        lanes.apply(op, array, at, values, compare, old, machine.rng)
    if before is not None:
        machine.quiet = all(
            (before == after).all() for after in (bits(array)[at], before if old is None else bits(old))
        )
    return old


def _set(name: str, cores: Cores, value: Any) -> None:
    cores.machine.register(name)[cores.slots, 0] = value


def _init(cores: Cores) -> None:
    _set("mode", cores, 0)
    if cores.machine.settings.chip.store_config_version == 2:
        _set("config", cores, 0x24)


def _set_pad_value(cores: Cores, value: Any) -> None:
    _set("pad_value", cores, bits(value))
    _set("has_pad_value", cores, True)


def _use_event(cores: Cores, event: Any = 0) -> None:
    cores.require_range("the event id", event, 0, 7)


def _swap_flag(notify: bool, cores: Cores, source: Any, target: Any, event: Any) -> None:
    _use_event(cores, event)
    flags, which = cores.machine.register("flags"), (source * 6 + target) * 8 + event
    if not notify:
        cores.refuse(~flags[cores.slots, which], "never_notified", "", event)
    flags[cores.slots, which] = notify


def _swap_lock(take: bool, cores: Cores, pipe: Any, mutex: Any) -> None:
    cores.require_range("mutex_id", mutex, 0, 31)
    locks = cores.machine.register("locks")
    cores.refuse(locks[cores.slots, mutex] == take, "lock_misused", "", mutex)
    locks[cores.slots, mutex] = take


def _arrive(cores: Cores, pipe: Any, flag: Any) -> None:
    machine, mine = cores.machine, (cores.slots, cores.each(flag & 15))
    turn = machine.register("arrived")[mine]
    cores.refuse(turn - machine.register("waited")[mine] == 15, "barrier_overrun", "", mine[1])
    np.add.at(machine.arrivals, (mine[1], turn % 32), 1)
    machine.register("arrived")[mine] += 1
    machine.quiet = False


def _try_to_pass(cores: Cores, pipe: Any, flag: Any) -> Any:
    machine, mine = cores.machine, (cores.slots, flag & 15)
    turn = machine.register("waited")[mine]
    passed = machine.arrivals[mine[1], turn % 32] >= machine.launch.cores * (turn // 32 + 1)
    machine.register("waited")[mine] += passed
    return passed


def handler(call: ir.Call, chip: Chip) -> Callable[..., Any]:
    """A function of the calling cores and the arguments' values."""
    name, partial = call.name, functools.partial
    config = "mode" if chip.store_config_is_mode else "config"
    if name.startswith("asc_atomic_"):
        return partial(_update, name.removeprefix("asc_atomic_"), call.target is not None)
    if name in MODE_SETTERS:
        return partial(_set, "mode", value=MODE_SETTERS[name])
    if name.startswith("asc_copy_"):
        return partial(copy, "gm2ub" in name, "align" in name)
    if name.startswith("asc_dcci_") or name in ("asc_sync", "asc_sync_pipe", "asc_sync_data_barrier"):
        return lambda *arguments: None  # each call has finished, and reached GM, before the next one starts
    handlers: dict[str, Callable[..., Any]] = {
        **dict.fromkeys(["load", "asc_load_dev"], _load),
        **dict.fromkeys(["store", "asc_store_dev"], partial(_update, "exch", False)),
        **dict.fromkeys(["asc_sync_mte2", "asc_sync_mte3", "asc_sync_vec"], _use_event),
        "asc_init": _init,
        "asc_set_copy_pad_val": _set_pad_value,
        "asc_set_store_atomic_config_v1": lambda cores, kind, op: _set(
            config, cores, kind & 7 | (op & 3) << 3
        ),
        "asc_set_store_atomic_config_v2": lambda cores, kind, op: _set(
            config, cores, kind & 0x15 | (op & 3) << 4
        ),
        "asc_get_store_atomic_config": lambda cores: cores.machine.register(config)[cores.slots, 0].astype(
            "u8"
        ),
        "asc_sync_notify": partial(_swap_flag, True),
        "asc_sync_wait": partial(_swap_flag, False),
        "asc_lock": partial(_swap_lock, True),
        "asc_unlock": partial(_swap_lock, False),
        "asc_sync_inter_arrive": _arrive,
        "asc_sync_inter_wait": _try_to_pass,
    }
    return handlers[name]
