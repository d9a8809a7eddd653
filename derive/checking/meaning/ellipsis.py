"""`x_1 + \\dots + x_n`, as the sum that it stands for."""

from dataclasses import replace

from derive.checking.reading.choices import UnreadableError
from derive.checking.reading.names import DOTS, Name
from derive.notation.tree import ONE, TWO, Node, Op, mul, op, rewrite, walk

_INDEX = Name("i")


def without_dots(node: Op) -> Node:
    cut = node.args.index(DOTS)
    before, after = node.args[:cut], node.args[cut + 1 :]
    first = [part for part in before if _has(part, ONE)]
    last = after[: len(first)]
    ends = [sub for part in last for name in walk(part) if isinstance(name, Name) for sub in name.sub]
    if not first or not ends or [_renumbered(part, ONE, ends[0]) for part in first] != list(last):
        raise UnreadableError("dots")
    term = _renumbered(mul(*first) if node.head == "*" else Op("+", tuple(first)), ONE, _INDEX)
    others = [part for part in before if not (_has(part, ONE) or _has(part, TWO))]
    series = op("sum" if node.head == "+" else "prod", term, _INDEX, ONE, ends[0])
    return Op(node.head, (*others, series, *after[len(first) :]))


def as_vector(entries: list[Node]) -> Node:
    """The arguments of `Dir(a_1, \\dots, a_K)`, as one."""
    if DOTS not in entries:
        return op("matrix", *entries)
    ends = [sub for name in walk(entries[-1]) if isinstance(name, Name) for sub in name.sub]
    if not ends or _renumbered(entries[0], ONE, ends[0]) != entries[-1]:
        raise UnreadableError("dots")
    return op("vector", _renumbered(entries[0], ONE, Name("l")), Name("l"), ONE, ends[0])


def _has(node: Node, position: Node) -> bool:
    return any(isinstance(part, Name) and part.sub == (position,) for part in walk(node))


def _renumbered(node: Node, old: Node, new: Node) -> Node:
    return rewrite(
        node, lambda part: replace(part, sub=(new,)) if isinstance(part, Name) and part.sub == (old,) else None
    )
