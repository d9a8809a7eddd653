import pytest

from derive.errors import InputError
from derive.model.shapes import shapes_of
from derive.model.statements import read_model
from derive.notation.parser import parse
from derive.notation.text import show

GAUSSIAN = "x ~ MvNormal(mu, cov=Sigma)"


def axes(shape):
    return " ".join(show(axis) for axis in shape if axis is not None)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (GAUSSIAN, {"x": "d", "mu": "d", "Sigma": "d d"}),
        ("y ~ MvNormal(X*w, cov=sigma^2*I)", {"y": "N", "X": "N d", "w": "d", "X_new": "N_new d", "sigma": ""}),
        ("mu ~ MvNormal(m, cov=Sigma/kappa); x ~ MvNormal(c*mu, precision=tau*L)", {"m": "d", "L": "d d", "c": ""}),
        ("theta ~ Dirichlet(alpha); x ~ Categorical(theta)", {"theta": "K", "alpha": "K", "x": ""}),
        ("y[i] ~ Normal(w'*t[i], sigma^2)", {"w": "d", "t": "d", "t_new": "d", "y": ""}),
    ],
)
def test_shapes_follow_from_the_places_of_names(model, expected):
    shapes = shapes_of(read_model(model))
    assert {name: axes(shapes.of(parse(name))) for name in expected} == expected


def test_a_question_brings_its_own_names():
    shapes = shapes_of(read_model(GAUSSIAN)).including([parse("A*x + b")])
    assert (axes(shapes.arrays["A"]), axes(shapes.arrays["b"])) == ("N d", "N")


def test_a_number_in_the_middle_of_a_form_stays_a_number():
    shapes = shapes_of(read_model("x ~ MvNormal(mu, cov=Sigma/kappa)"))
    assert axes(shapes.of(parse("mu'*(n + kappa)*inv(Sigma)*mu"))) == ""


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"mu": [0, 0, 0], "Sigma": [[1, 0], [0, 1]]}, "shapes do not fit"),
        ({"x": [1, 2]}, "one row a draw"),
        ({"mu": [[1, 2], [3, 4]]}, "a matrix, where a vector is needed"),
        ({"mu": [1, 2], "d": 3}, "`d` is given otherwise"),
    ],
)
def test_given_arrays_must_fit(given, message):
    with pytest.raises(InputError, match=message):
        shapes_of(read_model(GAUSSIAN, given))
