"""A weighted sample that has the given statistics, for data that are known only by those."""

from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from derive.notation.tree import Node
from derive.verify.arithmetic import MP, UndefinedError, Value
from derive.verify.evaluate import evaluate
from derive.verify.scope import Sample, Scope

LONGEST_DRAWN = 40


def fit_weights(draws: Mapping[str, list[Value]], size: Value, given: Mapping[Node, Node], scope: Scope) -> Scope:
    """The scope with these draws, each counted so often that the statistics come out. Newton's method finds that."""
    length = len(next(iter(draws.values())))
    targets = [size, *(evaluate(value, scope) for value in given.values())]

    def weighted(weights: list[Value]) -> Scope:
        return scope.resampled({name: Sample(column, weights) for name, column in draws.items()})

    def misses(weights: list[Value]) -> list[Value]:
        inner = weighted(weights)
        reached = [MP.fsum(weights), *(evaluate(statistic, inner) for statistic in given)]
        return [(got - want) / (abs(want) or 1) for got, want in zip(reached, targets, strict=True)]

    weights, nudge = [size / length] * length, size * MP.mpf(10) ** -12
    for _ in range(12 + 3 * length):
        off = misses(weights)
        if max(map(abs, off)) < 1e-27:
            return _plain(weighted(weights), draws, weights)
        active = [k for k in range(length) if weights[k]]
        nudged = (misses([w + nudge * (j == k) for j, w in enumerate(weights)]) for k in active)
        slopes = np.array([[float((new - old) / nudge) for new, old in zip(row, off, strict=True)] for row in nudged])
        scale = np.sqrt([float(weights[k]) for k in active])
        changes = np.linalg.lstsq(slopes.T * scale, np.array(off, float), rcond=1e-13)[0] * scale
        # Go only as far as keeps every weight from going negative. One that reaches zero drops out.
        share = min([MP.one, *(weights[k] / change for k, change in zip(active, changes, strict=True) if change > 0)])
        for k, change in zip(active, changes.tolist(), strict=True):
            moved = weights[k] - share * change
            weights[k] = moved if moved > 1e-9 * weights[k] else MP.zero
        if not any(weights):
            break
    raise UndefinedError


def _plain(scope: Scope, draws: Mapping[str, list[Value]], weights: list[Value]) -> Scope:
    """Whole weights are made exact, and a short sample is written out."""
    counts = [int(MP.nint(weight)) for weight in weights]
    if any(abs(weight - count) > 1e-24 * max(count, 1) for weight, count in zip(weights, counts, strict=True)):
        return scope
    if sum(counts) > LONGEST_DRAWN:
        return scope.resampled({name: Sample(column, list(map(Fraction, counts))) for name, column in draws.items()})
    return scope.resampled(
        {
            name: Sample([v for v, k in zip(column, counts, strict=True) for _ in range(k)])
            for name, column in draws.items()
        }
    )
