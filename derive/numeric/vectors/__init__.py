"""Numeric functions for models of vectors. An inverse or a determinant is always taken through a Cholesky factor."""

from derive.numeric.vectors import logarithms, structure  # noqa: F401  They register their rules.
from derive.numeric.vectors.function import VectorFunction

vector_function = VectorFunction

__all__ = ["VectorFunction", "vector_function"]
