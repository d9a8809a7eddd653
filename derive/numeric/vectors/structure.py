"""Lists, components, sums over an index, and statistics of the sample."""

from functools import reduce

import numpy as np

from derive.errors import InputError
from derive.notation.text import show
from derive.notation.tree import Node, Op, Sym, args_of, op
from derive.numeric.vectors.evaluation import RULES, STATISTIC, Array, Evaluation, widened
from derive.verify.evaluate import register


@register(RULES, "list")
def _list(value: Evaluation, *entries: Node) -> Array:
    return np.stack(np.broadcast_arrays(*map(value, entries)), axis=-1 - value.axes(entries[0]))


@register(RULES, "cases")
def _cases(value: Evaluation, *branches: Node) -> Array:
    events, formulas = zip(*map(args_of, branches), strict=True)
    return np.select([*map(value, events)], [*map(value, formulas)])


@register(RULES, "and")
def _conjunction(value: Evaluation, *events: Node) -> Array:
    return reduce(np.logical_and, map(value, events), np.True_)


@register(RULES, "index")
def _component(value: Evaluation, base: Node, *positions: Node) -> Array:
    array = value(base)
    for axes, position in zip(range(value.axes(base), 0, -1), positions, strict=False):
        places = np.asarray(value(position))
        if not np.all((places >= 1) & (places <= array.shape[-axes]) & (places % 1 == 0)):
            raise InputError(f"`{show(position)}` must be a whole number from 1 to {array.shape[-axes]}.")
        rank = max(places.ndim + axes, array.ndim)
        chosen = np.array(widened(places.astype(int) - 1, axes), ndmin=rank)
        array = np.take_along_axis(np.array(array, ndmin=rank, copy=None), chosen, -axes).squeeze(-axes)
    return array


def _along(value: Evaluation, body: Node, index: Node, first: Node, last: Node) -> Array:
    """The body for each value of the index, along a new first axis."""
    places = widened(np.arange(value(first), value(last) + 1), value.rank)
    return value.having({show(index): places}, value.rank + 1)(body) + widened(0 * places, value.axes(body))


@register(RULES, "sum")
def _sum(value: Evaluation, *parts: Node) -> Array:
    return _along(value, *parts).sum(axis=0)


@register(RULES, "prod")
def _product(value: Evaluation, *parts: Node) -> Array:
    return _along(value, *parts).prod(axis=0)


@register(RULES, "vector")
def _vector(value: Evaluation, body: Node, *rest: Node) -> Array:
    return np.moveaxis(_along(value, body, *rest), 0, -1 - value.axes(body))


@register(RULES, STATISTIC)
def _statistic(value: Evaluation, node: Op) -> Array:
    (term,), reduction = node.args, getattr(np, "sum" if node.head == "count" else node.head)
    if not value.layout.model.is_over_sample(node):
        return reduction(value(term), axis=-1)
    match node.head, term:
        case "count", Op("=", (Sym(name), category)) if name in value.samples:
            ordered = np.sort(value.samples[name])
            return 1.0 * (ordered.searchsorted(value(category), "right") - ordered.searchsorted(value(category)))
        case "sum", Op("index", (Sym() as draw, position)):
            return value(op("index", op("sum", draw), position))
    if missing := (value.layout.free(term) & value.layout.model.sizes.keys()) - value.samples.keys():
        raise InputError(f"`{show(node)}` is needed. Give the sample `{min(missing)}`, or that statistic.")
    rows = {name: np.expand_dims(sample, tuple(range(1, 1 + value.rank))) for name, sample in value.samples.items()}
    each = value.having(rows, value.rank + 1)
    match node.head, term:
        case "sum", Op("*", (column, row)) if not value.rank and (value.axes(column), value.axes(term)) == (1, 2):
            return each(column).T @ each(row)
    return reduction(each(term), axis=0)
