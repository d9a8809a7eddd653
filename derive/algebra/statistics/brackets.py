"""The brackets inside a sum, kept as a textbook keeps them: `y - mean(y) - b*(t - mean(t))`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import sympy as sp

if TYPE_CHECKING:
    from derive.algebra.statistics import Statistics


def _is_product(term: sp.Expr) -> bool:
    return term.is_Mul or (term.is_Pow and term.exp.is_Integer)


def leading_sign(statistics: Statistics, total: sp.Expr) -> int:
    """That of its plainest draw, so that we write `t - mean(t)`."""

    def rank(term: sp.Expr) -> tuple[bool, int]:
        return not statistics.draws(term), len(term.free_symbols)

    return -1 if min(total.args, key=rank).could_extract_minus_sign() else 1


def about_means(statistics: Statistics, term: sp.Expr) -> sp.Expr:
    """With each mean beside the draw that it is taken from."""
    if _is_product(term) or isinstance(term, sp.Abs):
        return term.func(*(about_means(statistics, arg) for arg in term.args))
    means = {mean: feature for mean, (head, feature) in statistics.of(term).items() if head == "mean"}
    if not (term.is_Add and means):
        return term
    centred, rest = sp.S.Zero, sp.expand_mul(term)
    for mean, feature in means.items():
        if (weight := -rest.coeff(mean)) != 0 and weight == rest.coeff(feature):
            centred += sp.factor_terms(weight) * (feature - mean)
            rest = sp.expand_mul(rest - weight * (feature - mean))
    return centred + rest if centred != 0 else term


def holding(statistics: Statistics, term: sp.Expr, symbol: sp.Symbol, held: dict[sp.Expr, sp.Expr]) -> sp.Expr:
    """With a stand-in, entered in `held`, for each bracket that holds a draw but no unknown."""
    if _is_product(term):
        return term.func(*(holding(statistics, arg, symbol, held) for arg in term.args))
    if not term.is_Add:
        return term
    if not term.has(symbol):
        if not statistics.draws(term) or term.has(*map(statistics.expr, statistics.model.unknowns)):
            return term
        sign = leading_sign(statistics, term)
        return sign * held.setdefault(sign * term, sp.Dummy())
    weights = sp.collect(sp.expand_mul(term), symbol, evaluate=False)
    if any(weight.has(symbol) for weight in weights.values()):
        return term
    parts = (power * holding(statistics, about_means(statistics, w), symbol, held) for power, w in weights.items())
    return sp.Add(*parts)
