"""The notation's special functions that SymPy lacks. `mpmath` and `evalf` can evaluate them."""

from typing import Any

import mpmath
import sympy as sp


class _Special(sp.Function):  # type: ignore[misc]
    def _eval_mpmath(self) -> tuple[Any, tuple[sp.Expr, ...]]:
        return NUMERIC[type(self).__name__](mpmath.mp), self.args

    def _eval_is_real(self) -> bool:
        return True


class Phi(_Special):
    """The standard normal distribution function."""

    is_positive = True

    @classmethod
    def eval(cls, z: sp.Expr) -> sp.Expr | None:
        return {sp.S.Zero: sp.S.Half, sp.oo: sp.S.One, -sp.oo: sp.S.Zero}.get(z)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sp.exp(-(self.args[0] ** 2) / 2) / sp.sqrt(2 * sp.pi)


class PhiInv(_Special):
    """The standard normal quantile."""

    @classmethod
    def eval(cls, p: sp.Expr) -> sp.Expr | None:
        return sp.S.Zero if p == sp.S.Half else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sp.sqrt(2 * sp.pi) * sp.exp(self**2 / 2)


class GammaP(_Special):
    """The regularised lower incomplete gamma function."""

    is_nonnegative = True

    @classmethod
    def eval(cls, a: sp.Expr, z: sp.Expr) -> sp.Expr | None:
        return 1 - sp.exp(-z) if a == 1 else {sp.S.Zero: sp.S.Zero, sp.oo: sp.S.One}.get(z)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        a, z = self.args
        return z ** (a - 1) * sp.exp(-z) / sp.gamma(a) if argindex == 2 else super().fdiff(argindex)


class BetaI(_Special):
    """The regularised incomplete beta function."""

    is_nonnegative = True

    @classmethod
    def eval(cls, z: sp.Expr, a: sp.Expr, b: sp.Expr) -> sp.Expr | None:
        return z if z in (0, 1) else z**a if b == 1 else 1 - (1 - z) ** b if a == 1 else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        z, a, b = self.args
        return z ** (a - 1) * (1 - z) ** (b - 1) / sp.beta(a, b) if argindex == 1 else super().fdiff(argindex)


# Each takes an mpmath context, so that the verifier can use its own.
NUMERIC: dict[str, Any] = {
    "Phi": lambda mp: mp.ncdf,
    "PhiInv": lambda mp: lambda p: mp.sqrt(2) * mp.erfinv(2 * p - 1),
    "GammaP": lambda mp: lambda a, z: mp.gammainc(a, 0, z, regularized=True),
    "BetaI": lambda mp: lambda z, a, b: mp.betainc(a, b, 0, z, regularized=True),
}
