"""The compiled function, the exported module and mpmath agree on the answers of the test cases.

Each answer is derived without the case's data, which become arguments: first as they are, and then resampled.
A few seeded cases run by default, and all of them with DERIVE_ALL_CASES=1.
"""

import inspect
from contextlib import suppress

import numpy as np
import pytest
from support.cases import CASES, close, is_numeric, load, points, some
from support.formula import evaluate, exact

from derive.errors import NoAnswerError
from derive.model.problem import Problem
from derive.model.statements import read_model
from derive.notation.parser import parse
from derive.notation.text import show
from derive.notation.tree import Sym
from derive.numeric.answers import readable
from derive.numeric.data.arguments import keyword_of
from derive.numeric.export.module import export, without_data
from derive.numeric.function import NumericFunction

PATHS = [
    path
    for path in sorted((CASES / "problems").rglob("*.toml"))
    if not any(
        family in load(path).get("model", "") for family in ("Mv", "Wishart", "Dirichlet", "Categorical", "Multinomial")
    )
]
# There the general answer is a supremum, which the function returns and the derivation for the data refuses.
PATHS = [path for path in PATHS if path.stem != "excluded-end"]
CHOSEN = some(PATHS, 8)


def arguments_at(case, full, model, point):
    """The point's values and the data that the model has lost, as keywords."""
    numbers = {name: value for name, value in point.items() if name.isidentifier()}
    if "sigma^2" in point:
        numbers["sigma"] = point["sigma^2"] ** 0.5
    lost = {
        show(key): float(evaluate(show(value), numbers))
        for key, value in full.values.items()
        if key not in model.values
    }
    samples = {name: array for name, array in full.arrays.items() if name not in model.arrays}
    statistics = {key: value for key, value in lost.items() if not key.isidentifier()}
    everything = {**numbers, **{key: value for key, value in lost.items() if key.isidentifier()}, **samples}
    return everything, {} if any(np.ndim(everything.get(name)) for name in model.sizes) else statistics


def called(function, everything, statistics, names):
    keywords = {keyword_of(name): value for name, value in everything.items() if keyword_of(name) in names}
    return np.asarray(function(**keywords, **({"statistics": statistics} if statistics else {}))).tolist()


def names_taken(function, everything):
    interface = function._interface
    has_formula = function._answers.each[0].formula is not None
    used = {*interface.samples, *interface.values, *map(show, interface.model.sizes.values())}
    return {
        key for key, name in interface.names.items() if name in used or not (has_formula or name in interface.estimated)
    }


def resampled(model, everything, generator):
    """Rows drawn again from each sample, with a few more of them."""
    found, rows = dict(everything), {}
    for name, size in model.sizes.items():
        if np.ndim(everything.get(name)) == 1 and isinstance(size, Sym):
            length = len(everything[name])
            chosen = rows.setdefault(size, np.r_[:length, generator.integers(length, size=11)])
            found[name], found[size.name] = np.asarray(everything[name])[chosen].tolist(), len(chosen)
    return found if rows else None


def faults(case, ask, expected):
    full = read_model(case.get("model", ""), case.get("given"))
    model, question = without_data(full), parse(ask)
    if isinstance(expected, dict):
        with pytest.raises(NoAnswerError):
            function = NumericFunction(model, [question])
            everything, statistics = arguments_at(case, full, model, points(case)[0])
            everything |= {name: 1 for name in function._interface.values if name in model.parameters - {*everything}}
            called(function, everything, statistics, names_taken(function, everything))
        return
    function = NumericFunction(model, [question])
    module = export(Problem("", "", full, (question,), (ask,)))
    exec(module.text, namespace := {})
    exported, (answer,) = namespace.get(module.names.get(ask)), function._answers.each
    tolerance = case.get("tolerance", 1e-9)
    for point in points(case):
        want = evaluate(expected, point) if isinstance(expected, str) else exact(expected)
        everything, statistics = arguments_at(case, full, model, point)
        trials = [(everything, want)]
        if not statistics and answer.formula and (other := resampled(model, everything, np.random.default_rng(0))):
            want = None
            with suppress(KeyError, ValueError):  # The formula holds an estimate, or is a list.
                want = evaluate(readable(answer.formula), {k: v for k, v in other.items() if is_numeric(v)})
            trials.append((other, want))
        for values, want in trials:
            got = called(function, values, statistics, names_taken(function, values))
            if want is not None and not close(got, want, tolerance):
                yield f"{ask}: the function gives {got}, not {want}"
            names = inspect.signature(exported).parameters if exported else {}
            if exported and all(name.removesuffix("_") in values for name in names):
                try:
                    printed = called(exported, values, {}, names)
                except ValueError as error:
                    assert "The answer needs" in str(error) or "converge" in str(error) or values.get("n") == 0
                    continue
                if not close(printed, got, tolerance):
                    yield f"{ask}: the module gives {printed}, not {got}"


@pytest.mark.parametrize("path", CHOSEN, ids=lambda path: path.stem)
def test_function_module_and_mpmath_agree(path):
    case = load(path)
    assert not [fault for ask, expected in case["expect"].items() for fault in faults(case, ask, expected)]
