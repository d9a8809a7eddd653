"""The posterior of a function of one unknown, by a change of variable."""

from dataclasses import replace

from derive.algebra.asymptotics import limit_at
from derive.algebra.equations import inverse
from derive.algebra.tidy import tidy
from derive.errors import UnsolvedError
from derive.model.support import Support
from derive.notation.text import show
from derive.notation.tree import DATA, TWO, Node, Sym, args_of, head_of, op, renamed
from derive.questions.bayes.belief import Belief, family_of
from derive.questions.bayes.kernels import span_of
from derive.questions.work import Result, Work


def transformed(work: Work, term: Node, belief: Belief) -> Result:
    """A density in `z`; in the term itself where that is `sigma` or `sigma^2`."""
    x, function = work.expr(belief.unknown), work.put(work.expr(term))
    span = span_of(work, belief.unknown, belief.support)
    slope = span.sign(tidy(function.diff(x), work.facts))
    if slope is None or belief.atoms or belief.support.discrete:
        raise UnsolvedError(f"`{show(term)}` is not known to be a monotone function of a continuous unknown.")
    images = [limit_at(function, x, end, side, work.facts) for end, side in zip(span.ends, (1, -1), strict=True)]
    name = work.fresh("z")
    z = work.expr(name)
    if (back := inverse(function, x, z, work.facts)) is None:
        raise UnsolvedError(f"`{show(term)}` could not be solved for `{show(belief.unknown)}`.")
    low, high = images[::slope]
    support = Support(work.tree(low), work.tree(high), low_open=True, high_open=True)
    facts = work.facts.assuming(work.expr(support.event(name)))
    density = tidy(work.statistics.substitute(belief.density, {x: back}) * slope * back.diff(z), facts)
    with work.where(support.event(name)):
        changed = op("at", op("posterior", belief.unknown), belief.unknown, work.tree(back))
        work.show(
            op("diff", op("P", op("|", op("<=", term, name), DATA)), name),
            changed * op("abs", op("diff", work.tree(back), name)),
            "bayes.change_of_variable",
            z=op("=", name, term),
            back=op("=", belief.unknown, work.tree(back)),
        )
        formula = work.then(work.tree(density, z), "bayes.put_derivative", key=True)
    result = Result(formula, belief.is_exact, (name,), support.event(name), family_of(work, density, name, support))
    if not isinstance(args_of(term)[0] if head_of(term) == "^" and args_of(term)[1] == TWO else term, Sym):
        return result
    return replace(result, formula=renamed(formula, {name: term}), variables=(term,), support=support.event(term))
