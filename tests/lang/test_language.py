"""Control flow, scope and helpers: a kernel does what the same Python function does."""

import types

import numpy as np
import pytest

import gpuasc
from gpuasc import asc_get_block_idx
from tests.support.kernels import cell, define

LIMIT = 7


def collatz_steps(n, most=50):
    steps = 0
    while n != 1:
        if steps == most:
            return -1
        n = 3 * n + 1 if n % 2 else n // 2
        steps += 1
    return steps


def count(calls, result):
    calls[0] += 1
    return result


def control_flow(out, me):
    """Written so that Python can run it too."""
    out[0] = collatz_steps(me + 1, most=15)
    total: int = 0
    for i in range(me, -4, -3):
        if i == 5:
            continue
        for j in range(i):
            if j > LIMIT:
                break
            total += j
        else_branch = 1 if i > 2 else 2
        total += else_branch
        i = 100
    out[1] = total
    a, b = 0, 1
    for _ in range(me):
        a, b = b, a + b
    out[2] = a
    out[3] = (me % 3 and me) or -1
    if 2 < me <= count(out + 4, 9) < 20 or count(out + 4, me == 12):
        out[5] = min(me, 5, abs(me - 9)) + max(me, 4)
    elif not me:
        out[5] = -1
    else:
        out[6] = out[7] = count(out + 4, 3) - out[4]
    while True:
        me -= 4
        if me < 0:
            rest = me
            break
    out[8] = rest
    if rest == -2:
        return
    out[9] += rest not in (-1, -4)


class PythonPointer:
    def __init__(self, array):
        self.array = array

    def __add__(self, count):
        return PythonPointer(self.array[count:])

    def __getitem__(self, at):
        return int(self.array[at])

    def __setitem__(self, at, value):
        self.array[at] = value


@gpuasc.kernel
def run_control_flow(out):
    control_flow(out + asc_get_block_idx() * 10, asc_get_block_idx())


@pytest.mark.parametrize("resident", [None, 3])
def test_control_flow_is_pythons(device, resident):
    out, expected = device(resident=resident).zeros((30, 10), np.int64), np.zeros((30, 10), int)
    run_control_flow[30](out)
    for me, row in enumerate(expected):
        control_flow(PythonPointer(row), me)
    assert out.numpy().tolist() == expected.tolist()


def test_a_name_takes_the_type_of_its_value(dev):
    k = define(
        "out, narrow",
        """
        x = narrow[0]
        x = x + 100
        out[0] = x
        x = np.int64(x) * 1000
        out[1] = x
        total = 0
        for i in range(3):
            total = total / 2 + narrow[0]
        out[2] = total
        y = narrow[0] if asc_get_block_idx() == 0 else 0.5
        out[3] = y * 2
        """,
    )
    out = dev.zeros(4)
    k[1](out, dev.array([100], np.int8))
    assert out.numpy().tolist() == [-56, -56000, 175, 200]


def test_pointers_can_be_chosen_and_swapped(dev):
    k = define(
        "a, b",
        """
        me = asc_get_block_idx()
        source, target = a + me, b + me
        for _ in range(me):
            target[0] = source[0] + 1
            source, target = target, source
        (a + 4 if me % 2 else 4 + b)[me] = (source + 2 - 1)[-1]
        """,
    )
    a, b = dev.zeros(8, np.int32), dev.zeros(8, np.int32)
    k[4](a, b)
    assert (a.numpy().tolist(), b.numpy().tolist()) == ([0, 0, 2, 2, 0, 1, 0, 3], [0, 1, 1, 3, 0, 0, 2, 0])


def test_scalar_arguments_and_keywords(dev):
    k = define("out, a, b, c, flag=True", "out[0] = (a >> 62) + b + (c + c) + (10 if flag else 20)")
    out = dev.zeros(1)
    k[1](out, 2**63, c=np.int8(100), b=0.5)
    assert out.numpy().tolist() == [2 + 0.5 - 56 + 10]


def test_ranges_at_the_ends_of_int64(dev):
    k = define(
        "out, start, stop, step", "for i in range(start, stop, step):\n    out[0] += 1\n    out[1] = i"
    )
    for bounds in [
        (2**63 - 3, 2**63 - 1, 5),
        (-(2**63), 2**63 - 1, 2**62),
        (5, -(2**63), -(2**63)),
        (3, 3, 1),
    ]:
        out = dev.zeros(2, np.int64)
        k[1](out, *bounds)
        assert out.numpy().tolist() == [len(list(range(*bounds))), [0, *range(*bounds)][-1]]


