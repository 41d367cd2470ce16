"""Which files belong to an operator, on each chip. The vendor's repositories lay them out in several ways."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from gpuasc.errors import UsageError, either
from gpuasc.operators.build_files import BuildFiles
from gpuasc.source.includes import MOST_FILE_BYTES
from gpuasc.spec.platforms import PLATFORMS, Platform
from gpuasc.text import decode

_SOURCE_SUFFIXES = (".cpp", ".cc", ".cxx", ".asc")
_CHIP_FOLDER = re.compile(r"arch\d+\w*")
_NOT_HOST_CODE = ("op_api", "config", "tests", "build")  # folders within op_host/
_COMMENT_OR_STRING = re.compile(r'("(?:\\.|[^"\\\n])*")|//.*|/\*[\s\S]*?(?:\*/|\Z)')

_MOST_LEVELS = 6  # from an operator's folder up to the root of its repository
_ROOT_FILES = ("build.sh", "setup.py")
_ROOT_MARKS = ("common/inc", "common/include", "src/common_ops", ".git", *_ROOT_FILES)
# Below that root, the folders that the repositories' builds put on the include path.
_SHARED_HOST_HEADERS = (
    "",
    "common/inc",
    "common/inc/op_host",
    "common/inc/op_api",
    "common/include",
    "kernels",
    "include",
    "src/common_ops",
)
_SHARED_KERNEL_HEADERS = (
    "common/inc",
    "common/include",
    "common/include/kernel",
    "kernels",
    "src/common_ops",
)
_SHARED_HOST_SOURCES = ("common/src/op_host", "common/src/tiling_base")


def snake_case(name: str) -> str:
    """As the vendor's build names files and kernels: BEVPoolV3 is bev_pool_v3."""
    return re.sub(r"(?<=[^A-Z_])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def code_of(path: Path) -> str:
    """The text of a source without its comments."""
    try:
        if path.stat().st_size > MOST_FILE_BYTES:
            raise UsageError(f"{path} is larger than {MOST_FILE_BYTES >> 20} MiB")
        return _COMMENT_OR_STRING.sub(lambda found: found[1] or " ", decode(path.read_bytes()))
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}") from None


def _sources_in(folder: Path) -> list[Path]:
    """Editors and archives leave hidden files, such as `._name.cpp`, which are no sources."""
    found = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name not in _NOT_HOST_CODE and not name.startswith(".")]
        names = (n for n in files if n.endswith(_SOURCE_SUFFIXES) and not n.startswith((".", "aclnn_")))
        found += [Path(parent, name) for name in names]
    return sorted(found)


def _existing(folders: Sequence[Path]) -> list[str]:
    return [str(folder) for folder in dict.fromkeys(folders) if folder.is_dir()]


@dataclass(frozen=True)
class HostSources:
    files: tuple[Path, ...]  # in the order of linking, in which a later registration replaces an earlier one
    definition: Path | None  # the one with the operator's OP_ADD
    include_dirs: tuple[str, ...]


