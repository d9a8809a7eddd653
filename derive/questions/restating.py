"""With a prior, a question about a statistic is one that the engine answers in another form."""

from dataclasses import replace

from derive.model.model import Model, name_of
from derive.model.statements import read_model
from derive.notation.text import show
from derive.notation.tree import (
    DATA,
    TRUE,
    Node,
    Op,
    Sym,
    args_of,
    both,
    head_of,
    is_statistic,
    names,
    op,
    operands,
    rewrite,
    split_condition,
    walk,
)
from derive.questions.registry import ESTIMATORS, resolve
from derive.questions.work import Work


def given_as_data(model: Model, question: Node) -> tuple[Model, Node] | None:
    """`P(... | sum(x) = 3)` is `P(... | data)` for data with that sum, provided that the answer needs no more."""
    bars = [part for part in walk(question) if head_of(part) == "|"]
    if not model.priors or len(bars) != 1 or any(model.size(key) is not None for key in model.values):
        return None
    what, condition = split_condition(bars[0])
    equations = [args_of(event) for event in operands(condition, "and") if head_of(event) == "="]
    stated = {
        key: value for key, value in equations if is_statistic(key) and model.laws.keys().isdisjoint(names(value))
    }
    if (
        not stated
        or DATA in walk(condition)
        or model.laws.keys() & model.arrays.keys()
        or any(map(is_statistic, walk(what)))
    ):
        return None
    rest = (event for event in operands(condition, "and") if args_of(event)[:1] not in [(key,) for key in stated])
    restated = op("|", what, both(*rest, DATA))
    return replace(model, values={**model.values, **stated}), rewrite(question, {bars[0]: restated}.get)


def estimating_the_given(model: Model, question: Node) -> Model:
    """In `bias(mle(p))` with `p` given, the value is the truth to measure against, and `p` is still to be estimated."""
    targets = [part.args[0] for part in walk(question) if isinstance(part, Op) and part.head in ("mle", "mom")]
    unknown = {*map(name_of, model.unknowns), *model.laws}
    fixed = [target for target in targets if names(target) and unknown.isdisjoint(names(target))]
    if model.priors or model.is_multivariate or not fixed:
        return model
    unknowns = read_model("\n".join(map(show, model.statements))).unknowns
    if set(map(name_of, unknowns)).isdisjoint(names(fixed[0])) and isinstance(fixed[0], Sym):
        unknowns = (*model.unknowns, fixed[0])  # A number of trials, or something `known`.
    return replace(model, unknowns=unknowns)


def averaged_over_prior(work: Work, question: Node) -> Node:
    """Before the data, a statistic varies with the unknowns too: fix them, and then average over the prior."""
    if not work.model.priors or work.model.is_multivariate or not isinstance(question, Op):
        return question
    parts = list(walk(question))
    if question.head not in ("P", "E", "Var") or not any(map(is_statistic, parts)):
        return question
    if split_condition(term := question.args[0])[1] != TRUE or any(
        head_of(p) in ESTIMATORS or p == DATA for p in parts
    ):
        return question

    def averaged(head: str, what: Node) -> Node:
        return op("E", resolve(work, op(head, op("|", what, both(*work.model.unknowns)))))

    moments = (
        averaged("E", term**2) - averaged("E", term) ** 2 if question.head == "Var" else averaged(question.head, term)
    )
    work.remark("core.average_over_prior", question=question, restated=moments)
    return moments
