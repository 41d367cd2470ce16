"""Runnable examples. `gpuasc stress` calls their `run(dev, cores)`, which raises AssertionError if wrong."""
