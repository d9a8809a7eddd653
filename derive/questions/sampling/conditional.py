"""The mean of a function of one count, given the total of the sample."""

import sympy as sp

from derive.algebra.equations import inverse
from derive.algebra.tidy import tidy
from derive.errors import UnsolvedError
from derive.notation.text import show
from derive.notation.tree import ONE, op
from derive.questions.sampling.by_law import worked
from derive.questions.sampling.chain import Chain
from derive.questions.sampling.generating import Generating
from derive.questions.sampling.laws import Laws
from derive.questions.sampling.samples import NEXT, Summand
from derive.questions.sampling.spread import Piece, Pivot


def given_total(laws: Laws, term: sp.Expr, condition: sp.Basic, chain: Chain) -> sp.Expr | None:
    """None if the question is not of this kind."""
    samples, work, z = laws.samples, laws.work, laws.z
    one, atoms = samples.summand(term), samples.atoms(condition)
    if not one or one.place in (None, NEXT) or not isinstance(condition, sp.Eq) or len(atoms) != 1:
        return None
    (x,), whole = samples.atoms(one.term), samples.summand(atoms[0])
    if not whole or whole.place or whole.term != x or samples.has_covariates(x) or not laws.of(x).discrete:
        return None
    if (value := inverse(condition.lhs - condition.rhs, atoms[0], sp.S.Zero, work.facts)) is None:
        return None
    total, everything = tidy(value / whole.weight), samples.statistics.total(x, whole.size)
    others = everything - samples.at_place(x, ONE)
    work.require(whole.size > 1)
    all_of, rest = (
        _mass(Generating(laws.draws, statistic, [Summand(x, size)]).pivot(z), laws, statistic)
        for statistic, size in ((everything, whole.size), (others, whole.size - 1))
    )
    work.require(sp.And(sp.Eq(total, sp.floor(total)), *all_of.inside(total, closed=True)))
    first = laws.of(x).span
    weight = first.density * rest.density.xreplace({z: total - z}) / all_of.density.xreplace({z: total})
    # A binomial coefficient is zero by itself where the other draws cannot make up the total.
    high = first.high if first.high.is_Integer else tidy(sp.Min(first.high, total - rest.low), work.facts)
    split = op("and", op("=", samples.page(x), work.tree(z)), op("=", samples.page(others), work.tree(total - z)))
    body = sp.Sum(one.term.xreplace({x: z}) * tidy(weight, work.facts), (z, first.low, high))
    return worked(chain, body, "sampling.given_total", split=split)


def _mass(pivot: Pivot | None, laws: Laws, statistic: sp.Expr) -> Piece:
    """That of a total, which may be a named law shifted."""
    if not pivot or (shift := pivot.outer - laws.z).has(laws.z):
        raise UnsolvedError(f"The law of `{show(laws.samples.page(statistic))}` could not be found.")
    low, high, density = pivot.spread.span
    return Piece(low + shift, high + shift, density.xreplace({laws.z: laws.z - shift}))