class Folder:
    def __init__(self, path: str, name: str | None) -> None:
        self.path = Path(path)
        self._code = functools.cache(code_of)
        self._check_is_operator()
        above = (self.path, *self.path.parents[:_MOST_LEVELS])
        roots = (folder for folder in above if any(os.path.exists(folder / mark) for mark in _ROOT_MARKS))
        self._root = next(roots, self.path)
        self.name = self._choose(name)
        self.build_files = BuildFiles(self.path, self._root, self.name)

    def _part(self, part: str, platform: Platform) -> Path:
        """op_host or op_kernel."""
        choices = (self.path / variant / part for variant in platform.variants)
        return next(filter(os.path.isdir, choices), self.path / part)

    def _check_is_operator(self) -> None:
        if not os.path.isdir(self.path):
            hint = "; for a kernel's file alone, use gpuasc.load" if os.path.isfile(self.path) else ""
            raise UsageError(f"{self.path} is not a folder; give one with op_host/ and op_kernel/{hint}")
        for part in ("op_host", "op_kernel"):
            if any(self._part(part, platform).is_dir() for platform in PLATFORMS.values()):
                continue
            nearby = [self.path.parent / "op_host", *sorted(self.path.glob("*/op_host"))]
            others = [
                host.parent for host in nearby if host.is_dir() and (host.parent / "op_kernel").is_dir()
            ]
            hint = f", such as {either(others[:3])}" if others else "; for a kernel alone, use gpuasc.load"
            raise UsageError(f"{self.path} has no {part}/; give a folder with op_host/ and op_kernel/{hint}")

    def _added_by(self, source: Path) -> list[str]:
        return re.findall(r"\bOP_ADD\s*\(\s*(\w+)", self._code(source))

    def _choose(self, wanted: str | None) -> str:
        """The operator's type. Of several, the default is the one that the folder is named for."""
        hosts = dict.fromkeys(self._part("op_host", platform) for platform in PLATFORMS.values())
        added = (name for host in hosts for source in _sources_in(host) for name in self._added_by(source))
        names = list(dict.fromkeys(added))
        if not names:
            raise UsageError(
                f"no source in {self.path}/op_host defines an operator; one needs a class derived from OpDef, "
                "and its OP_ADD(...)"
            )
        if wanted is None and len(names) == 1:
            return names[0]
        for name in names:
            if (wanted or self.path.name) in (name, snake_case(name)):
                return name
        if wanted is None:
            raise UsageError(f"{self.path} has several operators; give the name {either(names)}")
        raise UsageError(f"{self.path} has no operator {wanted!r}; give the name {either(names)}")

    def _chip_folders(self, platform: Platform) -> tuple[str, ...]:
        paired = self.build_files.tiling_folder(platform)
        return (paired,) if paired else platform.source_folders

    def _sources_for_chip(self, host: Path, chip_folders: Sequence[str]) -> list[Path]:
        """Those in an op_host/, less any that define other operators."""
        common, own = [], []
        for source in _sources_in(host):
            added = self._added_by(source)
            if added and self.name not in added:
                continue
            chips = [part for part in source.relative_to(host).parts[:-1] if _CHIP_FOLDER.fullmatch(part)]
            if not chips:
                common.append(source)
            elif chips[0] in chip_folders:
                own.append(source)
        # A chip's folder with its own OP_ADD is a whole host side.
        return own if any(map(self._added_by, own)) else common + own

    def _sources_of_dependencies(self, chip_folders: Sequence[str]) -> Iterator[Path]:
        """A variant of an operator may have its tiling or its inference registered in the original's folder."""
        registration = re.compile(rf"\bIMPL_OP_(OPTILING|INFERSHAPE)\s*\(\s*{self.name}\s*\)")
        for name in filter(self.path.name.__ne__, self.build_files.dependencies()):
            sources = self._sources_for_chip(self.path.parent / name / "op_host", chip_folders)
            found = {source: registration.findall(self._code(source)) for source in sources}
            # A tiling takes all the files, since its classes register themselves and the linker would not miss them.
            has_tiling = any("OPTILING" in kinds for kinds in found.values())
            yield from (source for source in sources if has_tiling or found[source])

    def host_sources(self, platform: Platform) -> HostSources:
        host, chip_folders = self._part("op_host", platform), self._chip_folders(platform)
        in_graph = sorted(self.path.glob("op_graph/*infer*.cpp"))
        files = (
            *self._sources_of_dependencies(chip_folders),
            *(source for source in in_graph if "IMPL_OP" in self._code(source)),
            *self._sources_for_chip(host, chip_folders),
        )
        folders = [host, *(host / name for name in chip_folders), host.parent, self.path.parent]
        folders += [self._root / shared for shared in _SHARED_HOST_HEADERS]
        return HostSources(files, next(filter(self._added_by, files), None), tuple(_existing(folders)))

    def socs_named(self, source: Path) -> list[str]:
        """The chips that a definition's text names, in order. Only its compiled form says which it declares."""
        return re.findall(r'"(ascend\w+)"', self._code(source))

    def spare_host_sources(self, platform: Platform, headers: Sequence[str]) -> Iterator[Path]:
        """Where a function may be defined that the operator's own files only call."""
        hosts = [parent for header in headers for parent in Path(header).parents if parent.name == "op_host"]
        shared = (self._root / folder for folder in _SHARED_HOST_SOURCES)
        for folder in dict.fromkeys([self._part("op_host", platform), *hosts, *shared]):
            yield from _sources_in(folder)

    def kernel_file(self, platform: Platform, stem: str) -> Path:
        kernels, definition = self._part("op_kernel", platform), self.host_sources(platform).definition
        folders = [kernels, *(kernels / name for name in self._chip_folders(platform))]
        if definition and _CHIP_FOLDER.fullmatch(definition.parent.name):
            folders.reverse()
        names = [stem + suffix for suffix in _SOURCE_SUFFIXES]
        listed = self.build_files.kernel_source(platform)
        choices = [kernels / listed] if listed else [folder / name for folder in folders for name in names]
        if found := next(filter(os.path.isfile, choices), None):
            return found
        present = [source.relative_to(kernels) for source in _sources_in(kernels)]
        hint = f"; the folder has {either(present)}" if present else ""
        raise UsageError(
            f"the kernel of {self.name} on {platform.chip.name} should be in {kernels / (listed or names[0])}{hint}. "
            'Rename the file, or name it with ExtendCfgInfo("opFile.value", ...)'
        )

    def kernel_include_dirs(self, platform: Platform) -> list[str]:
        shared = (self._root / folder for folder in _SHARED_KERNEL_HEADERS)
        return _existing([self._part("op_kernel", platform), *shared])

    def marks_of_root(self) -> list[Path]:
        """What a copy of the operator's files must have too, for its repository to be recognised."""
        return [self._root / mark for mark in _ROOT_FILES if os.path.isfile(self._root / mark)]
