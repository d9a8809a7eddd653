"""Probability by counting: networks of finite variables, finite sets of hypotheses, classes and records."""
