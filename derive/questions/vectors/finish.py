"""The end of a derivation with vectors: the given arrays go into the formula."""

from derive.notation.tree import Node
from derive.questions.numbers import with_numbers
from derive.questions.work import Result, Work
from derive.steps import Derivation


def with_arrays(work: Work, question: Node, result: Result) -> Derivation:
    return with_numbers(work, question, result)
