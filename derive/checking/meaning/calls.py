"""What `name(arguments)` means: a special function, a moment, a density, a family or the writer's own function."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from derive.checking.meaning import densities, families, quantities
from derive.checking.meaning.arguments import conditions, items, renamed_draws, without_data
from derive.checking.meaning.glossary import DENSITIES
from derive.checking.reading.choices import UnreadableError
from derive.checking.reading.names import DOTS, INVERSE, NOTHING, Name, spelling
from derive.notation.tree import (
    DATA,
    Node,
    Op,
    Sym,
    args_of,
    both,
    head_of,
    is_statistic,
    names,
    op,
    rewrite,
    walk,
)
from derive.notation.vocabulary import CALLABLE, RELATIONS
from derive.verify.quantities import expected

if TYPE_CHECKING:
    from derive.checking.meaning.reader import Reader

_ALIASES = {"psi": "digamma", "psi_prime": "trigamma", "psi_1": "trigamma", "V": "Var", "SD": "sd", "CRLB": "crlb"}
_ALIASES |= {"Binomial": "binomial", "C": "binomial", "Beta": "B", "n_min": "hoeffding"}
_MOMENTS = ("E", "Var", "Cov", "sd", "se", "bias", "mse")
_LEVELLED = {"CI": "wald", "CrI": "interval", "Quantile": "quantile", "quantile": "quantile"}
_ARGUMENT = Sym("_argument")


def read_call(reader: Reader, name: Name, subjects: Sequence[Node], given: Sequence[Node]) -> Node:
    glossary = reader.glossary
    if not glossary.has_model and name.letter in DENSITIES and DATA in conditions(reader, given):
        name = replace(name, sub=(*name.sub, Name("post")))  # The posterior is another function than the prior.
    stem = replace(name, primes=0).text
    if not glossary.function(name, len(subjects)):
        for meaning in (_special, _moment, _distribution_function, quantities.named, _density):
            if found := meaning(reader, name, tuple(subjects), tuple(given)):
                return found
    try:
        arguments = without_data(reader, subjects)
    except UnreadableError:
        arguments = []
    events = any(head_of(argument) in (*RELATIONS, "not", "and") for argument in arguments)
    if (
        name.letter in ("P", "Pr", "E", "Var") or events or not arguments
    ):  # It can still be given a value, and then used.
        return Sym(spelling(op("call", name, op("list", *subjects), op("list", *given))))
    if not name.primes:
        return op("apply", Sym(stem), *arguments)
    slope: Node = op("apply", Sym(stem), _ARGUMENT, *arguments[1:])
    for _ in range(name.primes):
        slope = op("diff", slope, _ARGUMENT)
    return op("at", slope, _ARGUMENT, arguments[0])


def _special(reader: Reader, name: Name, subjects: tuple[Node, ...], given: tuple[Node, ...]) -> Node | None:
    head = _ALIASES.get(name.text, name.text)
    if head == "\\#":
        counted = rewrite(subjects[0], lambda part: args_of(part)[-1] if head_of(part) == ":" else None)
        return op("sum", op("indicator", reader.read(counted)), *[NOTHING] * 3)
    if head in ("max", "min", "median", "mean") and (DATA in (found := items(reader, subjects)) or len(found) == 1):
        drawn = [reader.glossary.sample(part.letter) for s in subjects for part in walk(s) if isinstance(part, Name)]
        sample = next(filter(None, drawn), None) or Sym(next(iter(reader.glossary.model.sizes), "x"))
        first = op(f"{head}_over", found[0], NOTHING) if DATA not in found else op(head, sample)
        rest = [item for item in found[DATA not in found :] if item != DATA]
        return op(head, first, *rest) if rest else first
    if name.letter in ("I", "indicator") and (event := _indicated(reader, name, subjects)):
        return op("indicator", event)
    if head == "B" and len(subjects) == 1 and reader.glossary.is_array(vector := reader.read(subjects[0])):
        return op("prod", op("Gamma", vector)) / op("Gamma", op("sum", vector))
    if head == "Gamma_prime" and len(subjects) == 1:
        return op("Gamma", value := reader.read(subjects[0])) * op("digamma", value)
    if len(name.sub) == 1 and (name.letter, len(subjects)) in (("I", 2), ("Gamma", 1)):
        return Op("BetaI" if name.letter == "I" else "MvGamma", tuple(map(reader.read, (*name.sub, *subjects))))
    if name.letter == "Phi" and name.sub == (INVERSE,):
        return op("PhiInv", reader.read(subjects[0]))
    if head == "phi" and len(subjects) == 1 and not given:
        return families.density(op("Normal", 0, 1), reader.read(subjects[0]))
    if name.text == "Exponential" and len(subjects) == 1 and not reader.choices.pick(("Exp", subjects), (True, False)):
        return op("exp", reader.read(subjects[0]))
    is_family = (
        name.text in families.NAMES
        and (len(subjects) > 1 or head != "Gamma")
        and not (name.text == "Beta" and reader.choices.pick(("B", subjects), (False, True)))
    )
    if (
        head in CALLABLE
        and head not in (*_MOMENTS, *DENSITIES, "likelihood", "loglik", "score", "fisher")
        and not (given or is_family)
    ):
        return Op(head, tuple(map(reader.read, subjects))) if len(subjects) in CALLABLE[head] else None
    if name.letter in _LEVELLED and name.sub:
        level = reader.read(name.sub[0])
        return op(_LEVELLED[name.letter], reader.read(subjects[0]), op("|", level, DATA) if given else level)
    return families.read_family(reader, name, subjects, given)


def _indicated(reader: Reader, name: Name, subjects: tuple[Node, ...]) -> Node | None:
    """The event of `I(x > 0)`, or of `I_{[0, \\theta]}(x)`."""
    if all(head_of(subject) in (*RELATIONS, "and", "or", "\\in") for subject in subjects):
        return both(*map(reader.read, subjects))
    match name.sub:
        case (Op("group", (Op("list", (low, high)),)),):
            return reader.read(both(op("<=", low, subjects[0]), op("<=", subjects[0], high)))
    return None


def _moment(reader: Reader, name: Name, subjects: tuple[Node, ...], given: tuple[Node, ...]) -> Node | None:
    glossary, head = reader.glossary, _ALIASES.get(name.letter, name.letter)
    if head not in _MOMENTS or (name.letter == "V" and not glossary.mentions("variance")):
        return None
    reader = replace(reader, stated=None)
    terms = [reader.read(subject) for subject in subjects]
    below = [part for sub in name.sub for part in (args_of(args_of(sub)[1]) if head_of(sub) == "|" else ())]
    held = conditions(reader, [*given, *below])
    if DATA in held:
        terms = [renamed_draws(reader, term) for term in terms]
    if not glossary.model.priors:
        held = [item for item in held if item != DATA and not glossary.unknown(item)]
    elif not held:
        of_sample = any(
            is_statistic(p)
            or head_of(p) in ("sum", "likelihood", "pdf", "index", *quantities.ESTIMATES)
            or p in glossary.definitions
            for t in terms
            for p in walk(t)
        )
        options: list[list[Node]] = [[], list(glossary.model.unknowns)][:: -1 if of_sample else 1]
        options += [[DATA]] if reader.says("posterior") else []
        held = reader.choices.pick("held", options)
    held = [glossary.unknown(item) or item for item in held]
    asked = [*terms[:-1], op("|", terms[-1], both(*held)) if held else terms[-1]]
    if head in ("bias", "mse"):
        return _risk(reader, head, terms)
    if head in ("sd", "se"):
        spread = op("sqrt", op("Var", *asked))
        of_fit = [op("se", *args_of(terms[0]))] * (head == "se" and head_of(terms[0]) == "mle")
        return reader.choices.pick(("se", name), [*of_fit, spread])
    if len(terms) not in CALLABLE[head]:
        raise UnreadableError("unexpected", ",")
    return (
        quantities.estimate(reader, Op(head, tuple(asked)), "mle") if name.accent == "hat" else Op(head, tuple(asked))
    )


def _risk(reader: Reader, head: str, terms: list[Node]) -> Node:
    """The target is seldom stated. An estimator's own letter tells it, or else any unknown may be meant."""
    glossary, estimator = reader.glossary, terms[0]
    if len(terms) == 1 and head_of(estimator) in quantities.ESTIMATES:
        terms = [estimator, args_of(estimator)[0]]
    elif len(terms) == 1:
        power = args_of(estimator)[1:] if head_of(estimator) == "^" else ()
        own = [
            Sym(name.partition("_")[0])
            for name in names(estimator)[:1]
            if glossary.unknown(Sym(name.partition("_")[0]))
        ]
        targets = [op("^", letter, *power) if power else letter for letter in own]
        if not (targets or glossary.model.unknowns):
            raise UnreadableError("which_variable")
        terms = [estimator, reader.choices.pick("target", targets or glossary.model.unknowns)]
    fixed = both(*(law.variable for law in glossary.model.priors))
    if head == "bias":
        return expected(terms[0], fixed) - terms[1]
    error = terms[0] - terms[1]
    return expected(op("transpose", error) * error if glossary.is_array(terms[1]) else error**2, fixed)


