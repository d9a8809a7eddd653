"""A value with `Max`, `Min` and `Piecewise` scattered through it, as one list of cases."""

import sympy as sp

from derive.algebra.events import branches
from derive.algebra.facts import Facts
from derive.algebra.gammas import put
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
    if len(inside) == len(outside) == 1:
        for kept, other, case in ((inside, outside, opposite), (outside, inside, event)):
            if (point := _only_point(case, facts)) and tidy(put(kept[0][0], point) - put(other[0][0], point)) == 0:
                return kept
    if len(inside) > len(outside):
        inside, outside, event = outside, inside, opposite
    return [(value, [event, *events]) for value, events in inside] + outside


def _only_point(event: sp.Basic, facts: Facts) -> dict[sp.Expr, sp.Expr] | None:
    """The one value that an event such as `m < 1` leaves to a symbol. There another case's formula may do."""
    if not event.is_Relational or event.rel_op in ("==", "!="):
        return None
    gap = event.gts - event.lts
    gap -= int(bool("=" not in event.rel_op and gap.is_integer))
    for symbol in sorted(gap.free_symbols, key=str) if facts.sign(gap) in (0, -1) else ():
        if (slope := gap.diff(symbol)).is_number and slope != 0:
            return {symbol: sp.expand_mul(symbol - gap / slope)}
    return None
