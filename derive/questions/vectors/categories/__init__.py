"""Categorical and multinomial data with a Dirichlet prior, worked component by component with `K` symbolic."""

from derive.questions.vectors.categories.components import simplified
from derive.questions.vectors.categories.estimates import crlb, estimate
from derive.questions.vectors.categories.events import predictive, probability
from derive.questions.vectors.categories.expectations import moment
from derive.questions.vectors.categories.inference import dirichlet_density, evidence, likelihood, loglik, score
from derive.questions.vectors.categories.laws import law_of

__all__ = [
    "crlb",
    "dirichlet_density",
    "estimate",
    "evidence",
    "law_of",
    "likelihood",
    "loglik",
    "moment",
    "predictive",
    "probability",
    "score",
    "simplified",
]
