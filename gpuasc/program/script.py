"""A user's file as a command runs it: a Python script in this process, or an Ascend C program in a child."""

from __future__ import annotations

import contextlib
import os
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from gpuasc.device import overrides
from gpuasc.errors import BackendUnavailable, CompileError, Location, UsageError
from gpuasc.program.deadline import ProgramEnded, ended_by_signals
from gpuasc.program.late_work import finished_within
from gpuasc.program.sources import Sources


def is_script(file: str) -> bool:
    return file.lower().endswith(".py")


def run_file(
    sources: Sources,
    arguments: Sequence[str],
    timeout: float | None,
    device_options: dict[str, Any],
    opened: Callable[[Any], None] | None = None,
    caller_reports: Callable[[Exception], bool] = lambda error: False,
) -> int:
    """Runs the file, and returns its exit status. `device_options` and `opened` are fields of Overrides.

    An exception that ends a script is printed as Python would print it, or raised if `caller_reports` it.
    """
    if timeout != timeout:
        raise UsageError("--timeout must be a positive number of seconds, not nan")
    file = sources.files[0]
    if not is_script(file):
        from gpuasc.program.run_program import build_and_run

        with overrides.applied(overrides.Overrides(opened=opened)):
            return build_and_run(sources, arguments, timeout, device_options)
    if sources.flags:
        raise UsageError(f"{sources.flags[0]} is for Ascend C; put a script's own options after --")
    if sources.defines or sources.include_dirs:
        raise UsageError("-D and -I are for Ascend C; a script gives them to gpuasc.load")
    _require_python(file)
    with overrides.applied(overrides.Overrides(**device_options, opened=opened)), _as_main(file, arguments):
        try:
            with ended_by_signals(timeout), finished_within(os.path.abspath(file)):
                runpy.run_path(os.path.abspath(file), run_name="__main__")
        except SystemExit as exit:
            if not isinstance(exit.code, int | None):
                print(exit.code, file=sys.stderr)
            return exit.code or 0 if isinstance(exit.code, int | None) else 1
        except (ProgramEnded, CompileError, BackendUnavailable, UsageError):
            raise
        except Exception as error:
            if caller_reports(error):
                raise
            _print_from(os.path.abspath(file), error)
            return 1
    return 0


def _require_python(file: str) -> None:
    try:
        with open(file, "rb") as stream:
            compile(stream.read(), file, "exec", dont_inherit=True)
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from None
    except SyntaxError as error:
        raise CompileError(error.msg, Location(file, error.lineno or 1)) from None
    except ValueError as error:
        raise CompileError(f"{file} is not Python: {error}") from None


@contextlib.contextmanager
def _as_main(file: str, arguments: Sequence[str]) -> Iterator[None]:
    """Sets up sys.argv and sys.path as `python FILE` would.

    Afterwards the script's own modules are forgotten, so that another run opens their devices afresh.
    """
    argv, path, folder, known = sys.argv, sys.path[:], os.getcwd(), set(sys.modules)
    home = os.path.dirname(os.path.realpath(file))
    sys.argv = [file, *arguments]
    sys.path.insert(0, home)
    try:
        yield
    finally:
        sys.stdout.flush()
        sys.argv, sys.path[:] = argv, path
        os.chdir(folder)
        for name in set(sys.modules) - known:
            top = os.path.join(home, name.partition(".")[0])
            place = str(getattr(sys.modules[name], "__file__", ""))
            if place.startswith((f"{top}.py", top + os.sep)) and not name.startswith("gpuasc"):
                del sys.modules[name]


def _print_from(file: str, error: Exception) -> None:
    """The traceback that Python itself would give."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename != file:
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames)
