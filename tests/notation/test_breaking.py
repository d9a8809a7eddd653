import re

import pytest
from support.typesetting import overfull

from derive.notation.breaking import broken
from derive.notation.conventions import Style, conventional
from derive.notation.latex import latex
from derive.notation.parser import parse

LONG = " - ".join(f"{k} * alpha_{k} * (x - mu_{k})^2" for k in range(2, 14))
PRODUCT = " * ".join(f"Gamma(a_{k} + n)" for k in range(14))
FORMULAS = [
    LONG,
    PRODUCT,
    f"({LONG}) / ({PRODUCT})",
    f"2 * exp(-(({LONG}) / 2)) * log({LONG})",
    f"sqrt({LONG})^3",
    f"integral(({LONG}) * sum({PRODUCT}, k, 1, n), x, 0, 1)",
    f"Beta({LONG}, {PRODUCT})",
    f"cases(0 < {LONG}: {PRODUCT}, otherwise: 0)",
    f"[{', '.join(['123.25'] * 60)}]",
]


def rows(formula, room):
    return broken(conventional(parse(formula), Style()), room)


def test_a_short_formula_stays_whole():
    assert rows("(a + b)/c", 20) == [r"\frac{a + b}{c}"]


def test_a_row_begins_with_its_sign():
    assert rows("a^2 + b^2 - c * (d + e)", 7) == ["a^2 + b^2", "- c(d + e)"]


def test_an_opened_fraction_keeps_its_meaning():
    joined = " ".join(rows("(a + b + c + d + e) / (f * g) * h", 8))
    assert joined.replace(r"\times ", "") == r"\Bigl(\Bigl(a + b + c + d + e\Bigr) \Big/ (f g)\Bigr)\,h"


@pytest.mark.parametrize("formula", FORMULAS, ids=range(len(FORMULAS)))
def test_breaking_loses_no_symbol(formula):
    def symbols(source):
        return re.findall(r"\\(?:alpha|mu|Gamma)|_\{?\d+|[-+]", source)

    assert sorted(symbols(" ".join(rows(formula, 25)))) == sorted(symbols(latex(parse(formula))))


def test_tex_finds_every_row_within_its_room(tmp_path):
    boxes = (rf"\hbox to 25em{{$\displaystyle {{}}{row}$\hfil}}" for formula in FORMULAS for row in rows(formula, 25))
    source = r"\documentclass[11pt]{article}\usepackage{amsmath}\begin{document}" + "\n".join(boxes) + r"\end{document}"
    assert overfull(source, tmp_path) == []
