"""Logarithms are gathered where that is shorter."""

import sympy as sp

from derive.algebra.tidy import tidy


def test_logarithms_of_numbers_are_joined():
    n = sp.Symbol("n")
    assert tidy(sp.log(6) / 4 - sp.log(3) / 4) == sp.log(2) / 4
    assert tidy(n * sp.log(2) - n * sp.log(3)) == -n * sp.log(sp.Rational(3, 2))
    assert tidy(sp.log(6) - sp.log(2) - sp.log(3)) == 0
