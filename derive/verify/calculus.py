"""Integrals by quadrature, series term by term, derivatives by differences, and limits by going far out."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from derive.notation.tree import Node, Op, head_of, op, walk
from derive.quadrature import Area, add_areas, integrate, log_sum
from derive.verify.arithmetic import MP, UndefinedError, Value, apply, floats, is_batch, is_plain, number
from derive.verify.evaluate import FORMS, bind, evaluate, register
from derive.verify.kinks import pieces, spelt_out
from derive.verify.logs import LOG_FORMS, Signed, from_log, log_of, signed_log
from derive.verify.scope import Doubt, Sample, Scope

_LONGEST_LOOP, _LONGEST_SERIES = 40, 2**17

# Derivatives by a vector or a matrix, given the body, the variable and the scope.
GRADIENTS: list[Callable[[Node, Node, Scope], Value]] = []


def _blurred(area: Area, scope: Scope) -> Signed:
    if np.size(area.log) == 1 and area.log_error > max(area.log - 3, -25 if area.log < area.log_error + 3 else -np.inf):
        raise UndefinedError  # It diverges, or we cannot tell.
    if scope.doubt.shaking is None:
        return scope.doubt.blur(area.log, 0), area.sign
    shift = scope.doubt.blur(0.0, 1.0)
    shaken = Area(area.log_error + np.log(abs(shift)), np.sign(shift), area.log_error)
    return add_areas([area, shaken])[:2]


def area(node: Op, scope: Scope, *, summed: bool = False) -> Area:
    """An `integral`, with its error."""
    body, variable, *ends = node.args
    body = spelt_out(body, bind(variable, MP.one, scope))
    low, high = (floats(evaluate(end, scope)) for end in ends)
    direction = np.where(high < low, -1.0, 1.0)

    def integrand(points: Value) -> Signed:
        inner = bind(variable, points, scope, new_axes=1)
        if isinstance(body, Op) and body.head == "integral":
            log, sign = _blurred(area(body, inner, summed=True), inner)
        else:
            log, sign = signed_log(body, inner)
        return log + np.zeros_like(points), sign * direction

    nested = any(head_of(part) == "integral" and variable in walk(part) for part in walk(body))
    stretches = pieces(body, variable, np.minimum(low, high), np.maximum(low, high), scope)
    return add_areas([integrate(integrand, a, b, scope.rank, split=not nested, summed=summed) for a, b in stretches])


@register(LOG_FORMS, "integral")
def _log_integral(node: Op, scope: Scope) -> Signed:
    return _blurred(area(node, scope), scope)


@register(FORMS, "integral")
def _integral(node: Op, scope: Scope) -> Value:
    return from_log(*_log_integral(node, scope))


def _short_range(node: Op, scope: Scope) -> range | None:
    low, high = (evaluate(end, scope) for end in node.args[2:])
    if is_batch(low) or is_batch(high) or not high - low <= _LONGEST_LOOP:
        return None
    return range(int(apply("ceil", low)), int(apply("floor", high)) + 1) if high >= low else range(0)


@register(FORMS, "sum", "prod")
def _indexed(node: Op, scope: Scope) -> Value:
    body, variable, low, high = node.args
    if (indices := _short_range(node, scope)) is None:
        if node.head == "prod":
            return evaluate(op("exp", op("sum", op("log", body), variable, low, high)), scope)
        return from_log(*_log_series(node, scope))
    terms = [evaluate(body, bind(variable, MP.mpf(index), scope)) for index in indices]
    return apply("+" if node.head == "sum" else "*", *terms) if terms else MP.mpf(node.head == "prod")


@register(LOG_FORMS, "sum")
def _log_series(node: Op, scope: Scope) -> Signed:
    body, variable, first, last = node.args
    if (indices := _short_range(node, scope)) is not None:
        terms = [signed_log(body, bind(variable, MP.mpf(index), scope)) for index in indices] or [log_of(MP.zero)]
        return add_areas([Area(log, sign, -np.inf) for log, sign in terms])[:2]
    low, high = np.ceil(floats(evaluate(first, scope)) - 1e-9), np.floor(floats(evaluate(last, scope)) + 1e-9)

    def term(indices: Value) -> Signed:
        log, sign = signed_log(body, bind(variable, indices, scope, new_axes=1))
        inside = (indices >= low) & (indices <= high)
        return np.where(inside, log, -np.inf), np.where(inside, sign, 0.0)

    if np.all(np.isfinite(low)):
        return _blurred(_series(lambda k: term(low + k), np.max(high - low) + 1, scope.rank), scope)
    start = np.where(np.isfinite(high), high, 0.0)
    halves = (lambda k: term(start - k)), (lambda k: term(start + 1 + k))
    return _blurred(add_areas([_series(half, np.inf, scope.rank) for half in halves]), scope)


def _series(term: Callable[[Value], Signed], length: float, rank: int) -> Area:
    """Blocks of doubling length. Those of a slow tail shrink geometrically, which gives the rest."""
    blocks: list[Area] = []
    start, end = 0, 64
    while True:
        log, sign = log_sum(*term(np.arange(start, end, dtype=float).reshape((-1,) + (1,) * rank)))
        blocks.append(Area(log, sign, log - 30))
        total = add_areas(blocks)
        spent = (log < total.log - 35) | (np.isneginf(total.log) & (end > 2000)) | np.isnan(total.log)
        if end >= length or (len(blocks) > 1 and np.all(spent)):
            return total
        if (
            end * np.size(log) >= _LONGEST_SERIES * (1 if np.size(log) == 1 else 8)
            and len(blocks) > 2
            and not (length < 2e7 and np.size(log) == 1)
        ):
            ratio = np.nan_to_num(np.exp(log - blocks[-2].log))
            rest = np.where(ratio < 0.95, log + np.log(ratio / (1 - ratio)), total.log + 9)
            return add_areas([total, Area(rest, sign, np.where(ratio < 0.95, rest - 3, rest))])
        start, end = end, 2 * end


_STENCILS = {1: ((1, -8, 0, 8, -1), 12), 2: ((-1, 16, -30, 16, -1), 12), 3: ((-1, 2, 0, -2, 1), 2)}


@register(FORMS, "diff")
def _derivative(node: Op, scope: Scope) -> Value:
    body, variable, *rest = node.args
    order, centre = int(evaluate(rest[0], scope)) if rest else 1, evaluate(variable, scope)
    if not is_plain(centre):
        return GRADIENTS[0](body, variable, scope)
    if order not in _STENCILS:
        return evaluate(op("diff", op("diff", body, variable, order - 2), variable, 2), scope)
    probe = replace(scope, doubt=Doubt())
    in_floats = is_batch(evaluate(body, probe)) or probe.doubt.inexact or is_batch(centre)
    weights, divisor = _STENCILS[order]
    size = np.where(centre == 0, 1.0, np.abs(centre)) if is_batch(centre) else abs(centre) or MP.one
    step = apply("*", size, MP.mpf(2) ** (-12 + 2 * order) if in_floats else MP.mpf(2) ** (-MP.prec // 2))
    # Shaking each of the values apart would swamp their small differences.
    steady = replace(scope, doubt=Doubt())
    with MP.workprec(MP.prec * (1 + order)):
        terms = [
            apply("*", MP.mpf(weight), evaluate(body, bind(variable, apply("+", centre, step * shift), steady)))
            for shift, weight in enumerate(weights, -2)
            if weight
        ]
        slope = apply("/", apply("+", *terms), divisor * step**order)
    if not in_floats:
        return slope
    scope.doubt.sampled |= steady.doubt.sampled
    return scope.doubt.blur(slope, slope * (0.1 if steady.doubt.sampled else 10.0 ** (order - 8)))


@register(FORMS, "between")
def _between(node: Op, scope: Scope) -> Value:
    body, variable, low, high = node.args

    def at(end: Node) -> Value:
        try:
            if not np.any(np.isinf(floats(value := evaluate(end, scope)))):
                return evaluate(body, bind(variable, value, scope))
        except UndefinedError:
            pass
        return evaluate(op("limit", body, variable, end), scope)

    return apply("+", at(high), apply("neg", at(low)))


def _near(node: Op, scope: Scope, distance: Value) -> Value:
    body, variable, target = node.args
    end = evaluate(target, scope)
    value = MP.sign(end) / distance if MP.isinf(end) else end + distance
    # As a sample grows, its averages stay as they are.
    grown = {
        name: Sample(sample.draws, [number(w) * value / evaluate(variable, scope) for w in _weights(sample)])
        for name, sample in scope.samples.items()
        if scope.model.sizes.get(name) == variable
    }
    inner = bind(variable, value, scope.resampled(grown))
    try:
        return evaluate(body, inner)
    except UndefinedError:
        return evaluate(body, bind(variable, end - distance, scope))


def _weights(sample: Sample) -> Value:
    return sample.weights or [1] * len(sample.draws)


@register(FORMS, "limit")
def _limit(node: Op, scope: Scope) -> Value:
    probe = replace(scope, doubt=Doubt())
    with MP.workdps(250):
        far, farther = (_near(node, probe, MP.mpf(2) ** -bits) for bits in (100, 200))
    if probe.doubt.inexact:
        raise UndefinedError  # Floats cannot go that far out.
    if not is_plain(farther) or is_batch(farther):
        return farther
    if abs(farther) > 1.5 * abs(far) and abs(farther) > 50:
        return MP.sign(farther) * MP.inf
    return MP.zero if abs(farther) < 0.6 * abs(far) else scope.doubt.blur(farther, abs(farther - far))
