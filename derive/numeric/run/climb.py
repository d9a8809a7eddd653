"""Where a search starts. One that passes over the rows is first run on a few of them."""

import numpy as np

from derive.numeric.plan import newton
from derive.numeric.plan.graph import Value, reductions, walk
from derive.numeric.plan.lower import leaf, start_of
from derive.numeric.plan.plan import Plan
from derive.numeric.run.cases import Cases

_PILOT_ROWS = 1024
PILOT_FROM = 8 * _PILOT_ROWS
_STARTS = 12


def origin(plan: Plan) -> dict[Value, np.ndarray]:
    return {newton.start(index): np.zeros(()) for index in range(len(plan.search.bounded) if plan.search else 0)}


def starts_once(plan: Plan) -> bool:
    return plan.search is None or plan.answers.fit is None or plan.answers.fit.has_one_peak


def results_of(plan: Plan, cases: Cases) -> tuple[list[np.ndarray], bool]:
    """The plan's results, and whether any is in doubt."""
    if plan.search is None:
        return cases.run(plan.program, _rows_each(plan, cases))
    pilot = _pilot(plan, cases)
    outputs = _from_every_start(plan, pilot)
    if pilot is not cases:
        ends = outputs[len(plan.outputs) + 1 :]
        shape = () if starts_once(plan) else (1,)  # As in the pilot, so that its kernel serves again.
        starts = {
            start: np.where(end == end, end, 0).reshape(shape) for start, end in zip(origin(plan), ends, strict=True)
        }
        outputs = cases.having(starts).run(plan.program, _rows_each(plan, cases))[0]
    results = outputs[: len(plan.outputs)]
    return results, any(np.isnan(result).any() for result in results)


def _rows_each(plan: Plan, cases: Cases) -> float:
    return sum(float(cases.known[leaf(size)].flat[0]) for size in plan.sizes) if cases.rows and cases.count else 0


def _pilot(plan: Plan, cases: Cases) -> Cases:
    """Evenly spaced rows of one long sample. From their fit, that of the whole takes two or three steps."""
    if cases.count > 1 or len(plan.sizes) != 1 or plan.obstacle is None:
        return cases
    (size,) = plan.sizes
    stretch = cases.stretch(size, 0)
    step = (stretch.stop - stretch.start) // _PILOT_ROWS
    if stretch.stop - stretch.start < PILOT_FROM or any(value.op != "input" for value in cases.known):
        return cases
    rows = {name: np.ascontiguousarray(column[stretch][::step]) for name, column in cases.rows.items()}
    marks = {start_of(size): 0, leaf(size): len(next(iter(rows.values())))}
    known = {value: np.full(cases.known[value].shape, float(number)) for value, number in marks.items()}
    return Cases(1, {**cases.known, **known}, rows)


def _from_every_start(plan: Plan, cases: Cases) -> list[np.ndarray]:
    """The outputs of the search that got highest. If that one did not converge, no other will do."""
    rows_each = _rows_each(plan, cases)
    if starts_once(plan):
        return cases.having(origin(plan)).run(plan.program, rows_each)[0]
    repeated = cases.take(np.repeat(np.arange(cases.count), _STARTS))
    outputs = np.array(repeated.having(_spread(plan, repeated)).run(plan.program, rows_each)[0])
    outputs = outputs.reshape(len(outputs), cases.count, _STARTS)
    heights, converged = outputs[len(plan.outputs)], ~np.isnan(outputs[-1])
    best = np.argmax(np.where(converged, heights + 1e-9 * np.abs(heights), heights), axis=1)
    return list(outputs[:, np.arange(cases.count), best])


def _spread(plan: Plan, repeated: Cases) -> dict[Value, np.ndarray]:
    """The origin, and then seeded random points. A parameter that is subtracted from a column starts at its values."""
    assert plan.search is not None
    generator, starts = np.random.default_rng(0), {}
    differences = [part for part in walk([plan.search.objective]) if part.op in ("add", "sub")]
    for start, u in zip(origin(plan), plan.search.point, strict=True):
        values = np.tile(np.r_[0, generator.normal(0, 1.5, _STARTS - 1)], repeated.count // _STARTS)
        column = next((arg for part in differences if u in part.args for arg in part.args if arg.op == "row"), None)
        if column is not None and repeated.rows:
            first, size = (repeated.known[arg] for arg in _limits(plan, column))
            places = np.tile(generator.permutation(_STARTS) + 0.5, repeated.count // _STARTS) / _STARTS
            rows = repeated.rows[column.data]
            values = (
                rows.take((first + places * size).astype(np.intp), mode="clip").astype(float) if len(rows) else values
            )
        starts[start] = values
    return starts


def _limits(plan: Plan, column: Value) -> tuple[Value, ...]:
    return next(value.args[:2] for value in reductions(plan.program.roots) if column in value.args[2].leaves)
