"""`Model.function` for a model of vectors."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from derive.errors import InputError, NoAnswerError, UnsolvedError
from derive.model.model import Model, name_of
from derive.model.shapes import next_law, shapes_of
from derive.notation.parser import suggestion
from derive.notation.text import show
from derive.notation.tree import ONE, ZERO, Node, Sym, args_of, head_of, is_statistic, names, op, substitute, walk
from derive.notation.vocabulary import CONSTANTS
from derive.numeric.data.arguments import keyword_of
from derive.numeric.data.labels import as_labels
from derive.numeric.vectors.arguments import Arguments
from derive.numeric.vectors.cholesky import NotDefiniteError
from derive.numeric.vectors.evaluation import Evaluation
from derive.numeric.vectors.layout import Layout
from derive.questions.solve import solve
from derive.steps import Derivation

_ROUNDING = 1e-9


class VectorFunction:
    """The variables of a density, such as `x_new`, may be batches of vectors. `fitted` fixes all the other names."""

    def __init__(self, model: Model, questions: Sequence[Node]) -> None:
        self.model, self.questions = model, tuple(questions)
        self.layout = layout = Layout(shapes_of(model).including(questions))
        found = [_derived(model, question) for question in questions]
        expressions = {key: value for key, value in model.values.items() if isinstance(key, Sym)}
        self.formulas = [
            layout.prepared(_put(d.general or ZERO, expressions), layout.shape(d.question).rows) for d in found
        ]
        self.conditions = [(d.question, layout.prepared(event)) for d in found for event in d.conditions]
        self.variables = [tuple(name_of(variable) for variable in d.variables) for d in found]
        self.densities_of = {variable for d in found for variable in d.variables}
        everything = op("list", *self.formulas, *(event for _, event in self.conditions))
        self.points = {name for each in self.variables for name in each} | (
            layout.free(everything) & {*model.sizes, *(f"{name}_new" for name in model.sizes)}
        )
        self.samples = [
            name for name in model.sizes if any(is_statistic(p) and name in names(p) for p in walk(everything))
        ]
        lone = [name for name, size in model.sizes.items() if _put(size, expressions) == ONE and name in self.points]
        self.samples += [name for name in lone if not any(name in each for each in self.variables)]
        measured = {*map(show, layout.shapes.dimensions), *(show(model.sizes[name]) for name in self.samples)}
        self.needed = sorted(layout.free(everything) - measured - (set(CONSTANTS) - model.parameters))
        self.checks = self._constraints(layout.free(everything) | set(self.samples))
        self.__doc__ = "\n".join(f"{show(d.question)} = {show(d.general or ZERO)}" for d in found)

    def _constraints(self, available: frozenset[str]) -> list[Node]:
        """Those of the model that are about the names in use."""
        shapes, laws = self.layout.shapes, self.model.laws.values()
        events = [shapes.dimensioned(event, law) for law in laws for event in law.constraints]
        used = [event for event in events if available & set(names(event)) - set(map(show, shapes.dimensions))]
        known = available | {"I", *map(show, shapes.dimensions)}
        return [self.layout.prepared(event) for event in dict.fromkeys(used) if known.issuperset(names(event))]

    def __call__(self, *positional: Any, by: Any = None, **keywords: Any) -> Any:
        if positional:
            raise InputError(f"Give each argument by its name, as in `f{self.__signature__}`.")
        if by is not None:
            return self._by_group(as_labels(by), keywords)
        points = {key: keywords.pop(key) for key in list(keywords) if key in self.points and key not in self.samples}
        return self.fitted(**keywords)(**points)

    def fitted(self, **keywords: Any) -> Fitted:
        """The function of the density's variables alone. Statistics and factors are worked out once."""
        arguments = self._read(keywords)
        return Fitted(
            self, arguments, Evaluation(self.layout, arguments.values, arguments.samples, self._rank(arguments))
        )

    def _rank(self, arguments: Arguments) -> int:
        return max(
            (np.ndim(value) - self.layout.shape(node).axes for node, value in arguments.values.items()), default=0
        )

    def _read(self, keywords: Mapping[str, Any]) -> Arguments:
        model, arguments = self.model, Arguments(self.layout)
        accepted = {
            keyword_of(name): name for name in (*self.needed, *self.samples, *model.symbols) if name not in model.arrays
        }
        given = {name: array for name, array in model.arrays.items() if name in (*self.needed, *self.samples)}
        for key, value in keywords.items():
            if key != "statistics" and key not in accepted:
                raise InputError(
                    f"`{key}` is not open in this function, which takes `{self.__signature__}`.{suggestion(key, accepted)}"
                )
            given |= {accepted[key]: value} if key != "statistics" else {}
        for name in sorted(given, key=lambda name: np.isscalar(given[name])):  # A number may stand for a vector.
            if name in self.samples:
                arguments.add_sample(name, given[name])
            else:
                arguments.add_value(Sym(name), given[name])
        arguments.add_statistics(keywords.get("statistics") or {})
        for axis, length in self.layout.shapes.dimensions.items():
            if length is not None:
                arguments.values[axis] = np.float64(length)
        return arguments

    def _by_group(self, labels: np.ndarray, keywords: Mapping[str, Any]) -> Any:
        """One result for each distinct label, in sorted order, along a new first axis."""
        samples = {name: np.asarray(keywords[name]) for name in self.samples if name in keywords}
        if not samples or any(len(sample) != len(labels) for sample in samples.values()):
            raise InputError("`by` takes one label for each row of the sample.")
        results = []
        for label in np.unique(labels).tolist():
            try:
                results.append(self(**{**keywords, **{name: rows[labels == label] for name, rows in samples.items()}}))
            except NoAnswerError as error:
                raise NoAnswerError(f"In the group {label!r}: {error}") from None
        return tuple(map(np.stack, zip(*results, strict=True))) if len(self.formulas) > 1 else np.stack(results)

    @property
    def __signature__(self) -> inspect.Signature:
        only, open_names = inspect.Parameter.KEYWORD_ONLY, dict.fromkeys([*self.samples, *self.needed])
        required = [inspect.Parameter(keyword_of(name), only) for name in open_names if name not in self.model.arrays]
        options = [inspect.Parameter(name, only, default=None) for name in ("by", "statistics") if self.samples]
        return inspect.Signature([*required, *options])

    def __repr__(self) -> str:
        return f"<function {', '.join(map(show, self.questions))} of {self.__signature__}>"


