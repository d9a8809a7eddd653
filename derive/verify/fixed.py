"""Questions about a draw for fixed unknowns, whatever priors those have. That is how an estimate reads them."""

from derive.model.model import Model
from derive.notation.tree import TRUE, Node, Op, both, op, rewrite, split_condition


def for_fixed_unknowns(formula: Node, model: Model) -> Node:
    """`P(x > c)` as `P(x > c | theta)`."""
    unknowns = both(*(law.variable for law in model.priors))

    def conditioned(part: Node) -> Node | None:
        if not (isinstance(part, Op) and part.head in ("P", "E", "Var", "Cov", "quantile")):
            return None
        subject, condition = split_condition(part.args[-1])
        return (
            part
            if condition == unknowns
            else op(part.head, *part.args[:-1], op("|", subject, both(condition, unknowns)))
        )

    return formula if unknowns == TRUE else rewrite(formula, conditioned)
