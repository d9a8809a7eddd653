"""Each figure's curves are held against SciPy's distributions."""

import numpy as np
import pytest
from scipy import stats

from derive.api import load_problem
from derive.documents.figures.choose import figures
from derive.documents.figures.draw import draw
from derive.documents.style import style_of
from derive.documents.wording import Wording
from derive.errors import InputError

COIN = "theta ~ Beta(2, 3); x ~ Bernoulli(theta)"


def figure(name, model, given=None, ask=()):
    problem = load_problem(model, ask, given)
    return figures(problem, (), Wording(style_of(problem.model)), [name])[0]


def follows(curve, function):
    return curve.ys == pytest.approx(function(np.array(curve.xs)), rel=1e-7, abs=1e-12)


def test_the_log_likelihood_is_found_far_from_the_origin():
    sample = np.array([5000.01, 5000.03, 5000.02])
    shown = figure("loglik", "x ~ Normal(mu, sigma^2)", {"x": sample})
    (curve,), (mark,) = shown.curves, shown.marks
    assert mark.x == pytest.approx(5000.02)
    assert 4999.9 < curve.xs[0] < mark.x < curve.xs[-1] < 5000.1
    assert curve.ys[120] == pytest.approx(stats.norm(curve.xs[120], sample.std()).logpdf(sample).sum())


def test_prior_and_posterior():
    posterior, prior, likelihood = figure("posterior", COIN, {"n": 10, "sum(x)": 7}).curves
    assert follows(posterior, stats.beta(9, 6).pdf)
    assert follows(prior, stats.beta(2, 3).pdf)
    assert likelihood.ys == pytest.approx(stats.beta(8, 4).pdf(likelihood.xs), rel=1e-3)


def test_the_posterior_after_each_observation():
    last, first, _ = figure("updates", COIN, {"x": [1, 0]}).curves
    assert follows(first, stats.beta(3, 3).pdf)
    assert follows(last, stats.beta(3, 4).pdf)


def test_the_predictive_beside_the_plug_in():
    bayesian, plug_in = figure("predictive", "r ~ Gamma(2, rate=1); x ~ Poisson(r)", {"x": [3, 5]}).curves
    assert follows(bayesian, stats.nbinom(10, 3 / 4).pmf)
    assert follows(plug_in, stats.poisson(4).pmf)


def test_estimates_against_the_size():
    mle, _, mean = figure("estimates", COIN, {"x": [1, 0, 0, 1]}).curves
    assert mle.ys[1:] == pytest.approx([1 / 2, 1 / 3, 1 / 2])
    assert mean.ys == pytest.approx([3 / 6, 3 / 7, 3 / 8, 4 / 9])


def test_the_bound_lies_above_the_exact_tail():
    bound, exact = figure("hoeffding", "x ~ Bernoulli(theta)", ask=["hoeffding(0.1, 0.05)"]).curves
    assert follows(bound, lambda n: 2 * np.exp(-0.02 * n))
    assert exact.ys[exact.xs.index(10)] == pytest.approx(1 - stats.binom(10, 0.5).pmf(5))
    assert all(tail <= 2 * np.exp(-0.02 * n) for n, tail in zip(exact.xs, exact.ys, strict=True))


def test_the_shaded_area_is_the_bayes_error():
    shown = figure("classes", "two-class-bayes-error")
    assert np.trapezoid(shown.curves[-1].ys, shown.curves[-1].xs) == pytest.approx(stats.norm.cdf(-1), rel=1e-3)
    assert [mark.x for mark in shown.marks] == [1]


def test_a_pdf_figure_is_vector_graphics_and_the_same_each_time():
    shown, wording = figure("loglik", "x ~ Poisson(r)", {"x": [3, 5]}), Wording(style_of(load_problem(COIN).model))
    image = draw(shown, "pdf", wording)
    assert b"/Subtype /Image" not in image
    assert image == draw(shown, "pdf", wording)


def test_a_figure_that_lacks_numbers_says_so():
    with pytest.raises(InputError, match="needs numbers"):
        figure("loglik", "x ~ Poisson(r)")


def test_a_likelihood_that_plunges_is_not_followed_down():
    shown = figure("loglik", "y[i] ~ Poisson(exp(b * t[i]))", {"y": [1, 3, 8], "t": [0, 1, 2]})
    assert 0 < shown.curves[0].xs[0] < shown.marks[0].x < shown.curves[0].xs[-1] < 2
