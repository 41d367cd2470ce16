"""Finds the tests that need optional packages, so that none has to be marked by hand."""

import inspect

# Optional packages are reached through tests.support.nvidia or a fixture, or guarded by one of the two functions.
_SIGNS = {"nvidia", "googletest", "missing", "importorskip"}


def _names_in(code):
    inner = (_names_in(constant) for constant in code.co_consts if inspect.iscode(constant))
    return set(code.co_names).union(*inner)


def needs_extras(item):
    """Whether the test, or a fixture or helper of its own file that it uses, names one of the signs."""
    module = item.module
    seen, waiting = set(), {item.originalname, *item.fixturenames}
    while waiting:
        seen.add(name := waiting.pop())
        value = vars(module).get(name)
        function = inspect.unwrap(value) if callable(value) else None
        if inspect.isfunction(function) and function.__module__ == module.__name__:
            waiting |= _names_in(function.__code__) - seen
    if "device" in item.fixturenames:
        seen.discard("nvidia")  # a test for every backend uses NVRTC only in its run on the GPU
    return bool(seen & _SIGNS)