def _distribution_function(
    reader: Reader, name: Name, subjects: tuple[Node, ...], given: tuple[Node, ...]
) -> Node | None:
    glossary = reader.glossary
    is_generating = name.letter in ("M", "m") and glossary.mentions("generating|mgf")
    if not (name.letter == "F" or is_generating) or name.accent or not glossary.model.observed or DOTS in subjects:
        return None
    terms = [glossary.model.observed[0].variable, *glossary.statistics[:2]]
    term = reader.read(name.sub[0]) if name.sub else reader.choices.pick("law of", terms)
    value = reader.read(subjects[0])
    term = value if glossary.unknown(value) and glossary.model.priors else term
    if not all(map(glossary.is_known, names(term))) or (glossary.unknown(value) and not glossary.model.priors):
        return None
    held = [item for item in conditions(reader, given) if glossary.model.priors]
    found: Node = (
        op("E", op("exp", _ARGUMENT * term))
        if is_generating
        else densities.probability(reader, [op("<=", term, _ARGUMENT)], held)
    )
    for _ in range(name.primes):
        found = op("diff", found, _ARGUMENT)
    return op("at", found, _ARGUMENT, value)


def _density(reader: Reader, name: Name, subjects: tuple[Node, ...], given: tuple[Node, ...]) -> Node | None:
    glossary = reader.glossary
    if name.letter in ("P", "Pr") and name.accent == "hat":
        chance = _density(reader, Name("P"), subjects, given)
        return chance and quantities.estimate(reader, chance, "".join(map(spelling, name.sub)) or "mle")
    if name.letter not in DENSITIES or name.primes or name.accent or spelling(name)[-2:] == "_J":
        return None
    found = items(reader, subjects)
    is_of_unknown = not given and all(map(glossary.unknown, found))
    if (
        name.letter in ("f", "g", "h", "q", "m")
        and is_of_unknown
        and not reader.says("prior|density")
        and ("density", name.text) not in glossary.settled
    ):
        return None  # More likely some function to maximise.
    if name.letter in ("g", "h", "q", "m") and not (given or is_of_unknown or reader.says("density|marginal")):
        return None
    if not all(
        glossary.is_known(n) for item in found if head_of(item) in RELATIONS for n in names(args_of(item)[0])[:1]
    ):
        return None
    if is_of_unknown:
        reader.convention(("density", name.text), [True])
    return densities.density(reader, name, subjects, given)
