"""Conformance cases and workloads, and the oracles that judge them."""
