import mpmath
import pytest
from scipy import special

from derive.notation.special import NUMERIC


@pytest.mark.parametrize(("z", "a", "b"), [(0.1, 373, 2728), (0.3, 30000.5, 70000.5), (0.61, 600, 400), (0.5, 2, 600)])
def test_incomplete_beta_at_large_shapes(z, a, b):
    assert float(NUMERIC["BetaI"](mpmath.mp)(z, a, b)) == pytest.approx(special.betainc(a, b, z), rel=1e-10)


@pytest.mark.parametrize(("a", "z"), [(1e4, 1.01e4), (1e7 + 0.5, 1e7), (600, 300), (0, 2)])
def test_incomplete_gamma_at_large_shapes(a, z):
    assert float(NUMERIC["GammaP"](mpmath.mp)(a, z)) == pytest.approx(special.gammainc(a, z), rel=1e-9, abs=0)


def test_normal_quantile_far_out():
    assert float(NUMERIC["PhiInv"](mpmath.mp)(mpmath.mpf(1e-40))) == pytest.approx(special.ndtri(1e-40))
