"""Random pairs of prior and likelihood, against SciPy's densities and SciPy's quadrature."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import stats
from scipy.integrate import quad
from support.formula import evaluate

import derive

# Each takes two positive numbers, and gives the notation and SciPy's distribution.
PRIORS = {
    "unit": [
        lambda a, b: (f"Beta({a}, {b})", stats.beta(a, b)),
        lambda a, b: ("Uniform(0.1, 0.8)", stats.uniform(0.1, 0.7)),
        lambda a, b: ("density(cases(t < 1/2: t, otherwise: 1 - t), 0 < t < 1)", stats.triang(0.5)),
    ],
    "positive": [
        lambda a, b: (f"Gamma({a}, rate={b})", stats.gamma(a, scale=1 / b)),
        lambda a, b: (f"InvGamma({a + 2}, scale={b})", stats.invgamma(a + 2, scale=b)),
        lambda a, b: (f"LogNormal(0, sd=1/{a})", stats.lognorm(1 / a)),
        lambda a, b: (f"Pareto(shape={a + 2}, min=1/2)", stats.pareto(a + 2, scale=0.5)),
    ],
    "real": [
        lambda a, b: (f"Normal({a}, sd={b})", stats.norm(a, b)),
        lambda a, b: (f"Laplace(1/2, scale={b})", stats.laplace(0.5, b)),
        lambda a, b: (f"Truncated(Normal(0, sd={b}), -1, 2)", stats.truncnorm(-1 / b, 2 / b, scale=b)),
    ],
}
# The range of the unknown `t`, the notation, SciPy's family, and its arguments.
LIKELIHOODS = [
    ("unit", "Binomial(4, t)", stats.binom, lambda t: (4, t)),
    ("unit", "Geometric(t, start=1)", stats.geom, lambda t: (t,)),
    ("unit", "NegBinomial(2, t)", stats.nbinom, lambda t: (2, t)),
    ("positive", "Poisson(t)", stats.poisson, lambda t: (t,)),
    ("positive", "Gamma(2, rate=t)", stats.gamma, lambda t: (2, 0, 1 / t)),
    ("positive", "Normal(1, var=t)", stats.norm, lambda t: (1, t**0.5)),
    ("positive", "Uniform(0, t)", stats.uniform, lambda t: (0, t)),
    ("real", "Normal(t, var=4)", stats.norm, lambda t: (t, 2)),
    ("real", "Cauchy(t, scale=1)", stats.cauchy, lambda t: (t,)),
]


@pytest.mark.parametrize("seed", range(len(LIKELIHOODS)))
def test_a_random_model_agrees_with_quadrature(seed):
    chance = np.random.default_rng(seed)
    kind, written, family, arguments = LIKELIHOODS[seed]
    prior_written, prior = chance.choice(PRIORS[kind])(*(chance.integers(3, 9, 2) / 2).tolist())
    truth = round(float(prior.ppf(chance.uniform(0.3, 0.7))), 2)
    *data, new = np.round(family.rvs(*arguments(truth), size=6, random_state=chance), 2).tolist()
    density = family.pmf if hasattr(family, "pmf") else family.pdf

    def joint(t):
        return prior.pdf(t) * np.prod(density(data, *arguments(t)))

    def total(term):
        low, high = prior.support()
        ends = [low, *sorted({end for end in (0.5, max(data), new) if low < end < high}), high]
        return sum(quad(lambda t: term(t) * joint(t), *pair, epsabs=0, epsrel=1e-10)[0] for pair in pairwise(ends))

    evidence, model = total(lambda t: 1), derive.Model(f"t ~ {prior_written}; x ~ {written}", given={"x": data})
    posterior = model.ask("posterior(t)").formula
    assert evaluate(posterior, {"t": truth, "x": data}) == pytest.approx(joint(truth) / evidence, rel=1e-8)
    assert model.ask("E(t | data)").value == pytest.approx(total(lambda t: t) / evidence, rel=1e-8)
    predictive = derive.Model(f"t ~ {prior_written}; x ~ {written}", given={"x": data, "x_new": new}).ask(
        "predictive(x)"
    )
    assert predictive.value == pytest.approx(total(lambda t: density(new, *arguments(t))) / evidence, rel=1e-8)
