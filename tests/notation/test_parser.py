import contextlib
import random

import pytest

from derive import InputError
from derive.notation.parser import parse, parse_statement
from derive.notation.text import show


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("2 theta", "2*theta"),
        ("theta(1 - theta)", "theta*(1 - theta)"),
        ("-x^2", "-(x^2)"),
        ("2^-x^2", "2^(-(x^2))"),
        ("a ** b ** c", "a^(b^c)"),
        ("x! / 2", "factorial(x)/2"),
        ("x != 2", "x != 2"),
        ("0 < p <= 1/2", "0 < p and p <= 1/2"),
        ("P(a = 1, b = 2 | c = 3, data)", "P(a = 1 and b = 2 | c = 3 and data)"),
        ("2πσ²", "2*pi*sigma^2"),
        ("μ₀ − θ ≤ ∞", "mu_0 - theta <= oo"),
        ("λe^(−λx)", "lambda*e^(-(lambda*x))"),
        ("x⁻¹", "x^(-1)"),
        ("ln (x)", "log(x)"),
        ("1e-3", "0.001"),
        ("X'X", "X' * X"),
        ("B(1 - x)", "B*(1 - x)"),
    ],
)
def test_spellings_mean_the_same(typed, meant):
    assert parse(typed) == parse(meant)


@pytest.mark.parametrize(
    "text",
    [
        "a - (b - c)",
        "a/(b*c)",
        "(a^b)^c",
        "(-a)^2",
        "-(a + b)",
        "cases(x < 1: a, otherwise: b)",
        "quantile(theta, 0.25 | data)",
        "not (a = 1 or b = 2) and c > 3",
        "Gamma(a, rate=b)",
        "inv(X'*X)*alpha[k]",
    ],
)
def test_printing_gives_back_the_text(text):
    assert show(parse(text)) == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1/2 x", "two ways"),
        ("lgo(x)", "Did you mean `log`"),
        ("exp(x", "never closed"),
        ("x +", "ends too early"),
        ("|x|", "abs"),
        ("0,5", "decimal takes a point"),
        ("\\theta", "no backslash"),
        ("log(x, 2)", "takes 1 argument"),
        ("x 2", "no sign between"),
        ("[1,000]", "thousands"),
        ("__import__('os')", "cannot stand here"),
        ("1e999999", "digits"),
        ("9^9^9^9", "exponent may have"),
        ("9!!!!", "factorial"),
        ("(" * 5000 + "x" + ")" * 5000, "nest"),
        ("(" * 10_000 + "x" + ")" * 10_000, "at most"),
        ("x" + "^x" * 3000, "nest"),
        ("-" * 5000 + "x", "nest"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes_name_their_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse(text)


def test_a_mistake_is_pointed_at():
    with pytest.raises(InputError) as raised:
        parse("a + * b")
    assert str(raised.value).splitlines()[-2:] == ["    a + * b", "        ^"]


def test_random_text_is_refused_or_survives_printing():
    chance = random.Random(0)
    pieces = [*"xy12+-*/^()[],:|=<!'~ .θ²", "exp(", "P(", "sum(", "cases(", " and ", " not ", "Beta(", "1..n", "B("]
    read = 0
    for _ in range(6000):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 7)))
        with contextlib.suppress(InputError):
            parse_statement(text)
        try:
            tree = parse(text)
        except InputError:
            continue
        read += 1
        assert show(parse(show(tree))) == show(tree), text
    assert read > 100
