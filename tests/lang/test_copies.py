"""Strided copies in each chip's units. Every case is worked out here byte by byte."""

import functools

import numpy as np
import pytest

from tests.support import model
from tests.support.kernels import define

NAMES = ["gm2ub", "ub2gm", "gm2ub_align", "ub2gm_align"]
GM, UB = 1500, 1024  # int16 elements for each core
PAD, POISON, UNTOUCHED = -7, 0x7FFA, -1
LOAD, STORE = "asc_load_l2_cache_mode.NOTALLOC_KEEP", "asc_store_l2_cache_mode.NORMAL_FIRST_VICTIM"


def blocks(size):
    return -(-size // 32) * 32


def copies(rng, arch, name, contiguous):
    """The call's numbers, then count, length, GM stride, UB stride, left and right padding in bytes, and fill."""
    inward, aligned = name.startswith("gm"), "align" in name
    count, length = rng.randint(1, 4), 2 * rng.randint(1, 50)
    left, right = (rng.choice([0, 0, 1, 16]) * (inward and aligned) for _ in "lr")
    gm_gap, ub_gap = rng.randint(0, 5), rng.randint(0, 2)
    gaps = [gm_gap, ub_gap] if inward else [ub_gap, gm_gap]
    if arch == "dav-2201":
        length = length if aligned else blocks(length)
        if contiguous:
            return [length], (1, length, 0, 0, 0, 0, PAD)
        ub_stride = blocks(2 * left + length + 2 * right) + 32 * ub_gap
        numbers = [count, length, left, right, *gaps] if aligned else [count, length // 32, *gaps]
        return numbers, (
            count,
            length,
            length + gm_gap * (1 if aligned else 32),
            ub_stride,
            2 * left,
            2 * right,
            PAD,
        )
    if contiguous:
        return [length], (1, length, 0, 0, 0, 0, "first" if aligned else POISON)
    packed = not left and not right and rng.random() < 0.5
    strides = [length + gm_gap, length if packed else blocks(2 * left + length + 2 * right) + 32 * ub_gap]
    if inward and not packed and rng.random() < 0.3:  # the bursts overlap, and the last one stays
        strides[1] = rng.choice([stride for stride in (0, 32) if stride != length])
    constant = rng.random() < 0.5
    fill = POISON if not aligned else PAD if constant or left or right else "first"
    numbers = [count, length, *[left, right, constant] * (inward and aligned), *strides]
    return numbers, (count, length, *strides, 2 * left, 2 * right, fill)


def expected_copy(inward, gm, ub, count, length, gm_stride, ub_stride, left, right, fill):
    gm_bytes, ub_bytes = gm[3:].view(np.uint8), ub.view(np.uint8)
    for burst in range(count):
        far, near = burst * gm_stride, burst * ub_stride
        if not inward:
            gm_bytes[far : far + length] = ub_bytes[near : near + length]
            continue
        value = gm_bytes[far : far + 2].copy().view(np.int16)[0] if fill == "first" else fill
        ub[near // 2 : blocks(near + left + length + right) // 2] = value
        ub_bytes[near + left : near + left + length] = gm_bytes[far : far + length]


def both_forms(arch, name):
    arity = {"dav-2201": 6 if "align" in name else 4, "dav-3510": 7 if name == "gm2ub_align" else 4}[arch]
    arguments, inward = [f"n[{i}]" for i in range(arity)], name.startswith("gm")
    if arch == "dav-3510" and "align" in name:
        arguments.insert(-2, LOAD if inward else STORE)
    ends = "tile, mine + 3" if inward else "mine + 3, tile"
    call = f"asc_copy_{name}({ends}, "
    return f"    if n[7]: {call}n[0])\n    else: {call}{', '.join(arguments)})"


@functools.cache
def copier(arch):
    lines = [
        f"me, tile = asc_get_block_idx(), ub({UB}, np.int16)",
        f"mine, n = gm + me * {GM}, numbers + me * 8",
        f"asc_set_copy_pad_val(np.int16({PAD}))",
        f"asc_copy_gm2ub_sync(tile, ub_image + me * {UB}, {2 * UB})",
        *(f"if which == {number}:\n{both_forms(arch, name)}" for number, name in enumerate(NAMES)),
        f"asc_copy_ub2gm_sync(ub_image + me * {UB}, tile, {2 * UB})",
    ]
    return define("gm, ub_image, numbers, which", "\n".join(lines))


@pytest.mark.parametrize("arch", ["dav-2201", "dav-3510"])
@pytest.mark.parametrize("name", NAMES)
def test_each_core_copies_its_own_shape(device, arch, name):
    for rng in model.trials(arch, name):
        copy_random_shapes(device(arch=arch), arch, name, rng)


def copy_random_shapes(dev, arch, name, rng):
    inward, cores = name.startswith("gm"), rng.randint(1, 3)
    forms = [rng.random() < 0.5 for _ in range(cores)]
    cases = [copies(rng, arch, name, contiguous) for contiguous in forms]
    gm = np.arange(cores * GM, dtype=np.int16).reshape(cores, GM)
    ub = UNTOUCHED - np.arange(cores * UB, dtype=np.int16).reshape(cores, UB)
    numbers = [[*case[0], *[0] * (7 - len(case[0])), form] for case, form in zip(cases, forms, strict=True)]
    buffers = dev.array(gm), dev.array(ub)
    copier(arch)[cores](*buffers, dev.array(numbers), NAMES.index(name))
    for core, (_, shape) in enumerate(cases):
        expected_copy(inward, gm[core], ub[core], *shape)
    assert (buffers[0].numpy().tolist(), buffers[1].numpy().tolist()) == (gm.tolist(), ub.tolist())


def test_overlapping_bursts_each_add(dev):
    k = define(
        "gm",
        """
        tile = ub(8, np.int32)
        for i in range(8):
            tile[i] = i + 1
        asc_set_atomic_add_int32()
        asc_copy_ub2gm(gm, tile, 3, 8, 4, 0)
        """,
    )
    gm = dev.zeros(5, np.int32)
    k[100](gm)
    assert gm.numpy().tolist() == [100, 300, 300, 200, 0]
