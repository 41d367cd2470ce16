"""Finds, from the trace of each launch, what another order of the same accesses could do."""
