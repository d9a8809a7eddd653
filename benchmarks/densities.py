"""Workloads that evaluate a formula at each element."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import linalg, stats
from scipy.special import gammaln
from workload import Workload

LOG_PDF, LOG_PREDICTIVE = ["log(pdf(x))"], ["log(predictive(x))"]
HALF_LOG_TAU = math.log(math.tau) / 2


def beta_binomial(x_new: Any, m: int, a: float, b: float, n: int, s: int) -> Any:
    a, b = a + s, b + n * m - s
    fixed = gammaln(m + 1.0) + gammaln(a + b) - gammaln(a) - gammaln(b) - gammaln(a + b + m)
    return fixed + gammaln(x_new + a) - gammaln(x_new + 1.0) + gammaln(b + m - x_new) - gammaln(m + 1.0 - x_new)


def student(x_new: Any, a: float, b: float, n: int, s: float) -> Any:
    shape, spread = a + n / 2, 2 * b + s
    fixed = gammaln(shape + 0.5) - gammaln(shape) - math.log(math.pi * spread) / 2
    return fixed - (shape + 0.5) * np.log1p(x_new**2 / spread)


def multivariate_normal(x: Any, mu: Any, C: Any) -> Any:
    root = np.linalg.cholesky(C)
    white = (x - mu) @ linalg.lapack.dtrtri(root, lower=True)[0].T
    return -0.5 * np.einsum("ij,ij->i", white, white) - (np.log(root.diagonal()).sum() + len(mu) * HALF_LOG_TAU)


def of_size(size: str, count: int | None) -> Iterator[Workload]:
    yield Workload(
        f"Gaussian log density, {size}",
        "x ~ Normal(mu, sd=s)",
        LOG_PDF,
        lambda r: {"x": r.normal(1, 2, count), "mu": 1.0, "s": 2.0},
        lambda x, mu, s: (x - mu) ** 2 * (-0.5 / s**2) - (math.log(s) + HALF_LOG_TAU),
        lambda x, mu, s: stats.norm.logpdf(x, mu, s),
        formula="-(x - mu)^2/(2*s^2) - log(s) - log(2*pi)/2",
    )
    yield Workload(
        f"Gamma log density, {size}",
        "x ~ Gamma(a, rate=b)",
        LOG_PDF,
        lambda r: {"x": r.gamma(3.5, 2, count), "a": 3.5, "b": 0.5},
        lambda x, a, b: np.log(x) * (a - 1) - x * b + (a * math.log(b) - math.lgamma(a)),
        lambda x, a, b: stats.gamma.logpdf(x, a, scale=1 / b),
        formula="(a - 1)*log(x) - b*x + a*log(b) - loggamma(a)",
    )
    for name, rates in (("", lambda r: 20.5), (", a rate each", lambda r: r.uniform(5, 40, count)))[: 1 + bool(count)]:
        yield Workload(
            f"Poisson log mass{name}, {size}",
            "x ~ Poisson(rate)",
            LOG_PDF,
            lambda r, rates=rates: {"rate": (rate := rates(r)), "x": r.poisson(rate, count)},
            lambda x, rate: x * np.log(rate) - gammaln(x + 1.0) - rate,
            lambda x, rate: stats.poisson.logpmf(x, rate),
            formula="x*log(rate) - rate - loggamma(x + 1)",
        )
    yield Workload(
        f"Beta-binomial log predictive, {size}",
        "p ~ Beta(a, b); x ~ Binomial(m, p)",
        LOG_PREDICTIVE,
        lambda r: {
            "x_new": r.binomial(60, 0.4, count),
            "m": 60,
            "a": 2.5,
            "b": 4.0,
            "statistics": {"n": 9, "sum(x)": 220},
        },
        beta_binomial,
        lambda x_new, m, a, b, n, s: stats.betabinom.logpmf(x_new, m, a + s, b + n * m - s),
    )
    yield Workload(
        f"Student t log predictive, {size}",
        "v ~ InvGamma(a, scale=b); x ~ Normal(0, var=v)",
        LOG_PREDICTIVE,
        lambda r: {"x_new": r.normal(0, 2, count), "a": 2.5, "b": 4.0, "statistics": {"n": 9, "sum(x^2)": 41.5}},
        student,
        lambda x_new, a, b, n, s: stats.t.logpdf(x_new, 2 * a + n, scale=np.sqrt((2 * b + s) / (2 * a + n))),
    )
    yield Workload(
        f"Weibull distribution function, {size}",
        "x ~ Weibull(shape=k, scale=c)",
        ["cdf(x)"],
        lambda r: {"x": 3 * r.weibull(1.7, count), "k": 1.7, "c": 3.0},
        lambda x, k, c: -np.expm1(-((x / c) ** k)),
        lambda x, k, c: stats.weibull_min.cdf(x, k, scale=c),
    )
    yield Workload(
        f"Typed Lindley density, {size}",
        "x ~ density(t^2/(1 + t) * (1 + x) * exp(-t*x), x >= 0); t > 0",
        ["pdf(x)"],
        lambda r: {"x": r.gamma(2, 1, count), "t": 0.8},
        lambda x, t: (1 + x) * np.exp(x * -t) * (t**2 / (1 + t)),
    )


def densities() -> Iterator[Workload]:
    yield from (*of_size("scalar", None), *of_size("1e3", 1000), *of_size("1e6", 10**6))
    yield Workload(
        "Rule of succession, scalar",
        "p ~ Uniform(0, 1); x ~ Bernoulli(p)",
        ["P(x_new = 1 | data)"],
        lambda r: {"statistics": {"n": 1826213, "sum(x)": 1826213}},
        lambda n, s: (s + 1) / (n + 2),
        lambda n, s: stats.beta.mean(s + 1, n - s + 1),
        formula="(s + 1)/(n + 2)",
    )
    yield Workload(
        "Multivariate Gaussian log density, 20000 x 50",
        "x ~ MvNormal(mu, cov=C)",
        LOG_PDF,
        lambda r: {"x": r.normal(size=(20000, 50)), "mu": r.random(50), "C": np.cov(r.normal(size=(50, 200)))},
        multivariate_normal,
        lambda x, mu, C: stats.multivariate_normal.logpdf(x, mu, C),
    )
