"""What the given arrays, numbers and statistics make of a formula."""

from dataclasses import replace
from functools import cached_property
from itertools import groupby, islice

import numpy as np

from derive.model.shapes import Shapes
from derive.model.support import literal
from derive.model.vector_families import is_family, with_arguments
from derive.notation.tree import (
    Node,
    Op,
    Sym,
    add,
    args_of,
    bound_variable,
    head_of,
    is_statistic,
    lift,
    mul,
    names,
    substitute,
    walk,
)
from derive.notation.vocabulary import CONSTANTS, RELATIONS
from derive.questions.givens import exact_or_rounded
from derive.verify.arithmetic import MP, UnknownError, Value
from derive.verify.compare import entries
from derive.verify.evaluate import evaluate
from derive.verify.scope import Doubt, Scope
from derive.verify.vectors import VectorPoints
from derive.verify.vectors.matrix import Matrix

_DIGITS, _LONGEST_UNROLLED = 50, 64


class Arrays:
    def __init__(self, shapes: Shapes, given: frozenset[Node]) -> None:
        self.shapes, self.model, self.given = shapes, shapes.model, given
        self.lengths = shapes.dimensions
        self._values: dict[Node, Value] = {}

    @cached_property
    def known(self) -> set[str]:
        """Given numbers and arrays, and what is given in terms of those."""
        model = self.model
        known = (set(CONSTANTS) - model.parameters) | {"I"} | model.arrays.keys()
        known |= {axis.name for axis, length in self.lengths.items() if isinstance(axis, Sym) and length is not None}
        for _ in model.values:
            known |= {k.name for k, v in model.values.items() if isinstance(k, Sym) and known.issuperset(names(v))}
        return known

    @cached_property
    def _summarised(self) -> set[str]:
        return {name for key in self.model.values if is_statistic(key) for name in names(key)} & set(self.model.sizes)

    @cached_property
    def points(self) -> list[Scope]:
        """Whatever is not given differs from one to the next."""
        points = VectorPoints(self.shapes, self.given, (), {})
        return [replace(point, definitions=points.fixed) for point in islice(points, 3 if self._summarised else 1)]

    def value(self, node: Node) -> Value:
        """None unless the given values settle it. Raises `UndefinedError` if they leave it without a value."""
        if node not in self._values:
            self._values[node] = self._evaluated(node)
        return self._values[node]

    def _evaluated(self, node: Node) -> Value:
        free = _free_names(node) - self.known
        draws = {name for name in names(node, is_statistic) if len(self.model.arrays.get(name, ())) != 1}
        if not free <= self._summarised or draws & self.model.sizes.keys() or not self.points:
            return None
        try:
            with MP.workdps(_DIGITS), np.errstate(all="ignore"):
                first, *others = (evaluate(node, replace(p, doubt=Doubt())) for p in self.points[: 3 if free else 1])
        except UnknownError:
            return None
        return first if all(_agree(first, other) for other in others) else None

    def filled(self, node: Node) -> Node:
        """With each part that is settled written as its value, and sums of known length written out."""
        if is_family(node):
            return with_arguments(node, self.filled)
        if isinstance(node, Op) and node.head in (*RELATIONS, ":", "and", "or"):
            return Op(node.head, tuple(map(self.filled, node.args)))
        if (not names(node) and head_of(node) != "*") or (
            node in map(Sym, (*CONSTANTS, "I")) and node not in self.given
        ):
            return node
        if (value := self.value(node)) is not None and not (isinstance(value, Matrix) and value.elastic):
            return written_out(value)
        if node in self.model.values:
            return self.filled(self.model.values[node])
        if not isinstance(node, Op):
            return node
        if (unrolled := self._unrolled(node)) is not None:
            return self.filled(unrolled)
        if node.head == "*":
            runs = groupby(node.args, lambda factor: self.shapes.of(factor).axes > 0 and self.value(factor) is not None)
            return mul(*(self.filled(f) for merges, run in runs for f in ([mul(*run)] if merges else run)))
        return Op(node.head, tuple(map(self.filled, node.args)))

    def _unrolled(self, node: Op) -> Node | None:
        if is_statistic(node) and node.head == "sum" and (name := self._short_sample(node)):
            draws = (written_out(draw) for draw in self.points[0].samples[name].draws)
            return add(*(_for_draw(node.args[0], Sym(name), draw) for draw in draws))
        if node.head not in ("sum", "prod", "vector") or len(node.args) != 4:
            return None
        body, index, *ends = node.args
        first, last = map(self.value, ends)
        if first is None or last is None or last - first >= _LONGEST_UNROLLED:
            return None
        terms = tuple(substitute(body, {index: lift(k)}) for k in range(int(first), int(last) + 1))
        return Op("list", terms) if node.head == "vector" else (add if node.head == "sum" else mul)(*terms)

    def _short_sample(self, node: Node) -> str | None:
        samples = [name for name in names(node) if name in self.model.sizes]
        is_short = len(samples) == 1 and 0 < len(self.model.arrays.get(samples[0], ())) <= _LONGEST_UNROLLED
        return samples[0] if is_short else None


def _for_draw(term: Node, draw: Node, value: Node) -> Node:
    return substitute(term, {draw: value, **{part: part for part in walk(term) if is_statistic(part)}})


def _free_names(node: Node) -> set[str]:
    if isinstance(node, Sym):
        return {node.name}
    bound = bound_variable(node)
    return {name for arg in args_of(node) for name in _free_names(arg)} - set(names(bound) if bound else ())


def _agree(first: Value, second: Value) -> bool:
    ones, others = entries(first), entries(second)
    size = max(map(abs, ones))
    return len(ones) == len(others) and all(abs(a - b) <= 1e-22 * (size + 1) for a, b in zip(ones, others, strict=True))


def written_out(value: Value) -> Node:
    """A value as a formula. An entry that is only the rounding of the larger ones is zero."""
    if isinstance(value, Matrix):
        floor = max(map(abs, entries(value))) * 1e-27
        listed = written_out(value.entrywise(lambda entry: entry if abs(entry) > floor else MP.zero).tolist())
        return listed if value.axes[0] else Op("transpose", (listed,))
    if isinstance(value, list):
        return Op("list", tuple(map(written_out, value)))
    return exact_or_rounded(MP.mpf(value))


def is_numeral(node: Node) -> bool:
    return all(map(is_numeral, args_of(node))) if head_of(node) == "list" else literal(node) is not None
