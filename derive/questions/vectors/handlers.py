"""The questions about a model of vectors. Those that depend on the kind of model go to its own module."""

from collections.abc import Callable

from derive.algebra.matrices.logarithms import exponential
from derive.errors import NoAnswerError, UnsolvedError
from derive.model.law import read_law
from derive.model.model import name_of, next_draw
from derive.notation.text import show
from derive.notation.tree import DATA, ONE, Node, Op, Sym, args_of, conditioned, mul, names, op, split_condition
from derive.questions.registry import answer, question
from derive.questions.vectors import categories, estimates, expectations, information, likelihood, limits, modes, slices
from derive.questions.vectors.board import Board, board_of
from derive.questions.vectors.posterior import posterior_of
from derive.questions.vectors.scalars import VALUE, delegated
from derive.questions.work import Result, Work
from derive.verify.quantities import unknown_priors

Handler = Callable[[Board, Op], Result]


def _register(heads: str, general: Handler, of_categories: Handler | None = None) -> None:
    def handle(work: Work, node: Op) -> Result:
        board = board_of(work, node)
        return (of_categories if of_categories and board.has_categories else general)(board, node)

    question(*heads.split(), setting="vectors")(handle)


def _formula(board: Board, node: Op) -> Node:
    formula = answer(board.work, node).formula
    assert formula is not None
    return formula


def _simplified(board: Board, formula: Node) -> Node:
    plain = board.work.unabbreviated(formula)
    return categories.simplified(board, plain) if board.has_categories else board.algebra.expanding.simplified(plain)


def _law_of(board: Board, term: Node, condition: Node) -> Node:
    return (categories.law_of if board.has_categories else expectations.law_of)(board, term, condition)


def _density(board: Board, node: Op, variable: Node, family: Node) -> Result:
    law = read_law(variable, family)
    support = likelihood.support_of(board, law)
    with board.work.where(*[support] if support else []):
        density = categories.dirichlet_density(board, law) if law.name == "Dirichlet" else board.density(law)
        formula = board.work.show(node, density, "matrices.density", key=True)
    return Result(formula, variables=(variable,), support=support, distribution=family)


def _posterior(board: Board, node: Op) -> Result:
    if len(node.args) == 1:
        return _density(board, node, node.args[0], _law_of(board, node.args[0], DATA))
    if set(node.args) != set(board.model.unknowns):
        raise UnsolvedError("Ask for the posterior of one unknown, or of all of them.")
    product = mul(*map(board.density, posterior_of(board).laws))
    return Result(board.work.show(node, product, "matrices.joint_density", key=True), variables=node.args)


def _predictive(board: Board, node: Op) -> Result:
    new = next_draw(name_of(node).removesuffix("_new"))
    return _density(board, node, new, _law_of(board, new, DATA))


def _distribution(board: Board, node: Op) -> Result:
    term, condition = split_condition(node.args[0])
    board.learn(op("=", Sym("z"), term))
    return _density(board, node, Sym("z"), _law_of(board, term, condition))


def _evidence(board: Board, node: Op) -> Result:
    if not all(law.normalised for law in unknown_priors(board.model)):
        raise NoAnswerError("Under an improper prior the evidence is fixed only up to an arbitrary factor.")
    if board.has_categories:
        return categories.evidence(board, node)
    log = posterior_of(board).log_evidence
    board.work.show(op("log", node), board.algebra.tree(log), "matrices.evidence", key=True)
    return Result(board.work.show(node, board.algebra.tree(exponential(log)), "matrices.exponentiate", key=True))


def _quantile(board: Board, node: Op) -> Result:
    term, (level, condition) = board.as_numbers(node.args[0]), split_condition(node.args[1])
    if board.shapes.of(term).axes:
        raise UnsolvedError(f"A vector has no quantiles. Ask for those of a component, such as `{show(term)}[1]`.")
    return delegated(board, node, op("quantile", VALUE, level), _law_of(board, term, condition), "matrices.by_law")


def _interval(board: Board, node: Op) -> Result:
    level, condition = split_condition(node.args[1])
    tails = ((1 - level) / 2, (1 + level) / 2)
    ends = [answer(board.work, op("quantile", node.args[0], conditioned(tail, condition))) for tail in tails]
    formula = board.work.show(node, op("list", *(end.formula or node for end in ends)), "matrices.interval", key=True)
    return Result(formula, all(end.exact for end in ends))


def _target(node: Op) -> Node:
    return node.args[1] if len(node.args) > 1 else args_of(node.args[0])[0]


def _bias(board: Board, node: Op) -> Result:
    gap = board.work.show(node, _formula(board, op("E", node.args[0])) - _target(node), "matrices.bias")
    return Result(board.work.then(_simplified(board, gap), "core.simplify", key=True))


def _mse(board: Board, node: Op) -> Result:
    bias, spread = _formula(board, op("bias", *node.args)), _formula(board, op("Cov", node.args[0]))
    is_vector = board.shapes.of(node.args[0]).axes
    total = op("trace", spread) + op("transpose", bias) * bias if is_vector else spread + bias**2
    board.work.show(node, total, "matrices.mse")
    return Result(board.work.then(_simplified(board, total), "core.simplify", key=True))


def _standard_error(board: Board, node: Op) -> Result:
    if board.shapes.of(node.args[0]).axes:
        raise UnsolvedError(f"Ask for the standard error of a component, such as `{show(node.args[0])}[1]`.")
    bound = _formula(board, op("crlb", node.args[0]))
    fitted = {unknown: _formula(board, op("mle", unknown)) for unknown in board.model.unknowns}
    used = {unknown: value for unknown, value in fitted.items() if name_of(unknown) in names(bound)}
    return Result(
        board.work.show(node, op("sqrt", estimates.at_estimates(bound, used)), "matrices.standard_error", key=True)
    )


def _wald(board: Board, node: Op) -> Result:
    target, level = node.args
    centre = _formula(board, op("mle", target))
    margin = op("PhiInv", (ONE + level) / 2) * _formula(board, op("se", target))
    return Result(board.work.show(node, op("list", centre - margin, centre + margin), "matrices.wald", key=True))


def _mle_of_categories(board: Board, node: Op) -> Result:
    """A sample of Dirichlet vectors has no counts to work with."""
    return (categories.estimate if "p" in board.model.observed[0].arguments else estimates.mle)(board, node)


def _unsupported(board: Board, node: Op) -> Result:
    raise UnsolvedError(f"`{node.head}` is not derived for models of vectors.")


_register("pdf", likelihood.pdf)
_register("loglik", likelihood.loglik, categories.loglik)
_register("likelihood", likelihood.likelihood, categories.likelihood)
_register("score", likelihood.score, categories.score)
_register("mle", estimates.mle, _mle_of_categories)
_register("map", modes.mode, categories.estimate)
_register("posterior", _posterior)
_register("predictive", _predictive, categories.predictive)
_register("evidence", _evidence)
_register("distribution", _distribution)
_register("E", slices.mean_or_probability, categories.moment)
_register("Var Cov", expectations.moment, categories.moment)
_register("P", slices.mean_or_probability, categories.probability)
_register("limit", limits.limit)
_register("quantile", _quantile)
_register("interval", _interval)
_register("bias", _bias)
_register("mse", _mse)
_register("fisher", information.fisher, _unsupported)
_register("crlb", information.crlb, categories.crlb)
_register("se", _standard_error)
_register("wald", _wald)
_register("cdf mom updates sufficient conjugate jeffreys threshold bayes_error compare hoeffding", _unsupported)
