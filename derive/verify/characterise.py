"""Quantities that are easier to recognise than to compute: an estimate, a quantile, the law of a statistic."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from derive.model.law import Law
from derive.model.model import Model, name_of
from derive.notation.tree import (
    TRUE,
    Node,
    Op,
    Sym,
    both,
    head_of,
    is_statistic,
    names,
    op,
    operands,
    split_condition,
    walk,
)
from derive.steps import Claim
from derive.verify.arithmetic import UndefinedError, UnknownError, Value, floats
from derive.verify.compare import compare
from derive.verify.evaluate import bind, evaluate, holds, register
from derive.verify.logs import signed_log
from derive.verify.quantities import LIKELIHOOD, allowed, joint, marginal, unknown_priors
from derive.verify.resampling import simulated
from derive.verify.scope import Scope

# Each takes a claim `quantity = value` and a point. It gives a verdict, or claims that must all hold in its place.
Test = Callable[[Claim, Scope], bool | list[tuple[Claim, Scope]]]
TESTS: dict[str, Test] = {}
_ROUNDING = 1e-27


def _domain(model: Model) -> Node:
    """The closure of what the unknowns may be. A supremum on an open edge is the handler's to judge."""
    priors = (law.support.event(law.variable) for law in unknown_priors(model))
    events = operands(both(allowed(model, set(map(name_of, model.unknowns))), *priors), "and")
    plain = (event for event in events if not any(name in model.sizes for name in names(event)))
    return both(*(Op(f"{e.head}=", e.args) if isinstance(e, Op) and e.head in ("<", ">") else e for e in plain))


def _probes(centres: list[float], whole: list[bool]) -> Iterator[np.ndarray]:
    """Rivals for each unknown: near and far, one at a time and all together."""
    chance = np.random.default_rng(0)
    offsets = np.concatenate([sign * 10.0 ** np.linspace(-4, 2, 31) for sign in (-1, 1)])
    for k, (centre, is_whole) in enumerate(zip(centres, whole, strict=True)):
        alone = [offsets * (j == k) for j in range(len(centres))]
        together = chance.normal(size=300) * np.tile(10.0 ** np.linspace(-3, 1, 30), 10)
        size = max(abs(centre), 1 if is_whole else 0) or 1
        rivals = centre + size * np.concatenate(
            [*alone, np.tile(np.linspace(-1, 1, 21), 2) / size * np.repeat([1, 10], 21), together]
        )
        yield np.round(rivals) if is_whole else rivals


def is_highest(objective: Node, estimates: dict[Node, Value], scope: Scope) -> bool:
    """Whether a positive objective is as high at the estimates as at any of several hundred rivals."""
    model, domain = scope.model, _domain(scope.model)
    best = rivals = scope.having({}, new_axes=1)
    laws: list[Law | None] = [model.laws.get(name_of(unknown)) for unknown in estimates]
    whole = [name_of(unknown) in model.whole for unknown in estimates]
    if not np.isfinite(centres := [float(value) for value in estimates.values()]).all():
        raise UndefinedError
    if any(0 < abs(centre) < _ROUNDING for centre in centres):
        raise UndefinedError  # A perfect fit, whose variance is rounding alone.
    for (unknown, value), law, column in zip(estimates.items(), laws, _probes(centres, whole), strict=True):
        if law and law.support.values:
            column = np.resize([float(evaluate(entry, scope)) for entry in law.support.values], len(column))
        best, rivals = bind(unknown, value, best), bind(unknown, column, rivals)
    if not holds(domain, best) or any(w and centre % 1 for w, centre in zip(whole, centres, strict=True)):
        return False
    heights = np.where(evaluate(domain, rivals), signed_log(objective, rivals)[0], -np.inf)
    height = float(np.max(signed_log(objective, best)[0]))
    if not np.isfinite(height):  # On an open edge, or with no bound: the nearest rivals stand in.
        distance = sum(
            np.abs(floats(evaluate(u, rivals)) - c) / (abs(c) or 1) for u, c in zip(estimates, centres, strict=True)
        )
        near = np.where(distance < 2e-4, heights, -np.inf)
        height = height if height == np.inf else np.max(np.nan_to_num(near, nan=-np.inf, neginf=-np.inf))
    return height > -np.inf and not np.any(heights > height + 1e-11 * (1 + abs(height)) + 1e-8 * scope.doubt.sampled)


def _estimates(claim: Claim, scope: Scope) -> dict[Node, Value]:
    """The claimed estimate, with those of the other unknowns that the claim is `at` or that were found before."""
    assert isinstance(claim.left, Op)
    head, (target,) = claim.left.head, claim.left.args
    found = {u: op(head, u) for u in scope.model.unknowns if op(head, u) in scope.definitions}
    formulas = found | {u: value for u, value in claim.at.items() if u in scope.model.unknowns} | {target: claim.right}
    if not formulas.keys() >= set(scope.model.unknowns):
        raise UnknownError("the other estimates are not known yet")
    # An unknown that stands at itself stays where the point has it: the claim is for any value of it.
    formulas = {u: formulas[u] for u in scope.model.unknowns if formulas[u] != u}
    ahead = replace(scope, definitions={**{op(head, u): v for u, v in formulas.items()}, **scope.definitions})
    return {unknown: evaluate(formula, ahead) for unknown, formula in formulas.items()}


