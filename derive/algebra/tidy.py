"""The shortest of a few cheap forms of an expression. `sympy.simplify` is slow, and never needed."""

from __future__ import annotations

from functools import lru_cache

import sympy as sp

from derive.algebra import gammas
from derive.algebra.facts import POSITIVE, Facts
from derive.notation.special import BetaI, GammaP, Phi

_LARGEST_FACTORED = 400  # Nodes.
_LARGEST_OPENED = 8  # A whole power above this is never multiplied out.
_ENTERED = (sp.exp, sp.log, sp.Abs, sp.atan, Phi, GammaP, BetaI, sp.Tuple)


def length(expr: sp.Basic) -> int:
    return 1 + sum(map(length, expr.args))


def tidy(expr: sp.Expr, facts: Facts | None = None) -> sp.Expr:
    """With `facts`, also what only their signs allow, such as `sqrt(a^2) = a` and `max(a, 0) = a`."""
    if expr.is_Atom or not isinstance(expr, sp.Expr):
        return expr
    if isinstance(expr, sp.Piecewise):
        return _by_cases(expr, facts)
    return _shortest(_merged(expr, facts))


@lru_cache(maxsize=2048)
def _shortest(expr: sp.Expr) -> sp.Expr:
    if not expr.has(sp.Add) or expr.is_Function or length(expr) > _LARGEST_FACTORED or expr.has(sp.oo, -sp.oo):
        return expr
    functions = expr.atoms(*gammas.KINDS)
    whole = _merged(factored(expr.xreplace(gammas.aligned(functions)) if len(functions) > 1 else expr), None)
    forms = [whole, expr]
    if expr.is_Add and (opened := _merged(sp.Add(*map(_opened, expr.args)), None)) != expr:
        forms.append(opened)
    return min(forms, key=length)


def _opened(term: sp.Expr) -> sp.Expr:
    """A product with its one bracket opened, so that its terms can cancel against their neighbours."""
    brackets = [factor for factor in sp.Mul.make_args(term) if factor.is_Add]
    return sp.Add(*(part * (term / brackets[0]) for part in brackets[0].args)) if len(brackets) == 1 else term


def _by_cases(expr: sp.Piecewise, facts: Facts | None) -> sp.Expr:
    branches = []
    for value, event in expr.args:
        holds = facts.holds(event) if facts else None
        if holds is not False:
            branches.append((tidy(value, facts and facts.assuming(event)), True if holds else event))
            facts = facts and facts.assuming(~event)
        if holds:
            break
    return sp.Piecewise(*branches)


def _merged(expr: sp.Expr, facts: Facts | None) -> sp.Expr:
    """Each base once in each product, from the inside out."""
    if expr.is_Add:
        return sp.Add(*(_merged(term, facts) for term in expr.args))
    if expr.is_Mul or expr.is_Pow:
        product = _powers(expr, facts)
        return gammas.cancelled(product) if product.has(*gammas.KINDS) else product
    if isinstance(expr, sp.Piecewise):
        return _by_cases(expr, facts)
    if facts and isinstance(expr, sp.Abs | sp.sign) and (sign := facts.sign(expr.args[0])):
        strict = 0 not in facts.signs(expr.args[0])
        return sign * tidy(expr.args[0], facts) if isinstance(expr, sp.Abs) else sp.Integer(sign) if strict else expr
    if facts and isinstance(expr, sp.Max | sp.Min):
        return extreme(type(expr), expr.args, facts)
    if isinstance(expr, sp.exp) and expr.has(sp.log):
        terms = sp.Add.make_args(sp.expand_mul(expr.args[0], deep=False))
        logs = {
            term: found[0]
            for term in terms
            if len(found := [f for f in term.args if isinstance(f, sp.log)]) == 1 and term.is_Mul
        }
        if logs:
            powers = (log.args[0] ** (term / log) for term, log in logs.items())
            return sp.Mul(*powers, sp.exp(tidy(sp.Add(*(term for term in terms if term not in logs)))))
    if isinstance(expr, sp.log) and expr.args[0].is_Pow and _is_positive(expr.args[0].base, facts):
        return expr.args[0].exp * sp.log(tidy(expr.args[0].base, facts))
    if isinstance(expr, _ENTERED) and (args := tuple(tidy(arg, facts) for arg in expr.args)) != expr.args:
        return expr.func(*args)
    return expr


def extreme(kind: type[sp.Expr], values: tuple[sp.Expr, ...], facts: Facts) -> sp.Expr:
    """The `Max` or the `Min` of values, less those that are known to lose."""
    direction = 1 if kind is sp.Max else -1
    flat = [part for value in values for part in (value.args if isinstance(value, kind) else [value])]
    if direction * sp.oo in flat:
        return direction * sp.oo
    kept = [value for value in dict.fromkeys(flat) if not value.is_infinite] or flat[:1]
    for value in list(kept):
        if any(other != value and facts.sign(direction * (other - value)) in (0, 1) for other in kept):
            kept.remove(value)
    return kept[0] if len(kept) == 1 else kind(*kept, evaluate=False)


def _is_positive(expr: sp.Expr, facts: Facts | None) -> bool:
    return bool(facts.signs(expr) == POSITIVE if facts else expr.is_positive)


