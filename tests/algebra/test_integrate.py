"""Each closed form is held against mpmath's quadrature or summation, which shares nothing with the rules."""

import mpmath
import pytest
import sympy as sp

from derive.algebra.facts import Facts
from derive.algebra.integrate import DivergenceError, closed
from derive.errors import UnsolvedError
from derive.model.statements import read_model
from derive.notation.parser import parse
from derive.notation.special import NUMERIC

MODEL = "y ~ Binomial(m, p); 0 < p < 1; a > 0; b > 0; c > 0; s > 0; m >= 2"
POINT = {"a": "2.5", "b": "3.25", "c": "0.75", "s": "1.5", "p": "0.3", "m": "7", "mu": "-0.4", "t": "0.6"}

TOTALS = [
    "",
    "integral(x^(a - 1), x, 0, c)",
    "integral(x^(-a - 1), x, c, oo)",
    "integral(1/x, x, 1, 1 + c)",
    "integral(x^a (1 - x)^b, x, 0, 1)",
    "integral(x^(-1/2) (1 - x)^(1/2), x, 0, 1)",
    "integral(x^a (1 - x)^b, x, 0, p)",
    "integral(x^2 (1 - x)^3, x, 0, p)",
    "integral((x - 1)^a (3 - x)^b, x, 1, 3)",
    "integral(x^a (c - x)^b, x, 0, c)",
    "integral(x^a (1 - x)^b (1 + 2x), x, 0, 1)",
    "integral((1 - x^2)^a, x, -1, 1)",
    "integral(x^2 sqrt(1 - x^2), x, -1, 1)",
    "integral(x^a (1 - x^s)^b, x, 0, 1)",
    "integral(x^a exp(-b x), x, 0, oo)",
    "integral(x^a exp(-b x), x, c, oo)",
    "integral(x^2 exp(-b x), x, 0, c)",
    "integral(x exp(-(x - mu)/s), x, mu, oo)",
    "integral((x - mu)^a exp(-(x - mu)/s), x, mu, oo)",
    "integral(x^(-a - 1) exp(-b/x), x, 0, oo)",
    "integral(x^(-a - 1) exp(-b/x), x, 0, c)",
    "integral(x (x/s)^(a - 1) exp(-(x/s)^a), x, 0, oo)",
    "integral((x/s)^(a - 1) exp(-(x/s)^a), x, 0, c)",
    "integral(x^2 exp(-x^2/(2 s^2)), x, 0, c)",
    "integral(x^a (1 + x)^(-a - b), x, 0, oo)",
    "integral(x/(s + x)^(a + 2), x, 0, oo)",
    "integral(x^a/(s + x)^(a + b + 1), x, 0, c)",
    "integral((1 + (x - mu)^2/s)^(-(a + 1)/2), x, -oo, oo)",
    "integral((1 + (x - mu)^2/s)^(-(a + 1)/2), x, -oo, t)",
    "integral(x^2 (1 + (x - mu)^2/s)^(-(a + 4)/2), x, -oo, oo)",
    "integral(1/(s^2 + (x - mu)^2), x, -oo, t)",
    "integral(1/((1 + x) (2 + x)), x, 0, oo)",
    "integral(x^2/(1 + x^2)^2, x, 0, c)",
    "integral(exp(-(x - mu)^2/(2 s^2) - (x - t)^2/2), x, -oo, oo)",
    "integral(x^4 exp(-(x - mu)^2/(2 s^2)), x, -oo, oo)",
    "integral(x^2 exp(-(x - mu)^2/(2 s^2)), x, t, oo)",
    "integral(exp(t x) exp(-x^2/2), x, -oo, oo)",
    "integral(Phi(x - t) exp(-(x - mu)^2/(2 s^2)), x, -oo, oo)",
    "integral(x Phi(x - t) exp(-(x - mu)^2/(2 s^2)), x, -oo, oo)",
    "integral(Phi(x)^a exp(-x^2/2), x, -oo, oo)",
    "integral(abs(x) exp(-(x - mu)^2/2), x, -oo, oo)",
    "integral(exp(-(log(x) - mu)^2/(2 s)), x, 0, oo)",
    "integral(exp(-(log(x) - mu)^2/(2 s))/x, x, 0, c)",
    "integral(x^(1/2) exp(-a (x - b)^2/(2 b^2 x)), x, 0, oo)",
    "integral(x^(-3/2) exp(-a (x - b)^2/(2 b^2 x)), x, 0, c)",
    "integral(log(x) x^(a - 1), x, 0, 1)",
    "integral(log(x)^2 x^a exp(-b x), x, 0, oo)",
    "integral(log(x/(1 - x)) x^a (1 - x)^b, x, 0, 1)",
    "integral(log(1 + x)/(1 + x)^(a + 1), x, 0, oo)",
    "integral(log(x/c) x^(-a - 1), x, c, oo)",
    "integral(log(x)/x, x, 1, 2)",
    "integral(log(x), x, 1, 2)",
    "integral((-log(x))^a x^b, x, 0, 1)",
    "integral(x exp(a x)/(1 + exp(x))^(a + b), x, -oo, oo)",
    "integral(x^2 exp(-x)/(1 + exp(-x))^2, x, -oo, oo)",
    "integral(x exp(-x - exp(-x)), x, -oo, oo)",
    "integral(x (1 - exp(-b x))^a exp(-b x), x, 0, oo)",
    "integral(x^2 exp(-abs(x - mu)/s), x, -oo, oo)",
    "integral(exp(-abs(x - mu)/s), x, -oo, t)",
    "integral(min(x, c) exp(-x), x, 0, oo)",
    "integral(max(x - t, 0) exp(-x), x, 0, oo)",
    "integral(cases(x^2 < c: x^2, otherwise: 1/x^2), x, -1, 2)",
    "integral(GammaP(a, c x) x^b exp(-s x), x, 0, oo)",
    "integral(GammaP(a, c x) exp(-s x), x, 0, oo)",
    "integral(x^(s - 1)/(1 + (x/c)^s)^2, x, 0, b)",
    "integral(x (1 + x^2/s)^(-(a + 3)/2), x, mu, oo)",
    "sum((-1)^x a^x/x!, x, 0, oo)",
    "integral(x^2 abs(x - 1), x, c, s)",
    "sum(x^2, x, 1, m)",
    "sum(p^x, x, 2, oo)",
    "sum(x^2 p^x, x, 0, m)",
    "sum(x^2 a^x/x!, x, 0, oo)",
    "sum(a^x/x!, x, 1, oo)",
    "sum(x a^x/x!, x, m, oo)",
    "sum(a^x/x!, x, 0, m)",
    "sum(a^x/((x + 1) x!), x, 0, oo)",
    "sum(exp(t x) a^x/x!, x, 0, oo)",
    "sum(x^3 binomial(m, x) p^x (1 - p)^(m - x), x, 0, m)",
    "sum(binomial(m, x) p^x (1 - p)^(m - x), x, 2, m)",
    "sum(binomial(m, x) p^x (1 - p)^(m - x)/(x + 1), x, 0, m)",
    "sum(binomial(40, x) p^x (1 - p)^(40 - x), x, 9, 20)",
    "sum(x^2 binomial(x + a - 1, x) p^x, x, 0, oo)",
    "sum(binomial(x + a - 1, x) p^x, x, 0, m)",
    "sum(x^2 binomial(m, x) B(x + a, m - x + b), x, 0, m)",
    "sum(x B(a + 5, b + x), x, 0, oo)",
    "sum(B(a + 1, b + x), x, 0, m)",
    "sum(x binomial(x + s - 1, x) B(a + 6, b + x), x, 0, oo)",
    "sum(p^x/x, x, 1, oo)",
    "sum(1/x^2, x, 1, oo)",
    "sum(1/(x (x + 1)), x, 1, oo)",
    "sum(a^x b^(m - x)/(x! (m - x)!), x, 0, m)",
    "sum(abs(x - 2) p^x, x, 0, oo)",
    "sum(p^abs(x), x, -oo, oo)",
    "",
][1:-1]


