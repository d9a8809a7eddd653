"""The end of a derivation with vectors: the given arrays go into the formula."""

from derive.algebra.matrices.explicit import Explicit
from derive.algebra.matrices.totals import centred
from derive.algebra.tidy import tidy
from derive.errors import NoAnswerError, UnsolvedError
from derive.model.vector_families import is_family
from derive.notation.text import show
from derive.notation.tree import ZERO, Node, Op, Sym, args_of, head_of, is_statistic, names, op, walk
from derive.notation.vocabulary import QUESTIONS
from derive.questions.values import as_decimals, as_python
from derive.questions.vectors.arrays import is_numeral, written_out
from derive.questions.vectors.board import Board, board_of
from derive.questions.work import Result, Work
from derive.steps import Derivation, Relation
from derive.verify.arithmetic import UndefinedError, Value
from derive.verify.evaluate import is_shown_rounded
from derive.verify.vectors.matrix import Matrix

_MOST_SHOWN = 64  # Entries of an intermediate matrix that is written out.


def with_arrays(work: Work, question: Node, result: Result) -> Derivation:
    board = board_of(work, question)
    if result.formula is None:
        return Derivation(question, ())
    written = result.formula if head_of(question) in QUESTIONS else _combined(board, result.formula)
    general = work.unabbreviated(written)
    work.givens.in_force = work.givens.all
    conditions = tuple(_worked(board, event) for event in work.conditions if board.holds(event) is None)
    try:
        value = _value(board, question, general)
        formula = _worked(board, general) if value is None else written_out(value)
        support, family = (
            part and _worked(board, work.unabbreviated(part)) for part in (result.support, result.distribution)
        )
        with work.where(*[] if result.support is None else [result.support]):
            _show_numbers(board, question, written, formula, value, result.exact)
    except UndefinedError:
        raise NoAnswerError(
            "The formula has no value for the given numbers: a matrix is singular, or a divisor is 0."
        ) from None
    plain = None if value is None else as_python(value)
    return Derivation(question, (), formula, general, plain, result.variables, support, family, conditions)


def _combined(board: Board, formula: Node) -> Node:
    """The shortest form of a formula that joins several answers."""
    forms = [formula]
    try:
        if board.has_categories:
            forms.append(board.work.tree(tidy(Explicit(board.shapes, board.work.facts.symbol, {}).number(formula))))
        else:
            forms += [
                board.algebra.simplified(formula),
                board.algebra.opened("*").simplified(board.work.unabbreviated(formula)),
            ]
    except UnsolvedError:
        pass
    if head_of(formula) == "log":  # Its terms read better than the logarithm of a product, however short.
        forms = forms[1:2] or forms
    shortest = min(forms, key=lambda form: len(show(form)))
    return board.work.then(shortest, "core.simplify", key=True) if shortest != formula else formula


def _value(board: Board, question: Node, formula: Node) -> Value:
    """A plain 0 or a multiple of `I` gets the size of what was asked."""
    value = board.arrays.value(formula)
    shape = board.shapes.of(question)
    if value is None or not shape.axes or (isinstance(value, Matrix) and not value.elastic):
        return value
    lengths = [board.shapes.length(axis) for axis in shape if axis is not None]
    if None in lengths:
        return None
    zeros: Node = ZERO
    for length in reversed(lengths):
        zeros = op("list", *[zeros] * (length or 0))
    return board.arrays.value(zeros + formula)


def _worked(board: Board, node: Node) -> Node:
    """With the given values in, and numbers multiplied out."""
    samples = {name for name in board.model.sizes if name in board.model.arrays}
    filled = board.arrays.filled(centred(node, board.model) if samples & set(names(node)) else node)
    return node if filled == node and "list" not in map(head_of, walk(node)) else _multiplied_out(board, filled)


def _multiplied_out(board: Board, node: Node) -> Node:
    if is_numeral(node):
        return node
    if isinstance(node, Op) and (node.head in ("list", "=", "<", "<=", ">", ">=", "and") or is_family(node)):
        return Op(node.head, tuple(_multiplied_out(board, arg) for arg in node.args))
    if isinstance(node, Sym) or board.shapes.of(node).axes:
        return node
    return board.work.tree(tidy(Explicit(board.shapes, board.work.facts.symbol, board.shapes.dimensions).number(node)))


def _show_numbers(board: Board, question: Node, written: Node, formula: Node, value: Value, exact: bool) -> None:
    """Statistics and abbreviations get their values first."""
    work = board.work
    for part in _ingredients(board, written):
        known = board.arrays.value(work.unabbreviated(part))
        if known is not None and part != written and len(show(as_decimals(known)).split(",")) <= _MOST_SHOWN:
            work.show(part, as_decimals(known), "core.numbers", relation=_relation(as_decimals(known)), key=True)
    shown = formula if value is None else as_decimals(value)
    if formula == work.unabbreviated(written) and (
        value is None or (is_numeral(formula) and shown == formula) or not exact
    ):
        return
    rule = "core.numbers" if names(written) else "core.decimal"
    if (
        value is not None
        and len(show(formula)) <= 40
        and not is_shown_rounded(formula)
        and formula != shown
        and formula != written
    ):
        _next_line(work, question, written, formula, rule, "=")
        work.then(shown, "core.decimal", relation=_relation(shown), key=True)
    else:
        _next_line(work, question, written, shown, rule, "=" if value is None else _relation(shown))


def _next_line(work: Work, question: Node, written: Node, right: Node, rule: str, relation: Relation) -> None:
    if work.last == written:
        work.then(right, rule, relation=relation, key=True)
    else:
        work.show(question, right, rule, relation=relation, key=True)


def _relation(shown: Node) -> Relation:
    return "approx" if is_shown_rounded(shown) else "="


def _ingredients(board: Board, formula: Node) -> list[Node]:
    """The statistics and the abbreviations in a formula, each after its own."""
    found: dict[Node, None] = {}
    for part in walk(formula, is_statistic):
        if isinstance(part, Sym) and part in board.work.definitions:
            found |= dict.fromkeys([*_ingredients(board, board.work.definitions[part]), part])
        elif is_statistic(part) and part not in board.model.values:
            found |= dict.fromkeys([*_ingredients(board, args_of(part)[0]), part])
    return list(found)
