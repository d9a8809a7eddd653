"""One letter for many densities: the arguments say whether `p(...)` is a prior, a likelihood or a posterior."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from derive.checking.meaning.glossary import OVER_SAMPLE
from derive.checking.meaning.quantities import ESTIMATES, LIKELIHOOD, at_values
from derive.checking.reading.choices import UnreadableError
from derive.checking.reading.grammar import ungrouped
from derive.checking.reading.names import DOTS, NOTHING, Name, letter_of, spelling
from derive.model.model import name_of
from derive.notation.tree import (
    DATA,
    ONE,
    ZERO,
    Node,
    Op,
    Sym,
    args_of,
    both,
    head_of,
    is_statistic,
    mul,
    names,
    op,
    operands,
    rewrite,
    walk,
)
from derive.notation.vocabulary import GREEK, RELATIONS
from derive.verify.quantities import marginal

if TYPE_CHECKING:
    from derive.checking.meaning.reader import Reader

_EVENTS = (*RELATIONS, "and", "or", "not")
_FACES = dict.fromkeys(("H", "head", "heads", "Heads", "success"), ONE) | dict.fromkeys(
    ("T", "tail", "tails", "Tails", "failure"), ZERO
)
_VALUE = Sym("_value")


def _is_data(reader: Reader, node: Node) -> bool:
    if not isinstance(node, Name):
        return head_of(node) == "group" and DOTS in walk(node)
    glossary = reader.glossary
    if sample := glossary.sample(node.letter):
        is_listed = any(head_of(sub) == ":" or sub == DOTS for sub in node.sub)
        return is_listed or (node.is_plain and node.bold and not glossary.is_array(sample))
    is_free = not glossary.symbol(node.text) and Sym(node.text) not in glossary.definitions
    return node.letter == "data" or (
        node.letter in ("D", "X", "Y", "Data", "obs") and is_free and node.letter not in reader.bound
    )


def items(reader: Reader, nodes: Sequence[Node]) -> list[Node]:
    """The arguments, with every way of writing the whole sample as `DATA`."""
    if DOTS in nodes or any(DOTS in walk(node) and head_of(node) in ("*", "and") for node in nodes):
        drawn = [
            any(isinstance(p, Name) and (p == DOTS or (p.sub and reader.glossary.sample(p.letter))) for p in walk(n))
            for n in nodes
        ]
        rest = items(reader, [node for node, is_drawn in zip(nodes, drawn, strict=True) if not is_drawn])
        later = [
            new for node in nodes[-1:] if isinstance(node, Name) and name_of(new := reader.read(node)).endswith("_new")
        ]
        return [*[DATA] * any(drawn), *later, *rest]
    nodes = [part for node in nodes for part in operands(node, "and")]
    found = [DATA if _is_data(reader, node) else _item(reader, node) for node in nodes]
    tuples = {name: args_of(value) for name, value in reader.glossary.definitions.items() if head_of(value) == "list"}
    return [entry for item in found for entry in tuples.get(item, (item,))]


def without_data(reader: Reader, nodes: Sequence[Node]) -> list[Node]:
    return [item for item in items(reader, nodes) if item != DATA]


def _item(reader: Reader, node: Node) -> Node:
    """An event or a variable. `X = x` is the variable itself, and a word is the event that it is taken."""
    node, glossary = ungrouped(node), reader.glossary
    if head_of(node) in ("and", "or", "not"):
        return Op(head_of(node) or "", tuple(_event(reader, _item(reader, part)) for part in args_of(node)))
    is_complement = head_of(node) == "^" and spelling(args_of(node)[1]) in ("c", "C")
    if is_complement or (
        (
            isinstance(node, Name)
            and (node.accent == "bar" or node.primes)
            and _is_flag(reader, glossary.symbol(node.letter))
        )
        and not glossary.indexed
    ):
        base = args_of(node)[0] if is_complement else Name(node.letter)  # type: ignore[attr-defined]
        return op("not", _event(reader, _item(reader, base)))
    if head_of(node) in RELATIONS and head_of(args_of(node)[0]) is None and _is_data(reader, args_of(node)[0]):
        return DATA
    if toss := _toss(reader, node):
        return toss
    found = (letter_of(node) not in reader.bound and glossary.sample(letter_of(node))) or reader.read(node)
    if head_of(found) in RELATIONS:
        left, right = args_of(found)
        if head_of(found) == "=" and _drawn(left) == _drawn(right):
            return right
    if isinstance(found, Sym) and found.name in glossary.model.words:
        owners = [law.variable for law in glossary.model.laws.values() if found in law.support.values]
        return op("=", reader.choices.pick(("owner", found), owners), found)
    if isinstance(node, Name) and len(node.sub) == 1 and (owner := glossary.symbol(node.letter)):
        law = glossary.model.laws.get(name_of(owner))
        if law and law.support.values and law in glossary.model.priors:  # `H_1` is the event `H = 1`.
            return op("=", owner, reader.read(node.sub[0]))
    return found


def _toss(reader: Reader, node: Node) -> Node | None:
    """`heads`, or `X = H`."""
    glossary, face = reader.glossary, letter_of(args_of(node)[1] if head_of(node) == "=" else node)
    coins = [law.variable for law in glossary.model.observed if law.name == "Bernoulli"]
    if not coins or face not in _FACES or glossary.symbol(face) or glossary.is_known(face):
        return None
    return op("=", reader.read(args_of(node)[0]) if head_of(node) == "=" else coins[0], _FACES[face])


def _drawn(node: Node) -> Node:
    return args_of(node)[0] if head_of(node) == "index" else node


def _is_flag(reader: Reader, node: Node | None) -> bool:
    law = reader.glossary.model.laws.get(node.name) if isinstance(node, Sym) else None
    return law is not None and (law.name == "Bernoulli" or {*law.support.values} == {ZERO, ONE})


def _event(reader: Reader, item: Node) -> Node:
    if head_of(item) in _EVENTS:
        return item
    if not _is_flag(reader, item):
        raise UnreadableError("undefined", spelling(item))
    return op("=", item, 1)


def _is_sample(reader: Reader, item: Node) -> bool:
    return isinstance(item, Sym) and item.name in reader.glossary.model.sizes and item.name not in reader.bound


def conditions(reader: Reader, given: Sequence[Node]) -> list[Node]:
    """What follows a bar: `DATA`, events and unknowns that are held. Constants are held anyway."""
    glossary = reader.glossary
    found: list[Node] = []
    for item in items(reader, given):
        defined = glossary.definitions.get(item, item)
        is_summary = head_of(item) not in _EVENTS and any(is_statistic(p) or head_of(p) == "sum" for p in walk(defined))
        if _is_sample(reader, item) or is_summary:
            found.append(DATA)
        elif (
            head_of(item) == "="
            and _is_sample(reader, args_of(item)[0])
            and glossary.model.values.get(glossary.size) == ONE
        ):
            found.append(item)
        elif (
            item == DATA
            or head_of(item) in _EVENTS
            or not (isinstance(item, Sym) and item.name.replace("_", "") in glossary.own)
        ):
            is_constant = (
                head_of(item) == "^" and not glossary.unknown(item) and name_of(item).replace("_", "") in glossary.own
            )
            found += [item] * (not is_constant)
        elif glossary.unknown(item):
            found.append(item)
    return list(dict.fromkeys(found))


def density(reader: Reader, name: Name, subjects: Sequence[Node], given: Sequence[Node]) -> Node | None:
    """None if the arguments are no variables or events of the model."""
    glossary = reader.glossary
    what = items(reader, subjects)
    if name.letter in ("P", "Pr") and _are_flags(reader, [*what, *items(reader, given)]):
        what, held = ([_event(reader, item) for item in items(reader, part)] for part in (subjects, given))
        return probability(reader, what, held)
    labels = [part for sub in name.sub for part in operands(sub, "|")[:1]]
    held = conditions(
        reader,
        [*given, *(g for sub in name.sub if head_of(sub) == "|" and not given for g in args_of(args_of(sub)[1]))],
    )
    if any(head_of(item) in _EVENTS for item in what):
        return probability(
            reader,
            [item for item in what if item != DATA],
            held + [u for u in map(reader.read, labels) if glossary.unknown(u)],
        )
    label = reader.read(labels[0]) if len(labels) == 1 else NOTHING
    if glossary.unknown(label) and not any(map(glossary.unknown, what)):
        held = [*held, label]
    elif len(what) == 1 and (label in glossary.definitions or any(head_of(p) in OVER_SAMPLE for p in walk(label))):
        return op("density_of", label, what[0])
    if len(what) > 1 and _is_sample(reader, _drawn(what[0])) and not held and not glossary.model.priors:
        what, held = what[:1], what[1:]  # `f(x, theta)`.
    if len(what) == 1 and (found := _of_value(reader, name, what[0], held)):
        return found
    return _of_variables(reader, what, held)


def _are_flags(reader: Reader, found: list[Node]) -> bool:
    """Whether `P(A | B)` is about events: so it is if all that the model has is finite."""
    is_finite = all(law.support.values or law.name == "Bernoulli" for law in reader.glossary.model.laws.values())
    bare = [item for item in found if head_of(item) not in _EVENTS]
    return (
        is_finite and bool(reader.glossary.model.priors) and bool(bare) and all(_is_flag(reader, item) for item in bare)
    )


def _of_value(reader: Reader, name: Name, value: Node, held: list[Node]) -> Node | None:
    """`f(t)` or `f(2)`: the density of a draw, at a value that is no variable of the model."""
    glossary = reader.glossary
    inner = _drawn(value)
    if (
        value == DATA
        or glossary.unknown(inner)
        or (isinstance(inner, Sym) and inner.name.removesuffix("_new") in glossary.model.laws)
    ):
        return None
    if isinstance(value, Sym) and len(value.name.partition("_")[0]) > 1 and value.name.partition("_")[0] not in GREEK:
        return None
    twin = next(
        (u for u in glossary.model.unknowns if isinstance(value, Sym) and value.name.startswith(f"{name_of(u)}_")), None
    )
    is_parameter = twin or head_of(value) in ESTIMATES or DATA in held or name.letter == "pi"
    if is_parameter and len(glossary.model.unknowns) == 1 and glossary.model.priors:
        found = _of_variables(reader, [*glossary.model.unknowns], held)
        return found and op("at", found, glossary.model.unknowns[0], value)
    if len(glossary.model.observed) != 1 or name.letter not in ("f", "p", "P", "Pr") or value in glossary.definitions:
        return None
    if name.sub and not held and not glossary.sample(spelling(name.sub[0])):
        return None
    variable = glossary.model.observed[0].variable
    if not name.sub and (term := reader.choices.pick("law of", [variable, *glossary.statistics[:2]])) != variable:
        return op("density_of", term, value)
    found = _of_variables(reader, [variable], held, one_draw=True)
    return found and op("at", found, variable, value)


def _of_variables(reader: Reader, what: list[Node], held: list[Node], *, one_draw: bool = False) -> Node | None:
    glossary = reader.glossary
    model = glossary.model
    unknowns = [u for item in what if (u := glossary.unknown(item))]
    others = [item for item in what if not glossary.unknown(item)]
    if unknowns and not model.priors:
        return None
    values = [args_of(item)[1] if head_of(item) == "=" else item for item in held if item != DATA]
    fixed = [u for u in model.unknowns if any(glossary.unknown(_subject(item)) == u for item in held)]
    fixed = list(model.unknowns) if not model.priors or (len(values) == len(model.unknowns) and not unknowns) else fixed
    if others and not (held or unknowns) and DATA not in others:  # `f(x)` may leave its parameters unsaid.
        fixed = reader.choices.pick("unsaid", [fixed, [*model.unknowns]])
    factors = [_of_draw(reader, item, one_draw or DATA in held) for item in others]
    if None in factors:
        return None
    drawn = mul(*dict.fromkeys(factor for factor in factors if factor))
    if not others and DATA in held:
        rest = [u for u in model.unknowns if u in fixed and u not in unknowns]
        joint = op("posterior", *(u for u in model.unknowns if u in (*unknowns, *rest)))
        return joint / op("posterior", *rest) if rest else joint
    if not others:
        return mul(*(op("pdf", u) for u in unknowns))
    gone = [law for law in model.priors if law.variable in model.unknowns and law.variable not in (*fixed, *unknowns)]
    if DATA in held and len(gone) == len(model.unknowns) and len(others) == 1 and gone:
        variable = Sym(name_of(others[0]).removesuffix("_new"))
        found = op("predictive", variable)
        return found if others[0] != variable else op("at", found, Sym(f"{variable.name}_new"), variable)
    if drawn == LIKELIHOOD and len(gone) == len(model.unknowns) and gone:
        return op("evidence")
    priors = [op("posterior" if DATA in held else "pdf", u) for u in (*unknowns, *(law.variable for law in gone))]
    return at_values(glossary, marginal(mul(drawn, *priors), gone), values)


def _subject(item: Node) -> Node:
    return args_of(item)[0] if head_of(item) in ("=", *ESTIMATES) else item


def _of_draw(reader: Reader, item: Node, one_draw: bool) -> Node | None:
    """A bare `x` is the whole sample if the work gives its draws an index."""
    glossary, variable = reader.glossary, _drawn(item)
    if item == DATA:
        return LIKELIHOOD
    if not isinstance(variable, Sym) or variable.name.removesuffix("_new") not in glossary.model.sizes:
        return None
    if variable.name in glossary.model.sizes.keys() - glossary.model.laws.keys():
        return ONE
    one: Node = op("pdf", variable) if item == variable else op("at", op("pdf", variable), variable, item)
    if not _is_sample(reader, item) or one_draw:
        return one
    stated = list(walk(reader.stated)) if reader.stated else []
    uses_draw = any(isinstance(part, Name) and part.is_plain and glossary.sample(part.letter) for part in stated)
    uses_sample = any(head_of(part) in ("sum", "prod") for part in stated)
    is_one = (uses_draw and not uses_sample) or not (glossary.indexed or glossary.definitions or stated)
    return reader.choices.pick(("whole", variable, is_one), [one, LIKELIHOOD][:: 1 if is_one else -1])


def probability(reader: Reader, events: list[Node], held: list[Node]) -> Node:
    """In `P(X <= x)` the second `x` is a value, and must not vary with the first."""
    glossary, pinned = reader.glossary, None
    event = both(*(_event(reader, event) for event in events))
    if head_of(event) in RELATIONS:
        left, right = args_of(event)
        is_value = isinstance(_drawn(right), Sym) and name_of(right).removesuffix("_new") in glossary.model.sizes
        if is_value and (right == _drawn(right) or _drawn(left) == _drawn(right)):
            event, pinned = (
                op(head_of(event) or "", _drawn(left) if _drawn(left) == _drawn(right) else left, _VALUE),
                right,
            )
    if not held and glossary.model.priors and not any(glossary.unknown(Sym(name)) for name in names(event)):
        held = reader.choices.pick("held", [[], [*glossary.model.unknowns]])
    if DATA in held and not glossary.model.priors:
        held = [item for item in held if item != DATA]
    if DATA in held:
        event = renamed_draws(reader, event)
    values = [
        item
        for item in held
        if head_of(item) == "=" and glossary.unknown(args_of(item)[0]) and not glossary.model.priors
    ]
    kept = [item for item in held if item not in values and (glossary.model.priors or head_of(item) in _EVENTS)]
    found: Node = op("P", op("|", event, both(*kept)) if kept else event)
    for item in values:
        found = op("at", found, *args_of(item))
    return found if pinned is None else op("at", found, _VALUE, pinned)


def renamed_draws(reader: Reader, node: Node) -> Node:
    """Given the data, a draw that is still uncertain is the next one."""
    sizes = reader.glossary.model.sizes
    return rewrite(
        node,
        lambda p: (
            p
            if is_statistic(p) or head_of(p) == "index"
            else Sym(f"{p.name}_new")
            if isinstance(p, Sym) and p.name in sizes
            else None
        ),
    )
