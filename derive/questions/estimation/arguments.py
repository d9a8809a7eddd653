"""The arguments for a global maximum along one unknown. Each gives a `Peak`, or None where it does not apply."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import sympy as sp

from derive.algebra.crossing import crossing
from derive.algebra.facts import Facts
from derive.algebra.region import Edge, branch, interior, stretches
from derive.algebra.tidy import length, tidy
from derive.errors import NoAnswerError
from derive.notation.text import show
from derive.notation.tree import op
from derive.questions.estimation.conditions import positive
from derive.questions.estimation.curve import Curve, Peak, is_undefined
from derive.questions.estimation.forms import textbook
from derive.questions.estimation.objective import Objective
from derive.questions.estimation.stationary import inward, stationary
from derive.questions.likelihood import exp_of
from derive.questions.work import Work
from derive.steps import Relation

_LARGEST_SIGNED = 80  # Parts. The sign of a longer slope is left to the numerical search.


def _flat(curve: Curve) -> Peak | None:
    if curve.slope != 0 and not (curve.crossing and curve.crossing.core == 0):
        return None
    return Peak(curve.unknown, "", lambda: curve.work.remark("likelihood.flat", **curve.words), plateau=curve.stretch)


def _direction(curve: Curve) -> tuple[int | None, tuple[sp.Basic, ...]]:
    """The sign that the slope keeps, and what it takes for the slope not to vanish."""
    if (line := curve.crossing) is None:
        terms = sp.Add.make_args(curve.slope) if length(curve.slope) <= _LARGEST_SIGNED else ()
        signs = {curve.inner.sign(term) for term in terms}
        return signs.pop() if len(signs) == 1 else None, ()
    constant = line.outside.as_independent(curve.unknown, as_Add=False)[0]
    sign = curve.inner.sign(line.core) if line.degree != 1 else None
    if line.degree == 0 and sign is None:
        # Take the case in which there is a maximum.
        sign = next((edge.side for edge in reversed(curve.stretch) if edge.closed), None)
    if line.degree == 0 and sign:
        return sign, (positive(constant * (curve.facts.sign(constant) or 1)), positive(sign * line.core))
    if line.degree == 1:
        low, high = (curve.facts.sign(inward(curve, line, edge)) for edge in curve.stretch)
        sign = 1 if high in (-1, 0) and low == 1 else -1 if low in (-1, 0) and high == 1 else None
    return sign, ()


def _monotone(curve: Curve) -> Peak | None:
    sign, needs = _direction(curve)
    if not sign:
        return None
    edge = curve.stretch[sign > 0]

    def tell() -> None:
        curve.show_slope(factored=curve.slope.is_Add)
        # This line is all that a refusal rests on, so it is a claim and not a remark.
        relation: Relation = ">=" if sign > 0 else "<="
        if curve.crossing and curve.crossing.degree == 0:
            relation = ">" if sign > 0 else "<"
        curve.work.then(0, "likelihood.monotone", relation=relation, rising=sign > 0, key=True, **curve.words)

    by_data = bool(curve.work.statistics.of(edge.value))
    return Peak(edge.value, "likelihood.edge", tell, needs, edge=edge, details={"rising": sign > 0, "data": by_data})


def _valley(curve: Curve) -> Peak | None:
    """Where the objective falls from both ends, the higher end has it."""
    line = curve.crossing
    if line is None or not all(curve.facts.sign(inward(curve, line, edge)) == -1 for edge in curve.stretch):
        return None
    if any(edge.value.is_infinite for edge in curve.stretch):
        return None

    def tell() -> None:
        curve.show_slope(factored=True)
        curve.work.remark("likelihood.valley", **curve.words)

    return _highest([(curve, Peak(edge.value, "", lambda: None, edge=edge)) for edge in curve.stretch], tell)


def _median(curve: Curve) -> Peak | None:
    """For a multiple of `-sum(abs(x - mu))`."""
    work, unknown, statistics = curve.work, curve.unknown, curve.work.statistics
    hiding = [(s, term) for s, (head, term) in statistics.of(curve.log).items() if head == "sum" and term.has(unknown)]
    if len(hiding) != 1 or not isinstance(hiding[0][1], sp.Abs) or curve.log.has(unknown):
        return None
    total, gap = hiding[0][0], hiding[0][1].args[0]
    rate = gap.diff(unknown)
    if not rate.is_number or curve.inner.sign(curve.log.diff(total)) != -1:
        return None
    term = sp.expand_mul(unknown - gap / rate)
    value = statistics.symbol("median", term)
    for edge in curve.stretch:
        if not edge.value.is_infinite and not curve.facts.holds(edge.inside(value, strictly=False)):
            value = (sp.Min if edge.side > 0 else sp.Max)(value, edge.value)

    def tell() -> None:
        above, below = (op("count", op(sign, work.tree(term), work.tree(unknown))) for sign in "><")
        curve.show_slope()
        if curve.objective.logs:
            weight = work.tree(-curve.log.diff(total) * abs(rate))
            work.then(weight * (above - below), "likelihood.count_sides", **curve.words)

    return Peak(value, "likelihood.median", tell)


def _ratio(curve: Curve) -> Peak | None:
    """A whole number: the objective grows for as long as its ratio to the value before is at least 1."""
    work, unknown = curve.work, curve.unknown
    if work.statistics.hides(curve.log, unknown):
        return None
    product = exp_of(curve.log, work)
    ratio = tidy(sp.gammasimp(sp.powsimp(product / product.xreplace({unknown: unknown - 1}))))
    low, high = curve.stretch
    line = crossing(ratio - 1, unknown, curve.inner.assuming(positive(unknown - 1 - low.value, strictly=False)))
    if line is None or line.degree != 1 or line.rising != unknown or curve.facts.sign(line.coefficients[1]) != -1:
        return None
    last = tidy(line.zero())
    value = sp.floor(last)
    for edge in (edge for edge in (low, high) if not edge.value.is_infinite):
        if not curve.facts.holds(edge.inside(last, strictly=False)):
            value = (sp.Min if edge.side > 0 else sp.Max)(value, _whole(edge).value)

    def tell() -> None:
        node, variable = curve.objective.node, work.tree(unknown)
        before = op("at", node, variable, variable - 1)
        with work.where(work.tree(positive(unknown - 1 - low.value, strictly=False))):
            left = op("exp", node - before) if curve.objective.logs else node / before
            work.show(left, ratio, "likelihood.ratio", key=True, **curve.words)

    return Peak(value, "likelihood.last_rise", tell, details={"last": last})


def _whole(edge: Edge) -> Edge:
    """The last whole number inside an edge."""
    if edge.value.is_infinite:
        return edge
    inner, outer = (sp.floor, sp.ceiling) if edge.side > 0 else (sp.ceiling, sp.floor)
    return Edge(inner(edge.value) if edge.closed else outer(edge.value) - edge.side, edge.side, closed=True)


def _nearest_whole(curve: Curve) -> Peak | None:
    if (peak := stationary(curve) or _median(curve)) is None:
        return None
    value = textbook(curve.work, peak.value)

    def tell() -> None:
        peak.tell()
        curve.work.remark("likelihood.neighbours", value=value, **curve.words)
        peak.justify()

    sides = dict.fromkeys((sp.floor(value), sp.ceiling(value)))
    return _highest([(curve, replace(peak, value=side)) for side in sides], tell)


def _highest(rivals: Sequence[tuple[Curve, Peak]], tell: Callable[[], None]) -> Peak | None:
    """The best of a few candidates, by cases where the data decide."""
    curve, peaks = rivals[0][0], {peak.value: (each, peak) for each, peak in rivals}
    if any(value.is_infinite for value in peaks):
        return None
    needs = tuple(event for _, peak in rivals for event in peak.needs)
    expects = tuple(event for _, peak in rivals for event in peak.expects)
    # A candidate at an end was climbed to, so if the objective has no value there it has no bound.
    heights = {value: each.height(value) for value, (each, _) in peaks.items()}
    unbounded = [value for value, height in heights.items() if is_undefined(height) and peaks[value][1].edge]
    heights = {value: height for value, height in heights.items() if not is_undefined(height)}
    best = unbounded or [
        value for value in heights if not any(curve.facts.holds(positive(h - heights[value])) for h in heights.values())
    ]
    if len(best) == 1:
        return Peak(best[0], "likelihood.highest", tell, needs, expects, edge=peaks[best[0]][1].edge)
    if unbounded or all(curve.facts.sign(sp.expand(heights[value] - heights[best[0]])) == 0 for value in best):
        places = " and at ".join(f"`{show(curve.work.tree(value))}`" for value in best)
        raise NoAnswerError(f"The maximum is not unique: the {curve.objective.subject} is as high at {places}.")
    leads = [[heights[value] - heights[other] for other in best[k + 1 :]] for k, value in enumerate(best)]
    events = [sp.And(*(positive(tidy(gap), strictly=False) for gap in gaps)) for gaps in leads]
    return Peak(sp.Piecewise(*zip(best, events, strict=True)), "likelihood.highest", tell, needs, (sp.false,))


def _joined(parts: Sequence[tuple[Curve, Peak]]) -> Peak | None:
    """The best of the stretches' own maxima."""
    work, facts = parts[0][0].work, parts[0][0].facts

    def tell() -> None:
        for curve, peak in parts:
            bounds = [curve.tree(facts.plainest(event)) for event in interior(curve.stretch, curve.unknown)]
            work.remark("likelihood.stretch", bounds=op("and", *bounds), **curve.words)
            with work.where(*bounds):
                peak.tell()
                peak.justify()
            work.remark("likelihood.best_here", value=textbook(work, peak.value), **curve.words)

    if any(peak.plateau for _, peak in parts):
        return None
    if not all(_bends_down(before, after) for (before, _), (after, _) in pairwise(parts)):
        return _highest(parts, tell)
    # There is one hill, so every stretch but the top one has its maximum at a seam.
    value = sp.Add(*(peak.value for _, peak in parts)) - sp.Add(*(curve.stretch[0].value for curve, _ in parts[1:]))
    needs = tuple(event for _, peak in parts for event in peak.needs)
    edge = next((peak.edge for _, peak in parts if peak.value == value), None)
    expects = (sp.false,) if value.has(sp.Min, sp.Max) else ()
    return Peak(value, "likelihood.one_hill", tell, needs, expects, edge)


