"""SymPy expressions to formula trees, with terms and factors in the order that a lecturer writes them."""

from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import sympy as sp

from derive.errors import UnsolvedError
from derive.notation.parser import parse
from derive.notation.powers import Powers, under_one_root, with_pi_together
from derive.notation.text import show
from derive.notation.tree import (
    FALSE,
    INFINITY,
    OTHERWISE,
    TRUE,
    Node,
    Num,
    Op,
    Sym,
    add,
    args_of,
    both,
    cases,
    decimal,
    head_of,
    is_statistic,
    lift,
    mul,
    op,
    walk,
)
from derive.notation.vocabulary import FUNCTIONS, GREEK

Sign = Callable[[sp.Expr], int | None]

_ATOMS = {
    sp.pi: Sym("pi"),
    sp.E: op("exp", 1),
    sp.oo: INFINITY,
    -sp.oo: -INFINITY,
    sp.EulerGamma: Sym("EulerGamma"),
    sp.true: TRUE,
    sp.false: FALSE,
}
_HEADS = {"Abs": "abs", "ceiling": "ceil", "gamma": "Gamma", "beta": "B", "Max": "max", "Min": "min", "Tuple": "list"}
_HEADS |= {"Or": "or", "Not": "not", "Integral": "integral", "Sum": "sum", "Product": "prod"}
_LARGE = (sp.exp, sp.Integral, sp.Sum)
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}


def written(
    expr: sp.Basic | int, main: Container[sp.Symbol] = (), sign: Sign = lambda _: None, decimals: bool | None = None
) -> Node:
    """The expression as a tree.

    Factors that hold one of the `main` symbols stand after the constant ones. A bracket whose `sign` is known to be
    negative is turned round, so that we write `1 - theta` and `n - 1`. `decimals` says whether the problem is stated
    in decimals; by default a number is one only where it plainly was typed so.
    """
    return _Writer(main, sign, decimals).node(sp.S(expr) if isinstance(expr, int) else expr)


def _is_negative(expr: sp.Expr) -> bool:
    """Whether it is written with a leading minus sign."""
    if expr.is_Add:
        return all(map(_is_negative, expr.args))
    return bool(expr.as_coeff_Mul()[0].is_extended_negative)


def _reading_order(node: Node) -> list[tuple[int, str]]:
    """Latin letters, then Greek ones, then statistics: `a + n + sum(x)`."""

    def rank(part: Node) -> tuple[int, str]:
        text = show(part)
        return (2, text) if is_statistic(part) else (int(text.partition("_")[0] in GREEK), text.lower())

    return [rank(part) for part in walk(node, is_statistic) if isinstance(part, Sym) or is_statistic(part)]


