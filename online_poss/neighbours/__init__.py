"""Nearest neighbours with no k to choose."""
