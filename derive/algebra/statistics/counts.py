"""Counts of draws: where they come from, and how they add up to the size of the sample."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import sympy as sp

from derive.model.support import literal

if TYPE_CHECKING:
    from derive.algebra.statistics import Statistics

_MOST_VALUES = 12  # A variable with more is not counted value by value.


def indicator(event: sp.Basic) -> sp.Expr:
    return sp.Piecewise((1, event), (0, True))


def is_indicator(expr: sp.Expr) -> bool:
    return isinstance(expr, sp.Piecewise) and [value for value, _ in expr.args] == [1, 0]


def _few_values(statistics: Statistics, term: sp.Basic) -> tuple[sp.Symbol, list[sp.Expr]] | None:
    """The one variable in a term and its values, if those are few."""
    if (
        len(draws := statistics.draws(term)) != 1
        or (law := statistics.model.laws.get(min(draws, key=str).name)) is None
    ):
        return None
    support, low, high = law.support, literal(law.support.low), literal(law.support.high)
    if support.values:
        return draws.pop(), list(map(statistics.expr, support.values))
    if support.discrete and low is not None and high is not None and high - low < _MOST_VALUES:
        return draws.pop(), list(map(sp.Integer, range(int(low), int(high) + 1)))
    return None


def without_cases(statistics: Statistics, term: sp.Expr) -> sp.Expr:
    """Cases on the draw, as indicators times values."""
    if any(map(is_indicator, sp.Mul.make_args(term))) or not isinstance(
        folded := sp.piecewise_fold(term), sp.Piecewise
    ):
        return term
    if (few := _few_values(statistics, folded)) and not statistics.model.laws[few[0].name].atoms:
        draw, values = few
        pairs = [(sp.Eq(draw, value), folded.xreplace({draw: value})) for value in values]
        rest = sp.S.Zero
    else:
        pairs, rest = list(_beside_last(statistics, folded)), folded.args[-1].expr
    parts = ((event, part) for event, value in pairs for part in sp.Add.make_args(sp.expand_mul(value)))
    return rest + sp.Add(*(indicator(event) * part for event, part in parts if part is not sp.nan))


def _beside_last(statistics: Statistics, cases: sp.Piecewise) -> Iterator[tuple[sp.Basic, sp.Expr]]:
    """Each case but the last, with what it adds to the last."""
    earlier = sp.false
    for value, event in cases.args[:-1]:
        gap = value - cases.args[-1].expr
        observed = [side for side in event.args if side.is_Symbol and side.name in statistics.model.laws]
        if isinstance(event, sp.Eq) and observed:
            yield event, gap.xreplace({observed[0]: event.lhs + event.rhs - observed[0]})
        else:
            yield sp.And(event, ~earlier), gap
        earlier = sp.Or(earlier, event)


def with_size(statistics: Statistics, expr: sp.Expr) -> Iterator[sp.Expr]:
    """The forms in which one count is the size of the sample less the others."""
    for symbol, (head, event) in statistics.of(expr).items():
        if head == "count" and isinstance(event, sp.Eq) and (few := _few_values(statistics, event)):
            others = {statistics.symbol("count", sp.Eq(few[0], value)) for value in few[1]} - {symbol}
            if len(others) == len(few[1]) - 1 and others <= expr.free_symbols:
                yield expr.xreplace({symbol: statistics.size(symbol) - sp.Add(*others)})


def in_one_basis(statistics: Statistics, expr: sp.Expr) -> sp.Expr:
    """For two values the basis is `sum(x)`; for a few, the count of each but the last."""
    changes = {}
    for symbol, (head, term) in statistics.of(expr).items():
        size, few = statistics.size(symbol), _few_values(statistics, term)
        if head in ("sum", "count") and few:
            draw, values = few
            heights = [(indicator(term) if head == "count" else term).xreplace({draw: value}) for value in values]
            counts = [statistics.symbol("count", sp.Eq(draw, value)) for value in values[:-1]]
            if len(values) == 2 and all(value.is_number for value in values):
                counts = [(statistics.symbol("sum", draw) - size * values[1]) / (values[0] - values[1])]
            total = sp.Add(*(count * (h - heights[-1]) for count, h in zip(counts, heights, strict=False)))
            changes[symbol] = symbol if total.has(sp.nan, sp.zoo) else sp.expand_mul(total + size * heights[-1])
        elif head == "count" and term.is_Relational:
            changes[symbol] = _plainest_count(statistics, term, size)
    return expr.xreplace(changes)


def _plainest_count(statistics: Statistics, event: sp.Basic, size: sp.Expr) -> sp.Expr:
    """By `=`, `<` or `<=` with the draw on the left, and by `=` alone at an end of the support."""
    laws = statistics.model.laws
    event = event if event.lhs.is_Symbol and event.lhs.name in laws else event.reversed
    if not (event.lhs.is_Symbol and event.lhs.name in laws):
        return statistics.symbol("count", event)
    if event.rel_op in ("!=", ">", ">="):
        return size - _plainest_count(statistics, event.negated, size)
    support, equal = laws[event.lhs.name].support, sp.Eq(*event.args, evaluate=False)
    ends = {
        statistics.expr(end): statistics.expr(statistics.model.values.get(end, end))
        for end in (support.low, support.high)
    }
    low, high = ((end, value) for end, value in ends.items())
    if event.rel_op == "<" and event.rhs in high:
        return size - statistics.symbol("count", equal)
    return statistics.symbol("count", equal if event.rel_op == "<=" and event.rhs in low else event)
