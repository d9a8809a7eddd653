"""What is random in a question, and under which laws: the posterior's, the prior's or those of the sample."""

from dataclasses import dataclass, replace

from derive.algebra.matrices.family_moments import spread
from derive.algebra.matrices.gradients import gradient
from derive.algebra.matrices.moments import GAUSSIAN, as_number, covariance_over, depends, mean_over, replaced
from derive.algebra.matrices.totals import centred
from derive.algebra.matrices.words import Poly, Quantity
from derive.errors import UnsolvedError
from derive.model.law import Law, read_law
from derive.model.model import name_of
from derive.model.shapes import next_law
from derive.model.vector_families import family
from derive.notation.text import show
from derive.notation.tree import (
    DATA,
    Node,
    Sym,
    args_of,
    both,
    conditioned,
    head_of,
    is_statistic,
    names,
    op,
    operands,
    walk,
)
from derive.questions.registry import resolve
from derive.questions.vectors.board import Board
from derive.questions.vectors.posterior import posterior_of
from derive.verify.quantities import unknown_priors
from derive.verify.vectors import with_parameters_fixed


@dataclass(frozen=True)
class Randomness:
    """Each law may depend on the variables after it. `condition` is what stands after the bar, less the `equations`."""

    board: Board
    laws: tuple[Law, ...]
    condition: Node
    equations: tuple[Node, ...] = ()

    def reaches(self, node: Node) -> bool:
        return any(depends(self.board.algebra, node, law.variable) for law in self.laws)

    def mean(self, term: Node, law: Law) -> Node:
        return self.board.algebra.tree(mean_over(self.board.algebra, term, law, self.board.require))

    def covariance(self, first: Node, second: Node, law: Law) -> Quantity:
        return covariance_over(self.board.algebra, first, second, law, self.board.require)

    def gaussian_covariance(self, first: Node, second: Node) -> Quantity:
        """Of two linear forms, over the Gaussian variables alone."""
        parts = []
        for law in self.laws:
            if law.name in GAUSSIAN:
                parts.append(self.covariance(first, second, law))
                first, second = self.mean(first, law), self.mean(second, law)
        return self.board.algebra.plus(*parts)

    def regressed(self, term: Node) -> Node:
        """A term whose plain law is that of this one given the equations.

        A Gaussian less its regression on another is independent of that other, so it does not feel the condition.
        """
        algebra, gaps = self.board.algebra.expanding, [args_of(e)[0] - args_of(e)[1] for e in self.equations]
        while gaps:
            gap = algebra.simplified(gaps.pop(0))
            weight = algebra.inverse(self.gaussian_covariance(gap, gap))
            moves = {}
            for law in self.laws:
                slope = algebra.times(self.gaussian_covariance(law.variable, gap), weight)
                moves[law.variable] = law.variable - op("*", algebra.tree(slope), gap)
            term, *gaps = (algebra.simplified(each, moves) for each in (term, *gaps))
        return term


def randomness(board: Board, terms: list[Node], condition: Node) -> tuple[Randomness, list[Node]]:
    """With the terms, in which estimates are written out and statistics are those whose laws are known."""
    model, work = board.model, board.work
    condition = with_parameters_fixed(op("list", *terms), condition, model)
    held = [part for part in operands(condition, "and") if head_of(part) in (None, "^")]
    equations = tuple(part for part in operands(condition, "and") if part not in held)
    terms = [resolve(work, term) for term in terms]
    laws = [next_law(model, law) for law in model.observed]
    if DATA in held:
        laws += _posterior_laws(board, held)
    else:
        terms = [work.unabbreviated(term) for term in terms]
        for law in model.observed:
            terms, sampled = _sampling_laws(board, law, terms, both(*held))
            laws += [*sampled, law]
        laws += [_proper(law) for law in reversed(unknown_priors(model)) if law.variable not in held]
    found = Randomness(board, tuple(law for law in laws if law.variable not in held), both(*held), equations)
    _check(found, terms)
    return found, terms


def _proper(law: Law) -> Law:
    return law if law.normalised else replace(law, written=op("density"))


def _posterior_laws(board: Board, held: list[Node]) -> list[Law]:
    laws = posterior_of(board).laws
    if any(law.variable in held for law in laws[: len(laws) - len(held) + 1]):
        raise UnsolvedError("The posterior is known only given the spread, not given the mean.")
    return laws


def _check(found: Randomness, terms: list[Node]) -> None:
    model, parts = found.board.model, [part for term in terms for part in walk(term, is_statistic)]
    if DATA in operands(found.condition, "and"):
        for law in model.observed:
            if law.variable in parts and found.board.algebra.number(model.sizes[name_of(law.variable)]) != 1:
                raise UnsolvedError(f"Given the data, ask about the next draw `{name_of(law.variable)}_new`.")
    for event in found.equations:
        is_equation = head_of(event) == "=" and all(law.name in GAUSSIAN for law in found.laws)
        if not is_equation or not found.reaches(event) or not is_affine(found, args_of(event)[0] - args_of(event)[1]):
            raise UnsolvedError(f"The condition `{show(event)}` is not a linear equation in Gaussian variables.")


