"""Importance sampling about the posterior's peak, in coordinates that are free of constraints."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from derive.model.model import name_of
from derive.model.shapes import shapes_of
from derive.notation.tree import ZERO, Node
from derive.verify.arithmetic import UndefinedError, Value, log_gamma
from derive.verify.evaluate import bind, evaluate
from derive.verify.scope import Scope
from derive.verify.vectors.matrix import COLUMN, Matrix
from derive.verify.vectors.simulation import Source

_STEP, _NEWTON_STEPS, _DEGREES = 1e-3, 60, 8

Chart = Callable[[Any], tuple[Value, Any]]  # From rows of coordinates to values, and the log of the Jacobian.


def _simplex(free: Any) -> tuple[Value, Any]:
    weights = np.exp(np.pad(free, ((0, 0), (0, 1))))
    chances = weights / weights.sum(axis=1, keepdims=True)
    return Matrix(chances[..., None], COLUMN), np.log(chances).sum(axis=1)


def _definite(free: Any) -> tuple[Value, Any]:
    size = int(np.sqrt(2 * free.shape[1]))
    root = np.zeros((len(free), size, size))
    root[:, *np.diag_indices(size)], root[:, *np.tril_indices(size, -1)] = np.exp(free[:, :size]), free[:, size:]
    return Matrix(root @ root.mT + 1e-100 * np.eye(size)), size * np.log(2) + free[:, :size] @ np.arange(
        size + 1, 1, -1
    )


def _chart(unknown: Node, scope: Scope) -> tuple[int, Chart]:
    value, name = evaluate(unknown, scope), name_of(unknown)
    domain = shapes_of(scope.model).domain(name)
    if domain == "simplex":
        return value.size - 1, _simplex
    if domain == "definite":
        return value.size * (value.size + 1) // 2, _definite
    if isinstance(value, Matrix):
        return value.size, lambda free: (Matrix(free[..., None], COLUMN), 0.0)
    if domain == "positive" or scope.model.laws[name].support.low == ZERO:
        return 1, lambda free: (np.exp(free[:, 0]), free[:, 0])
    return 1, lambda free: (free[:, 0], 0.0)


def _peak(height: Callable[[Any], Any], width: int) -> tuple[Any, Any]:
    """The top by Newton's method, and a root of the covariance of the Gaussian that fits there."""
    centre, steps = np.zeros(width), _STEP * np.eye(width)
    corners = np.concatenate([(a * steps[:, None] + b * steps).reshape(-1, width) for a in (1, -1) for b in (1, -1)])
    for _ in range(_NEWTON_STEPS):
        up, across, back, down = height(centre + corners).reshape(4, width, width)
        if not np.isfinite(hessian := (up - across - back + down) / (4 * _STEP**2)).all():
            break
        curvatures, axes = np.linalg.eigh(-hessian)
        root = axes / np.sqrt(np.abs(curvatures) + 1e-9)
        move = root @ root.T @ np.diagonal(up - down) / (4 * _STEP)
        trials = centre + move / max(1, np.abs(move).max() / 3) * 0.5 ** np.arange(12)[:, None]
        centre = trials[np.argmax(height(trials))]
        if np.abs(move).max() < 1e-5:
            return centre, root
    raise UndefinedError


def weighted_draws(
    log_density: Callable[[Scope], Value], unknowns: Sequence[Node], scope: Scope, source: Source
) -> tuple[Scope, Any]:
    """The scope with a batch of values for each unknown, and the log of the density over that of the proposal."""
    charts = {unknown: _chart(unknown, scope) for unknown in unknowns}
    ends = np.cumsum([width for width, _ in charts.values()])

    def placed(points: Any) -> tuple[Scope, Any]:
        inner, stretch = scope, 0.0
        for (unknown, (_, chart)), free in zip(charts.items(), np.split(points, ends[:-1], axis=1), strict=True):
            value, log_jacobian = chart(free)
            inner, stretch = bind(unknown, value, inner), stretch + log_jacobian
        return inner, np.nan_to_num(log_density(inner) + stretch, nan=-np.inf, neginf=-np.inf)

    try:
        centre, root = _peak(lambda points: placed(points)[1], width := int(ends[-1]))
        white, volume = source.normal(width), np.linalg.slogdet(root)[1]
        inner, heights = placed(centre + white @ root.T)
        if np.std(log_weights := heights + (white**2).sum(axis=1) / 2) < 1e-3:
            return inner, log_weights + volume + width / 2 * np.log(2 * np.pi)
        # It is not Gaussian, so the proposal needs the heavier tails of a Student t.
        white = white * np.sqrt(_DEGREES / 2 / source.gamma(_DEGREES / 2))[:, None]
        inner, heights = placed(centre + white @ root.T)
    except np.linalg.LinAlgError as error:
        raise UndefinedError from error
    power = (_DEGREES + width) / 2
    constant = log_gamma(_DEGREES / 2) - log_gamma(power) + width / 2 * np.log(_DEGREES * np.pi) + volume
    return inner, heights + power * np.log1p((white**2).sum(axis=1) / _DEGREES) + constant
