"""What users hold: a Device, its Buffers, and Python kernels."""
