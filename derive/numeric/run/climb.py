"""Where a search starts. Unless it is known to have one peak, it starts from many points and the highest end wins."""

from functools import cache

import numpy as np

from derive.numeric.plan import newton
from derive.numeric.plan.lower import leaf, start_of
from derive.numeric.plan.plan import Plan
from derive.numeric.run.cases import Cases
from derive.numeric.run.lookup import looked_up

_PILOT_ROWS = 1024
PILOT_FROM = 8 * _PILOT_ROWS
_STARTS = 12
_TIE = 1e-11  # Relative, between the heights of two peaks.


def results_of(plan: Plan, cases: Cases) -> tuple[list[np.ndarray], bool]:
    """The plan's results, and whether any is in doubt."""
    if plan.search is None:
        return looked_up(plan.program, cases) or cases.run(plan.program, _rows_each(plan, cases))
    starts = _by_pilot(plan, cases)
    results = _highest(plan, _climbs(plan, cases, _starts(plan, cases) if starts is None else starts))
    return list(results), bool(np.isnan(results).any())


def _rows_each(plan: Plan, cases: Cases) -> float:
    return sum(cases.at(leaf(size), 0) for size in plan.sizes) if cases.rows and cases.count else 0


def _climbs(plan: Plan, cases: Cases, starts: np.ndarray) -> np.ndarray:
    """From starts by (coordinate, case, attempt), the program's outputs by (output, case, attempt)."""
    attempts = starts.shape[2]
    repeated = cases if attempts == 1 else cases.take(np.repeat(np.arange(cases.count), attempts))
    shape = (-1,) if repeated.count > 1 or plan.obstacle else ()  # One kernel then serves the pilot and the whole.
    inputs = {newton.start(index): start.reshape(shape) for index, start in enumerate(starts)}
    outputs = repeated.having(inputs).run(plan.program, _rows_each(plan, cases))[0]
    return np.array(outputs).reshape(len(outputs), cases.count, attempts)


def _highest(plan: Plan, outputs: np.ndarray) -> np.ndarray:
    """No result stands if a search that did not converge got higher, or if another peak is as high."""
    count = len(plan.outputs)
    if outputs.shape[2] == 1:
        return outputs[:count, :, 0]
    results, heights, ends = outputs[:count], outputs[count], outputs[count + 1 :]
    with np.errstate(invalid="ignore"):
        margins = np.where(np.isnan(ends[0]), 0, _TIE * (1 + np.abs(heights)))
        best = np.arange(len(heights)), np.argmax(heights + margins, axis=1)
        as_high = heights + margins >= heights[best][:, None]
        elsewhere = (np.abs(ends - ends[:, *best, None]) > 1e-6 * (1 + np.abs(ends))).any(axis=0)
    return np.where((as_high & elsewhere).any(axis=1), np.nan, results[:, *best])


def _by_pilot(plan: Plan, cases: Cases) -> np.ndarray | None:
    """The peaks for evenly spaced rows of one long sample. From there, the whole takes two or three steps."""
    if cases.count != 1 or len(plan.sizes) != 1 or plan.obstacle is None:
        return None
    (size,) = plan.sizes
    if (length := int(cases.at(leaf(size), 0))) < PILOT_FROM:
        return None
    step = length // _PILOT_ROWS | 1  # Odd, as rows often alternate.
    rows = {name: column[cases.stretch(size, 0)][::step].copy() for name, column in cases.rows.items()}
    marks = {start_of(size): 0, leaf(size): -(-length // step)}
    known = {value: np.full(cases.known[value].shape, float(number)) for value, number in marks.items()}
    pilot = Cases(1, {**cases.known, **known}, rows)
    outputs = _climbs(plan, pilot, _starts(plan, pilot))[len(plan.outputs) :, 0]
    heights, peaks = outputs[0], outputs[:, ~np.isnan(outputs[-1])]
    if not peaks.size or heights.max() > peaks[0].max() + 1e-6:
        return None
    distinct = {tuple(end): index for index, end in enumerate(peaks[1:].T.round(4).tolist())}
    return peaks[1:, None, list(distinct.values())]


@cache
def _scattered(dimension: int) -> tuple[np.ndarray, np.ndarray]:
    """For each coordinate and attempt: a number, and a place along the sample."""
    generator = np.random.default_rng(0)
    points = generator.normal(0, 1.5, (dimension, _STARTS)) * (np.arange(_STARTS) > 0)
    return points, np.array([generator.permutation(_STARTS) + 0.5 for _ in range(dimension)]) / _STARTS


def _starts(plan: Plan, cases: Cases) -> np.ndarray:
    """The origin, and then seeded random points. A parameter that is subtracted from a column starts at its values."""
    assert plan.search is not None
    if plan.has_one_peak:
        return np.zeros((len(plan.search.point), cases.count, 1))
    points, shares = _scattered(len(plan.search.ranges))
    starts = np.repeat(points[:, None], cases.count, axis=1)
    for index, column, limits in plan.locations:
        if len(rows := cases.rows.get(column, ())):
            first, size = (cases.known[limit].reshape(-1, 1) for limit in limits)
            places = first + size * shares[index]
            starts[index] = np.take(rows, places.astype(np.intp), mode="clip")
    return starts
