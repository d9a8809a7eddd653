"""Where an integrand jumps or bends, so that quadrature can be split there."""

from collections.abc import Iterator
from itertools import combinations, pairwise

import numpy as np

from derive.model.model import name_of
from derive.notation.tree import Node, Op, bound_variable, is_statistic, names, op, rewrite, walk
from derive.quadrature import Interval
from derive.verify.arithmetic import UndefinedError, UnknownError, Value, floats
from derive.verify.evaluate import bind, evaluate, meaning
from derive.verify.scope import Scope

_MOST_DRAWS = 12  # With more, only the smallest and the largest draw get a break.


def spelt_out(node: Node, scope: Scope) -> Node:
    """The formula with every definition and every quantity of the model replaced by what it means."""
    return rewrite(node, lambda part: None if (meant := meaning(part, scope)) is None else spelt_out(meant, scope))


def _switches(node: Node, scope: Scope) -> Iterator[Node]:
    """Formulas whose change of sign changes which branch holds."""
    if not isinstance(node, Op):
        return
    if is_statistic(node):
        for switch in _switches(node.args[0], scope):
            yield from _for_each_draw(switch, scope)
        return
    if (variable := bound_variable(node)) is not None:
        ends = node.args[2:]
        for switch in _switches(node.args[0], scope):
            yield from (op("at", switch, variable, end) for end in ends) if variable in walk(switch) else [switch]
        yield from (first - second for first, second in combinations(ends, 2))
        for end in ends:
            yield from _switches(end, scope)
        return
    if node.head in ("<", "<=", ">", ">=", "max", "min"):
        yield from (first - second for first, second in combinations(node.args, 2))
    elif node.head in ("abs", "sign"):
        yield node.args[0]
    for arg in node.args:
        yield from _switches(arg, scope)


def _for_each_draw(switch: Node, scope: Scope) -> list[Node]:
    if not (drawn := [name for name in names(switch) if name in scope.samples]):
        return [switch]
    sample = scope.samples[drawn[0]]
    if len(sample.draws) > _MOST_DRAWS or sample.weights:
        return [op("min", switch), op("max", switch)]
    return [op("order", switch, position + 1) for position in range(len(sample.draws))]


def _roots(switch: Node, variable: Node, interval: Interval, scope: Scope) -> list[Value]:
    """The first and the last change of sign; the low end where there is none."""

    def height(points: Value) -> Value:
        return floats(evaluate(switch, bind(variable, points, scope, new_axes=1))) + 0 * points

    points = interval.mapped(interval.scan(41))[0]
    points, heights = np.broadcast_arrays(points, height(points))
    changes = ((heights[1:] > 0) != (heights[:-1] > 0)) & ~np.isnan(heights[1:] + heights[:-1])
    if not changes.any():
        return []
    first, last = np.argmax(changes, axis=0), len(changes) - 1 - np.argmax(changes[::-1], axis=0)
    places = np.stack([first, last][: 1 + (changes.sum(axis=0) > 1).any()])
    a, b, at_a, at_b = (np.take_along_axis(each, places + side, 0) for each in (points, heights) for side in (0, 1))
    found = changes.any(axis=0)
    for attempt in range(60):  # Chords find a straight line's root at once, and halving finds any.
        middle = (a + b) / 2 if attempt % 2 else np.nan_to_num(a - at_a * (b - a) / (at_b - at_a), nan=0.0)
        at_middle = height(middle := np.clip(middle, np.minimum(a, b), np.maximum(a, b)))
        if not (found & (np.abs(at_middle) > 1e-13 * np.minimum(np.abs(at_a) + np.abs(at_b), 1e3))).any():
            break
        beyond = (at_middle > 0) == (at_a > 0)
        a, at_a = np.where(beyond, middle, a), np.where(beyond, at_middle, at_a)
        b, at_b = np.where(beyond, b, middle), np.where(beyond, at_b, at_middle)
    return list(np.where(found, middle, interval.low))


def pieces(body: Node, variable: Node, low: Value, high: Value, scope: Scope) -> list[tuple[Value, Value]]:
    """The ends of the stretches on which a spelt-out body is smooth."""
    interval, breaks = Interval(np.asarray(low), np.asarray(high), scope.rank), []
    for switch in dict.fromkeys(_switches(body, scope)):
        if name_of(variable) in names(switch):
            try:
                breaks += _roots(switch, variable, interval, scope)
            except (UndefinedError, UnknownError):
                continue
    ends = np.sort(np.stack(np.broadcast_arrays(low, *breaks, high)), axis=0) if breaks else [low, high]
    apart = [(a, b) for a, b in pairwise(ends) if np.any((b > a) & ~np.isclose(a, b, 1e-13, 0))]
    return apart or [(low, high)]
