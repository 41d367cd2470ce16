"""C++ sources that NVRTC and the host compiler both read."""
