"""Real Ascend C: one source becomes a host program and device code."""
