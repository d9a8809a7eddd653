"""The shortest of a few cheap forms of an expression. `sympy.simplify` is slow, and never needed."""

import sympy as sp

_LARGEST_FACTORED = 120  # Operations.


def length(expr: sp.Basic) -> int:
    return sum(1 for _ in sp.preorder_traversal(expr))


def tidy(expr: sp.Expr) -> sp.Expr:
    if expr.is_Atom or not isinstance(expr, sp.Expr):
        return expr
    forms = [expr]
    if length(expr) <= _LARGEST_FACTORED and expr.has(sp.Add):
        forms.append(_factored(expr))
    return min(reversed(forms), key=length)


def _factored(expr: sp.Expr) -> sp.Expr:
    """Functions and symbolic powers are held as they are, since `factor` would split their exponents."""
    held: dict[sp.Expr, sp.Dummy] = {}

    def hold(part: sp.Expr) -> sp.Expr:
        if part.is_Add or part.is_Mul or (part.is_Pow and part.exp.is_Integer and abs(part.exp) <= 6):
            return part.func(*map(hold, part.args))
        return part if part.is_Atom else held.setdefault(part, sp.Dummy())

    factored = sp.factor(hold(expr))
    return factored.xreplace({dummy: part for part, dummy in held.items()})
