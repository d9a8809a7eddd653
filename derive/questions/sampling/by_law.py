"""The mean of what is no polynomial in sums: integrate against a law, or hold an extreme draw fixed first."""

import sympy as sp

from derive.algebra.integrate import DivergenceError
from derive.algebra.tidy import tidy
from derive.notation.text import show
from derive.questions.integrals import show_worked
from derive.questions.sampling.chain import Chain
from derive.questions.sampling.laws import Laws
from derive.questions.sampling.orders import beyond, rank_of
from derive.questions.sampling.samples import Summand
from derive.questions.sampling.spread import Spread


def averaged(term: sp.Expr, spread: Spread) -> sp.Expr:
    """The integral or the sum of a term against a law, not yet worked out."""
    z, over = spread.variable, sp.Sum if spread.discrete else sp.Integral
    stretches = (over(term * density, (z, low, high)) for low, high, density in spread.pieces if density != 0)
    return sp.Add(*stretches, *(term.xreplace({z: value}) * mass for value, mass in spread.atoms))


def by_law(laws: Laws, expr: sp.Expr, chain: Chain) -> sp.Expr:
    samples, work = laws.samples, laws.work
    atoms = samples.atoms(expr)
    if len(atoms) == 2 and all(rank_of(samples, atom) for atom in atoms) and (found := laws.joint(expr)):
        term, (u, v, first, second, density, ordered) = found
        inner = sp.Integral(term * density, (u, first.span.low, v if ordered else first.span.high))
        total = sp.Integral(inner, (v, *second.span[:2]))
        chain.then(work.tree(total, u, v), "sampling.by_joint_law")
    else:
        term, spread = laws.pivot(expr)
        total = averaged(tidy(term, work.facts.assuming(*spread.span.inside(spread.variable))), spread)
        details = {"statistic": samples.page(spread.statistic), "variable": spread.variable}
        chain.then(work.tree(total, spread.variable), "sampling.by_law", discrete=spread.discrete, **details)
    try:
        return show_worked(work, total)
    except DivergenceError as error:
        raise DivergenceError(f"`{show(samples.page(expr))}` has no finite mean. {error}") from error


def given_extreme(laws: Laws, monomial: sp.Expr) -> sp.Expr:
    """The mean of a product of sums given the extreme, which is one of their terms. The others are independent."""
    samples, found = laws.samples, laws.extreme_in(monomial)
    assert found
    extreme, rank = found
    others = beyond(laws.draws, rank, laws.of(rank.term))
    assert others.restriction
    bound = others.restriction.bound
    laws.work.once(
        ("given", extreme),
        lambda: laws.work.remark("sampling.given_extreme", extreme=extreme, bound=bound, others=rank.size - 1),
    )
    summands = {atom: summand for atom in samples.atoms(monomial) if (summand := samples.summand(atom))}
    split = {a: s.weight * (s.term.xreplace({rank.term: bound}) + a) for a, s in summands.items()}
    total = sp.S.Zero
    for product, coefficient in samples.terms(monomial.xreplace({extreme: bound, **split})).items():
        factors = [Summand(summands[a].term, rank.size - 1) for a in summands for _ in range(sp.degree(product, a))]
        total += coefficient * (others.product_mean(factors) if factors else 1)
    return tidy(sp.expand(total)).xreplace({bound: extreme})
