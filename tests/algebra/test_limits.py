import subprocess
import sys
import time

import pytest
import sympy as sp

from derive.algebra.facts import Facts
from derive.algebra.limits import limit
from derive.algebra.worker import limited
from derive.errors import NoAnswerError, UnsolvedError
from derive.model.statements import read_model
from derive.notation.parser import parse

FACTS = Facts(read_model("y ~ Bernoulli(p); 0 < p < 1; a > 0; b > 0"))


def read(text):
    return FACTS.expr(parse(text))


@pytest.mark.parametrize(
    ("text", "target", "value"),
    [
        ("(a + t p)/(a + b + t)", "oo", "p"),
        ("t (t/(t - 1) - 1)", "oo", "1"),
        ("(1 - a/t)^t", "oo", "exp(-a)"),
        ("t^3 p^t", "oo", "0"),
        ("t^2/log(t)", "oo", "oo"),
        ("(1 - exp(-a t))/t", "0", "a"),
        ("Gamma(t + 1/2)/(sqrt(t) Gamma(t))", "oo", "1"),
        ("binomial(t, 2) (a/t)^2 (1 - a/t)^(t - 2)", "oo", "a^2 exp(-a)/2"),
        ("t exp(t^2/2) Phi(-t)", "oo", "1/sqrt(2 pi)"),
        ("t tan(pi/2 - t)", "0", "1"),
        ("(b + t)^(a t)/(b + t + 1)^(a t + 2) * Gamma(a t + 2)/Gamma(a t)", "oo", "a^2 exp(-a)"),
        ("max(a, t)/t", "oo", "1"),
    ],
)
def test_limits(text, target, value):
    assert sp.simplify(limit(read(text), read("t"), read(target), FACTS)) == read(value)


def test_a_jump_has_no_limit():
    with pytest.raises(NoAnswerError):
        limit(read("abs(t)/t"), read("t"), sp.S.Zero, FACTS)


def test_the_worker_is_stopped_past_its_limit_and_starts_again():
    with pytest.raises(UnsolvedError, match="no answer within"):
        limited(time.sleep, 600, seconds=0.2)
    with pytest.raises(UnsolvedError, match="ValueError"):
        limited(int, "text", seconds=60)
    assert limited(sp.limit, read("sin(t)/t"), read("t"), 0, seconds=60) == 1


def test_the_worker_does_not_run_an_unguarded_script_again(tmp_path):
    script = tmp_path / "unguarded.py"
    script.write_text("from derive.algebra.worker import limited\nprint(limited(abs, -3, seconds=60))\n")
    assert subprocess.run([sys.executable, script], capture_output=True, text=True, check=True).stdout == "3\n"
