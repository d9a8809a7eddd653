"""The end of every derivation: formula = numbers = result."""

from dataclasses import replace
from itertools import islice

import numpy as np
import sympy as sp

from derive.algebra.tidy import tidy
from derive.notation.text import show
from derive.notation.tree import (
    TRUE,
    Node,
    Num,
    Op,
    Sym,
    args_of,
    bound_variable,
    decimal,
    head_of,
    is_statistic,
    names,
    walk,
)
from derive.notation.vocabulary import CONSTANTS, FAMILIES
from derive.questions.givens import exact_or_rounded
from derive.questions.work import NeedsValuesError, Result, Work
from derive.steps import Derivation, Relation
from derive.verify.arithmetic import MP, UndefinedError, UnknownError, Value, is_plain
from derive.verify.evaluate import evaluate, holds, is_shown_rounded
from derive.verify.scope import Doubt

_LONGEST_EXACT_RESULT = 90  # Characters. A longer exact number is shown by its decimal alone.


def with_numbers(work: Work, question: Node, result: Result) -> Derivation:
    """Put the remaining given values into a result, and find its value if nothing symbolic is left."""
    late = work.givens.all - work.givens.early
    work.givens.in_force = work.givens.all
    conditions = tuple(part for condition in work.conditions if (part := _event(work, condition)) != TRUE)
    if result.formula is None:
        return Derivation(question, (), conditions=conditions, variables=result.variables)
    general = work.unabbreviated(result.formula)
    numbers = work.givens.put_as_written(general, work.statistics, work.tree)
    value = value_of(work, general if work.model.is_multivariate else numbers)
    formula = numbers
    support = None if result.support is None else _worked(work, work.unabbreviated(result.support))
    with work.where(*[result.support] * (result.support is not None)):  # type: ignore[list-item]
        if numbers != general and late:
            work.show(question, numbers, "core.numbers")
            formula = _worked(work, numbers) if not work.model.is_multivariate else numbers
            if len(show(formula)) <= _LONGEST_EXACT_RESULT or value is None:
                work.then(formula, "core.arithmetic", key=True)
        if value is not None:
            formula = _with_decimal(work, question, formula, value, (result.formula, numbers, formula), result.exact)
    named = None if result.distribution is None else _worked(work, work.unabbreviated(result.distribution))
    plain = None if value is None else _plain(value)
    return Derivation(question, (), formula, general, plain, result.variables, support, named, conditions)


def _worked(work: Work, node: Node) -> Node:
    """With the given values put in and the arithmetic done."""
    if head_of(node) in (*FAMILIES, "list", "=", ":") and not (head_of(node) == "Gamma" and len(args_of(node)) == 1):
        keyword = head_of(node) == "=" and isinstance(args_of(node)[0], Sym)
        parts = (arg if keyword and not k else _worked(work, arg) for k, arg in enumerate(args_of(node)))
        return Op(head_of(node) or "", tuple(parts))
    numbers = work.givens.put_as_written(node, work.statistics, work.tree)
    if work.model.is_multivariate or head_of(node) in ("<", "<=", ">", ">=", "and", "or"):
        parts = args_of(numbers)
        return (
            numbers if work.model.is_multivariate else Op(head_of(node) or "", tuple(_worked(work, p) for p in parts))
        )
    expr = work.put(work.expr(numbers))
    if expr.has(sp.nan, sp.zoo):
        raise NeedsValuesError("The formula has no value for the given numbers.")
    return work.tree(tidy(expr) if expr.free_symbols else expr)


def _event(work: Work, condition: Node) -> Node:
    """What is left of a condition once the given values are in."""
    numbers = work.givens.put_as_written(condition, work.statistics, work.tree)
    if _is_settled(work, numbers):
        judge = work.judge(work.givens.all)
        judge.conditions = ()
        verdict = all(holds(numbers, scope) for scope in islice(judge.scopes(judge.points_for([numbers])), 1))
    elif work.model.is_multivariate or numbers == condition:
        return numbers
    elif (verdict := work.facts.holds(work.expr(numbers))) is None:  # type: ignore[assignment]
        return work.tree(work.facts.plainest(work.expr(numbers)))
    if not verdict:
        work.conditions.remove(condition)
        raise NeedsValuesError(f"The formula needs `{show(condition)}`, which the given values break.")
    return TRUE


