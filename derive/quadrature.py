"""The one way to integrate numerically: in log space, mapped to the line, centred on the peak, by the trapezoid rule.

That is a double-exponential rule, like SciPy's `tanhsinh`, whose import alone costs more than most derivations.
Integrands take points along a new first axis. Further axes are a batch of integrals, which lets them nest.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

Array = Any
Integrand = Callable[[Array], tuple[Array, Array]]  # Points to (log of the absolute value, sign).

_REACH = 200.0  # Of the mapped variable: exp(200) is far out in any tail that has a finite integral.
_NEGLIGIBLE = 40.0  # In logs, below the peak.
_TOLERANCE = 1e-10


class Area(NamedTuple):
    log: Array
    sign: Array
    log_error: Array


def log_sum(logs: Array, signs: Array = 1.0) -> tuple[Array, Array]:
    """The signed sum along the first axis, without leaving log space."""
    peak = np.max(logs, axis=0)
    peak = np.where(np.isfinite(peak), peak, 0.0)
    total = np.sum(signs * np.exp(logs - peak), axis=0)
    return np.log(np.abs(total)) + peak, np.sign(total)


def add_areas(areas: list[Area]) -> Area:
    if len(areas) == 1:
        return areas[0]
    parts = np.broadcast_arrays(*(part for area in areas for part in area))
    logs, signs, errors = (np.stack(parts[first::3]) for first in range(3))
    return Area(*log_sum(logs, signs), log_sum(errors)[0])


@dataclass(frozen=True)
class Interval:
    low: Array
    high: Array
    rank: int  # The number of batch axes.
    summed: bool = False  # The batch will be added up, so that its tiny members need no care.

    def matters(self, logs: Array) -> Array:
        return logs >= np.max(logs) - 2 * _NEGLIGIBLE if self.summed else logs > -np.inf

    def column(self, values: Array) -> Array:
        return np.reshape(values, (-1,) + (1,) * self.rank)

    def scan(self, count: int) -> Array:
        return self.column(3 * np.sinh(np.linspace(-3.2, 3.2, count)))

    def mapped(self, u: Array) -> tuple[Array, Array]:
        """The point that `u` on the line stands for, and the log of the map's slope."""
        low, high = self.low, self.high
        has_low, has_high = np.isfinite(low), np.isfinite(high)
        if not (has_low | has_high).any():
            return np.sinh(u), np.logaddexp(u, -u) - np.log(2)
        outward = np.where(has_low, low + np.exp(u), high - np.exp(u))
        if not (has_low & has_high).any():
            return outward, u
        width, near = high - low, np.exp(-np.abs(u))
        inset = width * near / (1 + near)
        slope = np.log(np.maximum(width, 0)) - np.abs(u) - 2 * np.log1p(near)
        closed = has_low & has_high
        return np.where(closed, np.where(u < 0, low + inset, high - inset), outward), np.where(closed, slope, u)

    def terms(self, integrand: Integrand, u: Array) -> tuple[Array, Array]:
        points, slope = self.mapped(u)
        logs, signs = integrand(points)
        logs = logs + slope
        # A point that rounds onto an end, or overflows, is dropped. The error estimate allows for that.
        usable = np.isfinite(logs) & (points > self.low) & (points < self.high)
        return np.where(usable, logs, -np.inf), np.where(usable, signs, 0.0)

    def holes(self, integrand: Integrand, u: Array) -> Array:
        """Where the integrand has no value at all in the middle of the interval."""
        return np.isnan(integrand(self.mapped(u)[0])[0]).all(axis=0) & (self.high > self.low)


def _peak(interval: Interval, integrand: Integrand, u: Array, logs: Array) -> tuple[Array, Array]:
    """Zoom in on the highest point until its neighbours are nearly as high. Returns its place and its width."""
    for _ in range(22):
        u = np.broadcast_to(u, logs.shape)
        best = np.clip(np.argmax(logs, axis=0), 1, len(logs) - 2)[None] + interval.column([-1, 0, 1])
        (left, centre, right), (before, top, after) = (np.take_along_axis(a, best, 0) for a in (u, logs))
        sharp = (
            (top - np.minimum(before, after) > 6)
            & (np.isfinite(np.minimum(before, after)) | (right - left > 1e-3))
            & (top > -np.inf)
        )
        if not sharp.any():
            break
        # A peak that is already resolved keeps its width.
        spread = (right - left) / 2 * np.where(sharp, 1, 4)
        u = centre + spread * interval.column(np.linspace(-1, 1, 9))
        logs, _ = interval.terms(integrand, u)
    return centre, np.minimum((right - left) / 2, 1.0) if logs[0].size > 1 else _width(left, right, before, top, after)


def _width(left: Array, right: Array, before: Array, top: Array, after: Array) -> Array:
    curvature = np.nan_to_num(2 * top - before - after, nan=1.0, posinf=1.0)
    return np.minimum((right - left) / np.sqrt(np.maximum(curvature, 1e-6)), 1.0)