@dataclass(frozen=True)
class _Writer:
    main: Container[sp.Symbol]
    sign: Sign
    decimals: bool | None

    def node(self, expr: Any) -> Node:
        if expr.is_Symbol:
            return Sym(expr.name) if expr.name.isidentifier() else parse(expr.name)
        if expr.is_Rational:
            return self.number(Fraction(expr.p, expr.q))
        if expr.is_Float:
            exact = sp.Rational(expr)
            return decimal(Fraction(exact.p, exact.q), 5)
        if expr.is_Atom and expr in _ATOMS:
            return _ATOMS[expr]
        if expr.is_Add:
            return self.total(expr)
        if expr.is_Mul or expr.is_Pow:
            return self.product(expr)
        if expr.is_Relational:
            return self.comparison(expr)
        return self.compound(expr)

    def number(self, value: Fraction) -> Node:
        is_typed = value.denominator > 20 and value.denominator % 5 == 0
        terminates = value.denominator > 1 and 10**12 % value.denominator == 0
        return (
            decimal(value, 40) if terminates and (is_typed if self.decimals is None else self.decimals) else lift(value)
        )

    def compound(self, expr: Any) -> Node:
        name = type(expr).__name__
        match name:
            case "Piecewise":
                return cases(
                    *((OTHERWISE if when == sp.true else self.node(when), self.node(v)) for v, when in expr.args)
                )
            case "And":
                return self.conjunction(expr)
            case "UnevaluatedExpr":
                return self.node(expr.args[0])
            case "loggamma":
                return op("log", op("Gamma", self.node(expr.args[0])))
            case "polygamma" if expr.args[0] in (0, 1):
                return op("trigamma" if expr.args[0] else "digamma", self.node(expr.args[1]))
            case "Integral" | "Sum" | "Product":
                body = replace(self, main=expr.variables).node(expr.function)
                for limits in expr.limits:
                    body = op(_HEADS[name], body, *map(self.node, limits))
                return body
        if name not in _HEADS and name not in FUNCTIONS:
            raise UnsolvedError(f"The result needs `{name}`, which the notation cannot express.")
        return Op(_HEADS.get(name, name), tuple(map(self.node, expr.args)))

    def holds_main(self, expr: sp.Expr) -> bool:
        return bool(self.main) and any(symbol in self.main for symbol in expr.free_symbols)

    def comparison(self, expr: Any) -> Node:
        sign, left, right = expr.rel_op.replace("==", "="), expr.lhs, expr.rhs
        if left.is_number or (self.holds_main(right) and not self.holds_main(left)):
            sign, left, right = _MIRRORED[sign], right, left
        return op(sign, self.node(left), self.node(right))

    def conjunction(self, expr: Any) -> Node:
        events = sorted(map(self.node, expr.args), key=lambda event: head_of(event) not in (">", ">="))
        match events:
            case [Op(">" | ">=" as sign, (middle, low)), Op("<" | "<=", (same, _)) as upper] if middle == same:
                return both(op(_MIRRORED[sign], low, middle), upper)
        return both(*events)

    def total(self, expr: sp.Expr) -> Node:
        """Added terms come before subtracted ones, and a number last, but for `1 - theta` and `1 + exp(x)`."""

        def place(term: sp.Expr, node: Node) -> tuple[Any, ...]:
            if term.is_Number:
                leads = term == 1 and len(expr.args) == 2 and not _counts(expr - 1)
                return (-1,) if leads else (3,) if term < 0 or len(expr.args) == 2 else (0, 2)
            return (int(head_of(node) == "neg"), 0, _logarithms(term), -_degree(term), _reading_order(node))

        terms = [(term, self.node(term)) for term in expr.args]
        nodes = [node for _, node in sorted(terms, key=lambda pair: place(*pair))]
        first = next((node for node in nodes if head_of(node) != "neg"), nodes[0])
        nodes.remove(first)
        return add(first, *nodes)

    def product(self, expr: sp.Expr) -> Node:
        coefficient, rest = expr.as_coeff_Mul()
        negative = bool(coefficient.is_extended_negative)
        above: Powers = []
        below: Powers = []
        for factor in sp.Mul.make_args(rest):
            base, exponent = (factor.base, factor.exp) if factor.is_Pow else (factor, sp.S.One)
            if base.is_Add and exponent.is_Integer and self.is_turned(base):
                base, negative = -base, negative != bool(exponent % 2)
            elif base.is_Add and exponent.is_Integer and exponent.is_even and self.is_backwards(base):
                base = -base
            if _is_negative(exponent):
                below.append((base, -exponent))
            else:
                above.append((base, exponent))
        if negative and (k := self.reversible(above)) is not None:
            above[k], negative = (-above[k][0], sp.S.One), False
        size, above, below = under_one_root(abs(coefficient), above, below)
        above, below = with_pi_together(above), with_pi_together(below)
        top, bottom = (size.p, size.q) if self.is_split(size, bool(below)) else (size, 1)
        result = self.fraction([(sp.S(top), sp.S.One), *above], [(sp.S(bottom), sp.S.One), *below])
        return -result if negative else result

    def is_turned(self, bracket: sp.Expr) -> bool:
        """It is known to be negative, or may well be, as `2 - a - b` is."""
        number, terms = bracket.as_coeff_add()
        looks_negative = number > 1 and len(terms) > 1 and all(map(_is_negative, terms))
        return _is_negative(bracket) or (self.sign(bracket) or (-1 if looks_negative else 1)) == -1

    def is_backwards(self, difference: sp.Expr) -> bool:
        """Under a square, a value goes before the constant that it is measured from: `(x_new - mu_n)^2`."""
        added = sp.Add(*(term for term in difference.args if not _is_negative(term)))
        is_constant = added.free_symbols and all(map(_is_greek, added.free_symbols)) and not self.holds_main(added)
        if any(term.is_Symbol and self.holds_main(term) and term.name == "z" for term in (-difference).args):
            return True
        return bool(is_constant) and any(not _is_greek(symbol) for symbol in difference.free_symbols)

    def is_split(self, coefficient: sp.Expr, in_fraction: bool) -> bool:
        """Whether it goes above and below the line. Even among decimals, half of something is written as a half."""
        is_simple = coefficient.is_Rational and coefficient.q <= 20 and (in_fraction or coefficient == sp.S.Half)
        return bool(is_simple) or head_of(self.node(coefficient)) == "/"

    def reversible(self, powers: Powers) -> int | None:
        """A difference of unknown sign that can take in a minus sign: `(a - b)/c`, and not `-(b - a)/c`."""
        for k, (base, exponent) in enumerate(powers):
            if base.is_Add and exponent == 1 and self.sign(base) is None:
                of_main = len(powers) == 1 and self.holds_main(base) and not _is_negative(-base)
                moving = [term for term in base.args if (self.holds_main(term) if of_main else not term.is_Number)]
                if all(_is_negative(term) != of_main for term in moving):
                    return k
        return None

    def fraction(self, above: Powers, below: Powers) -> Node:
        if not (bottom := self.factors(below)):
            return mul(*self.factors(above))
        above = [pair for pair in above if pair[0] != 1]
        beside = [pair for pair in above if self.stands_beside(*pair, len(above) == 1, below)]
        top = self.factors([pair for pair in above if pair not in beside])
        return mul(mul(*top) / mul(*bottom), *self.factors(beside))

    def stands_beside(self, base: sp.Expr, exponent: sp.Expr, is_alone: bool, below: Powers) -> bool:
        """Exponentials, logarithms, sums and a density's kernel stand beside a fraction, not on top of it."""
        divisors = [each for each, _ in below if each != 1]
        if all(_is_factorial(each) for each in divisors) or any(each.has(*_LARGE) for each in divisors):
            return False
        is_plain = all(each.is_Atom and not _is_statistic(each) for each in divisors)
        if isinstance(base, sp.log):
            return self.holds_main(base) or (is_plain and not is_alone)
        if isinstance(base, _LARGE) or (_is_long_sum(base) and exponent == 1):
            return is_plain or not base.is_Symbol
        is_constant = not any(self.holds_main(each**power) for each, power in below)
        return self.holds_main(base) and is_constant and not exponent.is_Number and not is_alone

    def factors(self, powers: Powers) -> list[Node]:
        placed = [(self.place(base, exponent), self.power(base, exponent)) for base, exponent in powers if base != 1]
        return [node for _, node in sorted(placed, key=lambda pair: (pair[0], _reading_order(pair[1])))]

    def place(self, base: sp.Expr, exponent: sp.Expr) -> tuple[int, bool]:
        if isinstance(base, sp.exp | sp.log | sp.Integral | sp.Sum | sp.Piecewise):
            return 8 + isinstance(base, sp.Integral | sp.Sum), self.holds_main(base)
        if (exponent == sp.S.Half and not _is_square(base)) or (base.has(sp.pi) and not exponent.is_Integer):
            return 2, False
        if isinstance(base, sp.binomial):
            return 2, True
        if base.is_number and exponent.is_Number and base.is_Atom:
            return int(not base.is_Number), False
        if _is_statistic(base):
            return 7, False
        kernel = self.holds_main(base) and not exponent.is_Number
        return (5 if kernel else 4 if base.is_Function else 3), not base.is_Symbol

    def power(self, base: sp.Expr, exponent: sp.Expr) -> Node:
        node = self.node(base)
        if base.is_Symbol and head_of(node) == "^" and exponent.is_Rational and (2 * exponent).is_Integer:
            # (sigma^2)^2 is sigma^4.
            node, exponent = args_of(node)[0], exponent * _whole(args_of(node)[1])
        if exponent == sp.S.Half:
            return op("sqrt", node)
        return node if exponent == 1 else node ** replace(self, decimals=None).node(exponent)


