"""Kernels from text, registered the way a notebook registers its cells."""

import functools
import itertools
import linecache
import textwrap

_numbers = itertools.count()


def cell(text, **names):
    """Run the text, with gpuasc's names and np in scope, and return its globals."""
    file = f"<cell-{next(_numbers)}>"
    text = textwrap.dedent(text).strip("\n") + "\n"
    linecache.cache[file] = len(text), None, text.splitlines(keepends=True), file
    exec("import gpuasc, math, numpy as np; from gpuasc import *; from ml_dtypes import bfloat16", names)
    exec(compile(text, file, "exec"), names)
    return names


@functools.cache
def define(parameters, body):
    """A kernel whose body starts on line 3."""
    return cell(f"@kernel\ndef k({parameters}):\n{textwrap.indent(textwrap.dedent(body).strip(), '    ')}")[
        "k"
    ]


def programs(kernel):
    return list(kernel._programs.values())
