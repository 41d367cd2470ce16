"""Compilers, the C++ runtime's sources, and the cache of what they build."""
