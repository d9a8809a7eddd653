"""`P` and `E` in a model of vectors: an integral over one number whose law was confirmed, or else a simulation."""

from functools import partial
from typing import Any

import numpy as np

from derive.model.law import read_law
from derive.model.model import name_of
from derive.model.shapes import next_law, shapes_of
from derive.notation.tree import (
    DATA,
    TRUE,
    Node,
    Op,
    Sym,
    args_of,
    both,
    head_of,
    is_statistic,
    names,
    op,
    operands,
    renamed,
    rewrite,
    split_condition,
    walk,
)
from derive.notation.vocabulary import RELATIONS
from derive.verify.arithmetic import MP, UndefinedError, UnknownError, Value, apply, floats
from derive.verify.evaluate import FORMS, VECTOR_FORMS, bind, evaluate, register
from derive.verify.expectation import OTHER_MODELS
from derive.verify.kinks import spelt_out
from derive.verify.quantities import density_of, law_of, summed_over, unknown_priors
from derive.verify.scope import Sample, Scope
from derive.verify.vectors.forms import components, within
from derive.verify.vectors.matrix import Matrix, matrix_of
from derive.verify.vectors.posterior import confirmed, posterior_draws, with_parameters_fixed
from derive.verify.vectors.simulation import Source, simulate

_COUNTS, _PRECISE_ENOUGH, _LONGEST_SAMPLE = (4096, 32768, 131072), 0.012, 60
_VALUE = Sym("_value")


@register(VECTOR_FORMS, "pdf")
def _pdf(node: Op, scope: Scope) -> Value:
    model, name = scope.model, name_of(node)
    law = law_of(model, node.args[0]) if name in model.laws else next_law(model, model.laws[name.removesuffix("_new")])
    return evaluate(density_of(law), within(law, scope))


def of_data(term: Node, scope: Scope) -> Node:
    """An answer such as `E(mu | data)` is a function of the sample, and so an estimator."""
    return rewrite(term, lambda part: scope.definitions.get(part) if DATA in walk(part) else None)


@register(VECTOR_FORMS, "E", "P")
def _over_what_varies(node: Op, scope: Scope) -> Value:
    term, condition = split_condition(node.args[0])
    condition = with_parameters_fixed(term, condition, scope.model)
    if (exact := _by_known_law(op("indicator", term) if node.head == "P" else term, condition, scope)) is not None:
        return exact
    return FORMS[node.head](op(node.head, op("|", of_data(term, scope), condition)), scope)


@register(OTHER_MODELS, "vectors")
def _expectation(term: Node, event: Node, condition: Node, scope: Scope) -> Value:
    for count in _COUNTS:
        inner, weights = simulated(op("list", term, event), condition, scope, source := Source(count))
        value = apply("*", evaluate(term, inner), evaluate(op("indicator", event), inner))
        mean, error = source.average(value, weights, scope)
        if error < _PRECISE_ENOUGH or error > 0.1:  # More draws would not rescue a mean that is near zero.
            break
    return mean


def _random_names(formula: Node, condition: Node, scope: Scope) -> set[str]:
    model, given = scope.model, operands(condition, "and")
    random = {*model.laws, *(f"{name}_new" for name in model.sizes if name in model.laws)} - model.arrays.keys() | set(
        model.sizes
    )
    held = {name_of(part) for part in given if head_of(part) in (None, "^")}
    return (random - held).intersection(names(formula, is_statistic if DATA in given else None))


def _by_known_law(formula: Node, condition: Node, scope: Scope) -> Value:
    """None unless the formula is a function of one number whose law under this condition was confirmed."""
    for left, family in reversed(confirmed(scope).items()):
        known, its_condition = split_condition(left)
        body = renamed(rewrite(formula, partial(_as_gap, known)), {known: _VALUE})
        is_alike = set(operands(its_condition, "and")) == set(operands(condition, "and"))
        is_plain = _VALUE in walk(body) and not _random_names(body, condition, scope)
        if is_alike and is_plain and not isinstance(evaluate(known, scope), Matrix):
            return integral_over(family, body, scope)
    return None


