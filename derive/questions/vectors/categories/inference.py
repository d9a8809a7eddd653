"""The likelihood of the chances, their estimates by a Lagrange multiplier, and their posterior."""

from dataclasses import dataclass

import sympy as sp

from derive.errors import NoAnswerError, UnsolvedError
from derive.model.law import Law
from derive.model.model import name_of
from derive.model.support import literal
from derive.notation.text import show
from derive.notation.tree import (
    DATA,
    ONE,
    ZERO,
    Node,
    Op,
    Sym,
    add,
    args_of,
    head_of,
    mul,
    names,
    op,
    operands,
    renamed,
    substitute,
    walk,
)
from derive.notation.trim import trim
from derive.questions.registry import answer, resolve
from derive.questions.vectors import estimates
from derive.questions.vectors.board import Board
from derive.questions.vectors.categories.components import (
    J,
    as_vector,
    component,
    expr,
    over_categories,
    picked,
    simplified,
    size_of,
    total,
    tree,
    written_out,
)
from derive.questions.work import Result

LIKELIHOOD, LOGLIK = op("likelihood"), op("loglik")


@dataclass(frozen=True)
class Kernel:
    """`constant` times the product over the categories of `chances[j]^exponent`."""

    constant: Node
    exponent: Node

    def formula(self, board: Board, chances: Node) -> Node:
        return trim(self.constant * over_categories(board, "prod", component(board, chances, J) ** self.exponent))


def chances_of(board: Board) -> Node:
    """The vector that all the data share."""
    vectors = {law.arguments.get("p") for law in board.model.observed}
    if len(vectors) > 1 or (chances := vectors.pop()) is None or set(board.model.unknowns) - {chances}:
        raise UnsolvedError("This is derived for categorical and multinomial data that share one vector of chances.")
    if events := estimates.typed_constraints(board):
        raise UnsolvedError(f"Under `{show(events[0])}` there is no closed form.")
    return chances


def _kernel_of(board: Board, law: Law, chances: Node) -> Kernel:
    """Of one density. The chance `p[x]` of a category is the product of all `p[j]`, each to the power 0 or 1."""
    constants, exponents = [], []
    for factor in operands(_density(board, law), "*"):
        match factor:
            case Op("index", (base, position)) if base == chances:
                exponents.append(op("indicator", op("=", position, J)))
            case Op("prod", (Op("^", (Op("index", (base, _)), power)), *_)) if base == chances:
                exponents.append(picked(board, power))
            case _ if isinstance(chances, Sym) and chances in walk(factor):
                raise UnsolvedError(f"`{show(law.written)}` is not a product of powers of the chances.")
            case _:
                constants.append(factor)
    return Kernel(mul(*constants), add(*exponents))


def _density(board: Board, law: Law) -> Node:
    return board.shapes.sized(law.density, size_of(board))


def _data_kernel(board: Board) -> Kernel:
    constants, exponents = [], []
    for law in board.model.observed:
        one = _kernel_of(board, law, chances_of(board))
        size = board.model.sizes[name_of(law.variable)]
        if literal(board.values.get(size, size)) != 0:
            constants += [op("prod", one.constant)] * (one.constant != ONE)
            exponents.append(
                op("count", *args_of(one.exponent)) if head_of(one.exponent) == "indicator" else op("sum", one.exponent)
            )
    return Kernel(mul(*constants), add(*exponents))


def likelihood(board: Board, node: Op) -> Result:
    product = mul(*(op("prod", _density(board, law)) for law in board.model.observed))
    board.work.show(node, product, "likelihood.product")
    return Result(board.work.then(_data_kernel(board).formula(board, chances_of(board)), "matrices.count", key=True))


def _log_kernel(board: Board, exponent: Node) -> Node:
    return over_categories(board, "sum", exponent * op("log", component(board, chances_of(board), J)))


def loglik(board: Board, node: Op) -> Result:
    answer(board.work, LIKELIHOOD)
    kernel = _data_kernel(board)
    formula = add(*[op("log", kernel.constant)] * (kernel.constant != ONE), _log_kernel(board, kernel.exponent))
    return Result(board.work.show(node, formula, "likelihood.log", key=True))


def score(board: Board, node: Op) -> Result:
    raise UnsolvedError("The chances add up to 1, so none can move alone, and their score depends on which is dropped.")


@dataclass(frozen=True)
class Dirichlet:
    """The parameters of the chances' law, as a vector, by its `j`-th component, and their sum."""

    vector: Node
    component: Node
    total: Node

    def at(self, position: Node) -> Node:
        return substitute(self.component, {J: position})


def dirichlet(board: Board, vector: Node) -> Dirichlet:
    body = component(board, vector, J)
    return Dirichlet(vector, body, total(board, body))


def _joint_kernel(board: Board) -> Kernel:
    chances = chances_of(board)
    data, prior = _data_kernel(board), _kernel_of(board, board.model.laws[name_of(chances)], chances)
    return Kernel(trim(prior.constant * data.constant), tree(board, expr(board, prior.exponent + data.exponent)))


