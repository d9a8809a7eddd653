"""Where an increasing function first reaches zero."""

import math
from collections.abc import Callable, Sequence

from derive.errors import UnsolvedError

_TOLERANCE, _MOST_STEPS = 1e-13, 400


def least_reaching(
    excess: Callable[[float], float], low: float, high: float, *, whole: bool, jumps: Sequence[float] = ()
) -> float:
    """The least point of `low..high` where `excess` is not negative. It is taken to be so at `high`, unasked."""
    for jump in sorted(jumps):
        if jump >= high or excess(jump) >= 0:
            just_below = jump - 1e-12 * (abs(jump) or 1)
            if jump <= low or excess(just_below) < 0:
                return jump
            high = jump
            break
        low = jump
    below, above = _bracket(excess, low - whole, high, whole)
    return _halved(excess, below, above) if whole else _root(excess, below, above, (low, high))


def _bracket(excess: Callable[[float], float], below: float, above: float, whole: bool) -> tuple[float, float]:
    step = 1.0
    while math.isinf(below) or math.isinf(above):
        if step > 1e300:
            raise UnsolvedError("The quantile could not be bracketed.")
        point = below + step if math.isfinite(below) else above - step if math.isfinite(above) else 0.0
        below, above = (point, above) if excess(point) < 0 else (below, point)
        step *= 2 if whole else 4
    return below, above


def _halved(excess: Callable[[float], float], below: float, above: float) -> float:
    while above - below > 1 and below < (middle := (below + above) // 2) < above:
        below, above = (middle, above) if excess(middle) < 0 else (below, middle)
    return above


def _root(excess: Callable[[float], float], below: float, above: float, ends: tuple[float, float]) -> float:
    """Ridders' method. The ends of the range are never evaluated, as the formula may fail there."""
    for _ in range(_MOST_STEPS):
        middle = (below + above) / 2
        if above - below <= _TOLERANCE * abs(middle) or not excess(middle):
            return middle
        points = [middle]
        if below not in ends and above not in ends:
            spread = math.sqrt(excess(middle) ** 2 - excess(below) * excess(above))
            points.append(middle - (middle - below) * excess(middle) / spread)
        for point in (point for point in points if below < point < above):
            if len(points) > 1 and abs(excess(point)) < _TOLERANCE * min(-excess(below), excess(above), 1e-2):
                return point
            below, above = (point, above) if excess(point) < 0 else (below, point)
    return (below + above) / 2
