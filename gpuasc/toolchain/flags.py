"""The flags that users pass to bisheng, the vendor's compiler, and what each means for our builds."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass

from gpuasc.errors import UsageError

TAKE_A_VALUE = ("-l", "-L", "-o", "-U", "-x", "-include")  # which may be the next word

# These choose speed, warnings, hardening, or a file that we never write. None changes what a correct program does.
_CANNOT_MATTER = re.compile(
    r"-O([0-3sgz]?)|-g0|-w|-W(?![lap],).*|-pedantic(-errors)?|-o.+|-x(asc|cce|c\+\+)|-pthread|-pipe|-pie"
    r"|-f(PIC|PIE|pic|pie|no-common|(no-)?strict-aliasing|(no-)?omit-frame-pointer|signed-char)"
    r"|-f(stack-protector|visibility|diagnostics-).*"
    r"|--run-mode=\w+|--cce-res-usage|--cce-simd-vf-fusion(=\w+)?"
)
_OTHERS = re.compile(r"-[OgWlLoUxf].*|--?std=.*|--?cce-.*|--enable-simt|-include.*|-c|-dc|-shared", re.DOTALL)
_STANDARD = re.compile(r"--?std=(c|gnu)\+\+(11|14|17|20|23)")
_OLDEST_STANDARD = 17  # that our headers can be read with
# gpuasc stands in for these, so they need not be installed.
_VENDOR_LIBRARIES = re.compile(
    r"-l(ascendcl|acl_rt|runtime|ascend_\w+|ascendc_\w+|tiling_api|platform|register|graph_base|nnopbase|c_sec"
    r"|error_manager|profapi|msprofiler|mmpa|unified_dlog)"
)


@dataclass(frozen=True)
class Flags:
    debug: bool = False  # a debugger can show variables
    auto_sync: bool = True  # the vendor's compiler adds its own syncs between calls on tensors
    pure_simt: bool = False  # every thread runs a kernel that names no kind of core
    language: tuple[str, ...] = ()  # options for every step that reads the user's C++
    link: tuple[str, ...] = ()  # options for linking the host program
    headers: tuple[str, ...] = ()  # paths of those that are read before each source
    cpu_debug: bool = False  # the source is a part of a CPU-debug test
    finite_loops: bool = False  # a loop that only rereads memory with plain loads ends after one round


NO_FLAGS = Flags()


def is_flag(word: str) -> bool:
    """Whether a word of a command line is meant for the compiler. `read_flags` may still refuse it."""
    return bool(_CANNOT_MATTER.fullmatch(word) or _OTHERS.fullmatch(word))


def read_flags(words: Iterable[str]) -> Flags:
    """Each word holds its own value, as in `-lm`."""
    debug, auto_sync, pure_simt, finite_loops = False, True, False, False
    language: list[str] = []
    link: list[str] = []
    headers: list[str] = []
    for word in words:
        if _CANNOT_MATTER.fullmatch(word) or _VENDOR_LIBRARIES.fullmatch(word):
            continue
        if re.fullmatch(r"-g(gdb)?[1-3]?|-gdwarf(-\d)?", word):
            debug = True
        elif sync := re.fullmatch(r"--cce-auto-sync(?:=(on|off|true|false))?", word):
            auto_sync = sync[1] not in ("off", "false")
        elif word == "--enable-simt":
            pure_simt = True
            language.append("-D__NPU_COMPILER_INTERNAL_PURE_SIMT__")
        elif word in ("-ffinite-loops", "-fno-finite-loops"):
            finite_loops = word == "-ffinite-loops"
        elif standard := _STANDARD.fullmatch(word):
            year = max(int(standard[2]), _OLDEST_STANDARD)
            language.append(f"-std={standard[1]}++{'2b' if year == 23 else year}")
        elif re.fullmatch(r"-U\w+", word):
            language.append(word)
        elif re.fullmatch(r"-L.+", word, re.DOTALL):  # the linker runs in another folder
            folder = os.path.abspath(word[2:])
            link += [f"-L{folder}", "-Xlinker", "-rpath", "-Xlinker", folder]
        elif re.fullmatch(r"-l.+|-Wl,.+", word) and word != "-lib":
            link.append(word)
        elif re.fullmatch(r"-include.+", word, re.DOTALL):
            if not os.path.isfile(header := word.removeprefix("-include")):
                raise UsageError(f"-include {header}: there is no such file; give its path from this folder")
            headers.append(os.path.abspath(header))
        elif word in TAKE_A_VALUE:
            raise UsageError(f"{word} needs a value")
        elif word in ("-c", "-dc", "-lib", "-shared"):
            raise UsageError(
                f"{word} builds a part of a program; leave it out, and name all the source files at once"
            )
        else:
            raise UsageError(
                f"the compiler flag {word} is unsupported, and could change the result; leave it out"
            )
    return Flags(
        debug, auto_sync, pure_simt, tuple(language), tuple(link), tuple(headers), finite_loops=finite_loops
    )
