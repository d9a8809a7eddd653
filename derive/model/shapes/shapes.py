"""The shapes of a model's names, the symbols of its dimensions, and the set in which each variable lives."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Literal

from derive.errors import InputError
from derive.model.law import Law, read_law
from derive.model.model import Model, name_of, next_draw
from derive.model.shapes.inference import IDENTITY, SCALAR, Inference, Shape, is_unnamed
from derive.model.support import literal
from derive.notation.text import show
from derive.notation.tree import Node, Op, Sym, args_of, head_of, names, operands, renamed, rewrite

Domain = Literal["real", "positive", "simplex", "definite", "counts"]

# How many axes the draw of a family has, and each parameter that is not a number. All are equally long.
_AXES = {
    "MvNormal": 1,
    "MvStudentT": 1,
    "Dirichlet": 1,
    "Multinomial": 1,
    "Wishart": 2,
    "InvWishart": 2,
    "Categorical": 0,
}
_PARAMETER_AXES = {"mu": 1, "loc": 1, "p": 1, "alpha": 1, "cov": 2, "precision": 2, "scale": 2}
_DOMAINS: dict[str, Domain] = {"Dirichlet": "simplex", "Multinomial": "counts", "p": "simplex", "alpha": "positive"}
_DOMAINS |= dict.fromkeys(("Wishart", "InvWishart", "cov", "precision", "scale"), "definite")
OF_CATEGORIES = ("Categorical", "Multinomial", "Dirichlet")


class Shapes:
    """`K` counts categories. `d` is the length of the first vector, and `N` that of a second, such as a response."""

    def __init__(self, model: Model, inference: Inference, domains: dict[str, Domain]) -> None:
        self.model, self._inference, self._domains = model, inference, domains

    def of(self, node: Node) -> Shape:
        inference = self._inference.copy()
        return inference.settled(inference.of(node))

    def including(self, formulas: Iterable[Node], definitions: Mapping[Node, Node] | None = None) -> Shapes:
        """With the names that these formulas bring, such as the `A` and `b` of `A*x + b`, and those defined."""
        inference = self._inference.copy()
        for name, value in (definitions or {}).items():
            if isinstance(name, Sym):
                inference.shapes[name.name] = inference.of(value)
        for formula in formulas:
            inference.of(formula)
        _name_axes(inference, self.model, {name for formula in formulas for name in names(formula)})
        return Shapes(self.model, inference, self._domains)

    @property
    def arrays(self) -> dict[str, Shape]:
        """Each vector and matrix. That of a sample is the shape of one draw."""
        shapes = self._inference.shapes.items()
        return {name: self._inference.settled(shape) for name, shape in shapes if shape.axes and name.isidentifier()}

    @property
    def dimensions(self) -> dict[Node, int | None]:
        """The symbol of each dimension, with its value where the given values or the model's own lists show it."""
        axes = [axis for shape in self.arrays.values() for axis in shape if axis is not None]
        axes += [axis for axis in self._inference.joined.values() if not is_unnamed(axis)]
        return {axis: self.length(axis) for axis in axes}

    def length(self, axis: Node) -> int | None:
        if (stated := literal(self.model.values.get(axis, axis))) is not None:
            return int(stated)
        return self._inference.lengths.get(self._inference.root(axis), (None,))[0]

    def domain(self, name: str) -> Domain:
        return self._domains.get(name, self._domains.get(name.removesuffix("_new"), "real"))

    def dimension(self, law: Law) -> Node:
        """The length of the law's vectors."""
        return self._inference.root(self._inference.shapes[f"dim {name_of(law.variable)}"].rows or Sym("d"))

    def dimensioned(self, node: Node, law: Law) -> Node:
        """A formula of the law, with each `dim(x)` written as its symbol."""
        return self.sized(node, self.dimension(law)) if law.name in _AXES else node

    @staticmethod
    def sized(node: Node, size: Node) -> Node:
        return rewrite(node, lambda part: size if head_of(part) == "dim" else None)

    def size_of_identity(self, node: Node) -> Node:
        """That of the `I` in `det(sigma^2*I)` is the dimension of the law which has this matrix, or a like one."""
        scalars = set(names(node)) - {"I"}
        laws = [law for law in (*self.model.observed, *self.model.priors) if law.name in _AXES]
        laws.sort(key=lambda law: (node not in law.arguments.values(), scalars.isdisjoint(names(law.written))))
        return self.dimension(laws[0]) if laws else Sym("d")


@lru_cache(maxsize=64)
def shapes_of(model: Model) -> Shapes:
    """Raises `InputError` for shapes that do not fit."""
    inference, domains = Inference(frozenset(model.sizes)), dict[str, Domain]()
    if model.is_multivariate:
        _read_given(model, inference)
        for law in model.laws.values():
            _read_law(law, inference)
        _read_next_draws(model, inference)
        _name_axes(inference, model, set())
        for law in model.laws.values():
            domains |= _domains(law, inference)
    shapes = Shapes(model, inference, domains)
    for axis, (length, source) in inference.lengths.items():
        if shapes.length(inference.root(axis)) != length:
            raise InputError(
                f"`{source}` has a length of {length}, but `{show(inference.root(axis))}` is given otherwise."
            )
    return shapes


