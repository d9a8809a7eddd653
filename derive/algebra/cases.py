"""A value with `Max`, `Min` and `Piecewise` scattered through it, as one list of cases."""

import sympy as sp

from derive.algebra.events import branches
from derive.algebra.facts import Facts
from derive.algebra.tidy import length, tidy

_MOST_CASES = 6
_SPLIT = (sp.Piecewise, sp.Max, sp.Min)


def in_cases(expr: sp.Expr, facts: Facts) -> sp.Expr:
    """The expression itself, if the cases would be many or much longer."""
    if not 0 < len(expr.atoms(*_SPLIT)) <= _MOST_CASES or not expr.has(sp.Piecewise):
        return expr
    found = _cases(expr, facts)
    if len(found) > _MOST_CASES:
        return expr
    listed = sp.Piecewise(*((value, sp.And(*events)) for value, events in found[:-1]), (found[-1][0], True))
    return listed if length(listed) <= 2 * length(expr) else expr


def _cases(expr: sp.Expr, facts: Facts) -> list[tuple[sp.Expr, list[sp.Basic]]]:
    """Each case needs only the events that the ones before it have not ruled out."""
    expr = tidy(expr, facts)
    if not (sides := branches(expr, None, _SPLIT)):
        return [(expr, [])]
    (first, event), (second, opposite) = sides
    if (holds := facts.holds(event)) is not None:
        return _cases(first if holds else second, facts)
    inside, outside = _cases(first, facts.assuming(event)), _cases(second, facts.assuming(opposite))
    if len(inside) > len(outside):
        inside, outside, event = outside, inside, opposite
    return [(value, [event, *events]) for value, events in inside] + outside
