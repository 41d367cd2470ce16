"""Which loops -ffinite-loops removes."""

import pytest

from gpuasc.source.plain_polls import plain_polls
from gpuasc.source.preprocess import Preprocessed
from gpuasc.source.syntax import Syntax

PROGRAM = """using Flag = volatile int*;
struct Box {{ int plain; volatile int fresh; Box* next; }};
template <class T> void k(int* p, volatile int* v, Flag flag, T any, Box* box, volatile Box* all, int n, int m) {{ {} }}
"""


@pytest.mark.parametrize(
    ("loop", "removed"),
    [
        ("while (*p == 0) {}", True),
        ("while (n == -1) { n = p[m]; }", True),
        ("while (box->plain != n);", True),
        ("while (true) { if (*p) break; }", True),
        ("while (*v == 0) {}", False),
        ("while (*flag == 0) {}", False),
        ("while (*any == 0) {}", False),
        ("while (*(volatile int*)p == 0) {}", False),
        ("while (box->fresh == 0) {}", False),
        ("while (all->plain == 0) {}", False),
        ("while (asc_ldcg(p) == 0) {}", False),
        ("while (n != 0) n = p[n];", False),
        ("while ((n = p[n]) != 0) {}", False),
        ("while (n) { n = m; m = 0; }", False),
        ("while (n < 2) { if (n) n = 2; else break; }", False),
        ("while (n--) {}", False),
        ("while (n > 0) n -= m;", False),
        ("while (*p != 1) *p = n;", False),
    ],
)
def test_only_a_loop_that_repeats_plain_loads_is_removed(loop, removed):
    syntax = Syntax(Preprocessed(PROGRAM.format(loop), [], []))
    assert len(list(plain_polls(syntax, syntax.items, syntax.functions(syntax.items)))) == removed
