"""The operators that tests call. Each is compiled once in a process."""

import functools

import gpuasc
from tests.support.paths import PROGRAMS, ROOT

REPOSITORY = PROGRAMS / "operators"
FOLDERS = {
    "scatter_sum": ROOT / "examples/scatter_sum",
    "probe": REPOSITORY / "group/probe",
    "tally": REPOSITORY / "group/tally",
}


@functools.cache
def operator(name, *macros):
    return gpuasc.operator(FOLDERS[name], defines=dict.fromkeys(macros, 1))
