import pytest
from support.typesetting import overfull

from derive.documents.prose import Math, with_math
from derive.documents.safe_math import _ARGUMENTS, is_safe
from derive.documents.web import mathml

ORDINARY = [
    r"\hat\theta = \frac{1}{n}\sum_{i=1}^n x_i^2",
    r"\left(\frac12\right)^{n} \text{ if } x \in \{0, 1\}",
    r"\left\{ x \mid x > 0 \right\}",
    r"f(x) = \begin{cases} 1 & x > 0 \\ 0 & \text{otherwise} \end{cases}",
    r"\sqrt[3]{x}\,\mathbb{E}[X'] \approx 5\%",
    r"\Big( a \Big)",
]


@pytest.mark.parametrize("source", ORDINARY)
def test_ordinary_mathematics_is_typeset(source):
    assert with_math(f"So ${source}$.").spans == ("So ", Math(source), ".")


@pytest.mark.parametrize(
    "source",
    [
        *(r"\input{notes.txt}", r"\csname input\endcsname", "^^5cinput", r"\text{\input{notes.txt}}", r"\def\a{b}"),
        *(r"\begin{document}", r"\href{a}{b}", "x}", "{x", "x % y", "x & y", "x^", "x^a^b", r"\frac{1}", r"\left( x"),
        *(r"a \\ b", "#1", r"\text{a} }", r"\left( { \right) }"),
    ],
)
def test_anything_else_stays_text(source):
    assert not is_safe(source)


def test_prices_are_not_mathematics():
    assert with_math(r"It costs $5 or $10, or \$2.").spans == ("It costs $5 or $10, or $2.",)


def test_all_that_is_let_through_can_be_set(tmp_path):
    commands = [rf"\sum\{name} {'{x}' * count}" for name, count in _ARGUMENTS.items()]
    formulas = [source for source in (*ORDINARY, *commands) if is_safe(source)]
    assert len(formulas) > 150
    assert [source for source in formulas if "\\" in mathml(source)] == []
    body = "\n\n".join(f"${source}$" for source in formulas)
    source = rf"\documentclass{{article}}\usepackage{{amsmath,amssymb}}\begin{{document}}{body}\end{{document}}"
    assert overfull(source, tmp_path) == []
