"""Scores of predictions, in a memory that does not grow with the stream."""
