"""SymPy's own integration, for what no rule covers and it has a chance with."""

import sympy as sp

from derive.algebra.expressions import is_open
from derive.algebra.integrate.records import Rewrite
from derive.algebra.span import Span
from derive.algebra.tidy import length
from derive.algebra.worker import limited
from derive.notation.from_sympy import written

_ITS_STRENGTHS = (sp.sin, sp.cos, sp.tan, sp.atan, sp.asin, sp.sinh, sp.cosh, sp.tanh)
_LONGEST = 60  # Nodes.


def by_sympy(body: sp.Expr, span: Span) -> Rewrite | None:
    """On other integrands than these it spends seconds, and returns functions that the notation lacks."""
    functions = [function for function in body.atoms(sp.Function) if function.has(span.x)]
    powers = [power for power in body.atoms(sp.Pow) if power.has(span.x)]
    algebraic = not functions and all(power.exp.is_Rational and abs(power.exp) <= 3 for power in powers)
    if length(body) > _LONGEST or not (algebraic or any(isinstance(f, _ITS_STRENGTHS) for f in functions)):
        return None
    value = limited(sp.summation if span.discrete else sp.integrate, body, (span.x, *span.ends))
    if is_open(value):
        return None
    written(value)  # It raises on a function that the notation lacks.
    return Rewrite("sympy", value)
