"""What is known about the symbols, and the signs that follow from it.

Each bounded symbol is written through a positive one, as `theta = u/(1 + u)`, until all terms have one sign.
What this says is proved; where it cannot tell, it says None. A draw and its statistics lie within their support.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator
from itertools import islice, product
from typing import NamedTuple

import sympy as sp

from derive.model.model import Model, name_of, next_draw
from derive.model.support import Support, bounds, literal
from derive.notation.parser import parse
from derive.notation.special import BetaI, GammaP, Phi
from derive.notation.text import show
from derive.notation.to_sympy import CONSTANTS, to_sympy
from derive.notation.tree import Node, Op, Sym, args_of, head_of, is_statistic, names, op, operands, renamed, walk

Signs = frozenset[int]
ANY, POSITIVE, NEGATIVE, NOUGHT = frozenset({-1, 0, 1}), frozenset({1}), frozenset({-1}), frozenset({0})
_ALLOWED = {">": POSITIVE, ">=": POSITIVE | NOUGHT, "<": NEGATIVE, "<=": NEGATIVE | NOUGHT, "==": NOUGHT}
_ALLOWED["!="] = POSITIVE | NEGATIVE
_BUDGET = 60  # Substitutions for one question.
_LONGEST_EXPANSION = 400  # Terms.


class Bound(NamedTuple):
    value: sp.Expr
    strict: bool


class Range(NamedTuple):
    lows: list[Bound]
    highs: list[Bound]


class Word(sp.Symbol):  # type: ignore[misc]
    """A value of a table, such as `cube`. Unlike two symbols, two words are never equal."""

    def _eval_Eq(self, other: sp.Basic) -> sp.Basic | None:
        return sp.S(self == other) if isinstance(other, Word) else None


def node_of(symbol: sp.Symbol) -> Node:
    """The name or the statistic that a symbol stands for."""
    return Sym(symbol.name) if symbol.name.isidentifier() else parse(symbol.name)


def _expanded_length(expr: sp.Expr) -> int:
    """An upper bound on the number of terms once all brackets are opened."""
    if expr.is_Pow and expr.exp.is_Integer:
        terms, power = _expanded_length(expr.base), min(abs(int(expr.exp)), _LONGEST_EXPANSION)
        return math.comb(min(terms, _LONGEST_EXPANSION) + power - 1, power)
    lengths = map(_expanded_length, expr.args)
    return sum(lengths) if expr.is_Add else math.prod(lengths) if expr.is_Mul else 1


class Facts:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._symbols: dict[Node, sp.Expr] = {}
        self._abbreviations: dict[sp.Symbol, sp.Expr] = {}
        self._assumed: list[Bound] = []  # Each is positive, or not negative.
        self._ranges: dict[sp.Expr, Range] = {}
        self._known: dict[sp.Expr, Signs] = {}
        self._budget = 0
        self._squares = {name_of(unknown): unknown for unknown in model.unknowns if head_of(unknown) == "^"}
        fresh: dict[Node, Node] = {Sym(name): next_draw(name) for name in model.sizes}
        events = [*model.constraints, *(law.support.event(law.variable) for law in model.laws.values())]
        events += [renamed(event, fresh) for event in events if model.size(event) is not None]
        self._events = [part for event in events for part in operands(event, "and")]
        self._events += [op(">=", size, 1) for size in dict.fromkeys(model.sizes.values())]
        self._unread = not model.is_multivariate

    def symbol(self, node: Node) -> sp.Expr:
        """The SymPy stand-in for a name or a statistic. An unknown `sigma^2` is one symbol, and `sigma` its root."""
        if node not in self._symbols:
            self._symbols[node] = self._new_symbol(node)
        return self._symbols[node]

    def _new_symbol(self, node: Node) -> sp.Expr:
        text = show(node)
        if text in CONSTANTS and text not in self.model.parameters:
            return CONSTANTS[text]
        if text in self._squares:
            return sp.Symbol(show(self._squares[text]), positive=True) ** (
                1 / to_sympy(args_of(self._squares[text])[1])
            )
        if text in self.model.words:
            return Word(text, real=True)
        if is_statistic(node):
            return sp.Symbol(text, **self._of_statistic(node))
        limits = bounds(node, self._events) if isinstance(node, Sym) else Support()
        low = literal(limits.low)
        sign = {} if low is None or low < 0 else {"positive" if low > 0 or limits.low_open else "nonnegative": True}
        whole = {"integer": True} if text.removesuffix("_new") in self.model.whole else {}
        return sp.Symbol(text, real=True, **sign, **whole)

    def _of_statistic(self, node: Node) -> dict[str, bool]:
        assert isinstance(node, Op)
        if node.head == "count":
            return {"integer": True, "nonnegative": True}
        term = self.expr(node.args[0]) if not self.model.is_multivariate else sp.Dummy()
        sign = {"positive": True} if term.is_positive else {"nonnegative": True} if term.is_nonnegative else {}
        whole = {"integer": True} if term.is_integer and node.head not in ("mean", "median") else {}
        return {"real": True, **sign, **whole}

    def expr(self, node: Node) -> sp.Expr:
        return to_sympy(node, self.symbol)

    def abbreviate(self, node: Node, value: sp.Expr | None) -> None:
        """Let a name such as `mu_n` or `sigma_n^2` stand for a value."""
        positive = value is not None and self.signs(value) == POSITIVE
        symbol = sp.Symbol(show(node), **({"positive": True} if positive or head_of(node) == "^" else {"real": True}))
        self._symbols[Sym(name_of(node))] = sp.sqrt(symbol) if head_of(node) == "^" else symbol
        self._abbreviations[symbol] = symbol if value is None else self.unabbreviated(value)

    def unabbreviated(self, expr: sp.Expr) -> sp.Expr:
        return expr.xreplace(self._abbreviations) if self._abbreviations else expr

    def assume(self, event: sp.Basic) -> None:
        """Take comparisons as true from now on. Other events are passed over."""
        for part in sp.And.make_args(event):
            if part.is_Relational and part.rel_op in ("<", "<=", ">", ">="):
                gap = self.unabbreviated(part.gts - part.lts)
                self._assumed = [*self._assumed, Bound(gap, "=" not in part.rel_op)]
                self._ranges, self._known = {}, {}

    def snapshot(self) -> list[Bound]:
        self._read_model()
        return self._assumed

    def restore(self, snapshot: list[Bound]) -> None:
        self._assumed, self._ranges, self._known = snapshot, {}, {}

    def afresh(self, snapshot: list[Bound]) -> Facts:
        facts = copy.copy(self)
        facts.restore(snapshot)
        return facts

    def assuming(self, *events: sp.Basic) -> Facts:
        self._read_model()
        facts = copy.copy(self)
        for event in events:
            facts.assume(event)
        return facts

    def _read_model(self) -> None:
        if self._unread:
            self._unread, later, self._assumed = False, self._assumed, []
            for event in self._events:
                if isinstance(event, Op) and event.head in ("<", "<=", ">", ">="):
                    small, large = map(self.expr, event.args if "<" in event.head else reversed(event.args))
                    if not (gap := large - small).is_number and not gap.has(sp.oo, -sp.oo):
                        self._assumed.append(Bound(gap, "=" not in event.head))
            self._assumed += later

    def holds(self, event: sp.Basic) -> bool | None:
        if event in (sp.true, sp.false):
            return bool(event)
        if event.is_Relational:
            if event.lhs.is_infinite or event.rhs.is_infinite:
                return None
            signs, allowed = self.signs(event.lhs - event.rhs), _ALLOWED[event.rel_op]
            return True if signs <= allowed else False if not signs & allowed else None
        if isinstance(event, sp.Not):
            return None if (inner := self.holds(event.args[0])) is None else not inner
        if not isinstance(event, sp.And | sp.Or):
            return None
        parts, decisive = [self.holds(part) for part in event.args], isinstance(event, sp.Or)
        return decisive if decisive in parts else None if None in parts else not decisive

    def sign(self, expr: sp.Expr) -> int | None:
        """1 if it is never negative, -1 if it is never positive, 0 if it is zero. For strictness, ask `holds`."""
        signs = self.signs(expr) - NOUGHT
        return 0 if not signs else next(iter(signs)) if len(signs) == 1 else None

    def bracket_sign(self, total: sp.Expr) -> int | None:
        """The sign of a short sum, where that is quick to find. A sum of a count and a number goes by the count."""
        rest = total.as_coeff_Add()[1]
        if (-rest).is_Symbol and rest.is_integer and rest.is_negative:
            return -1
        mixed = any(term.could_extract_minus_sign() for term in total.args)
        return self.sign(total) if mixed and len(total.args) <= 3 and not self.model.is_multivariate else None

    def plainest(self, event: sp.Basic) -> sp.Basic:
        """The same comparison without its factors of known sign, and with subtracted terms moved across."""
        if not event.is_Relational or event.rel_op in ("==", "!="):
            return event
        gap = sp.S.One
        for factor in sp.Mul.make_args(sp.factor_terms(sp.together(event.gts - event.lts))):
            signs = self.signs(factor)
            gap *= next(iter(signs)) if signs in (POSITIVE, NEGATIVE) else factor.primitive()[1]
        terms = sp.Add.make_args(sp.expand_mul(gap, deep=False))
        small = -sp.Add(*(term for term in terms if term.could_extract_minus_sign()))
        large = sp.Add(*(term for term in terms if not term.could_extract_minus_sign()))
        return sp.Rel(large, small, ">=" if "=" in event.rel_op else ">", evaluate=False)

    def signs(self, expr: sp.Expr) -> Signs:
        """The signs that the expression can have."""
        self._read_model()
        self._budget, outer = _BUDGET, self._budget
        signs = self._signs(self.unabbreviated(sp.S(expr)))
        self._budget = outer
        return signs

    def _signs(self, expr: sp.Expr) -> Signs:
        if expr not in self._known:
            self._known[expr] = ANY  # A bound that leads back here proves nothing.
            signs = self._by_shape(expr)
            if len(signs) > 1 and not expr.is_number:
                signs &= self._by_assumption(expr)
            if len(signs) > 1 and (expr.is_Add or expr.is_Symbol):
                signs &= self._by_substitution(expr)
            self._known[expr] = signs
        return self._known[expr]

    def _by_shape(self, expr: sp.Expr) -> Signs:
        if isinstance(expr, sp.Integral | sp.Sum) or (expr.is_number and expr.has(sp.Integral, sp.Sum)):
            return ANY
        if expr.is_number:
            value = expr if expr.is_Number else expr.doit().evalf(30)
            usable = (
                value.is_Number and value is not sp.nan and (expr.is_Number or value._prec > 20 or not value.is_Float)
            )
            return frozenset({int(sp.sign(value))}) if usable else ANY
        if expr.is_Symbol:
            return POSITIVE if expr.is_positive else POSITIVE | NOUGHT if expr.is_nonnegative else ANY
        if expr.is_Mul:
            signs = POSITIVE
            for factor in expr.args:
                signs = frozenset(a * b for a, b in product(signs, self._signs(factor)))
            return signs
        if expr.is_Add:
            parts = [self._signs(term) for term in expr.args]
            seen = frozenset().union(*parts)
            return ANY if {-1, 1} <= seen else seen if all(0 in part for part in parts) else seen - NOUGHT
        if expr.is_Pow:
            base = self._signs(expr.base)
            signs = (
                frozenset(map(abs, base)) if expr.exp.is_even else base if expr.exp.is_odd else base - NEGATIVE or ANY
            )
            if -1 in base and expr.exp.is_integer is not False and not expr.exp.is_Number and not expr.exp.is_even:
                return ANY
            return (
                signs
                if expr.exp.is_positive or signs == ANY
                else (signs - NOUGHT if expr.exp.is_negative else signs | POSITIVE) or ANY
            )
        return self._of_function(expr)

    def _of_function(self, expr: sp.Expr) -> Signs:
        if isinstance(expr, sp.exp | Phi | sp.erfc | sp.cosh):
            return POSITIVE
        if isinstance(expr, sp.log):
            return self._signs(expr.args[0] - 1)
        if isinstance(expr, sp.erf | sp.atan | sp.tanh | sp.sinh | sp.sign | sp.UnevaluatedExpr):
            return self._signs(expr.args[0])
        if isinstance(expr, sp.Abs):
            return frozenset(map(abs, self._signs(expr.args[0])))
        if isinstance(expr, sp.Max | sp.Min):
            return frozenset(map(max if isinstance(expr, sp.Max) else min, product(*map(self._signs, expr.args))))
        if isinstance(expr, sp.Piecewise):
            return frozenset().union(*(self._signs(value) for value, _ in expr.args))
        if isinstance(expr, sp.gamma | sp.beta | GammaP | BetaI):
            positive = all(self._signs(arg) == POSITIVE for arg in expr.args)
            return POSITIVE if positive else POSITIVE | NOUGHT if isinstance(expr, GammaP | BetaI) else ANY
        if isinstance(expr, sp.factorial | sp.binomial):
            spare = [expr.args[0] + 1, *(gap + 1 for k in expr.args[1:] for gap in (k, expr.args[0] - k))]
            return POSITIVE if all(self._signs(arg) == POSITIVE for arg in spare) else ANY
        if isinstance(expr, sp.polygamma) and expr.args[0].is_odd:
            return POSITIVE
        return POSITIVE | NOUGHT if isinstance(expr, sp.floor) and -1 not in self._signs(expr.args[0]) else ANY

    def _by_assumption(self, expr: sp.Expr) -> Signs:
        """Whether it is an assumed quantity, times a number, plus terms of the same sign."""
        signs, coefficients = ANY, expr.as_coefficients_dict()
        for fact, strict in reversed(self._assumed):
            term, weight = next(
                ((t, w) for t, w in fact.as_coefficients_dict().items() if t != 1 and t in coefficients), (0, 0)
            )
            if weight and (fact.is_Add or not fact.is_Symbol):
                ratio = coefficients[term] / weight
                rest = self._by_shape(sp.expand_mul(expr / ratio - fact, deep=False)) if ratio else ANY
                if -1 not in rest:
                    sign = frozenset({int(sp.sign(ratio))})
                    signs &= sign if strict or rest == POSITIVE else sign | NOUGHT
        return signs

    def _rank(self, part: sp.Expr) -> tuple[int, str]:
        """A bound is put on its highest symbol, in terms of lower ones."""
        if not part.is_Symbol:
            return 9, str(part)
        if part.is_Dummy:
            return -1, part.name
        node = node_of(part)
        if is_statistic(node):
            return (7 if head_of(node) in ("min", "max") else 8), part.name
        name = name_of(node).removesuffix("_new")
        sizes = self.model.sizes
        return (
            6 if name in sizes else 0 if node in sizes.values() else 5 if node in self.model.unknowns else 3
        ), part.name

    def range_of(self, part: sp.Expr) -> Range:
        """The known bounds on a symbol or a function's value, newest first."""
        self._read_model()
        if part not in self._ranges:
            self._ranges[part] = found = Range([], [])
            facts = [*reversed(self._assumed), *(self._of_sample(part) if part.is_Symbol else self._of_value(part))]
            for fact, strict in facts:
                if not fact.has(part) or (part.is_Symbol and max(fact.free_symbols, key=self._rank) != part):
                    continue
                rest, multiple = sp.expand_mul(fact).as_independent(part, as_Add=True)
                slope = multiple.xreplace({part: sp.S.One})
                if sp.expand_mul(slope * part) == multiple and (sign := self._signs(slope)) in (POSITIVE, NEGATIVE):
                    value, step = -rest / slope, next(iter(sign))
                    whole = strict and part.is_integer and value.is_integer
                    (found.lows if step > 0 else found.highs).append(
                        Bound(value + step * int(bool(whole)), strict and not whole)
                    )
        return self._ranges[part]

    def _of_sample(self, symbol: sp.Symbol) -> Iterator[Bound]:
        if symbol.is_Dummy or not isinstance(node := node_of(symbol), Op) or not is_statistic(node):
            return
        if (size := self.model.size(node)) is None or node.head == "prod":
            return
        count = self.expr(size) if node.head in ("sum", "count") else sp.S.One
        if node.head == "count":
            yield from (Bound(symbol, False), Bound(count - symbol, False))
            return
        term = self.expr(node.args[0])
        if any(map(is_statistic, walk(node.args[0]))) and node.head == "sum":
            # A sum about other statistics is long to expand, and its symbol knows its sign already.
            yield from [Bound(symbol, False)] * bool(symbol.is_nonnegative)
            return
        lows, highs = (
            self.range_of(term)
            if term.is_Symbol
            else Range([Bound(sp.S.Zero, True)], [Bound(sp.S.Zero, True), Bound(sp.S.One, True)])
        )
        for direction, ends in ((1, lows), (-1, highs)):
            for value, _ in ends:
                signs = self._signs(direction * (term - value))
                if -1 not in signs and not any(
                    name in self.model.sizes for s in value.free_symbols for name in names(node_of(s))
                ):
                    yield Bound(direction * (symbol - count * value), 0 not in signs)
            if node.head in ("sum", "mean", "median"):
                yield Bound(
                    direction * (symbol - count * self.symbol(op("min" if direction > 0 else "max", node.args[0]))),
                    False,
                )
        if node.head == "min":
            yield Bound(self.symbol(op("max", node.args[0])) - symbol, False)

    def _of_value(self, part: sp.Expr) -> Iterator[Bound]:
        if isinstance(part, sp.Max | sp.Min):
            yield from (Bound((part - arg) * (1 if isinstance(part, sp.Max) else -1), False) for arg in part.args)
        if isinstance(part, Phi | GammaP | BetaI | sp.erf):
            yield Bound(1 - part, not isinstance(part, BetaI))
        base, exponent = part.as_base_exp()
        growth = self._signs(exponent * sp.log(base)) if exponent != 1 and -1 not in self._signs(base) else ANY
        for quantity, signs in ((part - 1, growth), (part, self._by_shape(part))):
            if len(signs - NOUGHT) == 1:
                yield Bound(quantity * next(iter(signs - NOUGHT)), 0 not in signs)

    def _parts(self, expr: sp.Expr) -> Iterator[sp.Expr]:
        """What the expression is a rational function of."""
        if expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer):
            for arg in expr.args:
                yield from self._parts(arg)
        elif expr.free_symbols:
            yield expr

    def _by_substitution(self, expr: sp.Expr) -> Signs:
        if _expanded_length(expr) > _LONGEST_EXPANSION:
            return ANY
        top, bottom = expr.as_numer_denom()
        if bottom.free_symbols:
            return frozenset(a * b for a, b in product(self._signs(sp.expand_mul(top)), self._signs(bottom) - NOUGHT))
        if (expanded := sp.expand(expr, power_base=False, power_exp=False, log=False)) != expr:
            return self._signs(expanded)
        bounded = [part for part in set(self._parts(expr)) if self._is_bounded(part)]
        if not bounded:
            return ANY
        part, signs = max(bounded, key=self._rank), ANY
        lows, highs = (
            [b for b in side if self._is_relevant(b, expr)] or side[:1] or [None] for side in self.range_of(part)
        )
        for low, high in islice(product(lows, highs), 4):
            if len(signs) > 1 and self._budget > 0:
                self._budget -= 1
                signs &= self._between(expr, part, low, high)
        return signs

    def _is_bounded(self, part: sp.Expr) -> bool:
        lows, highs = self.range_of(part)
        return bool(highs or any(value != 0 or not part.is_Symbol or not part.is_nonnegative for value, _ in lows))

    def _is_relevant(self, bound: Bound, expr: sp.Expr) -> bool:
        """A bound by the least or the greatest draw helps only where that draw appears."""
        return all(symbol in expr.free_symbols or self._rank(symbol)[0] != 7 for symbol in bound.value.free_symbols)

    def _between(self, expr: sp.Expr, part: sp.Expr, low: Bound | None, high: Bound | None) -> Signs:
        u = sp.Dummy(positive=True)
        inside = (low.value + high.value * u) / (1 + u) if low and high else low.value + u if low else high.value - u  # type: ignore[union-attr]
        signs = self._signs(expr.xreplace({part: inside}))
        for end in (low, high):
            if end and not end.strict and 0 not in signs:
                signs |= self._signs(expr.xreplace({part: end.value})) & NOUGHT
        return signs