def test_outside_values_are_read_at_each_launch():
    settings, sizes, scale = types.SimpleNamespace(extra=1), (2, 3), 10

    @gpuasc.kernel
    def k(out):
        if scale > 1000:
            print("never compiled")
        out[0] = scale * sizes[1] + settings.extra + np.iinfo(out.dtype).max // 2**30 + len(sizes)

    out = gpuasc.Device("numpy").zeros(1, np.int32)
    results = []
    for scale, settings.extra in [(10, 1), (20, 1), (20, 5)]:  # noqa: B007
        k[1](out)
        results += out.numpy().tolist()
    assert results == [34, 64, 68]


def test_a_helper_may_share_a_name_with_the_runtime(dev):
    k = cell("""
        def mod(a, b): return a - b + 1000
        def max(a, b): return a + b

        @kernel
        def k(out):
            out[0] = mod(out[0], asc_get_block_num()) + max(out[0], asc_get_block_num())
    """)["k"]
    out = dev.array([5])
    k[1](out)
    assert out.numpy().tolist() == [1010]


def test_items_and_lengths_from_outside_are_not_stale():
    items, table = [1, 2], np.array([7])
    k = cell("@kernel\ndef k(out):\n    out[0] = len(items) * 10 + table[0]", items=items, table=table)["k"]
    out = gpuasc.Device("numpy").zeros(1, np.int32)
    k[1](out)
    items.append(3)
    k[1](out)
    assert out.numpy().tolist() == [37]


def test_each_call_of_a_helper_has_its_own_ub(dev):
    k = cell("""
        def fresh(value):
            tile = ub(1, np.int32)
            tile[0] = value
            return tile

        @kernel
        def inner(out, value):
            out[0] = value

        @kernel
        def k(out):
            a, b = fresh(1), fresh(2)
            inner(out, a[0] * 10 + b[0])
    """)["k"]
    out = dev.zeros(1, np.int32)
    k[1](out)
    assert out.numpy().tolist() == [12]


def test_names_and_messages_stay_text(dev):
    k = cell(r"""
        def memcpy(new, 总数):
            return new + 总数

        @kernel
        def main(int, half, NULL, __x):
            '''*/ #error \\'''
            i64, py, t, t_, threadIdx, asc_init, int32_t = half, NULL, __x, half, half, half, half
            int[0] = memcpy(i64 + py + t + t_ + threadIdx, asc_init + int32_t)
            assert half == 1, '"); #error {0} %s \\\n'
    """)["main"]
    out = dev.zeros(1, np.int64)
    k[1](out, 1, 10, 100)
    assert out.numpy().tolist() == [115] and "error" not in k.source(out, 1, 2, 3)
    with pytest.raises(gpuasc.KernelFault, match=r"#error \{0\} %s"):
        k[1](out, 2, 0, 0)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("x = [1, 2]", r"`\[1, 2\]` is not part of the kernel language"),
        ("print(1)", "not part of the kernel language"),
        ("p[0] = np.sum(p)", "not part of the kernel language"),
        ("f[0] = math.sqrt(f[0])", "not part of the kernel language"),
        ("x = lambda: 1", "not part of the kernel language"),
        ("import os", "not part of the kernel language"),
        ("try: pass\nfinally: pass", "not part of the kernel language"),
        ("raise ValueError", "not part of the kernel language"),
        ("yield 1", "not part of the kernel language"),
        ("p[0] = (x := 1)", "not part of the kernel language"),
        ("a, b = p", "not part of the kernel language"),
        ("for x in p: pass", "for name in range"),
        ("while n: pass\nelse: pass", "cannot have an else"),
        ("return 1", "returns nothing"),
        ("k(p, f, n)", "cannot recurse"),
        ("p[0] = missing", "missing is not defined"),
        ("p[0] = x\nx = 1", "x may have no value here"),
        ("p[0] = 'a'", "a number is needed here, not a Python str"),
        ("p[0] = f[0]", r"int32 is needed here, not float32; convert it with np.int32"),
        ("p[0] = 2**31", "2147483648 does not fit int32"),
        ("p[0] = 9**9**9**9", "too large"),
        ("p[0] = 1 // 0", "division by zero"),
        ("p[0] = n ** 2", r"\*\* works on constants only"),
        ("f[0] = f[0] % 2", "% needs integers"),
        ("f[0] = np.float64(n)", "has no float64; use float32"),
        ("p[f[0]] = 1", "an index must be an integer"),
        ("p[1:2] = 1", "takes one index"),
        ("p[0] = len(p)", "no length"),
        ("p[0] = n in p", "`in` needs its options"),
        ("n[0] = 1", "only a pointer has elements"),
        ("x = p * 2", "does not work on these pointers"),
        ("x = p if n else f", "no one type holds a pointer to int32 in GM or a pointer to float32"),
        ("p[0] = asc_sync()", "not None"),
        ("asc_sync", "without calling it"),
        ("asc_atomic_add(p[0], 1)", r"write p \+ i, not p\[i\]"),
        ("asc_atomic_add(p)", r"takes \(address, val\)"),
        ("asc_atomic_and(f, 1)", "and does not exist for float32; use int32"),
        ("asc_atomic_add(ub(1, np.int32), 1)", "must be a pointer into GM"),
        ("asc_set_atomic_add(np.uint64)", "do not exist for uint64"),
        ("asc_set_store_atomic_config_v2(1, 2)", "unsupported on arch generic; it needs dav-3510"),
        ("asc_sync_pipe(PIPE_S)", "must be the constant PIPE_V"),
        ("asc_sync_notify(PIPE_V, PIPE_V, 0)", "two different pipes"),
        ("asc_copy_gm2ub_align(ub(8, np.int32), f, 32)", "two pointers of one type"),
        ("ub(n, np.int32)", "must be a positive constant"),
        ("ub(63_488, np.float32); ub(1, np.int8)", "253,984 bytes, and generic has 253,952"),
    ],
)
def test_anything_else_is_an_error_at_its_line(body, message):
    dev = gpuasc.Device("numpy")
    with pytest.raises(gpuasc.CompileError, match=message) as caught:
        define("p, f, n", f"pass\n{body}")[1](dev.zeros(1, np.int32), dev.zeros(1), 1)
    assert caught.value.location.line == 4 and body.splitlines()[0] in str(caught.value)


