"""Header names that no file has, and the real headers that they stand for."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

# The vendor splits its API over hundreds of headers, which all lead to a few in cuda_kernels/include/. Each row gives
# one of those, and the other names for it. A call that we lack is refused where it is used, not where it is included.
_ALIASES = [
    ("acl/acl.h", "acl/acl_base.h acl/acl_rt.h"),
    (
        "cuda_kernels/api/acl/platform.h",
        "tiling/platform/platform_ascendc.h utils/tiling/platform/platform_ascendc.h",
    ),
    (
        "c_api/asc_simd.h",
        "c_api/* utils/base/sys_constants.h utils/base/sys_macros.h utils/debug/asc_printf.h",
    ),
    ("kernel_operator.h", "simt_api/cpp/*"),
    ("simt_api/asc_simt.h", "simt_api/*"),
    ("op_kernel/math_util.h", "op_kernel/platform_util.h"),
    ("kernel_operator.h", "basic_api/* adv_api/* lib/math/* lib/matrix/* lib/matmul_intf.h"),
    ("kernel_operator.h", "kernel_operator_* kernel_basic_intf.h kernel_vec_intf.h kernel_cube_intf.h"),
    ("kernel_operator.h", "kernel_common.h kernel_macros.h kernel_tensor.h kernel_type.h kernel_utils.h"),
    ("kernel_operator.h", "kernel_tpipe.h kernel_tpipe_impl.h kernel_tiling/kernel_tiling.h"),
    ("kernel_operator.h", "lib/*/kernel_operator_* lib/*/kernel_tpipe_impl.h lib/*/kernel_cube_intf.h"),
    ("kernel_operator.h", "impl/dav_c220/kernel_operator_reg_others_impl.h"),
    ("kernel_operator.h", "ascendc/host_api/tiling/template_argument.h"),
]

_MOST_LEVELS = 4  # from an operator's folder up to the root of its repository


def vendor_header(name: str) -> str | None:
    """The header of ours that this name of the vendor's stands for."""
    if not re.fullmatch(r"(\w{1,99}/){0,9}\w{1,99}\.h", name):
        return None
    return next((ours for ours, names in _ALIASES if any(fnmatchcase(name, n) for n in names.split())), None)


def copied_header(name: str, includer: str) -> tuple[str, str] | None:
    """For a name such as `../inc/x.h` in an operator's kernel: a folder, and the header's real path within it.

    The vendor builds kernels from a copy of the repository in which each `OPERATOR/op_kernel/` has become `OPERATOR/`,
    all side by side, and `common/inc/op_kernel/` has become `inc/`. Kernels include each other by those paths.
    """
    path = Path(os.path.normpath(includer))
    kernels = next((folder for folder in path.parents if folder.name == "op_kernel"), None)
    if kernels is None or not name.startswith("../"):
        return None
    # `OPERATOR/` is on the include path too.
    for start in dict.fromkeys([path.parent.relative_to(kernels), Path()]):
        operator, _, header = os.path.normpath(Path(kernels.parent.name, start, name)).partition("/")
        for group in () if operator == ".." else _groups_of_operators(kernels.parent):
            if os.path.isfile(group / operator / "op_kernel" / header):
                return str(group), f"{operator}/op_kernel/{header}"
    return None


def _groups_of_operators(operator: Path) -> Iterator[Path]:
    """The folders that may hold other operators of the same repository, nearest first."""
    yield operator.parent
    above = operator.parents[:_MOST_LEVELS]
    marks = ("common/inc/op_kernel", ".git", "build.sh")
    if root := next((folder for folder in above if any(os.path.exists(folder / m) for m in marks)), None):
        yield root / "common"
        yield from above[1 : above.index(root) + 1]
        yield from sorted(root.glob("*/"))
        yield from sorted(root.glob("*/*/"))