@dataclass(frozen=True)
class Fitted:
    function: VectorFunction
    arguments: Arguments
    evaluation: Evaluation

    def __call__(self, **points: Any) -> Any:
        function, layout = self.function, self.function.layout
        added = replace(self.arguments, values={}, lengths=dict(self.arguments.lengths))
        for name, given in points.items():
            added.add_value(Sym(name), given, is_finite=False)
        fresh = {show(node): value for node, value in added.values.items() if node not in self.arguments.values}
        if missing := [
            name for name in function.needed if name not in fresh and Sym(name) not in self.arguments.values
        ]:
            raise InputError(f"This function needs `{keyword_of(missing[0])}`. It takes `{function.__signature__}`.")
        ranks = (np.ndim(value) - layout.shape(Sym(name)).axes for name, value in fresh.items())
        evaluation = self.evaluation.having(fresh, max([self.evaluation.rank, *ranks]))
        with np.errstate(all="ignore"):
            self._check(evaluation)
            results = [self._result(evaluation, k) for k in range(len(function.formulas))]
        return results[0] if len(results) == 1 else tuple(results)

    def _check(self, evaluation: Evaluation) -> None:
        for event in self.function.checks:
            if not _holds(event, evaluation):
                raise InputError(f"The model needs {_demand(event, evaluation)}.")
        for question, event in self.function.conditions:
            if not _holds(event, evaluation):
                few = " There are too few rows." * any(
                    size in walk(event) for size in self.function.model.sizes.values()
                )
                raise NoAnswerError(f"`{show(question)}` needs {_demand(event, evaluation)}.{few}")

    def _result(self, evaluation: Evaluation, which: int) -> Any:
        function = self.function
        with _definite(function.questions[which]):
            value = evaluation(function.formulas[which])
        for name in function.variables[which]:
            if (inside := self._inside(name, evaluation)) is not None:
                value = np.where(inside, value, -np.inf if head_of(function.questions[which]) == "log" else 0.0)
        value = np.asarray(value)
        return value.item() if not value.ndim else value

    def _inside(self, name: str, evaluation: Evaluation) -> Any:
        """Where a vector of chances or of counts is one that its family can have."""
        model, domain = self.function.model, self.function.layout.shapes.domain(name)
        if domain not in ("simplex", "counts") or Sym(name) not in self.function.densities_of:
            return None
        law = model.laws.get(name) or next_law(model, model.laws[name.removesuffix("_new")])
        vectors = evaluation(Sym(name))
        total = evaluation(_put(law.arguments["m"], model.values)) if domain == "counts" else 1
        is_whole = (vectors % 1 == 0).all(axis=-1) if domain == "counts" else True
        return (vectors >= 0).all(axis=-1) & is_whole & (np.abs(vectors.sum(axis=-1) - total) < _ROUNDING)


def _derived(model: Model, question: Node) -> Derivation:
    found = solve(model, question)
    if found.general is None:
        raise (NoAnswerError if found.error_kind == NoAnswerError.kind else UnsolvedError)(found.error)
    return found


def _put(formula: Node, values: Mapping[Node, Node]) -> Node:
    filled = substitute(formula, values)
    return formula if filled == formula else _put(filled, values)


def _is_definiteness(event: Node, evaluation: Evaluation) -> bool:
    return head_of(event) == ">" and evaluation.layout.shape(args_of(event)[0]).axes == 2


def _holds(event: Node, evaluation: Evaluation) -> bool:
    try:
        if _is_definiteness(event, evaluation):
            return evaluation(op("cholesky", args_of(event)[0])) is not None
    except NotDefiniteError:
        return False
    if head_of(event) == "=":
        return bool(np.all(np.abs(evaluation(args_of(event)[0] - args_of(event)[1])) < _ROUNDING))
    return bool(np.all(evaluation(event)))


def _demand(event: Node, evaluation: Evaluation) -> str:
    if _is_definiteness(event, evaluation):
        return f"`{_plain(args_of(event)[0])}` to be positive definite, and it is not"
    numbers = [name for name in sorted(evaluation.layout.free(event)) if not np.ndim(evaluation(Sym(name)))]
    values = ", ".join(f"{name} = {evaluation(Sym(name)):g}" for name in numbers)
    return f"`{_plain(event)}`, which is false{values and ' for '}{values}"


def _plain(node: Node) -> str:
    return show(substitute(node, {part: Sym("I") for part in walk(node) if head_of(part) == "identity"}))


@contextmanager
def _definite(question: Node) -> Iterator[None]:
    try:
        yield
    except NotDefiniteError as error:
        raise NoAnswerError(
            f"`{show(question)}` needs `{_plain(error.args[0])}` to be positive definite, and it is not."
        ) from None
