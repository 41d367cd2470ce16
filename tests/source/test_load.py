"""gpuasc.load: real Ascend C, launched from Python."""

import functools
import re

import numpy as np
import pytest

import gpuasc
from gpuasc.spec.chips import GENERIC
from tests.support import model, nvidia
from tests.support.model import bfloat16, raw
from tests.support.paths import PROGRAMS

pytestmark = pytest.mark.usefixtures("compiler")
SOURCE = PROGRAMS / "kernels.asc"
SHAPE = np.dtype([("sign", "i1"), ("offset", "i8"), ("scale", "f4")], align=True)

FAULTS = [
    ("out-of-bounds", r"element 8 is outside p \(8 elements, 32 bytes\)"),
    ("misaligned", "the address in its allocation is 4"),
    ("out-of-bounds", "36 bytes from byte 0 is outside its UB array"),
    ("misaligned", "the UB address is 4,"),
    ("assertion-failed", r"\[ASSERT\] p\[0\] == 1"),
    ("out-of-bounds", "brings the UB to 254,016 bytes"),
    ("unsupported", "cannot be mixed"),
    ("deadlock", "waits in a loop"),
    # From here on, plain C++, which only the CPU checks.
    ("out-of-bounds", "element 8 is outside p"),
    ("out-of-bounds", r"element 8 is outside its array, of type .*int ?\[8]"),
    ("out-of-bounds", "is outside"),
    ("out-of-bounds", "address 0x0 is outside all the GM"),
    ("out-of-bounds", "33 bytes from byte 0 is outside p"),
    ("division-by-zero", "the divisor is 0"),
    ("deadlock", "waits in a loop"),
]


@functools.cache
def module(**defines):
    return gpuasc.load(SOURCE, defines)


def line_of(number):
    return next(
        i for i, line in enumerate(SOURCE.read_text().splitlines(), 1) if line.endswith(f"// fault {number}")
    )


def test_a_plain_update_loses_where_an_atomic_does_not(dev, capfd):
    plain, atomic = dev.zeros(1, np.int32), dev.zeros(1, np.int32)
    module().count[4096](plain, atomic)
    assert atomic.numpy()[0] == 4096 and capfd.readouterr().out == ""
    if dev.backend != "cuda" and not dev._backend.settings.threads:
        assert plain.numpy()[0] < 100


def test_the_seed_fixes_plain_accesses_too():
    def count(seed):
        dev = gpuasc.Device("native", seed=seed)
        plain = dev.zeros(1, np.int32)
        module().count[500](plain, dev.zeros(1, np.int32))
        return int(plain.numpy()[0])

    counts = [count(seed) for seed in range(8)]
    assert counts == [count(seed) for seed in range(8)] and len(set(counts)) > 1


def test_cores_wait_for_each_other(dev):
    total, order, seen = dev.zeros(1, np.int64), dev.zeros(200, np.int32), dev.zeros(300, np.int32)
    module().locked[1024](dev.zeros(1, np.uint32), total)
    module().chain[200](dev.zeros(1, np.int32), order)
    module().barrier[300](dev.zeros(1, np.int32), seen)
    assert total.numpy()[0] == 1024 * 1025 // 2
    assert (order.numpy().tolist(), seen.numpy().tolist()) == (list(range(200, 0, -1)), [300] * 300)


@pytest.mark.parametrize(
    "form", [lambda a: a, lambda a: a[0], np.ndarray.tobytes, lambda a: a.astype(SHAPE.newbyteorder())]
)
def test_arguments_of_every_kind(dev, form):
    out, shape = dev.zeros(1), form(np.array([(-1, 1000, 0.5)], SHAPE))
    module().arguments[1](out, shape, 200, 1.5, bfloat16(0.25), True, dev.array([0x0700], np.int16), None)
    assert out.numpy().tolist() == [-500 + 200 + 9 + 0.25 + 1 + 7 + 1]


def test_a_template_by_its_arguments(dev):
    out = dev.zeros(2, np.int16)
    module()["ops::fill<int16_t, 7>"][2](out)
    assert out.numpy().tolist() == [7, 7]


def test_every_form_of_ub(dev):
    out = dev.zeros(6, np.int32)
    module().declarations[3, 32](out)
    assert out.numpy().tolist() == [1, 2, 3, 4, 5, 0x7FFA7FFA]
    module().manual[3](out)
    assert out.numpy()[0] == 6


