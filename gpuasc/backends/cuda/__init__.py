"""GM in device memory; a CUDA thread or a whole block for each core."""
