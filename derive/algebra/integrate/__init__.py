"""Integrals and sums in closed form, with the moves that lead there and the conditions under which they converge."""

from derive.algebra.integrate.divergence import DivergenceError
from derive.algebra.integrate.records import Between, Integration, Move
from derive.algebra.integrate.search import closed, integrate

__all__ = ["Between", "DivergenceError", "Integration", "Move", "closed", "integrate"]
