"""Formulas in floats. A vector has its components along the last axis, and any axes before it broadcast."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from derive.errors import InputError, UnsolvedError
from derive.notation.text import show
from derive.notation.tree import Node, Num, Op, Sym, is_statistic
from derive.numeric.vectors.layout import Layout
from derive.verify.arithmetic import BATCHED

Array = Any
Rule = Callable[..., Array]  # Takes the evaluation, and the operands as formulas.

STATISTIC = "statistic"  # The key of the rule for every statistic. It takes the whole formula.
RULES: dict[str, Rule] = {}
_CONSTANTS = {"pi": np.pi, "e": np.e, "oo": np.inf, "otherwise": True}


class Evaluation:
    """Each part is worked out once. What `having` leaves as it is, it takes from here, factors and all."""

    def __init__(self, layout: Layout, values: Mapping[Node, Array], samples: Mapping[str, Array], rank: int) -> None:
        self.layout, self.samples, self.rank = layout, samples, rank  # `rank` counts the axes of a batch.
        self._known: dict[Node, Array] = dict(values)
        self._parent: Evaluation | None = None
        self._changed: frozenset[str] = frozenset()

    def having(self, values: Mapping[str, Array], rank: int) -> Evaluation:
        child = Evaluation(self.layout, {Sym(name): value for name, value in values.items()}, self.samples, rank)
        child._parent, child._changed = self, frozenset(values)
        return child

    def axes(self, node: Node) -> int:
        return self.layout.shape(node).axes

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
            return RULES[STATISTIC](self, node)
        return RULES[node.head](self, *node.args) if node.head in RULES else self.entrywise(node)

    def entrywise(self, node: Op) -> Array:
        if node.head not in BATCHED:
            raise UnsolvedError(f"`{show(node)}` cannot be computed for a model of vectors.")
        axes = max(map(self.axes, node.args))
        return BATCHED[node.head](*(widened(self(arg), axes - self.axes(arg)) for arg in node.args))


def widened(value: Array, axes: int) -> Array:
    return np.reshape(value, (*np.shape(value), *[1] * axes)) if axes else value
