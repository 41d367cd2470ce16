"""The headers of an operator's host code. Those of the vendor's framework all lead to one of ours."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from gpuasc.source.aliases import copied_header
from gpuasc.source.includes import Includes

HOST_HEADER = "cuda_kernels/api/op_host/op_host.h"

# A call that we lack is refused where it is used, not where its header is included.
_FRAMEWORK = """
    register/* graph/* exe_graph/* runtime/* tiling/* platform/* log/* op_common/* op_host/util/* util/* utils/*
    op_host/tiling_base_* op_host/infershape_* infershape_* atvoss/* base/* toolchain/* acl/acl_base.h securec.h
    kernel_tiling/kernel_tiling.h ascendc/host_api/* dlog_pub.h
""".split()  # noqa: SIM905


def _is_of_framework(name: str) -> bool:
    is_plain = re.fullmatch(r"(\w{1,99}/){0,9}\w{1,99}\.h", name)
    return bool(is_plain) and any(fnmatchcase(name, pattern) for pattern in _FRAMEWORK)


def is_cann_install(folder: str) -> bool:
    """Users have it on their include path, and its headers need the vendor's libraries."""
    return os.path.isfile(os.path.join(folder, "register", "op_def_registry.h"))


class HostIncludes(Includes):
    """A repository's own header wins over the framework's of the same name."""

    @property
    def contents(self) -> dict[str, str]:
        """The text of the source and of every header that it may read, by path."""
        return {path: file.text for path, file in self._files.items()}

    def _follow(self, name: str, includer: str, is_quoted: bool) -> Iterator[str]:
        beside = [os.path.dirname(includer)] if is_quoted else []
        # The vendor's build has the op_host/ of every operator that this one depends on on its path.
        hosts = [str(folder) for folder in Path(includer).parents if folder.name == "op_host"]
        for folder in (*beside, *self._folders, *hosts):
            if os.path.isfile(found := os.path.join(folder, name)):
                if folder not in (*beside, *self._folders):
                    self._folders.append(folder)
                yield found
                return
        if _is_of_framework(name):
            self._aliases[name] = HOST_HEADER
        elif copied := copied_header(name, includer):
            folder, self._aliases[os.path.normpath(name)] = copied
            self._alias_folders.append(folder)
            yield os.path.join(*copied)
