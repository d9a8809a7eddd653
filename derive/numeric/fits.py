"""An estimate with no closed form, as an objective to maximise."""

from collections.abc import Mapping
from dataclasses import dataclass

from derive.model.model import Model, name_of
from derive.model.support import Support, bounds
from derive.notation.tree import Node, Sym, op, substitute
from derive.questions.solve import solve


def estimate(name: str) -> Sym:
    """No name in a model can be the same."""
    return Sym(f"{name} hat")


@dataclass(frozen=True)
class Fit:
    estimator: str
    objective: Node  # In the estimates that are `searched`.
    searched: Mapping[str, Support]
    estimates: Mapping[Node, Node]  # Of every unknown, in those that are searched.
    conditions: tuple[Node, ...] = ()
    has_one_peak: bool = False

    def at_estimates(self, node: Node) -> Node:
        return substitute(node, self.estimates)


def fit_of(model: Model, estimator: str) -> Fit | None:
    loglik = solve(model, op("loglik"))
    if estimator != "mle" or loglik.formula is None or loglik.conditions:
        return None
    unknowns = [name_of(unknown) for unknown in model.unknowns]
    estimates: dict[Node, Node] = {Sym(name): estimate(name) for name in unknowns}
    searched = {name: bounds(Sym(name), model.constraints) for name in unknowns}
    return Fit(estimator, substitute(loglik.formula, estimates), searched, estimates, has_one_peak=True)
