"""Derive once, substitute often: a derivation in symbols, finished with one variant's numbers."""

from dataclasses import replace

from derive.model.model import Model
from derive.notation.tree import Node, names
from derive.notation.vocabulary import CONSTANTS
from derive.questions.numbers import with_numbers
from derive.questions.solve import solve
from derive.questions.work import Result, Work
from derive.steps import Claim, Derivation, Step
from derive.verify.derivation import verified


def in_symbols(model: Model, question: Node) -> Derivation | None:
    """With no given number in it. None where the way depends on the numbers."""
    if model.is_multivariate or not model.laws:
        return None
    symbolic = {key: value for key, value in model.values.items() if set(names(value)) - set(CONSTANTS)}
    general = solve(replace(model, values=symbolic, arrays={}), question)
    return None if general.formula is None or any(step.table for step in general.steps) else general


def with_values(general: Derivation, model: Model) -> Derivation:
    """Raises `UnsolvedError` if the numbers break a condition of the formula. The new lines are verified too."""
    assert general.formula is not None
    work = Work(model)
    work.conditions += general.conditions
    result = Result(general.formula, True, general.variables, general.support, general.distribution)
    derivation = with_numbers(work, general.question, result)
    established = Step("", Claim(general.question, ":=", general.formula))
    _, *steps = verified(model, [established, *work.lines], general.conditions)
    return replace(derivation, steps=(*general.steps, *steps))