def _read_given(model: Model, inference: Inference) -> None:
    numbers = (*model.values, *model.sizes.values(), Sym("pi"))
    inference.shapes |= {key.name: SCALAR for key in numbers if isinstance(key, Sym) and key != IDENTITY}
    for key, value in model.values.items():
        if isinstance(key, Sym) and literal(value) is None:
            del inference.shapes[key.name]  # An expression such as `2*I` takes the shape of its place.
    for name, array in model.arrays.items():
        inference.shapes[name] = inference.of_array(array.shape[name in model.sizes :], name)


def _read_law(law: Law, inference: Inference) -> None:
    name = name_of(law.variable)
    if law.name in ("Flat", "Jeffreys", "density"):
        return
    if law.name not in _AXES:
        for formula in (law.variable, *law.arguments.values()):
            inference.expect(formula, SCALAR)
        return
    axis = inference.axis()
    inference.shapes[f"dim {name}"] = Shape(axis)
    if _AXES[law.name] and inference.shapes.get(name) == SCALAR and name in inference.draws:
        raise InputError(f"A sample of vectors has one row a draw. For a single vector, write `{name} = [[...]]`.")
    inference.expect(law.variable, Shape(*[axis] * _AXES[law.name]))
    for parameter, argument in law.arguments.items():
        inference.expect(argument, Shape(*[axis] * _PARAMETER_AXES.get(parameter, 0)))


def _read_next_draws(model: Model, inference: Inference) -> None:
    for law in model.observed:
        designs = _designs(model, law, inference)
        rows = inference.axis() if designs else None
        for name in (name_of(law.variable), *model.covariates(law), *designs):
            shape = inference.shapes.get(name, SCALAR)
            inference.expect(next_draw(name), shape._replace(rows=rows or shape.rows))
        if law.name in _AXES:
            own = inference.shapes[f"dim {name_of(law.variable)}"]
            inference.shapes[f"dim {name_of(law.variable)}_new"] = Shape(rows) if rows else own
    for key, value in model.values.items():
        if (shape := inference.of(key)).axes:
            inference.expect(value, shape)


def _designs(model: Model, law: Law, inference: Inference) -> list[str]:
    """The matrices that have other rows for the next draw, as `X` has in `X*w` if the noise does not fix their number."""
    mean = names(law.arguments.get("mu", Op("list", ())))
    matrices = [name for name in mean if inference.shapes.get(name, SCALAR).axes == 2 and name not in model.sizes]
    noise = [name for key, value in law.arguments.items() if key != "mu" for name in names(value)]
    is_white = not any(inference.shapes.get(name, SCALAR).axes for name in noise)
    is_bare = all(set(names(term)) & set(matrices) for term in operands(law.arguments.get("mu", Op("list", ())), "+"))
    return [
        name
        for name in matrices
        if f"{name}_new" in model.arrays or (is_white and is_bare and name not in model.arrays)
    ]


def next_law(model: Model, law: Law) -> Law:
    """The same law for `x_new`, with the covariates and the design of the next draw."""
    known = shapes_of(model).arrays
    fresh = [
        name for name in (name_of(law.variable), *names(law.written)) if name in model.sizes or f"{name}_new" in known
    ]
    new: dict[Node, Node] = {Sym(name): next_draw(name) for name in fresh}
    return read_law(new[law.variable], renamed(law.written, new))


def _name_axes(inference: Inference, model: Model, asked: set[str]) -> None:
    """Vectors with a prior come first, and then the other parameters, so that a regression has `d` weights."""
    unknowns = sorted(map(name_of, model.unknowns), key=lambda name: inference.shapes.get(name, SCALAR).axes)
    order = [*(f"dim {name_of(law.variable)}" for law in model.priors), *unknowns, *inference.shapes]
    categories = [f"dim {name}" for name, law in model.laws.items() if law.name in OF_CATEGORIES]
    taken = (set(model.symbols) | asked | model.arrays.keys()) - ({"d", "K"} - model.parameters)
    for name in (*categories, *order):
        for axis in inference.shapes.get(name, SCALAR):
            if axis is not None and is_unnamed(root := inference.root(axis)):
                taken |= set(map(show, inference.joined.values()))
                symbol = next(each for each in _symbols(name in categories, name.endswith("_new")) if each not in taken)
                inference.join(Sym(symbol), root)


def _symbols(counts_categories: bool, is_new: bool) -> Iterator[str]:
    yield from ["K", "L"] * counts_categories + ["N_new"] * is_new + ["d", "N", "M"]
    yield from (f"d_{count}" for count in range(1, 1000))


def _domains(law: Law, inference: Inference) -> dict[str, Domain]:
    found: dict[str, Domain] = {name_of(law.variable): _DOMAINS[law.name]} if law.name in _DOMAINS else {}
    for parameter, argument in law.arguments.items() if law.name in _AXES else ():
        domain = _DOMAINS.get(parameter)
        if domain and isinstance(argument, Sym) and inference.of(argument).axes:
            found[argument.name] = domain
        elif domain in ("definite", "positive"):
            found |= _positive_parts(argument, inference)
    return found


def _positive_parts(node: Node, inference: Inference) -> dict[str, Domain]:
    """In `c*S` and in `A*S*A' + R`, `c` is positive, and `S` and `R` are positive definite."""
    if isinstance(node, Sym):
        return {node.name: "definite" if inference.of(node).axes == 2 else "positive"}
    parts = args_of(node) if head_of(node) in ("+", "*", "/", "inv", "diag", "^") else ()
    outer = {args_of(part)[0] for part in parts if head_of(part) == "transpose"}
    return {
        name: domain for part in parts if part not in outer for name, domain in _positive_parts(part, inference).items()
    }
