"""A core that goes wrong: a KernelFault with its number and line, and a device that still works."""

import os
import signal
import textwrap
import threading

import numpy as np
import pytest

import gpuasc
from gpuasc.examples import ordered_chain, spin_lock, tickets
from tests.conftest import select
from tests.support.kernels import cell, define

# What core 5 does, the rule, and the message.
FAULTS = [
    ("p[16] = 1", "out-of-bounds", r"element 16 is outside p \(16 elements, 64 bytes\)"),
    ("p[0] = q[4 - me]", "out-of-bounds", "element -1 is outside q"),
    ("asc_atomic_add(p + 2**62, 1)", "out-of-bounds", "element 4,611,686,018,427,387,904 is outside p"),
    ("asc_load_dev(empty)", "out-of-bounds", "element 0 is outside empty"),
    ("tile[me + 11] = 1", "out-of-bounds", "element 16 is outside the UB array of line 3"),
    ("asc_copy_ub2gm(p + 9, tile, 32)", "out-of-bounds", "an access of 32 bytes from element 9 is outside p"),
    ("asc_copy_gm2ub(tile, p, 3, 4, 4, 32)", "out-of-bounds", "an access of 68 bytes .* the UB array"),
    ("asc_copy_gm2ub(tile + 1, p, 4)", "misaligned", "the UB address is 4, which is not a multiple of 32"),
    ("asc_copy_ub2gm(p, tile, 6)", "misaligned", "the length in bytes is 6"),
    ("asc_copy_ub2gm(p, tile, 2, 4, 4, 8)", "misaligned", "the UB stride is 8"),
    (
        "asc_set_atomic_add_int32(); asc_copy_ub2gm(q + 1, tile, 4)",
        "misaligned",
        "GM address in its buffer is 1",
    ),
    ("asc_copy_ub2gm(p, tile, 2**32 + 4)", "bad-argument", "size is 4,294,967,300, and must be from 1 to"),
    ("asc_set_store_atomic_config_v1(7, 0); asc_copy_ub2gm(p, tile, 4)", "unsupported", "type 7, op 0"),
    ("p[0] = 1 // (me - 5)", "division-by-zero", "the divisor is 0"),
    ("p[0] = me % q[0]", "division-by-zero", "the divisor is 0"),
    ("assert me < 5, 'too high'", "assertion-failed", "assert me < 5: too high"),
    ("for _ in range(0, 1, me - 5): pass", "bad-argument", "the step of a range is 0"),
    ("asc_sync_notify(PIPE_V, PIPE_S, 8)", "bad-argument", "the event id is 8"),
    ("asc_sync_notify(PIPE_S, PIPE_V, 1); asc_sync_wait(PIPE_V, PIPE_S, 1)", "deadlock", "event 1"),
    ("asc_lock(PIPE_V, 2); asc_lock(PIPE_V, 2)", "deadlock", "mutex 2"),
    ("for _ in range(16): asc_sync_inter_arrive(PIPE_V, 1)", "bad-argument", "16th arrival at flag 1"),
]
FAULTY = define(
    "p, q, empty, which",
    "me, tile = asc_get_block_idx(), ub(16, np.int32)\n"
    + "".join(f"if me == 5 and which == {i}:\n    {body}\n" for i, (body, _, _) in enumerate(FAULTS)),
)

# Loops that nobody will end. Core 0 skips them.
WAITS = [
    "while asc_load_dev(p) == 0: pass",
    "while p[0] == 0: tries += 1",
    "while asc_atomic_cas(p, 1, 2) != 1: tries = min(2 * tries + 1, 64); asc_atomic_max(p, -tries)",
    "while p[tries] == 0: tries = (tries + 1) % 3",
    "while tile[0] != 1: asc_copy_gm2ub_sync(tile, p, 4)",
    "while True: pass",
    "while p[0] == 0:\n        for _ in range(3): pass",
    "asc_sync_inter_arrive(PIPE_V, 0); asc_sync_inter_wait(PIPE_S, 0)",
]
WAITING = define(
    "p, which",
    "tries, tile = 0, ub(1, np.int32)\n"
    + "".join(f"if asc_get_block_idx() and which == {i}:\n    {body}\n" for i, body in enumerate(WAITS)),
)


@pytest.mark.parametrize("which", range(len(FAULTS)))
def test_a_fault_names_rule_core_and_line(dev, which):
    body, rule, message = FAULTS[which]
    with pytest.raises(gpuasc.KernelFault, match=f"{rule} on core 5: .*{message}") as caught:
        FAULTY[300](dev.zeros(16, np.int32), dev.zeros(16, np.int8), dev.zeros(0, np.int32), which)
    fault = caught.value
    assert (fault.rule, fault.core, fault.location.line) == (rule, 5, 5 + 2 * which) and body in str(fault)
    tickets.run(dev, 100)


def test_a_fault_in_a_helper_names_the_helpers_line(dev):
    helper = cell("def get(p, i):\n    pass\n    return p[i]")["get"]
    k = cell("@kernel\ndef k(p):\n    p[0] = get(p, 0) + get(p, 1)", get=helper)["k"]
    with pytest.raises(gpuasc.KernelFault) as caught:
        k[1](dev.zeros(1))
    assert caught.value.location == (helper.__code__.co_filename, 3)


def test_a_fault_ends_the_cores_that_wait_for_it(dev):
    k = define("p", "if asc_get_block_idx() == 70:\n    p[1] = 1\nwhile asc_load_dev(p) == 0:\n    pass")
    with pytest.raises(gpuasc.KernelFault, match="out-of-bounds on core 70"):
        k[200](dev.zeros(1, np.int32))


