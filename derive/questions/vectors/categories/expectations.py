"""Means and chances of counts and of Dirichlet components, from the integral of the Dirichlet kernel."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import sympy as sp
from sympy.functions.combinatorial.numbers import stirling

from derive.algebra.matrices.words import monomials
from derive.errors import UnsolvedError
from derive.model.law import Law
from derive.model.model import name_of, next_draw
from derive.model.shapes import next_law
from derive.model.support import literal
from derive.notation.text import show
from derive.notation.tree import (
    DATA,
    OTHERWISE,
    TRUE,
    Node,
    Op,
    Sym,
    add,
    args_of,
    both,
    cases,
    head_of,
    is_statistic,
    lift,
    mul,
    names,
    op,
    operands,
    rewrite,
    split_condition,
    substitute,
    walk,
)
from derive.notation.trim import trim
from derive.questions.registry import answer, resolve
from derive.questions.vectors.board import Board, given
from derive.questions.vectors.categories.components import (
    J,
    as_vector,
    component,
    expr,
    over_categories,
    picked,
    size_of,
    total,
    tree,
    written_out,
)
from derive.questions.vectors.categories.inference import Dirichlet, dirichlet, normaliser, posterior_of
from derive.questions.vectors.scalars import delegated, pivot
from derive.questions.work import Result
from derive.verify.vectors import with_parameters_fixed


@dataclass(frozen=True)
class Chances:
    """What is random: the counts, and the vector of chances unless `law` is None."""

    board: Board
    vector: Node
    law: Dirichlet | None
    condition: Node

    @property
    def draws(self) -> dict[str, Law]:
        model = self.board.model
        laws = [next_law(model, law) for law in model.observed] + [*model.observed] * (
            DATA not in operands(self.condition, "and")
        )
        return {name_of(law.variable): law for law in laws if "p" in law.arguments}

    def reaches(self, node: Node) -> bool:
        return not {*self.draws, *names(self.vector) * (self.law is not None)}.isdisjoint(names(node))

    def place(self, node: Node) -> Node | None:
        """The position of a component of the chances."""
        return args_of(node)[1] if head_of(node) == "index" and args_of(node)[0] == self.vector else None

    def count(self, node: Node) -> tuple[Node, Node, Node] | None:
        """For a count of one category: what it counts in, the category, and the number of trials."""
        match node:
            case Op("index", (Sym(name) as draw, position)) if name in self.draws and "m" in self.draws[name].arguments:
                return draw, position, self.draws[name].arguments["m"]
            case Op("indicator", (Op("=", (Sym(name) as draw, position)),)) if name in self.draws and not self.reaches(
                position
            ):
                return draw, position, lift(1)
            case Op("count", (Op("=", (Sym(name), position)),)) | Op("sum", (Op("index", (Sym(name), position)),)) if (
                name in self.draws
            ):
                return op("sum", Sym(name)), position, total(self.board, substitute(node, {position: J}))
        return None


def chances(board: Board, terms: list[Node], condition: Node) -> tuple[Chances, list[Node]]:
    model = board.model
    condition = with_parameters_fixed(op("list", *terms), condition, model)
    if any(head_of(part) is not None for part in operands(condition, "and")):
        raise UnsolvedError(f"The condition `{show(condition)}` cannot be worked with here.")
    terms = [written_out(board, resolve(board.work, term)) for term in terms]
    vectors = {law.arguments.get("p") or law.variable for law in model.observed}
    if len(vectors) > 1 or {law.variable for law in model.priors} - vectors:
        raise UnsolvedError("This is derived for categorical and multinomial data that share one vector of chances.")
    vector, held = vectors.pop(), operands(condition, "and")
    prior = model.laws.get(show(vector))
    if DATA in held:
        return Chances(board, vector, posterior_of(board), condition), terms
    if prior is None or vector in held or (show(vector) in model.arrays and prior in model.priors):
        return Chances(board, vector, None, condition), terms
    if prior.name != "Dirichlet":
        raise UnsolvedError(f"Before the data, `{show(prior.written)}` gives the chances no law.")
    return Chances(board, vector, dirichlet(board, prior.arguments["alpha"]), condition), terms


def _over_counts(found: Chances, value: sp.Expr) -> sp.Expr:
    """Falling powers of multinomial counts have the means `m*(m - 1)*...` times powers of the chances."""
    board = found.board

    def is_live(part: sp.Expr) -> bool:
        return any(not found.draws.keys().isdisjoint(names(board.work.tree(s))) for s in part.free_symbols)

    mean = sp.S.Zero
    for part, weight in monomials(value, is_live).items():
        falling, counted = sp.S.One, {}
        for base, power in part.as_powers_dict().items() if part != 1 else ():
            if (count := found.count(board.work.tree(base))) is None or not (sp.S(power).is_Integer and power > 0):
                raise UnsolvedError(
                    f"The mean of `{show(board.work.tree(part))}` has no closed form that we can derive."
                )
            marker, chance = (
                counted.setdefault(count[::2], sp.Dummy()),
                expr(board, component(board, found.vector, count[1])),
            )
            falling *= sum(stirling(power, k) * (marker * chance) ** k for k in range(1, power + 1))
        for powers, term in monomials(falling, lambda each: each.has(sp.Dummy)).items():
            orders = powers.as_powers_dict()
            mean += (
                weight
                * term
                * sp.Mul(*(sp.ff(expr(board, m), orders.get(marker, 0)) for (_, m), marker in counted.items()))
            )
    return mean


def _over_chances(found: Chances, value: sp.Expr) -> sp.Expr:
    """Powers of the chances only shift the exponents of the kernel, and a logarithm is the derivative by one."""
    board, law = found.board, found.law
    if law is None:
        return value
    value = value.replace(sp.log, lambda inner: sp.expand_log(sp.log(inner), force=True))
    mean = sp.S.Zero
    for part, weight in monomials(value, lambda each: found.reaches(board.work.tree(each))).items():
        powers: dict[Node, sp.Expr] = {}
        logs: list[Node] = []
        for base, power in part.as_powers_dict().items() if part != 1 else ():
            position = found.place(board.work.tree(base.args[0] if isinstance(base, sp.log) else base))
            if (
                position is None
                or found.reaches(board.work.tree(sp.S(power)))
                or (isinstance(base, sp.log) and power not in (1, 2))
            ):
                raise UnsolvedError(
                    f"The mean of `{show(board.work.tree(part))}` has no closed form that we can derive."
                )
            powers[position] = powers.get(position, sp.S.Zero) + (0 if isinstance(base, sp.log) else power)
            logs += [position] * (int(power) if isinstance(base, sp.log) else 0)
        mean += weight * _ratio(board, law, powers, logs)
    return mean


def _ratio(board: Board, law: Dirichlet, powers: dict[Node, sp.Expr], logs: list[Node]) -> sp.Expr:
    shapes, whole = {position: expr(board, law.at(position)) for position in powers}, expr(board, law.total)
    for position, power in powers.items():
        if not power.is_nonnegative:
            board.require(op(">", law.at(position), board.work.tree(-power)), "The mean is infinite.")

    def rising(start: sp.Expr, steps: sp.Expr) -> sp.Expr:
        return (
            sp.rf(start, steps) if steps.is_Integer and abs(steps) <= 6 else sp.gamma(start + steps) / sp.gamma(start)
        )

    ratio = sp.Mul(*(rising(shapes[k], power) for k, power in powers.items())) / rising(whole, sp.Add(*powers.values()))
    shifts = {position: sp.Dummy() for position in powers}
    log = sp.Add(*(sp.loggamma(shapes[k] + powers[k] + shift) for k, shift in shifts.items()))
    kernel = sp.exp(log - sp.loggamma(whole + sp.Add(*powers.values(), *shifts.values())))
    slopes = sp.expand_mul(kernel.diff(*(shifts[k] for k in logs)) / kernel) if logs else sp.S.One
    return ratio * slopes.subs(dict.fromkeys(shifts.values(), 0))


def _counted(found: Chances, term: Node) -> sp.Expr:
    """With functions of a categorical draw written through the counts of its categories."""
    board = found.board
    for name in (name for name, law in found.draws.items() if law.name == "Categorical"):
        draw, marks = (
            Sym(name),
            {p: Sym(f"mark_{k}") for k, p in enumerate(walk(term)) if head_of(p) == "indicator" and found.count(p)},
        )
        if draw in walk(substitute(term, marks), is_statistic):
            term = add(*(op("indicator", op("=", draw, k)) * substitute(term, {draw: k}) for k in _categories(board)))
    stand_ins = {
        part: board.work.facts.symbol(part) for part in walk(term) if head_of(part) == "indicator" and found.count(part)
    }
    marks = {part: Sym(f"mark_{k}") for k, part in enumerate(stand_ins)}
    value = expr(board, substitute(term, dict(marks)))
    return value.xreplace({expr(board, marks[part]): symbol for part, symbol in stand_ins.items()})


def _categories(board: Board) -> list[Node]:
    if (length := board.shapes.length(size_of(board))) is None:
        raise UnsolvedError("This is a sum over the categories. Give their number `K`.")
    for sign in ("<=", ">="):
        board.require(op(sign, size_of(board), length))
    return [lift(k) for k in range(1, length + 1)]


def _mean(found: Chances, term: Node) -> sp.Expr:
    return _over_chances(found, _over_counts(found, _counted(found, term)))


def _by_coincidence(found: Chances, terms: list[Node], derive: Callable[[list[Node]], sp.Expr]) -> Node:
    """Two open positions may be one and the same, which is a case of its own."""
    terms = [picked(found.board, term) for term in terms]
    parts = [part for term in terms for part in walk(term)]
    positions = dict.fromkeys(found.place(part) or (found.count(part) or (None, None))[1] for part in parts)
    pairs = [(a, b) for a, b in combinations(filter(None, positions), 2) if literal(a) is None or literal(b) is None]
    branches = []
    for a, b in pairs:
        kept, merged = (a, b) if literal(b) is None else (b, a)
        branches.append(
            (op("=", a, b), _by_coincidence(found, [substitute(term, {merged: kept}) for term in terms], derive))
        )
    distinct = tree(found.board, sp.factor(derive(terms)))
    return cases(*branches, (OTHERWISE, distinct)) if branches else distinct


def moment(board: Board, node: Op) -> Result:
    last, condition = split_condition(node.args[-1])
    found, terms = chances(board, [*node.args[:-1], last], condition)
    try:
        with board.work.attempt():
            return Result(_by_integral(found, node, terms if node.head == "E" else [terms[0], terms[-1]]))
    except UnsolvedError:
        if len(terms) > 1 or (result := _through_law(found, node, terms[0], node.head)) is None:
            raise
        return result


def _by_integral(found: Chances, node: Op, terms: list[Node]) -> Node:
    board, work = found.board, found.board.work
    indices = [index for index, term in zip((J, work.fresh("l")), terms, strict=False) if board.shapes.of(term).axes]
    numbers = [component(board, term, index) for index, term in zip((J, work.fresh("l")), terms, strict=False)]
    lines = len(work.lines)
    rule = "matrices.dirichlet_moments" if found.law else "matrices.count_moments"
    if node.head == "E":
        inner = _by_coincidence(found, numbers, lambda each: _over_counts(found, _counted(found, each[0])))
        if found.law and not indices and inner != tree(board, _counted(found, numbers[0])) and found.reaches(inner):
            work.show(node, op("E", given(inner, found.condition)), "matrices.count_moments")
        formula = _by_coincidence(found, numbers, lambda each: _mean(found, each[0]))
    else:
        if not indices:
            for term in dict.fromkeys([*terms, mul(*terms) if terms[0] != terms[1] else terms[0] ** 2]):
                work.show(
                    op("E", given(term, found.condition)),
                    _by_coincidence(found, [term], lambda each: _mean(found, each[0])),
                    rule,
                )
        formula = _by_coincidence(
            found, numbers, lambda each: _mean(found, mul(*each)) - _mean(found, each[0]) * _mean(found, each[1])
        )
        rule = "matrices.covariance" if not indices else rule
    for index in reversed(indices):
        formula = as_vector(board, formula, index)
    return (
        work.then(formula, rule, key=True)
        if node.head == "E" and len(work.lines) > lines
        else work.show(node, formula, rule, key=True)
    )


def _named_law(found: Chances, term: Node) -> Node | None:
    """Merged categories are again Dirichlet or multinomial, and so are shares within a group of categories."""
    board, law = found.board, found.law
    top, bottom = (operands(side, "+") for side in (args_of(term) if head_of(term) == "/" else (term, add())))
    counts = [found.count(part) for part in top]
    if all(counts) and head_of(term) != "/" and len({count[::2] for count in counts if count}) == 1:
        positions, trials = [count[1] for count in counts if count], next(count[2] for count in counts if count)
        if not _are_distinct(positions):
            return None
        if law is None:
            return op("Binomial", trials, add(*(component(board, found.vector, k) for k in positions)))
        inside = add(*map(law.at, positions))
        return op(
            "BetaBinomial", trials, tree(board, expr(board, inside)), tree(board, expr(board, law.total - inside))
        )
    above, below = ([k for part in side if (k := found.place(part))] for side in (top, bottom))
    if law is None or len(above) < len(top) or (head_of(term) == "/" and len(below) < len(bottom)):
        return None
    if not _are_distinct(list(dict.fromkeys(above + below))) or not _are_distinct(above) or not _are_distinct(below):
        return None
    inside, outside = (add(*map(law.at, side)) for side in (above, [k for k in below if k not in above]))
    if below and not set(above) < set(below) and not set(above).isdisjoint(below):
        return None
    name = "BetaPrime" if below and set(above).isdisjoint(below) else "Beta"
    return op(
        name, tree(board, expr(board, inside)), tree(board, expr(board, outside if below else law.total - inside))
    )


def _are_distinct(positions: list[Node]) -> bool:
    return len(positions) < 2 or len({literal(position) for position in positions} - {None}) == len(positions)


def _state(found: Chances, term: Node, family: Node) -> Node:
    left = given(term, found.condition)
    rule = "matrices.merged_counts" if "Binomial" in (head_of(family) or "") else "matrices.merged_chances"
    if any(head_of(part) == "+" for part in walk(term)):  # Something must be left for the other categories.
        found.board.require(op(">", args_of(family)[-1], 0), UnsolvedError("The categories add up to the whole."))
    return found.board.work.once(
        op("~", left), lambda: found.board.work.show(left, family, rule, relation="~", key=True)
    )


def law_of(board: Board, term: Node, condition: Node) -> Node:
    found, (formula,) = chances(board, [term], condition)
    if formula == found.vector and found.law and condition == DATA:
        return op("Dirichlet", found.law.vector)
    if (family := _named_law(found, formula)) is None:
        raise UnsolvedError(f"The law of `{show(term)}` is not of a named family.")
    return _state(found, term, family)


def _through_law(found: Chances, node: Node, formula: Node, head: str) -> Result | None:
    if (split := pivot(formula, found.reaches, lambda part: _named_law(found, part) is not None)) is None:
        return None
    term, inner = split
    return delegated(
        found.board, node, op(head, inner), _state(found, term, _named_law(found, term) or term), "matrices.by_law"
    )


def _as_share(found: Chances, event: Node) -> Node:
    """`a > c*b` between chances says that the share of `a` in the two is above `c/(1 + c)`."""

    def shared(part: Node) -> Node | None:
        if not (isinstance(part, Op) and part.head in ("<", "<=", ">", ">=")) or found.law is None:
            return None
        gap = sp.expand(expr(found.board, part.args[0] - part.args[1])).as_coefficients_dict()
        sides = [{found.board.work.tree(s): abs(w) for s, w in gap.items() if w * sign > 0} for sign in (1, -1)]
        if not all(len(set(side.values())) == 1 and all(map(found.place, side)) for side in sides):
            return None
        (first, a), (second, b) = ((add(*sorted(side, key=show)), next(iter(side.values()))) for side in sides)
        return op(part.head, first / add(first, second), found.board.work.tree(b / (a + b)))

    return rewrite(event, shared)


def probability(board: Board, node: Op) -> Result:
    work, (event, condition) = board.work, split_condition(node.args[0])
    held = both(*(part for part in operands(condition, "and") if head_of(part) is None))
    if (rest := both(*(part for part in operands(condition, "and") if head_of(part) is not None))) != TRUE:
        top, bottom = (answer(work, op("P", given(each, held))).formula or each for each in (both(event, rest), rest))
        work.show(node, top / bottom, "matrices.conditional")
        return Result(work.then(tree(board, expr(board, top / bottom)), "core.simplify", key=True))
    found, (formula,) = chances(board, [event], condition)
    if (mass := _mass(found, formula)) is not None:
        if found.law is None:
            return Result(work.show(node, tree(board, expr(board, mass)), "matrices.mass", key=True))
        work.show(node, op("E", given(mass, found.condition)), "matrices.average_mass", key=True)
        return Result(
            work.then(
                _by_coincidence(found, [mass], lambda each: _mean(found, each[0])),
                "matrices.dirichlet_moments",
                key=True,
            )
        )
    if (result := _through_law(found, node, _as_share(found, formula), "P")) is None:
        raise UnsolvedError("The event is not about one number whose law has a name, so it has no closed form.")
    return result


def _mass(found: Chances, event: Node) -> Node | None:
    """The chance of an event about one draw, given the chances."""
    board, mentioned = found.board, [name for name in names(event, is_statistic) if name in found.draws]
    if len(mentioned) != 1 or show(found.vector) in names(event):
        return None
    law, draw = found.draws[mentioned[0]], Sym(mentioned[0])
    match event:
        case Op("=", (left, value)) if left == draw and law.name == "Categorical":
            board.within(value, size_of(board), op("index", found.vector, value))
            return component(board, found.vector, value)
        case Op("=", (left, Op("list", counts))) if left == draw:
            powers = (
                component(board, found.vector, k) ** count for k, count in zip(_categories(board), counts, strict=True)
            )
            trials = law.arguments["m"]
            if board.holds(op("=", trials, add(*counts))) is False:
                return add()
            for sign in ("<=", ">="):
                board.require(op(sign, trials, tree(board, expr(board, add(*counts)))))
            return trim(
                op("factorial", add(*counts)) / mul(*(op("factorial", count) for count in counts)) * mul(*powers)
            )
        case Op("!=", (left, value)) if left == draw and law.name == "Categorical":
            return 1 - component(board, found.vector, value)
        case Op("or", parts) if all(head_of(p) == "=" and args_of(p)[0] == draw for p in parts) and _are_distinct(
            [args_of(p)[1] for p in parts]
        ):
            return add(*(_mass(found, part) or part for part in parts))
    if law.name != "Categorical":
        return None
    return tree(
        board,
        sp.Add(
            *(
                expr(board, op("indicator", substitute(event, {draw: k})) * component(board, found.vector, k))
                for k in _categories(board)
            )
        ),
    )


def predictive(board: Board, node: Op) -> Result:
    work, new = board.work, next_draw(name_of(node).removesuffix("_new"))
    found, _ = chances(board, [], DATA)
    law, posterior = found.draws[new.name], posterior_of(board)
    if law.name == "Categorical":
        support = both(op("<=", 1, new), op("<=", new, size_of(board)))
        with work.where(support):
            formula = work.show(node, posterior.at(new) / posterior.total, "matrices.dirichlet_predictive", key=True)
        return Result(
            formula,
            variables=(new,),
            support=support,
            distribution=op("Categorical", as_vector(board, posterior.component / posterior.total)),
        )
    trials, count = law.arguments["m"], op("index", new, J)
    ways = op("factorial", trials) / over_categories(board, "prod", op("factorial", count))
    ratio = normaliser(board, posterior.component + count, posterior.total + trials) / normaliser(
        board, posterior.component, posterior.total
    )
    return Result(work.show(node, ways * ratio, "matrices.dirichlet_predictive", key=True), variables=(new,))
