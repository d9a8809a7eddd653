"""Formulas in floats. A vector has its components along the last axis, and any axes before it broadcast."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np

from derive.errors import InputError, UnsolvedError
from derive.notation.text import show
from derive.notation.tree import Node, Num, Op, Sym, add, args_of, head_of, is_statistic, op, operands
from derive.numeric.vectors.cholesky import Cholesky, NotDefiniteError
from derive.numeric.vectors.layout import Layout, is_transpose_of
from derive.verify.arithmetic import BATCHED, log_gamma

Array = Any
_CONSTANTS = {"pi": np.pi, "e": np.e, "oo": np.inf, "otherwise": True}
_IN_LOGS = ("det", "Gamma", "MvGamma", "factorial", "prod", "exp")  # These overflow long before their ratios do.


class Evaluation:
    """Each part is worked out once. What `having` leaves as it is, it takes from here, factors and all."""

    def __init__(
        self, layout: Layout, values: Mapping[Node, Array], samples: Mapping[str, Array], rank: int = 0
    ) -> None:
        self.layout, self.samples, self.rank = layout, samples, rank
        self._known: dict[Node, Array] = dict(values)
        self._parent: Evaluation | None = None
        self._changed: frozenset[str] = frozenset()

    def having(self, values: Mapping[str, Array], rank: int) -> Evaluation:
        child = Evaluation(self.layout, {Sym(name): value for name, value in values.items()}, self.samples, rank)
        child._parent, child._changed = self, frozenset(values)
        return child

    def __call__(self, node: Node) -> Array:
        if node not in self._known:
            if self._parent and self._changed.isdisjoint(self.layout.free(node)):
                return self._parent(node)
            self._known[node] = self._value(node)
        return self._known[node]

    def _value(self, node: Node) -> Array:
        if isinstance(node, Num):
            return np.float64(node.value)
        if isinstance(node, Sym):
            if node.name not in _CONSTANTS:
                raise InputError(f"`{node.name}` has no value.")
            return _CONSTANTS[node.name]
        assert isinstance(node, Op)
        if is_statistic(node):
            return self._statistic(node)
        if method := getattr(self, f"_of_{node.head}", None):
            return method(*node.args)
        if node.head in ("*", "/") and any(map(self._overflows, node.args)) and not self.layout.shape(node).axes:
            return self._through_logs(node)
        return self._product(node.args) if node.head == "*" else self._entrywise(node)

    def _entrywise(self, node: Op) -> Array:
        if node.head not in BATCHED:
            raise UnsolvedError(f"`{show(node)}` cannot be computed for a model of vectors.")
        axes = max(self.layout.shape(arg).axes for arg in node.args)
        return BATCHED[node.head](*(_widened(self(arg), axes - self.layout.shape(arg).axes) for arg in node.args))

    # Factors

    def _of_cholesky(self, matrix: Node) -> Cholesky:
        try:
            match matrix:
                case Op("*", (first, design)) if is_transpose_of(first, design):
                    return Cholesky.of_columns(self(design))
            return Cholesky.of(self(matrix))
        except NotDefiniteError:
            raise NotDefiniteError(matrix) from None

    def _of_inv(self, matrix: Node) -> Array:
        """Only where the inverse is itself the answer, or a term of a sum."""
        if not self.layout.shape(matrix).axes:
            return 1 / self(matrix)
        factor = self(op("cholesky", matrix))
        return factor.solve(np.eye(len(factor.lower)))

    def _of_det(self, matrix: Node) -> Array:
        return np.exp(self._of_log(op("det", matrix)))

    def _of_MvGamma(self, size: Node, value: Node) -> Array:
        return np.exp(self._of_log(op("MvGamma", size, value)))

    def _of_log(self, node: Node) -> Array:
        match node:
            case Op("det", (Op("inv", (matrix,)),)):
                return -self(op("log", op("det", matrix)))
            case Op("det", (matrix,)):
                return self(op("cholesky", matrix)).log_determinant
            case Op("exp", (exponent,)):
                return self(exponent)
            case Op("Gamma" | "factorial", (operand,)):
                return log_gamma(self(operand) + (node.head == "factorial"))
            case Op("MvGamma", (size, operand)):
                halves = np.arange(order := self(size)) / 2
                return order * (order - 1) / 4 * np.log(np.pi) + log_gamma(_widened(self(operand), 1) - halves).sum(-1)
            case Op("prod", (body, *limits)):
                return self(op("sum", op("log", body), *limits))
            case Op("*" | "/" | "^" | "sqrt", _) if self._overflows(node) and not self._is_form(node):
                return self._log_of_parts(node)
        return np.log(self(node))

    def _log_of_parts(self, node: Op) -> Array:
        logs = [op("log", arg) for arg in node.args]
        if node.head == "*":
            return self(add(*logs))
        return self(
            logs[0] - logs[1]
            if node.head == "/"
            else logs[0] / 2
            if node.head == "sqrt"
            else op("*", node.args[1], logs[0])
        )

    def _overflows(self, node: Node) -> bool:
        if head_of(node) == "^" and not isinstance(args_of(node)[1], Num):
            return not self.layout.shape(node).axes
        return head_of(node) in _IN_LOGS or (
            head_of(node) in ("*", "/", "^", "sqrt") and any(map(self._overflows, args_of(node)))
        )

    def _is_form(self, node: Op) -> bool:
        return any(self.layout.shape(arg).axes for arg in node.args)

    def _through_logs(self, node: Op) -> Array:
        """Directly where that gives an ordinary number, since a factor may be negative."""
        direct = self._product(node.args) if node.head == "*" else self._entrywise(node)
        is_lost = ~np.isfinite(direct) | (direct == 0)
        return (
            np.where(is_lost, np.exp(self._log_of_parts(node)), direct)
            if np.any(is_lost) and not self._is_form(node)
            else direct
        )

    # Products

    def _product(self, factors: tuple[Node, ...]) -> Array:
        arrays = [factor for factor in factors if self.layout.shape(factor).axes]
        numbers = [self(factor) for factor in factors if factor not in arrays]
        if not arrays:
            return BATCHED["*"](*numbers)
        chain = self._chain(arrays)
        return chain * _widened(BATCHED["*"](*numbers), self.layout.shape(Op("*", factors)).axes) if numbers else chain

    def _chain(self, factors: list[Node]) -> Array:
        """From the right, so that a vector never waits for a product of matrices."""
        match factors:
            case [only]:
                return self(only)
            case [first, Op("inv", (matrix,)), gap] if is_transpose_of(first, gap) and self.layout.shape(gap).axes == 1:
                point, *others = operands(gap, "+")
                is_split = others and self.layout.shape(point).axes
                centre = -self(add(*others)) if is_split else 0.0
                return self(op("cholesky", matrix)).squared_distances(self(point if is_split else gap), centre)
        first, rest = factors[0], Op("*", tuple(factors[1:]))
        left, right = self.layout.shape(first), self.layout.shape(rest)
        if head_of(first) == "inv":
            return self._solved(args_of(first)[0], factors[1:], right.axes)
        if left.columns is None:
            return self(first)[..., :, None] * self(rest)[..., None, :]
        if left.rows is None:
            return np.vecdot(self(first), self(rest)) if right.axes == 1 else _applied(self(rest).mT, self(first))
        return _applied(self(first), self(rest)) if right.axes == 1 else self(first) @ self(rest)

    def _solved(self, matrix: Node, factors: list[Node], axes: int) -> Array:
        factor = self(op("cholesky", matrix))
        is_fit = factor.basis is not None and factors[0] == args_of(matrix)[0] and len(factors) > 1
        value = self(Op("*", tuple(factors[is_fit:])))
        columns = value.reshape(-1, value.shape[-1]).T if axes == 1 else value
        solution = factor.backward(factor.basis.T @ columns) if is_fit else factor.solve(columns)
        return solution.T.reshape(*value.shape[:-1], -1) if axes == 1 else solution

    # Structure

    def _of_identity(self, size: Node) -> Array:
        return np.eye(int(self(size)))

    def _of_transpose(self, operand: Node) -> Array:
        return self(operand).mT if self.layout.shape(operand).axes == 2 else self(operand)

    def _of_trace(self, matrix: Node) -> Array:
        return np.trace(self(matrix), axis1=-2, axis2=-1) if self.layout.shape(matrix).axes else self(matrix)

    def _of_list(self, *entries: Node) -> Array:
        return np.stack(np.broadcast_arrays(*map(self, entries)), axis=-1 - self.layout.shape(entries[0]).axes)

    def _of_cases(self, *branches: Node) -> Array:
        return np.select(*zip(*([self(part) for part in args_of(branch)] for branch in branches), strict=True))

    def _of_and(self, *events: Node) -> Array:
        return reduce(np.logical_and, map(self, events), np.True_)

    def _of_index(self, base: Node, *positions: Node) -> Array:
        value = self(base)
        for axes, position in zip(range(self.layout.shape(base).axes, 0, -1), positions, strict=False):
            places = np.asarray(self(position))
            if not np.all((places >= 1) & (places <= value.shape[-axes]) & (places % 1 == 0)):
                raise InputError(f"`{show(position)}` must be a whole number from 1 to {value.shape[-axes]}.")
            rank = max(places.ndim + axes, value.ndim)
            chosen = np.array(_widened(places.astype(int) - 1, axes), ndmin=rank)
            value = np.take_along_axis(np.array(value, ndmin=rank, copy=None), chosen, -axes).squeeze(-axes)
        return value

    def _along(self, body: Node, index: Node, first: Node, last: Node) -> Array:
        """The body for each value of the index, along a new first axis."""
        places = _widened(np.arange(self(first), self(last) + 1), self.rank)
        values = self.having({show(index): places}, self.rank + 1)(body)
        return values + _widened(np.zeros_like(places), self.layout.shape(body).axes)

    def _of_sum(self, *parts: Node) -> Array:
        return self._along(*parts).sum(axis=0)

    def _of_prod(self, *parts: Node) -> Array:
        return self._along(*parts).prod(axis=0)

    def _of_vector(self, body: Node, *rest: Node) -> Array:
        return np.moveaxis(self._along(body, *rest), 0, -1 - self.layout.shape(body).axes)

    def _statistic(self, node: Op) -> Array:
        (term,), reduction = node.args, getattr(np, "sum" if node.head == "count" else node.head)
        if not self.layout.is_over_sample(node):
            return reduction(self(term), axis=-1)
        match node.head, term:
            case "count", Op("=", (Sym(name), category)) if name in self.samples:
                ordered = np.sort(self.samples[name])
                return 1.0 * (ordered.searchsorted(self(category), "right") - ordered.searchsorted(self(category)))
            case "sum", Op("index", (Sym() as draw, position)):
                return self(op("index", op("sum", draw), position))
        if missing := (self.layout.free(term) & self.layout.model.sizes.keys()) - self.samples.keys():
            raise InputError(f"`{show(node)}` is needed. Give the sample `{min(missing)}`, or that statistic.")
        rows = {
            name: sample.reshape(len(sample), *[1] * self.rank, *sample.shape[1:])
            for name, sample in self.samples.items()
        }
        inner = self.having(rows, self.rank + 1)
        match term:
            case Op("*", (column, row)) if (
                node.head == "sum"
                and self.layout.shape(term).axes == 2
                and not self.rank
                and self.layout.shape(column).axes == 1
            ):
                return inner(column).T @ inner(row)
        return reduction(inner(term), axis=0)


def _widened(value: Array, axes: int) -> Array:
    return np.reshape(value, (*np.shape(value), *[1] * axes)) if axes else value


def _applied(matrix: Array, vectors: Array) -> Array:
    return vectors @ matrix.T if matrix.ndim == 2 else (matrix @ vectors[..., None])[..., 0]
