import pytest
import sympy as sp

from derive.notation.from_sympy import written
from derive.notation.text import show

a, b, mu, theta, x = sp.symbols("a b mu theta x")
n = sp.Symbol("n", integer=True)
variance = sp.Symbol("sigma^2", positive=True)
total, squares = sp.Symbol("sum(x)"), sp.Symbol("sum((x - mu)^2)")


@pytest.mark.parametrize(
    ("expr", "text"),
    [
        (x - mu, "x - mu"),
        (1 - theta, "1 - theta"),
        (1 + n, "n + 1"),
        (a + total - 1, "a + sum(x) - 1"),
        ((n - total) * sp.log(1 - theta) + total * sp.log(theta), "sum(x)*log(theta) + (n - sum(x))*log(1 - theta)"),
        (-(n * theta - a) / b, "(a - n*theta)/b"),
        (squares / n, "1/n*sum((x - mu)^2)"),
        (total / n, "sum(x)/n"),
        (1 / sp.sqrt(2 * sp.pi * variance), "1/sqrt(2*pi*sigma^2)"),
        (1 / sp.sqrt(2 * sp.pi * (variance + 1)), "1/sqrt(2*pi*(sigma^2 + 1))"),
        (sp.sqrt(2 * variance / sp.pi), "sqrt(2*sigma^2/pi)"),
        (sp.sqrt(2 * sp.pi) * a / 2, "sqrt(pi/2)*a"),
        (theta**x * sp.exp(-theta) / sp.factorial(x), "theta^x*exp(-theta)/factorial(x)"),
        (sp.exp(a) / (sp.exp(a) - 1), "exp(a)/(exp(a) - 1)"),
        (-(a - 1) / (2 - a - b) * n, "n*(a - 1)/(a + b - 2)"),
        (x / sp.sqrt(variance), "x/sigma"),
        (2 ** (-n / 2) * sp.pi ** (-n / 2) * variance ** (-n / 2), "1/(2*pi*sigma^2)^(n/2)"),
    ],
)
def test_terms_stand_in_their_natural_order(expr, text):
    assert show(written(expr, [theta])) == text


def test_numbers_follow_the_problem():
    expr = sp.Rational(7, 10) * a ** sp.Rational(3, 2) + b / 2 + sp.Rational(3, 125)
    assert show(written(expr, decimals=True)) == "0.7*a^(3/2) + b/2 + 0.024"
    assert show(written(expr, decimals=False)) == "7*a^(3/2)/10 + b/2 + 3/125"
