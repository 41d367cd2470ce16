"""GM in device memory; one CUDA thread per core."""
