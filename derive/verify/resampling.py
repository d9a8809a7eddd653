"""Averages over all the samples that the model could give, with the parameters fixed.

A product of Gauss rules is exact for a polynomial. Anything else gets evenly spread points, with a standard error.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from derive.model.law import Law
from derive.model.model import name_of
from derive.notation.tree import TRUE, Node, head_of, names, only_where, op, walk
from derive.notation.vocabulary import RELATIONS
from derive.quadrature import Array, discretise
from derive.verify.arithmetic import MP, UndefinedError, Value, floats, is_batch
from derive.verify.evaluate import bind, evaluate
from derive.verify.kinks import pieces
from derive.verify.logs import Signed, signed_log
from derive.verify.scope import Sample, Scope

_SHIFTS, _POINTS, _MOST_DRAWS, _LARGEST_GRID = 12, 2048, 200, 100_000


class Discretised:
    """A law at one point, as many values with their masses."""

    def __init__(self, law: Law, scope: Scope) -> None:
        def log_density(points: Array) -> Signed:
            log, sign = signed_log(law.density, bind(law.variable, points, scope, new_axes=1))
            return log + np.zeros_like(points), sign

        low, high = (float(evaluate(end, scope)) for end in (law.support.low, law.support.high))
        if law.support.values:
            exact = np.array([float(evaluate(value, scope)) for value in law.support.values])
        elif law.support.discrete:
            start = low if low > -np.inf else min(high, 2000) - 4000
            exact = np.arange(start, min(high, start + 4000) + 1)
        else:
            exact = np.array([float(evaluate(value, scope)) for value, _ in law.atoms])
        parts = [(exact, np.exp(log_density(exact)[0]))] if exact.size else []
        if not law.support.discrete:
            parts += [discretise(log_density, a, b) for a, b in pieces(law.body, law.variable, low, high, scope)]
        values, masses = map(np.concatenate, zip(*parts, strict=True))
        if not abs(masses.sum() - 1) < 1e-5:
            raise UndefinedError
        order = np.argsort(values)
        kept = order[masses[order] > 1e-100]
        self.values, self.masses, self.smooth = values[kept], masses[kept] / masses.sum(), not exact.size

    def quantile(self, levels: Array) -> Array:
        cumulative = np.cumsum(self.masses)
        if self.smooth:
            return np.interp(levels, cumulative - self.masses / 2, self.values)
        return self.values[np.minimum(np.searchsorted(cumulative, levels), len(cumulative) - 1)]

    def gauss(self, count: int) -> tuple[Array, Array]:
        """The few points and weights that have the same first moments, by Lanczos's method."""
        if len(self.values) <= count:
            return self.values, self.masses
        basis = np.sqrt(self.masses)[None]
        for _ in range(count - 1):
            vector = self.values * basis[-1]
            for _ in range(2):
                vector = vector - basis.T @ (basis @ vector)
            basis = np.vstack([basis, vector / np.linalg.norm(vector)])
        points, vectors = np.linalg.eigh(np.nan_to_num((basis * self.values) @ basis.T))
        return points, vectors[0] ** 2


def _draws(laws: list[Law], scope: Scope) -> Iterator[tuple[str, Discretised]]:
    """The law of each draw of each sample."""
    for law in laws:
        name, covariates = name_of(law.variable), scope.model.covariates(law)
        if (size := int(evaluate(scope.model.sizes[name], scope))) > _MOST_DRAWS:
            raise UndefinedError
        if not covariates:
            yield from [(name, Discretised(law, scope))] * size
            continue
        for index in range(size):
            yield name, Discretised(law, scope.having({t: scope.samples[t].draws[index] for t in covariates}))


def _filled(draws: list[tuple[str, Discretised]], columns: list[Array], scope: Scope) -> Scope:
    samples: dict[str, list[Array]] = {}
    for (name, _), column in zip(draws, columns, strict=True):
        samples.setdefault(name, []).append(column)
    resampled = scope.resampled({name: Sample(sample) for name, sample in samples.items()})
    return resampled.having({name: sample[0] for name, sample in samples.items()}, new_axes=1)


@cache
def _spread(dimensions: int) -> Array:
    """Levels in (0, 1) for each draw: an additive recurrence under several random shifts."""
    primes = [p for p in range(2, 3000) if all(p % d for d in range(2, int(p**0.5) + 1))][:dimensions]
    shifts = np.random.default_rng(0).random((dimensions, _SHIFTS, 1))
    turns = (np.sqrt(primes)[:, None, None] * np.arange(1, _POINTS + 1) + shifts) % 1
    return np.clip(1 - np.abs(2 * turns - 1), 1e-12, 1 - 1e-12).reshape(dimensions, -1)


def _observed_in(formula: Node, scope: Scope) -> list[Law]:
    return [law for law in scope.model.observed if name_of(law.variable) in names(formula)]


def simulated(formula: Node, scope: Scope) -> Array:
    """Values of a formula over many samples from the model."""
    draws = list(_draws(_observed_in(formula, scope), scope))
    columns = [law.quantile(levels) for (_, law), levels in zip(draws, _spread(len(draws)), strict=True)]
    return floats(evaluate(formula, _filled(draws, columns, scope))) + np.zeros(_SHIFTS * _POINTS)


def _by_gauss(formula: Node, draws: list[tuple[str, Discretised]], count: int, scope: Scope) -> tuple[float, float]:
    """The average, and that of the absolute value."""
    rules = {law: law.gauss(count) for law in {law for _, law in draws}}
    points, weights = (np.meshgrid(*(rules[law][k] for _, law in draws), indexing="ij") for k in (0, 1))
    terms = floats(evaluate(formula, _filled(draws, [p.ravel() for p in points], scope))) * np.prod(weights, 0).ravel()
    return terms.sum(), np.abs(terms).sum()


def _mean(formula: Node, scope: Scope) -> tuple[float, float, bool]:
    """The average, its error, and whether that is a standard error."""
    draws = list(_draws(_observed_in(formula, scope), scope))
    if np.prod([float(len(law.values)) for _, law in draws]) <= _LARGEST_GRID and not any(w.smooth for _, w in draws):
        mean, size = _by_gauss(formula, draws, _LARGEST_GRID, scope)
        return mean, 1e-13 * size, False
    rough = any(head_of(part) in (*RELATIONS, "max", "min", "median", "order", "abs") for part in walk(formula))
    for count in (3, 5):
        if not rough and (count + 1) ** len(draws) <= _LARGEST_GRID:
            (coarse, _), (fine, size) = (_by_gauss(formula, draws, points, scope) for points in (count, count + 1))
            if abs(fine - coarse) < 1e-8 * size:
                return fine, abs(fine - coarse) + 1e-10 * size, False
    values = simulated(formula, scope)
    means = values.reshape(_SHIFTS, -1).mean(axis=1)
    return means.mean(), means.std(ddof=1) / np.sqrt(_SHIFTS) + 1e-4 * np.abs(values).mean() + 1e-5 * rough, True


def average(term: Node, condition: Node, scope: Scope) -> Value:
    if condition != TRUE:
        return average(only_where(condition, term), TRUE, scope) / average(op("indicator", condition), TRUE, scope)
    if scope.rank:
        raise UndefinedError
    key = (term, *((name, value) for name, value in scope.values.items() if not is_batch(value)))
    if key not in scope.memory:
        scope.memory[key] = _mean(term, scope)
    mean, error, sampled = scope.memory[key]
    if not np.isfinite(mean):
        raise UndefinedError
    scope.doubt.sampled |= sampled
    return scope.doubt.blur(MP.mpf(mean), error)
