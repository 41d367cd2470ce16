"""Ascend C sources with random damage."""

import random
import re

from tests.support.paths import PROGRAMS

ORIGINALS = [PROGRAMS / f"{name}.asc" for name in ("kernels", "launches", "styles")]

_TOKEN = re.compile(r'(?m)^#.*\n|\n|"[^"\n]*"|\w+|[^\S\n]+|.')
_WORDS = """
    __global__ __aicore__ __vector__ __ubuf__ __gm__ __cube__ __mix__( __mix__(0,1) __launch_bounds__((
    __attribute__(( <<< >>> <<<1>>>( <<<>>>() operator operator<< template<> template<class...> namespace
    extern"C"{ extern static constexpr struct friend using typename goto do for(;;) while(1) if(g_coreType==AIC)
    [] [&] ... :: ( ) { } [ ] < > ; , = * & " ' \\ R"x( )x" 1'0 printf( block_idx auto decltype( ~ \xe4\xb8\xad \x00
    gpuasc_key_is( gpuasc_key_is(0,1) gpuasc_register("",T); gpuasc_tiling gpuasc_task_type(-1,X); TILING_KEY_VAR
"""
_PIECES = [
    *_WORDS.split(), "extern __ubuf__ int d[];", "__ubuf__ int u[4] = {1};", "__ubuf__ int;", "namespace a::b {",
    "__global__ void k() {", "__global__ k {}", "__global__ int (*f)() {}", "__global__ operator int() {}",
    "using namespace std;",
]  # fmt: skip
_DIRECTIVES = [
    "\n#line 0\n", '\n#line 7 ""\n', '\n#line 9 "\\0\\n\\777"\n', '\n# 1 "x" 3\n', '\n#line 1 "<x>"\n', "\n#if 0\n",
    '\nauto r = R"(\n#system 99\n)";\n', '\nauto s = R"(\n# 1 "x" 3\n)";\n', "\n#define int\n", "/*", "\r",
    "\n#include __FILE__\n", '\n#include "."\n', "\xff\xfe", "\xef\xbb\xbf", "\x81\\\n", "\n#pragma pack(\n",
]  # fmt: skip


def damaged(text, seed, *, preprocessed):
    """Bytes held as Latin-1. After the preprocessor there are no directives but its own, and those stay whole."""
    r, tokens = random.Random(seed), _TOKEN.findall(text)
    for _ in range(r.choice([1, 1, 2, 4, 12])):
        start = r.randrange(len(tokens))
        end = start + r.choice([0, 0, 1, 1, 2, 8, 60])
        other = r.randrange(len(tokens))
        new = r.choice([[], [f" {r.choice(_PIECES)} "], tokens[other : other + r.randint(1, 30)]])
        if preprocessed:
            kept = [f"\n{token}" for token in tokens[start:end] if "#" in token[:2]]
            new = [token for token in new if "#" not in token[:2]] + kept
        elif r.random() < 0.5:
            new = [r.choice(_DIRECTIVES)]
        tokens[start:end] = new
    return "".join(tokens)
