"""Working out the integrals and sums that stand in an expression."""

import sympy as sp

from derive.algebra.expressions import is_open
from derive.algebra.facts import Facts
from derive.algebra.integrate import closed


def worked_out(expr: sp.Expr, facts: Facts) -> sp.Expr:
    """The expression with each `Integral` and `Sum` in closed form, where they converge."""
    return closed(expr, facts).value if is_open(expr) else expr