def is_affine(found: Randomness, term: Node) -> bool:
    """In the Gaussian variables together, and along their means."""
    return slopes(found, term) is not None


def slopes(found: Randomness, term: Node) -> list[Quantity] | None:
    """The gradient of an affine term by each Gaussian variable that it reaches."""
    algebra, gradients = found.board.algebra.expanding, []
    for law in found.laws:
        if law.name in (*GAUSSIAN, "MvStudentT") and depends(algebra, term, law.variable):
            value = algebra.read(law.variable)
            stand_in = algebra.declare(Sym("v_moved"), value.shape).node if isinstance(value, Poly) else Sym("z_moved")
            try:
                slope = gradient(
                    algebra, replaced(algebra, as_number(algebra, term)[0], law.variable, stand_in), stand_in
                )
            except UnsolvedError:
                return None
            if algebra.mentions(slope, names(stand_in)) or found.reaches(algebra.tree(slope)):
                return None
            gradients.append(slope)
            term = algebra.simplified(
                replaced(algebra, term, law.variable, law.arguments.get("mu") or law.arguments["loc"])
            )
    return gradients


def _statistics(law: Law, terms: list[Node]) -> set[Node]:
    parts = (part for term in terms for part in walk(term, is_statistic))
    return {part for part in parts if is_statistic(part) and name_of(law.variable) in names(part)}


def _sampling_laws(board: Board, law: Law, terms: list[Node], condition: Node) -> tuple[list[Node], list[Law]]:
    """A Gaussian sample is summed up by its mean and its scatter about the mean, which are independent."""
    algebra, opened, x = board.algebra, board.algebra.expanding, law.variable
    terms = [algebra.simplified(term) if _statistics(law, [term]) else term for term in terms]
    if not (used := _statistics(law, terms)):
        return terms, []
    if law.name not in GAUSSIAN or any(depends(algebra, term, x) for term in terms):
        raise UnsolvedError(f"The law of `{show(min(used, key=show))}` is known only for a Gaussian sample.")
    if board.model.covariates(law) or law.name == "Normal":
        return terms, [_linear_statistic(board, law, used, condition)]
    size, mu, cov = board.model.sizes[name_of(x)], law.arguments["mu"], algebra.simplified(spread(law))
    about_mu, about_mean = (
        algebra.simplified(op("sum", gap * op("transpose", gap))) for gap in (x - mu, x - op("mean", x))
    )
    if used == {about_mu}:
        return terms, [_claimed(board, about_mu, family("Wishart", size, scale=cov), condition, "matrices.scatter_law")]
    terms = [opened.simplified(centred(opened.simplified(term), board.model)) for term in terms]
    used, laws = _statistics(law, terms), []
    if strange := used - {about_mean, op("mean", x)}:
        raise UnsolvedError(f"The law of `{show(strange.pop())}` is not known.")
    if op("mean", x) in used:
        of_mean = family("MvNormal", mu, cov=algebra.simplified(cov / size))
        laws.append(_claimed(board, op("mean", x), of_mean, condition, "matrices.mean_law"))
    if about_mean in used:
        gap = op("mean", x) - mu
        board.work.show(about_mean, about_mu - size * gap * op("transpose", gap), "matrices.scatter_split", key=True)
        of_scatter = family("Wishart", algebra.simplified(size - 1), scale=cov)
        laws.append(_claimed(board, about_mean, of_scatter, condition, "matrices.centred_scatter_law"))
    return terms, laws


def _linear_statistic(board: Board, law: Law, used: set[Node], condition: Node) -> Law:
    """A sum of independent Gaussians, such as `sum(t*y)`."""
    statistic, one = min(used, key=show), Randomness(board, (law,), condition)
    (term,), algebra = args_of(statistic), board.algebra
    if (
        len(used) > 1
        or head_of(statistic) != "sum"
        or any(name_of(law.variable) in names(p) for p in walk(term) if is_statistic(p))
        or not is_affine(one, term)
    ):
        raise UnsolvedError(
            "With covariates, only the law of one linear statistic is known. "
            "Write the regression as `y ~ MvNormal(X*w, ...)`."
        )
    mean = algebra.expanding.simplified(op("sum", one.mean(term, law)))
    cov = algebra.simplified(op("sum", algebra.tree(one.covariance(term, term, law))))
    written = family("MvNormal", mean, cov=cov) if board.shapes.of(statistic).axes else family("Normal", mean, var=cov)
    return _claimed(board, statistic, written, condition, "matrices.sum_law")


def _claimed(board: Board, statistic: Node, written: Node, condition: Node, rule: str) -> Law:
    left = conditioned(statistic, condition)
    board.work.once(op("~", left), lambda: board.work.show(left, written, rule, relation="~", key=True))
    return read_law(statistic, written)