def _spread(base: sp.Expr, exponent: sp.Expr, facts: Facts | None) -> list[tuple[sp.Expr, sp.Expr]]:
    """A power as a product of powers, as far as signs allow."""
    if base.is_Rational and base.q != 1 and base > 0 and not exponent.is_Number:
        return [(sp.Integer(base.p), exponent), (sp.Integer(base.q), -exponent)]
    if base.is_Pow or isinstance(base, sp.exp):
        inner, power = base.as_base_exp()
        if exponent.is_integer or not power.is_integer or power.is_odd or _is_positive(inner, facts):
            return _spread(inner, power * exponent, facts)
    if base.is_Mul:
        known = [factor for factor in base.args if exponent.is_integer or _is_positive(factor, facts)]
        if known:
            rest = sp.Mul(*(factor for factor in base.args if factor not in known))
            return [pair for factor in (*known, rest) for pair in _spread(factor, exponent, facts)]
    return [(base, exponent)]


def _powers(product: sp.Expr, facts: Facts | None) -> sp.Expr:
    whole: list[tuple[sp.Expr, sp.Expr]] = []
    for factor in sp.Mul.make_args(product):
        base, exponent = (factor, sp.S.One) if factor.is_Atom else factor.as_base_exp()
        whole.append((_merged(base, facts) if exponent.is_Integer else tidy(base, facts), exponent))
    forms = [_collected(whole)]
    if any(not exponent.is_Integer for _, exponent in whole):
        lifted = [(factored(b) if b.is_Add and not e.is_Integer and _has_fraction(b) else b, e) for b, e in whole]
        if (spread := [pair for base, exponent in lifted for pair in _spread(base, exponent, facts)]) != whole:
            forms.append(_collected(spread))
    return min(forms, key=length)


def _has_fraction(total: sp.Expr) -> bool:
    return any(f.is_Pow and f.exp.is_negative for term in total.args for f in sp.Mul.make_args(term))


def _collected(pairs: list[tuple[sp.Expr, sp.Expr]]) -> sp.Expr:
    powers: dict[sp.Expr, list[sp.Expr]] = {}
    numbers = []
    # Bases under symbolic powers come first, so that a bracket that was turned round is turned back to meet them.
    for base, exponent in sorted(pairs, key=lambda pair: bool(pair[1].is_Integer)):
        if base.is_Add and exponent.is_Integer and -base in powers:
            base = -base
            numbers.append((-1) ** exponent)
        if base.is_Number and exponent.is_Number:
            numbers.append(base**exponent)
        else:
            powers.setdefault(base, []).append(exponent)
    return sp.Mul(*numbers, *(base ** _exponent(base, parts) for base, parts in powers.items()))


def _exponent(base: sp.Expr, parts: list[sp.Expr]) -> sp.Expr:
    total = sp.Add(*parts)
    if total.is_Atom:
        return total
    return tidy(total) if base == sp.E else min(total, sp.expand_mul(total), key=length)


def factored(expr: sp.Expr) -> sp.Expr:
    """One fraction, in factors. Functions and symbolic powers are held whole, less the whole part of the exponent."""
    held: dict[sp.Expr, sp.Dummy] = {}
    offsets: dict[tuple[sp.Expr, sp.Expr], sp.Expr] = {}

    def hold(part: sp.Expr) -> sp.Expr:
        if part.is_Atom:
            return part
        if part.is_Add or part.is_Mul:
            return part.func(*map(hold, part.args))
        base, exponent = part.as_base_exp()
        if exponent.is_Integer and abs(exponent) <= _LARGEST_OPENED and base != sp.E:
            return held.setdefault(part, sp.Dummy()) if exponent == 1 else hold(base) ** exponent
        number, rest = exponent.as_coeff_Add()
        step = number - offsets.setdefault((base, rest + number % 1), number)
        if base == sp.E or not step.is_Integer or abs(step) > _LARGEST_OPENED or base.has(sp.UnevaluatedExpr):
            step = sp.S.Zero
        if (inverse := base ** (step - exponent)) in held:
            return hold(base) ** step / held[inverse]
        return held.setdefault(base ** (exponent - step), sp.Dummy()) * (hold(base) ** step if step else 1)

    return _oriented(_factor(hold(expr)).xreplace({dummy: part for part, dummy in held.items()}), expr)


def _oriented(product: sp.Expr, original: sp.Expr) -> sp.Expr:
    """SymPy's `-(p - 1)` back as `1 - p`: each bracket as it first stood, and a leading minus taken into one."""
    seen, factors, sign = original.atoms(sp.Add), [], 1
    for factor in sp.Mul.make_args(product):
        base, exponent = factor.as_base_exp()
        if base.is_Add and exponent.is_Integer and base not in seen and -base in seen:
            factor, sign = (-base) ** exponent, sign * (-1) ** exponent
        factors.append(factor)
    negative = (sign < 0) != bool(product.as_coeff_Mul()[0] < 0)
    for k, (base, exponent) in enumerate(factor.as_base_exp() for factor in factors if negative):
        if (
            base.is_Add
            and exponent.is_odd
            and base not in seen
            and any(t.could_extract_minus_sign() for t in base.args)
        ):
            factors[k], sign = (-base) ** exponent, -sign
            break
    return _product(sp.Integer(sign), *factors)


def _product(*factors: sp.Expr) -> sp.Expr:
    """A number stays outside a bracket."""
    number = sp.Mul(*(factor for factor in factors if factor.is_Number))
    rest = sp.Mul(*(factor for factor in factors if not factor.is_Number))
    return sp.Mul(number, rest, evaluate=False) if rest.is_Add and abs(number) != 1 and number != 0 else number * rest


def _factor(rational: sp.Expr) -> sp.Expr:
    if rational.is_Mul:
        return _product(*(factor for arg in rational.args for factor in sp.Mul.make_args(_factor(arg))))
    if rational.is_Pow:
        return _factor(rational.base) ** rational.exp
    if not rational.is_Add:
        return rational
    plain = all(term.as_coeff_Mul()[1].is_Atom for term in rational.args)
    return sp.factor_terms(rational) if plain else sp.factor(rational)
