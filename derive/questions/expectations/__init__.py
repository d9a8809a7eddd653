"""Probabilities, moments and quantiles over any distributions: the model's own, a posterior, or a statistic's."""

from derive.questions.expectations.board import distribution_of, show_expectation
from derive.questions.expectations.summaries import summarise

__all__ = ["distribution_of", "show_expectation", "summarise"]
