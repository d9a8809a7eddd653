"""An estimate with no closed form, as an objective to maximise. Unknowns that have a closed form are profiled out."""

from collections.abc import Mapping
from dataclasses import dataclass

import sympy as sp

from derive.algebra.region import hull
from derive.errors import UnansweredError
from derive.model.model import Model, name_of
from derive.notation.tree import Node, Op, Sym, head_of, names, op, substitute
from derive.questions.estimation.mode import of_posterior
from derive.questions.estimation.objective import of_likelihood
from derive.questions.estimation.profile import Profile, profile
from derive.questions.work import Work

HAT = " hat"  # Ends the name of an estimate. No name in a model can be the same.


@dataclass(frozen=True)
class Fit:
    estimator: str
    objective: Node  # In the estimates that are `searched`.
    searched: Mapping[str, tuple[Node, Node]]  # Each with the ends of its range.
    estimates: Mapping[Node, Node]  # Of every unknown, in those that are searched.
    conditions: tuple[Node, ...]
    is_exponential_family: bool  # With as many statistics as unknowns. It then has one peak at most.

    def at_estimates(self, node: Node) -> Node:
        return substitute(node, self.estimates)

    def serves(self, question: Op) -> bool:
        if question.head != self.estimator:
            return False
        return question.head == "mle" or question.args[0] in self.estimates


def fit_of(model: Model, question: Op) -> Fit | None:
    """None if Newton's method does not suit the question."""
    work = Work(model)
    try:
        objective = of_likelihood(work) if question.head == "mle" else of_posterior(work, question.args[0])
        state = profile(work, objective, objective.unknowns)
    except UnansweredError:
        return None
    left = state.rest.unknowns
    return None if not left or state.plateaus or any(each.is_integer for each in left) else _fit(work, state)


def _fit(work: Work, state: Profile) -> Fit:
    rest = state.rest
    hats = {work.tree(unknown): Sym(name_of(work.tree(unknown)) + HAT) for unknown in rest.unknowns}

    def tree(expr: sp.Basic | Node) -> Node:
        """With the estimates that went by their names spelt out, and the given numbers in."""
        node = work.unabbreviated(work.tree(expr if isinstance(expr, Node) else state.spelt_out(work, expr)))
        return substitute(work.givens.put_as_written(node, work.statistics, work.tree), _with_roots(hats))

    work.givens.in_force = work.givens.all
    searched = {}
    for unknown, hat in zip(rest.unknowns, hats.values(), strict=True):
        others = [other for other in rest.unknowns if other != unknown]
        own = [event for event in rest.constraints if not work.statistics.depends(event, others)]
        low, high = hull(unknown, own, work.facts)[0]
        searched[hat.name] = (tree(low.value), tree(high.value))
    estimates = _with_roots({**hats, **{work.tree(unknown): tree(value) for unknown, value in state.values.items()}})
    constraints = (op(event.rel_op, tree(event.lhs), 0) for event in rest.constraints)
    conditions = (*map(tree, work.conditions), *(c for c in constraints if any(HAT in name for name in names(c))))
    return Fit(rest.head, tree(rest.log), searched, estimates, conditions, _is_exponential_family(work, state))


def _with_roots(values: Mapping[Node, Node]) -> dict[Node, Node]:
    roots: dict[Node, Node] = {Sym(name_of(u)): op("sqrt", v) for u, v in values.items() if head_of(u) == "^"}
    return {**roots, **values}


def _is_exponential_family(work: Work, state: Profile) -> bool:
    whole, statistics = state.whole, work.statistics
    log = statistics.raw(whole.log)
    if whole.head != "mle" or any(statistics.depends(each, whole.unknowns) for each in statistics.of(log)):
        return False
    weights = [weight for each in statistics.of(log) if (weight := log.diff(each)).has(*whole.unknowns)]
    return len(weights) == len(whole.unknowns) and not any(statistics.of(weight) for weight in weights)