def _as_gap(gap: Node, part: Node) -> Node | None:
    """`a > b` as `a - b > 0`, if it is that gap whose law is known."""
    is_match = isinstance(part, Op) and part.head in RELATIONS and part.args[0] - part.args[1] == gap
    return op(head_of(part) or "", gap, 0) if is_match else None


def integral_over(family: Node, body: Node, scope: Scope) -> Value:
    """The mean of a formula in `_value` under a family of numbers; None if that mean is not a number."""
    values: dict[str, Value] = {}

    def settled(part: Node) -> Node:
        if _VALUE.name in names(part) or head_of(part) == ":" or part == Sym("otherwise"):
            return Op(part.head, tuple(map(settled, part.args))) if isinstance(part, Op) else part
        values[name := f"_constant{len(values)}"] = evaluate(part, scope)
        return Sym(name)

    arguments = (
        op("=", args_of(a)[0], settled(args_of(a)[1])) if head_of(a) == "=" else settled(a) for a in args_of(family)
    )
    law = read_law(_VALUE, Op(head_of(family) or "", tuple(arguments)))
    integrand = settled(body) * law.density
    if any(isinstance(value, Matrix) for value in values.values()):
        return None
    return evaluate(summed_over(law, integrand), scope.having(values))


def simulated(formula: Node, condition: Node, scope: Scope, source: Source) -> tuple[Scope, Any]:
    """The scope with a batch of values for whatever is random in the formula, and their weights."""
    model, given = scope.model, operands(condition, "and")
    held = {name_of(part) for part in given if head_of(part) in (None, "^")}
    events = [part for part in given if head_of(part) not in (None, "^")]
    formula, weights = op("list", formula, *events), np.ones(source.count)
    if DATA in given:
        drawn, weights = posterior_draws(scope, source, held)
    else:
        drawn = scope
        for law in unknown_priors(model):
            if name_of(law.variable) not in held:
                drawn = bind(law.variable, simulate(law, drawn, source), drawn)
        drawn = _with_samples(formula, drawn, source)
    for law in model.observed:
        for each in (law, next_law(model, law)):
            name = name_of(each.variable)
            is_data = (DATA in given and each is law) or (
                each is law
                and evaluate(model.sizes[name], scope) == 1
                and drawn.samples[name] is not scope.samples[name]
            )
            if name in names(formula, is_statistic) and name not in held and not is_data:
                drawn = drawn.having({name: simulate(each, drawn, source)})
    return _conditioned(drawn, weights, events, source)


def _with_samples(formula: Node, scope: Scope, source: Source) -> Scope:
    """New samples, where the formula has a statistic of them."""
    for law in scope.model.observed:
        name = name_of(law.variable)
        if any(is_statistic(part) and name in names(part) for part in walk(formula)):
            if scope.samples[name].weights or len(scope.samples[name].draws) > _LONGEST_SAMPLE:
                raise UnknownError("the sample is too long to simulate")
            covariates = {t: scope.samples[t].draws for t in scope.model.covariates(law)}
            rows = (
                scope.having({t: draws[k] for t, draws in covariates.items()})
                for k in range(len(scope.samples[name].draws))
            )
            draws = [simulate(law, row, source) for row in rows]
            scope = scope.resampled({name: Sample(draws)}).having({name: draws[0]} if len(draws) == 1 else {})
    return scope


def _conditioned(scope: Scope, weights: Any, events: list[Node], source: Source) -> tuple[Scope, Any]:
    """Draws that miss an event are dropped. Gaussian ones are moved onto an equation, along their regression line."""
    is_gaussian = all(law.name in ("MvNormal", "Normal") for law in scope.model.laws.values())
    equations = [event for event in events if head_of(event) == "=" and is_gaussian]
    if equations:
        gaps = [
            gap for event in equations for gap in components(evaluate(args_of(event)[0] - args_of(event)[1], scope))
        ]
        scope = _moved(scope, np.stack(gaps, axis=1))
    rest = both(*(event for event in events if event not in equations))
    weights = weights * evaluate(rest, scope) if rest != TRUE else weights
    if not np.any(weights):
        raise UndefinedError
    return scope, weights


