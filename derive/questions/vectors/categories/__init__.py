"""Categorical and multinomial data with a Dirichlet prior, worked component by component with `K` symbolic."""

from derive.questions.vectors.categories.components import simplified
from derive.questions.vectors.categories.expectations import law_of, moment, predictive, probability
from derive.questions.vectors.categories.inference import crlb, estimate, evidence, likelihood, loglik, score

__all__ = [
    "crlb", "estimate", "evidence", "law_of", "likelihood", "loglik", "moment", "predictive", "probability", "score",
    "simplified",
]  # fmt: skip