@pytest.mark.parametrize(
    ("name", "dtype"), [("half", "float16"), ("float", "float32"), ("int16_t", "int16"), ("int32_t", "int32")]
)
def test_vector_calls(dev, name, dtype):
    n = 4096 // model.width(dtype)
    a, b = data = (np.random.default_rng(0).standard_normal((2, n)) * (9000 if "int" in dtype else 9)).astype(
        dtype
    )
    out = dev.zeros((13, n), dtype)
    module()[f"arithmetic<{name}>"][1](out, dev.array(data))
    expected = [f(a, y) for y in (b, 3) for f in (np.add, np.subtract, np.multiply, np.maximum, np.minimum)]
    expected += [
        np.full(n, 3, dtype),
        a + np.tile(b[: n // 2], 2),
        np.tile(a.reshape(16, -1)[:2], 8).ravel() * 3,
    ]
    assert raw(out) == raw(np.array(expected))


def test_the_saturation_flag(dev):
    out, ctrl = dev.array([60000] * 3, np.float16), dev.zeros(1, np.int64)
    module().saturation[1](out, ctrl)
    assert (out.numpy().tolist(), ctrl.numpy()[0] >> 6 & 31) == ([np.inf, 65504, np.inf], 2)


def test_printf(dev, capsys):
    module().talk[2](device=dev)
    lines = [
        f"[AIV Block {i}/2] {text}"
        for i in (0, 1)
        for text in (f"-1 4294967295 ff  1.50 0.250000 %d text% {i}", "next")
    ]
    assert capsys.readouterr().out.splitlines() == lines


def test_too_much_output_is_dropped_and_said_so(capsys):
    module().talk[30_000](device=gpuasc.Device("numpy"))
    assert capsys.readouterr().out.endswith("one launch can print 4 MiB]\n")


def fault_of(dev, which, **defines):
    with pytest.raises(gpuasc.KernelFault) as caught:
        module(**defines).faults[5](dev.zeros(8, np.int32), dev.zeros(8, np.float16), which)
    return caught.value


def test_faults_name_core_and_line(device):
    on_gpu = device().backend == "cuda"
    dev = device(timeout=0.2) if on_gpu else device()
    for which, (rule, message) in enumerate(FAULTS[:8] if on_gpu else FAULTS):
        rule, message = ("timeout", "no core") if on_gpu and rule == "deadlock" else (rule, message)
        fault = fault_of(dev, which)
        assert (fault.rule, fault.core, fault.location) == (rule, 3, (str(SOURCE), line_of(which)))
        assert re.search(message, fault.message), fault
    fault = fault_of(device(timeout=0.1), 17)
    assert (fault.rule, fault.location.line) == ("timeout", line_of(17))


@pytest.mark.parametrize("threads", [None, 2])
def test_a_crash_does_not_take_python_with_it(threads):
    dev = gpuasc.Device("native", threads=threads)
    trapped, overflowed = fault_of(dev, 15, CRASH="__builtin_trap()"), fault_of(dev, 16)
    assert (trapped.rule, trapped.location.line, overflowed.rule) == ("crash", line_of(15), "crash")
    assert "stack is full" in overflowed.message


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m, d: m.nothing, "no kernel is called nothing .* use count, locked"),
        (lambda m, d: m.fill, r'module\["fill<float>"\]'),
        (lambda m, d: m["count); system("], "does not name a kernel"),
        (lambda m, d: m.count(), r"count\[cores\]"),
        (lambda m, d: m.talk[1](), "pass device="),
        (
            lambda m, d: m.count[1](d.zeros(1, "i4")),
            r"takes \(plain: int32\*, atomic: int32\*\), and was given 1",
        ),
        (
            lambda m, d: m.count[1](d.zeros(1, "i4"), d.zeros(1)),
            "atomic: int32. needs a buffer of int32, not of float32",
        ),
        (lambda m, d: m.count[1](d.zeros(1, "i4"), 0), "needs a buffer or None"),
        (lambda m, d: m.faults[1](d.zeros(1, "i4"), None, 2**31), "which = 2147483648 does not fit int32"),
        (lambda m, d: m.faults[1](d.zeros(1, "i4"), None, [1]), "needs one number"),
        (lambda m, d: m.arguments[1](d.zeros(1), bytes(13), *[None] * 6), "24 bytes was given 13"),
        (lambda m, d: m.arguments[1](d.zeros(1), 3, *[None] * 6), "needs bytes or a NumPy record"),
        (lambda m, d: gpuasc.load("missing.asc"), "missing.asc is not a file"),
        (lambda m, d: gpuasc.load(SOURCE, {"A B": 1}), "cannot be a macro"),
        (lambda m, d: gpuasc.load(SOURCE, {"A": "1\n#error"}), "cannot be a macro"),
    ],
)
def test_arguments_are_checked_against_the_signature(call, message):
    with pytest.raises(gpuasc.UsageError, match=message):
        call(module(), gpuasc.Device("numpy"))


def test_a_kernel_must_be_picked_out_exactly():
    with pytest.raises(gpuasc.UsageError, match="overloaded is overloaded"):
        gpuasc.load(SOURCE.with_name("launches.asc"), {"AMOUNT": 1})["overloaded"]
    with pytest.raises(gpuasc.CompileError, match="template arguments do not fit"):
        module()["fill<1, 2>"][1](gpuasc.Device("numpy").zeros(1))


def test_a_chip_refuses_what_it_lacks():
    dev = gpuasc.Device("numpy", "dav-2201")
    with pytest.raises(
        gpuasc.CompileError, match=r"kernels.asc:14: unsupported: dav-2201 has no scalar atomics"
    ):
        module().count[1](dev.zeros(1, np.int32), dev.zeros(1, np.int32))


def test_device_code_alone_sees_the_arch(tmp_path):
    source = tmp_path / "arch.asc"
    source.write_text(
        """
        #if defined(__NPU_ARCH__) && __NPU_ARCH__ != 2201
        #error only for A2
        #endif
        __global__ __vector__ void k(__gm__ int32_t* p) { *p = __NPU_ARCH__; }
        """
    )
    out = gpuasc.Device("numpy", "dav-2201").zeros(1, np.int32)
    gpuasc.load(source).k[1](out)
    assert out.numpy().tolist() == [2201]


@pytest.mark.parametrize("sm", nvidia.ARCHES)
def test_nvrtc_builds_them(sm):
    names = [name for name in module()._unit.plain if name != "faults"] + [
        "arithmetic<half>",
        "ops::fill<int, 3>",
        "faults",
    ]
    for name in names if sm == 90 else names[sm % 3 :: 3]:
        built = nvidia.build_kernel(module()._for(GENERIC)[name].code, sm, sloppy=name == "faults")
        assert nvidia.files_named(built) <= {str(SOURCE)}, name
