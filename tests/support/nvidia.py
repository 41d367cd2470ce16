"""NVIDIA's real compiler and disassembler, which need no GPU."""

import importlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from gpuasc.backends.cuda.entry import cuda_options, gpu_code
from gpuasc.backends.cuda.nvrtc import QUICK_ASSEMBLY, compile_cuda
from tests.conftest import SIMULATED, missing

ARCHES = [int(sm) for sm in os.environ.get("GPUASC_TEST_SMS", "75 80 90 120").split()]


def _nvrtc():
    try:
        nvrtc = importlib.import_module("cupy").cuda.nvrtc
        nvrtc.getVersion()
    except (ImportError, RuntimeError):
        missing("CuPy and NVRTC (the extra cuda13)")
    return nvrtc


def build(source, name, sm, options=(), sloppy=False, quick=False):
    """Compile as the backend does, and check what must hold for all our code.

    `sloppy` is for a user's wrong code. `quick` leaves out the optimiser, which takes up to 85% of the time.
    """
    nvrtc = _nvrtc()
    if quick and nvrtc.getVersion() >= (13, 0):
        options = [*(option for option in options if option != QUICK_ASSEMBLY), "--Ofast-compile=max"]
    built = compile_cuda(nvrtc, source, name, sm, options)
    log = re.sub(r"nvrtc: warning: Architectures prior to .*\n?", "", built.log)
    assert sloppy or log == "", log
    assert SIMULATED or built.cubin.startswith(b"\x7fELF")  # gpusim stops NVRTC at PTX
    assert ".ftz" not in built.ptx
    assert sloppy or not re.search(r"\btrap;", built.ptx)
    return built


def build_kernel(program, sm, sloppy=False, quick=False):
    """Users' C++ is optimised for the older architectures only; the runtime under it is, for all."""
    code = gpu_code(program.code())
    return build(code.text, "kernel.cu", sm, cuda_options(code), sloppy, quick or (code.loaded and sm >= 90))


def files_named(built):
    """The source files that a fault could be blamed on."""
    arrays = re.findall(r"\.b8 \S*str\S*\[\d+\] = \{([\d, ]+)\}", built.ptx)
    texts = (bytes(int(n) % 256 for n in array.split(",")).rstrip(b"\0").decode() for array in arrays)
    return {text for text in texts if re.search(r"\.(h|cu|asc)$", text)}


def _sections(pattern, text):
    parts = re.split(pattern, text, flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def ptx_by_kernel(built):
    return _sections(r"\.entry (\w+)\(", built.ptx)


def sass_by_kernel(built, folder):
    found = [*Path(sys.prefix).glob("lib/*/site-packages/nvidia/*/bin/nvdisasm"), shutil.which("nvdisasm")]
    if found[0] is None:
        missing("nvdisasm (the extra dev)")
    (folder / "cubin").write_bytes(built.cubin)
    listing = subprocess.run(
        [found[0], "-c", folder / "cubin"], capture_output=True, text=True, check=True
    ).stdout
    return _sections(r"^\.text\.(\w+):", listing)


def lacks_vector_atomics():
    return _nvrtc().getVersion() < (12, 1)
