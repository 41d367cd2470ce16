"""What an operator's CMake files and its repository's table of operators say about building its kernel."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpuasc.errors import UsageError
from gpuasc.spec.platforms import Platform
from gpuasc.text import decode

_CMAKE_FILES = ("CMakeLists.txt", "op_host/CMakeLists.txt", "op_kernel/CMakeLists.txt")
_TABLE = "scripts/kernel/binary_config/ascendc_config.json"
_COMMENT_OR_STRING = re.compile(r'("[^"]*")|#.*')
_COMMAND = re.compile(r"\b(\w{1,99})\s*\(([^()]*)\)")
_KEYWORD = re.compile(
    r"KERNEL_SRC|COMPUTE_UNITS?|AUTO_SYNC|OPTIONS|OP_NAME|TILING_DIR|SIMPLIFIED_KEY|IMPL_MODE|DISABLE_IN_OPP"
    r"|DEPENDENCIES|OPTYPE|ACLNNTYPE|HOSTNAME|MODE|DIR"
)
_OFF = ("false", "off", "0", "no")
_NO_FLUSH = ("--cce-no-dcache-flush", "-cce-aicore-dcci-before-kernel-end=false")

# The words after each keyword of a command. Those before its first keyword are under "".
Arguments = dict[str, list[str]]


@dataclass(frozen=True)
class KernelOptions:
    auto_sync: bool  # the vendor's compiler adds its own syncs between calls on tensors
    flushes_dcache: bool  # at the kernel's end
    defines: dict[str, str]


def _read(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}") from None


def _commands(text: str) -> Iterator[tuple[str, Arguments]]:
    """Variables that the file sets are expanded. Conditions are not followed: every command counts."""
    variables: dict[str, str] = {}
    for name, body in _COMMAND.findall(_COMMENT_OR_STRING.sub(lambda found: found[1] or "", text)):
        body = re.sub(r"\$\{(\w+)\}", lambda found: variables.get(found[1], found[0]), body)
        words = [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|([^\s";]+)', body)]
        if name.lower() == "set" and words:
            variables[words[0]] = " ".join(f'"{word}"' for word in words[1:100])
            continue
        arguments: Arguments = {"": []}
        current = arguments[""]
        for word in words:
            if _KEYWORD.fullmatch(word):
                current = arguments.setdefault(word, [])
            else:
                current.append(word)
        yield name.lower(), arguments


def _is_for(units: list[str], platform: Platform) -> bool:
    """A list of none means every chip. A unit may name one model of a chip, as Ascend950PR_9599 does."""
    return not units or any(unit.lower().startswith(platform.socs) for unit in units)


def _for_chip(setting: Any, platform: Platform) -> Any:
    """The table gives a setting once, or for each chip."""
    if isinstance(setting, dict):
        return next((setting[soc] for soc in platform.socs if soc in setting), None)
    return setting


class BuildFiles:
    def __init__(self, folder: Path, root: Path, operator: str) -> None:
        self._operator, self._table = operator, root / _TABLE
        cmake_files = [folder / name for name in _CMAKE_FILES if (folder / name).is_file()]
        self._commands = [command for path in cmake_files for command in _commands(_read(path))]
        self.paths = [*cmake_files, self._table] if self._table.is_file() else cmake_files

    def dependencies(self) -> list[str]:
        """The names of the other operators' folders that it lists."""
        names = (name for _, arguments in self._commands for name in arguments.get("DEPENDENCIES", ()))
        return list(dict.fromkeys(filter(str.isidentifier, names)))

    def tiling_folder(self, platform: Platform) -> str | None:
        for _, arguments in self._commands:
            pairs = zip(arguments.get("COMPUTE_UNIT", ()), arguments.get("TILING_DIR", ()), strict=False)
            for unit, folder in pairs:
                if unit in platform.socs:
                    return folder
        return None

    def _kernel_sources(self, platform: Platform) -> Arguments | None:
        listed = (arguments for name, arguments in self._commands if name == "add_kernel_sources")
        return next((each for each in listed if _is_for(each.get("COMPUTE_UNITS", []), platform)), None)

    def kernel_source(self, platform: Platform) -> str | None:
        return next(iter((self._kernel_sources(platform) or {}).get("KERNEL_SRC", ())), None)

    def _table_row(self, platform: Platform) -> dict[str, Any]:
        try:
            for row in json.loads(_read(self._table)) if self._table in self.paths else ():
                if row.get("name") == self._operator and _is_for(row.get("compute_units", []), platform):
                    return dict(row)
        except (ValueError, AttributeError, TypeError) as error:
            raise UsageError(f"{self._table} is not a JSON list of operators: {error}") from None
        return {}

    def _added_options(self, platform: Platform) -> Iterator[str]:
        """Those of the commands that name this operator, or ALL, and this chip."""
        for name, arguments in self._commands:
            operators = {*arguments[""][:1], *arguments.get("OP_NAME", ())}
            is_for_us = operators & {"ALL", self._operator} and _is_for(
                arguments.get("COMPUTE_UNIT", []), platform
            )
            if name in ("add_ops_compile_options", "npu_op_kernel_options") and is_for_us:
                yield from arguments.get("OPTIONS", ())

    def kernel_options(self, platform: Platform) -> KernelOptions:
        if (listed := self._kernel_sources(platform)) is not None:
            auto_sync, options = "".join(listed.get("AUTO_SYNC", ())), list(listed.get("OPTIONS", ()))
        else:
            row = self._table_row(platform)
            auto_sync = str(_for_chip(row.get("auto_sync"), platform))
            options = list(_for_chip(row.get("compile_options"), platform) or ())
        words = " ".join([*options, *self._added_options(platform)]).split()
        defines = {}
        for word in words:
            if sync := re.fullmatch(r"--cce-auto-sync(?:=(\w+))?", word):
                auto_sync = sync[1] or "on"
            elif define := re.fullmatch(r"-D(\w+)(?:=([^$]*))?", word):
                defines[define[1]] = "1" if define[2] is None else define[2]
        return KernelOptions(auto_sync.lower() not in _OFF, not set(words) & set(_NO_FLUSH), defines)
