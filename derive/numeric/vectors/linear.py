"""Products, inverses and determinants, by Cholesky factors and triangular solves."""

import numpy as np

from derive.notation.tree import Node, Op, add, args_of, head_of, op, operands
from derive.numeric.vectors.cholesky import Cholesky, NotDefiniteError
from derive.numeric.vectors.evaluation import RULES, Array, Evaluation, widened
from derive.verify.arithmetic import BATCHED
from derive.verify.evaluate import register


def _is_transpose_of(first: Node, second: Node) -> bool:
    return head_of(first) == "transpose" and args_of(first)[0] == second


@register(RULES, "cholesky")
def _factor(value: Evaluation, matrix: Node) -> Cholesky:
    try:
        match matrix:
            case Op("*", (first, design)) if _is_transpose_of(first, design):
                return Cholesky.of_columns(value(design))
        return Cholesky.of(value(matrix))
    except NotDefiniteError:
        raise NotDefiniteError(matrix) from None


@register(RULES, "inv")
def _inverse(value: Evaluation, matrix: Node) -> Array:
    """Only where the inverse is itself the answer, or a term of a sum."""
    if not value.axes(matrix):
        return 1 / value(matrix)
    factor = value(op("cholesky", matrix))
    return factor.solve(np.eye(len(factor.lower)))


@register(RULES, "identity")
def _identity(value: Evaluation, size: Node) -> Array:
    return np.eye(int(value(size)))


@register(RULES, "transpose")
def _transpose(value: Evaluation, operand: Node) -> Array:
    return value(operand).mT if value.axes(operand) == 2 else value(operand)


@register(RULES, "trace")
def _trace(value: Evaluation, matrix: Node) -> Array:
    return np.trace(value(matrix), axis1=-2, axis2=-1) if value.axes(matrix) else value(matrix)


def product(value: Evaluation, *factors: Node) -> Array:
    arrays = [factor for factor in factors if value.axes(factor)]
    if not (numbers := [value(factor) for factor in factors if factor not in arrays]):
        return _chain(value, arrays)
    number = BATCHED["*"](*numbers)
    return _chain(value, arrays) * widened(number, value.axes(Op("*", factors))) if arrays else number


def _chain(value: Evaluation, factors: list[Node]) -> Array:
    """From the right, so that a vector never waits for a product of matrices."""
    match factors:
        case [only]:
            return value(only)
        case [first, Op("inv", (matrix,)), gap] if _is_transpose_of(first, gap) and value.axes(gap) == 1:
            point, *others = operands(gap, "+")
            point, centre = (point, -value(add(*others))) if others and value.axes(point) else (gap, 0.0)
            return value(op("cholesky", matrix)).squared_distances(value(point), centre)
        case [Op("inv", (matrix,)), *others]:
            return _solved(value, matrix, others)
    first, rest = factors[0], Op("*", tuple(factors[1:]))
    left, is_vector = value.layout.shape(first), value.axes(rest) == 1
    if left.columns is None:
        return value(first)[..., :, None] * value(rest)[..., None, :]
    if left.rows is None:
        return np.vecdot(value(first), value(rest)) if is_vector else _applied(value(rest).mT, value(first))
    return _applied(value(first), value(rest)) if is_vector else value(first) @ value(rest)


def _applied(matrix: Array, vectors: Array) -> Array:
    return vectors @ matrix.T if matrix.ndim == 2 else (matrix @ vectors[..., None])[..., 0]


def _solved(value: Evaluation, matrix: Node, factors: list[Node]) -> Array:
    """`inv(X'*X)*X'*y` takes the orthonormal basis of `X` in place of one of the two solves."""
    factor = value(op("cholesky", matrix))
    is_fit = factor.basis is not None and factors[0] == args_of(matrix)[0] and len(factors) > 1
    rest = Op("*", tuple(factors[is_fit:]))
    side, is_vector = value(rest), value.axes(rest) == 1
    columns = side.reshape(-1, side.shape[-1]).T if is_vector else side
    solution = factor.backward(factor.basis.T @ columns) if is_fit else factor.solve(columns)
    return solution.T.reshape(*side.shape[:-1], -1) if is_vector else solution
