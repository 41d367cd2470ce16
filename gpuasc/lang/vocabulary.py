"""The calls and constants that a kernel imports from gpuasc, with the vendor's names and arguments."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NoReturn

from gpuasc.errors import UsageError
from gpuasc.spec.atomics import SCALAR_OPS
from gpuasc.spec.calls import MODE_SETTERS
from gpuasc.spec.chips import CHIPS, chips_with
from gpuasc.spec.ops import DMA_OPS

Pipe = enum.IntEnum(
    "Pipe",
    {
        "PIPE_S": 0,
        "PIPE_V": 1,
        "PIPE_M": 2,
        "PIPE_MTE1": 3,
        "PIPE_MTE2": 4,
        "PIPE_MTE3": 5,
        "PIPE_ALL": 6,
        "PIPE_FIX": 10,
    },
)
Barrier = enum.IntEnum("Barrier", {"DSB_ALL": 0, "DSB_DDR": 1, "DSB_UB": 2})
asc_load_l2_cache_mode = enum.IntEnum(
    "asc_load_l2_cache_mode",
    {
        "NORMAL_FIRST_VICTIM": 0,
        "NORMAL_LAST_VICTIM": 1,
        "NORMAL_PERSISTENT": 2,
        "NOTALLOC_KEEP": 4,
        "NOTALLOC_CLEAN": 5,
        "NOTALLOC_DROP": 6,
    },
)
asc_store_l2_cache_mode = enum.IntEnum(
    "asc_store_l2_cache_mode",
    {"NORMAL_FIRST_VICTIM": 0, "NORMAL_LAST_VICTIM": 1, "NORMAL_PERSISTENT": 2, "NOTALLOC_CLEAN": 4},
)

_VECTOR_PIPES = (Pipe.PIPE_S, Pipe.PIPE_V, Pipe.PIPE_MTE2, Pipe.PIPE_MTE3)

# Kinds of parameter that take one of a few constants.
CHOICES: dict[str, tuple[enum.IntEnum, ...]] = {
    "pipe": _VECTOR_PIPES,
    "queue": _VECTOR_PIPES[1:],
    "queue_or_all": (*_VECTOR_PIPES[1:], Pipe.PIPE_ALL),
    "any_pipe": (*_VECTOR_PIPES, Pipe.PIPE_ALL),
    "barrier": tuple(Barrier),
    "load_mode": tuple(asc_load_l2_cache_mode),
    "store_mode": tuple(asc_store_l2_cache_mode),
}

_ALL = tuple(CHIPS)
_WITH_ATOMICS = chips_with(lambda chip: chip.scalar_atomics)
_WITH_UNCACHED = chips_with(lambda chip: chip.uncached_access)
_WITH_MUTEXES = chips_with(lambda chip: chip.mutexes)
_WITH_GAPS = chips_with(lambda chip: chip.copy_gaps)
_WITH_STRIDES = chips_with(lambda chip: not chip.copy_gaps)
_WITH_CONFIG_V1 = chips_with(lambda chip: chip.store_config_version == 1)
_WITH_CONFIG_V2 = chips_with(lambda chip: chip.store_config_version == 2)


@dataclass(frozen=True)
class Form:
    """One overload.

    A parameter's kind is GM or UB (a pointer), element (what the first pointer points to), int, number (any
    scalar), dtype, or a key of CHOICES.
    """

    parameters: dict[str, str]
    chips: tuple[str, ...]


def _form(signature: str = "", chips: tuple[str, ...] = _ALL) -> Form:
    """From 'name:kind name ...', where a parameter without a kind is an int."""
    pairs = (word.partition(":") for word in signature.split())
    return Form({name: kind or "int" for name, _, kind in pairs}, chips)


@dataclass(frozen=True, eq=False)
class Intrinsic:
    name: str
    forms: list[Form] = field(repr=False)

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise UsageError(f"{self.name} runs on an AI Core; call it inside a function marked @gpuasc.kernel")


def _calls() -> Iterator[tuple[str, list[Form]]]:
    for op in SCALAR_OPS:
        yield (
            f"asc_atomic_{op}",
            [_form(f"address:GM {'compare:element' * (op == 'cas')} val:element", _WITH_ATOMICS)],
        )
    yield from ((f"asc_set_atomic_{op}", [_form("dtype:dtype")]) for op in DMA_OPS)
    yield "asc_set_store_atomic_config_v1", [_form("type op", _WITH_CONFIG_V1)]
    yield "asc_set_store_atomic_config_v2", [_form("type op", _WITH_CONFIG_V2)]
    plain = "init get_block_idx get_block_num get_store_atomic_config sync"
    plain += " dcci_entire_out dcci_entire_all dcci_entire_atomic"
    yield from ((name, [_form()]) for name in [*MODE_SETTERS, *(f"asc_{word}" for word in plain.split())])
    yield "asc_dcci_single", [_form("address:GM")]
    yield "asc_load_dev", [_form("addr:GM", _WITH_UNCACHED)]
    yield "asc_store_dev", [_form("addr:GM value:element", _WITH_UNCACHED)]

    yield "asc_sync_pipe", [_form("pipe:queue_or_all")]
    yield from ((f"asc_sync_{verb}", [_form("pipe:pipe tpipe:pipe id")]) for verb in ("notify", "wait"))
    yield from ((f"asc_sync_{pipe}", [_form("id")]) for pipe in ("mte2", "mte3"))
    yield "asc_sync_vec", [_form("id"), _form()]
    yield "asc_sync_data_barrier", [_form("arg:barrier")]
    yield "asc_sync_inter_arrive", [_form("pipe:queue flag_id")]
    yield "asc_sync_inter_wait", [_form("pipe:any_pipe flag_id")]
    yield from ((f"asc_{verb}", [_form("pipe:pipe mutex_id", _WITH_MUTEXES)]) for verb in ("lock", "unlock"))

    padding = "left_padding_num right_padding_num"
    strided = {
        "gm2ub": "src_stride dst_stride",
        "ub2gm": "dst_stride src_stride",
        "gm2ub_align": f"{padding} enable_constant_pad l2_cache_mode:load_mode src_stride dst_stride",
        "ub2gm_align": "l2_cache_mode:store_mode dst_stride src_stride",
    }
    for name, strides in strided.items():
        ends = "dst:UB src:GM" if name.startswith("gm") else "dst:GM src:UB"
        gaps = f"{padding * name.endswith('align')} src_gap dst_gap"
        whole, bursts = _form(f"{ends} size"), f"{ends} burst_count burst_len"
        yield (
            f"asc_copy_{name}",
            [whole, _form(f"{bursts} {strides}", _WITH_STRIDES), _form(f"{bursts} {gaps}", _WITH_GAPS)],
        )
        yield f"asc_copy_{name}_sync", [whole]
    yield "asc_set_copy_pad_val", [_form("value:number")]
    yield "ub", [_form("count dtype:dtype")]


PUBLIC: dict[str, object] = {
    **{name: Intrinsic(name, forms) for name, forms in _calls()},
    **Pipe.__members__,
    **Barrier.__members__,
    **{f"EVENT_ID{number}": number for number in range(8)},
    "asc_load_l2_cache_mode": asc_load_l2_cache_mode,
    "asc_store_l2_cache_mode": asc_store_l2_cache_mode,
}
