"""The set of signs that a quantity can have, and how such sets combine."""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

import sympy as sp

Signs = frozenset[int]
ANY, POSITIVE, NEGATIVE, NOUGHT = frozenset({-1, 0, 1}), frozenset({1}), frozenset({-1}), frozenset({0})


class Bound(NamedTuple):
    value: sp.Expr
    strict: bool


class Range(NamedTuple):
    lows: list[Bound]
    highs: list[Bound]


def of_product(factors: Iterable[Signs]) -> Signs:
    signs = POSITIVE
    for factor in factors:
        signs = frozenset(a * b for a, b in product(signs, factor))
    return signs


def of_sum(terms: Iterable[Signs]) -> Signs:
    seen, may_vanish = NOUGHT, True
    for term in terms:
        seen, may_vanish = seen | term, may_vanish and 0 in term
        if seen == ANY:
            return ANY
    return seen if may_vanish else seen - NOUGHT


def of_whole_power(base: Signs, exponent: int) -> Signs:
    signs = base if exponent % 2 else frozenset(map(abs, base))
    return signs if exponent > 0 else signs - NOUGHT or ANY
