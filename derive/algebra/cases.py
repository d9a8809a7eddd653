"""A value with `Max`, `Min` and `Piecewise` scattered through it, as one list of cases."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

import sympy as sp

from derive.algebra.events import sides
from derive.algebra.facts import Facts
from derive.algebra.gammas import put
from derive.algebra.tidy import length, tidy

_MOST_KINKS, _MOST_CASES = 14, 7
_SPLIT = (sp.Piecewise, sp.Max, sp.Min)
Case = tuple[sp.Expr, list[sp.Basic]]  # A value, and the events that single it out from the cases after it.


def in_cases(expr: sp.Expr, facts: Facts) -> sp.Expr:
    """The expression itself, if the cases would be many or much longer."""
    if not expr.has(sp.Piecewise) or len(expr.atoms(*_SPLIT)) > _MOST_KINKS:
        return expr
    counts = Counter(s for event in expr.atoms(sp.Rel) for s in (event.lhs - event.rhs).free_symbols)
    own = facts.model.parameters
    main = max(sorted(counts, key=str), key=lambda s: (counts[s], s.name not in own), default=sp.Dummy())
    found = list(islice(_cases(expr, main, facts), _MOST_CASES + 1))
    if len(found) > _MOST_CASES:
        return expr
    listed = sp.Piecewise(
        *((value, sp.And(*(_plainer(e, main, facts) for e in events))) for value, events in found[:-1]),
        (found[-1][0], True),
    )
    return listed if length(listed) <= 2 * length(expr) else expr


def _plainer(event: sp.Basic, main: sp.Symbol, facts: Facts) -> sp.Basic:
    """With the main symbol alone on the left, where the event is linear in it."""
    gap = sp.expand_mul(event.lhs - event.rhs)
    if (slope := gap.diff(main)).has(main) or len(signs := facts.signs(slope)) > 1 or 0 in signs:
        return event if event.rel_op in ("==", "!=") else facts.plainest(event)
    return (event if 1 in signs else event.reversed).func(main, tidy(main - gap / slope), evaluate=False)


def _cases(expr: sp.Expr, main: sp.Symbol, facts: Facts) -> Iterator[Case]:
    """In the order in which the main symbol meets them as it grows."""
    expr = tidy(expr, facts)
    if (event := _plain_event(expr, facts)) is None:
        yield expr, []
        return
    halves = [(expr.xreplace({event: truth, ~event: ~truth}), e) for truth, e in ((sp.true, event), (sp.false, ~event))]
    if "<" in event.rel_op or ">" in event.rel_op:
        halves = halves[::-1] if (event.gts - event.lts).diff(main).is_positive else halves
    (_, event), _ = halves
    inside, outside = (list(islice(_cases(e, main, facts.assuming(c)), _MOST_CASES + 1)) for e, c in halves)
    if _covers(outside[0][0], inside, event, facts):
        yield from outside
    elif _covers(inside[-1][0], outside, ~event, facts):
        yield from inside
    else:
        for value, events in inside:
            yield value, events if events and facts.assuming(*events).holds(event) else [event, *events]
        yield from outside


def _plain_event(expr: sp.Expr, facts: Facts) -> sp.Basic | None:
    """An open comparison, with no cases inside it, on which some case turns."""
    kinks = (part for part in sp.postorder_traversal(expr) if isinstance(part, _SPLIT))
    events = (event for kink in kinks for event in sorted(sides(kink)[1].atoms(sp.Rel), key=str))
    return next((event for event in events if facts.holds(event) is None), None)


def _covers(formula: sp.Expr, cases: list[Case], event: sp.Basic, facts: Facts) -> bool:
    """Whether a formula also gives the value under an event, as it may if that leaves one point, like `m < 1`."""
    if len(cases) > 1 or event.rel_op in ("==", "!="):
        return False
    gap = event.gts - event.lts
    gap -= int(bool("=" not in event.rel_op and gap.is_integer))
    for symbol in sorted(gap.free_symbols, key=str) if facts.sign(gap) in (0, -1) else ():
        if (slope := gap.diff(symbol)).is_number and slope != 0:
            return bool(tidy(put(formula - cases[0][0], {symbol: sp.expand_mul(symbol - gap / slope)})) == 0)
    return False
