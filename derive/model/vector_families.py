"""The named families of vectors and matrices.

`dim(x)` is the length of a vector, or the order of a square matrix. `A > 0` says that a matrix is positive definite,
and that each component of a vector is positive.
"""

from collections.abc import Callable

from derive.model.family import Family
from derive.notation.tree import Node, Sym, args_of, head_of, op
from derive.notation.vocabulary import FAMILIES

_ANYWHERE = "-oo < x < oo"  # Where such a draw lives is not an interval: see `shapes.Domain`.
_CHANCES = "p >= 0 and sum(p) = 1"
_WISHART_CONSTRAINTS = "df > dim(scale) - 1 and scale > 0"


def _product(factor: str, vector: str) -> str:
    return f"prod({factor}, j, 1, dim({vector}))"


VECTOR_FAMILIES = (
    Family("Categorical", "p", "p[x]", "1 <= x <= dim(p)", _CHANCES, discrete=True),
    Family(
        "Multinomial",
        "m, p",
        f"m!/{_product('x[j]!', 'p')} * {_product('p[j]^x[j]', 'p')}",
        _ANYWHERE,
        f"m >= 0 and {_CHANCES}",
        whole="m",
    ),
    Family(
        "Dirichlet",
        "alpha",
        f"Gamma(sum(alpha[j], j, 1, dim(x)))/{_product('Gamma(alpha[j])', 'x')} * "
        + _product("x[j]^(alpha[j] - 1)", "x"),
        _ANYWHERE,
        "alpha > 0",
    ),
    Family(
        "MvNormal",
        "mu, cov=",
        "1/((2 pi)^(dim(x)/2) det(cov)^(1/2)) * exp(-(1/2 * (x - mu)' inv(cov) (x - mu)))",
        _ANYWHERE,
        "cov > 0",
    ),
    Family(
        "MvNormal",
        "mu, precision=",
        "det(precision)^(1/2)/(2 pi)^(dim(x)/2) * exp(-(1/2 * (x - mu)' precision * (x - mu)))",
        _ANYWHERE,
        "precision > 0",
    ),
    Family(
        "MvStudentT",
        "df, loc=0, scale=I",
        "Gamma((df + dim(x))/2)/(Gamma(df/2) (df pi)^(dim(x)/2) det(scale)^(1/2))"
        " * (1 + 1/df * (x - loc)' inv(scale) (x - loc))^(-((df + dim(x))/2))",
        _ANYWHERE,
        "df > 0 and scale > 0",
    ),
    Family(
        "Wishart",
        "df, scale",
        "det(x)^((df - dim(x) - 1)/2)/(2^(df dim(x)/2) det(scale)^(df/2) MvGamma(dim(x), df/2))"
        " * exp(-(1/2 * trace(inv(scale) x)))",
        _ANYWHERE,
        _WISHART_CONSTRAINTS,
    ),
    Family(
        "InvWishart",
        "df, scale",
        "det(scale)^(df/2)/(2^(df dim(x)/2) MvGamma(dim(x), df/2)) * det(x)^(-((df + dim(x) + 1)/2))"
        " * exp(-(1/2 * trace(scale * inv(x))))",
        _ANYWHERE,
        _WISHART_CONSTRAINTS,
    ),
)


def family(name: str, *positional: Node, **keywords: Node) -> Node:
    """A family as it is written, such as `MvNormal(mu, cov=Sigma)`."""
    return op(name, *positional, *(op("=", Sym(key), value) for key, value in keywords.items()))


def is_family(node: Node) -> bool:
    return head_of(node) in FAMILIES and (head_of(node) != "Gamma" or len(args_of(node)) > 1)


def with_arguments(written: Node, change: Callable[[Node], Node]) -> Node:
    """The family with each argument changed, and the names of its keywords kept."""
    changed = (
        op("=", args_of(a)[0], change(args_of(a)[1])) if head_of(a) == "=" else change(a) for a in args_of(written)
    )
    return op(head_of(written) or "", *changed)
