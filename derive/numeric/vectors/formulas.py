"""What the engine has derived for a function's questions, and which names that leaves open."""

from collections.abc import Sequence
from dataclasses import dataclass

from derive.errors import NoAnswerError, UnsolvedError
from derive.model.model import Model, name_of, next_draw
from derive.model.shapes import shapes_of
from derive.notation.text import show
from derive.notation.tree import ONE, Node, Sym, is_statistic, names, op, substitute, walk
from derive.notation.vocabulary import CONSTANTS
from derive.numeric.vectors.layout import Layout
from derive.questions.solve import solve


@dataclass(frozen=True)
class Answer:
    question: Node
    formula: Node
    text: str
    conditions: tuple[Node, ...]
    variables: tuple[Node, ...]  # Of a density.


class Formulas:
    """A name is one of the `samples`, one of the `points` at which a density is taken, or a constant."""

    def __init__(self, model: Model, questions: Sequence[Node]) -> None:
        self.model, self.layout = model, Layout(shapes_of(model).including(questions))
        self.answers = [self._answer(question) for question in questions]
        whole = op("list", *(part for each in self.answers for part in (each.formula, *each.conditions)))
        free, variables = self.layout.free(whole), {name_of(v) for each in self.answers for v in each.variables}
        summed = {name for part in walk(whole) if is_statistic(part) for name in names(part)}
        lone = {name for name, size in model.sizes.items() if self.given(size) == ONE} & free - variables
        self.samples = [name for name in model.sizes if name in summed | lone]
        draws = {*model.sizes, *(next_draw(name).name for name in model.sizes)}
        self.points = (variables | free & draws) - set(self.samples)
        measured = {*map(show, self.layout.shapes.dimensions), *(show(model.sizes[name]) for name in self.samples)}
        self.needed = sorted(free - measured - (set(CONSTANTS) - model.parameters))
        self.names = list(dict.fromkeys([*self.samples, *self.needed]))
        self.constraints = self._constraints()

    def given(self, formula: Node) -> Node:
        """With the model's given numbers and expressions put in."""
        filled = substitute(formula, {key: value for key, value in self.model.values.items() if isinstance(key, Sym)})
        return formula if filled == formula else self.given(filled)

    def _answer(self, question: Node) -> Answer:
        found, layout = solve(self.model, question), self.layout
        if found.general is None:
            raise (NoAnswerError if found.error_kind == NoAnswerError.kind else UnsolvedError)(found.error)
        formula = layout.prepared(self.given(found.general), layout.shape(question).rows)
        return Answer(
            question, formula, show(found.general), tuple(map(layout.prepared, found.conditions)), found.variables
        )

    def _constraints(self) -> list[Node]:
        """Those of the model that are about the constants in use."""
        shapes, constants = self.layout.shapes, set(self.needed) - self.points
        events = (self.given(shapes.dimensioned(e, law)) for law in self.model.laws.values() for e in law.constraints)
        known = constants | {"I", *map(show, shapes.dimensions)}
        used = (event for event in events if constants.intersection(names(event)) and known.issuperset(names(event)))
        return [self.layout.prepared(event) for event in dict.fromkeys(used)]
