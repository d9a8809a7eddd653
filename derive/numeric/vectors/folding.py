"""A formula in one batch of rows, with all else folded into constants, so that a call walks no tree.

This covers arithmetic on Mahalanobis distances, which is what Gaussian and Student densities come to.
"""

from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from derive.notation.tree import Node, Op, Sym, add, op, operands
from derive.numeric.vectors.evaluation import Array, Evaluation

OfRows = Callable[[Array], Array]
_UNARY = {"neg": np.negative, "log": np.log, "exp": np.exp}
_JOINING = {"+": np.add, "*": np.multiply}


def folded(node: Node, point: Sym, constants: Evaluation) -> OfRows | None:
    """None if the point enters in any other way."""

    def varies(part: Node) -> bool:
        return point.name in constants.layout.free(part)

    match node:
        case Op("*", (Op("transpose", (gap,)), Op("inv", (matrix,)), same)) if gap == same and not varies(matrix):
            others = [term for term in operands(gap, "+") if term != point]
            if len(others) == len(operands(gap, "+")) - 1 and not any(map(varies, others)):
                return partial(constants(op("cholesky", matrix)).squared_distances, centre=-constants(add(*others)))
        case Op("/", (top, bottom)) if not varies(bottom):
            return folded(op("*", top, 1 / bottom), point, constants)
        case Op(head, (operand,)) if head in _UNARY and (inner := folded(operand, point, constants)):
            return partial(_after, _UNARY[head], inner)
        case Op(head, parts) if head in _JOINING and not any(map(constants.axes, parts)):
            varying, fixed = [part for part in parts if varies(part)], [part for part in parts if not varies(part)]
            if len(varying) == 1 and (inner := folded(varying[0], point, constants)):
                join = _JOINING[head]
                return partial(_after, partial(join, reduce(join, map(constants, fixed), join.identity)), inner)
    return None


def _after(outer: OfRows, inner: OfRows, rows: Array) -> Array:
    return outer(inner(rows))
