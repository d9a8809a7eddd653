import pytest

from derive.algebra.facts import Facts
from derive.model.statements import read_model
from derive.notation.parser import parse

COIN, LIFETIMES = "p ~ Beta(a, b); x ~ Bernoulli(p)", "x ~ Truncated(Exponential(r), c, oo); c > 0"


@pytest.mark.parametrize(
    ("model", "event", "truth"),
    [
        (COIN, "b + n - sum(x) > 0", True),
        (COIN, "n - sum(x) > 0", None),
        (COIN, "a + sum(x) - 1 > 0", None),
        (COIN, "p^2 - p <= 0", True),
        (COIN, "p^2 - p < 0", None),
        (COIN, "mean(x) > 1", False),
        (COIN, "1 - (1 - p)^n >= 0", True),
        (LIFETIMES, "sum(x) - n*c >= 0", True),
        (LIFETIMES, "mean(x) >= min(x)", True),
        (LIFETIMES, "1 - exp(-r*c) > 0", True),
        (LIFETIMES, "r - c > 0", None),
        ("x ~ Beta(a, b)", "sum(log(x)) <= 0", True),
        ("x ~ Uniform(a, b)", "(b - a)^3 > 0", True),
        ("x ~ Normal(mu, sigma^2)", "mu^2 + sigma > 0", True),
        ("x ~ Normal(mu, sigma^2)", "sum(x) > 0", None),
    ],
)
def test_only_what_follows_is_proved(model, event, truth):
    facts = Facts(read_model(model))
    assert facts.holds(facts.expr(parse(event))) is truth


def test_an_assumption_is_used_and_stays_with_its_copy():
    facts = Facts(read_model(COIN))
    assumed, event = (facts.expr(parse(text)) for text in ("n > 2", "n^2 - 3*n + 2 > 0"))
    assert facts.assuming(assumed).holds(event) is True
    assert facts.holds(event) is None
