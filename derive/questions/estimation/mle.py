"""The maximum-likelihood estimate."""

import sympy as sp

from derive.algebra.tidy import tidy
from derive.errors import UnsolvedError
from derive.notation.tree import Node, Op, op
from derive.questions.likelihood import LOGLIK, likelihood
from derive.questions.registry import answer, question, resolve
from derive.questions.work import Result, Work


def _estimates(work: Work) -> dict[Node, Node]:
    answer(work, LOGLIK)
    statistics, log, found = work.statistics, likelihood(work).log, {}
    edges = {event.lhs: event.rhs for event in likelihood(work).support}
    for unknown in map(work.expr, work.model.unknowns):
        slope = statistics.raw(statistics.diff(log, unknown))
        roots = [edges[unknown]] if unknown in edges else sp.solve(sp.together(slope).as_numer_denom()[0], unknown)
        if not roots:
            raise UnsolvedError("The likelihood equation could not be solved.")
        found[unknown] = tidy(statistics.averaged(statistics.centred(roots[-1])))
        log = statistics.substitute(log, {unknown: found[unknown]})
    trees = {work.tree(u): work.tree(statistics.substitute(v, found)) for u, v in found.items()}
    for node, value in trees.items():
        work.show(op("mle", node), value, "likelihood.maximum", at=trees, key=True)
    return trees


@question("mle")
def _mle(work: Work, node: Op) -> Result:
    estimates = work.once("mle", lambda: _estimates(work))
    if node.args[0] in estimates:
        return Result(estimates[node.args[0]])
    values = {work.expr(u): work.expr(v) for u, v in estimates.items()}
    value = work.statistics.substitute(work.expr(resolve(work, node.args[0])), values)
    return Result(work.show(node, value, "likelihood.invariance", key=True))
