"""A user's script or `main`, run or checked as a whole."""
