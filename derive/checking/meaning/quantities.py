"""The customary names of a model's quantities: `L`, `\\ell'`, `I_n`, `\\hat\\theta`."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from derive.checking.meaning.glossary import LIKELIHOODS, Glossary
from derive.checking.reading.choices import UnreadableError
from derive.checking.reading.names import Name, letter_of, spelling
from derive.notation.tree import (
    DATA,
    Node,
    Num,
    Sym,
    args_of,
    head_of,
    mul,
    names,
    op,
    operands,
    rewrite,
    walk,
)

if TYPE_CHECKING:
    from derive.checking.meaning.reader import Reader

ESTIMATES = ("mle", "map", "mom")
LIKELIHOOD = op("likelihood")
LOG_LIKELIHOOD = op("log", LIKELIHOOD)
_POSTERIOR_MEANS = ("Bayes", "B", "PM", "MMSE", "post", "bayes", "EAP")
_CUES = {
    "mle": r"\bmle|\bml\b|maximum.likelihood",
    "map": r"\bmap\b|\bmode\b|a.posteriori",
    "mom": r"moments|moment.(estim|match)|match\w* .{0,20}moment|\bmom\b",
    "mean": r"posterior (mean|expect)|bayes(ian)? estim|squared.error|quadratic loss|mmse",
}
# The words just before a new name may say outright what it is.
_ANNOUNCED = re.compile(r"(log.?likelihood|likelihood|score|log.?posterior)( function)?( is| reads| be)?[\s:,*_]*$")


def only_unknown(glossary: Glossary) -> Node:
    if len(glossary.model.unknowns) != 1:
        raise UnreadableError("which_variable")
    return glossary.model.unknowns[0]


def unhatted(formula: Node) -> Node:
    return rewrite(formula, lambda part: args_of(part)[0] if head_of(part) in ESTIMATES else None)


def kernel(glossary: Glossary) -> Node:
    """The prior times the likelihood."""
    return mul(LIKELIHOOD, *(op("pdf", u) for u in glossary.model.unknowns if glossary.model.priors))


def estimate(reader: Reader, target: Node, label: str) -> Node:
    """With no label, a hat is whichever estimate the prose speaks of, the nearest first."""
    if label in ESTIMATES:
        return op(label, target)
    glossary, near = reader.glossary, reader.setting.before
    kinds = ["map", "mean", "mle"] if glossary.model.priors else ["mle", "mom"]
    spoken = [kind for kind in kinds if glossary.mentions(_CUES[kind])]
    if not glossary.model.priors and (not spoken or glossary.mentions("likelihood")):
        spoken = ["mle", *(kind for kind in spoken if kind != "mle")]
    spoken = spoken if {*spoken} - {"mle"} or not glossary.model.priors else ["map", "mean", *spoken]
    spoken.sort(key=lambda kind: -max((found.end() for found in re.finditer(_CUES[kind], near)), default=0))
    kind = "mean" if label else reader.choices.pick("hat", spoken)
    return op("E", op("|", target, DATA)) if kind == "mean" else op(kind, target)


def _estimated(reader: Reader, name: Name) -> Node | None:
    labels = [letter_of(sub) for sub in name.sub if letter_of(sub) in (*ESTIMATES, *_POSTERIOR_MEANS)]
    if not (name.accent in ("hat", "star") or {*labels} & {*ESTIMATES}) or name.primes:
        return None
    glossary = reader.glossary
    rest = [sub for sub in name.sub if letter_of(sub) not in labels and glossary.symbol(spelling(sub)) != glossary.size]
    target = reader.name(replace(name, accent="", sub=tuple(rest)))
    base = args_of(target)[0] if head_of(target) == "index" else target
    if not glossary.unknown(base) and not any(
        glossary.unknown(Sym(n)) for n in names(glossary.definitions.get(base, DATA))
    ):
        return None
    if labels and labels[0] in _POSTERIOR_MEANS and not glossary.model.priors:
        return None
    found = estimate(reader, base, labels[0] if labels else "")
    return op("index", found, *args_of(target)[1:]) if base != target else found


def is_function(reader: Reader, name: Name) -> bool:
    stem = replace(name, primes=0)
    return name.letter in LIKELIHOODS or stem.text in reader.glossary.functions


def _of_one_draw(glossary: Glossary, quantity: Node) -> Node:
    density = mul(*(op("pdf", law.variable) for law in glossary.model.observed))
    return density if quantity == LIKELIHOOD else op("log", density)


def _likelihood(reader: Reader, name: Name, about_one: bool) -> Node:
    glossary, stated = reader.glossary, reader.stated
    terms = [args_of(t)[0] if head_of(t) == "neg" else t for t in operands(stated, "+")] if stated else []
    looks_logged = any(
        head_of(part) == "log" for term in terms for part in walk(term, lambda p: head_of(p) in ("exp", "^"))
    )
    is_log = name.letter not in ("L", "likelihood", "Lik", "lik") or (looks_logged and reader.alone == name)
    options: list[Node] = [LOG_LIKELIHOOD, LIKELIHOOD] if is_log else [LIKELIHOOD, LOG_LIKELIHOOD]
    hinted = list(options) if reader.alone == name and not name.primes and reader.says("likelihood") else []
    if name.letter.lower() == "nll" or (
        stated and reader.says(r"negative|\bnll|\b(the|our) loss|loss function|minimi[sz]")
    ):
        options, hinted = [-LOG_LIKELIHOOD, *options], [-LOG_LIKELIHOOD]
    hinted += [-LOG_LIKELIHOOD] * (reader.alone == name and looks_logged and reader.says(r"\blet\b|defin"))
    if stated and reader.says("average|normali[sz]ed|scaled|divid|per (obs|sample|data)"):
        hinted += [options[0] / glossary.size]
    if (
        stated
        and glossary.model.priors
        and (reader.says("posterior|prior|objective") or glossary.mentions(_CUES["map"]))
    ):
        logged = op("log", kernel(glossary))
        more = [-logged if options[0] == -LOG_LIKELIHOOD else logged, kernel(glossary)]
        options, hinted = [*more, *options] if reader.says("posterior") else options, [*more, *hinted]
    if about_one:
        ones = [_of_one_draw(glossary, option) for option in options if option in (LIKELIHOOD, LOG_LIKELIHOOD)]
        options, hinted = [*ones, *options], [*ones[:1], *hinted]
    is_restated = reader.alone == name and not name.primes  # A derivative keeps the sign of its function.
    key = replace(name, primes=0, bold=False).text
    if key in glossary.settled and not is_restated:
        hinted = [option for option in hinted if option != -LOG_LIKELIHOOD]
    return reader.convention(key, options, hinted)


def _is_about_one(reader: Reader, name: Name, arguments: list[Node]) -> bool:
    """Whether `\\ell(\\theta; x)` is of one draw."""
    if any(spelling(sub) in ("1", "i") for sub in name.sub) or any(head_of(a) == "index" for a in arguments):
        return True
    parts = list(walk(reader.stated)) if reader.stated else []
    draws = [part for part in parts if isinstance(part, Name) and reader.glossary.sample(part.letter)]
    over_sample = any(head_of(part) in ("sum", "prod") for part in parts) or any(d.accent or d.bold for d in draws)
    return (
        bool(draws)
        and not over_sample
        and not any(head_of(sub) or letter_of(sub) == "max" for d in draws for sub in d.sub)
    )


def _curvature(first: Node, second: Node) -> Node:
    return op("fisher", first) if first == second else -op("E", op("diff", op("diff", LOG_LIKELIHOOD, first), second))


def _entries(glossary: Glossary, about: list[Node], *, is_entry: bool) -> Node:
    """The information about one unknown, an entry of the matrix, or all of it."""
    model = glossary.model
    if len({*about}) == 1 and not isinstance(about[0], Num):
        return op("fisher", about[0])
    if is_entry:
        return _curvature(about[0], about[-1])
    if len(model.unknowns) < 2:
        return op("fisher", only_unknown(glossary))
    about = about if len(about) > 1 else [*model.unknowns]
    return op("list", *(op("list", *(_curvature(row, column) for column in about)) for row in about))


def _information(reader: Reader, name: Name, about: list[Node]) -> Node:
    glossary = reader.glossary
    labels = [reader.read(part) for sub in name.sub for part in operands(sub, "*")]
    about = [label for label in labels if glossary.unknown(label)] or [a for a in about if head_of(a) not in ESTIMATES]
    whole = _entries(glossary, about, is_entry=any(map(glossary.unknown, labels)))
    options = ["whole", "one"]
    if name.sub and not any(map(glossary.unknown, labels)):
        options = ["whole"] if glossary.size in labels else ["one"] if spelling(name.sub[0]) == "1" else options
    elif reader.says("single|one obs|per obs|each obs|one draw"):
        options.reverse()
    hinted = ["whole"] * reader.says("sample|observations|total") + ["one"] * reader.says("single|one obs|per obs")
    kind = reader.convention(("information", name.text), options, hinted if reader.stated and not name.sub else ())
    return whole if kind == "whole" else _per_draw(whole, glossary.size)


def _per_draw(whole: Node, size: Node) -> Node:
    return (
        op("list", *(_per_draw(entry, size) for entry in args_of(whole))) if head_of(whole) == "list" else whole / size
    )


def _quantity(reader: Reader, name: Name, arguments: list[Node], given: list[Node]) -> Node | None:
    glossary, key = reader.glossary, replace(name, primes=0, bold=False).text
    if (
        name.letter in LIKELIHOODS
        and not name.accent
        and not (name.letter == "l" and not arguments and "l" in reader.bound)
    ):
        return _likelihood(reader, name, _is_about_one(reader, name, [*arguments, *given]))
    is_information = name.letter == "fisher" or (
        name.letter == "I" and (arguments or not glossary.model.is_multivariate)
    )
    if is_information and (arguments or glossary.mentions("information")) and not reader.says("observed"):
        return _information(reader, name, arguments)
    if key in glossary.settled:
        return reader.convention(key, [])
    if not arguments or not all(glossary.unknown(a) or head_of(a) in ESTIMATES for a in arguments[:1]):
        return None
    announced = (
        _ANNOUNCED.search(reader.setting.lead)
        if reader.alone == name and not name.primes and name.letter not in ("p", "P", "Pr")
        else None
    )
    said = (
        announced[1]
        if announced
        else "score" * (name.letter in ("S", "U", "s", "score") and glossary.mentions("score"))
    )
    if said == "score":
        about = arguments[0] if glossary.unknown(arguments[0]) else args_of(arguments[0])[0]
        one = [op("diff", _of_one_draw(glossary, LOG_LIKELIHOOD), about)] * _is_about_one(reader, name, given)
        options = [*one, op("diff", LOG_LIKELIHOOD, about)]
        return (
            reader.convention(key, options) if len(glossary.model.unknowns) == 1 else reader.choices.pick(key, options)
        )
    if said and not reader.says("equivalent|same as|multiplier|lagrang"):
        meant = op("log", kernel(glossary)) if "posterior" in said else LOG_LIKELIHOOD if "log" in said else LIKELIHOOD
        return reader.convention(key, [-meant if reader.says("negative") else meant])
    return None


def at_values(glossary: Glossary, formula: Node, values: list[Node]) -> Node:
    """`L(0.5)`: the values stand in the order of the unknowns. A function of one, as in `L(v)`, changes nothing."""
    unknowns = glossary.model.unknowns
    for position, value in enumerate(values):
        inner = args_of(value)[0] if head_of(value) in ESTIMATES else value
        if value in glossary.definitions and any(glossary.unknown(Sym(n)) for n in names(glossary.definitions[value])):
            continue
        if glossary.unknown(inner):
            formula = formula if inner == value else op("at", formula, inner, value)
        elif len(values) == len(unknowns) and value != DATA:
            formula = op("at", formula, unknowns[position], value)
    return formula


def named(reader: Reader, name: Name, subjects: tuple[Node, ...], given: tuple[Node, ...]) -> Node | None:
    """The quantity that a name stands for, with its arguments, if it is a customary one."""
    from derive.checking.meaning.arguments import without_data

    glossary = reader.glossary
    if not subjects and glossary.model.priors and name.text in ("prior", "posterior", "evidence"):
        whole = {"posterior": op("posterior", *glossary.model.unknowns), "evidence": op("evidence")}
        return whole.get(name.text, mul(*(op("pdf", unknown) for unknown in glossary.model.unknowns)))
    if not subjects and (found := _estimated(reader, name)):
        return found
    if glossary.function(name, len(subjects)) or (
        len(subjects) > len(glossary.model.unknowns) and reader.says("lagrang|multiplier")
    ):
        return None
    arguments, conditions = without_data(reader, subjects), without_data(reader, given)
    draws = [
        a for a in (*arguments, *conditions) if head_of(a) in (None, "index") and {*names(a)} & {*glossary.model.sizes}
    ]
    values = [a for a in arguments if a not in draws] or [a for a in conditions if a not in draws]
    values = [
        a
        for a in values
        if not (
            isinstance(a, Sym)
            and a.name in glossary.own.keys() | {s.name for s in glossary.own.values()}
            and not glossary.unknown(a)
        )
    ]
    if (formula := _quantity(reader, name, values, draws)) is None:
        return None
    for _ in range(name.primes):
        varied = [args_of(a)[0] if head_of(a) in ESTIMATES else a for a in values]
        is_variable = len(varied) == 1 and (glossary.unknown(varied[0]) or varied[0] in glossary.definitions)
        formula = op("diff", formula, varied[0] if is_variable else only_unknown(glossary))
    return at_values(glossary, formula, values)
