"""The checker's rules, a file for each family."""
