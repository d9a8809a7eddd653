"""The named law of a function of Gaussian and Wishart variables."""

from dataclasses import dataclass

import sympy as sp

from derive.algebra.matrices.family_moments import gamma_parameters, spread
from derive.algebra.matrices.kernels import PowerLaw, kernel
from derive.algebra.matrices.moments import GAUSSIAN, depends
from derive.algebra.matrices.words import Poly, Quantity
from derive.model.law import Law, read_law
from derive.model.model import name_of
from derive.model.vector_families import family
from derive.notation.tree import DATA, Node, Sym, both, conditioned, op, substitute
from derive.questions.vectors.gamma_laws import of_quadratic_form, of_spread
from derive.questions.vectors.likelihood import log_density
from derive.questions.vectors.randomness import Randomness, slopes

_STRETCH = Sym("c_stretch")


@dataclass(frozen=True)
class Named:
    """A family, and the rule that gave it. One that is a mixture of Gaussians keeps the `gaussian` and its `mixer`."""

    family: Node
    rule: str
    gaussian: Node | None = None
    mixer: Law | None = None


def named_law(found: Randomness, term: Node) -> Named | None:
    """This writes no line."""
    term = found.regressed(term)
    reached = [law for law in found.laws if depends(found.board.algebra, term, law.variable)]
    if len(reached) == 1 and not found.reaches(reached[0].written):
        if term == reached[0].variable:
            return Named(reached[0].written, "matrices.own_law") if reached[0].normalised else None
        if written := of_spread(found, term, reached[0]):
            return Named(written, "matrices.spread_law")
    if not reached:
        return None
    if (gradients := slopes(found, term)) is not None:
        return _of_linear_form(found, term, gradients)
    written = of_quadratic_form(found, term, reached[0]) if len(reached) == 1 else None
    return Named(written, "matrices.chi_squared") if written else None


def state_law(found: Randomness, term: Node, named: Named) -> None:
    work, left = found.board.work, conditioned(term, both(*found.equations, found.condition))
    claims = (getattr(line, "claim", None) for line in work.lines)
    if any(claim and claim.relation == "~" and claim.left == left for claim in claims):
        return
    if named.gaussian and named.mixer:
        _show_mixing(found, term, named, named.gaussian, named.mixer)
    work.show(left, named.family, named.rule, relation="~", key=True)


def _located(found: Randomness, term: Node, mean: Node, spread_: Quantity, df: Node | None = None) -> Node:
    tree = found.board.algebra.tree
    if isinstance(found.board.algebra.read(term), Poly):
        return (
            family("MvStudentT", df, loc=mean, scale=tree(spread_))
            if df
            else family("MvNormal", mean, cov=tree(spread_))
        )
    return (
        family("StudentT", df, loc=mean, scale=op("sqrt", tree(spread_)))
        if df
        else family("Normal", mean, var=tree(spread_))
    )


def _of_linear_form(found: Randomness, term: Node, gradients: list[Quantity]) -> Named | None:
    algebra, mean = found.board.algebra, term
    for law in found.laws:
        if law.name == "MvStudentT" and len(gradients) == 1 and depends(algebra, term, law.variable):
            unmixed = read_law(law.variable, family("MvNormal", law.arguments["loc"], cov=spread(law)))
            written = _located(
                found, term, found.mean(term, unmixed), found.covariance(term, term, unmixed), law.arguments["df"]
            )
            return None if found.reaches(written) else Named(written, "matrices.linear_student")
        mean = found.mean(mean, law) if law.name in GAUSSIAN else mean
    if not gradients or found.reaches(mean):
        return None
    covariance = found.gaussian_covariance(term, term)
    gaussian = _located(found, term, mean, covariance)
    mixers = [law for law in found.laws if depends(algebra, algebra.tree(covariance), law.variable)]
    if not mixers:
        return Named(gaussian, "matrices.conditional_gaussian" if found.equations else "matrices.linear_gaussian")
    if (
        len(mixers) > 1
        or found.reaches(mixers[0].written)
        or not (student := _mixed(found, covariance, mixers[0], gradients))
    ):
        return None
    return Named(_located(found, term, mean, student[1], student[0]), "matrices.student", gaussian, mixers[0])


