"""Recursive Bayes: the posterior after each observation is the prior for the next."""

from dataclasses import replace

from derive.errors import InputError, UnsolvedError
from derive.model.model import Model
from derive.notation.text import show
from derive.notation.tree import Node, Op, Sym, both, lift, mul, only_where, op, substitute
from derive.questions.bayes.posterior import marginal, posterior
from derive.questions.bayes.priors import ImproperError, stated_prior
from derive.questions.bayes.supports import priors
from derive.questions.givens import exact_or_rounded
from derive.questions.registry import question
from derive.questions.work import NeedsValuesError, Result, Work
from derive.steps import Table
from derive.verify import quantities

_MOST_SHOWN = 12  # Of a longer sample, the rest is taken in one step.


def _first(model: Model, count: int) -> Model:
    """The model with only the first observations given."""
    arrays = {name: array[:count] if name in model.sizes else array for name, array in model.arrays.items()}
    values = {key: value for key, value in model.values.items() if model.size(key) is None}
    return replace(model, arrays=arrays, values=values | dict.fromkeys(model.sizes.values(), lift(count)))


def _after(work: Work, count: int) -> tuple[Node, Node, Node | None] | None:
    """The support, the density and the family after so many observations. None while the posterior is improper."""
    side = Work(_first(work.model, count), specific=True)
    try:
        factors = posterior(side).factors
    except ImproperError:
        return None
    for condition in side.conditions:
        work.require(condition)
    density = mul(*(belief.formula(side) for belief in factors))
    family = factors[0].family if len(factors) == 1 else None
    support = side.unabbreviated(both(*(belief.event for belief in factors)))
    return support, side.unabbreviated(density), family and side.unabbreviated(family)


def _show_updates(work: Work, length: int) -> None:
    model, laws = work.model, priors(work)
    believed = mul(*(only_where(b.event, b.formula(work)) for b in (stated_prior(work, law) for law in laws)))
    rows: list[tuple[Node | str, ...]] = []
    for k in range(min(length, _MOST_SHOWN)):
        row: dict[Node, Node] = {Sym(name): exact_or_rounded(model.arrays[name][k], trusted=14) for name in model.sizes}
        believed = mul(*(substitute(law.everywhere, row) for law in model.observed), believed)
        seen = [op("=", name, value) for name, value in row.items()]
        if (found := _after(work, k + 1)) is None:
            work.remark("bayes.still_improper", seen=seen)
            continue
        support, density, family = found
        name = work.define(f"p_{k + 1}", believed / quantities.marginal(believed, laws), "bayes.update", seen=seen)
        with work.where(support):
            work.show(name, density, "bayes.normalise", key=True)
        believed = only_where(support, density)
        rows.append((lift(k + 1), *row.values(), density, support, family or ""))
    columns = ("step", *map(Sym, model.sizes), "posterior", "where", "distribution")
    work.remark("bayes.updates", table=Table(columns, tuple(rows)), key=True, rest=max(length - _MOST_SHOWN, 0))


@question("updates", setting="priors")
def _updates(work: Work, node: Op) -> Result:
    model, (unknown,) = work.model, node.args
    if unknown not in model.unknowns:
        raise InputError(f"`{show(node)}` must name an unknown, such as `{show(model.unknowns[0])}`.")
    if missing := [name for name in model.sizes if name not in model.arrays]:
        raise UnsolvedError(f"`{show(node)}` needs the observations in their order. Give `{missing[0]}` as an array.")
    if len(lengths := {len(model.arrays[name]) for name in model.sizes}) > 1:
        raise UnsolvedError(f"`{show(node)}` needs samples of one size.")
    if not work.specific:
        raise NeedsValuesError("The updates need the observations themselves.")
    _show_updates(work, length := lengths.pop())
    if length > _MOST_SHOWN or len(model.unknowns) > 1:
        return marginal(work, unknown).result(work)
    with work.aside():
        belief = marginal(work, unknown)
    formula = work.unabbreviated(belief.formula(work))
    with work.where(work.unabbreviated(belief.event)):
        work.show(op("posterior", unknown), formula, "bayes.same_as_batch", key=True)
    return replace(belief.result(work), formula=formula)
