"""The value of a formula in which nothing symbolic is left."""

import random
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Any, TypeVar

import numpy as np

from derive.errors import UnsolvedError
from derive.model.support import literal
from derive.notation.tree import Node, Op, Sym, bound_variable, decimal, is_statistic, names, walk
from derive.notation.vocabulary import CONSTANTS
from derive.questions.givens import exact_or_rounded
from derive.questions.work import NeedsValuesError, Work
from derive.verify.arithmetic import MP, UndefinedError, UnknownError, Value, is_plain
from derive.verify.evaluate import evaluate
from derive.verify.scope import Doubt, Scope

T = TypeVar("T")


def is_settled(work: Work, node: Node) -> bool:
    """Whether every name in a formula has a given value."""
    model = work.model
    bound = {name for part in walk(node) if (variable := bound_variable(part)) for name in names(variable)}
    known = (set(CONSTANTS) - model.parameters) | bound | model.words.keys() | model.arrays.keys()
    known |= {
        key.name for key, value in model.values.items() if isinstance(key, Sym) and set(names(value)) <= set(CONSTANTS)
    }
    draws = model.sizes.keys() & set(names(node, is_statistic))
    return known.issuperset(names(node)) and not draws - bound


def value_of(work: Work, formula: Node) -> Value:
    """The value, with as many digits of working as it takes for all of a float's to stand. None if it has symbols."""
    if not is_settled(work, formula):
        return None
    point, previous = work.givens.data, None
    for digits in (30, 60, 150, 600):
        try:
            with MP.workdps(digits), np.errstate(all="ignore"):
                value = evaluate(formula, scope := replace(point, doubt=Doubt()))
        except UnknownError:
            return None
        except UndefinedError:
            continue
        if isinstance(value, bool) or not is_plain(value):
            return value
        if scope.doubt.inexact:
            return _precise(value, formula, point)
        if previous is not None and (not value or abs(value) < abs(previous) / 1e20):
            if digits > 100:
                return MP.zero  # It keeps shrinking as digits are added.
        elif previous is not None and (value == previous or abs(value - previous) <= 1e-17 * abs(value)):
            return value
        previous = value
    raise NeedsValuesError("The formula has no value for the given numbers.")


def _precise(value: Value, formula: Node, point: Scope) -> Value:
    with np.errstate(all="ignore"):
        shaken = evaluate(formula, replace(point, doubt=Doubt(shaking=random.Random(0))))
    is_zero = abs(value) < 10 * abs(shaken - value) < 1e-9
    if is_zero:
        return MP.zero
    if abs(shaken - value) > 1e-8 * abs(value):
        raise UnsolvedError("The value could not be found to eight digits.")
    return value


def _each(value: Value, convert: Callable[[Value], T], join: Callable[[list[T]], T]) -> T:
    if is_plain(value):
        return convert(MP.mpf(value))
    return join([_each(entry, convert, join) for entry in (value if isinstance(value, list) else value.tolist())])


def _listed(entries: list[Node]) -> Node:
    return Op("list", tuple(entries))


def as_python(value: Value) -> Any:
    """An int or a float, or nested lists of them. A number that no float can hold has none."""

    def number(entry: Value) -> Any:
        if MP.isint(entry) and abs(entry) < 2**63:
            return int(entry)
        return float(entry) if 1e-307 < abs(entry) < 1e308 else None

    return _each(value, number, list)


def as_formula(value: Value) -> Node:
    return _each(value, lambda entry: exact_or_rounded(entry, trusted=12), _listed)


def as_decimals(value: Value) -> Node:
    """Four significant digits, or up to six where that is all of them."""

    def rounded(entry: Value) -> Node:
        node = exact_or_rounded(entry, trusted=14)
        if not isinstance(exact := literal(node), Fraction):
            return node
        return decimal(exact, 6 if (exact * 10**6).denominator == 1 else 4)

    return _each(value, rounded, _listed)
