"""One program under many seeds: worker pools, results and the journal."""
