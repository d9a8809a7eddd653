"""A mean that is taken one variable at a time exists only if it converges absolutely.

The inner mean may cancel what the outer one cannot bear: a Cauchy draw has mean 0 given its Gaussian variance.
So the size of a term is bounded by that of its inner mean plus its inner standard deviation, and each is averaged.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import sympy as sp

from derive.algebra.distribution import Distribution, expected, relevant
from derive.algebra.facts import Facts
from derive.algebra.integrate import DivergenceError
from derive.algebra.naming import name_family
from derive.algebra.tidy import tidy
from derive.errors import UnansweredError, UnsolvedError
from derive.notation.text import show
from derive.notation.tree import ZERO, Node, head_of
from derive.questions.work import Work


def require_absolute(work: Work, node: Node, term: sp.Expr, distributions: Sequence[Distribution]) -> None:
    """State the conditions that this takes, or refuse where it fails. A bound with no closed form is passed over."""
    variables = [each.variable for each in distributions]
    for deviation, outer, is_tight in _deviations(term, distributions, work.facts):
        try:
            conditions = expected(deviation, outer, work.facts, last_resort=False).conditions
        except DivergenceError as error:
            if is_tight:
                raise DivergenceError(f"`{show(node)}` does not exist, as it does not converge absolutely.") from error
            raise UnsolvedError(f"`{show(node)}` could not be shown to converge absolutely.") from error
        except UnsolvedError:
            continue
        for condition in (condition for condition in conditions if not condition.has(*variables)):
            work.require(condition)


def _deviations(
    term: sp.Expr, distributions: Sequence[Distribution], facts: Facts
) -> Iterator[tuple[sp.Expr, list[Distribution], bool]]:
    """From the inside out: each standard deviation, what it varies with, and whether the mean needs its mean."""
    with suppress(UnansweredError):
        while len(needed := relevant(distributions, term)) > 1 and facts.sign(term) is None:
            *distributions, inner = needed
            mean, square = (expected(term**k, [inner], facts, last_resort=False).value for k in (1, 2))
            deviation = tidy(sp.sqrt(tidy(square - mean**2, facts)), facts)
            if outer := relevant(distributions, deviation):
                yield deviation, outer, _is_gaussian_polynomial(term, inner, facts)
            term = mean


def _is_gaussian_polynomial(term: sp.Expr, inner: Distribution, facts: Facts) -> bool:
    """Its mean size is then at least a fixed share of its standard deviation."""
    if inner.atoms or inner.discrete or not term.is_polynomial(inner.variable):
        return False
    return head_of(name_family(inner.density, inner.variable, inner.low, inner.high, facts) or ZERO) == "Normal"
