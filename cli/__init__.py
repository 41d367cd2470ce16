"""The `gpuasc` command: options and rendering."""
