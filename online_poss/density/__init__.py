"""The upper density of one number."""
