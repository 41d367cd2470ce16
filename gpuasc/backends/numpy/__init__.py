"""GM in host memory; all cores advance together as arrays."""
