"""Determinants and gamma functions overflow long before their ratios do, so they are taken in logarithms."""

import numpy as np

from derive.notation.tree import Node, Num, Op, add, args_of, head_of, op
from derive.numeric.vectors.evaluation import RULES, Array, Evaluation, widened
from derive.numeric.vectors.linear import product
from derive.verify.arithmetic import log_gamma
from derive.verify.evaluate import register


@register(RULES, "log")
def _logarithm(value: Evaluation, node: Node) -> Array:
    match node:
        case Op("det", (Op("inv", (matrix,)),)):
            return -value(op("log", op("det", matrix)))
        case Op("det", (matrix,)):
            return value(op("cholesky", matrix)).log_determinant
        case Op("exp", (exponent,)):
            return value(exponent)
        case Op("Gamma" | "factorial", (operand,)):
            return log_gamma(value(operand) + (node.head == "factorial"))
        case Op("MvGamma", (size, operand)):
            order = value(size)
            gammas = log_gamma(widened(value(operand), 1) - np.arange(order) / 2)
            return order * (order - 1) / 4 * np.log(np.pi) + gammas.sum(axis=-1)
        case Op("prod", (body, *limits)):
            return value(op("sum", op("log", body), *limits))
        case Op("*" | "/" | "^" | "sqrt", _) if _may_overflow(value, node):
            return value(_by_parts(node))
    return np.log(value(node))


def _by_parts(node: Op) -> Node:
    first, *others = (op("log", arg) for arg in node.args)
    if node.head in ("*", "/"):
        return add(first, *(other if node.head == "*" else -other for other in others))
    return first / 2 if node.head == "sqrt" else op("*", node.args[1], first)


def _may_overflow(value: Evaluation, node: Node) -> bool:
    if head_of(node) not in ("*", "/", "^", "sqrt"):
        return head_of(node) in ("det", "Gamma", "MvGamma", "factorial", "prod", "exp")
    if any(map(value.axes, args_of(node))):
        return False
    is_power = head_of(node) == "^" and not isinstance(args_of(node)[1], Num)
    return is_power or any(_may_overflow(value, arg) for arg in args_of(node))


@register(RULES, "det")
def _determinant(value: Evaluation, matrix: Node) -> Array:
    return np.exp(value(op("log", op("det", matrix))))


@register(RULES, "MvGamma")
def _multivariate_gamma(value: Evaluation, *operands: Node) -> Array:
    return np.exp(value(op("log", op("MvGamma", *operands))))


@register(RULES, "*")
def _product(value: Evaluation, *factors: Node) -> Array:
    return _rescued(value, op("*", *factors), product(value, *factors))


@register(RULES, "/")
def _ratio(value: Evaluation, *sides: Node) -> Array:
    return _rescued(value, op("/", *sides), value.entrywise(op("/", *sides)))


def _rescued(value: Evaluation, node: Op, direct: Array) -> Array:
    """The direct value stands wherever it is an ordinary number, since a factor may be negative."""
    if not _may_overflow(value, node) or not np.any(is_lost := ~np.isfinite(direct) | (direct == 0)):
        return direct
    again = np.exp(value(_by_parts(node)))
    return np.where(is_lost & ~np.isnan(again), again, direct)