def _bends_down(before: Curve, after: Curve) -> bool:
    """Whether two neighbours meet with no jump, and with a drop in the slope."""
    seam = after.stretch[0]
    jump = sp.expand(before.height(seam.value) - after.height(seam.value))
    drop = sp.expand((before.freed - after.freed).xreplace({before.unknown: seam.value}))
    meet = seam.closed and seam.value == before.stretch[1].value and jump == 0 and not is_undefined(drop)
    return meet and before.facts.sign(drop) in (0, 1) and all(c.crossing and not _valley(c) for c in (before, after))


def _peak(curve: Curve) -> Peak | None:
    if curve.unknown.is_integer:
        curve = replace(curve, stretch=(_whole(curve.stretch[0]), _whole(curve.stretch[1])))
        return _flat(curve) or _monotone(curve) or _nearest_whole(curve) or _ratio(curve)
    return _flat(curve) or _median(curve) or _monotone(curve) or stationary(curve) or _valley(curve)


def peak_along(work: Work, objective: Objective, unknown: sp.Symbol) -> Peak | None:
    """Where the objective is highest, whatever the other unknowns are. None if that has no closed form."""
    facts: Facts = work.facts.assuming(*(event for event in objective.constraints if not event.has(unknown)))
    if any(work.statistics.hides(event.lhs, unknown) for event in objective.constraints):
        return None
    parts = []
    for stretch in stretches(unknown, objective.log, objective.constraints, facts) or ():
        inner = facts.assuming(*interior(stretch, unknown))
        if (log := branch(objective.log, inner)) != -sp.oo:
            curve = Curve(work, objective, log, unknown, stretch, facts, inner)
            if (peak := _peak(curve)) is None:
                return None
            parts.append((curve, peak))
    return None if not parts else parts[0][1] if len(parts) == 1 else _joined(parts)
