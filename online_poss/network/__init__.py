"""A Bayesian network that sees odd combinations of ordinary values."""
