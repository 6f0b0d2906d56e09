"""Logistic regression with an exact profile-likelihood quadruple."""
