"""Workloads, the oracles that judge them, and benchmarks."""
