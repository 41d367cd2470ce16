"""Names that the command line offers. Light to import."""

# hot: one address. skewed: 1,023 addresses, the k-th hit in proportion to 1/k. spread: each core its own.
CONTENTIONS = ("hot", "skewed", "spread")
# bins: 1,024 addresses, hit evenly.
BENCH_CONTENTIONS = ("hot", "bins", "skewed", "spread")