def _is_greek(symbol: sp.Symbol) -> bool:
    return symbol.name.partition("^")[0].partition("_")[0] in GREEK


def _is_factorial(expr: sp.Expr) -> bool:
    return isinstance(expr, sp.factorial) or bool(expr.is_Symbol and expr.name.startswith("prod(factorial("))


def _is_square(expr: sp.Expr) -> bool:
    return bool(expr.is_Symbol and expr.name.endswith("^2"))


def _is_statistic(expr: sp.Expr) -> bool:
    return bool(expr.is_Symbol and expr.name.startswith(("sum(", "prod(", "count(")))


def _is_long_sum(expr: sp.Expr) -> bool:
    """A sum over the sample of more than the draw itself."""
    return bool(expr.is_Symbol and expr.name.startswith("sum(") and not expr.name[4:-1].isidentifier())


def _logarithms(term: sp.Expr) -> int:
    """`log(theta)` goes before `log(1 - theta)`."""
    return sum(factor.args[0].is_Add for factor in sp.Mul.make_args(term) if isinstance(factor, sp.log))


def _whole(node: Node) -> int:
    assert isinstance(node, Num)
    return int(node.value)


def _counts(term: sp.Expr) -> bool:
    """Whether a term goes before a 1, as in `n + 1` and `2*a + 1`."""
    return all(factor.is_Atom for factor in sp.Mul.make_args(term))


def _degree(term: sp.Expr) -> int:
    """Higher powers lead in a polynomial: `n^2 + 2*n`."""
    base, exponent = term.as_coeff_Mul()[1].as_base_exp()
    return int(exponent) if base.is_Symbol and base.is_integer and exponent.is_Integer and exponent > 1 else 0
