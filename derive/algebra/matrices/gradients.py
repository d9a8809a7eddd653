"""Derivatives by a number, a vector or a matrix, from three rules: for a linear form, for an inverse, for `det`."""

import sympy as sp

from derive.algebra.matrices.reading import Algebra
from derive.algebra.matrices.ring import Form
from derive.algebra.matrices.words import Factor, Poly, Quantity, Word, around, flipped, single
from derive.errors import UnsolvedError
from derive.model.model import name_of
from derive.notation.text import show
from derive.notation.tree import Node, names


def gradient(algebra: Algebra, formula: Node, variable: Node) -> Quantity:
    """Of a number. Each entry of a matrix is moved on its own, as in the books."""
    name, algebra = name_of(variable), algebra.opened(name_of(variable))
    expr = algebra.number(formula)
    live = {s: algebra.forms[s] for s in expr.free_symbols if s in algebra.forms and algebra.mentions(s, [name])}
    if variable not in algebra.factors:
        if live:
            raise _hidden(variable, next(iter(live.values())).node)
        return expr.diff(algebra.number(variable))
    factor = algebra.factors[variable]
    ordered = sorted(live, key=lambda symbol: (len(symbol.name), symbol.name))
    slopes = (algebra.times(expr.diff(s), _of_form(algebra, s, live[s], factor)) for s in ordered)
    return algebra.plus(Poly({}, factor.shape), *slopes)


def _hidden(variable: Node, place: Node) -> UnsolvedError:
    return UnsolvedError(f"`{show(variable)}` cannot be freed from `{show(place)}`, so there is no closed form.")


def _of_form(algebra: Algebra, symbol: sp.Symbol, form: Form, variable: Factor) -> Quantity:
    if form.determinant_of and form.determinant_of.node == variable.node:
        return single(variable.inverse().flipped()).scaled(symbol)
    slopes = []
    for place, factor in enumerate(form.word or ()):
        if factor.node == variable.node:
            rest: Word = around(form.word or (), place)
            rest = (factor, *rest, factor) if factor.inverted else rest
            slope = algebra.product_of(rest if factor.transposed else flipped(rest), variable.shape)
            slopes.append(algebra.times(sp.Integer(-1 if factor.inverted else 1), slope))
        elif name_of(variable.node) in names(factor.node):
            raise _hidden(variable.node, factor.node)
    if not slopes:
        raise _hidden(variable.node, form.node)
    return algebra.plus(*slopes)


def linear_parts(algebra: Algebra, value: Quantity, variable: Node) -> tuple[Quantity, Quantity]:
    """`A` and `b` in `A*v + b`, for a vector `v` or a number."""
    if not isinstance(value, Poly):
        symbol = algebra.number(variable)
        slope, offset = value.diff(symbol), value.subs(symbol, 0)
    else:
        factor = algebra.factors[variable]
        shape = value.shape._replace(columns=factor.shape.rows)
        slope = Poly({word[:-1]: weight for word, weight in value.terms.items() if word[-1] == factor}, shape)
        offset = Poly({word: weight for word, weight in value.terms.items() if word[-1] != factor}, value.shape)
    if any(algebra.mentions(part, [name_of(variable)]) for part in (slope, offset)):
        raise UnsolvedError(f"The equation is not linear in `{show(variable)}`.")
    return slope, offset
