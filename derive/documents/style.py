"""The conventions of writing that a model implies."""

from collections.abc import Sequence

from derive.model.model import Model, name_of
from derive.notation.conventions import Style
from derive.notation.tree import Sym, names
from derive.steps import Derivation


def style_of(model: Model, derivations: Sequence[Derivation] = ()) -> Style:
    records = {name: Sym("n") for name in model.arrays if name not in model.symbols}
    parents = {
        name: tuple(unknown for unknown in model.unknowns if name_of(unknown) in names(law.written))
        for name, law in model.laws.items()
    }
    recorded = {str(word) for name in records if model.arrays[name].dtype.kind == "U" for word in model.arrays[name]}
    return Style(
        unknowns=model.unknowns,
        sizes={**model.sizes, **records},
        parents=parents,
        taken=frozenset(model.symbols),
        words=frozenset(model.words) | recorded,
        bayesian=bool(model.priors),
    )
