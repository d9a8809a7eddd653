"""Proving an objective concave by the rules of convex analysis. It then has one peak, and one start will do."""

from collections.abc import Callable, Collection

import sympy as sp

from derive.numeric.stable.functions import Exp, First, Log, Log1p, LogAddExp, LogGamma, LogPhi, Total

_CONVEX, _CONCAVE = 1, -1


class Curvature:
    def __init__(self, unknowns: Collection[sp.Symbol], sign: Callable[[sp.Expr], int | None]) -> None:
        self.unknowns, self.sign = unknowns, sign

    def is_concave(self, expr: sp.Expr) -> bool:
        return self._bends(expr, _CONCAVE)

    def _is_affine(self, expr: sp.Expr) -> bool:
        return self._bends(expr, _CONVEX) and self._bends(expr, _CONCAVE)

    def _bends(self, expr: sp.Expr, way: int) -> bool:
        if expr.is_Symbol or not expr.has(*self.unknowns):
            return True
        if expr.is_Add:
            return all(self._bends(term, way) for term in expr.args)
        if expr.is_Mul:
            weight, rest = expr.as_independent(*self.unknowns, as_Add=False)
            return not rest.is_Mul and (self._is_affine(rest) or self._bends_weighted(rest, way, self.sign(weight)))
        if isinstance(expr, (Total, First)):
            return self._bends(expr.args[1], way)
        if isinstance(expr, (Log, Log1p, LogPhi)) and way == _CONCAVE:
            return self._bends(expr.args[0], _CONCAVE)
        if isinstance(expr, (Log, Log1p)):
            return self._is_log_convex(expr.args[0])
        if isinstance(expr, (Exp, LogAddExp)):
            return way == _CONVEX and all(self._bends(arg, _CONVEX) for arg in expr.args)
        is_bowl = isinstance(expr, LogGamma) or (expr.is_Pow and expr.exp == 2)
        return is_bowl and way == _CONVEX and self._is_affine(expr.args[0])

    def _bends_weighted(self, expr: sp.Expr, way: int, sign: int | None) -> bool:
        return sign is not None and self._bends(expr, way * sign)

    def _is_log_convex(self, expr: sp.Expr) -> bool:
        if not expr.has(*self.unknowns):
            return self.sign(expr) == 1
        if isinstance(expr, Exp):
            return self._bends(expr.args[0], _CONVEX)
        parts = expr.args[1:] if isinstance(expr, Total) else expr.args if expr.is_Add or expr.is_Mul else ()
        return bool(parts) and all(map(self._is_log_convex, parts))
