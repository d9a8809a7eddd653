"""Evenly spread levels in (0, 1) for each draw of a sample: a lattice rule under several random shifts."""

from functools import cache, lru_cache

import numpy as np

from derive.quadrature import Array

SHIFTS, POINTS = 8, 2039  # The number of points is a prime.
EDGE = 1e-15


@cache
def _steps(dimensions: int) -> tuple[int, ...]:
    """The lattice's step along each axis, each chosen to leave the least error beside those before it."""
    if dimensions == 1:
        return (1,)
    earlier, indices = _steps(dimensions - 1), np.arange(POINTS)
    fractions = indices / POINTS
    roughness = 1 + 10 * (fractions**2 - fractions + 1 / 6) / max(1, dimensions / 4)
    so_far = np.prod(roughness[np.outer(earlier, indices) % POINTS], axis=0)
    candidates = np.random.default_rng(dimensions).integers(2, POINTS // 2, 96)
    return (*earlier, int(candidates[np.argmin(roughness[np.outer(candidates, indices) % POINTS] @ so_far)]))


@lru_cache(maxsize=12)
def levels(dimensions: int, seed: int, *, tapered: bool) -> tuple[Array, Array]:
    """One row of levels for each draw, and the weight of each column.

    `tapered` crowds the points towards the ends, which gives many digits for a smooth function of a few draws even if
    it is unbounded there.
    """
    shifts = np.random.default_rng(seed).random((dimensions, SHIFTS, 1))
    turns = ((np.outer(_steps(dimensions), np.arange(POINTS))[:, None] / POINTS + shifts) % 1).reshape(dimensions, -1)
    if not tapered:
        return np.clip(1 - np.abs(2 * turns - 1), EDGE, 1 - EDGE), np.ones(turns.shape[1])
    angles = 2 * np.pi * turns
    return np.clip(turns - np.sin(angles) / (2 * np.pi), EDGE, 1 - EDGE), np.prod(1 - np.cos(angles), axis=0)


def descending(rows: Array) -> Array:
    """The levels of a sorted sample, so that its order statistics are smooth functions of the rows."""
    remaining = np.arange(len(rows), 0, -1)[:, None]
    return np.clip(np.cumprod(rows ** (1 / remaining), axis=0), EDGE, 1 - EDGE)
