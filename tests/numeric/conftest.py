from functools import cache

import numpy as np
import pytest

import derive


@cache
def _function(model, *questions):
    return derive.Model(model).function(*questions)


@pytest.fixture
def function():
    """`function(model, *questions)`, derived once for all the tests."""
    return _function


@pytest.fixture
def gaussian():
    return _function("x ~ Normal(mu, var=v)", "mle(mu)", "mle(v)")


@pytest.fixture
def gamma():
    return _function("x ~ Gamma(a, rate=b)", "mle(a)", "mle(b)")


@pytest.fixture
def generator():
    return np.random.default_rng(0)
