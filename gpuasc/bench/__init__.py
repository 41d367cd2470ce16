"""The benchmark: verified cells, timed beside baselines and other libraries."""
