"""The law of a function of the variables, and the quantiles of a statistic."""

import sympy as sp

from derive.errors import UnsolvedError
from derive.model.support import bounds
from derive.notation.text import show
from derive.notation.tree import DATA, TRUE, Node, Op, cases, conditioned, names, op, operands, split_condition
from derive.questions.expectations.quantiles import interval, quantile
from derive.questions.registry import answer, question, setting_of
from derive.questions.sampling.estimators import before_the_data, statistic, unconditioned, written_out
from derive.questions.sampling.moments import Moments
from derive.questions.sampling.samples import Samples
from derive.questions.sampling.spread import Piece, Pivot, Spread, letters, within
from derive.questions.sampling.transform import transformed
from derive.questions.work import Result, Work
from derive.steps import Step


def _spread(work: Work, node: Node) -> Spread:
    term, condition = unconditioned(work, node)
    if condition != TRUE:
        raise UnsolvedError(f"The law of a statistic is not derived under a condition such as `{show(condition)}`.")
    moments = Moments(work)
    return moments.laws.of(statistic(moments.samples, written_out(moments.samples, term)))


def _of_unknown(work: Work, node: Node) -> Spread:
    """A function of one unknown, under its prior or its posterior."""
    term, condition = split_condition(node)
    laws = [law for name in names(term) if (law := work.model.laws.get(name.removesuffix("_new")))]
    unknown = len(laws) == 1 and laws[0].variable in work.model.unknowns and not laws[0].support.discrete
    if not unknown or not (condition == DATA or (condition == TRUE and not work.model.parents(laws[0]))):
        raise UnsolvedError(
            "With priors, `distribution` takes a function of one continuous unknown, before the data or `| data`. "
            "For a draw, ask `predictive(...)`."
        )
    variable = laws[0].variable
    known = answer(work, op("posterior" if condition == DATA else "pdf", variable))
    if known.formula is None or laws[0].atoms:
        raise UnsolvedError(f"`{show(variable)}` has no density in closed form to transform.")
    ends = bounds(variable, operands(known.support or TRUE, "and"))
    source = Piece(*(work.put(work.expr(part)) for part in (ends.low, ends.high, known.formula)))
    old, expr = work.expr(variable), work.put(work.expr(term))
    pivot = Pivot(expr, Spread(old, old, (source,)))
    return transformed(Samples(work, condition), expr, pivot, letters(work, "zwy")[0])


@question("distribution")
def _distribution(work: Work, node: Op) -> Result:
    if work.model.priors and setting_of(work.model, node) != "samples":
        spread = _of_unknown(work, node.args[0])
    else:
        with before_the_data(work):
            spread = _spread(work, node.args[0])
    z = work.tree(spread.variable)
    if spread.atoms and spread.pieces:
        raise UnsolvedError(
            f"`{show(node.args[0])}` has point masses beside a density, so no one formula gives its law."
        )
    if spread.atoms:
        events = [op("=", z, work.tree(value)) for value, _ in spread.atoms]
        formula = cases(*((event, work.tree(mass)) for event, (_, mass) in zip(events, spread.atoms, strict=True)))
        support: Node = op("or", *events)
    else:
        formula = work.tree(spread.span.density, spread.variable)
        support = within(work, spread.span, spread.variable, closed=spread.discrete)
    claims = [line.claim for line in work.lines if isinstance(line, Step) and line.claim]
    if formula not in [claim.right for claim in claims[-2:]] or not names(formula):
        with work.where(*[support] * (not spread.atoms and support != TRUE)):
            work.show(node, formula, "sampling.law", about=(z,), key=True, discrete=spread.discrete)
    return Result(formula, variables=(z,), support=None if support == TRUE else support, distribution=spread.family)


@question("quantile", "interval", setting="samples")
def _quantile(work: Work, node: Op) -> Result:
    level, condition = unconditioned(work, node.args[1])
    with before_the_data(work):
        spread = _spread(work, conditioned(node.args[0], condition))
        find = quantile if node.head == "quantile" else interval
        return find(work, node, spread.variable, work.put(work.expr(level)), [spread.distribution], sp.true)
