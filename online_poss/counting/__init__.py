"""Models that count outcomes."""
