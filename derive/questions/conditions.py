"""The conditions that a derivation gathered, restated as conditions of its answer."""

from derive.model.model import name_of
from derive.notation.tree import Node, head_of, names, substitute, walk
from derive.notation.vocabulary import CONSTANTS, QUESTIONS
from derive.questions.work import Work

_ESTIMATOR_OF = {"mle": "mle", "se": "mle", "wald": "mle", "mom": "mom"}


def restate_conditions(work: Work, question: Node, formula: Node) -> None:
    """The steps keep them all. The answer's are at the estimate, if it is one, and hold no variable of integration."""
    model, written = work.model, work.unabbreviated(formula)
    asked = (head_of(part) for part in walk(question, lambda part: head_of(part) in QUESTIONS))
    head = next((_ESTIMATOR_OF[head] for head in asked if head in _ESTIMATOR_OF), None)
    estimates = {u: value for u, value in work.estimates(head or "").items() if name_of(u) not in names(written)}
    known = {*model.symbols, *work.givens.names, *names(question), *names(written), *CONSTANTS, *model.words}
    for condition in [condition for condition in work.conditions if condition not in work.unstated]:
        if (restated := substitute(condition, estimates)) != condition:
            work.unstated.add(condition)
            work.conditions.append(restated)
        elif not model.is_multivariate and not all(name.removesuffix("_new") in known for name in names(condition)):
            work.unstated.add(condition)