def impatient(device, **options):
    """A CPU proves a deadlock at once. A GPU can only run out of time."""
    on_gpu = device().backend == "cuda"
    return device(timeout=0.1 if on_gpu else 60, **options), "timeout" if on_gpu else "deadlock"


@pytest.mark.parametrize("which", range(len(WAITS)))
def test_a_wait_that_nobody_will_end(device, which):
    dev, rule = impatient(device)
    with pytest.raises(gpuasc.KernelFault) as caught:
        WAITING[40](dev.zeros(3, np.int32), which)
    fault = caught.value
    line = 5 + 2 * which + sum(body.count("\n") for body in WAITS[:which])
    inner_loops = WAITS[which].count("\n") * (rule == "timeout")  # time can run out in either loop
    assert fault.rule == rule and line <= fault.location.line <= line + inner_loops and 0 < fault.core < 40
    assert "resident" not in str(fault)
    tickets.run(dev, 100)


def test_a_wait_for_a_core_that_cannot_start(device):
    k = define("p", "asc_atomic_add(p, 1)\nwhile asc_load_dev(p) < asc_get_block_num():\n    pass")
    k[8](device(resident=8).zeros(1, np.int32))
    dev, rule = impatient(device, resident=8)
    with pytest.raises(gpuasc.KernelFault, match=f"(?s):4: {rule}.*Only 8 cores are resident"):
        k[9](dev.zeros(1, np.int32))


def test_waiting_for_earlier_cores_needs_no_residency(device):
    ordered_chain.run(device(resident=3), 200)
    spin_lock.run(device(resident=5), 200)


@pytest.mark.parametrize(
    "body",
    [
        "tries = 0\nwhile asc_load_dev(p + 1) == 0 and tries < 3000:\n    tries += 1",
        "for _ in range(3000):\n    while asc_load_dev(p + 1) != 0:\n        pass",
        "t = ub(1, np.int32)\nt[0] = 0\nwhile t[0] < 500:\n    t[0] += 1",
        "if asc_get_block_idx() == 0:\n    for _ in range(3000): pass\n    p[1] = 1\nwhile p[1] == 0:\n    pass",
    ],
)
def test_a_long_quiet_loop_is_no_deadlock(dev, body):
    p = dev.zeros(2, np.int32)
    define("p", f"{body}\nasc_atomic_add(p, 1)")[4](p)
    assert p.numpy()[0] == 4


@pytest.mark.parametrize(
    "body",
    [
        # Each takes its own lock and tries the other's.
        """
        while True:
            if asc_atomic_cas(p + me, 0, 1) == 0:
                if asc_atomic_cas(p + 1 - me, 0, 1) == 0:
                    break
                asc_atomic_exch(p + me, 0)
        asc_atomic_exch(p, 0); asc_atomic_exch(p + 1, 0)
        """,
        # A flag that is up only between two writes.
        """
        while me == 0 and asc_load_dev(p + 1) == 0:
            asc_store_dev(p, 1)
            asc_store_dev(p, 0)
        while me == 1 and asc_load_dev(p) == 0:
            pass
        asc_store_dev(p + 1, 1)
        """,
    ],
)
@pytest.mark.parametrize("backend", ["numpy", "native"])
def test_cores_do_not_stay_in_step(request, backend, body):
    p = gpuasc.Device(**select(backend, request)).zeros(3, np.int32)
    define("p", f"me = asc_get_block_idx(){textwrap.dedent(body)}asc_atomic_add(p + 2, 1)")[2](p)
    assert p.numpy()[2] == 2


def test_a_write_that_is_soon_overwritten_is_no_deadlock():
    p = gpuasc.Device("numpy").zeros(1, np.int32)
    define("p", "while asc_load_dev(p) == 0:\n    asc_store_dev(p, asc_get_block_idx() == 0)")[64](p)
    assert p.numpy().tolist() == [1]


def test_a_search_is_not_taken_for_a_wait(cupy):
    k = define("p, n", "i = 0\nwhile i < n and p[i] != 3:\n    i += 1\nasc_atomic_add(p + 4, i)")
    p = gpuasc.Device("cuda").array([1, 2, 3, 4, 0])
    k[300_000](p, 4)
    assert p.numpy()[4] == 600_000


ENDLESS = ["while True:\n    asc_atomic_add(p, 1)", "for i in range(2**62):\n    pass"]


@pytest.mark.parametrize("body", ENDLESS)
def test_endless_work_times_out(device, body):
    with pytest.raises(
        gpuasc.KernelFault, match=r"timeout on core \d: no core has finished for 0.1 s"
    ) as caught:
        define("p", body)[4](device(timeout=0.1).zeros(1, np.int32))
    assert caught.value.location.line in (3, 4)


def test_ctrl_c(device):
    k, dev = define("p", ENDLESS[0]), device()
    with pytest.raises(gpuasc.KernelFault):  # so that it is built, and the signal finds it running
        k[1](device(timeout=0.01).zeros(1, np.int32))
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        k[64](dev.zeros(1, np.int32))
    tickets.run(dev, 100)


def test_a_gpu_refuses_a_wait_among_more_cores_than_it_holds(cupy):
    dev = gpuasc.Device("cuda")
    with pytest.raises(gpuasc.UsageError, match=r"can run only [\d,]+ of them at once, not 1,000,000"):
        WAITING[10**6](dev.zeros(3, np.int32), -1)
