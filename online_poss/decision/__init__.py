"""Wrappers that turn a model's answers into decisions: to act, to refer, or to ask for a label."""
