"""A function whose constants and samples are fixed. It checks what must hold, and evaluates the answers."""

from dataclasses import replace
from typing import Any

import numpy as np

from derive.errors import InputError, NoAnswerError
from derive.model.model import name_of
from derive.model.shapes import next_law
from derive.notation.text import show
from derive.notation.tree import Node, Sym, args_of, head_of, op, rewrite
from derive.numeric.data.arguments import keyword_of
from derive.numeric.vectors.arguments import Arguments
from derive.numeric.vectors.cholesky import NotDefiniteError
from derive.numeric.vectors.evaluation import Evaluation
from derive.numeric.vectors.folding import OfRows, folded
from derive.numeric.vectors.formulas import Answer, Formulas

_ROUNDING = 1e-9


class Fitted:
    def __init__(self, formulas: Formulas, arguments: Arguments) -> None:
        self._formulas, self._arguments = formulas, arguments
        stated = {axis: np.float64(length) for axis, length in formulas.layout.shapes.dimensions.items() if length}
        self._constants = Evaluation(formulas.layout, stated | arguments.values, arguments.samples, arguments.rank)

    def __call__(self, **points: Any) -> Any:
        value = self._at(points)
        with np.errstate(all="ignore"):
            for event in self._formulas.constraints:
                if not _holds(event, value):
                    raise InputError(f"The model needs {_demand(event, value)}.")
            results = tuple(self._result(answer, value) for answer in self._formulas.answers)
        return results[0] if len(results) == 1 else results

    def shortcut(self, name: str) -> OfRows | None:
        """The only answer as a function of rows that the caller has checked. Call it in full once before."""
        (answer,) = self._formulas.answers
        is_plain = self._formulas.points == {name} and not self._constants.rank
        return folded(answer.formula, Sym(name), self._constants) if is_plain else None

    def _at(self, points: dict[str, Any]) -> Evaluation:
        added = replace(self._arguments, values={}, lengths=dict(self._arguments.lengths))
        for name, given in points.items():
            added.add_value(Sym(name), given, is_finite=False)
        fresh = {show(node): value for node, value in added.values.items() if node not in self._arguments.values}
        for name in self._formulas.needed:
            if name not in fresh and Sym(name) not in self._arguments.values:
                raise InputError(f"This function needs a value for `{keyword_of(name)}`.")
        return self._constants.having(fresh, max(self._constants.rank, added.rank))

    def _result(self, answer: Answer, value: Evaluation) -> Any:
        try:
            failed = next((event for event in answer.conditions if not _holds(event, value)), None)
            result: Any = value(answer.formula) if failed is None else None
        except NotDefiniteError as error:
            failed = op(">", error.args[0], 0)
        if failed is not None:
            is_of_rows = head_of(failed) in (">", ">=") and args_of(failed)[0] in self._formulas.model.sizes.values()
            hint = " There are too few rows." * is_of_rows
            raise NoAnswerError(f"`{show(answer.question)}` needs {_demand(failed, value)}.{hint}")
        for variable in answer.variables:
            if (inside := self._inside(variable, value)) is not None:
                result = np.where(inside, result, -np.inf if head_of(answer.question) == "log" else 0.0)
        return np.asarray(result).item() if not np.ndim(result) else result

    def _inside(self, variable: Node, value: Evaluation) -> Any:
        """Where a vector of chances or of counts is one that its family can have."""
        model, name = self._formulas.model, name_of(variable)
        if (domain := value.layout.shapes.domain(show(variable))) not in ("simplex", "counts"):
            return None
        law, vectors = model.laws.get(name) or next_law(model, model.laws[name.removesuffix("_new")]), value(variable)
        total = value(self._formulas.given(law.arguments["m"])) if domain == "counts" else 1
        allowed = (vectors >= 0) & ((vectors % 1 == 0) | (domain == "simplex"))
        return allowed.all(axis=-1) & (np.abs(vectors.sum(axis=-1) - total) < _ROUNDING)


def _is_definiteness(event: Node, value: Evaluation) -> bool:
    return head_of(event) == ">" and value.axes(args_of(event)[0]) == 2


def _holds(event: Node, value: Evaluation) -> bool:
    if _is_definiteness(event, value):
        try:
            return value(op("cholesky", args_of(event)[0])) is not None
        except NotDefiniteError:
            return False
    if head_of(event) == "=":
        return bool(np.all(np.abs(value(args_of(event)[0] - args_of(event)[1])) < _ROUNDING))
    return bool(np.all(value(event)))


def _demand(event: Node, value: Evaluation) -> str:
    plain = rewrite(event, lambda part: Sym("I") if head_of(part) == "identity" else None)
    if _is_definiteness(event, value):
        return f"`{show(args_of(plain)[0])}` to be positive definite, and it is not"
    numbers = [name for name in sorted(value.layout.free(event)) if not np.ndim(value(Sym(name)))]
    values = ", ".join(f"{name} = {value(Sym(name)):g}" for name in numbers)
    return f"`{show(plain)}`, which is false{values and ' for '}{values}"
