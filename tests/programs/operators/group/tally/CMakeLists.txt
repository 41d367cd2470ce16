add_kernel_sources(
    KERNEL_SRC entry.cpp
    COMPUTE_UNITS ascend910b
    AUTO_SYNC false  # so a scalar write to UB needs a flag before a copy
    OPTIONS -DFROM_CMAKE=1 --cce-no-dcache-flush
)
