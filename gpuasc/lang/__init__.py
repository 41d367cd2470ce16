"""Python kernels: a function to typed IR, and IR to Ascend C."""