def read(text):
    facts = Facts(read_model(MODEL))
    return facts.expr(parse(text)), facts


def at_point(expr):
    return expr.xreplace({s: sp.Rational(POINT[s.name]) for s in expr.free_symbols})


def numerically(total):
    ((x, low, high),) = total.limits
    function = sp.lambdify(x, total.function, [{name: f(mpmath.mp) for name, f in NUMERIC.items()}, "mpmath"])
    if isinstance(total, sp.Sum):
        low, high = (int(end) if end.is_finite else float(end) for end in (low, high))
        return mpmath.fsum(function(mpmath.mpf(k)) for k in range(max(low, -3000), min(high, 3000) + 1))
    kinks = [point for point in (-(0.75**0.5), -0.4, 0, 0.6, 0.75, 0.75**0.5, 1) if low < point < high]
    # An exponential of an exponential is spent long before mpmath's far points, at which it would never finish.
    reach = 40 if any(part.args[0].has(sp.exp) for part in total.atoms(sp.exp)) else mpmath.inf
    with mpmath.workdps(18):
        return mpmath.quad(function, [max(-reach, min(reach, mpmath.mpf(float(end)))) for end in (low, *kinks, high)])


@pytest.mark.parametrize("text", TOTALS)
def test_closed_form_agrees_with_the_numbers(text):
    total, facts = read(text)
    found = closed(total, facts, last_resort=False)
    assert all(at_point(condition) for condition in found.conditions)
    slow_series = text.startswith("sum(1/")
    expected = float(numerically(at_point(total)).real)
    assert float(at_point(found.value)) == pytest.approx(expected, rel=1e-3 if slow_series else 1e-7, abs=1e-12)
    assert float(at_point(found.moves[-1].result)) == pytest.approx(float(at_point(found.value)), abs=1e-12)


