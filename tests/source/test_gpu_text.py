"""Which C++ kernels get fences, stack checks and atomic copies on a GPU."""

import pytest

from gpuasc.source.gpu_text import GpuText

COPY = "DataCopy(tile, gm[i], 8);"


@pytest.mark.parametrize(
    ("body", "communicates"),
    [
        (f"for (int i = 0; i < n; ++i) {{ {COPY} PipeBarrier<PIPE_ALL>(); }}", False),
        (f"do {{ {COPY} }} while (0);", False),
        ("while (n--) p[n] = 1;", False),
        ('asc_atomic_add(p, 1); AscendC::AtomicMax<int>(p, 2); print("SyncAll while");', False),
        ("p[1] = asc_atomic_add(p, 1);", True),
        ("asc_atomic_add(p, asc_atomic_add(p, 1));", True),
        ("auto f = asc_atomic_add;", True),
        ("SyncAll();", True),
        ("*(volatile int*)p = 1;", True),
        (f"while (tile.GetValue(0) == 0) {COPY}", True),
        (f"for (;;) {{ {COPY} if (tile.GetValue(0)) return; }}", True),
        (f"for (; tile.GetValue(0) < n;) {COPY}", True),
        (f"for (int i = 0; i < n && !seen; ++i) {COPY}", True),
        (f"for (int i = 0; i < n; ++i) {{ {COPY} if (tile.GetValue(0)) break; }}", True),
        (f"again: {COPY} if (!tile.GetValue(0)) goto again;", True),
    ],
)
def test_cores_communicate_only_if_one_can_watch_another(body, communicates):
    assert GpuText(f"void k(int* p, int n) {{ {body} }}").communicates() == communicates


@pytest.mark.parametrize(
    ("text", "guards"),
    [
        ("int f(int n) { return g(n); } int g(int n) { return n; }", 0),
        ("int f(int n) { return n ? f(n - 1) : 0; }", 1),
        ("int* f(int n) { return ns::g<int>(n); } template <class T> T& g(int n) { return *f(n); }", 1),
        ("struct A { void f(); }; void A::f() { next->f(); } void g() { g(); }", 2),
        ("constexpr int f(int n) { return n ? f(n - 1) : 0; }", 0),
        ('void f() { print("乗 f()"); }\nvoid g() { g(); }', 1),
    ],
)
def test_every_cycle_of_calls_has_a_guard(text, guards):
    guarded = GpuText(text).guarded()
    assert guarded.count("{ ::gpuasc::recursive_call(") == guards
    assert guarded.count("\n") == text.count("\n")


@pytest.mark.parametrize(
    ("body", "modes"),
    [
        ("SetAtomicNone();", 0),
        ("SetAtomicAdd<float>(); AscendC::SetAtomicMax< half >();", 2),
        ("SetAtomicAdd<float>(); SetAtomicMin<T>();", 1 + 6),
        ("SetAtomicAdd<float>(); SetAtomicType<half>();", 32),
    ],
)
def test_only_the_atomic_copies_that_can_happen_are_built(body, modes):
    assert GpuText(f"void k() {{ {body} }}").modes().bit_count() == modes
