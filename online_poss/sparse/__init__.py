"""Logistic regression for words and other wide input."""
