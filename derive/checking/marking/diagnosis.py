"""Why a step is wrong: the one change that mends it, and small numbers that show the fault."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import islice

import numpy as np

from derive.checking.findings import Counterexample, Finding
from derive.checking.marking.claims import claims, factors, sides_of
from derive.checking.marking.examiner import AVERAGES, Examiner
from derive.checking.marking.slips import SLIPS, variants
from derive.checking.marking.trials import Course, Memory, Trial
from derive.checking.meaning.contents import free_names, has_quantity
from derive.checking.meaning.quantities import ESTIMATES
from derive.checking.meaning.spelling import spelt
from derive.checking.reading.choices import UnreadableError
from derive.model.model import name_of
from derive.notation.tree import Node, Op, Sym, args_of, decimal, head_of, is_statistic, mul, names, op, renamed, walk
from derive.notation.trim import trim
from derive.steps import Claim
from derive.verify.arithmetic import UndefinedError, UnknownError, Value, is_plain, number
from derive.verify.evaluate import bind, evaluate
from derive.verify.scope import Scope

_MOST_MENDS, _MOST_COSTLY_MENDS, _LONGEST_SHOWN = 250, 60, 12


def diagnosed(finding: Finding, trial: Trial, memory: Memory, course: Course) -> Finding:
    cause = "not_at_estimate" if trial.place else "not_the_model" if has_quantity(trial.sides.left) else "not_equal"
    cause = "not_proportional" if trial.has_slack else "false_inequality" if trial.link.sign[0] in "<>" else cause
    finding = replace(finding, cause=cause, counterexample=_counterexample(trial))
    is_costly = any(
        head_of(part) in ("integral", "posterior", "predictive", "evidence", *AVERAGES)
        for part in walk(trial.claim.left - trial.claim.right)
    )
    for code, sides in islice(_mends(trial), _MOST_COSTLY_MENDS if is_costly else _MOST_MENDS):
        if holds_with(trial, sides, course):
            return replace(finding, slip=_refined(code, trial, sides), corrected=sides)
    return finding if names(trial.link.right) or not finding.counterexample else _recomputed(finding, trial)


def _recomputed(finding: Finding, trial: Trial) -> Finding:
    example = finding.counterexample
    if example is None or example.left is None or trial.place:
        return finding
    is_arithmetic = not names(trial.sides.left) and not has_quantity(trial.sides.left)
    return replace(finding, slip="arithmetic" if is_arithmetic else None, corrected=(trial.link.left, example.left))


def _mends(trial: Trial) -> Iterator[tuple[str, tuple[Node, Node]]]:
    link, glossary = trial.link, trial.examiner.glossary
    size = (
        glossary.model.values.get(glossary.size, glossary.size)
        if glossary.size not in walk(link.right) and not names(link.right)
        else glossary.size
    )
    sides = [
        spelt(side, glossary, keep_names=True) if head_of(side) != "apply" else side for side in (link.left, link.right)
    ]
    for unknown in (
        glossary.model.unknowns if has_quantity(trial.sides.left) and head_of(trial.sides.left) not in ESTIMATES else ()
    ):
        yield "rate-for-scale", (sides[0], renamed(sides[1], {unknown: 1 / unknown}))
    powers = [unknown**power for unknown in glossary.model.unknowns for power in (size, -size, -(size / 2))]
    for factor in [*factors(sides[0]), *powers] if trial.claim.relation == "propto" else ():
        yield "dropped-factor", (sides[0], mul(sides[1], factor))
    for code, mend in SLIPS.items():
        for changed in variants(op("list", sides[1]), mend, size):
            yield code, (sides[0], trim(args_of(changed)[0]))
        for changed in variants(op("list", sides[0]), mend, size) if trial.place and not has_quantity(sides[0]) else ():
            yield code, (trim(args_of(changed)[0]), sides[1])


def holds_with(trial: Trial, changed: tuple[Node, Node], course: Course) -> bool:
    glossary = trial.examiner.glossary
    left = trial.link.left if changed[0] == spelt(trial.link.left, glossary, keep_names=True) else changed[0]
    link = replace(trial.link, left=left, right=changed[1])
    with suppress(UnreadableError):
        sides = sides_of(link, glossary)
        for claim in islice(claims(link, sides, glossary, after_slack=course.has_slack), 3):
            if trial.examiner.verdict(trial.place.put(claim) if trial.place else claim, trial.world).holds:
                return True
    return False


def _refined(code: str, trial: Trial, changed: tuple[Node, Node]) -> str:
    """The same change has another name in another setting."""
    is_slope = any(head_of(part) == "diff" for part in walk(trial.sides.left))
    new = set(walk(changed[1])) - set(walk(trial.link.right))
    inner = any(
        head_of(p) == "/" and any(head_of(q) == "neg" for q in walk(args_of(p)[1]))
        for part in new
        if head_of(part) == "neg"
        for p in args_of(part)
    )
    if code == "rate-for-scale" and trial.examiner.model.is_multivariate:
        return "missing-inverse"
    return "chain-rule" if is_slope and ((code == "sign" and inner) or code == "factor-two") else code


def _counterexample(trial: Trial) -> Counterexample | None:
    """At round numbers if the step fails there too."""
    examiner = trial.examiner
    simple = Examiner(examiner.glossary, examiner.model, simple=True)
    simple.facts, simple.ranges = examiner.facts, examiner.ranges
    claim = replace(trial.place.put(trial.claim) if trial.place else trial.claim, when=trial.link.when)
    for each in (simple, examiner):
        if (scope := each.verdict(claim, trial.world).counterexample) is not None:
            with np.errstate(all="ignore"), suppress(UndefinedError, UnknownError):
                return _shown(each.prepared(claim, trial.world), scope, trial, each)
    return None


def _shown(claim: Claim, scope: Scope, trial: Trial, examiner: Examiner) -> Counterexample:
    for variable, value in [(variable, evaluate(value, scope)) for variable, value in claim.at.items()]:
        scope = bind(variable, value, scope)
    first = _at_point(claim, scope, trial)
    if not trial.has_slack:
        return first
    other = examiner.judge.beside(claim, scope)
    second = _at_point(claim, other, trial)
    return replace(
        first, other=replace(second, values=tuple(pair for pair in second.values if pair not in first.values))
    )


def _at_point(claim: Claim, scope: Scope, trial: Trial) -> Counterexample:
    model, formula = scope.model, op("list", trial.sides.left, trial.sides.right)
    wanted = list(free_names(formula))
    heads = {head_of(part) for part in walk(formula)}
    of_sample = (
        any(map(is_statistic, walk(formula, lambda part: head_of(part) in AVERAGES)))
        or heads
        & {"likelihood", "posterior", "predictive", "evidence", "index", *ESTIMATES}
        - ({*ESTIMATES, "index"} if heads & {*AVERAGES} else set())
        or "data" in wanted
    )
    if has_quantity(formula):
        wanted += [name for name in model.symbols if name not in model.laws]
    values: list[tuple[Node, Node]] = []
    for name in dict.fromkeys(
        [
            *(name_of(size) for size in model.sizes.values() if names(size) and (of_sample or name_of(size) in wanted)),
            *(model.sizes if of_sample else ()),
            *wanted,
        ]
    ):
        sample = scope.samples.get(name) if of_sample else None
        if sample is not None and not sample.weights and len(sample.draws) <= _LONGEST_SHOWN:
            values.append((Sym(name), Op("list", tuple(map(_formula, sample.draws)))))
        elif (
            sample is None
            and name in scope.values
            and name != "I"
            and not (name in model.laws and "E" in heads and not free_names(formula).keys() & {name} - {*model.sizes})
        ):
            unknown = trial.examiner.glossary.unknown(Sym(name))
            if not (
                unknown
                and heads & {*ESTIMATES}
                and not heads & {*AVERAGES}
                and not trial.place
                and name not in free_names(trial.sides.right)
            ):
                values.append((Sym(name), _formula(scope.values[name])))
    return Counterexample(tuple(values), _value(claim.left, scope), _value(claim.right, scope))


def _value(formula: Node, scope: Scope) -> Node | None:
    with suppress(UndefinedError, UnknownError):
        return _formula(evaluate(formula, scope))
    return None


def _formula(value: Value) -> Node:
    value = number(value)
    if not is_plain(value):
        return Op("list", tuple(map(_formula, value if isinstance(value, list) else value.tolist())))
    if not np.isfinite(size := float(value)):
        return Sym("oo") if size > 0 else -Sym("oo")
    return decimal(Fraction(f"{size:.4g}") if abs(size) > 1e-14 else Fraction(0))
