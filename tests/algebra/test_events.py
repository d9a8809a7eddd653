import pytest
import sympy as sp

from derive.algebra.equations import inverse, roots
from derive.algebra.events import intervals
from derive.algebra.facts import Facts
from derive.model.statements import read_model
from derive.notation.parser import parse

FACTS = Facts(read_model("y ~ Poisson(a); a > 0"))
X, C = (FACTS.expr(parse(name)) for name in "xc")
EVENTS = [
    "x > c",
    "c x <= 1",
    "abs(x - 1) >= c",
    "x^2 < c",
    "x^2 >= 4",
    "x^3 > c",
    "1/(x - 1/3) < c",
    "x (1 - x) > -2",
    "x^2 + x <= 3",
    "exp(-x) > c",
    "max(x, 1) < c or x > 3",
    "not (x < 0 or x >= c)",
    "floor(x/2) = 1",
    "x^2 = 4",
    "x != 2 and x > 0",
]


def read(text):
    return FACTS.expr(parse(text))


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("text", EVENTS)
def test_each_point_of_the_event_lies_in_one_interval(text, discrete):
    found = intervals(event := read(text), X, sp.Integer(-4), sp.Integer(5), FACTS, discrete)
    points = range(-4, 6) if discrete else [sp.Rational(k, 2) + sp.Rational(1, 7) for k in range(-8, 10)]
    for c in (-2, sp.S.Half, 4) if event.has(C) else (0,):
        ends = [[end.subs(C, c) for end in pair] for pair in found]
        for x in points:
            assert sum(bool(low <= x <= high) for low, high in ends) == bool(event.subs({X: x, C: c})), (x, c)


@pytest.mark.parametrize("text", ["a x + 1", "1 - exp(-a x)", "x/(1 + x)", "exp(x)/(1 + exp(x))", "Phi(x/a)", "2^x"])
def test_the_inverse_undoes_the_function(text):
    found = read(text).xreplace({X: inverse(read(text), X, C, FACTS)})
    assert float(found.subs({C: sp.Rational(3, 10), read("a"): 2})) == pytest.approx(0.3)


@pytest.mark.parametrize("text", ["x^2", "x + exp(x)", "digamma(x)"])
def test_no_inverse_where_there_are_several_or_none_in_closed_form(text):
    assert inverse(read(text), X, C, FACTS) is None


def test_roots_by_factors():
    assert set(roots(read("(x^2 - 4) (x - a) exp(x)/(x - 7)"), X, FACTS)) == {-2, 2, read("a")}
