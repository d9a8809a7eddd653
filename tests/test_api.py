import numpy as np
import pytest
import sympy as sp

import derive


def test_an_answer_is_a_formula_and_a_sympy_expression():
    answer = derive.Model("theta ~ Uniform(0, 1); x ~ Bernoulli(theta)", {"n": "N", "sum(x)": "N"}).ask(
        "posterior(theta)"
    )
    theta, days = sp.symbols("theta N")
    assert answer.expr == (days + 1) * theta**days
    assert (answer.distribution, answer.support, answer.value) == ("Beta(N + 1, 1)", "0 <= theta <= 1", None)
    assert all(step.verified for step in answer.steps if step.claim and step.claim.relation != ":=")
    assert r"\theta^{N}" in answer.latex() or r"\theta^N" in answer.latex()


def test_a_parameter_named_pi_is_not_the_constant():
    assert derive.Model("x ~ Bernoulli(pi)").ask("E(x)").expr == sp.Symbol("pi")


def test_a_refusal_raises_and_keeps_the_steps_so_far():
    model = derive.Model("p ~ density(1/(p (1 - p)), 0 < p < 1); x ~ Bernoulli(p)", {"x": [1, 1]})
    with pytest.raises(derive.NoAnswerError, match="improper") as raised:
        model.ask("posterior(p)")
    assert raised.value.answer.steps


def test_a_gaussian_is_fitted_to_a_column(tmp_path):
    scores = np.random.default_rng(0).normal(1e6, 3, 5000)
    (path := tmp_path / "scores.csv").write_text(
        "id,score\n" + "".join(f"{k},{x!r}\n" for k, x in enumerate(scores.tolist()))
    )
    model = derive.Model("x ~ Normal(mu, sigma^2)", {"x": {"file": path, "column": "score"}})
    assert model.ask("mle(mu)").value == pytest.approx(scores.mean(), rel=1e-13)
    assert model.ask("mle(sigma^2)").value == pytest.approx(scores.var(), rel=1e-9)


@pytest.mark.parametrize(
    "prior", ["Beta(2, 3)", "density(cases(p < 1/2: p, otherwise: 1 - p), 0 < p < 1)", "Table(0.2: 0.5, 0.7: 0.5)"]
)
def test_updating_twice_ends_where_updating_once_does(prior):
    first = derive.Model(f"p ~ {prior}; x ~ Bernoulli(p)", {"x": [1, 0, 1]}).ask("posterior(p)")
    twice = derive.Model("x ~ Bernoulli(p)", {"x": [1, 1]}, prior=first)
    once = derive.Model(f"p ~ {prior}; x ~ Bernoulli(p)", {"x": [1, 0, 1, 1, 1]})
    assert twice.ask("E(p | data)").value == pytest.approx(once.ask("E(p | data)").value, rel=1e-12)


def test_a_posterior_in_unnamed_data_is_no_prior():
    with pytest.raises(derive.InputError, match="old sample"):
        derive.Model("x ~ Bernoulli(p)", prior=derive.Model("p ~ Beta(a, b); x ~ Bernoulli(p)").ask("posterior(p)"))


@pytest.mark.parametrize(
    ("text", "mean", "variance"),
    [
        ("x ~ Poisson(100000)", 1e5, 1e5),
        ("x ~ Beta(1/2, 1/2)", 1 / 2, 1 / 8),
        ("x ~ Censored(Uniform(0, 2), 0, 1)", 3 / 4, 5 / 48),
        ("x ~ density(3 x^2, 0 < x < 1)", 3 / 4, 3 / 80),
    ],
)
def test_draws_follow_the_model(text, mean, variance):
    draws = derive.Model(text).draw(100_000, seed=1)["x"]
    assert abs(draws.mean() - mean) < 4 * (variance / len(draws)) ** 0.5
    assert draws.var() == pytest.approx(variance, rel=0.03)


def test_draws_are_seeded_and_come_with_their_unknowns():
    model = derive.Model(
        "kind ~ Table(fair: 1/2, bent: 1/2); x ~ Bernoulli(cases(kind = fair: 1/2, otherwise: 1))", {"n": 30}
    )
    worlds = [model.draw(seed=seed) for seed in range(8)]
    assert {(world["kind"], bool(world["x"].all())) for world in worlds} == {("fair", False), ("bent", True)}
    assert (model.draw(seed=3)["x"] == worlds[3]["x"]).all()


def test_draws_from_a_joint_posterior():
    model = derive.Model("v ~ InvGamma(4, scale=3); mu ~ Normal(0, var=v); x ~ Normal(mu, var=v)", {"x": [1, 2, 4]})
    means = model.ask("posterior(mu, v)").draw(300, seed=0).mean(axis=0)
    assert means == pytest.approx([model.ask(f"E({name} | data)").value for name in ("mu", "v")], rel=0.12)
