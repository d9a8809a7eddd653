"""Maximising over several unknowns, one at a time: each step holds whatever the remaining ones are."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import sympy as sp

from derive.algebra.region import Stretch
from derive.algebra.statistics.counts import with_size
from derive.algebra.tidy import length, tidy
from derive.errors import NoAnswerError
from derive.notation.text import show
from derive.notation.tree import Node, op
from derive.questions.estimation.arguments import peak_along
from derive.questions.estimation.conditions import expect, need, positive
from derive.questions.estimation.curve import Peak, is_undefined
from derive.questions.estimation.forms import textbook
from derive.questions.estimation.objective import Objective
from derive.questions.likelihood import collected, exp_of, split_logs, with_constants_joined
from derive.questions.work import Work

_LONGEST_INLINE = 24  # Characters. Inside a sum, a longer estimate goes by its name.


@dataclass(frozen=True)
class Profile:
    """An objective with some of its unknowns at their best, which may depend on those that are left."""

    whole: Objective
    rest: Objective
    values: Mapping[sp.Symbol, sp.Expr] = field(default_factory=dict)
    plateaus: Mapping[sp.Symbol, Stretch] = field(default_factory=dict)  # Of the unknowns that have no single best.

    def settled(self, work: Work, unknown: sp.Symbol) -> bool:
        return unknown in self.values and not work.statistics.depends(self.values[unknown], self.whole.unknowns)

    def spelt_out(self, work: Work, expr: sp.Expr) -> sp.Expr:
        """With the formulas of the estimates that went by their names."""
        named = {work.expr(self.whole.estimate(work, unknown)): value for unknown, value in self.values.items()}
        return work.statistics.substitute(expr, named) if work.statistics.depends(expr, named) else expr


def profile(work: Work, objective: Objective, wanted: Collection[sp.Symbol]) -> Profile:
    """Eliminate unknowns until the wanted ones are settled, or none of the rest has a closed form."""
    state = Profile(objective, objective)
    while state.rest.unknowns and not all(state.settled(work, unknown) for unknown in wanted):
        key = ("profile", objective.head, objective.unknowns, state.rest.unknowns)
        if (following := work.once(key, lambda: _step(work, state))) is None:  # noqa: B023  It is called at once.
            break
        state = following
    return state


def _step(work: Work, state: Profile) -> Profile | None:
    if state.values:
        _show_rest(work, state)
    if (choice := _simplest(work, state.rest)) is None:
        return None
    unknown, peak = choice
    others = [other for other in state.whole.unknowns if other != unknown]
    for event in (*peak.expects, *peak.needs):
        if not work.statistics.depends(event, others):
            (need if event in peak.needs else expect)(work, _spelt_out(work, state, event))
    peak.tell()
    if peak.plateau:
        return _with_plateau(work, state, unknown, peak.plateau)
    _check_attained(work, state.rest, unknown, peak)
    value = textbook(work, state.spelt_out(work, peak.value))
    after = _narrowed(work, _with_value(work, state, unknown, value))
    _show_estimate(work, after, unknown, peak)
    peak.justify()
    _show_dependants(work, state, after)
    return after


def _spelt_out(work: Work, state: Profile, event: sp.Basic) -> sp.Basic:
    if not event.is_Relational:
        return event
    gap = state.spelt_out(work, event.lhs)
    return type(event)(min((gap, *map(sp.expand_mul, with_size(work.statistics, gap))), key=length), 0, evaluate=False)


def _simplest(work: Work, rest: Objective) -> tuple[sp.Symbol, Peak] | None:
    """The unknown whose best value mentions the fewest others."""
    ranked = []
    for unknown in rest.unknowns:
        others = [other for other in rest.unknowns if other != unknown]
        if (peak := peak_along(work, rest, unknown)) is None or not _holds_for_all(work, rest, peak, others):
            continue
        mentioned = sum(work.statistics.depends(peak.value, [other]) for other in others)
        if not mentioned and not peak.plateau:
            return unknown, peak
        # Cases in the other unknowns leave a worse problem than they solve, unless a shared constraint is behind them.
        by_cases = bool(mentioned) and peak.value.has(sp.Min, sp.Max, sp.Piecewise)
        if not by_cases or any(event.has(unknown) and event.has(*others) for event in rest.constraints):
            ranked.append(((by_cases, mentioned, bool(peak.plateau)), unknown, peak))
    return min(ranked, key=lambda entry: entry[0])[1:] if ranked else None


def _holds_for_all(work: Work, rest: Objective, peak: Peak, others: list[sp.Symbol]) -> bool:
    """What a peak needs of the other unknowns cannot become a condition. It may fail only in a degenerate case."""
    facts = work.facts.assuming(*rest.constraints)
    tied = (event for event in peak.needs if work.statistics.depends(event, others))
    return all(event.rel_op == ">" and facts.sign(event.lhs) == 1 for event in tied)


def _check_attained(work: Work, rest: Objective, unknown: sp.Symbol, peak: Peak) -> None:
    if (edge := peak.edge) is None:
        return
    name, end = show(work.tree(unknown)), show(work.tree(edge.value))
    course = f"The {rest.subject} has no maximum: it keeps rising as `{name}` tends to `{end}`"
    if edge.value.is_infinite:
        raise NoAnswerError(f"{course}.")
    height = work.statistics.substitute(rest.log, {unknown: edge.value})
    if not edge.closed or (is_undefined(height) and rest.head == "mle"):
        raise NoAnswerError(f"{course}, {'without bound' if is_undefined(height) else 'which the model excludes'}.")


def _with_plateau(work: Work, state: Profile, unknown: sp.Symbol, plateau: Stretch) -> Profile:
    """All that is left of the unknown is that its range must not be empty."""
    low, high = plateau
    room = [positive(high.value - low.value, strictly=not (low.closed and high.closed))]
    constraints = [event for event in state.rest.constraints if not event.has(unknown)]
    constraints += room * (not is_undefined(high.value - low.value))
    unknowns = tuple(other for other in state.rest.unknowns if other != unknown)
    rest = replace(state.rest, unknowns=unknowns, constraints=_open_constraints(work, constraints, unknowns))
    after = _narrowed(work, replace(state, rest=rest, plateaus={**state.plateaus, unknown: plateau}))
    _show_dependants(work, state, after)
    return after


def _narrowed(work: Work, state: Profile) -> Profile:
    """A plateau that has shrunk to a point is a value."""
    for unknown, (low, high) in state.plateaus.items():
        if low.closed and high.closed and sp.expand(high.value - low.value) == 0:
            wide = {other: plateau for other, plateau in state.plateaus.items() if other != unknown}
            state = _with_value(work, replace(state, plateaus=wide), unknown, textbook(work, low.value))
    return state


def _with_value(work: Work, state: Profile, unknown: sp.Symbol, value: sp.Expr) -> Profile:
    def put(expr: sp.Expr) -> sp.Expr:
        return work.statistics.substitute(expr, {unknown: value})

    values = {other: textbook(work, put(old)) if put(old) != old else old for other, old in state.values.items()}
    plateaus = {
        other: (replace(low, value=put(low.value)), replace(high, value=put(high.value)))
        for other, (low, high) in state.plateaus.items()
    }
    unknowns = tuple(other for other in state.rest.unknowns if other != unknown)
    # The value was chosen within the bounds that hold it alone. Only a data bound can clash with another.
    moved = [
        type(e)(put(e.lhs), 0, evaluate=False) for e in state.rest.constraints if _may_fail(work, e, unknown, value)
    ]
    rest = replace(state.rest, unknowns=unknowns, constraints=_open_constraints(work, moved, unknowns))
    after = Profile(state.whole, rest, {**values, unknown: value}, plateaus)
    return _with_log(work, after) if unknowns else after


def _may_fail(work: Work, event: sp.Basic, unknown: sp.Symbol, value: sp.Expr) -> bool:
    heads = {head for head, _ in work.statistics.of(sp.Tuple(event.lhs, value)).values()}
    return not event.has(unknown) or bool(heads & {"min", "max"}) or (value.is_number and not value.has(sp.Float))


def _open_constraints(work: Work, events: list[sp.Basic], unknowns: tuple[sp.Symbol, ...]) -> tuple[sp.Basic, ...]:
    """Those on the unknowns that are left. The others are now conditions on the data."""
    for event in events:
        if not work.statistics.depends(event, list(map(work.expr, work.model.unknowns))):
            need(work, event, NoAnswerError("No allowed value of the unknowns can have given these data."))
    return tuple(event for event in events if work.statistics.depends(event, unknowns))


def _with_log(work: Work, state: Profile) -> Profile:
    """The objective anew from the whole one, so that estimates that are now settled can go by their names."""
    whole, statistics = state.whole, work.statistics
    node, log = whole.node, whole.log
    inside = dict(state.values)
    for unknown, value in state.values.items():
        settled = state.settled(work, unknown)
        name = whole.estimate(work, unknown)
        node = op("at", node, work.tree(unknown), name if settled else work.tree(value))
        if settled and len(show(work.tree(value))) > _LONGEST_INLINE and not log.has(unknown):
            inside[unknown] = work.expr(name)
        if not _has_squares(work, log):
            log = statistics.freed(log, unknown)
    facts = work.facts.assuming(*state.rest.constraints)
    log = statistics.averaged(statistics.substitute(log, inside), only_beside_means=True)
    terms = sp.Add.make_args(split_logs(log, facts))
    log = collected(sp.Add(*(term if term.has(sp.log) else tidy(term, facts) for term in terms)))
    return replace(state, rest=replace(state.rest, node=node, log=work.put(log)))


def _has_squares(work: Work, log: sp.Expr) -> bool:
    """A sum of squares keeps its sign in sight only while it is whole."""
    terms = (term for _, term in work.statistics.of(log).values())
    return any(power.base.is_Add and power.exp == 2 for term in terms for power in term.atoms(sp.Pow))


def _show_rest(work: Work, state: Profile) -> None:
    rest = state.rest
    if not is_undefined(rest.log):
        formula = rest.log if rest.logs else exp_of(rest.log, work)
        work.show(
            rest.node,
            with_constants_joined(formula),
            "likelihood.profile",
            unknowns=op("list", *map(work.tree, rest.unknowns)),
        )


def beside(work: Work, state: Profile) -> dict[Node, Node]:
    """Where the other unknowns stand while an estimate is checked. One that stands at itself may be anywhere."""
    middles = {u: _middle(plateau) for u, plateau in state.plateaus.items()}
    places = {**{u: work.statistics.substitute(v, middles) for u, v in state.values.items()}, **middles}
    return {u: work.tree(places.get(work.expr(u), u)) for u in work.model.unknowns}


def _middle(plateau: Stretch) -> sp.Expr:
    ends = [edge for edge in plateau if not edge.value.is_infinite]
    return sum(e.value for e in ends) / 2 if len(ends) == 2 else ends[0].value - ends[0].side if ends else sp.S.One


def _show_estimate(work: Work, state: Profile, unknown: sp.Symbol, peak: Peak) -> None:
    value, rest = state.values[unknown], state.rest
    details = {"unknown": unknown, "subject": rest.subject, **peak.details}
    if state.settled(work, unknown):
        left, at = rest.estimate(work, unknown), beside(work, state)
    else:
        left, at = work.tree(unknown), {work.tree(unknown): work.tree(value)}
    first = peak.value if length(peak.value) <= length(value) + 12 and not value.has(sp.Min, sp.Max) else value
    work.show(left, first, peak.rule, at=at, key=first == value, **details)  # type: ignore[arg-type]
    named = state.spelt_out(work, first) != first
    work.then(value, "likelihood.put_estimates" if named else "likelihood.in_means", key=True)


def _show_dependants(work: Work, before: Profile, after: Profile) -> None:
    """The earlier unknowns that the newest value has settled."""
    for unknown in reversed([*before.values, *before.plateaus]):
        if after.settled(work, unknown) and not before.settled(work, unknown):
            if work.facts.sign(divisor := after.values[unknown].as_numer_denom()[1]) == 1:
                need(work, positive(divisor))
            left, at = after.whole.estimate(work, unknown), beside(work, after)
            rule = "likelihood.back" if unknown in before.values else "likelihood.pinned"
            work.show(left, after.values[unknown], rule, at=at, key=True, unknown=unknown)
