"""SymPy spreads a root over its factors: `sqrt(2)/(2*sqrt(pi)*sqrt(v))`. A lecturer writes `1/sqrt(2*pi*v)`."""

import sympy as sp

Powers = list[tuple[sp.Expr, sp.Expr]]  # Each base with its exponent.


def _roots(powers: Powers) -> tuple[list[sp.Expr], Powers]:
    """What stands under a square root, and the other powers."""
    return [base for base, exponent in powers if exponent is sp.S.Half], [p for p in powers if p[1] is not sp.S.Half]


def _product(factors: list[sp.Expr]) -> sp.Expr:
    return sp.Mul(*factors, evaluate=not any(factor.is_Add for factor in factors))


def under_one_root(size: sp.Expr, above: Powers, below: Powers) -> tuple[sp.Expr, Powers, Powers]:
    """The coefficient, the numerator and the denominator, with at most one square root among them."""
    (top, above), (bottom, below) = _roots(above), _roots(below)
    for number in [base for base in top if base.is_Integer]:
        if (bottom or len(top) > 1) and size.is_Rational and size.q % number == 0:
            top.remove(number)
            size, bottom = size * number, [number, *bottom]
    if top:
        return size, [*above, (_product([*top, *(1 / base for base in bottom)]), sp.S.Half)], below
    return size, above, [*below, (_product(bottom), sp.S.Half)] if bottom else below


def with_pi_together(powers: Powers) -> Powers:
    """`(2*pi*v)^(n/2)` in place of three powers."""
    exponent = next((exponent for base, exponent in powers if base is sp.pi and not exponent.is_Integer), None)
    together = [pair for pair in powers if exponent is not None and pair[1] == exponent and pair[0].is_Atom]
    if len(together) < 2:
        return powers
    return [(sp.Mul(*(base for base, _ in together)), exponent), *(pair for pair in powers if pair not in together)]
