"""A stand-in for CuPy and a GPU, so that the real CUDA backend and the real .cu files run on any CPU.

It refuses what the device would refuse or silently corrupt: a host pointer, an argument of the wrong size,
a misaligned access, a write next to an allocation. Its float atomicAdd flushes, and its warps converge at
random. It cannot show a GPU's memory ordering, and it says nothing about speed.
"""
