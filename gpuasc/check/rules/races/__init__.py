"""pipe-race, data-race and dcache-hazard."""