def _mixed(
    found: Randomness, covariance: Quantity, mixer: Law, gradients: list[Quantity]
) -> tuple[Node, Quantity] | None:
    """The degrees of freedom and the scale of a Gaussian whose covariance is a multiple of a random one."""
    algebra, variable = found.board.algebra, mixer.variable
    sign, written = 1 if mixer.name.startswith("Inv") else -1, algebra.tree(covariance)
    stretched = algebra.read(substitute(written, {variable: _STRETCH * variable}))
    if algebra.simplified(
        algebra.tree(algebra.times(stretched, algebra.number(_STRETCH) ** -sign))
    ) != algebra.simplified(written):
        return None
    if mixer.name in ("Gamma", "InvGamma"):
        shape, rate, _ = gamma_parameters(algebra, mixer)
        df, typical = algebra.tree(2 * shape), algebra.tree((rate / shape) ** sign)
    elif mixer.name in ("Wishart", "InvWishart") and _are_parallel(found, gradients):
        df = algebra.simplified(mixer.arguments["df"] - (found.board.shapes.of(variable).rows or Sym("d")) + 1)
        typical = mixer.arguments["scale"] / df if sign > 0 else df * mixer.arguments["scale"]
    else:
        return None
    return df, algebra.read(substitute(written, {variable: typical}))


def _are_parallel(found: Randomness, gradients: list[Quantity]) -> bool:
    """Whether the term sees the random matrix through one and the same linear map at every level."""
    algebra = found.board.algebra
    polys = [gradient for gradient in gradients if isinstance(gradient, Poly)]
    spreads = (algebra.read(spread(law)) for law in found.laws if law.name == "MvNormal")
    is_bare = all(isinstance(each, Poly) and [len(word) for word in each.terms] == [1] for each in spreads)
    return (
        is_bare and len(polys) == len(gradients) and len({tuple(algebra.bracketed(poly).terms) for poly in polys}) == 1
    )


def _show_mixing(found: Randomness, term: Node, named: Named, gaussian: Node, mixer: Law) -> None:
    """The integral over the spread, for a whole vector given the data."""
    board, algebra, work = found.board, found.board.algebra, found.board.work
    work.show(
        op("|", term, both(mixer.variable, found.condition)),
        gaussian,
        "matrices.linear_gaussian",
        relation="~",
        key=True,
    )
    if not isinstance(term, Sym) or found.condition != DATA or not board.shapes.of(term).axes:
        return
    joint = log_density(board, read_law(term, gaussian)) + log_density(board, mixer)
    power_law = kernel(algebra, algebra.tree(joint), mixer.variable)
    assert isinstance(power_law, PowerLaw)
    size = board.shapes.of(mixer.variable).rows
    shift = (algebra.number(size) + 1) / 2 if size else 1
    exponent = algebra.tree(sp.expand(power_law.strength + (-shift if power_law.inverted else shift)))
    rate = op("det", algebra.tree(algebra.times(power_law.rate, sp.S(2)))) if size else algebra.tree(power_law.rate)
    left = (
        op("posterior", term)
        if term in board.model.unknowns
        else op("predictive", Sym(name_of(term).removesuffix("_new")))
    )
    with work.aside():
        work.show(op("|", term, DATA), named.family, named.rule, relation="~")
    work.show(
        left,
        rate**-exponent,
        "matrices.integrate_spread",
        relation="propto",
        about=(term,),
        spread=mixer.variable,
        key=True,
    )
    student = read_law(term, named.family).arguments
    gap = term - student["loc"]
    form = 1 / student["df"] * op("transpose", gap) * op("inv", student["scale"]) * gap
    work.then(
        (1 + form) ** -exponent, "matrices.determinant_lemma" if size else "matrices.factor_out", relation="propto"
    )