def _valleys(logs: Array) -> list[int]:
    """The deep minima between the peaks that matter."""
    rises = np.flatnonzero((logs[1:-1] >= logs[:-2]) & (logs[1:-1] > logs[2:]) & np.isfinite(logs[1:-1])) + 1
    peaks = sorted(sorted(rises, key=lambda index: -logs[index])[:12])
    lows = [(first + int(np.argmin(logs[first:second])), first, second) for first, second in pairwise(peaks)]
    return [low for low, first, second in lows if logs[low] < min(logs[first], logs[second]) - 3]


class _Grid(NamedTuple):
    u: Array
    logs: Array
    signs: Array
    area: Area


def _refined(interval: Interval, integrand: Integrand, u: Array, logs: Array, least: int = 0) -> _Grid:
    centre, width = _peak(interval, integrand, u, logs)

    def sampled(t: Array) -> tuple[Array, Array, Array]:
        t = interval.column(t)
        u = centre + width * np.sinh(t)
        logs, signs = interval.terms(integrand, np.clip(u, -_REACH, _REACH))
        return u, np.where(np.abs(u) < _REACH, logs + np.log(width * np.cosh(t)), -np.inf), signs

    step, tops = 0.25, np.max(logs, axis=0)
    narrowest = np.min(np.where(interval.matters(tops), width, 1.0))
    reach = np.ceil(np.arcsinh(_REACH / max(narrowest, 1e-12)))
    t = np.arange(-reach, reach + step, step)
    u, logs, signs = sampled(t)
    heights = np.max(logs, axis=0)
    relevant = interval.matters(heights)
    kept = np.flatnonzero(
        ((logs > heights - _NEGLIGIBLE) & np.isfinite(logs) & relevant).reshape(len(t), -1).any(axis=1)
    )
    if not kept.size:
        return _Grid(u, logs, signs, Area(heights, np.zeros_like(heights), heights))
    window = slice(max(kept[0] - 1, 0), kept[-1] + 2)
    t, u, logs, signs = t[window], u[window], logs[window], signs[window]
    for level in range(max(least, 8 if heights.size == 1 else 3)):
        coarse = np.sum(signs * np.exp(logs - heights), axis=0) * step
        middles, step = t[:-1] + step / 2, step / 2
        order = np.argsort(t := np.concatenate([t, middles]))
        u, logs, signs = (np.concatenate(pair)[order] for pair in zip((u, logs, signs), sampled(middles), strict=True))
        t, sizes = t[order], np.exp(logs - heights)
        fine, scale = np.sum(signs * sizes, axis=0) * step, np.sum(sizes, axis=0) * step
        cut_off = _outermost(sizes) + _outermost(sizes[::-1])
        change = np.abs(fine - coarse)
        if level >= least - 1 and not (relevant & (change > np.maximum(_TOLERANCE * scale, cut_off * step))).any():
            break
    error = change + cut_off + 1e-14 * scale
    parts = (np.log(np.abs(fine)) + heights, np.sign(fine), np.log(error) + heights)
    empty = (-np.inf, 0.0, -np.inf)
    area = Area(*(np.where(np.isfinite(heights), part, none) for part, none in zip(parts, empty, strict=True)))
    return _Grid(u, logs + np.log(step), signs, area)


def _outermost(sizes: Array) -> Array:
    """The first term that is not zero. If it is not tiny, the rule has missed a tail, or the integral diverges."""
    return np.take_along_axis(sizes, np.argmax(sizes > 0, axis=0)[None], 0)[0]


def integrate(
    integrand: Integrand, low: Array, high: Array, rank: int = 0, *, split: bool = True, summed: bool = False
) -> Area:
    """The integral of a function that is smooth between `low` and `high`. A lone one is split between its modes."""
    with np.errstate(all="ignore"):
        interval = Interval(np.asarray(low, float), np.asarray(high, float), rank, summed)
        u = interval.scan(257 if split and not rank else 25)
        logs, _ = interval.terms(integrand, u)
        if split and not rank and (valleys := _valleys(logs)):
            ends = [low, *np.sort(interval.mapped(u[valleys])[0]), high]
            return add_areas([integrate(integrand, *piece, split=False) for piece in pairwise(ends)])
        area = _refined(interval, integrand, u, logs).area
        if np.isfinite(area.log).all():
            return area
        return area._replace(log=np.where(interval.holes(integrand, u) & (area.sign == 0), np.nan, area.log))


def discretise(log_density: Integrand, low: float, high: float) -> tuple[Array, Array]:
    """Some thousand points, and the mass that each stands for."""
    with np.errstate(all="ignore"):
        interval = Interval(np.asarray(low, float), np.asarray(high, float), 0)
        u = interval.scan(257)
        grid = _refined(interval, log_density, u, interval.terms(log_density, u)[0], least=5)
        usable = np.isfinite(grid.logs)
        return interval.mapped(grid.u[usable])[0], np.exp(grid.logs[usable])
