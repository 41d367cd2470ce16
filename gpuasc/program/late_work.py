"""What Python does for a script after its last line: it waits for threads and children, and calls exit handlers.

A command runs the script inside its own process, so that work would otherwise come after the command's verdict.
"""

from __future__ import annotations

import atexit
import concurrent.futures
import contextlib
import gc
import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from typing import Any

from gpuasc.errors import Error
from gpuasc.program.deadline import ProgramEnded

_Handler = tuple[Callable[..., object], tuple[Any, ...], dict[str, Any]]


@contextlib.contextmanager
def finished_within(script: str) -> Iterator[None]:
    """After the block, which runs a script, does the work that Python would do at its exit.

    An interrupt, a timeout or an error of ours ends the block without that work.
    """
    threads, children = set(threading.enumerate()), _children()
    pools = _pools() if len(threads) > 1 else []
    with _own_exit_handlers(os.path.dirname(script)) as handlers:
        try:
            yield
        except (KeyboardInterrupt, ProgramEnded, Error):
            raise
        except BaseException:
            _finish(threads, pools, children, handlers)
            raise
        _finish(threads, pools, children, handlers)


def _finish(
    old_threads: set[threading.Thread], old_pools: list[Any], old_children: set[Any], handlers: list[_Handler]
) -> None:
    while running := [thread for thread in set(threading.enumerate()) - old_threads if not thread.daemon]:
        for pool in _pools():  # the idle threads of a pool never end by themselves
            if pool not in old_pools:
                pool.shutdown()
        running[0].join()
    for child in _children() - old_children:
        child.join()
    while handlers:
        function, args, kwargs = handlers.pop()
        try:
            function(*args, **kwargs)
        except (ProgramEnded, Error):
            raise
        except (Exception, SystemExit):  # Python prints these too, and keeps the exit status
            traceback.print_exc()


def _pools() -> list[Any]:
    return [found for found in gc.get_objects() if issubclass(type(found), concurrent.futures.Executor)]


def _children() -> set[Any]:
    multiprocessing = sys.modules.get("multiprocessing")
    return (
        {child for child in multiprocessing.active_children() if not child.daemon}
        if multiprocessing
        else set()
    )


@contextlib.contextmanager
def _own_exit_handlers(folder: str) -> Iterator[list[_Handler]]:
    """Collects what the files in the script's folder register. A library's handlers must wait for the real exit."""
    handlers: list[_Handler] = []
    register, unregister, collecting = atexit.register, atexit.unregister, True

    def collect(function: Callable[..., object], /, *args: Any, **kwargs: Any) -> Callable[..., object]:
        caller = sys._getframe(1).f_globals
        top = str(caller.get("__name__")).partition(".")[0]
        own = top == "__main__" or str(caller.get("__file__")).startswith(os.path.join(folder, top))
        if not (collecting and own):
            return register(function, *args, **kwargs)
        handlers.append((function, args, kwargs))
        return function

    def forget(function: Callable[..., object]) -> None:
        handlers[:] = [handler for handler in handlers if handler[0] != function]
        unregister(function)

    vars(atexit).update(register=collect, unregister=forget)
    try:
        yield handlers
    finally:
        collecting = False  # for a library that imported `register` by name
        vars(atexit).update(register=register, unregister=unregister)
        for function, args, kwargs in handlers:
            register(function, *args, **kwargs)
