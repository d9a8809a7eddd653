"""Each rule is pinned by its text, and then held against the verifier's random matrices."""

import pytest

from derive.algebra.facts import Facts
from derive.algebra.matrices.gradients import gradient
from derive.algebra.matrices.reading import Algebra
from derive.algebra.matrices.totals import centred
from derive.model.shapes import shapes_of
from derive.model.statements import read_model
from derive.notation.parser import parse
from derive.notation.text import show
from derive.notation.tree import op
from derive.steps import Claim
from derive.verify.judge import Judge

MODEL = read_model("w ~ MvNormal(m, cov=S); x ~ MvNormal(X*w, cov=V)")


@pytest.fixture
def algebra():
    return Algebra(shapes_of(MODEL), Facts(MODEL).symbol, {})


def holds(left, right):
    return Judge(MODEL).judge(Claim(left, "=", right)).holds


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("(X*S)'", "S*X'"),
        ("inv(2*S)*S", "1/2*I"),
        ("inv(X'*inv(V)*X)*X'*inv(V)*X*w", "w"),
        ("trace(I - X*inv(X'*X)*X')", "N - d"),
        ("trace(S*w*w')", "w'*S*w"),
        ("w'*S*m - m'*S*w", "0"),
        ("det(c*S)/det(S)", "c^d"),
        ("(m - w)*(w - m)' + (w - m)*(w - m)'", "0"),
        ("(S*w + m)[2] - m[2]", "(S*w)[2]"),
        ("sum(X'*x)", "n*X'*mean(x)"),
    ],
)
def test_simplification(algebra, formula, expected):
    simplified = algebra.simplified(parse(formula))
    assert show(simplified) == expected
    assert holds(parse(formula), simplified)


def test_the_trace_trick_frees_a_matrix_from_a_sum(algebra):
    assert show(algebra.opened("V").simplified(parse("sum(x'*inv(V)*x)"))) == "trace(inv(V)*sum(x*x'))"


def test_a_sum_of_squares_is_split_at_the_mean():
    total = parse("sum((x - X*w)*(x - X*w)')")
    assert "x - mean(x)" in show(split := centred(total, MODEL))
    assert holds(total, split)


@pytest.mark.parametrize(
    ("formula", "variable"),
    [
        ("m'*w", "w"),
        ("sum((x - X*w)'*inv(V)*(x - X*w))", "w"),
        ("log(w'*S*w)*w[1]", "w"),
        ("log(det(S))", "S"),
        ("trace(inv(S)*X'*X) + det(S)", "S"),
        ("m'*S*w", "S"),
    ],
)
def test_gradients_agree_with_differences(algebra, formula, variable):
    slope = algebra.tree(gradient(algebra, parse(formula), parse(variable)))
    assert holds(op("diff", parse(formula), parse(variable)), slope)
