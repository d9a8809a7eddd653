"""The same expressions that SymPy's constructors give, without its search for special cases where the shape has none.

Whenever it multiplies `p^(n - k)` by anything, SymPy sets out to prove `n - k` zero, and it searches each logarithm
and exponential for imaginary parts. On a new expression each of these takes milliseconds.
"""

from collections import Counter
from functools import cmp_to_key

import sympy as sp

_PLACE = sp.Dummy("place")  # Keeps a number from being multiplied into a bracket.
_SPECIAL = (sp.log, sp.Float, sp.I, sp.oo, -sp.oo, sp.zoo, sp.nan)


def _is_inert(expr: sp.Expr) -> bool:
    """A symbol or a sum with symbols in it, which no power or logarithm takes apart."""
    return bool(expr.is_Symbol or (expr.is_Add and not expr.is_number))


def _is_symbolic_power(factor: sp.Expr) -> bool:
    return (isinstance(factor, sp.exp) or (factor.is_Pow and _is_inert(factor.base))) and not factor.exp.is_number


def _likeness(factor: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """What factors that merge have in common."""
    base, exponent = factor.as_base_exp()
    return base, exponent.as_coeff_Mul()[1]


def product(*factors: sp.Expr) -> sp.Expr:
    flat = [part for factor in factors for part in sp.Mul.make_args(factor)]
    if not any(map(_is_symbolic_power, flat)):
        return sp.Mul(*factors)
    alike = Counter(map(_likeness, flat))
    apart = [factor for factor in flat if _is_symbolic_power(factor) and alike[_likeness(factor)] == 1]
    number, rest = sp.Mul(*(factor for factor in flat if factor not in apart), _PLACE).as_coeff_mul()
    parts = [*apart, *(factor for factor in rest if factor is not _PLACE)]
    if not apart or not number or any(part.is_Number for part in parts) or len({*map(_likeness, parts)}) < len(parts):
        return sp.Mul(*factors)
    return sp.Mul(*[number] * (number != 1), *sorted(parts, key=cmp_to_key(sp.Basic.compare)), evaluate=False)


def quotient(top: sp.Expr, bottom: sp.Expr) -> sp.Expr:
    return top / bottom if bottom.is_Number else product(top, power(bottom, sp.S.NegativeOne))


def power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    if exponent.is_Integer and _is_symbolic_power(base):
        return power(base.base, base.exp * exponent)
    if exponent.is_Integer and base.is_Mul and any(map(_is_symbolic_power, base.args)):
        return product(*(power(factor, exponent) for factor in base.args))
    if base is sp.S.One and not exponent.is_number and not exponent.has(*_SPECIAL):
        return base
    if base is sp.E:
        return exp(exponent)
    if _is_inert(base) and not exponent.is_number and not exponent.has(*_SPECIAL):
        return sp.Pow(base, exponent, evaluate=False)
    return base**exponent


def exp(exponent: sp.Expr) -> sp.Expr:
    return sp.exp(exponent) if exponent.is_number or exponent.has(*_SPECIAL) else sp.exp(exponent, evaluate=False)


def log(argument: sp.Expr) -> sp.Expr:
    is_constant = argument is sp.pi or (argument.is_Integer and argument.p > 1)
    is_plain = _is_inert(argument) or isinstance(argument, sp.factorial | sp.gamma | sp.binomial)
    stays = is_constant or (is_plain and not argument.is_number and not argument.has(*_SPECIAL))
    return sp.log(argument, evaluate=False) if stays else sp.log(argument)