def _moved(scope: Scope, gaps: Any) -> Scope:
    centred = gaps - gaps.mean(axis=0)

    def moved(value: Value) -> Value:
        array = value.array if isinstance(value, Matrix) else value
        if np.shape(array)[:1] != gaps.shape[:1]:
            return value
        slopes = np.linalg.lstsq(centred, array.reshape(len(gaps), -1))[0]
        array = array - (gaps @ slopes).reshape(array.shape)
        return Matrix(array, value.axes) if isinstance(value, Matrix) else array

    return scope.having({name: moved(value) for name, value in scope.values.items()})


@register(VECTOR_FORMS, "fisher")
def _information(node: Op, scope: Scope) -> Value:
    """The curvature of the expected log-likelihood, whose draws stay those of the true parameters."""
    (target,), model, source = node.args, scope.model, Source(_COUNTS[0] // 4)
    drawn = _with_samples(op("list", *(op("sum", law.variable) for law in model.observed)), scope, source)
    centre, step = evaluate(target, scope), 1e-3
    size = centre.size if isinstance(centre, Matrix) else 1
    if isinstance(centre, Matrix) and all(centre.axes):
        raise UnknownError("the information about a matrix has no numerical meaning")

    def height(shift: Any) -> Any:
        moved = centre + matrix_of(shift.tolist()) if isinstance(centre, Matrix) else centre + MP.mpf(shift[0])
        return floats(evaluate(op("loglik"), bind(target, moved, drawn)))

    steps = step * np.eye(size)
    rows = [
        [(height(a - b) + height(b - a) - height(a + b) - height(-a - b)) / (4 * step**2) for b in steps] for a in steps
    ]
    mean = source.average(matrix_of(rows) if isinstance(centre, Matrix) else rows[0][0], 1.0, scope)[0]
    return mean * scope.doubt.blur(MP.one, 1e-4)


@register(VECTOR_FORMS, "mse")
def _mean_squared_error(node: Op, scope: Scope) -> Value:
    """For a vector, the mean of the squared distance."""
    gap = node.args[0] - (node.args[1] if len(node.args) > 1 else args_of(node.args[0])[0])
    fixed = both(*(law.variable for law in scope.model.priors))
    square = op("trace", op("transpose", gap) * gap)
    return evaluate(op("E", square if fixed == TRUE else op("|", square, fixed)), scope)


@register(VECTOR_FORMS, "crlb")
def _bound(node: Op, scope: Scope) -> Value:
    """Location and spread carry no information about each other in these families, so each adds a term."""
    terms = []
    for unknown in scope.model.unknowns:
        if name_of(unknown) in names(spelt_out(node.args[0], scope)):
            slope = evaluate(op("diff", node.args[0], unknown), scope)
            is_gradient = isinstance(evaluate(unknown, scope), Matrix) and not all(slope.axes)
            inner = bind(_VALUE, slope.transposed() if is_gradient else slope, scope)
            terms.append(evaluate(_VALUE * _inverse_information(unknown, scope) * op("transpose", _VALUE), inner))
    return apply("+", MP.zero, *terms)


def _inverse_information(unknown: Node, scope: Scope) -> Node:
    """Chances can move only in the directions that keep their sum."""
    inverse = op("inv", op("fisher", unknown))
    if shapes_of(scope.model).domain(name_of(unknown)) != "simplex":
        return inverse
    ones = op("vector", 1, Sym("_k"), 1, op("dim", unknown))
    return inverse - inverse * ones * op("transpose", ones) * inverse / (op("transpose", ones) * inverse * ones)