@pytest.mark.parametrize(
    "text",
    [
        "integral(1/x, x, 0, 1)",
        "integral(x^a, x, 1, oo)",
        "integral(c, x, -oo, oo)",
        "integral(x^3/(1 - x), x, 0, 1)",
        "integral(x/(1 + (x - mu)^2), x, -oo, oo)",
        "integral(exp(-x^2)/x, x, -oo, oo)",
        "integral(exp(-b x)/x, x, 0, oo)",
        "integral(exp(x) exp(-log(x)^2), x, 0, oo)",
        "sum(1/x, x, 1, oo)",
        "sum(x B(2, b + x), x, 0, oo)",
        "sum(2^x (1/2)^x, x, 0, oo)",
    ],
)
def test_divergence_is_proved(text):
    with pytest.raises(DivergenceError, match="diverges"):
        closed(*read(text))


@pytest.mark.parametrize(
    "text",
    ["integral(exp(-x)/x, x, 1, oo)", "integral((exp(-x) - exp(-2x))/x, x, 0, oo)", "integral(x^x, x, 0, 1)"],
)
def test_a_convergent_integral_is_never_called_divergent(text):
    with pytest.raises(UnsolvedError):
        closed(*read(text))


def test_conditions_of_convergence_are_returned():
    found = closed(*read("integral(x^2 x^(-a - 1), x, 1, oo)"))
    (a,) = found.value.free_symbols
    assert [[bool(c.xreplace({a: value})) for c in found.conditions] for value in (2, 3)] == [[False], [True]]


def test_a_step_function_is_integrated_step_by_step():
    found = closed(*read("integral(floor(x) b exp(-b x), x, 0, oo)"))
    assert float(at_point(found.value)) == pytest.approx(1 / mpmath.expm1(3.25))


def test_terms_before_a_binomial_coefficient_starts_are_zero():
    found = closed(*read("sum(binomial(x, m) (1 - p)^(x - m) a^x/x!, x, 0, oo)"))
    assert float(at_point(found.value)) == pytest.approx(2.5**7 * mpmath.exp(0.7 * 2.5) / mpmath.factorial(7))
