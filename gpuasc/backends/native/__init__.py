"""GM in host memory; cores are fibers in code built by the system C++ compiler."""