def _is_settled(work: Work, node: Node) -> bool:
    """Whether every name in a formula has a given value."""
    model = work.model
    bound = {name for part in walk(node) if (variable := bound_variable(part)) for name in names(variable)}
    known = (set(CONSTANTS) - model.parameters) | bound | model.words.keys() | model.arrays.keys()
    known |= {key.name for key, value in model.values.items() if isinstance(key, Sym) and _is_number(value)}
    known |= {"I", "d", "K"} if model.is_multivariate and model.arrays else set()
    draws = model.sizes.keys() & set(names(node, is_statistic)) if not model.is_multivariate else set()
    return known.issuperset(names(node)) and not draws - bound


def _is_number(node: Node) -> bool:
    return set(names(node)) <= set(CONSTANTS)


def value_of(work: Work, formula: Node) -> Value:
    """The value, with as many digits of working as it takes for fifteen to stand."""
    if not _is_settled(work, formula):
        return None
    judge = work.judge(work.givens.all)
    scopes = judge.scopes(judge.points_for([formula])) if names(formula) else iter([work.givens.data])
    if (scope := next(scopes, None)) is None:
        return None
    previous = None
    for digits in (30, 60, 150, 600):
        try:
            with MP.workdps(digits), np.errstate(all="ignore"):
                value = evaluate(formula, scope := replace(scope, doubt=Doubt()))
        except UnknownError:
            return None
        except UndefinedError:
            continue
        if scope.doubt.inexact or not is_plain(value) or (previous is not None and _agree(value, previous, digits)):
            return value if not is_plain(value) or previous is None or abs(value) > abs(previous) / 1e20 else MP.zero
        previous = value
    raise NeedsValuesError("The formula has no value for the given numbers.")


def _agree(value: Value, previous: Value, digits: int) -> bool:
    """A value that keeps shrinking as digits are added is zero."""
    if not value or abs(value) < abs(previous) / 1e20:
        return digits > 100
    return value == previous or abs(value - previous) <= 1e-17 * abs(value)


def _plain(value: Value) -> object:
    if isinstance(value, bool):
        return value
    if not is_plain(value):
        return [_plain(entry) for entry in (value if isinstance(value, list) else value.tolist())]
    value = MP.mpf(value)
    return int(value) if MP.isint(value) and abs(value) < 2**63 else float(value)


def _as_formula(value: Value) -> Node:
    if is_plain(value):
        return exact_or_rounded(value, trusted=12)
    return Op("list", tuple(map(_as_formula, value if isinstance(value, list) else value.tolist())))


def _with_decimal(
    work: Work, question: Node, formula: Node, value: Value, follows: tuple[Node, ...], exact: bool
) -> Node:
    """Write the decimal, unless the result is one already. Returns the formula to report."""
    size = args_of(formula)[0] if head_of(formula) == "neg" else formula
    if isinstance(value, bool) or isinstance(size, Num) or size == Sym("oo") or not abs(_largest(value)) < MP.inf:
        return formula
    shown = _decimals(value)
    if shown != formula:
        relation: Relation = "approx" if is_shown_rounded(shown) or not exact else "="
        if work.last in follows:
            work.then(shown, "core.decimal", relation=relation, key=True)
        else:
            work.show(question, shown, "core.decimal", relation=relation, key=True)
    mentions_arrays = any(name in work.model.arrays for name in names(formula))
    return _as_formula(value) if mentions_arrays or is_shown_rounded(formula) else formula


def _largest(value: Value) -> Value:
    return (
        abs(value)
        if is_plain(value)
        else max(map(_largest, value if isinstance(value, list) else value.tolist()), default=0)
    )


def _decimals(value: Value) -> Node:
    if not is_plain(value):
        return Op("list", tuple(map(_decimals, value if isinstance(value, list) else value.tolist())))
    node = exact_or_rounded(value, trusted=14)
    size = args_of(node)[0] if head_of(node) == "neg" else node
    exact = size.value if isinstance(size, Num) else args_of(size)[0].value / args_of(size)[1].value  # type: ignore[attr-defined]
    return decimal(exact if value > 0 else -exact, 6 if (exact * 10**6).denominator == 1 else 4)