@register(TESTS, "mle")
def _likeliest(claim: Claim, scope: Scope) -> bool:
    assert isinstance(claim.left, Op)
    estimates, fitted = _estimates(claim, scope), scope
    for unknown, value in estimates.items():
        fitted = bind(unknown, value, fitted)
    is_its_value = claim.left.args[0] in estimates or compare(claim.left.args[0], "=", claim.right, fitted)
    return is_its_value and is_highest(LIKELIHOOD, estimates, scope)


@register(TESTS, "map")
def _most_probable(claim: Claim, scope: Scope) -> bool:
    """The mode of the marginal posterior."""
    assert isinstance(claim.left, Op)
    (target,) = claim.left.args
    others = [law for law in unknown_priors(scope.model) if law.variable != target]
    known = op("posterior", target)
    objective = known if others and known in scope.definitions else marginal(joint(scope), others)
    return is_highest(objective, {target: evaluate(claim.right, scope)}, scope)


@register(TESTS, "mom")
def _moments_match(claim: Claim, scope: Scope) -> list[tuple[Claim, Scope]]:
    """As many raw moments match as there are unknowns, passing over those that no unknown moves."""
    estimates, fitted = _estimates(claim, scope), scope
    for unknown, value in estimates.items():
        fitted = bind(unknown, value, fitted)
    held = both(*(law.variable for law in scope.model.priors))
    pairs = []
    for power in range(1, len(estimates) + 4):
        for law in scope.model.observed:
            term = law.variable**power
            moment = op("E", op("|", term, held) if held != TRUE else term)
            moment = op("mean", moment) if scope.model.covariates(law) else moment
            if len(pairs) < len(estimates) and _differs(moment, fitted, scope):
                pairs.append((Claim(moment, "=", op("mean", term)), fitted))
    return pairs


def _differs(formula: Node, one: Scope, other: Scope) -> bool:
    try:
        return abs(evaluate(formula, one) - evaluate(formula, other)) > 1e-8
    except UndefinedError:
        return True


@register(TESTS, "quantile")
def _splits(claim: Claim, scope: Scope) -> list[tuple[Claim, Scope]]:
    assert isinstance(claim.left, Op)
    term, (level, condition) = claim.left.args[0], split_condition(claim.left.args[1])
    scope = scope.having({"_quantile": evaluate(claim.right, scope)})

    def chance(sign: str) -> Node:
        event = op(sign, term, Sym("_quantile"))
        return op("P", event if condition == TRUE else op("|", event, condition))

    return [(Claim(chance("<"), "<=", level), scope), (Claim(chance("<="), ">=", level), scope)]


def is_count(term: Node, model: Model) -> bool:
    laws = [law for name in names(term) if (law := model.laws.get(name.removesuffix("_new")))]
    return all(law.support.discrete for law in laws) or head_of(term) in ("count", "floor", "ceil", "indicator")


@register(TESTS, "distribution")
def _law(claim: Claim, scope: Scope) -> list[tuple[Claim, Scope]]:
    """The formula in `z` gives the chance of typical values, or of the stretch between two of them."""
    assert isinstance(claim.left, Op)
    (term, condition), z = split_condition(claim.left.args[0]), claim.about[0] if claim.about else Sym("z")
    plain = condition == TRUE and not scope.model.priors
    over_samples = plain or any(map(is_statistic, walk(term)))
    values = (
        np.sort(simulated(term, scope))
        if over_samples
        else np.linspace(-4, 8, 481 if not is_count(term, scope.model) else 13)
    )
    values = values[np.isfinite(values) & evaluate(both(*claim.when), bind(z, values, scope, new_axes=1))]
    if not values.size:
        raise UndefinedError
    low, middle, high = (Sym(f"_{name}") for name in ("low", "middle", "high"))
    places = {
        end.name: values[int(share * len(values))].item() for end, share in ((low, 0.13), (middle, 0.5), (high, 0.87))
    }
    scope = scope.having(places)

    def chance(event: Node) -> Node:
        return op("P", event if condition == TRUE else op("|", event, condition))

    if is_count(term, scope.model):
        return [(Claim(chance(op("=", term, v)), "=", op("at", claim.right, z, v)), scope) for v in (low, high)]
    stretches = ((low, middle), (middle, high))
    return [
        (Claim(chance(both(op("<", a, term), op("<=", term, b))), "=", op("integral", claim.right, z, a, b)), scope)
        for a, b in stretches
    ]


def test_for(claim: Claim, scope: Scope) -> Test | None:
    """The test that judges this claim, if its left side is such a quantity and has not been found before."""
    left = claim.left
    if claim.relation != "=" or not isinstance(left, Op) or left in scope.definitions:
        return None
    if left.head in ("mle", "mom") and left.args[0] not in scope.model.unknowns and not claim.at:
        return None
    return TESTS.get(left.head)
