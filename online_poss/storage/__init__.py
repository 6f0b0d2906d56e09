"""Saving and loading, in a versioned format that holds no code."""

from online_poss.storage.models import load, save

__all__ = ["load", "save"]
