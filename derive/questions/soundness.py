"""Refusing a problem that contradicts itself, before any question is asked of it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import sympy as sp

from derive.errors import InputError
from derive.model.law import Law
from derive.model.model import Model, name_of
from derive.model.support import literal
from derive.notation.text import show
from derive.notation.tree import Node, Sym, both, is_statistic, names, op, operands, walk
from derive.questions.typed_densities import with_valid_ranges
from derive.questions.vectors.soundness import sound_vectors
from derive.questions.work import Work
from derive.verify.arithmetic import MP, UndefinedError, UnknownError, Value
from derive.verify.evaluate import evaluate
from derive.verify.scope import Scope


def sound(model: Model) -> Model:
    """The model, with the ranges that its typed densities imply. Raises `InputError` if it cannot be."""
    scope = Scope(model, {}, {}, {key: value for key, value in model.values.items() if isinstance(key, Sym)})
    with np.errstate(all="ignore"):
        if model.is_multivariate:
            return sound_vectors(model)
        _check_parameters(model, scope)
        for law in model.observed:
            _check_data(model, law, scope)
    if any(is_statistic(part) for key in model.values for part in walk(key)):
        _check_statistics(model)
    return with_valid_ranges(model)


def _known(node: Node, scope: Scope) -> Value:
    """None if the given values do not settle it."""
    try:
        return evaluate(node, scope)
    except UnknownError:
        return None
    except UndefinedError:
        raise InputError(f"`{show(node)}` has no value for the given numbers.") from None


def _check_parameters(model: Model, scope: Scope) -> None:
    given = ((law, law.support.event(law.variable)) for law in model.priors if law.variable in model.values)
    demands = [*((law, event) for law in model.laws.values() for event in law.constraints), *given]
    for law, event in [*demands, *((None, event) for event in model.constraints)]:
        if not model.parameters & set(names(event)) & {"pi", "e"} and _known(event, scope) is False:
            values = ", ".join(
                f"{name} = {show(model.values[Sym(name)])}" for name in names(event) if Sym(name) in model.values
            )
            who = f"`{show(law.written)}`" if law else "The model"
            raise InputError(f"{who} needs `{show(event)}`, which is false{values and ' for '}{values}.")
    counts = [*model.sizes.values(), *(argument for law in model.laws.values() for argument in law.whole)]
    for count in counts:
        value = _known(count, scope)
        if (
            value is not None
            and MP.isfinite(value)
            and (not MP.isint(value) or (value < 0 and count in model.sizes.values()))
        ):
            raise InputError(f"`{show(count)}` counts something, so it cannot be {MP.nstr(value)}.")


def _demands_on_data(law: Law) -> Iterator[tuple[Node, str]]:
    x = law.variable
    for event in operands(law.support.event(x), "and"):
        yield event, f"`{show(law.written)}` needs `{show(event)}`"
    if law.support.discrete and not law.support.values:
        yield op("=", x, op("floor", x)), f"`{show(law.written)}` takes whole numbers"
    for event in law.constraints:
        yield event, f"`{show(law.written)}` needs `{show(event)}`"


def _check_data(model: Model, law: Law, scope: Scope) -> None:
    columns = {
        name: model.arrays[name] for name in (name_of(law.variable), *model.covariates(law)) if name in model.arrays
    }
    for name in names(law.written):
        if name in model.arrays and name not in model.sizes:
            raise InputError(
                f"`{name}` is given as an array. If it has a value for each observation, write `{name}[i]`."
            )
    for name, column in columns.items():
        if column.ndim != 1:
            raise InputError(f"`{name}` must be a flat list of numbers, one for each observation.")
    for event, cause in _demands_on_data(law):
        if used := [name for name in names(event) if name in columns]:
            allowed = _known(both(event), scope.having(columns, new_axes=1))
            if allowed is not None and not np.all(allowed):
                row = int(np.argmin(allowed))
                raise InputError(f"Value {row + 1} of `{used[0]}` is {columns[used[0]][row]:g}, but {cause}.")


def _check_statistics(model: Model) -> None:
    stated = {key: value for key, value in model.values.items() if any(map(is_statistic, walk(key)))}
    for key in stated:
        if model.size(key) is None:
            raise InputError(f"`{show(key)}` is given, but runs over no sample of the model.")
    work = Work(model, specific=True)
    general, statistics = Work(replace(model, values={}, arrays={})), work.statistics
    for key, value in stated.items():
        gap = work.put(work.expr(key) - work.expr(value)) if len(stated) > 1 or model.arrays else sp.S.Zero
        if gap.is_number and gap and abs(gap.evalf()) > 1e-6 * abs(work.put(work.expr(value)).evalf()):
            raise InputError(f"`{show(key)} = {show(value)}` contradicts the other given values.")
        if work.expr(key).is_integer and (literal(value) or 0) % 1:
            raise InputError(f"`{show(key)}` is a whole number, so it cannot be {show(value)}.")
    implied = [op("sum", law.variable) for law in model.observed]
    if len(stated) > 1:
        implied += [op("sum", (law.variable - op("mean", law.variable)) ** 2) for law in model.observed]
    for node in dict.fromkeys([*filter(is_statistic, stated), *implied]):
        lows, highs = general.facts.range_of(symbol := general.expr(node))
        for sign, bounds in ((">", lows), ("<", highs)):
            for bound, strict in bounds:
                gap = work.put(work.expr(general.tree(symbol - bound))) * (1 if sign == ">" else -1)
                if gap.is_number and (gap < 0 or (strict and gap == 0 and work.put(statistics.size(symbol)) != 0)):
                    demand = op(sign + "=" * (not strict), node, general.tree(bound))
                    raise InputError(
                        f"The given values contradict each other: `{show(demand)}` must hold, and does not."
                    )
