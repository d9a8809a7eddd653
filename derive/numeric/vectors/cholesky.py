"""A positive definite matrix, held as its Cholesky factor."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from derive.numeric.vectors.substitution import Substitution

_LOST = 1e-14  # A pivot that keeps less than this share of its diagonal entry is rounding.
_WIDEST_COMPILED = 1024  # The kernel keeps one row's work on the stack.


class NotDefiniteError(ArithmeticError):
    """The matrix is not positive definite, as far as floats can tell."""


class Cholesky:
    def __init__(self, lower: np.ndarray, basis: np.ndarray | None = None) -> None:
        self.lower, self.basis = lower, basis

    @staticmethod
    def of(matrix: np.ndarray) -> Cholesky:
        try:
            lower = np.linalg.cholesky(matrix)
        except np.linalg.LinAlgError:
            raise NotDefiniteError from None
        if not (lower.diagonal() ** 2 > _LOST * len(matrix) * matrix.diagonal()).all():
            raise NotDefiniteError
        return Cholesky(lower)

    @staticmethod
    def of_columns(design: np.ndarray) -> Cholesky:
        """That of `X'*X`, from the QR factors of `X`. Forming the product would lose twice the digits."""
        basis, upper = np.linalg.qr(design)
        if (
            upper.shape[0] < upper.shape[1]
            or not (abs(upper.diagonal()) > _LOST * 10 * np.linalg.norm(design, axis=0)).all()
        ):
            raise NotDefiniteError
        signs = np.sign(upper.diagonal())
        return Cholesky(upper.T * signs, basis * signs)

    @cached_property
    def log_determinant(self) -> float:
        return 2 * float(np.log(self.lower.diagonal()).sum())

    def solve(self, columns: np.ndarray) -> np.ndarray:
        return self.backward(self._triangular(columns, "N"))

    def backward(self, columns: np.ndarray) -> np.ndarray:
        return self._triangular(columns, "T")

    def _triangular(self, columns: np.ndarray, way: str) -> np.ndarray:
        from scipy.linalg import solve_triangular

        return solve_triangular(self.lower, columns, trans=way, lower=True, check_finite=False)

    @cached_property
    def _substitution(self) -> Substitution:
        return Substitution(self.lower)

    def squared_distances(self, points: np.ndarray, centre: np.ndarray) -> np.ndarray:
        """`(x - centre)'*inv(A)*(x - centre)` for each `x` along the last axis."""
        size = len(self.lower)
        if np.shape(centre) != (size,):
            points, centre = points - centre, np.zeros(size)
        rows = points.reshape(-1, size)
        if size > _WIDEST_COMPILED:
            return np.square(self._triangular((rows - centre).T, "N")).sum(axis=0).reshape(points.shape[:-1])
        return self._substitution(rows, centre).reshape(points.shape[:-1])
