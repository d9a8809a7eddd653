"""Expectations over one draw with the unknowns held fixed, whatever priors they have."""

from derive.notation.tree import Node, both
from derive.questions.work import Work
from derive.verify.quantities import expected


def for_fixed_unknowns(work: Work, term: Node) -> Node:
    return expected(term, both(*(law.variable for law in work.model.priors)))
