"""A call's keywords, sorted into values and samples and checked against what the answers leave open."""

import keyword
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from derive.errors import InputError
from derive.model.model import name_of
from derive.notation.parser import parse, suggestion
from derive.notation.text import show
from derive.notation.tree import Node, Sym, head_of, is_statistic, names, rewrite, walk
from derive.numeric.answers import Answers
from derive.numeric.native.columns import is_readable

OPTIONS = ("by", "statistics")


def keyword_of(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) or name in OPTIONS else name


def as_numbers(name: str, given: Any, words: Mapping[str, int]) -> np.ndarray:
    """An array that a kernel can read. NumPy's own are not copied."""
    try:
        if isinstance(given, np.ma.MaskedArray):
            given = np.ma.filled(given.astype(float), np.nan)
        array = np.asarray(given)
        if is_readable(array.dtype):  # One kernel serves a number of any type, unless a float would round it.
            return array if array.ndim or abs(array.item()) > 2**53 else array.astype(float, copy=False)
        if words and array.dtype.kind in "OUT":
            return np.vectorize(lambda value: words.get(value, value), [float])(array)
        if array.dtype.kind in "fiuO" and not (array.size and isinstance(array.flat[0], str | bytes)):
            return np.vectorize(_as_float, [float])(array) if array.dtype.kind == "O" else array.astype(float)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"`{name}` must hold real numbers, in rows of one length: {error}.") from None
    raise InputError(f"`{name}` must hold real numbers, not values of the type `{array.dtype}`.")


def _as_float(value: Any) -> float:
    return np.nan if value is None or type(value).__name__ == "NAType" else float(value)


def as_sample(name: str, given: Any, words: Mapping[str, int]) -> np.ndarray:
    array = as_numbers(name, given, words)
    if array.ndim > 1:
        advice = f"For several samples use `by=`, and for chunks of one pass `iter({keyword_of(name)})`."
        raise InputError(f"The sample `{name}` must have one dimension, but has the shape {array.shape}. {advice}")
    return array.reshape(-1) if array.ndim == 0 else array


@lru_cache(1024)
def _parsed(text: str) -> Node:
    return parse(text)


@dataclass
class Arguments:
    values: dict[str, np.ndarray]
    samples: dict[str, Any]  # As they came: each may yet be a stream.
    statistics: tuple[Node, ...]
    paths: dict[str, tuple[str, ...]]  # Where in the call each name stood, unless its value was changed on the way.


class Interface:
    """The names that a function takes."""

    def __init__(self, answers: Answers) -> None:
        self.answers, self.model = answers, (model := answers.model)
        is_general = all(answer.formula is not None for answer in answers.each)
        inside = answers.names_in(answers.statistics)
        self.samples = [name for name in inside if name in model.sizes]
        bare = [rewrite(f, lambda part: Sym("oo") if answers.is_statistic(part) else None) for f in answers.formulas]
        self.outside = answers.names_in(bare)
        self.values = list(dict.fromkeys([*self.outside, *(name for name in inside if name not in model.sizes)]))
        order = [name for statement in model.statements for name in names(statement)]
        self.values.sort(key=lambda name: order.index(name) if name in order else -1)
        asked = answers.names_in([answer.question for answer in answers.each])
        variables = {name for answer in answers.each for name in answer.variables}
        # An unknown that the answer does without is estimated or integrated out: to take a value for it would mislead.
        self.estimated = set(map(name_of, model.unknowns)) - {*self.values, *variables}
        if (not (answers.statistics or model.priors) and is_general) or (
            not is_general and not model.priors and not any(_estimates(each.question) for each in answers.each)
        ):
            self.estimated = set()
        fixed = {*map(show, model.values), *model.arrays}
        others = [*model.symbols, *asked, *variables, *(f"{name}_new" for name in model.sizes)]
        accepted = (name for name in answers.names_in([*map(Sym, others)]) if name not in fixed)
        self.names = {keyword_of(name): name for name in (*self.samples, *self.values, *accepted)}
        self.squares = {f"{name}{power}": name for name in self.names.values() for power in ("^2", "2", "_squared")}

    def read(self, keywords: Mapping[str, Any]) -> Arguments:
        arguments = Arguments({}, {}, (), {})
        for path, key, given in self._entries(keywords):
            if isinstance(key, str):
                self._take(arguments, path, key, given)
            else:
                arguments.statistics += (key,)
                arguments.values[show(key)], arguments.paths[show(key)] = as_numbers(show(key), given, {}), path
        for name in self.samples if not arguments.statistics else ():
            if name in self.model.arrays:
                arguments.samples.setdefault(name, self.model.arrays[name])
        if arguments.statistics and arguments.samples:
            raise InputError(f"Give either the sample `{min(arguments.samples)}` or `statistics`, not both.")
        return arguments

    def _entries(self, keywords: Mapping[str, Any]) -> Iterator[tuple[tuple[str, ...], str | Node, Any]]:
        yield from (((key,), key, given) for key, given in keywords.items() if key != "statistics")
        statistics = keywords.get("statistics")
        if not isinstance(statistics, Mapping | None):
            raise InputError('`statistics` takes a dict, such as `{"n": 20, "sum(x)": 7}`.')
        for text, given in (statistics or {}).items():
            key = _parsed(str(text))
            if not isinstance(key, Sym) and not any(is_statistic(part) and self.model.size(part) for part in walk(key)):
                raise InputError(f"`{text}` is no statistic of this model's sample.")
            yield ("statistics", text), key.name if isinstance(key, Sym) else key, given

    def _take(self, arguments: Arguments, path: tuple[str, ...], key: str, given: Any) -> None:
        name = self.names.get(key) or self.names.get(keyword_of(key)) or self.squares.get(key)
        if name is None:
            listed = ", ".join(f"`{keyword_of(name)}`" for name in (*self.samples, *self.values)) or "no arguments"
            raise InputError(
                f"`{key}` is not open in this function, which takes {listed}.{suggestion(key, self.names)}"
            )
        if name in self.estimated:
            raise InputError(
                f"`{name}` is unknown in the model. To fix it, write `known {name}` or give it to `Model`."
            )
        if name in arguments.values or name in arguments.samples:
            raise InputError(f"`{name}` is given twice.")
        if name in self.samples or (name in self.model.sizes and name not in self.answers.draws):
            arguments.samples[name] = given
        if name not in arguments.samples or name in self.answers.draws:
            arguments.values[name] = as_numbers(name, given, self.model.words)
        if key.removesuffix("_") == name.removesuffix("_"):
            arguments.paths[name] = path
        elif (arguments.values[name] < 0).any():
            raise InputError(f"`{key}` is the square of `{name}`, and cannot be negative.")
        else:
            arguments.values[name] = np.asarray(np.sqrt(arguments.values[name], dtype=float))

    def require(self, values: frozenset[str], samples: frozenset[str], has_statistics: bool) -> None:
        needed = [name for name in self.values if name not in values and (name in self.outside or not has_statistics)]
        needed = [*(name for name in self.samples if name not in samples and not has_statistics), *needed]
        if any(name in self.samples for name in needed):
            needed = [name for name in needed if Sym(name) not in self.model.sizes.values()]
        if needed:
            raise InputError(f"The function needs {', '.join(f'`{keyword_of(name)}`' for name in needed)}.")


def _estimates(question: Node) -> bool:
    return any(head_of(part) in ("mle", "map", "mom", "se", "wald") for part in walk(question))