def posterior_of(board: Board) -> Dirichlet:
    def derive() -> Dirichlet:
        work, chances, kernel = board.work, chances_of(board), _joint_kernel(board)
        prior, left = board.model.laws[name_of(chances)], op("posterior", chances)
        powers = [_kernel_of(board, prior, chances).exponent, _data_kernel(board).exponent]
        answer(work, LIKELIHOOD)
        product = mul(*(Kernel(ONE, power).formula(board, chances) for power in powers if power != ZERO))
        work.show(left, product, "matrices.bayes_product", relation="propto", about=(chances,))
        work.then(
            Kernel(ONE, kernel.exponent).formula(board, chances), "matrices.add_exponents", relation="propto", key=True
        )
        found = dirichlet(board, as_vector(board, tree(board, expr(board, kernel.exponent + 1))))
        work.show(op("|", chances, DATA), op("Dirichlet", found.vector), "matrices.kernel", relation="~", key=True)
        return found

    return board.work.once(Dirichlet, derive)


def normaliser(board: Board, body: Node, whole: Node) -> Node:
    """The integral of the Dirichlet kernel."""
    return over_categories(board, "prod", op("Gamma", body)) / op("Gamma", whole)


def evidence(board: Board, node: Op) -> Result:
    found, chances = posterior_of(board), chances_of(board)
    prior = dirichlet(board, board.model.laws[name_of(chances)].arguments["alpha"])
    constant = op("Gamma", prior.total) / over_categories(board, "prod", op("Gamma", prior.component))
    formula = trim(_data_kernel(board).constant * constant * normaliser(board, found.component, found.total))
    return Result(board.work.show(node, formula, "matrices.dirichlet_evidence", key=True))


def estimate(board: Board, node: Op) -> Result:
    (target,), work, chances = node.args, board.work, chances_of(board)
    if target == chances:
        return Result(work.show(node, as_vector(board, _peak(board, node.head)), "matrices.share", key=True))
    if node.head == "map" and not (head_of(target) == "index" and args_of(target)[0] == chances):
        raise UnsolvedError(f"A mode changes with the parametrisation. Ask for that of `{show(chances)}`.")
    formula = written_out(board, resolve(work, target))
    whole = answer(work, op(node.head, chances)).formula or chances
    formula = picked(board, renamed(formula, {chances: whole}))
    rule = "matrices.component" if head_of(target) == "index" else "matrices.invariance"
    return Result(work.show(node, simplified(board, formula), rule, key=True))


def _peak(board: Board, head: str) -> Node:
    """The chances that maximise `sum(c[j]*log(p[j]))`, under the constraint that they add up to 1."""
    work, chances = board.work, chances_of(board)
    if head == "mle":
        answer(work, LOGLIK)
        weight = _data_kernel(board).exponent
    else:
        weight = tree(board, expr(board, posterior_of(board).component - 1))
        cause = "The posterior density grows without bound where a chance with a parameter below 1 goes to 0."
        board.require(op(">=", as_vector(board, weight), 0), cause)
    whole = total(board, weight)
    if whole == ZERO:
        raise NoAnswerError("Nothing favours one value of the chances over another, so there is no single maximum.")
    if head == "map" or board.holds(op(">", whole, 0)) is False:
        board.require(op(">", whole, 0), "The density is flat, so it has no single maximum.")
    multiplier, chance = work.fresh("lambda"), op("index", chances, J)
    lagrangian = _log_kernel(board, weight) + multiplier * (1 - over_categories(board, "sum", chance))
    name = work.define("Lambda", lagrangian, "matrices.lagrangian", multiplier=multiplier)
    work.show(op("diff", name, chance), weight / chance - multiplier, "matrices.lagrange_derivative", key=True)
    work.show(
        over_categories(board, "sum", weight),
        whole,
        "matrices.lagrange_multiplier",
        key=True,
        multiplier=multiplier,
        chance=chance,
        share=weight / multiplier,
    )
    return weight / whole


def crlb(board: Board, node: Op) -> Result:
    """The shares attain the bound, so it is the variance of the target's tangent at the true chances."""
    work, chances = board.work, chances_of(board)
    target = expr(board, written_out(board, resolve(work, node.args[0])))
    parts = {
        s: part for s in target.free_symbols if head_of(part := work.tree(s)) == "index" and args_of(part)[0] == chances
    }
    hidden = any(name_of(chances) in names(work.tree(s)) for s in target.free_symbols - parts.keys())
    if hidden or (len(parts) > 1 and any(literal(args_of(part)[1]) is None for part in parts.values())):
        raise UnsolvedError("Ask for the bound on a function of numbered components.")
    first, second = (sp.Add(*(s * target.diff(s) ** power for s in parts)) for power in (1, 2))
    trials = expr(board, total(board, _data_kernel(board).exponent))
    return Result(work.show(node, tree(board, (second - first**2) / trials), "matrices.simplex_bound", key=True))
