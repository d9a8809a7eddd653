"""Every case renders in every format. This solves them all again and compiles each, so it runs only with CI=true."""

import nbformat
import pytest
from support.cases import CASES, load
from support.typesetting import overfull, slow

import derive

pytestmark = [
    slow,
    pytest.mark.filterwarnings("error::derive.documents.wording.WordingWarning"),
]


@pytest.mark.parametrize("path", sorted(CASES.glob("problems/*/*.toml")), ids=lambda p: f"{p.parent.name}/{p.stem}")
def test_a_case_renders_and_its_latex_fits_the_page(path, tmp_path):
    solution = derive.solve(path, list(load(path)["expect"]))
    for format in ("text", "json", "md"):
        assert all(solution.render(format, detail=detail) for detail in ("result", "key", "all"))
    assert "<mi>\\" not in solution.render("html", figures=False)
    nbformat.validate(nbformat.reads(solution.render("ipynb", figures=False), 4))
    solution.write(source := tmp_path / "solution.tex")
    assert overfull(source.read_text(encoding="utf-8"), tmp_path) == []