def test_a_name_must_have_a_value_on_every_path():
    with pytest.raises(gpuasc.CompileError, match=r":5: i may have no value"):
        define("p", "for i in range(3):\n    pass\np[0] = i").source(gpuasc.Device("numpy").zeros(1))


def test_a_huge_kernel_is_refused(monkeypatch):
    monkeypatch.setattr("gpuasc.lang.scope.MOST_NODES", 5000)
    doubling = "\n".join(f"def f{i + 1}(x): return f{i}(x) + f{i}(x)" for i in range(40))
    k = cell(f"def f0(x): return x\n{doubling}\n@kernel\ndef k(n): f40(n)")["k"]
    with pytest.raises(gpuasc.CompileError, match="too large"):
        k.source(1)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("+".join(["n"] * 300), 900),
        (f"max({', '.join(f'n + {i}' for i in range(2000))})", 2002),
        ("np.int64(" * 40 + "n" + " < np.uint64(n))" * 40, 1),
    ],
    ids=["sum", "max", "comparisons"],
)
def test_a_long_expression_stays_linear(expression, expected):
    k, out = define("p, n", f"p[0] = {expression}"), gpuasc.Device("numpy").zeros(1, np.int64)
    k[1](out, 3)
    assert out.numpy()[0] == expected and len(k.source(out, 3)) < 10 * len(expression)


def test_a_kernel_without_source():
    names = {}
    exec("def k(p): pass", names)
    with pytest.raises(gpuasc.CompileError, match="define it in a file or a notebook"):
        gpuasc.kernel(names["k"]).source(1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda k, p: k(p, 1), r"k\[cores\]\(...\)"),
        (lambda k, p: k[0], "at least 1"),
        (lambda k, p: k[2**31](p, 1), "more than the 2,147,483,647"),
        (lambda k, p: k[1](p), "missing a required argument: 'n'"),
        (lambda k, p: k[1](1, 1), "at least one buffer"),
        (lambda k, p: k[1](np.zeros(3), 1), r"p must be a buffer or a number, not ndarray; put it in GM"),
        (lambda k, p: k[1](p, 2**64), "does not fit uint64"),
        (lambda k, p: k[1](p, gpuasc.Device("numpy").zeros(1)), "n is a buffer of another device"),
        (lambda k, p: k[1](p.device.zeros(1, float), 1), "p holds float64"),
        (lambda k, p: gpuasc.asc_atomic_add(p, 1), "inside a function marked @gpuasc.kernel"),
        (lambda k, p: gpuasc.kernel(3), "goes on a plain function"),
        (lambda k, p: gpuasc.Device("numpy", threads=2), "option of the native backend"),
    ],
)
def test_a_bad_launch(call, message):
    with pytest.raises(gpuasc.UsageError, match=message):
        call(define("p, n", "p[0] = n"), gpuasc.Device("numpy").zeros(1))
